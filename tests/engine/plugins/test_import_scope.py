"""A plug-in imports what a script in its directory would import, with new module state in each game."""

import importlib
import os
import statistics
import sys
from importlib.machinery import EXTENSION_SUFFIXES
from pathlib import Path

import pytest

from support.scenario_factories import build_scenario, play_chunks, play_columns
from support.sweep_helpers import write_file, write_position_plugin
from timelygen.engine import Game, InputError, make_scenario
from timelygen.engine.plugins.importer import unload_plugins


@pytest.fixture(autouse=True)
def _unload_after_test():
    yield
    unload_plugins()


def get_first_output(kind):
    """Return the first output, which equals the position that the generator `kind` chooses."""
    return play_columns(build_scenario(generator=kind, rounds=1))["output"][0]


@pytest.mark.parametrize(
    ("helper_path", "statement"),
    [
        ("statistics.py", "from statistics import POSITION"),
        ("colorsys.py", "from colorsys import POSITION"),
        ("numpy.py", "import numpy; POSITION = numpy.POSITION"),
        ("json/__init__.py", "from json import POSITION"),
        ("helpers/settings.py", "import helpers.settings; POSITION = helpers.settings.POSITION"),
        ("helpers/nested/settings.py", "from helpers.nested.settings import POSITION"),
        ("statistics.py", "import importlib; POSITION = importlib.import_module('statistics').POSITION"),
    ],
)
@pytest.mark.parametrize("location", ["header", "statement"])
def test_helper_takes_precedence_only_for_the_plugin(helper_path, statement, location):
    write_file(helper_path, "POSITION = 7")
    assert get_first_output(write_position_plugin("plugin.py", "POSITION", **{location: statement})) == 7
    assert sys.modules["statistics"] is statistics
    assert not any(
        hasattr(importlib.import_module(name), "POSITION") for name in ("colorsys", "json", "numpy")
    )


def test_builtin_module_and_regular_package_take_precedence_as_in_python():
    write_file("sys.py", "raise AssertionError")
    write_file("json/data.txt", "")
    assert get_first_output(write_position_plugin("plugin.py", "json.loads('7')", "import json")) == 7


@pytest.mark.parametrize(
    ("helper_path", "header", "module_name"),
    [
        ("helper.py", "", "helper"),
        ("helpers/settings.py", "", "helpers.settings"),
        ("lib/helper.py", "sys.path.insert(0, os.path.dirname(__file__) + '/lib')", "helper"),
    ],
)
def test_two_plugins_import_their_respective_helpers_in_step(helper_path, header, module_name):
    kinds = {}
    for position in (7, 9):
        write_file(f"{position}/{helper_path}", f"POSITION = {position}")
        statement = f"from {module_name} import POSITION; turn.note(POSITION)"
        kinds[position] = write_position_plugin(f"{position}/plugin.py", "POSITION", header, statement)
    write_file(
        "7/plugin.py",
        Path("7/plugin.py").read_text()
        + "    def start(self, turn):\n        turn.blackbox('9/plugin.py:Fixed')",
    )
    (chunk,) = play_chunks(Game(build_scenario(generator=kinds[7], rounds=1)))
    assert [chunk.annotations[role].get_note(1) for role in ("generator", "blackbox")] == ["7", "9"]


@pytest.mark.parametrize("helper_path", ["counter.py", "shared/counter.py"])
@pytest.mark.parametrize("is_constructed_in_advance", [False, True])
def test_module_state_does_not_persist_between_games(helper_path, is_constructed_in_advance):
    write_file(helper_path, "calls = []")
    header = "sys.path.insert(0, os.path.abspath('shared'))"
    kind = write_position_plugin(
        "plugin.py", "7 + len(calls)", header, "from counter import calls; calls += [1]"
    )
    games = (Game(build_scenario(generator=kind, rounds=1)) for _ in range(3))
    for game in list(games) if is_constructed_in_advance else games:
        assert play_chunks(game)[0]["output"].tolist() == [8]


def test_helper_imported_by_host_is_neither_shared_nor_unloaded(monkeypatch, tmp_path):
    write_file("host_helper.py", "POSITION = 7")
    monkeypatch.syspath_prepend(tmp_path)
    (module := importlib.import_module("host_helper")).POSITION = 9
    assert get_first_output(write_position_plugin("plugin.py", "POSITION", "from host_helper import *")) == 7
    unload_plugins()
    assert sys.modules.pop("host_helper") is module


def test_helper_class_can_be_unpickled():
    write_file("model.py", "class Model:\n    position = 7")
    header = "import pickle\nmodel = pickle.loads(b'cmodel\\nModel\\n.')"
    assert get_first_output(write_position_plugin("plugin.py", "model.position", header)) == 7


def test_conflicting_extension_module_is_rejected_with_both_paths():
    write_file(filename := f"statistics{EXTENSION_SUFFIXES[0]}", "")
    with pytest.raises(InputError) as error:
        get_first_output(write_position_plugin("plugin.py", "7", "import statistics"))
    assert filename in str(error.value) and statistics.__file__ in str(error.value)


def test_overriding_kind_leaves_process_state_unchanged(tmp_path):
    header = "os.chdir('code'); sys.path.insert(0, os.getcwd()); os.environ['PLUGIN_LOADED'] = '1'"
    search_path = list(sys.path)
    make_scenario(build_scenario(), {"generator": write_position_plugin("code/plugin.py", "7", header)})
    assert (Path.cwd(), sys.path) == (tmp_path, search_path)
    assert "PLUGIN_LOADED" not in os.environ
