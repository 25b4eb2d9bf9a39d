"""The plot of one state column over the run."""

import math
from itertools import groupby

import numpy as np
from textual import events

from timelygen.engine.common.arrays import FloatArray
from timelygen.replays.queries.moves import sample_state
from timelygen.replays.storage.state_columns import StateValue, convert_to_numbers
from timelygen.replays.storage.trace import Trace

from ...model.frame import Frame
from ...panels.base import Panel
from ...panels.timeline.panel import SeekRequested
from ...rendering.braille_plot import BraillePlot
from ...rendering.canvas import Canvas
from ..table_panel import draw_column
from .move_list import limit_scan_time
from .table import format_state_name, format_state_value

LABEL_WIDTH = 12
"""Equal to that of the timeline, so that the plot is aligned with the whole run above it."""
SAMPLE_COUNT = 300


class StateSamples:
    """The values of the column `name` at SAMPLE_COUNT rounds, evenly spaced on the plot's axis."""

    def __init__(self, trace: Trace, name: str, planned_rounds: int, is_logarithmic: bool) -> None:
        self.key = trace, name, planned_rounds, is_logarithmic
        self._trace, self.name, self.is_logarithmic = trace, name, is_logarithmic
        self.last_round = max(planned_rounds, 2)
        rounds = (np.geomspace if is_logarithmic else np.linspace)(1, self.last_round, SAMPLE_COUNT)
        self.rounds: list[int] = np.unique(rounds.round().astype(np.int64)).tolist()
        self.values: list[StateValue] = []

    def continue_sampling(self, round_count: int) -> bool:
        """Sample for a limited time, and return whether every round up to `round_count` is sampled."""
        rounds = [t for t in self.rounds[len(self.values) :] if t <= round_count]
        with limit_scan_time() as check_deadline:
            for _, group in groupby(rounds, self._trace.find_chunk_index):
                check_deadline(0)
                self.values = self.values + sample_state(self._trace, self.name, group)
            return True
        return False

    def normalize_rounds(self, rounds: list[int]) -> FloatArray:
        values = np.maximum(np.array(rounds, np.float64), 1)
        if self.is_logarithmic:
            return np.asarray(np.log(values) / math.log(self.last_round))
        return np.asarray((values - 1) / (self.last_round - 1))

    def find_round(self, x: float) -> int:
        return round(self.last_round**x if self.is_logarithmic else 1 + x * (self.last_round - 1))


def _normalize_values(values: list[StateValue]) -> tuple[FloatArray, dict[float, str]]:
    """Return the heights of `values` from 0 to 1, and labels by height. Text is ordered by first use."""
    if any(isinstance(value, str | bool) for value in values):
        texts = [None if value is None else format_state_value(value) for value in values]
        levels = {text: level for level, text in enumerate(dict.fromkeys(t for t in texts if t is not None))}
        numbers = convert_to_numbers(None if text is None else levels[text] for text in texts)
        labels = {float(level): text for text, level in levels.items()}
    else:
        numbers = convert_to_numbers(values)
        finite = numbers[np.isfinite(numbers)].tolist()
        labels = {number: f"{number:,.6g}" for number in ((min(finite), max(finite)) if finite else ())}
    low, high = min(labels, default=0), max(labels, default=0)
    if low == high:
        low, high = low - abs(low) - 1, high + abs(high) + 1
    heights = {(number - low) / (high - low): label for number, label in labels.items()}
    return (numbers - low) / (high - low), heights


class StatePlotPanel(Panel):
    samples: StateSamples | None = None
    current_value: StateValue = None

    def paint_frame(self, canvas: Canvas, frame: Frame) -> None:
        width, height = canvas.width - LABEL_WIDTH - 1, canvas.height - 1
        if not (samples := self.samples) or width < 2 or height < 1:
            return
        values = samples.values
        xs, plot = (
            samples.normalize_rounds(samples.rounds[: len(values)]),
            BraillePlot(canvas, LABEL_WIDTH, 0, width, height),
        )
        with np.errstate(invalid="ignore"):
            ys, labels = _normalize_values(values)
        # A step function, with a gap where the value is unset.
        step_xs, step_ys = xs.repeat(2)[1:], ys.repeat(2)[:-1]
        (playhead_x,) = samples.normalize_rounds([frame.viewport.round])
        for mask, style_name in ((step_xs >= 0, "dim"), (step_xs <= playhead_x, "generator")):
            indices = np.flatnonzero(mask & np.isfinite(step_ys))
            for run in np.split(indices, np.flatnonzero(np.diff(indices) > 1) + 1):
                plot.add_curve(step_xs[run], step_ys[run], style_name)
        labels_by_row = {plot.get_row(y): [(label, "dim")] for y, label in labels.items()}
        draw_column(canvas, 0, (labels_by_row.get(y, []) for y in range(height)), LABEL_WIDTH - 1, True)
        plot.draw_curves()
        last_label = f"{samples.last_round:,}"
        canvas.draw_text(LABEL_WIDTH, height, "1".ljust(width - len(last_label)) + last_label, "dim")
        canvas.draw_text(column := plot.get_column(playhead_x), height, "▴", "accent")
        for y in range(height):
            canvas.highlight_cells(column, y, 1)
        title = f"{format_state_name(samples.name)} = {format_state_value(self.current_value)}"
        scope = "every round" if len(values) >= samples.last_round else f"{len(values)} sampled rounds"
        axis = "logarithmic" if samples.is_logarithmic else "linear"
        self.set_titles(title, f"{scope} · {axis} axis · x toggles it")

    def on_click(self, event: events.Click) -> None:
        if self.samples and (offset := event.get_content_offset(self)) and offset.x >= LABEL_WIDTH:
            x = (offset.x - LABEL_WIDTH) / max(self.size.width - LABEL_WIDTH - 2, 1)
            self.post_message(SeekRequested(self.samples.find_round(min(x, 1))))
