"""The `compare` command."""

import json
from pathlib import Path

import pytest

from support.plugin_sources import write_plugin
from support.sweep_helpers import FAILING_PLUGIN, patch_sweep_execution, write_file, write_position_plugin
from timelygen.replays import Trace
from timelygen.tui.cli.main import run_command_line


@pytest.fixture(autouse=True)
def executed_runs(monkeypatch):
    return patch_sweep_execution(monkeypatch)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("km", "at least two generators"),
        ("km sgb", "did you mean 'sbg'"),
        ("km missing.py:Mine", "missing.py"),
        ("km person", "interactive"),
        ("km {kind=sbg}", "inline table"),
        ('km {kind="sbg",bost=2}', "did you mean 'boost'"),
        ("km sbg --rounds 0", "at least one round"),
        ("km sbg --seeds 0", "at least one seed"),
        ("km sbg --table html", "markdown or latex"),
        ("km sbg --table latex --json", "mutually exclusive"),
        ("km sbg --figure a.bmp", "ends in .png"),
    ],
)
def test_invalid_arguments_exit_with_2(capsys, arguments, message):
    assert run_command_line(["compare", *arguments.split()]) == 2
    assert message in capsys.readouterr().err
    assert not list(Path().iterdir())


def test_csv_file_resumes_and_replays(capsys, executed_runs):
    write_file(
        "games/a.toml", 'family = "tails"\nadversary = "ordered"\n[generator]\nkind = "sbg"\nboost = 0'
    )
    plugin = write_position_plugin("code/mine.py", 1)
    arguments = ["compare", plugin, "--json", '{kind="sbg", boost=2}', "--rounds", "200", "-o", "runs.csv"]
    arguments += ["--scenario", "games/a.toml", "--scenario", "mode-collapse", "--seeds"]
    assert run_command_line([*arguments, "1"]) == 0
    generators = json.loads(capsys.readouterr().out)["generators"]
    assert [entry["name"] for entry in generators] == [plugin, "sbg(boost=2)"]
    assert run_command_line([*arguments, "2"]) == 0
    assert len(executed_runs) == len({run.key for run in executed_runs}) == 8
    assert run_command_line(["sweep", "runs.csv", "--replay", "3", "--allow-code", "-o", "a.tgtrace"]) == 0
    with Trace("a.tgtrace") as trace:
        assert trace.summary().mu == generators[0]["scenarios"][1]["mu"]


def test_refusal_is_marked_and_exits_with_0(capsys):
    source = "class Refusing(Generator):\n    def start(self, turn): raise InputError('words only')"
    write_plugin(".", source, name="words.py")
    command = "compare km words.py:Refusing --rounds 50 --scenario mode-collapse --figure a.svg"
    assert run_command_line(command.split()) == 0
    assert "words.py:Refusing in mode-collapse: refused in 3 of 3 runs: words only" in capsys.readouterr().out
    assert "Pareto front" in Path("a.svg").read_text()


def test_crash_is_marked_and_exits_with_1(capsys):
    write_file("mine.py", FAILING_PLUGIN)
    assert run_command_line(["compare", "km", "mine.py:Failing", "--rounds", "300", "--seeds", "1"]) == 1
    output = capsys.readouterr().out
    assert "mine.py:Failing *" in output and "round 300" in output and "\x1b" not in output
