"""The layout of a study's plots in the terminal."""

import pytest

from timelygen.engine.studies.report import Plot, Series
from timelygen.tui.terminal.plots import LEFT_MARGIN, format_plot


@pytest.mark.parametrize("ys", [[0.8, 0.00008], [1, 123_456_789]])
def test_long_tick_label_keeps_the_axis_aligned(ys):
    plot = Plot("t", "x", "y", [Series("s", [1, 2], ys)], log_y=True)
    assert {line.index("┤") for line in format_plot(plot, 80).splitlines() if "┤" in line} == {
        LEFT_MARGIN - 1
    }
