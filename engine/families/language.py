"""`Language`, which plug-ins subclass, and `CodedLanguage`, the engine's interface to a language."""

from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, count, islice
from typing import Any

import numpy as np

from ..common.arrays import BoolArray, IntArray
from ..common.errors import RuleBroken
from ..common.limits import MAX_NAME_LENGTH, SATURATED
from ..common.text import truncate_text
from ..strings import InvalidStringError, String, StringCodec
from .reveal_set import RevealSet

DEFAULT_RANK_LIMIT = 1 << 20


class FamilyError(RuleBroken):
    """The method or attribute `method_name` of the class `owner` is missing or has an incorrect result."""

    def __init__(self, message: str, owner: type, method_name: str) -> None:
        super().__init__(message)
        self.owner, self.method_name = owner, method_name

    def __reduce__(self) -> tuple[Any, ...]:
        # Another process may be unable to import `owner`.
        return RuleBroken, self.args


def make_missing_method_error(instance: object, method_name: str) -> FamilyError:
    owner = type(instance)
    return FamilyError(f"{owner.__name__} must define the method {method_name}", owner, method_name)


class Language:
    """An infinite set of strings.

    A subclass defines `__contains__` and `__iter__`. `is_subset` and `intersection` are required only if a
    player calls them. `rank`, `rank_to_string`, `count_misses` and `is_minimal` only save time.
    """

    name = ""
    position = 0
    """The 1-based position in the family, or 0 for a language that is not in one."""

    _timelygen_adapter: Any = None  # The prefix avoids collisions with the attributes of a subclass.

    def __contains__(self, string: Any) -> bool:
        raise make_missing_method_error(self, "__contains__")

    def __iter__(self) -> Iterator[String]:
        """Iterate over all strings of the language in the family's preference order."""
        raise make_missing_method_error(self, "__iter__")

    def is_subset(self, other: Any) -> bool:
        """Return whether `other`, a language of the same family, contains every string of this one."""
        raise make_missing_method_error(self, "is_subset")

    def intersection(self, other: Any) -> "Language | None":
        """Return the intersection with `other`, or None if it is finite."""
        raise make_missing_method_error(self, "intersection")

    def rank(self, string: Any) -> int:
        """Return the 1-based index of `string` in iteration order, or 0 if it is not a member."""
        if string not in self:
            return 0
        if (adapter := self._timelygen_adapter) is not None and adapter.public is self:
            return int(adapter.find_listed_rank(string))
        members = enumerate(islice(self, DEFAULT_RANK_LIMIT), 1)
        return next((rank for rank, member in members if member == string), SATURATED)

    def __repr__(self) -> str:
        return format_language(self)


def format_language(language: Language) -> str:
    return truncate_text(str(language.name or type(language).__name__), MAX_NAME_LENGTH)


@dataclass(slots=True)
class PatternRun:
    """The codes `iter_members(start, stop)`. Runs with an equal `key` are parts of one ascending sequence."""

    key: Hashable
    start: int
    stop: int
    iter_members: Callable[[int, int], Iterable[int]]

    def __iter__(self) -> Iterator[int]:
        return iter(self.iter_members(self.start, self.stop))

    def add_offset(self, offset: int) -> "PatternRun":
        def iter_members(start: int, stop: int) -> Iterable[int]:
            return map(offset.__add__, self.iter_members(start - offset, stop - offset))

        return PatternRun((self.key, offset), self.start + offset, self.stop + offset, iter_members)


class CodedLanguage(Language):
    """A language that operates on codes. A subclass defines `get_rank` and `get_code`."""

    codec: StringCodec
    is_minimal = False
    """If true, no later language of the family is a strict subset of this one."""
    rank_limit = DEFAULT_RANK_LIMIT
    """The number of strings to enumerate in search of a rank, before it saturates."""
    miss_counter: Callable[[RevealSet], int] | None = None
    """Returns the number of reveals outside the language, without a membership test of each."""

    @property
    def public(self) -> Language:
        """The object that represents this language to a player."""
        return self

    @property
    def can_intersect(self) -> bool:
        return type(self.public).intersection not in (Language.intersection, CodedLanguage.intersection)

    def __contains__(self, string: Any) -> bool:
        try:
            return self.contains_code(self.codec.encode(string))
        except InvalidStringError:
            return False

    def __iter__(self) -> Iterator[String]:
        return map(self.codec.decode, self.iter_codes())

    def rank(self, string: Any) -> int:
        return self.get_rank(self.codec.encode(string))

    def intersection(self, other: Any) -> "CodedLanguage | None":
        raise make_missing_method_error(self, "intersection")

    def get_key(self) -> Hashable:
        """Return a value that only equal languages of the family share, so that they can share a cursor."""
        return self

    def contains_code(self, code: int) -> bool:
        return self.get_rank(code) > 0

    def get_rank(self, code: int) -> int:
        """Return the rank of `code`, at most SATURATED, or 0 if it is not a member."""
        raise NotImplementedError

    def get_ranks(self, codes: IntArray) -> IntArray:
        return np.fromiter(map(self.get_rank, codes.tolist()), np.int64, len(codes))

    def get_code(self, rank: int) -> int:
        raise NotImplementedError

    def count_preceding_codes(self, code: int) -> int:
        """Return a lower bound on the number of members that precede `code` in the preference order."""
        return 0

    def release_memory(self) -> None:
        """Discard cached data whose size grows with the ranks that have been requested."""

    def iter_runs(self, rank: int) -> Iterable[Iterable[int]]:
        """Return the codes from `rank` onward, in runs.

        A cursor skips the used spans of a `PatternRun`, and of a `range` with step 1.
        """
        return [map(self.get_code, count(rank))]

    def iter_codes(self, rank: int = 1) -> Iterator[int]:
        return chain.from_iterable(self.iter_runs(rank))

    def get_proxy_prefix(self, prefix: int) -> "tuple[CodedLanguage, int] | None":
        """Return a proxy (W, n) for the first `prefix` strings, or None.

        Each of the first n strings of W is in that prefix, with a rank at least its rank in W, so an output
        that is timely in W is timely here. Languages that return the same W share one timely count.
        """
        return None

    def get_proxy_at(self, position: int, prefix: int) -> "tuple[CodedLanguage, int] | None":
        """Return a proxy as `get_proxy_prefix` does, if the language at `position` can serve as one."""
        return None

    def _recompute_ranks(self, ranks: IntArray, codes: IntArray, mask: BoolArray) -> IntArray:
        """Overwrite the `ranks` selected by `mask`, whose `codes` vectorized arithmetic cannot handle."""
        if mask.any():
            ranks[mask] = CodedLanguage.get_ranks(self, codes[mask])
        return ranks
