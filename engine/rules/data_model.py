"""Data models: the subset of the target that the adversary may reveal, and the inserted noise."""

from collections.abc import Iterable, Iterator
from fractions import Fraction
from functools import cached_property
from itertools import count, filterfalse, repeat
from operator import floordiv
from typing import Any

from ..common.errors import InputError
from ..common.limits import SATURATED
from ..common.text import truncate_text
from ..families import CodedLanguage
from ..scenarios.insert_rounds import compute_insert_rounds
from ..scenarios.schema import Data
from ..strings import StringCodec

MAX_ALPHA_DIGITS = 9


class DataModel:
    """A scenario's `[data]` table, with its strings encoded."""

    def __init__(self, data: Data, codec: StringCodec, round_count: int) -> None:
        self.round_count, self.has_infinite_noise = round_count, data.insert_at is not None
        self.alpha = Fraction(str(data.alpha))
        if self.alpha.denominator > 10**MAX_ALPHA_DIGITS:
            raise InputError(
                f"data.alpha must have at most {MAX_ALPHA_DIGITS} decimal digits, got {data.alpha}"
            )
        self._numerator, self._denominator = self.alpha.as_integer_ratio()
        self.omitted = frozenset(codec.encode_scenario_value(string, "data.omit") for string in data.omit)
        self.inserts: dict[int, int] = {}
        for insert in sorted(data.insert, key=lambda insert: insert.round):
            if insert.round in self.inserts:
                raise InputError(f"data.insert has more than one entry for round {insert.round}")
            self.inserts[insert.round] = codec.encode_scenario_value(insert.string, "data.insert")
        self.insert_rounds = compute_insert_rounds(data, round_count)
        """The rounds of both `insert` and `insert_at`. `inserts` only has those of `insert`."""

    @cached_property
    def model(self) -> str:
        """`total`, `partial`, `noisy` or `infinite-noise`."""
        if self.has_infinite_noise:
            return "infinite-noise"
        return "noisy" if self.inserts else "partial" if self.alpha < 1 or self.omitted else "total"

    def count_allowed_ranks(self, rank: Any) -> Any:
        """Return ⌊α·`rank`⌋, the number of ranks up to `rank` that α allows. Accepts arrays."""
        return rank * self._numerator // self._denominator

    def get_allowed_rank(self, n: Any) -> Any:
        """Return the `n`-th allowed rank, the inverse of `count_allowed_ranks`. Accepts arrays."""
        return -(-n * self._denominator // self._numerator)

    def iter_allowed_ranks(self, min_rank: int) -> Iterator[int]:
        """Iterate over the values of `get_allowed_rank` from `min_rank` on, without a call for each."""
        n, numerator, denominator = self.count_allowed_ranks(min_rank - 1) + 1, *self.alpha.as_integer_ratio()
        return map(floordiv, count(n * denominator + numerator - 1, denominator), repeat(numerator))

    def get_rejection_reason(self, target: CodedLanguage, code: int) -> str | None:
        """Return the reason why `code` may not be revealed from `target`, or None if it may."""
        cause = self.get_rejection_cause(target, code)
        return cause and f"{truncate_text(target.codec.format_code(code))} {cause}"

    def get_rejection_cause(self, target: CodedLanguage, code: int) -> str | None:
        """Return `get_rejection_reason` without its subject, which is slow to format for a long string."""
        rank = int(target.contains_code(code)) if self._denominator == 1 else target.get_rank(code)
        if not rank:
            return f"is not in the target {target}"
        if code in self.omitted:
            return "is in data.omit"
        if rank == SATURATED:
            return "has a rank too large to test against data.alpha"
        if self.count_allowed_ranks(rank) == self.count_allowed_ranks(rank - 1):
            return f"has rank {rank:,}, which alpha = {float(self.alpha)} withholds"
        return None

    def get_revealable_subset(self, language: CodedLanguage) -> CodedLanguage:
        """Return the subset of `language` that may be revealed."""
        return language if self.alpha == 1 and not self.omitted else RevealableSubset(language, self)


class RevealableSubset(CodedLanguage):
    """The revealable subset of `language`. Each string retains its rank in `language`."""

    def __init__(self, language: CodedLanguage, data: DataModel) -> None:
        self._language, self._data = language, data
        self.codec, self.name, self.position = language.codec, language.name, language.position

    def get_rank(self, code: int) -> int:
        return 0 if self._data.get_rejection_reason(self._language, code) else self._language.get_rank(code)

    def iter_runs(self, rank: int) -> Iterable[Iterable[int]]:
        data = self._data
        if data.alpha == 1:
            codes = self._language.iter_codes(rank)
        else:
            codes = map(self._language.get_code, data.iter_allowed_ranks(rank))
        return [filterfalse(data.omitted.__contains__, codes) if data.omitted else codes]
