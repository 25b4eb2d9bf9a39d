"""The results of the language table. In each field, None means unknown, hidden or not applicable."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

from timelygen.engine.common.text import truncate_text

Relation = Literal["equal", "superset", "subset", "other"]


def format_string(string: str) -> str:
    return truncate_text(string, 30) or "ε"


@dataclass(frozen=True)
class LanguageRow:
    position: int
    name: str | None
    consistent: bool | None
    """Whether the language contains every reveal so far, including inserted ones."""
    refuted_round: int | None
    refuted_by: str | None
    relation: Relation | None
    misses: int | None
    """Under noise, the number of distinct reveals outside the language."""
    misses_exact: bool
    """If false, `misses` is a lower bound."""
    critical: bool | None
    played: bool
    contains_revealed: bool | None
    contains_output: bool | None

    def format_status(self, t: int) -> str:
        """Return the status after round `t`, such as `refuted by 6, in round 13`."""
        if self.consistent is None:
            status = "unknown"
        elif self.misses is not None:
            bound = "" if self.misses_exact else "at least "
            status = f"{bound}{self.misses:,} {'miss' if self.misses == 1 else 'misses'}"
        elif self.refuted_by is None:
            status = "consistent"
        else:
            when = "this round" if self.refuted_round == t else f"round {self.refuted_round:,}"
            status = f"refuted by {format_string(self.refuted_by)}, in {when}"
        return status + ", critical" * bool(self.critical) + ", played" * self.played


class ConsistentPage(NamedTuple):
    positions: list[int]
    next_position: int | None
    """The first position that was not examined, or None at the end of the family."""


class LanguageDetails(NamedTuple):
    sentence: str
    first_strings: list[str]
    supersets: list[str]
    """The names of the consistent strict supersets among the first positions."""
    subsets: list[str]
    nesting: str
    description: str
    """The noun phrase in `sentence`."""


class HallucinationCause(NamedTuple):
    kind: Literal["refuted", "wider", "overlapping", "speculation", "unknown"]
    position: int | None
    sentence: str
    refuted_round: int | None = None
    reason: str = ""
    """A sentence about the source language alone. It is empty for a speculation and an unknown cause."""
