"""The family of languages that each exclude one positive integer."""

from bisect import bisect_left
from collections.abc import Iterator

import numpy as np
from pyroaring import BitMap64

from ..common.arrays import IntArray
from ..common.limits import SATURATED
from ..strings import PACKED_FLAG
from .family import CodedFamily
from .language import CodedLanguage
from .samples import Sample


def _format_numbers(numbers: tuple[int, ...]) -> str:
    return ",".join(map(str, numbers)) if len(numbers) < 5 else f"{numbers[0]},…,{numbers[-1]}"


class CofiniteLanguage(CodedLanguage):
    """The positive integers except `excluded`, which is sorted."""

    def __init__(self, family: CodedFamily, excluded: tuple[int, ...]) -> None:
        self._family, self.codec, self.excluded = family, family.codec, excluded
        self.is_minimal = bool(excluded)
        text = excluded[0] if len(excluded) == 1 else _format_numbers(excluded)
        self.name = f"ℕ−{{{text}}}" if excluded else "ℕ"

    def get_key(self) -> tuple[int, ...]:
        return self.excluded

    def contains_code(self, code: int) -> bool:
        excluded = self.excluded
        return not excluded or code > excluded[-1] or excluded[bisect_left(excluded, code)] != code

    def get_rank(self, code: int) -> int:
        number = code if code < PACKED_FLAG else int(self.codec.decode(code))
        return 0 if number in self.excluded else min(number - bisect_left(self.excluded, number), SATURATED)

    def get_ranks(self, codes: IntArray) -> IntArray:
        excluded = np.array(self.excluded, np.int64)
        left_indices, right_indices = excluded.searchsorted(codes), excluded.searchsorted(codes, "right")
        ranks = np.where(left_indices == right_indices, codes - left_indices, 0)
        return self._recompute_ranks(ranks, codes, codes >= PACKED_FLAG)

    def get_code(self, rank: int) -> int:
        for number in self.excluded:
            rank += number <= rank
        return self.codec.encode(rank)

    def iter_runs(self, rank: int) -> Iterator[range]:
        start = self.get_code(rank)
        for number in self.excluded:
            if number >= start:
                yield range(start, number)
                start = number + 1
        yield range(start, PACKED_FLAG)

    def is_subset(self, other: "CofiniteLanguage") -> bool:
        left, right = self.excluded, other.excluded
        return not right or (len(right) <= len(left) and set(right).issubset(left))

    def intersection(self, other: "CofiniteLanguage") -> "CofiniteLanguage":
        return CofiniteLanguage(self._family, tuple(sorted({*self.excluded, *other.excluded})))

    def get_proxy_prefix(self, prefix: int) -> tuple[CodedLanguage, int] | None:
        return (self._family[1], min(self.excluded[0] - 1, prefix)) if self.excluded else None


class PuncturedSample(Sample):
    def __init__(self) -> None:
        self._revealed = BitMap64()

    def add_codes(self, codes: list[int]) -> None:
        self._revealed.update(codes)

    def is_consistent(self, position: int) -> bool:
        return position - 1 not in self._revealed

    def find_next_candidate(self, position: int) -> int:
        while position - 1 in self._revealed:
            position += 1
        return position


class Punctured(CodedFamily):
    """Position 1 contains every positive integer, and position n all except n−1."""

    least = 1

    def language(self, position: int) -> CofiniteLanguage:
        return CofiniteLanguage(self, (position - 1,) if position > 1 else ())

    def create_sample(self) -> Sample:
        return PuncturedSample()
