"""The interface through which the language table reads a family, with or without its code."""

from bisect import bisect_right
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace

from timelygen.engine.scenarios.insert_rounds import compute_insert_rounds
from timelygen.engine.scenarios.schema import Scenario

GRID_STRING_COUNT = 64
FIRST_STRING_COUNT = 8
MAX_STRING_TEXT = 60
FIRST_POSITION_COUNT = 32
MAX_PLAYED_POSITIONS = 64
MAX_LANGUAGE_COUNT = FIRST_POSITION_COUNT + MAX_PLAYED_POSITIONS + 1
"""A trace stores facts about the first positions of a plug-in family, the played ones and the target."""
MAX_MISS_COUNT = 100
"""Under noise, the count of misses saturates at this many more than the number of inserted strings."""


def strip_players(scenario: Scenario) -> Scenario:
    """Return `scenario` with built-in players, so that only its rules can name a plug-in."""
    return scenario.replace(adversary={"kind": "ordered"}, generator={"kind": "km"}, forks=())


def get_miss_limit(scenario: Scenario) -> int:
    """Return the number of misses after which the scan of a language stops."""
    insert_count = len(compute_insert_rounds(scenario.data, scenario.rounds))
    return insert_count + MAX_MISS_COUNT if insert_count else 1


@dataclass(eq=False)
class MissLog:
    """The first round of each distinct reveal outside one language, for at most `limit` reveals.

    A scan appends to the lists before it advances `scanned_round`, so a reader needs no lock.
    """

    limit: int
    scanned_round: int = 0
    rounds: list[int] = field(default_factory=list)
    strings: list[str] = field(default_factory=list)
    string_set: set[str] = field(default_factory=set)

    def covers_round(self, t: int) -> bool:
        return t <= self.scanned_round or len(self.rounds) >= self.limit

    def count_misses(self, t: int) -> int:
        """Return the number of misses through round `t`. It is a lower bound unless `covers_round(t)`."""
        return bisect_right(self.rounds, t)

    def copy_with_reveal(self, t: int, string: str, is_member: bool) -> "MissLog":
        """Return a copy that also covers round `t`, in which `string` is revealed."""
        log = replace(self, scanned_round=t)
        if not (is_member or string in self.string_set or len(self.rounds) >= self.limit):
            log.rounds, log.strings = [*self.rounds, t], [*self.strings, string]
        return log


class LanguageSource:
    """Facts about the languages of a family, by position. None means unknown."""

    size: int | None
    target_position: int | None

    def get_name(self, position: int) -> str | None:
        raise NotImplementedError

    def get_description(self, position: int) -> str | None:
        raise NotImplementedError

    def get_first_strings(self, position: int) -> list[str]:
        raise NotImplementedError

    def get_grid_members(self, position: int) -> list[bool] | None:
        """Return whether the language contains each of the game's first GRID_STRING_COUNT strings."""
        raise NotImplementedError

    def is_subset(self, position: int, other_position: int) -> bool | None:
        raise NotImplementedError

    def contains_move(self, position: int, column: str, t: int) -> bool | None:
        """Return whether the language contains the string of round `t` in `column`."""
        raise NotImplementedError

    def contains_string(self, position: int, text: str) -> bool | None:
        """Return whether the language contains the string `text`, which the trace need not have."""
        return None

    def get_miss_log(self, position: int) -> MissLog:
        raise NotImplementedError

    def scan_misses(self, positions: Iterable[int], t: int, should_continue: Callable[[int], bool]) -> bool:
        """Extend the logs of `positions` to round `t`. Return False if `should_continue(round)` stops it."""
        return True
