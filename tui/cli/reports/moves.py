"""`info --view moves`: the last rounds, as text and as JSON."""

import math
from dataclasses import asdict
from typing import Any

from timelygen.replays import Trace
from timelygen.replays.queries.languages.rows import format_string
from timelygen.replays.queries.moves import MoveRow, read_move_rows
from timelygen.replays.storage.state_columns import STATE_PREFIX

from ...terminal.formatting import format_ratio
from ...terminal.tables import align_columns

MOVE_ROW_COUNT = 20


def _read_last_moves(trace: Trace, t: int) -> list[MoveRow]:
    return read_move_rows(trace, range(max(t - MOVE_ROW_COUNT, 0) + 1, t + 1), trace.list_state_names(t))


def build_json_fields(trace: Trace, t: int, allow_code: bool) -> dict[str, Any]:
    rows = list(map(asdict, _read_last_moves(trace, t)))
    for row in rows:  # JSON has no NaN and no infinity.
        for name, value in row["state"].items():
            if isinstance(value, float) and not math.isfinite(value):
                row["state"][name] = None
    return {"moves": rows}


def format_text(trace: Trace, t: int, allow_code: bool) -> str:
    state_labels = [name.removeprefix(STATE_PREFIX) for name in trace.list_state_names(t)]
    labels = ["round", "epoch", "reveal", "output", "source", "move", "verdict", "μ", "H", "note"]
    cells: list[list[object]] = [[*labels, *state_labels]]
    for row in _read_last_moves(trace, t):
        cells.append(
            [
                *(f"{row.round:,}", row.epoch, format_string(row.revealed), format_string(row.output)),
                *(row.source_name or "", row.move, row.verdict),
                *(format_ratio(row.mu), format_ratio(row.hallucination_rate), row.note or ""),
                *(
                    f"{'*' * (name in row.changed)}{'' if value is None else value}"
                    for name, value in row.state.items()
                ),
            ]
        )
    return "\n".join(align_columns(cells) + ["", "* changed in this round"] * bool(state_labels))
