"""The players' state values, and registered computed values, as columns named `state.KEY`."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from timelygen.engine.common.arrays import BoolArray, FloatArray, IntArray
from timelygen.engine.records.chunk import Chunk, ChunkAnnotations

STATE_PREFIX = "state."
StateValue = str | int | float | bool | None
ComputedColumn = Callable[[int, int], Sequence[StateValue]]
"""Returns one value for each round from its first argument to its second, inclusive."""


def convert_to_numbers(values: Iterable[StateValue]) -> FloatArray:
    """Return `values` as floats, with NaN for text and None."""
    return np.array([value if isinstance(value, int | float) else np.nan for value in values], np.float64)


def _is_different(left: StateValue, right: StateValue) -> bool:
    return left != right and (left == left or right == right)  # NaN after NaN is not a change.


class StateRuns(NamedTuple):
    """A run-length encoded column. `values[0]` is the value before the first round; its length may be 0."""

    values: list[StateValue]
    lengths: IntArray

    def get_values(self) -> NDArray[Any]:
        return np.array(self.values, object).repeat(self.lengths)

    def get_numbers(self) -> FloatArray:
        return convert_to_numbers(self.values).repeat(self.lengths)

    def get_mask(self, predicate: Callable[[StateValue], bool]) -> BoolArray:
        return np.array(list(map(predicate, self.values)), bool).repeat(self.lengths)

    def get_change_mask(self) -> BoolArray:
        """Return a mask of the rounds whose value differs from that of the previous round."""
        mask = np.zeros(self.lengths.sum(), bool)
        mask[self.lengths.cumsum()[:-1]] = list(map(_is_different, self.values, self.values[1:]))
        return mask


def convert_to_array(parts: Sequence[StateRuns]) -> NDArray[Any]:
    """Concatenate `parts` as bool or int64, as float64 with NaN for None, or, if one has text, as objects."""
    types = {type(value) for runs in parts for value, length in zip(*runs, strict=True) if length}
    values = np.concatenate([np.zeros(0, object), *(runs.get_values() for runs in parts)])
    if str in types:
        return values
    return values.astype(bool if types == {bool} else np.int64 if types <= {int, bool} else np.float64)


def _get_role_prefix(role: str) -> str:
    return STATE_PREFIX if role == "generator" else f"{STATE_PREFIX}{role.replace(' ', '')}."


def list_state_names(chunk: Chunk, t: int) -> list[str]:
    """Return the column names of the keys that were set in or before round `t`, the generator's first."""
    roles = sorted(chunk.annotations, key=lambda role: (role != "generator", role == "adversary"))
    return [_get_role_prefix(role) + key for role in roles for key in chunk.annotations[role].get_state(t)]


def _read_key(annotations: ChunkAnnotations, key: str, first: int, last: int) -> StateRuns:
    values_by_round = {first - 1: annotations.opening.get(key)}
    for t, change in zip(annotations.change_rounds, annotations.changes, strict=True):
        if t > last:
            break
        if key in change:
            values_by_round[max(t, first - 1)] = change[key]
    return StateRuns(list(values_by_round.values()), np.diff([first, *list(values_by_round)[1:], last + 1]))


def read_state_runs(
    name: str, chunk: Chunk, first: int, last: int, computed_columns: Mapping[str, ComputedColumn]
) -> StateRuns:
    """Return the column `name` for rounds `first` to `last` of `chunk`. An unset value is None."""
    if compute_values := computed_columns.get(name):
        values = [*compute_values(first - 1, last)] if first > 1 else [None, *compute_values(1, last)]
        return StateRuns(values, np.r_[0, np.ones(last + 1 - first, np.int64)])
    for role, annotations in chunk.annotations.items():
        if name.startswith(prefix := _get_role_prefix(role)):
            runs = _read_key(annotations, name.removeprefix(prefix), first, last)
            if runs.values != [None]:
                return runs
    return StateRuns([None], np.array([last + 1 - first]))
