"""The output of `timelygen sweep`."""

from timelygen.engine.common.text import sanitize_text
from timelygen.engine.sweeps.grid import format_setting
from timelygen.engine.sweeps.statistics import averages
from timelygen.engine.sweeps.sweep import Sweep
from timelygen.engine.sweeps.task import REMARK_SEPARATOR, Row

from ...terminal.tables import format_table

MEASURE_LABELS = {
    "mu": "μ",
    "mu_low": "low μ",
    "mu_union": "union",
    "hallucination_rate": "H",
    "stage_hallucination_rate": "H if K were L^j",
}


def format_sweep_report(sweep: Sweep, rows: list[Row]) -> str:
    return "\n".join([_format_means(sweep, rows), *_format_remarks(rows)])


def _format_means(sweep: Sweep, rows: list[Row]) -> str:
    means = averages(rows)
    measures = [
        name for name in MEASURE_LABELS if any(estimates[name].sample_count for estimates in means.values())
    ]
    table_rows = [
        [
            *map(format_setting, point.settings.values()),
            f"{t:,}",
            f"{means[point.game, t]['settled'].sample_count:,}",
            *(means[point.game, t][name] for name in measures),
        ]
        for point in sweep.points
        for t in sweep.get_sample_rounds(point)
    ]
    table = format_table(
        [*sweep.keys, "round", "runs", *(MEASURE_LABELS[name] for name in measures)], table_rows
    )
    return f"{table}\nMeans over seeds, ± a 95% confidence interval where the runs differ."


def _format_remarks(rows: list[Row]) -> list[str]:
    """Return one line for each distinct remark in `rows`."""
    remarks = dict.fromkeys(remark for row in rows for remark in row["remarks"].split(REMARK_SEPARATOR))
    return [sanitize_text(f"Note: {remark}") for remark in remarks if remark]
