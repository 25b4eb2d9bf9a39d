"""The fields of each round as columns, for `Trace.to_dict` and the table exports."""

from typing import Any

import numpy as np

from timelygen.engine.common.arrays import IntArray
from timelygen.engine.records.chunk import Chunk, Move, Verdict
from timelygen.engine.records.totals import Totals, compute_ratio_series, get_cumulative_column

from .state_columns import StateValue

ROUND_FIELDS = (
    *("round", "epoch", "revealed", "output", "move", "source", "verdict"),
    *("mu", "hallucination_rate", "settled", "timely", "stage", "note"),
)
MOVE_NAMES, VERDICT_NAMES = (np.array(list(enum.__members__), object) for enum in (Move, Verdict))
MAX_EXACT_FLOAT_INTEGER = 2**53


def _mask_undefined(values: Any, defined: IntArray) -> Any:
    return values if defined.all() else np.where(defined, values, None)


def build_round_columns(chunk: Chunk, initial_totals: Totals) -> dict[str, Any]:
    """Return an array for each of `ROUND_FIELDS` in `chunk`, in that order. Strings remain encoded."""
    totals = {
        name: get_cumulative_column(name, chunk, initial_totals) for name in ("round", "hallucinations")
    }
    annotations, notes = chunk.annotations["generator"], np.full(chunk.round_count, None)
    notes[[t - chunk.first_round for t in annotations.note_rounds]] = np.array(annotations.notes, object)
    derived = {
        "round": totals["round"],
        "move": MOVE_NAMES[chunk["move"]],
        "source": _mask_undefined(chunk["source"], chunk["source"]),
        "verdict": VERDICT_NAMES[chunk["verdict"]],
        "mu": _mask_undefined(compute_ratio_series("mu", chunk.columns), chunk["settled"]),
        "hallucination_rate": compute_ratio_series("hallucination_rate", totals),
        "stage": _mask_undefined(chunk["stage"], chunk["stage"]),
        "note": notes,
    }
    return {name: derived[name] if name in derived else chunk[name] for name in ROUND_FIELDS}


def decode_rows(chunk: Chunk, columns: dict[str, Any], rows: slice) -> dict[str, list[Any]]:
    """Return `rows` of `columns` as lists, with the strings of `chunk` as text."""
    lists = {name: values[rows].tolist() for name, values in columns.items()}
    return lists | {name: list(map(chunk.codec.format_code, lists[name])) for name in ("revealed", "output")}


def unify_types(values: list[StateValue]) -> list[Any]:
    """Convert `values` other than None to one type that a data frame stores exactly. The fallback is str."""
    types = set(map(type, values))
    defined_types = types - {type(None)}
    # pandas converts integers to float64 if their column has any other value.
    limit = 2**63 - 1 if types == {int} else MAX_EXACT_FLOAT_INTEGER
    is_exact = int not in types or all(abs(value) <= limit for value in values if type(value) is int)
    if is_exact and len(defined_types) <= 1:
        return values
    convert: Any = str if str in types or not is_exact else float if float in types else int
    return [None if value is None else convert(value) for value in values]
