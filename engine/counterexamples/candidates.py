"""A small game, in a form that can be drawn at random and simplified."""

from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import islice
from typing import Any, NamedTuple

from ..families import CodedLanguage
from ..scenarios.registry import build_component
from ..scenarios.schema import ComponentSpec, Data, Fork, Scenario

StringLiteral = int | str
"""A string, as a scenario file spells it."""

BASES = {
    "sets": (
        *("N", "2k", "2k+1", "3k", "4k", "3k+1", "4k+1", "4k+2", "3k+2", "4k+3", "5k", "6k", "8k"),
        *("{10..}", "{40..}", "{200..}"),
    ),
    "regex": (".*", "a.*", "b.*", ".*a", ".*b", "aa.*", "ab.*", ".*aa", ".*ab", "a.*b", "(..)*", ".{4,}"),
}
"""For each kind of family, the languages that the others are built from, simplest first."""
ALPHABET = "ab"
ORDERED: ComponentSpec = {"kind": "ordered"}


class Expression(NamedTuple):
    """The union of the `bases`, which are indices into BASES, and `added`, without `removed`."""

    bases: tuple[int, ...]
    added: tuple[StringLiteral, ...] = ()
    removed: tuple[StringLiteral, ...] = ()

    def format_text(self, kind: str) -> str:
        terms = [BASES[kind][base] for base in self.bases]
        if kind == "regex":
            text = "|".join(terms + [str(word) or "ε" for word in self.added])
            return f"({text})&({_format_complement(set(map(str, self.removed)))})" if self.removed else text
        if self.added:
            terms.append(_format_numbers(self.added))
        text = " | ".join(terms)
        return f"({text}) - {_format_numbers(self.removed)}" if self.removed else text


UNIVERSE = Expression((0,))


def _format_numbers(numbers: tuple[StringLiteral, ...]) -> str:
    return f"{{{', '.join(map(str, sorted(numbers)))}}}"


def _format_complement(words: set[str]) -> str:
    """Return a regular expression for every word outside `words`. Its automaton is their prefix tree."""
    if words <= {""}:
        return ".+" if words else ".*"
    branches = [] if "" in words else ["ε"]
    for letter in ALPHABET:
        rest = _format_complement({word[1:] for word in words if word.startswith(letter)})
        branches.append(f"{letter}({rest})" if "|" in rest else letter + rest)
    return "|".join(branches)


def _create_family_spec(kind: str, expressions: tuple[Expression, ...]) -> ComponentSpec:
    options = {"alphabet": ALPHABET} if kind == "regex" else {}
    return {"kind": kind, **options, "languages": [entry.format_text(kind) for entry in expressions]}


@lru_cache(4096)
def build_language(kind: str, expression: Expression) -> CodedLanguage:
    language: CodedLanguage = build_component("family", _create_family_spec(kind, (expression,)), ".")[1]
    return language


def list_strings(kind: str, expression: Expression, count: int) -> list[Any]:
    """Return the first `count` strings of the language."""
    return list(islice(build_language(kind, expression), count))


@lru_cache(4096)
def _get_signature(kind: str, expression: Expression) -> list[Any]:
    return list_strings(kind, expression, 16)


def is_same_language(kind: str, left: Expression, right: Expression) -> bool:
    first, second = build_language(kind, left), build_language(kind, right)
    return (
        _get_signature(kind, left) == _get_signature(kind, right)
        and first.is_subset(second)
        and second.is_subset(first)
    )


@dataclass(frozen=True)
class Candidate:
    """A game that reveals the strings of `prefix` and then continues with `adversary`."""

    kind: str
    languages: tuple[Expression, ...]
    target_index: int
    adversary: ComponentSpec
    prefix: tuple[StringLiteral, ...] = ()
    data: Data = Data()  # noqa: RUF009 (it is frozen)
    echo_count: int = 0
    """The number of the generator's own outputs that have yet to be appended to `prefix`."""

    @property
    def target(self) -> CodedLanguage:
        return build_language(self.kind, self.languages[self.target_index])

    def can_reveal(self, string: Any) -> bool:
        rank = self.target.rank(string)
        is_withheld = int(rank * self.data.alpha) == int((rank - 1) * self.data.alpha)
        return bool(rank) and not is_withheld and string not in self.data.omit

    def drop_illegal_reveals(self) -> "Candidate":
        return replace(self, prefix=tuple(filter(self.can_reveal, self.prefix)))

    def get_complexity(self) -> tuple[int, ...]:
        """Return a sort key that every simplification decreases."""
        strings = [*self.prefix, *(s for entry in self.languages for s in entry.added + entry.removed)]
        return (
            len(self.languages),
            self.data != Data(),
            self.adversary != ORDERED,
            len(strings) + sum(len(entry.bases) for entry in self.languages),
            sum(value for value in self.adversary.values() if isinstance(value, int)),
            sum(sum(entry.bases) for entry in self.languages),
            sum(string if isinstance(string, int) else len(string) for string in strings),
        )

    def to_scenario(self, base: Scenario, round_count: int) -> Scenario:
        """Return this game with the generator, the seed and the timeout of `base`."""
        has_fork = self.prefix and self.adversary != ORDERED  # A script continues as `ordered`.
        return base.replace(
            family=_create_family_spec(self.kind, self.languages),
            target=self.target_index + 1,
            adversary={"kind": "script", "strings": list(self.prefix)} if self.prefix else self.adversary,
            forks=(Fork(len(self.prefix) + 1, self.adversary),) if has_fork else (),
            data=self.data,
            rounds=round_count,
        )
