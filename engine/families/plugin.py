"""The adapter from a plug-in's `Family` to `CodedFamily`."""

import math
from functools import cached_property
from itertools import permutations
from typing import Any

from ..strings import TABLE_FLAG
from ..strings.codec import format_value
from ..strings.scalars import unwrap_scalar
from .family import CodedFamily, Family
from .language import FamilyError, Language
from .plugins.language import LanguageAdapterFactory, PluginLanguage
from .plugins.order import ORDER_METHODS, PluginOrder
from .plugins.spot_checks import call_or_none

CHECKED_POSITION_COUNT = 5
MAX_LEAST = TABLE_FLAG
"""A trace reader requires every code, including a table index, to be at least `least`."""


class PluginFamily(CodedFamily):
    """Validates the attributes of `family`, and wraps each of its languages in a `PluginLanguage`."""

    def __init__(self, family: Family) -> None:
        self._family = family
        self.size, self.alphabet = _read_size(family), _read_alphabet(family)
        if isinstance(family.universe, str) and family.universe == "integers":
            if self.alphabet is not None:
                raise _make_attribute_error(
                    family, "alphabet", 'None if universe is "integers"', self.alphabet
                )
            self.universe = family.universe
        elif self.alphabet is None:
            self.least = _read_least(family)
        if any(callable(getattr(family, name, None)) for name in ORDER_METHODS):
            self.order = PluginOrder(family, self.codec)
            self.order.check_prefix()
        object.__setattr__(family, "_timelygen_on_load", self._update_adapter)

    @cached_property
    def _adapter_factory(self) -> LanguageAdapterFactory:
        return LanguageAdapterFactory(self.codec, self.order, self.rank_limit, self.language)

    @property
    def public(self) -> Family:
        return self._family

    def __getitem__(self, position: int) -> PluginLanguage:
        # The plug-in's cache is the only one: each language references its adapter.
        return self._adapter_factory.get_adapter(self._family[position])

    def language(self, position: int) -> PluginLanguage:
        return self[position]

    def _update_adapter(self, language: Language) -> None:
        adapter = self._adapter_factory.get_adapter(language)
        adapter.position, adapter.name = language.position, language.name

    def evict_language(self, position: int) -> None:
        self._family._timelygen_cache.pop(position, None)

    def run_spot_checks(self, target_position: int) -> None:
        first_positions = range(1, min(self.size or CHECKED_POSITION_COUNT, CHECKED_POSITION_COUNT) + 1)
        loaded = [call_or_none(self.language, n) for n in sorted({*first_positions, target_position})]
        languages = [language for language in loaded if language is not None]
        for language in languages:
            language.check_prefix()
        for language, other in permutations(languages, 2):
            language.check_relations(other)


def _make_attribute_error(family: Family, name: str, expected: str, value: object) -> FamilyError:
    message = f"{type(family).__name__}.{name} must be {expected}, got {format_value(value)}"
    return FamilyError(message, type(family), name)


def _is_integer(value: Any) -> bool:
    return isinstance(value, int) and not isinstance(value, bool)


def _read_least(family: Family) -> int:
    least = unwrap_scalar(family.least)
    if not (_is_integer(least) and 0 <= least <= MAX_LEAST):
        raise _make_attribute_error(family, "least", "an integer from 0 to 2^61", least)
    return int(least)


def _read_size(family: Family) -> int | None:
    size = unwrap_scalar(family.size)
    if size is None or (isinstance(size, float) and size == math.inf):
        return None
    if not (_is_integer(size) and size >= 1):
        raise _make_attribute_error(family, "size", "a positive integer or None", size)
    return int(size)


def _read_alphabet(family: Family) -> str | None:
    alphabet: Any = family.alphabet
    if alphabet is None:
        return None
    letters = list(alphabet) if isinstance(alphabet, str | list | tuple) else []
    are_letters = all(isinstance(letter, str) and len(letter) == 1 for letter in letters)
    if not (letters and are_letters and len(set(letters)) == len(letters)):
        raise _make_attribute_error(family, "alphabet", "a string of one or more distinct letters", alphabet)
    return "".join(letters)
