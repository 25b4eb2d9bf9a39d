"""Families of ultimately periodic sets, defined by set expressions."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import islice
from typing import Literal

from ...common.errors import InputError, LimitReached, make_unknown_name_error
from ...common.limits import SATURATED
from ...common.text import truncate_text
from ..family import NAME_SEARCH_LIMIT, CodedFamily
from ..language import CodedLanguage
from ..samples import Sample
from .bounds import SetBounds, evaluate_bounds
from .expressions import Expression, match_punctured_set
from .language import SetLanguage, SetSample
from .numbers import INCREASING
from .parser import parse_expression
from .periodic_set import PeriodicSet

MAX_LANGUAGE_COUNT = 1000
CHECKED_N_COUNT = 8
"""`language` is evaluated for this many values of n before round 1."""


@contextmanager
def _wrap_errors(context: str) -> Iterator[None]:
    try:
        yield
    except (InputError, LimitReached) as error:
        raise InputError(f"{context}: {error}") from None


class SetFamily(CodedFamily):
    """Set expressions, such as `2k+1 | {2}`: first `languages`, then `language` for n = 1, 2, …"""

    least = 1
    _punctured_set: tuple[PeriodicSet, int] | None = None

    def __init__(
        self,
        languages: list[str] | None = None,
        language: str | None = None,
        universe: Literal["naturals", "integers"] = "naturals",
    ) -> None:
        languages = languages or []
        if not languages and language is None:
            raise InputError("family sets requires at least one expression in 'languages' or 'language'")
        if len(languages) > MAX_LANGUAGE_COUNT:
            raise InputError(
                f"family.languages: expected at most {MAX_LANGUAGE_COUNT:,} items, got {len(languages):,}"
            )
        self.universe, self._is_signed = universe, universe == "integers"
        self.size = len(languages) if language is None else None
        self._listed: list[SetLanguage] = []
        self._listed_by_signature: dict[object, list[SetLanguage]] = {}
        for position, text in enumerate(languages, 1):
            with _wrap_errors(f"family.languages: {truncate_text(text)!r} (position {position})"):
                self._add_language(text, position)
        if language is not None:
            self._template_context = f"family.language: {truncate_text(language)!r}"
            with _wrap_errors(self._template_context):
                self._template = parse_expression(language, True, self._is_signed)
            self._check_template()
            self._punctured_set = match_punctured_set(self._template, self._is_signed)
            self._timelygen_cache.clear()

    def _evaluate_language(self, expression: Expression, n: int = 0) -> SetLanguage:
        members, name = expression.evaluate_set(n, self._is_signed)
        if members.is_finite:
            raise InputError(f"{truncate_text(name)} is finite, and a language must be infinite")
        return SetLanguage(self, members, name)

    def _parse_language(self, text: str) -> SetLanguage:
        return self._evaluate_language(parse_expression(text, False, self._is_signed))

    def _add_language(self, text: str, position: int) -> None:
        language = self._parse_language(text)
        language.position, members = position, language.members
        # Equal sets have equal tails, and equal ranks beyond every segment boundary.
        signature = members.patterns[-1], members.get_member(1), members.get_member(1 << 64)
        candidates = self._listed_by_signature.setdefault(signature, [])
        for other in candidates:
            if members.is_equal(other.members):
                raise InputError(
                    f"it is the same language as {truncate_text(other.name)} (position {other.position})"
                )
        candidates.append(language)
        self._listed.append(language)

    def _check_template(self) -> None:
        for n in range(1, CHECKED_N_COUNT + 1):
            try:
                self[len(self._listed) + n]
            except LimitReached as error:
                if n == 1:  # A game need not reach a later n.
                    raise InputError(str(error)) from None

    def language(self, position: int) -> SetLanguage:
        if (n := position - len(self._listed)) <= 0:
            return self._listed[position - 1]
        try:
            language = self._evaluate_language(self._template, n)
        except (InputError, LimitReached) as error:
            raise type(error)(f"{self._template_context} (n = {n:,}): {error}") from None
        if self._punctured_set:  # No language of the template can exclude more members.
            superset, max_excluded_count = self._punctured_set
            stop = max(superset.starts[-1], language.members.starts[-1])
            excluded_count = superset.count_below(stop) - language.members.count_below(stop)
            language.is_minimal = excluded_count == max_excluded_count
        return language

    def find_language(self, target: int | str) -> CodedLanguage:
        try:
            return super().find_language(target)
        except LimitReached as error:
            raise InputError(f"target: {error}") from None

    def _find_by_name(self, name: str) -> CodedLanguage:
        """Return the first language with the name of the expression `name`, else the first equal one."""
        with _wrap_errors(f"target {truncate_text(name)!r}"):
            expected = self._parse_language(name)
        first_equal = None
        names = []
        with suppress(LimitReached):
            for language in islice(self, NAME_SEARCH_LIMIT):
                assert isinstance(language, SetLanguage)
                if language.name == expected.name:
                    return language
                if first_equal is None and language.members.is_equal(expected.members):
                    first_equal = language
                names.append(language.name)
        if first_equal is None:
            raise make_unknown_name_error("target", name, names[:12])
        return first_equal

    def create_sample(self) -> Sample:
        is_ascending = self.size is None and self._template.infer_directions() <= INCREASING
        return SetSample(self, len(self._listed) + 1 if is_ascending else SATURATED, self._find_bounds)

    def _find_bounds(self, position: int) -> SetBounds | None:
        """Return bounds on every language from `position` on, if the template defines them all."""
        if (n := position - len(self._listed)) > 0:
            with suppress(InputError, LimitReached):  # A bound may exceed a limit that no language does.
                return evaluate_bounds(self._template, n, self._is_signed)
        return None
