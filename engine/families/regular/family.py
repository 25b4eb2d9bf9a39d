"""Families of regular languages, defined by regular expressions."""

from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import count
from weakref import WeakKeyDictionary

import numpy as np

from ...common.arrays import IntArray
from ...common.errors import InputError, LimitReached
from ...common.text import truncate_text
from ...strings import WordCodec
from ..family import CodedFamily
from ..language import CodedLanguage
from .automata import MinimalDfa
from .code_blocks import CodeBlocks
from .nfa import PatternError
from .ranking import WordRanker
from .syntax import parse_pattern

MAX_ALPHABET_SIZE = 256
SIGNATURE_RANKS = (1, 2, 4, 16)
"""Only languages with equal words at these ranks are compared for equality."""
RANK_CACHE_SIZE = 1 << 16


class RegularLanguage(CodedLanguage):
    codec: WordCodec

    def __init__(self, codec: WordCodec, dfa: MinimalDfa, name: str = "") -> None:
        self.codec, self.dfa, self.name = codec, dfa, name
        self._tables = dfa.build_tables()
        self.ranker = WordRanker(*self._tables)
        self._long_word_ranks: dict[int, int] = {}  # of the words that `get_code` has returned
        self._subset_results: WeakKeyDictionary[RegularLanguage, bool] = WeakKeyDictionary()

    @cached_property
    def _blocks(self) -> CodeBlocks:
        return CodeBlocks(self.codec, *self._tables, self._compute_rank)

    def get_key(self) -> str:
        return repr(self._tables)

    def contains_code(self, code: int) -> bool:
        if code >= (codec := self.codec).block_limit:
            return self.get_rank(code) > 0
        prefix, index = divmod(code - codec.block_origin, codec.block_size)
        return self._blocks.get_ordinals(prefix)[index] > 0

    def get_rank(self, code: int) -> int:
        if code >= (codec := self.codec).block_limit:
            return self._long_word_ranks.get(code) or self._compute_rank(code)
        prefix, index = divmod(code - codec.block_origin, codec.block_size)
        ordinal = self._blocks.get_ordinals(prefix)[index]
        return ordinal and self._blocks.get_base_rank(prefix) + ordinal

    def get_ranks(self, codes: IntArray) -> IntArray:
        is_long = codes >= self.codec.block_limit
        return self._recompute_ranks(self._blocks.get_ranks(np.where(is_long, 0, codes)), codes, is_long)

    def _compute_rank(self, code: int) -> int:
        return self.ranker.get_rank(self.codec.decode(code))

    def get_code(self, rank: int) -> int:
        code = self.codec.encode(self.ranker.get_word(rank))
        if code >= self.codec.block_limit:
            if len(self._long_word_ranks) >= RANK_CACHE_SIZE:
                self._long_word_ranks.clear()
            self._long_word_ranks[code] = rank
        return code

    def iter_runs(self, rank: int) -> Iterator[Iterable[int]]:
        while (code := self.get_code(rank)) < self.codec.block_limit:
            yield (codes := self._blocks.list_codes_from(code))
            rank += len(codes)
        yield map(self.get_code, count(rank))

    def is_subset(self, other: "RegularLanguage") -> bool:
        if other not in self._subset_results:  # A plug-in may ask again in each round.
            self._subset_results[other] = self.dfa.is_subset(other.dfa)
        return self._subset_results[other]

    def intersection(self, other: "RegularLanguage") -> "RegularLanguage | None":
        dfa = self.dfa.compute_intersection(other.dfa)
        if dfa is None:
            raise LimitReached(
                f"the automaton of {truncate_text(self.name)} ∩ {truncate_text(other.name)} is too large"
            )
        return None if dfa.is_finite() else RegularLanguage(self.codec, dfa)


class RegexFamily(CodedFamily):
    """Words over `alphabet`, ordered by length and then by it. `languages` lists regular expressions."""

    codec: WordCodec

    def __init__(self, alphabet: str, languages: list[str]) -> None:
        if not languages:
            raise InputError("family.languages: expected at least one regular expression, got an empty list")
        if len(alphabet) > MAX_ALPHABET_SIZE:
            raise InputError(
                f"family.alphabet: expected at most {MAX_ALPHABET_SIZE} letters, got {len(alphabet):,}"
            )
        self.alphabet, self.size, self.codec = alphabet, len(languages), WordCodec(alphabet)
        self._languages: list[RegularLanguage] = []
        self._languages_by_signature: dict[tuple[str, ...], list[RegularLanguage]] = {}
        for position, pattern in enumerate(languages, 1):
            try:
                self._add_language(pattern, position)
            except PatternError as error:
                raise InputError(
                    f"family.languages: {truncate_text(pattern)!r} (position {position}): {error}"
                ) from None

    def _add_language(self, pattern: str, position: int) -> None:
        alphabet = self.codec.alphabet
        dfa = MinimalDfa.from_nfa(parse_pattern(pattern, alphabet), alphabet)
        if dfa.is_finite():
            raise PatternError("it is finite, and a language must be infinite")
        language = RegularLanguage(self.codec, dfa, pattern)
        language.position = position
        signature = tuple(map(language.ranker.get_word, SIGNATURE_RANKS))
        candidates = self._languages_by_signature.setdefault(signature, [])
        for other in candidates:
            if other.dfa == dfa:
                raise PatternError(
                    f"it is the same language as {truncate_text(other.name)!r} (position {other.position})"
                )
        candidates.append(language)
        self._languages.append(language)

    def language(self, position: int) -> RegularLanguage:
        return self._languages[position - 1]
