"""A player's notes, state values and markers, until they are collected into a chunk."""

from bisect import bisect_right
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

import numpy as np

from ..common.arrays import IntArray, expand_steps, to_int_array
from ..common.limits import MAX_NOTE_LENGTH
from ..common.text import truncate_text
from ..records.chunk import ChunkAnnotations, State

T = TypeVar("T")
MAX_STATE_KEYS = 64
MAX_STATE_KEY_LENGTH = 100
MAX_CHUNK_TEXT = 4_000_000
"""Characters of notes, state and long strings that end a chunk, well below the maximum record size."""
ENTRY_COST = 500
"""The quota that a state change or a language name consumes. A chunk with many of them is slow to encode."""
NUMBER_COST = 9


@dataclass(slots=True)
class ChunkTextQuota:
    """The number of characters that the current chunk still accepts. All players of a game share one."""

    remaining: int = MAX_CHUNK_TEXT


def _convert_state_value(value: object) -> Any:
    """Return `value` if it is None, a bool, a float or a 64-bit integer, and its truncated text otherwise."""
    if (type(value) is int and abs(value) < 2**63) or value is None or type(value) in (bool, float):
        return value
    if isinstance(value, np.generic) and not isinstance(item := value.item(), np.generic):
        return _convert_state_value(item)
    return truncate_text(str(value), MAX_NOTE_LENGTH)


class RoundLog(Generic[T]):
    """Values by ascending round. Parallel lists avoid the garbage collection of a tuple per entry."""

    __slots__ = ("rounds", "values")

    def __init__(self) -> None:
        self.rounds: list[int] = []
        self.values: list[T] = []

    def pop_through(self, last: int) -> tuple[list[int], list[T]]:
        """Remove and return the entries through round `last`."""
        stop = bisect_right(self.rounds, last)
        entries = self.rounds[:stop], self.values[:stop]
        del self.rounds[:stop], self.values[:stop]
        return entries


class AnnotationLog:
    """One player's notes, state changes and marker: a generator's focus or an adversary's stage."""

    def __init__(self, quota: ChunkTextQuota) -> None:
        self._quota = quota
        self._notes, self._changes, self._markers = RoundLog[str](), RoundLog[State](), RoundLog[int]()
        self._state: State = {}
        self._collected_state: State = {}
        self._collected_marker = 0
        self.language_names: dict[int, str] = {}
        """The names of this chunk's focus languages, which the family may have evicted from its cache."""

    def add_note(self, t: int, text: str) -> None:
        rounds, notes = self._notes.rounds, self._notes.values
        if rounds and rounds[-1] == t:
            previous = notes.pop()
            self._quota.remaining += len(previous)
            text = f"{previous}\n{text}"
        else:
            rounds.append(t)
        if (length := len(text)) > MAX_NOTE_LENGTH:
            text, length = truncate_text(text, MAX_NOTE_LENGTH), MAX_NOTE_LENGTH
        notes.append(text)
        self._quota.remaining -= length

    def get_notes(self, t: int) -> str:
        """Return the notes of the uncollected round `t`."""
        return dict(zip(self._notes.rounds, self._notes.values, strict=False)).get(t, "")

    def update_state(self, t: int, values: dict[str, object]) -> None:
        """Record those of `values` that differ from the current state and are within the limits."""
        state, rounds, changes = self._state, self._changes.rounds, self._changes.values
        for key, value in values.items():
            if type(value) is not float and (type(value) is not str or len(value) > MAX_NOTE_LENGTH):
                value = _convert_state_value(value)
            if key not in state:
                if len(state) >= MAX_STATE_KEYS or len(key) > MAX_STATE_KEY_LENGTH:
                    continue
            elif state[key] == value:
                continue
            if not rounds or rounds[-1] != t:
                rounds.append(t)
                changes.append({})
                self._quota.remaining -= ENTRY_COST
            state[key] = changes[-1][key] = value
            self._quota.remaining -= len(key) + (len(value) if type(value) is str else NUMBER_COST)

    def append_state_change(self, t: int, values: State) -> None:
        """Record `values` without conversion or limits, and take ownership of the dict."""
        self._state.update(values)
        self._changes.rounds.append(t)
        self._changes.values.append(values)
        self._quota.remaining -= ENTRY_COST

    def reset_state(self, t: int) -> None:
        """Unset the state and the marker from round `t`, in which another player takes over."""
        self.update_state(t, dict.fromkeys(self._state))
        self.set_marker(t, 0)

    def set_marker(self, t: int, value: int) -> None:
        rounds, markers = self._markers.rounds, self._markers.values
        if rounds and rounds[-1] == t:
            markers[-1] = value
        else:
            rounds.append(t)
            markers.append(value)

    def collect_markers(self, first: int, last: int) -> IntArray:
        """Remove and return the marker of each round from `first` to `last`."""
        rounds, markers = self._markers.pop_through(last)
        values = to_int_array([self._collected_marker, *markers])
        self._collected_marker = int(values[-1])
        return expand_steps(values, np.maximum(to_int_array(rounds) - first, 0), last + 1 - first)

    def collect_annotations(self, first: int, last: int) -> ChunkAnnotations:
        """Remove and return the notes and state changes of rounds `first` to `last`."""
        initial_state, (rounds, changes) = dict(self._collected_state), self._changes.pop_through(last)
        if self._changes.rounds:
            for change in changes:
                self._collected_state.update(change)
        else:
            self._collected_state = dict(self._state)
        self._notes.pop_through(first - 1)
        self.language_names.clear()
        return ChunkAnnotations(initial_state, rounds, changes, *self._notes.pop_through(last))
