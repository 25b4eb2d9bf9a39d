"""A file in the working directory that has the name of a gallery scenario."""

import json
from pathlib import Path

import pytest

from timelygen.engine import InputError
from timelygen.replays import gallery
from timelygen.tui.cli.main import run_command_line

SCENARIO = """
title = "Local file"
rounds = 7
family = "multiples"
adversary = "ordered"
generator = "plugin.py:Custom"
"""
PLUGIN = """
from timelygen.engine import SBG
open("executed", "w").close()
class Custom(SBG): pass
"""


@pytest.fixture(autouse=True)
def _create_shadowing_files(_use_temporary_directory):
    for name in (*gallery.list_names(), "First_Lesson", "custom"):
        Path(name).write_text(SCENARIO)
    Path("plugin.py").write_text(PLUGIN)


@pytest.mark.parametrize(
    "command_line", ["", "list gallery", "run first-lesson", "run First_Lesson", "profile first-lesson"]
)
def test_gallery_name_never_loads_the_file(command_line, capsys, monkeypatch):
    monkeypatch.setattr(gallery, "DEMO_PAIR", ("first-lesson", "printed-gcg"))
    assert run_command_line(command_line.split()) == 0
    assert "Local file" not in capsys.readouterr().out
    assert not Path("executed").exists()


def test_ambiguous_name_prints_the_path_that_selects_the_file(capsys):
    assert run_command_line(["run", "first-lesson", "--json"]) == 0
    captured = capsys.readouterr()
    assert json.loads(captured.out)["rounds"] == 60
    assert "pass ./first-lesson to use the file" in captured.err


@pytest.mark.parametrize("name", ["./first-lesson", "custom"])
def test_explicit_path_loads_the_file(name, capsys):
    assert run_command_line(["run", name, "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["rounds"] == 7
    assert Path("executed").exists()


def test_load_distinguishes_names_from_paths():
    assert [gallery.load(name).rounds for name in ("first-lesson", Path("first-lesson"))] == [60, 7]


@pytest.mark.parametrize("name", ["custom", "./first-lesson"])
def test_load_builtin_rejects_files(name):
    with pytest.raises(InputError, match="unknown gallery scenario"):
        gallery.load_builtin(name)
