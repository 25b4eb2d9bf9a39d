"""The running totals of a run, and the ratios that are derived from them."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from ..common.arrays import FloatArray, IntArray, get_change_mask
from .chunk import GAUGE_COLUMNS, Chunk, Move, Verdict

COLUMN_TOTALS = ("epoch", "stage", "focus", *GAUGE_COLUMNS)
"""The totals that equal the value of the column with the same name."""
EVENT_NAMES = ("hallucinations", "late", "speculations", "substitutes", "focus_changes", "stage_changes")
"""The totals that count the rounds in which an event occurred."""
TOTAL_NAMES = ("round", *COLUMN_TOTALS, *EVENT_NAMES)
Totals = dict[str, int]
INITIAL_TOTALS: Totals = dict.fromkeys(TOTAL_NAMES, 0)


class Ratio(NamedTuple):
    """A quotient of two totals. It is defined only where the total `precondition` is nonzero."""

    numerator: str
    denominator: str
    precondition: str


RATIOS = {
    "mu": Ratio("timely", "settled", "settled"),
    "mu_prefix": Ratio("prefix", "settled", "settled"),
    "mu_union": Ratio("union", "settled", "settled"),
    "hallucination_rate": Ratio("hallucinations", "round", "round"),
    "stage_hallucination_rate": Ratio("outside", "round", "stage"),
}


def compute_ratio(name: str, totals: Totals) -> float | None:
    """Return the ratio `name` of the `totals` of one round, or None if it is undefined."""
    numerator, denominator, precondition = (totals[total] for total in RATIOS[name])
    return numerator / denominator if precondition else None


def compute_ratio_series(name: str, totals: Mapping[str, IntArray]) -> FloatArray:
    """Return the ratio `name` for each element of the arrays in `totals`, with NaN where it is undefined."""
    numerator, denominator, precondition = (totals[total] for total in RATIOS[name])
    ratios = np.full(len(numerator), np.nan)
    np.divide(numerator, denominator, out=ratios, where=precondition != 0)
    return ratios


def make_totals(values: Sequence[int]) -> Totals:
    """Return `values`, which are in the order of TOTAL_NAMES, keyed by name."""
    return dict(zip(TOTAL_NAMES, values, strict=True))


def get_event_mask(event: str, chunk: Chunk, initial_totals: Totals) -> Any:
    """Return a boolean mask of the rounds of `chunk` in which `event` occurs."""
    match event:
        case "hallucinations":
            return chunk["verdict"] == Verdict.hallucination.value
        case "late":
            return chunk["verdict"] == Verdict.late.value
        case "speculations":
            return chunk["move"] == Move.speculation.value
        case "substitutes":
            return chunk["move"] == Move.substitute.value
    column = event.removesuffix("_changes")
    values = chunk[column]
    return get_change_mask(values, initial_totals[column] if initial_totals["round"] else values[0])


def get_cumulative_column(name: str, chunk: Chunk, initial_totals: Totals) -> IntArray:
    """Return the total `name` for each round of `chunk`, starting from `initial_totals`."""
    if name == "round":
        return np.arange(chunk.first_round, chunk.last_round + 1)
    if name in COLUMN_TOTALS:
        return chunk[name]
    counts: IntArray = initial_totals[name] + get_event_mask(name, chunk, initial_totals).cumsum()
    return counts


def compute_totals(
    chunk: Chunk, initial_totals: Totals, rounds: IntArray, names: Sequence[str] = TOTAL_NAMES
) -> IntArray:
    """Return a matrix with one row for each total in `names` and one column for each of `rounds`."""
    rows = rounds - chunk.first_round
    if not chunk.event_indices:
        chunk.event_indices = {
            event: np.flatnonzero(get_event_mask(event, chunk, initial_totals)) for event in EVENT_NAMES
        }
    totals = {
        event: initial_totals[event] + indices.searchsorted(rows, "right")
        for event, indices in chunk.event_indices.items()
    }
    totals["round"] = rounds
    return np.array([chunk[name][rows] if name in COLUMN_TOTALS else totals[name] for name in names])
