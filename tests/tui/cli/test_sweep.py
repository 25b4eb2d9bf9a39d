"""The `sweep` command."""

import csv
import json
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from support.sweep_helpers import FAILING_PLUGIN, patch_sweep_execution, write_position_plugin
from timelygen.engine.sweeps.execution import execute_runs
from timelygen.engine.sweeps.task import SUMMARY_MEASURES
from timelygen.replays import Trace
from timelygen.replays.files import lock_file
from timelygen.tui.cli.commands.sweep import split_values
from timelygen.tui.cli.main import run_command_line

SWEEP_COMMAND = [
    "sweep",
    "sparse-hallucination",
    "--rounds",
    "600",
    "--grid",
    "generator.kind=km,sbg",
    "--at",
    "99,600",
]
RELEASED_CSV = Path(__file__).parent / "fixtures" / "sweep-0.2.0.csv"


@pytest.fixture(autouse=True)
def executed_runs(monkeypatch):
    return patch_sweep_execution(monkeypatch)


def read_rows(name):
    return list(csv.DictReader(Path(name).read_text().splitlines()))


def test_row_matches_run_json_and_replayed_trace(capsys):
    assert run_command_line([*SWEEP_COMMAND, "--seeds", "3", "-o", "a.csv"]) == 0
    assert "±" in capsys.readouterr().out.splitlines()[5]
    rows = read_rows("a.csv")
    assert [row["row"] for row in rows] == [str(n) for n in range(1, 13)]
    assert run_command_line(["run", "sparse-hallucination", "--rounds", "600", "--seed", "2", "--json"]) == 0
    run_summary = json.loads(capsys.readouterr().out)
    assert run_command_line(["sweep", "a.csv", "--replay", "12", "-o", "row.tgtrace"]) == 0
    with Trace("row.tgtrace") as trace:
        summary = trace.summary().as_dict()
    assert summary.keys() - {"target", "strayed", "remarks", "ending"} == set(SUMMARY_MEASURES)
    for field in SUMMARY_MEASURES:
        assert json.loads(rows[11][field] or "null") == summary[field] == run_summary[field]


@pytest.mark.parametrize("fraction", [0.0, 0.45, 0.8, 0.99])
def test_truncated_csv_resumes_to_identical_bytes(executed_runs, fraction):
    command = [*SWEEP_COMMAND, "--seeds", "3", "-o", "a.csv"]
    run_command_line(command)
    complete_content = Path("a.csv").read_bytes()
    header_length = complete_content.index(b"\n") + 1
    Path("a.csv").write_bytes(
        truncated_content := complete_content[
            : header_length + int(fraction * (len(complete_content) - header_length))
        ]
    )
    executed_runs.clear()
    assert run_command_line(command) == 0
    assert Path("a.csv").read_bytes() == complete_content
    assert len(executed_runs) == 6 - (truncated_content.count(b"\n") - 1) // 2


def test_additional_seeds_extend_default_csv(executed_runs):
    run_command_line([*SWEEP_COMMAND, "--seeds", "1"])
    run_command_line([*SWEEP_COMMAND, "--seeds", "3"])
    (default_path,) = Path().glob("*.csv")
    assert len(executed_runs) == 6
    run_command_line([*SWEEP_COMMAND, "--seeds", "3", "-o", "expected"])
    assert default_path.read_bytes() == Path("expected").read_bytes()


@pytest.mark.parametrize(
    "change",
    [["--seeds", "1"], ["--seeds", "2", "--set", "deadline=i^3"], ["--seeds", "2", "--grid", "target=1"]],
)
def test_csv_of_different_sweep_is_rejected_unchanged(capsys, change):
    run_command_line([*SWEEP_COMMAND, "--seeds", "2", "-o", "a.csv"])
    original_content = Path("a.csv").read_bytes()
    assert run_command_line([*SWEEP_COMMAND, *change, "-o", "a.csv"]) == 2
    assert "--force" in capsys.readouterr().err
    assert Path("a.csv").read_bytes() == original_content
    assert run_command_line([*SWEEP_COMMAND, *change, "-o", "a.csv", "--force"]) == 0
    assert Path("a.csv").read_bytes() != original_content


@pytest.mark.parametrize("content", [b"", b"notes", b"a,b\n1,2\n", b"\xff\x00\n"])
def test_file_of_other_format_is_not_modified(content):
    Path("a.csv").write_bytes(content)
    assert run_command_line([*SWEEP_COMMAND, "-o", "a.csv"]) == 2
    assert run_command_line(["sweep", "a.csv", "--replay", "1", "-o", "row.tgtrace"]) == 2
    assert Path("a.csv").read_bytes() == content


@pytest.mark.parametrize("line_break", ["\r\n", "\r", "\n \n"])
def test_csv_saved_by_a_spreadsheet_replays_and_resumes(line_break):
    command = [*SWEEP_COMMAND, "--seeds", "1", "-o", "a.csv"]
    run_command_line(command)
    original_text = Path("a.csv").read_text()
    Path("a.csv").write_text(line_break.join(original_text.replace(",true,", ",TRUE,").splitlines()))
    assert run_command_line(["sweep", "a.csv", "--replay", "4", "-o", "row.tgtrace"]) == 0
    assert run_command_line(command) == 0
    assert Path("a.csv").read_text() == original_text


def test_locked_csv_is_rejected(capsys):
    run_command_line([*SWEEP_COMMAND, "--seeds", "1", "-o", "a.csv"])
    with lock_file(Path("a.csv")):
        assert run_command_line([*SWEEP_COMMAND, "--seeds", "2", "-o", "a.csv", "--force"]) == 2
    assert "another run is writing" in capsys.readouterr().err


def test_failed_runs_are_reported_and_retried(capsys, executed_runs):
    Path("my.py").write_text(FAILING_PLUGIN)
    command = [
        *SWEEP_COMMAND[:5],
        "generator=km,my.py:Failing",
        "--at",
        "99,600",
        "--seeds",
        "1",
        "-o",
        "a.csv",
    ]
    assert run_command_line(command) == 1
    stderr = capsys.readouterr().err
    assert (
        "round 300" in stderr
        and "my.py:7" in stderr
        and "1 of 2 runs failed" in stderr
        and "\x1b" not in stderr
    )
    assert [(row["complete"], bool(row["mu"])) for row in read_rows("a.csv")] == [
        *[("true", True)] * 2,
        ("false", True),
        ("false", False),
    ]
    assert run_command_line(["sweep", "a.csv", "--replay", "4", "-o", "row.tgtrace"]) == 2
    assert "--allow-code" in capsys.readouterr().err
    assert run_command_line(["sweep", "a.csv", "--replay", "4", "-o", "row.tgtrace", "--allow-code"]) == 0
    with Trace("row.tgtrace") as trace:
        assert trace.rounds == 299
    Path("my.py").write_text(FAILING_PLUGIN.replace("300", "0"))
    executed_runs.clear()
    assert run_command_line(command) == 0
    assert len(executed_runs) == 1


def test_replay_requires_allow_code_for_plugins():
    run_command_line([*SWEEP_COMMAND, "--seeds", "1", "-o", "a.csv"])
    Path("marker.py").write_text("open('ran', 'w')")
    Path("a.csv").write_text(Path("a.csv").read_text().replace('""km""', '""marker.py:X""'))
    assert run_command_line(["sweep", "a.csv", "--replay", "1", "-o", "row.tgtrace"]) == 2
    assert not Path("ran").exists()


def test_formula_cells_are_escaped():
    assert (
        run_command_line([*SWEEP_COMMAND[:4], "--seeds", "1", "--grid", "title==1+1,@x,-y,+z", "-o", "a.csv"])
        == 0
    )
    assert [row["title"] for row in read_rows("a.csv")] == ["'=1+1", "'@x", "'-y", "'+z"]


def test_split_values_ignores_commas_in_brackets_and_quotes():
    text = """max(i,2), [1,2] ,{a=1,b=[2,3]},"x,\\",y",'p,q'"""
    assert split_values(text) == ["max(i,2)", "[1,2]", "{a=1,b=[2,3]}", '"x,\\",y"', "'p,q'"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([*SWEEP_COMMAND, "--seeds", "0"], "at least one seed"),
        ([*SWEEP_COMMAND, "--seeds", "1e9"], "from 1 to 1,000,000"),
        ([*SWEEP_COMMAND, "--jobs", "0"], "at least one job"),
        ([*SWEEP_COMMAND, "--scheduler", " "], "empty"),
        ([*SWEEP_COMMAND, "--grid", "dedline=i"], "did you mean 'deadline'"),
        ([*SWEEP_COMMAND, "--grid", "target=1,,2"], "no empty value"),
        ([*SWEEP_COMMAND, "--grid", "generator.kind=gcg"], "twice"),
        ([*SWEEP_COMMAND, "--grid", "seed=1,2"], "--seeds"),
        ([*SWEEP_COMMAND, "--at", "601"], "has 600 rounds"),
        ([*SWEEP_COMMAND, "--at", "1,000"], "comma separates"),
        ([*SWEEP_COMMAND, "-o", "."], "not a regular file"),
        (["sweep", "a.csv"], "--replay ROW"),
    ],
)
def test_invalid_arguments_exit_with_2_and_write_no_file(capsys, arguments, message):
    assert run_command_line(arguments) == 2
    assert message in capsys.readouterr().err
    assert not list(Path().iterdir())


def test_sigint_preserves_finished_runs_and_terminates_workers():
    Path("my.py").write_text(
        "import time\nfrom timelygen.engine import SBG\nclass Blocking(SBG):\n"
        "    def step(self, turn):\n        print('blocked')\n        time.sleep(600)\n"
    )
    command = [
        *SWEEP_COMMAND[:5],
        "generator=km,my.py:Blocking",
        "--seeds",
        "1",
        "--jobs",
        "1",
        "-o",
        "a.csv",
    ]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-m", "timelygen.tui", *command], **pipes) as sweep:
        assert sweep.stderr.readline() == "blocked\n"
        time.sleep(0.05)
        sweep.send_signal(signal.SIGINT)
        # The pipes close only when the worker has gone too.
        stdout, stderr = sweep.communicate(timeout=60)
    assert (sweep.returncode, stdout) == (130, "")
    assert "keeps 1 of 2 runs" in stderr and "Traceback" not in stderr
    assert [row["generator"] for row in read_rows("a.csv")] == ["km"]


def test_distinct_remarks_are_printed_once_and_preserved_on_resume(capsys):
    command = [
        "sweep",
        "mode-collapse",
        "--rounds",
        "50",
        "--set",
        "generator=km",
        "--set",
        "adversary=ordered",
        "--grid",
        "data.alpha=1,0.5",
        "-o",
        "a.csv",
    ]
    for seed_count in ("1", "2"):
        assert run_command_line([*command, "--seeds", seed_count]) == 0
        assert capsys.readouterr().out.count("outside the guarantee of km") == 1
    assert ["outside the guarantee" in row["remarks"] for row in read_rows("a.csv")] == [
        False,
        False,
        True,
        True,
    ]


def test_released_csv_replays_and_is_not_modified_by_resume(capsys):
    shutil.copy(RELEASED_CSV, "a.csv")
    write_position_plugin("plugin.py", "3")
    replay = ["sweep", "a.csv", "--allow-code", "--force", "-o", "row.tgtrace", "--replay"]
    for row in read_rows("a.csv"):
        assert run_command_line([*replay, row["row"]]) == 0
        with Trace("row.tgtrace") as trace:
            assert trace.summary().hallucinations == int(row["hallucinations"])
    assert "runs the current plugin.py:Fixed" in capsys.readouterr().err
    write_position_plugin("plugin.py", "2")
    assert run_command_line([*replay, "3"]) == 1
    assert "the replay differs from row 3" in capsys.readouterr().err
    assert run_command_line([*SWEEP_COMMAND, "-o", "a.csv"]) == 2
    assert "earlier release" in capsys.readouterr().err
    assert Path("a.csv").read_bytes() == RELEASED_CSV.read_bytes()


@pytest.mark.parametrize("input_name", ["game.toml", "link.toml", "script.txt"])
def test_output_path_equal_to_input_is_rejected(capsys, input_name):
    Path("script.txt").write_text("1\n2\n")
    Path("game.toml").write_text(
        "family = 'multiples'\ngenerator = 'km'\nadversary = { kind = 'script', file = 'script.txt' }"
    )
    Path("link.toml").symlink_to("game.toml")
    original_content = Path(input_name).read_bytes()
    assert run_command_line(["sweep", "game.toml", "-o", input_name, "--force"]) == 2
    assert "it is the input file" in capsys.readouterr().err
    assert Path(input_name).read_bytes() == original_content


def test_replay_does_not_overwrite_its_csv():
    run_command_line([*SWEEP_COMMAND, "--seeds", "1", "-o", "a.csv"])
    assert run_command_line(["sweep", "a.csv", "--replay", "1", "-o", "a.csv", "--force"]) == 2
    assert len(read_rows("a.csv")) == 4


def test_data_file_read_in_step_is_an_input_of_its_rows(capsys, monkeypatch):
    monkeypatch.setattr("timelygen.engine.sweeps.sweep.execute_runs", execute_runs)
    write_position_plugin(
        "code/plugin.py", "int(open('position.txt').read())", "os.chdir(os.path.dirname(__file__))"
    )
    (data_path := Path("code/position.txt")).write_text("2")
    command = [*SWEEP_COMMAND[:4], "--set", "generator=code/plugin.py:Fixed", "--seeds", "1", "-o"]
    assert run_command_line([*command, str(data_path), "--force"]) == 2
    assert data_path.read_text() == "2"
    assert run_command_line([*command, "a.csv"]) == 0
    assert list(json.loads(read_rows("a.csv")[0]["files"])) == ["plugin.py", "position.txt"]
    assert run_command_line([*command, "a.csv"]) == 0
    assert "1 of 1 runs were there already" in capsys.readouterr().err
    data_path.write_text("3")
    for arguments in ([*command, "a.csv"], ["sweep", "a.csv", "--replay", "1", "--allow-code", "-o", "t"]):
        assert run_command_line(arguments) == 2
        assert "position.txt has changed" in capsys.readouterr().err
