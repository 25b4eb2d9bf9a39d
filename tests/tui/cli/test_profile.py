"""`timelygen profile`."""

import json
from pathlib import Path

from support.command_output import get_output
from timelygen.tui.cli.main import run_command_line


def test_profile_reports_feasibility_schedule_and_dilation(capsys):
    text = get_output(capsys, "profile", "greedy-half", "--set", "target=3")
    assert "Feasible (Definition 2; exact)" in text
    assert "stuck at 1 through epoch 5 (round 25)" in text
    assert "candidate from epoch 81 (round 6,401)" in text
    assert "D_pfx(i) = i^(5/3)" in text and "τ(100) = 16" in text


def test_profile_uses_the_generator_options(capsys):
    report = json.loads(get_output(capsys, "profile", "linear-deadline", "--json"))
    assert not report["feasible"] and "refusal" in report["dilation"]
    row = next(row for row in report["sbg"]["epochs"] if row["epoch"] == 256)
    assert (row["candidates"], row["delta"]) == (2, 1 / 8)


def test_profile_reports_deadlines_that_sbg_rejects(capsys):
    assert "sbg requires a finite deadline" in get_output(
        capsys, "profile", "greedy-half", "--set", "deadline=inf"
    )
    assert "not a proof" in get_output(capsys, "profile", "greedy-half", "--set", "deadline=2^i")
    assert run_command_line(["profile", "greedy-half", "--set", "deadline=i-1"]) == 2


def test_plugin_output_does_not_corrupt_the_json(capsys):
    Path("family.py").write_text(
        "from timelygen.engine.families.arithmetic import Multiples\n"
        "print('imported')\n"
        "class Custom(Multiples): pass\n"
    )
    output = get_output(capsys, "profile", "first-lesson", "--set", "family=family.py:Custom", "--json")
    assert json.loads(output)["deadline"] == "3*i"
