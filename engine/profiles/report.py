"""The numbers that explain a profile before a run, as JSON-compatible dictionaries."""

from dataclasses import asdict
from typing import Any

from ..common.limits import MAX_ROUNDS
from .feasibility import check_feasibility
from .forecast import Dilation, Forecast
from .profile import Profile
from .schedule import Schedule

SAMPLE_EPOCHS = tuple(4**exponent for exponent in range(12))
SAMPLE_RANKS = (2, 10, 100, 1000, 10_000)
SAMPLE_ROUNDS = (10**2, 10**4, 10**6, 10**8)


def summarize_feasibility(profile: Profile) -> dict[str, Any]:
    """Return whether `profile` satisfies each condition of Definition 2."""
    result = check_feasibility(profile)
    return {"feasible": result.feasible, **asdict(result)}


def summarize_schedule(schedule: Schedule, target_position: int) -> dict[str, Any]:
    """Return Algorithm 1's rates in sample epochs, and the first epoch with `target_position` ≤ C(m)."""
    forecast = Forecast(schedule)
    thresholds = {
        "first_below_one": forecast.find_first_delta_below_one(),
        "first_with_target": forecast.find_first_candidate_epoch(target_position),
    }
    epochs = {*SAMPLE_EPOCHS, *(threshold.epoch for threshold in thresholds.values() if threshold)}
    return {
        "position": target_position,
        "horizon": forecast.horizon,
        "epochs": [asdict(forecast.get_epoch(m)) for m in sorted(epochs) if m <= forecast.epoch_count],
        **{key: threshold and asdict(threshold) for key, threshold in thresholds.items()},
        "within_budget_from": forecast.find_first_round_within_budget(),
    }


def summarize_dilation(profile: Profile) -> dict[str, Any]:
    """Return Lemma 2's dilation of `profile`, with samples of r(i) and τ(t)."""
    dilation = Dilation(profile)
    dilated = dilation.profile
    return {
        "deadline": dilated.deadline.text,
        "budget": dilated.budget_formula and dilated.budget_formula.text,
        "r": {i: dilation.count_ranks_at_risk(i) for i in SAMPLE_RANKS if dilated.deadline(i) <= MAX_ROUNDS},
        "tau": {t: dilation.compute_tau(t) for t in SAMPLE_ROUNDS},
    }
