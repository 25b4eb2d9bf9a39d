"""Deadlines, feasibility, and forecasts."""

from itertools import accumulate
from math import isqrt

import numpy as np
import pytest

from timelygen.engine.common.limits import SATURATED
from timelygen.engine.profiles import formula
from timelygen.engine.profiles.deadline import Deadline
from timelygen.engine.profiles.feasibility import check_feasibility
from timelygen.engine.profiles.forecast import Dilation, Forecast
from timelygen.engine.profiles.profile import Profile
from timelygen.engine.profiles.schedule import Schedule


@pytest.mark.parametrize(("p", "q"), [(4, 3), (3, 2), (5, 3), (7, 5), (2, 1)])
def test_rational_power_deadline_has_exact_floor(p, q):
    deadline = Deadline(f"i^({p}/{q})")
    assert all(deadline(i) ** q <= i**p < (deadline(i) + 1) ** q for i in range(20_000))


@pytest.mark.parametrize(
    ("text", "i", "value"),
    [("i^(4/3)", 1000, 10_000), ("1.1*i", 10, 11), ("i*log2(i+1)", 1023, 10_230), ("2^i", 10**6, SATURATED)],
)
def test_integer_deadline_value_is_not_rounded_down(text, i, value):
    assert Deadline(text)(i) == value


def test_min_recomputes_only_near_integers_below_the_bound(monkeypatch):
    recomputed, floor_decimal = [], formula.floor_decimal
    monkeypatch.setattr(
        formula, "floor_decimal", lambda value: recomputed.append(value) or floor_decimal(value)
    )
    floors = formula.Formula("min(100, m^(2/3))", "m", "candidates").evaluate_floor(range(1, 5000))
    assert all(c == 100 if m >= 1000 else c**3 <= m**2 < (c + 1) ** 3 for m, c in enumerate(floors, 1))
    assert len(recomputed) == 10  # the cubes up to 1000


@pytest.mark.parametrize("text", ["i", "3*i", "i^1.5", "2^i", "100*ceil(i/100)"])
def test_epochs_invert_the_deadline(text):
    deadline, rounds = Deadline(text), [*range(1, 300), *range(4000, 13_000, 7), 5, 12_288, 12_289]
    for t in rounds:
        m, i = deadline.get_epoch(t), deadline.count_settled_ranks(t)
        assert deadline(m - 1) < t <= deadline(m) and deadline(i) <= t < deadline(i + 1)
    assert deadline.get_epochs(np.array(sorted(rounds))).tolist() == list(
        map(deadline.get_epoch, sorted(rounds))
    )


@pytest.mark.parametrize(
    ("deadline", "budget", "feasible", "exact"),
    [
        ("i^2", None, True, True),
        ("3*i^2", "5/t^0.49", True, True),
        ("i^2", "1/sqrt(t)", False, True),
        ("i^1.5", "t^(-1/3)", False, True),
        ("i^2", "0.1", False, True),
        ("100*i", None, False, True),
        ("inf", None, False, True),
        ("2^i", "t^-0.9", True, False),
        ("i*log2(i+1)", None, True, False),
        ("i^2", "log(t+1)/sqrt(t)", True, False),
        ("i^2", "1/log(t+1)", True, False),
        ("i^2", "0.1+1/t", False, False),
        ("i^2+i", "t^-0.5", False, False),
        ("i^2", "0", False, False),
        ("3*i-sqrt(i)", None, False, False),
    ],
)
def test_feasibility_result_and_exactness(deadline, budget, feasible, exact):
    verdict = check_feasibility(Profile(deadline, budget))
    assert (verdict.feasible, verdict.exact) == (feasible, exact)


def test_default_candidate_counts_for_quadratic_deadline():
    forecast = Forecast(Schedule(Profile("i^2")))
    assert [forecast.find_first_candidate_epoch(n).epoch for n in (2, 3, 4, 5)] == [16, 81, 256, 625]
    assert forecast.find_first_candidate_epoch(2).first_round == 226
    assert forecast.find_first_delta_below_one().first_round == 26
    assert forecast.find_first_candidate_epoch(100) is None


@pytest.mark.parametrize("budget", ["t^-0.25", None])
def test_budget_start_round_matches_direct_summation(budget):
    epochs = [isqrt(t - 1) + 1 for t in range(1, 100_000)]
    expected = accumulate(min(1, 8.1 / (2 * m - 1)) for m in epochs)
    budget_counts = (t**0.75 if budget else (t * m) ** 0.5 for t, m in enumerate(epochs, 1))
    rounds_over_budget = [
        t
        for t, (expected_count, max_count) in enumerate(zip(expected, budget_counts, strict=True), 1)
        if expected_count > max_count
    ]
    assert (
        Forecast(Schedule(Profile("i^2", budget), 8.1, 1)).find_first_round_within_budget()
        == rounds_over_budget[-1] + 1
    )


def test_dilation_follows_lemma_2():
    dilation, deadline = Dilation(Profile("i^2")), Deadline("i^(5/3)")
    assert (dilation.profile.deadline.text, dilation.profile.budget_formula.text) == ("i^(5/3)", "t^-(13/40)")
    assert check_feasibility(dilation.profile).feasible
    for n in range(1, 200):
        assert dilation.count_ranks_at_risk(n) == max(j for j in range(n + 1) if j * j < deadline(n))
        assert dilation.compute_tau(n) == min(i for i in range(1, n + 2) if deadline(i) > n)
