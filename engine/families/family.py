"""`Family`, which plug-ins subclass, and `CodedFamily`, the engine's interface to a family."""

import operator
import unicodedata
from collections.abc import Callable, Iterator
from functools import cached_property
from itertools import count, islice
from typing import TYPE_CHECKING, Any, Self

from ..common.errors import InputError, make_unknown_name_error
from ..common.limits import MAX_NAME_LENGTH, MAX_TARGET_POSITION, SATURATED
from ..common.text import truncate_text
from ..strings import IntegerCodec, NumberCodec, StringCodec, WordCodec
from ..strings.codec import format_value
from ..strings.scalars import unwrap_scalar
from .language import DEFAULT_RANK_LIMIT, CodedLanguage, FamilyError, Language, make_missing_method_error
from .levels import ChainLevels
from .plugins.language import LanguageAdapterFactory
from .plugins.order import StringOrder
from .samples import ExplicitSample, Sample

LANGUAGE_CACHE_SIZE = 1 << 15
NAME_SEARCH_LIMIT = 20_000
ASCII_REPLACEMENTS = str.maketrans({"∞": "inf", "′": "'", "’": "'", "−": "-", "≥": ">=", "^": ""})

_set_attribute = object.__setattr__  # Also works on a frozen dataclass.


class Family:
    """A sequence of languages. A subclass defines `language`, and `family[n]` caches its result.

    For a custom preference order, it also defines `index_to_string` and its inverse `string_to_index`.
    """

    size: int | None = None
    """The number of languages, or None for an infinite family."""
    alphabet: str | None = None
    """The letters, if the strings are words. Otherwise the strings are the integers ≥ `least`."""
    least = 0
    universe = "naturals"
    """If "integers", the strings are 0, −1, 1, −2, 2, …, and `least` is ignored."""

    # The prefix avoids collisions with the attributes of a subclass.
    _timelygen_cache: dict[int, Language]
    _timelygen_on_load: Callable[[Language], None] | None = None

    def __new__(cls, *_: Any, **__: Any) -> Self:
        family = super().__new__(cls)
        _set_attribute(family, "_timelygen_cache", {})  # A subclass need not call super().__init__.
        return family

    def language(self, position: int) -> Language:
        """Return the language at the 1-based `position`."""
        raise make_missing_method_error(self, "language")

    def __getitem__(self, position: int) -> Language:
        if (cached := (cache := self._timelygen_cache).get(position)) is not None:
            return cached
        if type(position) is not int:
            position = operator.index(unwrap_scalar(position))
        if not 1 <= position <= (self.size or SATURATED):
            last = self.size or f"{SATURATED:,}"
            raise IndexError(f"the family has positions from 1 to {last}, got {format_value(position)}")
        language = self.language(position)
        if not isinstance(language, Language):
            call = f"{type(self).__name__}.language({position})"
            message = f"{call} must return a Language, got {format_value(language)}"
            raise FamilyError(message, type(self), "language")
        _set_attribute(language, "position", position)
        if type(name := language.name) is not str or not 0 < len(name) <= MAX_NAME_LENGTH:
            _set_attribute(language, "name", truncate_text(str(name or f"L{position}"), MAX_NAME_LENGTH))
        if self._timelygen_on_load:
            self._timelygen_on_load(language)
        if len(cache) >= LANGUAGE_CACHE_SIZE:
            cache.clear()
        cache[position] = language
        return language

    def __iter__(self) -> Iterator[Language]:
        is_finite = self.size is not None and self.size <= SATURATED
        return map(self.__getitem__, islice(count(1), self.size if is_finite else None))


class CodedFamily(Family):
    """A family of `CodedLanguage`s. `language` must set the `codec` of each language that it returns."""

    rank_limit = DEFAULT_RANK_LIMIT
    """The `rank_limit` of adapted languages. Set it before the first language is loaded."""
    levels: ChainLevels | None = None
    """The chain structure, or None if the family is not a chain."""

    if TYPE_CHECKING:

        def __getitem__(self, position: int) -> CodedLanguage: ...

        def __iter__(self) -> Iterator[CodedLanguage]: ...

    @property
    def public(self) -> Family:
        """The object that represents this family to a player."""
        return self

    @cached_property
    def codec(self) -> StringCodec:
        if self.alphabet is not None:
            return WordCodec(self.alphabet)
        return IntegerCodec() if self.universe == "integers" else NumberCodec(self.least)

    @cached_property
    def order(self) -> StringOrder:
        """The preference order, in which a plug-in's language must iterate."""
        return self.codec

    @cached_property
    def _adapter_factory(self) -> LanguageAdapterFactory:
        return LanguageAdapterFactory(self.codec, self.order, self.rank_limit)

    def adapt_language(self, language: Language) -> CodedLanguage:
        """Return `language` if it is a `CodedLanguage`, and otherwise its adapter for this family."""
        if isinstance(language, CodedLanguage):
            return language
        if not isinstance(language, Language):
            raise TypeError(f"expected a language, such as turn.family[1], got {format_value(language)}")
        return self._adapter_factory.get_adapter(language)

    def evict_language(self, position: int) -> None:
        """Remove the language at `position` from the cache."""
        self._timelygen_cache.pop(position, None)

    def find_language(self, target: int | str) -> CodedLanguage:
        """Return the language whose position or name is `target`."""
        if isinstance(target, str) and not (target.strip().isdecimal() and len(target) < 20):
            return self._find_by_name(target)
        max_position = min(self.size or MAX_TARGET_POSITION, MAX_TARGET_POSITION)
        if not 1 <= int(target) <= max_position:
            raise InputError(f"target must be a position from 1 to {max_position:,}, got {target}")
        return self[int(target)]

    def _find_by_name(self, name: str) -> CodedLanguage:
        names = []
        for language in islice(self, NAME_SEARCH_LIMIT):
            if language.name == name:
                return language
            names.append(language.name)
        normalized = normalize_name(name)
        matches = [position for position, other in enumerate(names, 1) if normalize_name(other) == normalized]
        if len(matches) != 1:
            raise make_unknown_name_error("target", name, names[:12])
        return self[matches[0]]

    def create_sample(self) -> Sample:
        """Return an empty sample."""
        return ExplicitSample(self)

    def run_spot_checks(self, target_position: int) -> None:
        """Raise FamilyError if a plug-in contradicts itself at its first positions or `target_position`."""


def normalize_name(name: str) -> str:
    """Return `name` case-folded, without whitespace and with ASCII in place of mathematical symbols."""
    return "".join(unicodedata.normalize("NFKC", name).casefold().split()).translate(ASCII_REPLACEMENTS)
