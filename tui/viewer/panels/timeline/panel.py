"""The timeline panel: its lane layout and its mouse handling."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from textual import events
from textual.message import Message

from ...model.axis import CELL_ZOOM, Axis
from ...model.frame import Frame
from ...rendering.canvas import Canvas
from ..base import Panel
from .cells import Lanes, paint_cells
from .lanes import paint_lanes, paint_overview

LABEL_WIDTH = 12
EXPANDED_LANES = ("adversary", "generator", "move", "verdict")
COMPACT_LANES = ("adversary", "combined")
LANE_LABELS = {"combined": "generator", "overview": "whole run"}
COMPACT_TIMELINE_HEIGHT = 3
LEGEND = "✓ timely  » due after the run  ~ late  ✗ hallucination  ◆ speculation"


@dataclass
class SeekRequested(Message):
    round: int


@dataclass
class StepRequested(Message):
    column_count: int


@dataclass
class ZoomRequested(Message):
    zoom_in: bool


class DragOrigin(NamedTuple):
    column: int
    round: int
    rounds_per_column: float


def compute_timeline_height(trace_count: int, is_expanded: bool) -> int:
    """Return the number of rows for `trace_count` traces, excluding the border."""
    return 2 + 5 * trace_count if is_expanded else 2 + 2 * trace_count + (trace_count == 1)


def count_timeline_columns(screen_width: int) -> int:
    """Return `screen_width` minus the border, the padding, the lane labels and the closing bracket."""
    return max(1, screen_width - 5 - LABEL_WIDTH)


def _format_scale(axis: Axis) -> str:
    if axis.is_full_run:
        return "whole run, logarithmic" if axis.is_logarithmic else "whole run"
    return {CELL_ZOOM: "move by move", 1: "1 round a column"}.get(axis.zoom, f"{axis.zoom:,} rounds a column")


class TimelinePanel(Panel):
    """A click seeks. A drag scrubs a full-run axis, and pans a scrolling axis.

    Within COMPACT_TIMELINE_HEIGHT rows, it has two lanes of moves and the whole run.
    """

    def __init__(self) -> None:
        super().__init__()
        self._column_rounds = np.zeros(1, np.int64)
        self.trace_index = -1
        """The trace whose whole run a compact timeline displays."""
        self._overview_top = 0
        self._drag_origin: DragOrigin | None = None
        self._is_dragging = self._is_on_overview = False

    def paint_frame(self, canvas: Canvas, frame: Frame) -> None:
        is_expanded = canvas.height >= compute_timeline_height(len(frame.traces), is_expanded=True)
        last_trace = max(reversed(frame.traces), key=lambda trace: trace.summary.round)
        lanes: Lanes = [("round", last_trace)]
        if is_expanded or len(frame.traces) == 1:
            lanes.append(("epoch", last_trace))
        lane_names = EXPANDED_LANES if is_expanded else COMPACT_LANES
        lanes += [(lane, trace) for trace in frame.traces for lane in lane_names]
        overview_traces = frame.traces if is_expanded else [last_trace]
        if canvas.height <= COMPACT_TIMELINE_HEIGHT:
            overview_traces = [frame.traces[self.trace_index]]
            lanes = [lane for lane in lanes if lane[0] == "combined"] if last_trace.label else lanes[-2:]
        for y, (lane, trace) in enumerate([*lanes, *(("overview", trace) for trace in overview_traces)]):
            has_prefix = trace.label and lane not in ("round", "epoch")
            x = canvas.draw_text(0, y, f"{trace.label} ", trace.label) if has_prefix else 0
            canvas.draw_text(x, y, LANE_LABELS.get(lane, lane), "dim")
        if canvas.width > LABEL_WIDTH:
            paint_rows = paint_cells if frame.axis.has_cells else paint_lanes
            self._column_rounds = paint_rows(canvas, frame, lanes, LABEL_WIDTH)
        self._overview_top = len(lanes)
        for y, trace in enumerate(overview_traces, len(lanes)):
            paint_overview(canvas, frame, trace, LABEL_WIDTH, y)
        self.set_titles(f"timeline · {_format_scale(frame.axis)}", LEGEND)

    def _get_column(self, event: events.MouseEvent) -> int:
        return event.screen_x - self.content_region.x - LABEL_WIDTH

    def _seek_to_pointer(self, event: events.MouseEvent) -> None:
        frame = self.frame
        rounds = frame.overview_axis.edges[1:] if self._is_on_overview and frame else self._column_rounds
        self.post_message(SeekRequested(int(rounds.take(self._get_column(event), mode="clip"))))

    def on_mouse_down(self, event: events.MouseDown) -> None:
        event.stop()
        if frame := self.frame:
            self._is_on_overview = event.screen_y - self.content_region.y >= self._overview_top
            rounds = self._column_rounds
            rounds_per_column = frame.axis.zoom or (rounds[-1] - rounds[0]) / max(len(rounds) - 1, 1)
            self._drag_origin = DragOrigin(self._get_column(event), frame.viewport.round, rounds_per_column)
            self._is_dragging = self._is_on_overview or frame.axis.is_full_run
            if self._is_dragging:
                self._seek_to_pointer(event)
            self.capture_mouse()

    def on_mouse_move(self, event: events.MouseMove) -> None:
        origin, column = self._drag_origin, self._get_column(event)
        if origin and self.frame and (self._is_dragging or column != origin.column):
            self._is_dragging = True
            if self._is_on_overview or self.frame.axis.is_full_run:
                self._seek_to_pointer(event)
            else:
                round_offset = round((origin.column - column) * origin.rounds_per_column)
                self.post_message(SeekRequested(origin.round + round_offset))

    def on_mouse_up(self, event: events.MouseUp) -> None:
        event.stop()
        if self._drag_origin and not self._is_dragging:
            self._seek_to_pointer(event)
        self._drag_origin = None
        self.release_mouse()

    def on_mouse_scroll_down(self, event: events.MouseEvent) -> None:
        self._handle_wheel(event, 1)

    def on_mouse_scroll_up(self, event: events.MouseEvent) -> None:
        self._handle_wheel(event, -1)

    def _handle_wheel(self, event: events.MouseEvent, direction: int) -> None:
        event.stop()
        self.post_message(ZoomRequested(direction < 0) if event.ctrl else StepRequested(direction))
