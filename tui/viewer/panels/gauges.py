"""The gauges of μ_i and H(t), each with a bar and a plot of the rounds up to the playhead."""

import math

import numpy as np
from numpy.typing import ArrayLike

from timelygen.engine.common.arrays import FloatArray
from timelygen.engine.common.text import sanitize_text
from timelygen.engine.records.totals import compute_ratio_series

from ...terminal.formatting import format_ratio
from ..model.frame import Frame, TraceFrame
from ..rendering.braille_plot import BraillePlot, format_power_of_ten
from ..rendering.canvas import Canvas, Span, measure_spans
from .base import Panel

PARTIAL_BLOCKS = " ▏▎▍▌▋▊▉"
Y_LABEL_WIDTH = 5
GUARANTEE_CLAIMS = {"consistent": "hallucinations end", "vanishing": "H → 0"}
Curve = tuple[ArrayLike, ArrayLike]


def _format_claims(claims: list[tuple[TraceFrame, str | None]], width: int) -> str:
    """Return each claim after the label of its trace, or after the name of the only generator."""
    if len(claims) > 1 and claims[0][1] and claims[0][1] == claims[1][1]:
        return f"both claim {claims[0][1]}"
    texts = []
    for trace, claim in claims:
        if claim:
            max_name_length = max(width - len(f"─  claims {claim} ─"), 8)
            name = trace.label or sanitize_text(trace.header.generator, max_name_length)
            texts.append(f"{name} claims {claim}")
    return ", ".join(texts)


def has_claims(frame: Frame) -> bool:
    """Return whether a gauge displays a claim for any trace of `frame`."""
    headers = (trace.header for trace in frame.traces if trace.header.claims_apply)
    return any(
        header.guarantee in GUARANTEE_CLAIMS or header.timely_density is not None for header in headers
    )


def _format_density(density: float | None) -> str | None:
    return None if density is None else "½" if density == 0.5 else f"{density:.3g}"


class Gauge(Panel):
    """Both gauges have linear bars of equal width. Without top padding, a gauge has no border and no plot."""

    symbol: str
    style_name: str
    """The style of a single trace. Two traces use the styles of their labels."""

    def get_value(self, trace: TraceFrame) -> float | None:
        raise NotImplementedError

    def get_secondary_values(self, trace: TraceFrame) -> list[tuple[str, float | None]]:
        raise NotImplementedError

    def normalize_values(self, values: ArrayLike, frame: Frame) -> FloatArray:
        """Map `values` to the interval from 0 to 1."""
        raise NotImplementedError

    def get_curve(self, trace: TraceFrame) -> Curve:
        raise NotImplementedError

    def get_max_x(self, frame: Frame) -> int:
        raise NotImplementedError

    def get_y_ticks(self, frame: Frame) -> dict[str, float]:
        raise NotImplementedError

    def get_reference_curves(self, frame: Frame) -> dict[str, Curve]:
        raise NotImplementedError

    def paint_frame(self, canvas: Canvas, frame: Frame) -> None:
        is_compact, bar_count = not self.styles.padding.top, len(frame.traces)
        left = canvas.draw_text(0, 0, f"{self.symbol:<5}", "title") if is_compact else 0
        right = left + 9 + canvas.width * (3 if canvas.width > 50 else 2) // 10
        for y, trace in enumerate(frame.traces):
            self._draw_bar(canvas, y, trace, left, right)
            canvas.draw_spans(right, y, self._format_secondary_values(trace, canvas.width - right))
        if is_compact:
            canvas.draw_text(left, bar_count, self._titles[1], "dim")
            return
        with np.errstate(divide="ignore", invalid="ignore"):
            if canvas.height > bar_count and canvas.width > 2 * Y_LABEL_WIDTH:
                self._draw_plot(canvas, frame, top=bar_count + (canvas.height > 9))

    def _format_secondary_values(self, trace: TraceFrame, max_width: int) -> list[Span]:
        spans: list[Span] = []
        for name, value in self.get_secondary_values(trace):
            extended_spans = [*spans, (f"  {name} ", "dim"), (format_ratio(value), "text")]
            if measure_spans(extended_spans) <= max_width:
                spans = extended_spans
        return spans

    def _draw_bar(self, canvas: Canvas, y: int, trace: TraceFrame, left: int, right: int) -> None:
        style_name, value = trace.label or self.style_name, self.get_value(trace)
        spans = [(f"{trace.label} ".lstrip(), style_name), (f"{format_ratio(value):<6} ", "strong")]
        x = canvas.draw_spans(left, y, spans)
        if (width := right - x) > 0:
            block_count, eighths = divmod(max(round(8 * width * (value or 0)), bool(value)), 8)
            canvas.draw_text(x, y, "╌" * width, "faint")
            canvas.draw_text(x, y, ("█" * block_count + PARTIAL_BLOCKS[eighths]).rstrip(), style_name)

    def _draw_plot(self, canvas: Canvas, frame: Frame, top: int) -> None:
        has_x_axis = canvas.height - top > 3
        width, height = canvas.width - Y_LABEL_WIDTH, canvas.height - top - has_x_axis
        plot = BraillePlot(canvas, Y_LABEL_WIDTH, top, width, height)
        decade_count = math.log10(max(self.get_max_x(frame), 2))

        def normalize_curve(curve: Curve) -> tuple[FloatArray, FloatArray]:
            return np.log10(curve[0]) / decade_count, self.normalize_values(curve[1], frame)

        references = {
            name: normalize_curve(curve) for name, curve in self.get_reference_curves(frame).items()
        }
        curves = [normalize_curve(self.get_curve(trace)) for trace in frame.traces]
        for xs, ys in references.values():
            plot.add_curve(xs, ys, "faint" if height < 4 else "dim", dot_spacing=3)
        for trace, (xs, ys) in zip(frame.traces, curves, strict=True):
            plot.add_curve(xs, ys, trace.label or self.style_name)
        plot.draw_curves()
        if height > 3:
            plot.draw_end_labels(
                {name: ys[-1] for name, (_, ys) in references.items() if np.isfinite(ys[-1])}
            )
        for trace, (xs, ys) in zip(frame.traces, curves, strict=True):
            if trace.label and np.isfinite(xs[-1] + ys[-1]):
                plot.draw_label(xs[-1], ys[-1], trace.label, trace.label)
        ticks = self.get_y_ticks(frame)
        for label, y in zip(ticks, self.normalize_values(list(ticks.values()), frame).tolist(), strict=True):
            canvas.draw_text(0, plot.get_row(y), f"{label:>{Y_LABEL_WIDTH - 1}} ", "dim")
        if has_x_axis:
            for exponent in range(0, int(decade_count) + 1, math.ceil(5 * decade_count / width)):
                label = format_power_of_ten(exponent)
                x = min(plot.get_column(exponent / decade_count), canvas.width - len(label))
                canvas.draw_text(x, canvas.height - 1, label, "dim")


class DensityGauge(Gauge):
    symbol, style_name = "μ_i", "timely"

    def paint_frame(self, canvas: Canvas, frame: Frame) -> None:
        settled_counts = " | ".join(dict.fromkeys(f"{trace.summary.settled:,}" for trace in frame.traces))
        claims = [(trace, _format_density(trace.header.get_claimed_density())) for trace in frame.traces]
        self.set_titles(f"timely density μ_i · i = {settled_counts}", _format_claims(claims, canvas.width))
        super().paint_frame(canvas, frame)

    def get_value(self, trace: TraceFrame) -> float | None:
        return trace.summary.mu

    def get_secondary_values(self, trace: TraceFrame) -> list[tuple[str, float | None]]:
        return [("prefix", trace.summary.mu_prefix), ("union", trace.summary.mu_union)]

    def normalize_values(self, values: ArrayLike, frame: Frame) -> FloatArray:
        return np.asarray(values, np.float64)

    def get_curve(self, trace: TraceFrame) -> Curve:
        totals = trace.plot_totals
        return totals["settled"], compute_ratio_series("mu", totals)

    def get_max_x(self, frame: Frame) -> int:
        return frame.max_settled_count

    def get_y_ticks(self, frame: Frame) -> dict[str, float]:
        return {"½": 0.5, "0": 0, "1": 1}

    def get_reference_curves(self, frame: Frame) -> dict[str, Curve]:
        return {
            f"{trace.label}'s claim" if trace.label else "claim": (
                [1, max(frame.max_settled_count, 2)],
                [y, y],
            )
            for trace in frame.traces
            if (y := trace.header.get_claimed_density()) is not None
        }


class HallucinationGauge(Gauge):
    """Its plot has a logarithmic scale whose minimum represents 0."""

    symbol, style_name = "H(t)", "hallucination"

    def paint_frame(self, canvas: Canvas, frame: Frame) -> None:
        traces = [trace for trace in frame.traces if trace.header.claims_apply]
        claims = [(trace, GUARANTEE_CLAIMS.get(trace.header.guarantee)) for trace in traces]
        self.set_titles("hallucination rate H(t) · log plot", _format_claims(claims, canvas.width))
        super().paint_frame(canvas, frame)

    def get_value(self, trace: TraceFrame) -> float | None:
        return trace.summary.hallucination_rate

    def get_secondary_values(self, trace: TraceFrame) -> list[tuple[str, float | None]]:
        summary = trace.summary
        values = [(f"if K were L^{summary.stage}", summary.stage_hallucination_rate)] if summary.stage else []
        return values if trace.budget is None else [*values, ("budget", trace.budget)]

    def _count_y_decades(self, frame: Frame) -> int:
        min_rate = np.fmin(frame.barrier[-1], 0.1) if np.isfinite(frame.barrier[-1]) else 1e-3
        return math.floor(-math.log10(min_rate)) + 2

    def normalize_values(self, values: ArrayLike, frame: Frame) -> FloatArray:
        heights = 1 + np.log10(values) / self._count_y_decades(frame)
        # The lower bound distinguishes every positive rate from 0.
        return np.where(np.equal(values, 0), 0, heights.clip(0.04, 1))

    def get_curve(self, trace: TraceFrame) -> Curve:
        totals = trace.plot_totals
        return totals["round"], compute_ratio_series("hallucination_rate", totals)

    def get_max_x(self, frame: Frame) -> int:
        return frame.planned_rounds

    def get_y_ticks(self, frame: Frame) -> dict[str, float]:
        exponents = range(1 - self._count_y_decades(frame), 0)
        return {format_power_of_ten(exponent): 10.0**exponent for exponent in exponents} | {"0": 0, "1": 1}

    def get_reference_curves(self, frame: Frame) -> dict[str, Curve]:
        curves: dict[str, Curve] = {"barrier": (frame.plot_rounds, frame.barrier)}
        if labels := [trace.label for trace in frame.traces if trace.budget is not None]:
            curves[f"{labels[-1]}'s budget" if labels[-1] else "budget"] = frame.plot_rounds, frame.budget
        return curves
