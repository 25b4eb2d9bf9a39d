import json

import pytest

from support.scenario_factories import build_scenario, record_trace
from timelygen.tui.cli.main import run_command_line


@pytest.mark.parametrize(
    ("overrides", "exit_code", "expected_text"),
    [
        ({"title": "[/another"}, 0, "agree in all 100 rounds"),
        ({"rounds": 60}, 1, "agree for 60 rounds"),
        ({"forks": [{"round": 41, "adversary": "greedy"}]}, 1, "first differ in round 41, in `revealed`"),
        ({"family": {"kind": "multiples", "twin": True}}, 1, "first differ in round 1,"),
    ],
)
def test_diff_reports_the_first_difference_as_text_and_json(
    overrides, exit_code, expected_text, tmp_path, capsys
):
    a, b = str(tmp_path / "a"), str(tmp_path / "b")
    record_trace(build_scenario(), a).close()
    record_trace(build_scenario(**overrides), b, chunk_rounds=7).close()
    assert run_command_line(["diff", a, b]) == exit_code
    assert expected_text in capsys.readouterr().out
    assert run_command_line(["diff", a, b, "--json"]) == exit_code
    report = json.loads(capsys.readouterr().out)
    assert (report["round"] is None, report["a"]["rounds"]) == (exit_code == 0, 100)
