"""Two disjoint copies of a family of numbers, so that outputs outside the target exist."""

from collections.abc import Hashable, Iterable, Iterator
from functools import cached_property
from typing import Any

from ..common.arrays import BoolArray, IntArray
from ..common.errors import InputError
from ..common.limits import MAX_STAGE, SATURATED
from ..strings import SECOND_COPY_FLAG, NumberCodec, TwinNumberCodec, create_twin_codec
from ..strings.codec import format_value
from .family import CodedFamily
from .language import CodedLanguage, PatternRun
from .levels import ChainLevels
from .samples import Sample

PRIME = "′"


def _split_position(position: int) -> tuple[int, int]:
    """Return the original family's position for `position`, and the flag bit of the copy's codes."""
    return (position + 1) // 2, 0 if position % 2 else SECOND_COPY_FLAG


def _get_other_copy_mask(codes: IntArray, flag: int) -> BoolArray:
    return codes < SECOND_COPY_FLAG if flag else codes >= SECOND_COPY_FLAG


class TwinLanguage(CodedLanguage):
    def __init__(self, family: "TwinFamily", original: CodedLanguage, flag: int) -> None:
        self._family, self.codec = family, family.codec
        self.original, self.flag = original, flag
        self.name = f"{original.name}{PRIME}" if flag else original.name
        self.is_minimal = original.is_minimal

    def get_key(self) -> Hashable:
        return self.original.get_key(), self.flag

    def contains_code(self, code: int) -> bool:
        code ^= self.flag
        return code < SECOND_COPY_FLAG and self.original.contains_code(code)

    def get_rank(self, code: int) -> int:
        code ^= self.flag
        return self.original.get_rank(code) if code < SECOND_COPY_FLAG else 0

    def get_ranks(self, codes: IntArray) -> IntArray:
        ranks = self.original.get_ranks(codes & ~SECOND_COPY_FLAG)
        ranks[_get_other_copy_mask(codes, self.flag)] = 0
        return ranks

    def get_code(self, rank: int) -> int:
        return self.original.get_code(rank) | self.flag

    def count_preceding_codes(self, code: int) -> int:
        code ^= self.flag
        return self.original.count_preceding_codes(code) if code < SECOND_COPY_FLAG else 0

    def release_memory(self) -> None:
        self.original.release_memory()

    def iter_runs(self, rank: int) -> Iterator[Iterable[int]]:
        for run in self.original.iter_runs(rank):
            if isinstance(run, range):
                yield range(run.start + self.flag, run.stop + self.flag, run.step)
            elif self.flag and isinstance(run, PatternRun):
                yield run.add_offset(self.flag)
            else:
                yield map(self.flag.__or__, run) if self.flag else run

    def is_subset(self, other: "TwinLanguage") -> bool:
        return self.flag == other.flag and self.original.is_subset(other.original)

    @property
    def can_intersect(self) -> bool:
        return self.original.can_intersect

    def intersection(self, other: "TwinLanguage") -> "TwinLanguage | None":
        result = self.original.intersection(other.original) if self.flag == other.flag else None
        return None if result is None else TwinLanguage(self._family, result, self.flag)

    def get_proxy_prefix(self, prefix: int) -> tuple[CodedLanguage, int] | None:
        if proxy := self.original.get_proxy_prefix(prefix):
            return self._family[2 * proxy[0].position - (not self.flag)], proxy[1]
        return None


class TwinFamily(CodedFamily):
    """Position 2n−1 contains {2x : x in L_n}, and position 2n contains {2x+1 : x in L_n}."""

    def __init__(self, original: CodedFamily) -> None:
        if not isinstance(original.codec, NumberCodec):
            alphabet = format_value(original.alphabet)
            raise InputError(f"family.twin requires a family of numbers, got words over {alphabet}")
        self.original, self._original_codec = original, original.codec
        self.size = original.size and 2 * original.size
        self.levels = original.levels and TwinLevels(self, original.levels)

    @cached_property
    def codec(self) -> TwinNumberCodec:
        return create_twin_codec(self._original_codec)

    def language(self, position: int) -> TwinLanguage:
        n, flag = _split_position(position)
        return TwinLanguage(self, self.original[n], flag)

    def evict_language(self, position: int) -> None:
        super().evict_language(position)
        self.original.evict_language(_split_position(position)[0])

    def create_sample(self) -> Sample:
        return TwinSample(self.original.create_sample())

    def run_spot_checks(self, target_position: int) -> None:
        self.original.run_spot_checks(_split_position(target_position)[0])


class TwinLevels(ChainLevels):
    def __init__(self, family: TwinFamily, original: ChainLevels) -> None:
        super().__init__(family.__getitem__)
        self._original, self.is_declared = original, original.is_declared

    def validate_level(self, j: int) -> None:
        self._original.validate_level(j)

    def get_level_number(self, position: int) -> int:
        return self._original.get_level_number(_split_position(position)[0])

    def get_level_position(self, j: Any, reference_position: int) -> Any:
        return (
            2 * self._original.get_level_position(j, _split_position(reference_position)[0])
            - reference_position % 2
        )

    def get_code_levels(
        self, codes: IntArray, reference_position: int, max_level: int = MAX_STAGE
    ) -> IntArray:
        n, flag = _split_position(reference_position)
        levels = self._original.get_code_levels(codes & ~SECOND_COPY_FLAG, n, max_level)
        levels[_get_other_copy_mask(codes, flag)] = SATURATED
        return levels


class TwinSample(Sample):
    def __init__(self, original: Sample) -> None:
        self._original = original
        self._flags: set[int] = set()

    def add_codes(self, codes: list[int]) -> None:
        flags = {min(codes) & SECOND_COPY_FLAG, max(codes) & SECOND_COPY_FLAG}
        self._flags |= flags
        if len(self._flags) == 1:
            self._original.add_codes(
                [code ^ SECOND_COPY_FLAG for code in codes] if SECOND_COPY_FLAG in flags else codes
            )

    def add_code_array(self, codes: IntArray) -> None:
        self._flags |= {int(codes.min()) & SECOND_COPY_FLAG, int(codes.max()) & SECOND_COPY_FLAG}
        if len(self._flags) == 1:
            self._original.add_code_array(codes & ~SECOND_COPY_FLAG)

    def is_consistent(self, position: int) -> bool:
        n, flag = _split_position(position)
        return self._flags <= {flag} and self._original.is_consistent(n)

    def find_next_candidate(self, position: int) -> int:
        if len(self._flags) != 1:
            return position
        is_first_copy = SECOND_COPY_FLAG not in self._flags
        return 2 * self._original.find_next_candidate((position + is_first_copy + 1) // 2) - is_first_copy

    def get_max_position(self) -> int:
        if len(self._flags) == 1:
            return 2 * self._original.get_max_position() - (SECOND_COPY_FLAG not in self._flags)
        return 0 if self._flags else SATURATED

    def may_narrow(self, last: CodedLanguage | None, position: int, requires_subset: bool) -> bool:
        assert last is None or isinstance(last, TwinLanguage)
        if len(self._flags) != 1:
            return True
        return self._original.may_narrow(
            last and last.original, _split_position(position)[0], requires_subset
        )
