"""Draws the games that tend to break generators."""

from collections.abc import Sequence
from dataclasses import replace
from random import Random

from ..checks.guarantees import MAX_FAILING_TARGET
from ..scenarios.schema import ComponentSpec, Data, Insert
from .candidates import (
    BASES,
    ORDERED,
    UNIVERSE,
    Candidate,
    Expression,
    StringLiteral,
    build_language,
    is_same_language,
    list_strings,
)

LONG_LIST_PROBABILITY = 0.03
CHAIN_PROBABILITY = 0.06
LONG_LIST_LENGTHS = range(20, 41)
PREFIX_LENGTHS = (1, 2, 3, 5, 8, 20, 40, 70)


def draw_candidate(rng: Random, kind: str, data_models: Sequence[str]) -> Candidate:
    """Draw a game over a family of `kind`, with one of `data_models`."""
    target = Expression((_draw_base(rng, kind),))
    if rng.random() < 0.3:
        target = _draw_related_language(rng, kind, target)
    if (shape := rng.random()) < LONG_LIST_PROBABILITY:
        languages = _draw_related_languages(rng, kind, target, rng.choice(LONG_LIST_LENGTHS))[::-1]
    elif shape < LONG_LIST_PROBABILITY + CHAIN_PROBABILITY:
        languages = _draw_chain(rng, kind, target)
    else:
        languages = _draw_related_languages(rng, kind, target, rng.randint(2, MAX_FAILING_TARGET))
        rng.shuffle(languages)
    candidate = Candidate(kind, tuple(languages), languages.index(target), _draw_adversary(rng))
    candidate = replace(candidate, data=_draw_data(rng, candidate, rng.choice(data_models)))
    if rng.random() < 0.1:
        return replace(candidate, prefix=_draw_prefix(rng, candidate)[:2], echo_count=rng.randint(1, 6))
    return replace(candidate, prefix=_draw_prefix(rng, candidate))


def _draw_related_languages(
    rng: Random, kind: str, target: Expression, language_count: int
) -> list[Expression]:
    """Draw distinct languages, of which the first is `target`."""
    languages = [target]
    while len(languages) < language_count:
        language = _draw_related_language(rng, kind, target if rng.random() < 0.6 else rng.choice(languages))
        if not any(is_same_language(kind, language, other) for other in languages):
            languages.append(language)
    return languages


def _draw_chain(rng: Random, kind: str, target: Expression) -> list[Expression]:
    """Draw a strictly descending chain that ends with `target`."""
    outside = [
        string for string in list_strings(kind, UNIVERSE, 16) if string not in build_language(kind, target)
    ]
    length = min(rng.randint(2, MAX_FAILING_TARGET - 1), len(outside))
    return [*(UNIVERSE._replace(removed=tuple(outside[:count])) for count in range(length)), target]


def _draw_base(rng: Random, kind: str) -> int:
    return int(len(BASES[kind]) * rng.random() ** 1.5)


def _draw_string(rng: Random, kind: str, language: Expression) -> StringLiteral:
    """Draw a string of `language`: often its first, and occasionally a late one."""
    strings: list[StringLiteral] = list_strings(kind, language, rng.choice((1, 1, 3, 8, 40)))
    return rng.choice(strings)


def _draw_related_language(rng: Random, kind: str, language: Expression) -> Expression:
    """Draw a language that nests with `language`, overlaps it, or differs from it in one string."""
    other = Expression((_draw_base(rng, kind),))
    superset = language._replace(bases=tuple(sorted({*language.bases, *other.bases})))
    if 0 in superset.bases or rng.random() < 0.3:
        superset = UNIVERSE
    member, string = _draw_string(rng, kind, language), _draw_string(rng, kind, UNIVERSE)
    return rng.choice(
        (
            other,
            other,
            superset,
            superset,
            _remove_string(superset, member),  # Only one reveal refutes it.
            _remove_string(superset, member),
            _remove_string(superset, string),
            _remove_string(language, member),
            _add_string(kind, language, string),
            _add_string(kind, other, member),
        )
    )


def _remove_string(language: Expression, string: StringLiteral) -> Expression:
    return language._replace(removed=tuple(dict.fromkeys((*language.removed, string))))


def _add_string(kind: str, language: Expression, string: StringLiteral) -> Expression:
    is_member = string in build_language(kind, language)
    return language if is_member else language._replace(added=(*language.added, string))


def _draw_adversary(rng: Random) -> ComponentSpec:
    return rng.choice(
        (
            *[ORDERED] * 3,
            {"kind": "greedy"},
            {"kind": "repeating", "times": rng.choice((2, 3))},
            {"kind": "reversed", "window": rng.choice((2, 4, 16))},
            {"kind": "shuffled", "window": rng.choice((4, 32))},
        )
    )


def _draw_prefix(rng: Random, candidate: Candidate) -> tuple[StringLiteral, ...]:
    """Draw up to three stages of legal reveals, each derived from one language of `candidate`."""
    if not (stage_count := rng.choice((0, 0, 1, 1, 2, 3))):
        return ()
    strings = list_strings(candidate.kind, candidate.languages[candidate.target_index], 128)
    strings = list(filter(candidate.can_reveal, strings))
    prefix: list[StringLiteral] = []
    for _ in range(stage_count):
        language = build_language(candidate.kind, rng.choice(candidate.languages))
        length = rng.choice(PREFIX_LENGTHS)
        unrevealed = [string for string in strings if string not in prefix]
        decoys = [string for string in unrevealed if string in language][:length]
        refutation = [string for string in unrevealed if string not in language][:1]
        repeats = rng.choices(prefix or strings[:1], k=min(length, 8))
        prefix += rng.choice((decoys, decoys, decoys[::-1], refutation, repeats))
    return tuple(prefix)


def _draw_data(rng: Random, candidate: Candidate, model: str) -> Data:
    kind, target = candidate.kind, candidate.target
    if model == "partial":
        omitted = _draw_string(rng, kind, candidate.languages[candidate.target_index])
        return rng.choice((Data(alpha=0.5), Data(omit=(omitted,))))
    universe = list_strings(kind, UNIVERSE, 300)
    noise = [string for string in universe if string not in target]
    if model == "noisy" and noise:
        rounds = sorted(rng.sample((1, 2, 3, 5, 20), rng.randint(1, 3)))
        return Data(insert=tuple(Insert(t, rng.choice(noise[:4])) for t in rounds))
    if model == "infinite-noise" and set(noise) & set(universe[-40:]):
        return Data(insert_at="j^2")
    return Data()
