"""Each study can return each verdict, depending on the measurements of its cases and its controls."""

import math

import pytest

from timelygen.engine import Generator, InputError, RuleBroken
from timelygen.engine.studies import STUDIES
from timelygen.engine.studies.golden_ratio import find_sustained_density_round, format_delay
from timelygen.engine.studies.report import Outcome
from timelygen.engine.sweeps.task import measure_run


class FirstLanguageGenerator(Generator):
    """Always outputs from position 1. In a chain family that is L^∞, so it is dense and inconsistent."""

    def step(self, turn):
        return turn.first_unused(turn.family[1])


class HighRankGenerator(Generator):
    """Consistent, but outputs only strings of rank at least 100·t."""

    def start(self, turn):
        self.box = turn.blackbox("patient-noisy")

    def step(self, turn):
        return turn.first_unused(self.box.generator.focus.language, from_rank=100 * turn.round)


class RaisingGenerator(Generator):
    def step(self, turn):
        raise KeyError("injected")


MEASURES_BY_RUN = {}
"""The controls of a study are the same games in many tests."""
SHORT_HORIZONS = {
    "timely": (10_000, {"deadline": "i^1.75"}),
    "partial": (10_000, {"data.alpha": 0.25, "deadline": "i^1.5"}),
    "contamination": (10_000, {"deadline": "i^1.75"}),
}


def run_study(name, round_count, overrides=None, seed=7):
    study = STUDIES[name]
    sweep = study.build_sweep({"rounds": round_count, "seed": seed, **(overrides or {})}, seeds=1)
    measures = {}
    for run in sweep.list_runs():
        if (key := (run.key, run.sample_rounds)) not in MEASURES_BY_RUN:
            MEASURES_BY_RUN[key] = measure_run(run)
        measures[run.key] = MEASURES_BY_RUN[key]
    return study.build_report(sweep, sweep.build_rows(measures))


def get_criteria(report, outcome):
    return {
        criterion
        for case_result in report.case_results
        for criterion, result in case_result.criteria.items()
        if result.outcome is outcome
    }


@pytest.mark.parametrize(
    ("name", "round_count", "overrides"),
    [
        ("collapse", 10_000, {"deadline": "i"}),
        ("linear", 66_000, {"deadline": "4*i"}),
        ("barrier", 50_000, {"deadline": "i^1.5"}),
        ("timely", 20_000, {"deadline": "i^1.75"}),
        ("upper", 20_000, {}),
        ("partial", *SHORT_HORIZONS["partial"]),
        ("contamination", 30_000, {"deadline": "i^1.75", "generator.boost": 1.5}),
    ],
)
def test_default_generator_yields_agrees_and_controls_fail(name, round_count, overrides):
    report = run_study(name, round_count, overrides)
    assert report.verdict is Outcome.AGREES
    assert [control.result.outcome for control in report.control_results] == [Outcome.DISAGREES] * 2
    plotted_labels = {series.label for plot in report.plots for series in plot.series if series.is_control}
    assert plotted_labels == {f"control: {control.label}" for control in report.control_results}


@pytest.mark.parametrize(
    ("name", "blackbox"),
    [("timely", "patient"), ("partial", "patient-partial"), ("contamination", "patient-noisy")],
)
def test_bare_blackbox_yields_disagrees(name, blackbox):
    round_count, overrides = SHORT_HORIZONS[name]
    report = run_study(name, round_count, overrides | {"generator": blackbox})
    assert report.verdict is Outcome.DISAGREES
    assert any("at least" in criterion for criterion in get_criteria(report, Outcome.DISAGREES))


@pytest.mark.parametrize("position", [1, 2, 3, 1001])  # the two targets, and a low and a high level
@pytest.mark.parametrize("name", SHORT_HORIZONS)
def test_fixed_generator_yields_disagrees(name, position):
    round_count, overrides = SHORT_HORIZONS[name]
    generator = {"kind": "fixed", "position": position}
    assert run_study(name, round_count, overrides | {"generator": generator}).verdict is Outcome.DISAGREES


@pytest.mark.parametrize("name", SHORT_HORIZONS)
def test_cases_vary_the_target(name):
    assert {point.scenario.target for point in STUDIES[name].build_sweep().points} == {1, 2}


def test_passing_control_yields_no_verdict():
    report = run_study("timely", 10_000, {"deadline": "i^2", "adversary": "greedy", "target": 1})
    assert {case_result.verdict for case_result in report.case_results} == {Outcome.AGREES}
    assert report.verdict is Outcome.NO_VERDICT


def test_inconclusive_control_yields_too_short():
    report = run_study("linear", 10_000, {"deadline": "4*i"})  # its control at i^2 settles 100 ranks
    assert {case_result.verdict for case_result in report.case_results} == {Outcome.AGREES}
    assert report.verdict is Outcome.TOO_SHORT


def test_controls_take_game_overrides_but_not_generator_overrides():
    overrides = {"generator": "sbg", "generator.boost": 3, "deadline": "i^3"}
    scenarios = [point.scenario for point in STUDIES["partial"].build_sweep(overrides).points[-2:]]
    assert [(scenario.generator, scenario.deadline) for scenario in scenarios] == [
        ({"kind": "patient-partial"}, "i^3"),
        ({"kind": "fixed", "position": 1}, "i^3"),
    ]


def test_golden_measures_delays_and_yields_no_verdict():
    report = run_study("golden", 2_500, {"generator.boost": 3})
    assert report.verdict is Outcome.NO_VERDICT
    assert [control.result.outcome for control in report.control_results] == [Outcome.DISAGREES] * 2
    delays = {
        (case_result.case["generator"], int(case_result.case["s"])): [
            case_result.measures[name].mean for name in ("K first tried", "μ sustained")
        ]
        for case_result in report.case_results
    }
    # With C(m) = m and D(i) = i², position 11 becomes a candidate in round 101.
    assert 101 <= delays["sbg, C = m", 11][0] < delays["sbg, C = m", 11][1]
    assert all(map(math.isnan, delays["sbg", 11]))
    assert delays["probing", 3][0] < delays["probing", 5][0] < delays["probing", 5][1]


@pytest.mark.parametrize(
    ("densities", "expected"),
    [
        ([0.5, 0.5, 0.5, 0.5], 10),
        ([0.5, 0.4, 0.5, 0.5], 40),
        ([None, 0.45, 0.5, 0.5], 20),
        ([0.5, 0.5, 0.4, 0.5], None),
        ([0.5, 0.5, 0.5, 0.4], None),
    ],
)
def test_sustained_density_must_last_for_half_of_the_run(densities, expected):
    rows = [{"round": t, "mu": mu} for t, mu in zip((10, 20, 40, 80), densities, strict=True)]
    assert find_sustained_density_round(rows) == expected


def test_delay_is_not_averaged_over_a_subset_of_the_seeds():
    assert format_delay([10, None, 30]) == "in 2 of 3 seeds"


@pytest.mark.parametrize(
    ("name", "round_count", "overrides", "failed_criterion"),
    [
        ("collapse", 5_000, {"generator": FirstLanguageGenerator, "deadline": "i"}, "low points"),
        ("linear", 5_000, {"generator": FirstLanguageGenerator}, "vanishing speculation"),
        ("barrier", 70_000, {"generator": FirstLanguageGenerator}, "for β < 0"),
        ("barrier", 70_000, {"generator": "km"}, "for β > 0, μ"),
        ("timely", 10_000, {"generator": "patient", "deadline": "i^1.75"}, "union"),
        ("timely", 10_000, {"generator": FirstLanguageGenerator, "deadline": "i^1.75"}, "budget"),
        ("upper", 10_000, {"generator": "gcg-printed"}, "hallucinations stop"),
        ("upper", 10_000, {"generator": "km"}, "peaks"),
        ("partial", 2_000, {"generator": HighRankGenerator, **SHORT_HORIZONS["partial"][1]}, "at least α/2"),
        ("contamination", 10_000, {"generator.blackbox": "patient"}, "budget"),
    ],
)
def test_generator_that_violates_a_criterion_yields_disagrees(name, round_count, overrides, failed_criterion):
    report = run_study(name, round_count, overrides)
    assert report.verdict is Outcome.DISAGREES
    assert any(failed_criterion in criterion for criterion in get_criteria(report, Outcome.DISAGREES))


@pytest.mark.parametrize("round_count", [1, 200])
@pytest.mark.parametrize("name", [name for name in STUDIES if name != "golden"])
def test_short_horizon_yields_too_short(name, round_count):
    report = run_study(name, round_count)
    assert report.verdict is Outcome.TOO_SHORT
    assert not get_criteria(report, Outcome.AGREES)


def test_decreasing_rate_above_the_budget_yields_too_short():
    report = run_study("timely", 20_000, {"generator.boost": 10, "deadline": "i^1.9", "adversary": "chain"})
    assert report.verdict is Outcome.TOO_SHORT
    assert get_criteria(report, Outcome.TOO_SHORT) == {"H is within the budget"}


def test_linear_study_agrees_for_km():
    assert run_study("linear", 66_000, {"generator": "km", "deadline": "4*i"}).verdict is Outcome.AGREES


def test_generator_exception_raises_instead_of_a_verdict():
    with pytest.raises(RuleBroken, match=r"no verdict.*injected"):
        run_study("upper", 100, {"generator": RaisingGenerator})


def test_override_replaces_a_varied_key_and_rejects_a_fixed_key():
    for key in ("generator", "Generator"):
        assert len(STUDIES["collapse"].build_sweep({key: "gcg"}).points) == 3 + 2  # cases and controls
    for key in ("generator.boost", "Generator.BOOST"):
        with pytest.raises(InputError, match=r"(?i)cannot override generator\.boost"):
            STUDIES["barrier"].build_sweep({key: 3})
