"""Describes a game and its hallucinations in a few lines that a person can check by hand."""

from collections.abc import Iterable, Sequence

import numpy as np

from ..rules.rules import Rules
from ..scenarios.schema import ComponentSpec, Scenario
from .observation import HALLUCINATION_COLUMNS, Observation, find_first_miss

MAX_LISTED_LANGUAGES = 6
MAX_LISTED_STRINGS = 8
MAX_LISTED_ROUNDS = 4
ADVERSARY_PHRASES = {
    "ordered": "in order",
    "repeating": "in order, each string {times} times",
    "reversed": "in descending windows of {window}",
    "shuffled": "in shuffled windows of {window}",
}


def describe_game(rules: Rules) -> str:
    """Return the languages of a finite family, the target, the enumeration and the data model."""
    scenario, target, size = rules.scenario, rules.target, rules.family.size
    entries = [f"{language.position}: {language.name}" for language in rules.family] if size else []
    if len(entries) > MAX_LISTED_LANGUAGES:
        entries = [*entries[:3], "…", *entries[max(3, target.position - 1) :][:1], f"({size} languages)"]
    family = "   ".join(entries) or scenario.family["kind"]
    adversaries = [scenario.adversary, *(fork.adversary for fork in scenario.forks if fork.adversary)]
    phrases = [_describe_adversary(spec) for spec in adversaries]
    if adversaries[-1]["kind"] == "script":
        phrases.append(ADVERSARY_PHRASES["ordered"])
    clauses = [f"K = {target.name}", f"revealed {', then '.join(phrases)}", *_describe_data(scenario)]
    return f"family {family}      {', '.join(clauses)}"


def _describe_adversary(spec: ComponentSpec) -> str:
    if spec["kind"] == "script":
        return f"as {_format_strings(spec['strings'])}"
    try:
        return ADVERSARY_PHRASES[spec["kind"]].format_map(spec)
    except KeyError:
        return f"by the adversary {spec['kind']}"


def _describe_data(scenario: Scenario) -> Iterable[str]:
    data = scenario.data
    if data.alpha < 1:
        yield f"with α = {data.alpha:g}"
    if data.omit:
        yield f"omitting {_format_strings(data.omit)}"
    for insert in data.insert:
        yield f"with the noise {_format_strings([insert.string])} in round {insert.round}"
    if data.insert_at:
        yield f"with noise in the rounds {data.insert_at}"


def _format_strings(strings: Sequence[int | str]) -> str:
    texts = [str(string) or "ε" for string in strings]
    if len(texts) > MAX_LISTED_STRINGS:
        texts = [*texts[:4], "…", f"{texts[-1]} ({len(texts)} rounds)"]
    return ", ".join(texts)


def describe_hallucinations(rules: Rules, observation: Observation, onset_round: int) -> str:
    """Return when the generator hallucinates from `onset_round` on, and from which language."""
    rounds, sources, _ = map(observation.get_column, HALLUCINATION_COLUMNS)
    position = int(sources[rounds.searchsorted(onset_round)])
    rounds = rounds[(rounds >= onset_round) & (sources == position)]
    if len(rounds) > MAX_LISTED_ROUNDS and np.diff(rounds).mean() < 4:
        is_unending = 2 * rounds[-1] > observation.round_count
        timing = f"From round {onset_round:,} " + ("on" if is_unending else f"to round {rounds[-1]:,}")
    else:
        listed = ", ".join(map(str, rounds[:MAX_LISTED_ROUNDS])) + ", …" * (len(rounds) > MAX_LISTED_ROUNDS)
        timing = f"In round{'s' * (len(rounds) > 1)} {listed}"
    if not position:
        return f"{timing} it outputs strings outside K."
    language, reveals = rules.family[position], observation.get_column("reveal").tolist()
    if (miss_index := find_first_miss(language, reveals)) is not None:
        string = _format_strings([language.codec.format_code(reveals[miss_index])])
        relation = f"which lacks {string}, the reveal of round {miss_index + 1:,}"
    elif rules.target.is_subset(language):
        relation = "which is consistent but wider than K"
    else:
        relation = "which is consistent but has strings outside K"
    return f"{timing} it plays from {language.name}, {relation}."
