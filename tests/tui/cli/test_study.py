"""The `study` command."""

from functools import partial
from pathlib import Path

import pytest

from support.sweep_helpers import FAILING_PLUGIN, patch_sweep_execution
from timelygen.engine.studies import STUDIES, criteria
from timelygen.engine.studies.curve import Curve
from timelygen.engine.studies.report import CaseResult, Report
from timelygen.engine.sweeps.task import MEASURES
from timelygen.tui.cli.main import run_command_line
from timelygen.tui.cli.reports.study import format_study_report


@pytest.fixture(autouse=True)
def _execute_in_process(monkeypatch):
    patch_sweep_execution(monkeypatch)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["study", "colapse"], "did you mean 'collapse'"),
        (["study", "upper", "--rounds", "0"], "at least one round"),
        (["study", "upper", "--figure", "a.bmp"], "ends in .png"),
        (["study", "upper", "-o", "a.png"], "--figure"),
    ],
)
def test_invalid_arguments_exit_with_2_and_write_no_file(capsys, arguments, message):
    assert run_command_line(arguments) == 2
    assert message in capsys.readouterr().err
    assert not list(Path().iterdir())


def test_study_prints_report_and_writes_csv_and_figure(capsys):
    command = ["study", "upper", "--rounds", "1e4", "--figure", "f.png", "-o", "a.csv"]
    assert run_command_line(command) == 0
    stdout = capsys.readouterr().out
    assert all(text in stdout for text in ("Theorem 4.", "peak μ", "└──", "Verdict: agrees"))
    assert "control accurate: fails" in stdout
    assert Path("f.png").read_bytes().startswith(b"\x89PNG")
    assert run_command_line(["sweep", "a.csv", "--replay", "1", "-o", "row.tgtrace"]) == 0
    assert run_command_line(command) == 2
    assert "delete it to resume from a.csv, or pass --force" in capsys.readouterr().err


def test_disagreement_or_failed_run_exits_with_1(capsys):
    assert run_command_line(["study", "upper", "--rounds", "1e4", "--set", "generator=gcg-printed"]) == 1
    assert "Verdict: disagrees" in capsys.readouterr().out
    Path("my.py").write_text(FAILING_PLUGIN)
    command = "study upper --rounds 1e3 --set generator=my.py:Failing --figure f.svg"
    assert run_command_line(command.split()) == 1
    assert "no verdict" in capsys.readouterr().err
    assert [path.name for path in Path().iterdir() if path.is_file()] == ["my.py"]


def test_passing_control_exits_with_1_and_prints_no_verdict(capsys):
    command = "study timely --rounds 1e4 --seeds 1 --set deadline=i^2 --set adversary=greedy"
    assert run_command_line(command.split()) == 1
    stdout = capsys.readouterr().out
    assert "control patient: PASSES" in stdout and "No verdict: a control passes" in stdout
    assert "Verdict:" not in stdout


@pytest.mark.parametrize(
    ("check", "measure", "samples"),
    [
        (partial(criteria.check_density_limit, measure="mu", limit=0.5), "mu", (0.46, 0.5)),
        (
            partial(criteria.check_density_limit, measure="mu", limit=0.5, is_two_sided=True),
            "mu",
            (0.54, 0.545),
        ),
        (criteria.check_within_budget, "hallucination_rate", (0.08, 0.09)),
        (
            partial(criteria.check_above_barrier, rate="hallucination_rate"),
            "hallucination_rate",
            (0.02, 0.03),
        ),
    ],
)
def test_interval_that_contains_the_threshold_suggests_more_seeds(check, measure, samples):
    study = STUDIES["timely"]
    sweep = study.build_sweep({"rounds": 10_000}, seeds=2)  # the barrier is 0.01, and the budget is 0.1
    row = dict.fromkeys(MEASURES) | {"game": "", "round": 10_000, "settled": 100}
    rows = [row | {"seed": seed, measure: sample} for seed, sample in enumerate(samples)]
    report = Report([CaseResult({}, {}, {"criterion": check(Curve({}, sweep.scenario, rows))})], [], [])
    text = " ".join(format_study_report(study, sweep, report, "").split())
    assert text.endswith("Verdict: too few seeds to tell. Try more seeds, such as --seeds 8.")


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", ["linear", "barrier", "contamination", "golden"])
def test_figure_is_written_for_minimal_horizon(capsys, name):
    assert run_command_line(["study", name, "--rounds", "3", "--seeds", "2", "--figure", "f.svg"]) == 0
    expected = "No verdict: this study is a measurement" if name == "golden" else "Try a longer horizon"
    assert expected in capsys.readouterr().out
    assert b"<svg" in Path("f.svg").read_bytes()
