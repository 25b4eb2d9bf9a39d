"""Membership, ranks and enumeration for the codes of short words, a block of codes at a time."""

from array import array
from collections.abc import Callable, Iterable, Sequence
from functools import cache, lru_cache
from itertools import compress

import numpy as np

from ...common.arrays import IntArray
from ...strings import WordCodec
from .nfa import Transitions
from .ranking import DEAD_STATE

PREFIX_CACHE_SIZE = 1 << 13


class CodeBlocks:
    """The members of a DFA's language among the codes below `codec.block_limit`.

    The words of a block differ only in their suffix (see `WordCodec`), so its members depend only on the
    state after its prefix. A member's rank is the base rank of its block plus its ordinal in the block.
    """

    def __init__(
        self,
        codec: WordCodec,
        transitions: Transitions,
        accepting: Sequence[bool],
        compute_rank: Callable[[int], int],
    ) -> None:
        self._codec, self._transitions, self._accepting = codec, transitions, accepting
        self._compute_rank = compute_rank
        self._get_state = lru_cache(PREFIX_CACHE_SIZE)(self._compute_state)
        self._get_suffixes = cache(self._list_suffixes)
        self._get_state_ordinals = cache(self._compute_state_ordinals)
        self.get_ordinals = lru_cache(PREFIX_CACHE_SIZE)(self._compute_ordinals)
        self.get_base_rank = lru_cache(PREFIX_CACHE_SIZE)(self._compute_base_rank)

    def _compute_state(self, code: int) -> int:
        """Return the state after the word with `code`."""
        if not code:
            return 0
        parent, digit = divmod(code - 1, len(alphabet := self._codec.alphabet))
        state = self._get_state(parent)
        return state if state == DEAD_STATE else self._transitions[state].get(alphabet[digit], DEAD_STATE)

    def _list_suffixes(self, state: int, length: int) -> list[int]:
        """Return the codes of the words of `length` letters that are accepted from `state`, ascending."""
        if not length:
            return [0] if self._accepting[state] else []
        alphabet, successors = self._codec.alphabet, self._transitions[state]
        weight = len(alphabet) ** (length - 1)
        return [
            digit * weight + code
            for digit, letter in enumerate(alphabet, 1)
            if letter in successors
            for code in self._get_suffixes(successors[letter], length - 1)
        ]

    def _number_members(self, codes: Iterable[int], prefix: int) -> "array[int]":
        ordinals, start = array("H", [0]) * self._codec.block_size, self._codec.get_block_start(prefix)
        for ordinal, code in enumerate(codes, 1):
            ordinals[code - start] = ordinal
        return ordinals

    def _compute_state_ordinals(self, state: int) -> "array[int]":
        suffixes = [] if state == DEAD_STATE else self._get_suffixes(state, self._codec.suffix_length)
        return self._number_members(suffixes, 0)

    def _compute_ordinals(self, prefix: int) -> "array[int]":
        """Return the 1-based ordinal of each code among the members of block `prefix`, or 0."""
        if prefix >= 0:
            return self._get_state_ordinals(self._get_state(prefix))
        lengths = range(self._codec.suffix_length)
        return self._number_members((code for n in lengths for code in self._get_suffixes(0, n)), prefix)

    def _compute_base_rank(self, prefix: int) -> int:
        """Return the number of members before block `prefix`, which must have a member."""
        first_code = self._codec.get_block_start(prefix) + self.get_ordinals(prefix).index(1)
        return self._compute_rank(first_code) - 1

    def get_ranks(self, codes: IntArray) -> IntArray:
        prefixes, indices = np.divmod(codes - self._codec.block_origin, self._codec.block_size)
        prefixes, rows = np.unique(prefixes, return_inverse=True)
        table = np.frombuffer(b"".join(map(self.get_ordinals, prefixes.tolist())), np.uint16)
        ordinals = table[rows * self._codec.block_size + indices]
        base_ranks, member_rows = np.zeros_like(prefixes), np.flatnonzero(np.bincount(rows[ordinals > 0]))
        base_ranks[member_rows] = list(map(self.get_base_rank, prefixes[member_rows].tolist()))
        return np.where(ordinals > 0, base_ranks[rows] + ordinals, 0)

    def list_codes_from(self, code: int) -> list[int]:
        """Return the members of the block of `code` that are at least `code`."""
        prefix, index = divmod(code - self._codec.block_origin, self._codec.block_size)
        ordinals = self.get_ordinals(prefix)[index:]
        return list(compress(range(code, code + len(ordinals)), ordinals))
