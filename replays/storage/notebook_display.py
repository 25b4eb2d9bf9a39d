"""A trace as HTML for Jupyter. The cost does not depend on the number of rounds."""

import math
from collections.abc import Callable

import numpy as np

from timelygen.engine.common.arrays import IntArray
from timelygen.engine.common.tables import Table, format_html
from timelygen.engine.records.summary import Summary
from timelygen.engine.records.totals import compute_ratio_series
from timelygen.engine.scenarios.schema import Scenario

SAMPLE_COUNT = 120
PLOT_WIDTH, PLOT_HEIGHT = 440, 120
SERIES = {"mu": ("μ", "#0072B2"), "hallucination_rate": ("H", "#D55E00")}


def format_trace_html(
    name: str, scenario: Scenario, summary: Summary, read_totals: Callable[[IntArray], dict[str, IntArray]]
) -> str:
    """Return the scenario, the gauges and a plot. `read_totals` gives the totals near each given round."""
    rows = [
        ("players", f"{scenario.generator.get('kind')} vs {scenario.adversary.get('kind')}"),
        ("family", str(scenario.family.get("kind"))),
        ("deadline", f"D(i) = {scenario.deadline}"),
        ("seed", str(scenario.seed)),
        *summary.list_gauges(),
    ]
    table = format_html([Table(scenario.title or name, (), rows)], summary.remarks)
    if summary.round < 2:
        return table
    rounds = np.unique(np.geomspace(1, summary.round, SAMPLE_COUNT).round().astype(np.int64))
    return table + _format_plot(read_totals(rounds), summary.round)


def _format_plot(totals: dict[str, IntArray], round_count: int) -> str:
    """Return an SVG plot of SERIES, from 0 to 1, against the round on a logarithmic axis."""
    x_values = PLOT_WIDTH * np.log(totals["round"]) / math.log(round_count)
    elements = [
        f'<path d="M0,0V{PLOT_HEIGHT}H{PLOT_WIDTH}" fill="none" stroke="gray"/>',
        f'<text x="-12" y="4">1</text><text x="-12" y="{PLOT_HEIGHT + 4}">0</text>',
        f'<text y="{PLOT_HEIGHT + 16}">round 1 (log scale)</text>',
        f'<text x="{PLOT_WIDTH}" y="{PLOT_HEIGHT + 16}" text-anchor="end">{round_count:,}</text>',
    ]
    for index, (name, (label, color)) in enumerate(SERIES.items()):
        y_values = PLOT_HEIGHT * (1 - compute_ratio_series(name, totals))
        points = " ".join(f"{x:.1f},{y:.1f}" for x, y in zip(x_values, y_values, strict=True) if y >= 0)
        elements += [
            f'<polyline points="{points}" fill="none" stroke="{color}" stroke-width="1.5"/>',
            f'<text x="{PLOT_WIDTH + 8}" y="{10 + 16 * index}" fill="{color}">{label}</text>',
        ]
    width, height = PLOT_WIDTH + 44, PLOT_HEIGHT + 30
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" viewBox="-16 -8 {width} {height}" '
        f'font-size="12" fill="currentColor" role="img" aria-label="μ and H by round">'
        f"{''.join(elements)}</svg>"
    )
