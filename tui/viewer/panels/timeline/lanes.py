"""Paints the zoomed-out timeline, in which each column aggregates one or more rounds."""

import math

import numpy as np

from timelygen.engine.common.arrays import IntArray
from timelygen.engine.records.chunk import Move, Verdict

from ....terminal.formatting import format_sparkline
from ...model.axis import Axis
from ...model.frame import Frame, TraceFrame
from ...model.open_trace import Series
from ...rendering.canvas import Canvas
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
from .cells import Lanes

EVENT_SYMBOLS = {
    "late": VERDICT_SYMBOLS[Verdict.late],
    "substitutes": MOVE_SYMBOLS[Move.substitute],
    "speculations": MOVE_SYMBOLS[Move.speculation],
    "hallucinations": VERDICT_SYMBOLS[Verdict.hallucination],
}
EVENT_LANES = {  # The default symbol, and the events in ascending order of precedence.
    "move": (MOVE_SYMBOLS[Move.regular], ("substitutes", "speculations")),
    "verdict": (VERDICT_SYMBOLS[Verdict.timely], ("late", "hallucinations")),
    "combined": (VERDICT_SYMBOLS[Verdict.timely], tuple(EVENT_SYMBOLS)),
    "overview": (("─", "faint"), ("hallucinations",)),
}


def _format_event_lane(
    series: Series, lane: str, scored_rounds: IntArray | None = None
) -> tuple[list[str], list[str]]:
    """Return the glyph and the style name of each column of `lane`.

    Several occurrences of the lane's last event form a bar whose height is the square root of their rate.
    A column that contains none of `scored_rounds` is marked as unscored.
    """
    (default_glyph, default_style_name), events = EVENT_LANES[lane]
    round_counts = np.diff(series["round"])
    default_glyphs = np.array([" ", default_glyph, "·" if lane == "move" else "─"], object)
    glyphs = default_glyphs.take(round_counts, mode="clip")
    style_names = np.array([default_style_name] * len(round_counts), object)
    if scored_rounds is not None and lane != "move":
        is_unscored = (np.diff(scored_rounds.searchsorted(series["round"], "right")) == 0) & (
            round_counts > 0
        )
        glyphs[is_unscored], style_names[is_unscored] = UNSCORED_SYMBOL
    for event in events:
        counts = np.diff(series[event])
        glyphs[counts > 0], style_names[counts > 0] = EVENT_SYMBOLS[event]
    glyphs[counts > 1] = list(
        format_sparkline(np.sqrt(counts[counts > 1] / round_counts[counts > 1]).tolist())
    )
    return glyphs.tolist(), style_names.tolist()


def _draw_markers(
    canvas: Canvas, left: int, y: int, counts: IntArray, labels: dict[int, str], marker: str, style_name: str
) -> None:
    """Draw `marker` in each column where `counts` is nonzero, with its entry of `labels` if that fits."""
    columns = np.flatnonzero(counts).tolist()
    for column, next_column in zip(columns, [*columns[1:], len(counts)], strict=False):
        label = labels.get(column, "")
        text = marker + label if len(label) < next_column - column else marker
        canvas.draw_text(left + column, y, text, style_name)


def _draw_player_lane(canvas: Canvas, left: int, y: int, trace: TraceFrame, lane: str) -> None:
    series = trace.lane_totals
    round_counts = np.diff(series["round"])
    glyphs = np.array([" ", "○" if lane == "adversary" else "●", "━"], object).take(round_counts, mode="clip")
    canvas.set_cells(left, y, glyphs.tolist(), [lane] * len(round_counts))
    if lane == "adversary":
        change_counts, stages = np.diff(series["stage_changes"]), series["stage"][1:]
        labels = {c: f"L^{stages[c]} " for c in np.flatnonzero(change_counts).tolist() if stages[c]}
        _draw_markers(canvas, left, y, change_counts, labels, STAGE, "strong")
    else:
        labels = {c: f"{name} " for c, name in trace.focus_labels.items()}
        _draw_markers(canvas, left, y, np.diff(series["focus_changes"]), labels, FOCUS, "strong")


def _draw_epoch_lane(canvas: Canvas, left: int, y: int, series: Series, is_labelled: bool) -> None:
    epoch_counts = np.diff(series["epoch"])
    glyphs = np.array([*"  ", *"░" * 7, "▒"], object).take(epoch_counts, mode="clip")
    canvas.set_cells(left, y, glyphs.tolist(), ["faint"] * len(epoch_counts))
    is_single = epoch_counts == 1
    labels = {c: f"{series['epoch'][c + 1]:,}" for c in np.flatnonzero(is_single).tolist() if is_labelled}
    _draw_markers(canvas, left, y, is_single, labels, EPOCH, "dim" if is_labelled else "faint")


def _compute_ticks(axis: Axis) -> range | list[int]:
    first_round, last_round = int(axis.edges[0]) + 1, int(axis.edges[-1])
    if axis.is_logarithmic:
        return [10**exponent for exponent in range(len(str(last_round)))]
    rounds_per_column = math.ceil(last_round / (len(axis.edges) - 1)) if axis.is_full_run else axis.zoom
    min_step = max(1, (len(f"{last_round:,}") + 5) * rounds_per_column)
    steps = (mantissa * 10**exponent for exponent in range(12) for mantissa in (1, 2, 5))
    step = next(step for step in steps if step >= min_step)
    return range(math.ceil(first_round / step) * step, last_round + 1, step)


def _draw_round_lane(canvas: Canvas, left: int, y: int, frame: Frame) -> None:
    t, min_x = frame.viewport.round, 0
    playhead_x = left + frame.axis.find_column(t)
    for tick in _compute_ticks(frame.axis):
        x, label = left + frame.axis.find_column(tick), f"╷{tick:,}"
        if min_x <= x <= canvas.width - len(label) and not x < playhead_x < x + len(label):
            min_x = canvas.draw_text(x, y, label, "dim" if tick <= t else "faint") + 1
    canvas.draw_text(playhead_x, y, PLAYHEAD, "accent")


def paint_lanes(canvas: Canvas, frame: Frame, lanes: Lanes, left: int) -> IntArray:
    """Paint `lanes` from column `left`, and return the last round of each column."""
    has_epoch_lane = any(lane == "epoch" for lane, _ in lanes)
    for y, (lane, trace) in enumerate(lanes):
        series = trace.lane_totals
        if lane == "round":
            if not has_epoch_lane:
                _draw_epoch_lane(canvas, left, y, series, is_labelled=False)
            _draw_round_lane(canvas, left, y, frame)
        elif lane == "epoch":
            _draw_epoch_lane(canvas, left, y, series, is_labelled=True)
        elif lane in ("adversary", "generator"):
            _draw_player_lane(canvas, left, y, trace, lane)
        else:
            canvas.set_cells(left, y, *_format_event_lane(series, lane, trace.scored_rounds))
        if lane == "combined":
            change_counts = np.diff(series["focus_changes"]) * (np.diff(series["hallucinations"]) == 0)
            _draw_markers(canvas, left, y, change_counts, {}, FOCUS, "strong")
        canvas.highlight_cells(left + frame.axis.find_column(frame.viewport.round), y, 1)
    return frame.axis.edges[1:]


def paint_overview(canvas: Canvas, frame: Frame, trace: TraceFrame, left: int, y: int) -> None:
    """Paint all hallucinations and bookmarks of `trace` in row `y`, with the playhead in brackets."""
    glyphs, style_names = _format_event_lane(trace.overview_totals, "overview")
    axis = frame.overview_axis
    playhead_column = axis.find_column(frame.viewport.round)
    style_names[playhead_column + 1 :] = ["faint"] * len(style_names[playhead_column + 1 :])
    canvas.set_cells(left, y, glyphs, style_names)
    hallucination = EVENT_SYMBOLS["hallucinations"][0]
    for bookmark in frame.bookmarks:
        column = min(axis.find_column(min(bookmark.round, frame.planned_rounds)), len(glyphs) - 1)
        if glyphs[column] != hallucination:
            glyphs[column] = BOOKMARK
            canvas.draw_text(left + column, y, BOOKMARK, "strong")
    for direction, bracket in ((-1, "["), (1, "]")):
        # A bracket encloses adjacent markers, unless they are so many that it would be far from the playhead.
        columns = [playhead_column + direction * distance for distance in (1, 2, 3)]
        free = (c for c in columns if not 0 <= c < len(glyphs) or glyphs[c] not in (hallucination, BOOKMARK))
        canvas.draw_text(left + next(free, columns[0]), y, bracket, "accent")
    canvas.highlight_cells(left + playhead_column, y, 1)
