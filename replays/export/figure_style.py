"""The colors and matplotlib settings of all figures."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from timelygen.engine.common.optional_dependencies import import_optional_module

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# The Okabe–Ito palette, which is distinguishable with color vision deficiency.
BLUE, GREEN, ORANGE, RED, GRAY = "#0072B2", "#009E73", "#E69F00", "#D55E00", "#666666"
PURPLE, SKY_BLUE = "#CC79A7", "#56B4E9"
SERIES_COLORS = (BLUE, ORANGE, GREEN, RED, PURPLE, SKY_BLUE)
STYLE = {
    "font.family": ["STIXGeneral", "DejaVu Sans"],
    "mathtext.fontset": "stix",
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.linewidth": 0.6,
    "lines.linewidth": 1.1,
    "legend.frameon": False,
    "legend.fontsize": 8,
    "legend.columnspacing": 1.2,
    "legend.handlelength": 1.5,
    "legend.handletextpad": 0.5,
    "pdf.fonttype": 42,  # Journals reject the default, Type 3.
}


@contextmanager
def apply_style(*overrides: dict[str, object]) -> Iterator[None]:
    """Replace the user's matplotlib settings with the defaults, `STYLE` and `overrides`."""
    with import_optional_module("matplotlib.style", "plots").context(["default", STYLE, *overrides]):
        yield


def create_figure(width_inches: float, height_inches: float) -> Figure:
    from matplotlib.figure import Figure

    return Figure((width_inches, height_inches), layout="constrained")
