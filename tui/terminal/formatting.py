"""Text representations of ratios."""

import math
from collections.abc import Iterable

SPARKLINE_BARS = "▁▂▃▄▅▆▇█"


def format_sparkline(values: Iterable[float]) -> str:
    """Return one bar for each of `values`, which are in [0, 1], and a space for NaN."""
    scale = len(SPARKLINE_BARS) - 0.001
    return "".join(" " if math.isnan(value) else SPARKLINE_BARS[int(value * scale)] for value in values)


def format_ratio(value: float | None) -> str:
    """Format `value` with three decimals, or with two significant digits if it is below 0.0095."""
    return "–" if value is None else f"{value:.3f}" if value >= 0.0095 or value == 0 else f"{value:.2g}"
