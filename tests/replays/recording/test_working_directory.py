"""A plug-in's `os.chdir` does not affect the paths that the caller passes."""

import asyncio
from pathlib import Path

import pytest

from support.plugin_sources import MULTIPLES_SOURCE, write_plugin
from support.scenario_factories import build_scenario
from timelygen.replays import record, rescore, resume, verify

CHDIR = "os.chdir(os.path.dirname(__file__))"
GENERATOR_TEMPLATE = """
{on_import}

class ChdirGenerator(Generator):
    def start(self, turn):
        {on_start}

    def step(self, turn):
        {on_step}
        return turn.first_unused(turn.family[1])
"""
FAMILY_SOURCE = f"""
class ChdirFamily(Multiples):
    def language(self, position):
        {CHDIR}
        return super().language(position)
"""


@pytest.fixture
def plugin_directory(tmp_path):
    (directory := tmp_path / "plugins").mkdir()
    return directory


@pytest.mark.parametrize("hook", ["on_import", "on_start", "on_step"])
def test_record_resume_and_verify_use_the_initial_directory(hook, plugin_directory, tmp_path):
    statements = dict.fromkeys(["on_import", "on_start", "on_step"], "pass") | {hook: CHDIR}
    get_kind = write_plugin(plugin_directory, GENERATOR_TEMPLATE.format(**statements))
    with asyncio.run(record(build_scenario(generator=get_kind("ChdirGenerator")), "run")) as trace:
        assert (trace.path, trace.rounds, Path.cwd()) == (Path("run"), 100, tmp_path)
    write_plugin(plugin_directory, GENERATOR_TEMPLATE.format(**statements), "\n")  # An edit forces a reload.
    with asyncio.run(resume("run", rounds=150, allow_code=True)) as trace:
        assert (trace.path, trace.rounds, Path.cwd()) == (Path("run"), 150, tmp_path)
        write_plugin(plugin_directory, GENERATOR_TEMPLATE.format(**statements))
        assert asyncio.run(verify(trace, allow_code=True)).ok
    assert Path.cwd() == tmp_path
    assert {path.name for path in tmp_path.iterdir()} == {"run", "plugins"}
    assert not (plugin_directory / "run").exists()


def test_rescore_uses_the_initial_directory(plugin_directory, tmp_path):
    get_kind = write_plugin(plugin_directory, MULTIPLES_SOURCE, FAMILY_SOURCE)
    with (
        asyncio.run(record(build_scenario(get_kind("ChdirFamily"), target=2), "run")) as trace,
        rescore(trace, "rescored", target=1, allow_code=True) as rescored,
    ):
        assert (rescored.path, Path.cwd()) == (Path("rescored"), tmp_path)
        assert asyncio.run(verify(rescored, allow_code=True)).ok
    assert {path.name for path in tmp_path.iterdir()} == {"run", "rescored", "plugins"}


def test_chdir_by_the_caller_is_not_reverted(plugin_directory, tmp_path, monkeypatch):
    recording = record(build_scenario(), "run", progress=lambda totals: monkeypatch.chdir(plugin_directory))
    asyncio.run(recording).close()
    assert (Path.cwd(), (tmp_path / "run").exists()) == (plugin_directory, True)
