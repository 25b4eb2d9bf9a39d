"""Recorded rounds: columnar chunks, single rounds and the players' annotations."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from enum import IntEnum

import numpy as np
from msgspec import Struct

from ..common.arrays import IntArray, remove_consecutive_duplicates
from ..strings import String, StringCodec

State = dict[str, str | int | float | bool | None]


class Move(IntEnum):
    regular = 0
    speculation = 1
    substitute = 2


class Verdict(IntEnum):
    timely = 0
    late = 1
    hallucination = 2


MOVE_COLUMNS = ("revealed", "output", "source", "move", "proposal", "focus", "stage")
"""The columns that the players produce. Strings are codes; a source, focus or stage of 0 means unset."""
SCORE_COLUMNS = ("epoch", "verdict", "rank", "revealed_rank")
"""The per-round score columns. Ranks are relative to K, saturate, and are 0 for a string outside K."""
GAUGE_COLUMNS = ("settled", "timely", "prefix", "union", "outside")
"""The columns of cumulative counts. `outside` counts the outputs outside the current stage's level."""
COLUMNS = MOVE_COLUMNS + SCORE_COLUMNS + GAUGE_COLUMNS


class ChunkAnnotations(Struct):
    """One player's state changes and notes in one chunk. The field names are keys of the trace format."""

    opening: State = {}
    """The state before the first round of the chunk."""
    change_rounds: list[int] = []
    changes: list[State] = []
    note_rounds: list[int] = []
    notes: list[str] = []

    def get_state(self, t: int) -> State:
        state = dict(self.opening)
        for change in self.changes[: bisect_right(self.change_rounds, t)]:
            state.update(change)
        return state

    def get_state_value(self, key: str, t: int) -> str | int | float | bool | None:
        """Return the value of the state key `key` after round `t`, or None if it is unset."""
        for change in reversed(self.changes[: bisect_right(self.change_rounds, t)]):
            if key in change:
                return change[key]
        return self.opening.get(key)

    def get_note(self, t: int) -> str | None:
        index = bisect_left(self.note_rounds, t)
        has_note = index < len(self.notes) and self.note_rounds[index : index + 1] == [t]
        return self.notes[index] if has_note else None


@dataclass(frozen=True, slots=True)
class Round:
    """One round, with the values of the gauges after it."""

    round: int
    epoch: int
    revealed: String
    output: String
    move: str
    source: int | None
    verdict: str
    settled: int
    timely: int

    @property
    def mu(self) -> float | None:
        return self.timely / self.settled if self.settled else None


@dataclass(eq=False)
class Chunk:
    """Consecutive rounds. `chunk["output"]` is a numpy column; see COLUMNS.

    The additional column `credited` is not indexed by round: it lists the ranks that were added to
    the `timely` count during the chunk, in chronological order.
    """

    first_round: int
    round_count: int
    columns: Mapping[str, IntArray]
    codec: StringCodec
    language_names: Mapping[int, str]
    """The language name for each position in the `source` and `focus` columns."""
    annotations: Mapping[str, ChunkAnnotations]
    """The annotations by role: `adversary`, `generator`, `blackbox`, `blackbox 2`, …"""
    event_indices: dict[str, IntArray] = field(default_factory=dict, init=False)
    """A cache of the row indices at which each event occurs."""

    @property
    def last_round(self) -> int:
        return self.first_round + self.round_count - 1

    def __repr__(self) -> str:
        # `asyncio.run` formats its result, and formatting the columns takes longer than playing them.
        return f"<Chunk of rounds {self.first_round:,} to {self.last_round:,}>"

    def __getitem__(self, column: str) -> IntArray:
        return self.columns[column]

    def get_value(self, column: str, t: int) -> int:
        return int(self.columns[column][t - self.first_round])

    def get_slice(self, first: int, last: int) -> slice:
        """Return the slice of a column that covers rounds `first` to `last`, inclusive."""
        return slice(max(first - self.first_round, 0), max(last + 1 - self.first_round, 0))

    def format_string(self, column: str, t: int) -> str:
        """Return the string of round `t` in `column` (`revealed`, `output` or `proposal`) as text."""
        return self.codec.format_code(self.get_value(column, t))

    def __iter__(self) -> Iterator[Round]:
        decode, moves, verdicts = self.codec.decode, list(Move.__members__), list(Verdict.__members__)
        fields = ("epoch", "revealed", "output", "move", "source", "verdict", "settled", "timely")
        rows = zip(*(self[name].tolist() for name in fields), strict=True)
        for t, (epoch, reveal, output, move, source, verdict, settled, timely) in enumerate(
            rows, self.first_round
        ):
            labels = moves[move], source or None, verdicts[verdict]
            yield Round(t, epoch, decode(reveal), decode(output), *labels, settled, timely)


def get_language_positions(columns: Mapping[str, IntArray]) -> list[int]:
    """Return the distinct language positions in the `source` and `focus` columns, in ascending order."""
    positions = np.sort(
        np.concatenate([remove_consecutive_duplicates(columns[name]) for name in ("source", "focus")])
    )
    return list(remove_consecutive_duplicates(positions[positions > 0]).tolist())
