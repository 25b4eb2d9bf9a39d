"""The adapter from a plug-in's `Language` to `CodedLanguage`."""

import numbers
import operator
import weakref
from collections.abc import Callable, Hashable, Iterable, Iterator
from contextlib import suppress
from functools import cached_property
from itertools import count, islice, takewhile
from typing import Any

from ...common.limits import SATURATED
from ...strings import InvalidStringError, String, StringCodec
from ...strings.codec import format_value
from ...strings.scalars import unwrap_scalar
from ..language import CodedLanguage, FamilyError, Language, format_language
from ..reveal_set import RevealSet
from .listing import PREFIX_LENGTH, Listing
from .order import StringOrder
from .spot_checks import (
    MembershipProbe,
    call_or_none,
    check_intersection,
    check_subset,
    is_small_string,
    list_probe_strings,
)
from .value_keys import compute_value_key

INITIAL_CHECK_COUNT = 32
CHECK_INTERVAL = 1024
VALUE_CACHE_SIZE = 4096
MIN_RANGE_LENGTH = 16


class LanguageAdapterFactory:
    """Creates one adapter for each language object of a game, and stores the state that they share."""

    def __init__(
        self,
        codec: StringCodec,
        order: StringOrder,
        rank_limit: int,
        get_language: "Callable[[int], PluginLanguage] | None" = None,
    ) -> None:
        self.codec, self.order, self.rank_limit = codec, order, rank_limit
        self._result_count = self._miss_call_count = 0
        self._adapters_by_value: dict[Hashable, PluginLanguage] = {}
        self.prefix_length_hint = MIN_RANGE_LENGTH
        """The number of consecutive numbers with which the latest language began."""
        self.get_language = get_language
        """Returns the language at a position, if the family is a plug-in."""
        self._shared_adapters: dict[int, PluginLanguage] = {}  # By id, for objects that other games use.

    def get_adapter(self, language: Language) -> "PluginLanguage":
        adapter: PluginLanguage | None = language._timelygen_adapter
        if adapter is None or adapter._language is not language:  # A shallow copy needs a new adapter.
            adapter = PluginLanguage(language, self)
        elif adapter._factory is self:
            return adapter
        else:
            adapter._factory._shared_adapters[id(language)] = adapter
            adapter = self._shared_adapters.get(id(language)) or PluginLanguage(language, self)
        object.__setattr__(language, "_timelygen_adapter", adapter)
        return adapter

    def find_equal_adapter(self, adapter: "PluginLanguage") -> "PluginLanguage":
        """Return the first adapter whose language has the class and the attribute values of `adapter`'s."""
        if (key := compute_value_key(adapter.public)) is None:
            return adapter
        first = self._adapters_by_value.get(key)
        if first and compute_value_key(first.public) == key:  # It may have been mutated since.
            return first
        if len(self._adapters_by_value) >= VALUE_CACHE_SIZE:
            self._adapters_by_value.clear()
        self._adapters_by_value[key] = adapter
        return adapter

    def is_miss_check_due(self) -> bool:
        """Count one result of `count_misses`. A check tests every reveal, so checks become rarer."""
        self._miss_call_count += 1
        return self._miss_call_count <= INITIAL_CHECK_COUNT or self._miss_call_count.bit_count() == 1

    @cached_property
    def probe_strings(self) -> list[String]:
        return list_probe_strings(self.order)

    def is_check_due(self) -> bool:
        """Count one result of `is_subset` or `intersection`, and return whether to check it in full."""
        self._result_count += 1
        return self._result_count <= INITIAL_CHECK_COUNT or not self._result_count % CHECK_INTERVAL


class PluginLanguage(CodedLanguage):
    """Implements the operations on codes with the methods of `language`, and spot-checks their results.

    No check advances `__iter__` beyond a known member, because the next string may be arbitrarily
    expensive. The latest `is_subset` and `intersection` results are instead rechecked as the game
    enumerates the first strings.
    """

    _equal_adapter: "PluginLanguage | None" = None
    _superset: "weakref.ref[PluginLanguage] | None" = None
    _operands: "tuple[weakref.ref[PluginLanguage], ...]" = ()

    def __init__(self, language: Language, factory: LanguageAdapterFactory) -> None:
        self._language, self._factory = language, factory
        self.codec, self.rank_limit = factory.codec, factory.rank_limit
        self._identity_limit = factory.codec.identity_limit
        self.name, self.position = language.name, language.position
        self.is_minimal = getattr(language, "is_minimal", False) is True
        if hasattr(language, "count_misses"):
            self.miss_counter = self._count_misses

    def __reduce__(self) -> tuple[Any, ...]:
        # A deep copy or a pickle of the plug-in's object has None in place of the adapter.
        return type(None), ()

    def __repr__(self) -> str:
        return format_language(self if self.name else self._language)

    @property
    def public(self) -> Language:
        return self._language

    @cached_property
    def _listing(self) -> Listing:
        return Listing(self._language, self.codec, self._factory.order, self._check_listed_string)

    @cached_property
    def _defines_rank(self) -> bool:
        return getattr(self._language.rank, "__func__", None) is not Language.rank

    @cached_property
    def _probe(self) -> MembershipProbe:
        return MembershipProbe(self._language)

    @cached_property
    def _has_random_access(self) -> bool:
        return self._defines_rank and hasattr(self._language, "rank_to_string")

    def get_key(self) -> Hashable:
        if self._equal_adapter is None:
            is_intersection = self.can_intersect and not self.position
            self._equal_adapter = self._factory.find_equal_adapter(self) if is_intersection else self
            if self._equal_adapter is not self:
                self._listing = self._equal_adapter._listing
        return self._equal_adapter

    def release_memory(self) -> None:
        self._listing.restart_enumeration()

    def contains_code(self, code: int) -> bool:
        return (code if code < self._identity_limit else self.codec.decode(code)) in self._language

    def get_code(self, rank: int) -> int:
        if not self._has_random_access or rank <= PREFIX_LENGTH:
            return self._listing.get_code(rank)
        string = unwrap_scalar(self._language.rank_to_string(rank))  # type: ignore[attr-defined]
        with suppress(InvalidStringError):
            if self.get_rank(code := self.codec.encode(string)) == min(rank, SATURATED):
                return code
        call = f"rank_to_string({rank}) of {self}"
        message = f"{call} returned {format_value(string)}, expected a member whose rank is {rank:,}"
        raise FamilyError(message, type(self._language), "rank_to_string")

    def iter_runs(self, rank: int) -> Iterable[Iterable[int]]:
        if not self._has_random_access:
            return [map(self._listing.get_code, count(rank))]
        has_natural_order = self._factory.order is self.codec and self._identity_limit
        return self._iter_ranges(rank) if has_natural_order else [map(self.get_code, count(rank))]

    def _iter_ranges(self, rank: int) -> Iterator[Iterable[int]]:
        """Yield consecutive numbers as ranges, which a cursor can skip, by exponential search."""
        factory, is_prefix = self._factory, rank == 1
        length = factory.prefix_length_hint if is_prefix else MIN_RANGE_LENGTH
        while True:
            first, last = self.get_code(rank), self.get_code(rank + length - 1)
            if last - first == length - 1 and last < self._identity_limit:
                if is_prefix:
                    factory.prefix_length_hint = rank + length - 1
                yield range(first, last + 1)
                rank, length = rank + length, MIN_RANGE_LENGTH if rank == 1 else 2 * length
            elif length > MIN_RANGE_LENGTH:
                length = max(length // 2, MIN_RANGE_LENGTH)
            else:
                yield map(self.get_code, range(rank, rank + length))
                rank, is_prefix = rank + length, False

    def count_preceding_codes(self, code: int) -> int:
        return max(self.get_rank(code) - 1, 0) if self._has_random_access else 0

    def get_proxy_at(self, position: int, prefix: int) -> tuple[CodedLanguage, int] | None:
        if not (self._has_random_access and self._factory.get_language):
            return None
        proxy = call_or_none(self._factory.get_language, position)
        if not (proxy and proxy._has_random_access and call_or_none(proxy.is_subset, self)):
            return None
        skipped_count = self.get_rank(proxy.get_code(prefix)) - prefix
        return (proxy, prefix - skipped_count) if 0 <= skipped_count < prefix else None

    def _count_misses(self, reveals: RevealSet) -> int:
        result = unwrap_scalar(self._language.count_misses(reveals))  # type: ignore[attr-defined]
        if not isinstance(result, int) or not 0 <= result <= len(reveals):
            expected = f"an integer from 0 to {len(reveals):,}"
        elif self._factory.is_miss_check_due() and result != (
            miss_count := sum(string not in self._language for string in reveals)
        ):
            expected = f"{miss_count:,}, the number of reveals that __contains__ rejects"
        else:
            return int(result)
        message = f"count_misses of {self} returned {format_value(result)}, expected {expected}"
        raise FamilyError(message, type(self._language), "count_misses")

    def get_rank(self, code: int) -> int:
        listed_rank = self._listing.ranks.get(code)
        if listed_rank and not self._defines_rank:
            return listed_rank
        string = code if code < self._identity_limit else self.codec.decode(code)
        if not listed_rank and string not in self._language:
            return 0
        if not self._defines_rank:
            return self._listing.find_rank(code, self.rank_limit)
        rank = self._language.rank(string)
        if listed_rank and rank == listed_rank:
            return listed_rank
        return self._validate_rank(string, rank, listed_rank)

    def find_listed_rank(self, string: String) -> int:
        """Return the rank of the member `string` by enumeration. This implements `Language.rank`."""
        return self._listing.find_rank(self.codec.encode(string), self.rank_limit)

    def _validate_rank(self, string: String, rank: Any, listed_rank: int | None) -> int:
        """Return `rank`, the plug-in's result for `string`, as an int. `listed_rank` is None if unknown."""
        if type(rank) is not int:
            rank = unwrap_scalar(rank)
        if listed_rank:
            if rank == listed_rank:
                return listed_rank
            expected = f"{listed_rank:,}, its 1-based index in __iter__"
        else:
            self._listing.check_not_skipped(string)
            is_number = type(rank) is int or isinstance(rank, numbers.Real)
            listed_count = len(self._listing.codes)
            if is_number and rank > listed_count and (rank >= SATURATED or rank % 1 == 0):
                return int(min(rank, SATURATED))
            expected = f"an integer greater than {listed_count:,}"
        message = f"rank({format_value(string)}) of {self} returned {format_value(rank)}, expected {expected}"
        raise FamilyError(message, type(self._language), "rank")

    def is_subset(self, other: "PluginLanguage") -> bool:
        if not self._language.is_subset(other._language):
            return False
        self._superset = weakref.ref(other)
        if self._factory.is_check_due():
            check_subset(self._probe, other._probe, self._list_witnesses())
        return True

    def intersection(self, other: "PluginLanguage") -> "PluginLanguage | None":
        result = self._adapt_intersection(self._language.intersection(other._language), other)
        if result and self._factory.is_check_due():
            self._check_intersection(other, result)
        return result

    def _adapt_intersection(self, result: object, other: "PluginLanguage") -> "PluginLanguage | None":
        if result is None or result is False:
            return None
        if not isinstance(result, Language):
            actual = format_value(result)
            message = f"the intersection of {self} and {other} must be a Language or None, got {actual}"
            raise FamilyError(message, type(self._language), "intersection")
        adapter = self._factory.get_adapter(result)
        adapter._operands = weakref.ref(self), weakref.ref(other)
        return adapter

    def check_prefix(self) -> None:
        """Check `__iter__` and `rank` against `__contains__` on the first members among the probe strings."""
        test_string = self._probe.test_string
        strings = takewhile(lambda string: test_string(string) is not None, self._factory.probe_strings)
        for string in islice(filter(test_string, strings), PREFIX_LENGTH):
            listed_rank = self.find_listed_rank(string)
            try:
                rank = self._language.rank(string)
            except Exception:  # The game reports it if it needs this rank.
                continue
            self._validate_rank(string, rank, listed_rank)

    def check_relations(self, other: "PluginLanguage") -> None:
        """Check the results of `is_subset(other)` and `intersection(other)`, where they are defined."""
        if call_or_none(lambda: bool(self._language.is_subset(other._language))):
            check_subset(self._probe, other._probe, self._list_witnesses())
        intersection = call_or_none(self._language.intersection, other._language)
        if result := self._adapt_intersection(intersection, other):
            self._check_intersection(other, result)
            result.check_prefix()

    def _check_intersection(self, other: "PluginLanguage", result: "PluginLanguage") -> None:
        witnesses = self._list_witnesses() + other._list_witnesses()
        check_intersection(self._probe, other._probe, result._probe, witnesses)

    def _list_witnesses(self) -> list[String]:
        """Return the probe strings and the small strings of the prefix that is already enumerated."""
        prefix = map(self.codec.decode, self._listing.codes[:PREFIX_LENGTH])
        return [*self._factory.probe_strings, *filter(is_small_string, prefix)]

    def _check_listed_string(self, string: String) -> None:
        """Check that the member `string` is in each language that the plug-in reported as a superset."""
        superset = self._superset and self._superset()
        if superset and superset._rejects_witness(string):
            check_subset(self._probe, superset._probe, [string])
        if self._operands:
            left, right = (reference() for reference in self._operands)
            if left and right and (left._rejects_witness(string) or right._rejects_witness(string)):
                check_intersection(left._probe, right._probe, self._probe, [string])

    def _rejects_witness(self, string: String) -> bool:
        return is_small_string(string) and call_or_none(operator.contains, self._language, string) is False
