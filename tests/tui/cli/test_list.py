"""`timelygen list`."""

import tomllib

from support.command_output import get_output
from timelygen.engine.scenarios.registry import ROLES
from timelygen.replays import gallery
from timelygen.tui.cli.main import run_command_line


def test_list_includes_every_gallery_and_registry_entry(capsys):
    tokens = get_output(capsys, "list").split()
    assert {*gallery.list_names(), *(kind for role in ROLES.values() for kind in role)} <= set(tokens)


def test_list_prints_options_and_guarantees(capsys):
    entry = get_output(capsys, "list", "Patient_Partial")
    assert 'patience = "2^k"' in entry and "eventually consistent, on total or partial data" in entry
    options = 'growth = "exponential", limit_at = 1, keep = "first" (or "last" or "middle"), twin = false'
    assert options in get_output(capsys, "list", "blocks")
    assert "greedy" not in get_output(capsys, "list", "families")


def test_list_prints_a_gallery_scenario_as_valid_toml(capsys):
    assert run_command_line(["list", "first-lesson"]) == 0
    assert tomllib.loads(capsys.readouterr().out)["rounds"] == 60


def test_list_suggests_the_closest_name(capsys):
    assert run_command_line(["list", "sgb"]) == 2
    assert "did you mean 'sbg'" in capsys.readouterr().err
