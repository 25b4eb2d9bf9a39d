"""Means and confidence intervals."""

import math

import pytest

from timelygen.engine.common.text import format_number
from timelygen.engine.sweeps.statistics import Estimate, compute_t_critical_value


@pytest.mark.parametrize(
    ("degrees_of_freedom", "expected"),
    [(1, 12.7062), (2, 4.3027), (4, 2.7764), (9, 2.2622), (30, 2.0423), (120, 1.9799), (999_999, 1.9600)],
)
def test_critical_value_matches_t_table(degrees_of_freedom, expected):
    assert compute_t_critical_value(degrees_of_freedom) == pytest.approx(expected, abs=5e-5)


def test_estimate_uses_student_interval_and_skips_none():
    assert Estimate.from_samples([0, 2]) == pytest.approx((1, 12.706, 2), abs=1e-3)
    assert Estimate.from_samples([1, 2, None, 3, 4, 5]) == pytest.approx(
        (3, 2.776 * math.sqrt(0.5), 5), abs=1e-3
    )


def test_estimate_is_formatted_to_three_significant_digits():
    assert [str(Estimate.from_samples(values)) for values in ([], [0.5], [2, 2])] == ["–", "0.500", "2.00"]
    assert [format_number(x) for x in (0.9996, 0.000123456, 12345.6, 0)] == [
        "1.00",
        "0.000123",
        "12,346",
        "0",
    ]
