"""Families of arithmetic progressions."""

import math
from collections.abc import Iterable
from itertools import count
from typing import Any

import numpy as np

from ..common.arrays import IntArray
from ..common.integers import unpair_index
from ..common.limits import SATURATED
from ..strings import PACKED_FLAG, StringCodec
from .family import CodedFamily
from .language import CodedLanguage
from .samples import Sample

PROXY_SPACING = 256


class Progression(CodedLanguage):
    def __init__(self, codec: StringCodec, start: int, step: int, name: str = "") -> None:
        self.codec, self.start, self.step = codec, start, step
        self.name = name or f"{start}+{step if step > 1 else ''}k"

    def __contains__(self, string: Any) -> bool:
        if type(string) is int:
            return string >= self.start and not (string - self.start) % self.step
        return super().__contains__(string)

    def get_key(self) -> tuple[int, int]:
        return self.start, self.step

    def contains_code(self, code: int) -> bool:
        number = code if code < PACKED_FLAG else int(self.codec.decode(code))
        return number >= self.start and not (number - self.start) % self.step

    def get_rank(self, code: int) -> int:
        number = code if code < PACKED_FLAG else int(self.codec.decode(code))
        steps, remainder = divmod(number - self.start, self.step)
        return 0 if remainder or steps < 0 else steps + 1 if steps < SATURATED else SATURATED

    def get_ranks(self, codes: IntArray) -> IntArray:
        if max(self.start, self.step) >= PACKED_FLAG:
            return super().get_ranks(codes)
        ranks = codes - (self.start - self.step)
        if self.step > 1:  # numpy's // by a scalar is several times faster than its divmod
            steps = ranks // self.step
            ranks = np.where(steps * self.step == ranks, steps, 0)
        return self._recompute_ranks(np.maximum(ranks, 0), codes, codes >= PACKED_FLAG)

    def get_code(self, rank: int) -> int:
        number = self.start + (rank - 1) * self.step
        return number if number < PACKED_FLAG else self.codec.encode(number)

    def count_preceding_codes(self, code: int) -> int:
        return -((self.start - code) // self.step) if self.start < code < PACKED_FLAG else 0

    def iter_runs(self, rank: int) -> Iterable[Iterable[int]]:
        identity_codes = range(self.start + (rank - 1) * self.step, PACKED_FLAG, self.step)
        return identity_codes, map(self.get_code, count(rank + len(identity_codes)))

    def is_subset(self, other: "Progression") -> bool:
        start_difference = self.start - other.start
        return self.step % other.step == 0 and start_difference >= 0 and start_difference % other.step == 0

    def intersection(self, other: "Progression") -> "Progression | None":
        """Intersect with `other` by the Chinese remainder theorem."""
        divisor = math.gcd(self.step, other.step)
        steps, remainder = divmod(other.start - self.start, divisor)
        if remainder:
            return None
        step = self.step // divisor * other.step
        solution = self.start + self.step * steps * pow(self.step // divisor, -1, other.step // divisor)
        least = max(self.start, other.start)
        return Progression(self.codec, least + (solution - least) % step, step)


class ArithmeticFamily(CodedFamily):
    least = 1

    def create_sample(self) -> Sample:
        return ArithmeticSample(self)

    def get_position_bound(self, least: int, spacing: int) -> int:
        """Return an upper bound on the positions consistent with a sample.

        `least` is the sample's minimum, and `spacing` is the gcd of its differences (0 for one element).
        """
        raise NotImplementedError


class ArithmeticSample(Sample):
    """A progression is consistent if it contains the least reveal and its step divides every difference."""

    def __init__(self, family: ArithmeticFamily) -> None:
        self._family = family
        self._least = self._spacing = 0

    def add_codes(self, codes: list[int]) -> None:
        least, spacing = self._least, self._spacing
        for code in codes:
            number = code if code < PACKED_FLAG else int(self._family.codec.decode(code))
            if spacing != 1 and least:
                spacing = math.gcd(spacing, number - least)
            if number < least or not least:
                least = number
        self._least, self._spacing = least, spacing

    def is_consistent(self, position: int) -> bool:
        language = self._family[position]
        assert isinstance(language, Progression)
        return not self._least or (self._spacing % language.step == 0 and self._least in language)

    def get_max_position(self) -> int:
        return self._family.get_position_bound(self._least, self._spacing) if self._least else SATURATED


class Multiples(ArithmeticFamily):
    """Position n contains n, 2n, 3n, …"""

    def language(self, position: int) -> Progression:
        return Progression(self.codec, position, position, f"{position if position > 1 else ''}ℕ")

    def get_position_bound(self, least: int, spacing: int) -> int:
        return math.gcd(least, spacing)


class Tail(Progression):
    def __init__(self, family: CodedFamily, start: int) -> None:
        super().__init__(family.codec, start, 1, f"≥{start}")
        self._family = family

    def get_proxy_prefix(self, prefix: int) -> tuple[CodedLanguage, int] | None:
        skipped_count = -self.start % PROXY_SPACING
        return (
            (self._family[self.start + skipped_count], prefix - skipped_count)
            if skipped_count < prefix
            else None
        )


class Tails(ArithmeticFamily):
    """Position n contains n, n+1, n+2, …"""

    def language(self, position: int) -> Progression:
        return Tail(self, position)

    def get_position_bound(self, least: int, spacing: int) -> int:
        return least


class Progressions(ArithmeticFamily):
    """Every arithmetic progression, ordered by start plus step."""

    def language(self, position: int) -> Progression:
        start, k = unpair_index(position)
        return Progression(self.codec, start, k + 1)

    def get_position_bound(self, least: int, spacing: int) -> int:
        return (least + spacing) ** 2 // 2 if spacing else SATURATED
