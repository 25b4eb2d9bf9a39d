"""The statistics, the built-in suite and the tables of a comparison."""

import math
from statistics import fmean, stdev

import pandas as pd
import pytest

from support.sweep_helpers import patch_sweep_execution
from timelygen.engine import SBG, Generator, InputError, Sweep, averages, compare, make_scenario, play_sync
from timelygen.engine.comparisons.results import find_pareto_front
from timelygen.engine.comparisons.suite import build_comparison_suite

SCENARIOS = {name: build_comparison_suite()[name].replace(rounds=600) for name in ("chain", "greedy")}
T_CRITICAL_VALUE = 4.302653  # 95%, two degrees of freedom


class FirstLanguage(Generator):
    def step(self, turn):
        return turn.first_unused(turn.family[1])


class Unreliable(SBG):
    def __init__(self, failure):
        super().__init__()
        self.failure = failure

    def start(self, turn):
        super().start(turn)
        self.is_chain = "L^" in turn.family[1].name
        if self.is_chain and self.failure != "step":
            raise InputError("no chains") if self.failure == "refusal" else KeyError("bug")

    def step(self, turn):
        if self.is_chain and turn.round == 599:
            raise KeyError("bug")
        return super().step(turn)


@pytest.fixture(autouse=True)
def _execute_in_process(monkeypatch):
    patch_sweep_execution(monkeypatch)


def test_statistics_equal_those_of_direct_runs():
    specs = {"km": "km", "sbg": {"kind": "sbg", "boost": 1}}

    def measure_runs(generator, scenario):
        runs = [
            play_sync(make_scenario(scenario, {"generator": specs[generator], "seed": s})) for s in range(3)
        ]
        return [(run.mu, max(run.hallucination_rate, run.stage_hallucination_rate or 0)) for run in runs]

    runs = {name: [measure_runs(name, game) for game in SCENARIOS.values()] for name in ("km", "sbg")}
    actual = compare(specs, SCENARIOS, seeds=3).as_dict()
    for entry in actual["generators"]:
        densities, rates = ([fmean(run[i] for run in game) for game in runs[entry["name"]]] for i in (0, 1))
        assert (entry["mean_mu"], entry["worst_mu"]) == pytest.approx((fmean(densities), min(densities)))
        assert entry["mean_hallucination_rate"] == pytest.approx(fmean(rates))
        assert entry["worst_hallucination_rate"] == pytest.approx(max(rates))
    [difference] = actual["differences"]
    pairs = list(zip(runs[difference["first"]], runs[difference["second"]], strict=True))
    for index, name in enumerate(("mu", "hallucination_rate")):
        samples = [fmean(a[seed][index] - b[seed][index] for a, b in pairs) for seed in range(3)]
        assert difference[name] == pytest.approx(fmean(samples))
        assert difference[f"{name}_margin"] == pytest.approx(T_CRITICAL_VALUE * stdev(samples) / math.sqrt(3))
    assert difference["hallucination_rate_margin"] > 0


def test_generator_does_not_differ_from_itself():
    comparison = compare(["sbg", "sbg"], SCENARIOS)
    assert [result.name for result in comparison.generators] == ["sbg", "sbg (2)"]
    assert comparison.differences[0].estimate_mean("score") == (0, 0, 3)


def test_builtin_suite_shows_collapse():
    suite = build_comparison_suite()
    scenarios = {name: suite[name] for name in ("chain", "far-target")}
    km, patient, sbg = compare(["km", "patient", "sbg"], scenarios, seeds=1).as_dict()["generators"]
    assert km["scenarios"][0]["mu"] < 0.1 and patient["scenarios"][0]["mu"] < 0.1
    assert sbg["scenarios"][0]["mu"] > 0.9 and sbg["worst_hallucination_rate"] < 0.1
    assert sbg["scenarios"][1]["mu"] < 0.1


def test_generator_that_ignores_the_reveals_ranks_last():
    comparison = compare([FirstLanguage, "km", "patient", "sbg"], seeds=1, rounds=10_000)
    assert comparison.ranking[-1].name == "FirstLanguage"
    assert comparison.ranking[-1].worst_hallucination_rate > 0.9


def test_unfinished_runs_count_as_the_worst_runs():
    generators = {
        failure: {"kind": Unreliable, "failure": failure} for failure in ("refusal", "start", "step")
    }
    comparison = compare(generators | {"sbg": "sbg"}, SCENARIOS, seeds=1)
    assert comparison.ranking[0].name == "sbg"
    for result, status in zip(comparison.generators, ("refused", "failed", "failed"), strict=False):
        assert [pairing.status for pairing in result.pairings] == [status, "played"]
        assert (result.worst_mu, result.worst_hallucination_rate) == (0, 1)
    assert comparison.has_failures and "no chains" in comparison.to_markdown()


def test_pareto_front_omits_dominated_points():
    points = [(0.5, 0.9), (0, 0.1), (0, 0.2), (0.1, 0.9), (0.1, 0.9), (0.05, 0.2)]
    assert find_pareto_front(points) == [(0, 0.2), (0.1, 0.9)]


def test_names_are_escaped_in_every_format():
    comparison = compare({"</script>|a_b&$\\x\n": "km", "[b]": "patient"}, SCENARIOS, seeds=1)
    assert "&lt;/script&gt;|a_b&amp;" in comparison._repr_html_()
    assert r"| &lt;/script&gt;\|a\_b&amp;\$\\x  |" in comparison.to_markdown()
    latex = comparison.to_latex()
    assert r"\textless{}/script\textgreater{}\textbar{}a\_b\&\$\textbackslash{}x  &" in latex
    assert "\n{[}b{]} &" in latex and latex.isascii()


def test_averages_are_labelled_by_grid_values():
    sweep = Sweep(SCENARIOS["chain"], 2, {"generator": ["km", {"kind": "sbg"}], "rounds": [200]}, [100, 200])
    rows = sweep.play()
    frame = pd.DataFrame(sweep.tabulate_averages(rows)).set_index(["generator", "grid.rounds", "round"])
    actual = frame.loc['{"kind": "sbg"}', 200, 100]
    expected = averages(rows)[sweep.points[1].game, 100]["mu"]
    assert len(frame) == 4 and (actual["mu"], actual["mu_margin"], actual["run_count"]) == expected
