"""The interface of a family that is a chain, and its implementation for a chain that a user declares."""

from bisect import bisect_left
from collections.abc import Callable
from itertools import filterfalse, islice
from typing import Any

import numpy as np
from msgspec import Struct

from ..common.arrays import IntArray
from ..common.errors import InputError, LimitReached
from ..common.limits import MAX_STAGE, MAX_TARGET_POSITION, SATURATED
from ..common.text import truncate_text
from ..profiles.rational_formula import RationalFormula
from .language import CodedLanguage
from .plugins.spot_checks import call_or_none

VALIDATED_LEVEL_COUNT = 8
"""The number of declared levels that are validated before round 1. Later ones are validated on first use."""
VALIDATED_STRING_COUNT = 64
MAX_WITNESS_RANK = 1 << 16


class ChainLevels:
    """Maps between a family's positions and its levels L^1 ⊂ L^2 ⊂ … ⊂ L^∞.

    A twin family contains two chains. `reference_position` selects the one that includes that position.
    """

    is_declared = False
    """If true, the family may have languages outside the chain, and levels are found by membership tests."""

    def __init__(self, get_language: Callable[[int], CodedLanguage]) -> None:
        self._get_language = get_language

    def get_level_number(self, position: int) -> int:
        """Return j if the language at `position` is L^j, SATURATED if it is the limit, and otherwise 0."""
        raise NotImplementedError

    def get_level_language(self, j: int, reference_position: int) -> CodedLanguage:
        """Return L^j of the chain that includes `reference_position`."""
        self.validate_level(j)
        return self._get_language(self.get_level_position(j, reference_position))

    def validate_level(self, j: int) -> None:
        """Raise InputError if L^j is found not to contain L^(j−1), or not to be a subset of the limit."""

    def get_level_position(self, j: Any, reference_position: int) -> Any:
        """Return the position of L^j."""
        raise NotImplementedError

    def get_code_levels(
        self, codes: IntArray, reference_position: int, max_level: int = MAX_STAGE
    ) -> IntArray:
        """Return the least level that contains each of `codes`, or SATURATED if none does.

        A declared chain only searches the levels up to `max_level`.
        """
        raise NotImplementedError


class ChainDeclaration(Struct, frozen=True, forbid_unknown_fields=True):
    """Declares a chain: L^∞ is at position `limit`, and L^j at position `level`, a formula in j."""

    limit: int
    level: str


class DeclaredLevels(ChainLevels):
    is_declared = True

    def __init__(self, get_language: Callable[[int], CodedLanguage], declaration: ChainDeclaration) -> None:
        super().__init__(get_language)
        self._limit_at = declaration.limit
        if type(self._limit_at) is not int or not 1 <= self._limit_at <= MAX_TARGET_POSITION:
            raise InputError(
                f"family.chain.limit must be a position from 1 to {MAX_TARGET_POSITION:,}, "
                f"got {self._limit_at!r}"
            )
        self._formula = RationalFormula(declaration.level, "j", "family.chain.level")
        for j in range(1, VALIDATED_LEVEL_COUNT + 1):
            self.validate_level(j)

    def get_level_number(self, position: int) -> int:
        if position == self._limit_at:
            return SATURATED
        j = bisect_left(range(position), position, lo=1, key=self.get_level_position)
        return j if self.get_level_position(j) == position else 0

    def get_level_position(self, j: int, reference_position: int = 0) -> int:
        try:
            return min(self._formula.evaluate_integer(j), SATURATED)
        except OverflowError:
            return SATURATED

    def validate_level(self, j: int) -> None:
        position, previous = self.get_level_position(j), self.get_level_position(j - 1) if j > 1 else 0
        if not previous < position < SATURATED or position == self._limit_at:
            raise self._formula.make_error(
                f"expected a position above {previous:,}, below 2^62 and other than the limit's "
                f"at j = {j:,}, got {position:,}"
            )
        self._validate_subset(position, self._limit_at, f"level {j:,} is not a subset of the limit")
        if previous:
            self._validate_subset(previous, position, f"level {j - 1:,} is not a subset of level {j:,}")

    def _validate_subset(self, position: int, superset_position: int, message: str) -> None:
        subset, superset = self._get_language(position), self._get_language(superset_position)
        is_refuted = call_or_none(subset.is_subset, superset) is False
        codes = islice(subset.iter_codes(), MAX_WITNESS_RANK if is_refuted else VALIDATED_STRING_COUNT)
        try:
            witness = next(filterfalse(superset.contains_code, codes), None)
        except LimitReached:
            witness = None
        names = f"{subset} (position {position:,})", f"{superset} (position {superset_position:,})"
        if witness is not None:
            string = truncate_text(subset.codec.format_code(witness))
            raise InputError(f"family.chain: {message}: {string} is in {names[0]} but not in {names[1]}")
        if is_refuted:
            raise InputError(f"family.chain: {message}: is_subset is false for {names[0]} and {names[1]}")

    def get_code_levels(
        self, codes: IntArray, reference_position: int, max_level: int = MAX_STAGE
    ) -> IntArray:
        languages = [self._get_language(self.get_level_position(j)) for j in range(1, max_level + 1)]
        indices = np.array(
            [
                bisect_left(languages, True, key=lambda language: bool(language.contains_code(code)))
                for code in codes.tolist()
            ],
            np.int64,
        )
        return np.where(indices < max_level, indices + 1, SATURATED)
