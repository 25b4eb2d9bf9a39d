"""Greedily simplifies a game for as long as it keeps a property."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import TypeVar

from ..scenarios.schema import Data
from .candidates import BASES, ORDERED, UNIVERSE, Candidate, Expression, StringLiteral, list_strings

T = TypeVar("T")
SIMPLE_STRING_COUNT = 6


def shrink_candidate(
    candidate: Candidate, is_interesting: Callable[[Candidate], bool], max_attempts: int
) -> Candidate:
    """Return a local minimum of `get_complexity`, or the best candidate after `max_attempts` tests."""
    attempted: set[str] = set()
    while True:
        for simpler in map(Candidate.drop_illegal_reveals, _iter_simplifications(candidate)):
            if simpler.get_complexity() >= candidate.get_complexity() or repr(simpler) in attempted:
                continue
            if len(attempted) == max_attempts:
                return candidate
            attempted.add(repr(simpler))
            if is_interesting(simpler):
                candidate = simpler
                break
        else:
            return candidate


def _iter_deletions(items: tuple[T, ...]) -> Iterator[tuple[T, ...]]:
    """Yield `items` without each block of all, half, a quarter, … of them."""
    size = len(items)
    while size:
        for start in range(0, len(items), size):
            yield items[:start] + items[start + size :]
        size //= 2


def _iter_simplifications(candidate: Candidate) -> Iterator[Candidate]:
    """Yield variants of `candidate`, the largest reductions first."""
    languages, target = candidate.languages, candidate.languages[candidate.target_index]
    yield replace(candidate, data=Data())
    yield replace(candidate, adversary=ORDERED)
    for remaining in _iter_deletions(languages):
        if target in remaining:
            yield replace(candidate, languages=remaining, target_index=remaining.index(target))
    for prefix in _iter_deletions(candidate.prefix):
        yield replace(candidate, prefix=prefix)
    for key in candidate.adversary.keys() - {"kind"}:
        yield replace(candidate, adversary=candidate.adversary | {key: 2})
    for base in sorted({base for language in languages for base in language.bases}):
        for simpler_base in range(base):
            yield replace(candidate, languages=tuple(_replace_base(e, base, simpler_base) for e in languages))
    for index, language in enumerate(languages):
        for simpler in _iter_simpler_expressions(candidate.kind, language):
            yield replace(candidate, languages=(*languages[:index], simpler, *languages[index + 1 :]))
    strings = [*candidate.prefix, *(string for entry in languages for string in entry.added + entry.removed)]
    for string in dict.fromkeys(strings):
        for simpler_string in list_strings(candidate.kind, UNIVERSE, SIMPLE_STRING_COUNT):
            yield _replace_string(candidate, string, simpler_string)


def _iter_simpler_expressions(kind: str, language: Expression) -> Iterator[Expression]:
    yield from (Expression((base,)) for base in range(len(BASES[kind])))
    yield from (language._replace(added=added) for added in _iter_deletions(language.added))
    yield from (language._replace(removed=removed) for removed in _iter_deletions(language.removed))
    yield from (language._replace(bases=bases) for bases in _iter_deletions(language.bases) if bases)
    yield from (language._replace(bases=(base,)) for base in range(len(BASES[kind])))


def _replace_base(language: Expression, old: int, new: int) -> Expression:
    return language._replace(bases=tuple(sorted({new if base == old else base for base in language.bases})))


def _replace_string(candidate: Candidate, old: StringLiteral, new: StringLiteral) -> Candidate:
    def substitute_strings(strings: tuple[StringLiteral, ...]) -> tuple[StringLiteral, ...]:
        return tuple(new if string == old else string for string in strings)

    languages = (
        Expression(e.bases, substitute_strings(e.added), substitute_strings(e.removed))
        for e in candidate.languages
    )
    return replace(candidate, languages=tuple(languages), prefix=substitute_strings(candidate.prefix))
