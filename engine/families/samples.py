"""Samples, which store the reveals and decide which languages are consistent with them."""

import math
from array import array
from typing import Protocol

import numpy as np
from pyroaring import BitMap64

from ..common.arrays import IntArray, to_int_array
from ..common.limits import MAX_ROUNDS, SATURATED
from .language import CodedLanguage
from .levels import ChainLevels
from .reveal_set import RevealSet

MAX_TOLERANCE = math.isqrt(2 * MAX_ROUNDS) + 1
"""An upper bound on the `tolerance` that a generator reaches within MAX_ROUNDS."""
WITNESS_WINDOW = 4
"""The number of reveals, from the latest miss on, that are tested first against a new position."""


class SampledFamily(Protocol):
    """The part of `CodedFamily` that a sample uses."""

    @property
    def levels(self) -> ChainLevels | None: ...

    def __getitem__(self, position: int) -> CodedLanguage: ...


class Sample:
    """The revealed codes, in a representation specific to one family."""

    def add_codes(self, codes: list[int]) -> None:
        raise NotImplementedError

    def add_code_array(self, codes: IntArray) -> None:
        self.add_codes(codes.tolist())

    def is_consistent(self, position: int) -> bool:
        """Return whether the language at `position` contains every reveal."""
        raise NotImplementedError

    def find_next_candidate(self, position: int) -> int:
        """Return a lower bound on the first consistent position that is at least `position`."""
        return position

    def get_max_position(self) -> int:
        """Return the last position that can join the critical chain before the chain is next truncated."""
        return SATURATED

    def may_narrow(self, last: CodedLanguage | None, position: int, requires_subset: bool) -> bool:
        """Return False only if no language from `position` on can be the link after `last`.

        Such a language is consistent and does not contain `last`. With `requires_subset`, it is in `last`.
        """
        return True


class ExplicitSample(Sample):
    """Stores every distinct reveal, and tests each against a language about once."""

    def __init__(self, family: SampledFamily) -> None:
        self._family = family
        self._code_set = BitMap64()
        self._codes = array("Q")
        self._counts_by_position: dict[int, tuple[int, int]] = {}
        self._refuted_positions, self._witness_index = BitMap64(), 0
        self._reveal_set = RevealSet()

    def add_codes(self, codes: list[int]) -> None:
        for code in codes:
            if code not in self._code_set:
                self._code_set.add(code)
                self._codes.append(code)

    def is_consistent(self, position: int, tolerance: int = 0) -> bool:
        """Return whether at most `tolerance` distinct reveals are outside the language at `position`."""
        if not tolerance and position not in self._counts_by_position and self._find_witness(position):
            return False
        return self.count_misses(position, tolerance) <= tolerance

    def _find_witness(self, position: int) -> bool:
        """Return whether a reveal near the latest miss refutes `position`, as is typical of a neighbor."""
        if position in self._refuted_positions:
            return True
        contains_code, start = self._family[position].contains_code, self._witness_index
        for index, code in enumerate(self._codes[start : start + WITNESS_WINDOW], start):
            if not contains_code(code):
                self._refuted_positions.add(position)
                self._witness_index = index
                return True
        return False

    def count_misses(self, position: int, limit: int) -> int:
        """Return the number of distinct reveals outside `position`. Above `limit`, it is a lower bound."""
        tested_count, miss_count = self._counts_by_position.get(position, (0, 0))
        if miss_count > limit or tested_count == len(codes := self._codes):
            return miss_count
        language = self._family[position]
        if language.miss_counter:
            for code in codes[len(self._reveal_set) :]:
                self._reveal_set.add_string(language.codec.decode(code))
            tested_count, miss_count = len(codes), language.miss_counter(self._reveal_set)
        contains_code = language.contains_code
        while miss_count <= limit and tested_count < len(codes):
            if not contains_code(codes[tested_count]):
                miss_count, self._witness_index = miss_count + 1, tested_count
            tested_count += 1
        self._counts_by_position[position] = tested_count, miss_count
        return miss_count


class LevelSample(ExplicitSample):
    """An `ExplicitSample` for a chain, in which a reveal is outside L^j if its least level exceeds j."""

    def __init__(self, family: SampledFamily) -> None:
        super().__init__(family)
        assert family.levels is not None
        self._levels = family.levels
        # Keyed by the position of a chain's L^1: the number of reveals processed, and their highest levels.
        self._state_by_chain: dict[int, tuple[int, IntArray]] = {}

    def is_consistent(self, position: int, tolerance: int = 0) -> bool:
        j = min(
            self._levels.get_level_number(position), SATURATED - 1
        )  # The limit excludes the other twin chain.
        chain_key = self._levels.get_level_position(1, position)
        state = self._state_by_chain.get(chain_key)
        processed_count, top_levels = state or (0, np.zeros(MAX_TOLERANCE + 1, np.int64))
        if top_levels[-1 - tolerance] <= j and processed_count < len(self._codes):
            new_levels = self._levels.get_code_levels(to_int_array(self._codes[processed_count:]), position)
            top_levels = np.sort(np.concatenate([top_levels, new_levels]), kind="stable")[len(new_levels) :]
            self._state_by_chain[chain_key] = len(self._codes), top_levels
        return bool(top_levels[-1 - tolerance] <= j)
