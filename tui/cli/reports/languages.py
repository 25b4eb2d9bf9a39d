"""`info --view languages`: the language table, as text and as JSON."""

from dataclasses import asdict
from typing import Any

from timelygen.engine.common.text import sanitize_text
from timelygen.replays import Trace
from timelygen.replays.queries.languages.causes import explain_hallucination
from timelygen.replays.queries.languages.rows import format_string
from timelygen.replays.queries.languages.table import LanguageTable

from ...terminal.tables import align_columns

POSITIONS = range(1, 33)
GRID_WIDTH = 12
RELATION_LABELS = {"equal": "= K", "superset": "⊃ K", "subset": "⊂ K", "other": "other", None: "?"}
MEMBERSHIP_LABELS = {True: "yes", False: "no", None: "?"}
USE_SYMBOLS = {"revealed": "o", "output": "*", "unused": ".", "unknown": "?", None: ""}


def build_json_fields(trace: Trace, t: int, allow_code: bool) -> dict[str, Any]:
    rows = LanguageTable(trace, allow_code=allow_code).get_view(t).get_rows(POSITIONS)
    return {"languages": list(map(asdict, rows))}


def format_text(trace: Trace, t: int, allow_code: bool) -> str:
    table = LanguageTable(trace, allow_code=allow_code)
    view = table.get_view(t)
    played = view.played_position
    rows = view.get_rows(sorted({*POSITIONS, played or 1}))
    columns = {"e": "revealed", "o": "output"} if t else {}
    move_labels = [
        f"{symbol}={format_string(trace.get_chunk_at(t).format_string(column, t))}"
        for symbol, column in columns.items()
    ]
    grid_labels = map(format_string, table.grid.labels[:GRID_WIDTH])
    cells: list[list[object]] = [["#", "language", "status", "vs K", *move_labels, *grid_labels]]
    for row in rows:
        cells.append(
            [
                *(row.position, row.name or "?", row.format_status(t), RELATION_LABELS[row.relation]),
                *(MEMBERSHIP_LABELS[getattr(row, f"contains_{column}")] for column in columns.values()),
                *(USE_SYMBOLS[use] for use in view.get_grid_cells(row.position)[:GRID_WIDTH]),
            ]
        )
    remarks = ["o revealed  * output  . unused"]
    if played:
        details = view.get_details(played)
        remarks += [details.sentence, details.nesting]
    if cause := explain_hallucination(view):
        remarks.append(f"Hallucination: {cause.sentence}")
    if table.requires_code and any(row.consistent is None or row.contains_output is None for row in rows):
        remarks.append("The trace does not store the unknown (?) values: --allow-code runs the family.")
    return "\n".join([*align_columns(cells), "", *map(sanitize_text, filter(None, remarks))])
