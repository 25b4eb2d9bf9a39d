"""Means over seeds, with confidence intervals."""

import math
from collections.abc import Iterable
from functools import cache
from statistics import fmean, stdev
from typing import NamedTuple

from ..common.text import format_number
from .task import NUMERIC_MEASURES, Row

CONFIDENCE_LEVEL = 0.95
AVERAGED_MEASURES = [name for name in NUMERIC_MEASURES if name not in ("rounds", "complete", "round")]


@cache
def compute_t_critical_value(degrees_of_freedom: int) -> float:
    """Return t such that P(|T| ≤ t) = CONFIDENCE_LEVEL for Student's T with `degrees_of_freedom`."""
    import mpmath

    def compute_residual(t: float) -> float:
        x = t * t / (degrees_of_freedom + t * t)
        return mpmath.betainc(0.5, degrees_of_freedom / 2, 0, x, regularized=True) - CONFIDENCE_LEVEL  # type: ignore[no-any-return]

    # The residual is concave, so the secant method converges from any two points below the root.
    return float(mpmath.findroot(compute_residual, (1.5, 1.9)))


class Estimate(NamedTuple):
    """A mean and the half-width of Student's 95% interval. Each is NaN if the sample is too small."""

    mean: float
    margin: float
    sample_count: int

    @classmethod
    def from_samples(cls, samples: Iterable[float | None]) -> "Estimate":
        """Return the estimate from the values of `samples` that are not None."""
        values = [value for value in samples if value is not None]
        if (count := len(values)) < 2:
            return cls(values[0] if values else math.nan, math.nan, count)
        deviation = stdev(values)
        margin = deviation and compute_t_critical_value(count - 1) * deviation / math.sqrt(count)
        return cls(fmean(values), margin, count)

    def __str__(self) -> str:
        if math.isnan(self.mean):
            return "–"
        return format_number(self.mean) + (f" ± {format_number(self.margin, 2)}" if self.margin > 0 else "")


def averages(rows: Iterable[Row]) -> dict[tuple[str, int], dict[str, Estimate]]:
    """Return the estimate of each measure over the seeds of `rows`, by game and round. Skip failed runs."""
    groups: dict[tuple[str, int], dict[int, Row]] = {}
    for row in rows:
        rows_by_seed = groups.setdefault((row["game"], row["round"]), {})
        if not row["error"]:
            rows_by_seed[row["seed"]] = row
    return {
        key: {
            name: Estimate.from_samples(row[name] for row in rows_by_seed.values())
            for name in AVERAGED_MEASURES
        }
        for key, rows_by_seed in groups.items()
    }
