"""Plug-ins and in-process execution for the tests of sweeps."""

from pathlib import Path

from timelygen.engine.sweeps.task import RunResult, measure_run

FAILING_PLUGIN = """
from timelygen.engine import SBG

class Failing(SBG):
    def step(self, turn):
        if turn.round == 300:
            raise ValueError("injected\\nerror\\x1b[2J")
        return super().step(turn)
"""


def write_file(name, text):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(text)


def write_position_plugin(name, position, header="", statement="pass"):
    """Write a generator that runs `statement` and outputs from the expression `position`. Return its kind."""
    write_file(
        name,
        f"import os, sys\n{header}\nfrom timelygen.engine import Generator\nclass Fixed(Generator):\n"
        f"    def step(self, turn):\n        {statement}\n"
        f"        return turn.first_unused(turn.family[{position}])\n",
    )
    return f"{name}:Fixed"


def patch_sweep_execution(monkeypatch):
    """Make sweeps play in this process, in reverse order. Return the list that records their runs."""
    executed_runs = []

    def execute_runs(runs, *_):
        for run in reversed(runs):
            executed_runs.append(run)
            yield run, RunResult(measure_run(run), run.files)

    monkeypatch.setattr("timelygen.engine.sweeps.sweep.execute_runs", execute_runs)
    return executed_runs
