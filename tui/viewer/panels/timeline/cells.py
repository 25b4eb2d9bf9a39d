"""Paints the timeline at CELL_ZOOM, with one labelled cell per round."""

import numpy as np
from rich.cells import cell_len

from timelygen.engine.common.arrays import IntArray
from timelygen.engine.common.text import sanitize_text
from timelygen.engine.records.chunk import Move
from timelygen.engine.records.ending import Ending

from ...model.axis import PLAYHEAD_POSITION
from ...model.frame import MIN_CELL_WIDTH, Frame, RoundDetails, TraceFrame
from ...rendering.canvas import Canvas, Span, truncate_to_width
from ...rendering.symbols import (
    BOOKMARK,
    EPOCH,
    FOCUS,
    MOVE_SYMBOLS,
    PLAYHEAD,
    STAGE,
    UNSCORED_SYMBOL,
    VERDICT_SYMBOLS,
)

MAX_CELL_WIDTH = 20
Lanes = list[tuple[str, TraceFrame]]
"""The name and the trace of each lane, from top to bottom."""


def _format_cell(
    lane: str, trace: TraceFrame, current: RoundDetails, previous: RoundDetails | None
) -> list[Span]:
    move = MOVE_SYMBOLS[current.move]
    verdict = UNSCORED_SYMBOL if trace.is_unscored(current) else VERDICT_SYMBOLS[current.verdict]
    has_new_focus = previous is not None and current.focus != previous.focus
    match lane:
        case "adversary":
            has_new_stage = current.stage and (previous is None or current.stage != previous.stage)
            marker = STAGE if has_new_stage else "" if current.revealed_rank else "!"
            style_name = "adversary" if current.revealed_rank else "error"
            return [(marker, "strong"), (current.revealed, style_name)]
        case "generator":
            return [(current.output, "generator" if current.move == Move.regular else "speculation")]
        case "move" if has_new_focus and current.move == Move.regular:
            return [(f"{FOCUS} {current.focus}", "accent")]
        case "move":
            source = f" {current.source}" if current.move else ""
            return [(FOCUS if has_new_focus else "", "accent"), (move[0] + source, move[1])]
        case "verdict":
            return [verdict]
    symbol = move if current.move else (FOCUS, "accent") if has_new_focus else (" ", "text")
    return [verdict, symbol, *_format_cell("generator", trace, current, previous)]


def _format_ending_cell(lane: str, ending: Ending) -> list[Span]:
    """Return the content of `lane` in the incomplete round `ending.round`."""
    if lane == "adversary" and ending.revealed is not None:
        return [(sanitize_text(ending.revealed) or "ε", "adversary")]
    if lane == "adversary" or (lane in ("generator", "combined") and ending.revealed is not None):
        return [("you?", "accent") if ending.kind == "waiting" else (f"!{ending.kind}", "error")]
    return []


def _compute_cell_width(frame: Frame, lanes: Lanes) -> int:
    symbol_width = 2 * any(lane == "combined" for lane, _ in lanes)
    string_widths = (
        cell_len(text) + symbol_width
        for trace in frame.traces
        for details in trace.recent_rounds
        for text in (details.revealed, details.output)
    )
    content_width = max([len(f"{frame.viewport.round:,}") + 1, *string_widths])
    return min(max(content_width + 3, MIN_CELL_WIDTH), MAX_CELL_WIDTH)


def paint_cells(canvas: Canvas, frame: Frame, lanes: Lanes, left: int) -> IntArray:
    """Paint `lanes` from column `left`, and return the round of each column."""
    t, column_count, cell_width = frame.viewport.round, canvas.width - left, _compute_cell_width(frame, lanes)
    cell_count = max(1, column_count // cell_width)
    first_round = max(1, t - min(int(cell_count * PLAYHEAD_POSITION), max(cell_count - 2, 0)))
    has_ending_cell = any(
        trace.ending and trace.ending.round == frame.planned_rounds + 1 for trace in frame.traces
    )
    rounds = range(first_round, min(first_round + cell_count, frame.planned_rounds + 1 + has_ending_cell))
    bookmarked_rounds = {bookmark.round for bookmark in frame.bookmarks}
    for y, (lane, trace) in enumerate(lanes):
        details_by_round = {details.round: details for details in trace.recent_rounds}
        deadline = trace.profile.deadline
        for u in rounds:
            cell_left = left + (u - first_round) * cell_width
            starts_epoch = u == 1 or deadline.get_epoch(u - 1) != deadline.get_epoch(u)
            canvas.draw_text(cell_left, y, EPOCH if starts_epoch else " ", "faint")
            spans: list[Span] = []
            if lane == "round":
                style_name = "accent" if u == t else "dim" if u < t else "faint"
                spans = [(PLAYHEAD * (u == t), style_name), (f"{u:,}", style_name)]
                spans.append((BOOKMARK * (u in bookmarked_rounds), "strong"))
            elif lane == "epoch":
                spans = [(f"{deadline.get_epoch(u):,}", "dim")] if starts_epoch or u == first_round else []
            elif u in details_by_round:
                spans = _format_cell(lane, trace, details_by_round[u], details_by_round.get(u - 1))
            elif trace.ending and trace.ending.round == u <= t + 1:
                spans = _format_ending_cell(lane, trace.ending)
            x = cell_left + 1
            for text, style_name in spans:
                x = canvas.draw_text(x, y, truncate_to_width(text, cell_left + cell_width - x), style_name)
        if t:
            canvas.highlight_cells(left + (t - first_round) * cell_width + 1, y, cell_width - 1)
    return first_round + np.arange(column_count) // cell_width
