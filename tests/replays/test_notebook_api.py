"""The synchronous API and the display in Jupyter."""

import asyncio
import signal

import nbformat
import pytest
from jupyter_client import AsyncKernelManager
from nbclient import NotebookClient

from timelygen.engine import SBG, RuleBroken, play, play_sync
from timelygen.replays import Trace, gallery, record_sync

SCENARIO = gallery.load("sparse-hallucination", {"rounds": 500})
CELLS = [
    """
import pandas as pd
from timelygen.engine import Generator, Sweep, compare, play_sync
from timelygen.replays import gallery, record_sync

class Mine(Generator):
    def step(self, turn):
        return turn.first_unused(turn.family[1])

scenario = gallery.load("mode-collapse", {"rounds": 300, "generator": Mine, "title": "</script>"})
play_sync(scenario)
""",
    """
sweep = Sweep(scenario, grid={"deadline": ["i", "i^3"]})
pd.DataFrame(sweep.tabulate_averages(sweep.play(jobs=1)))[["deadline", "mu"]]
""",
    'compare([Mine, "km"], [scenario], seeds=1, jobs=1)',
    'record_sync(scenario, "mine.tgtrace")',
]


class Interrupting(SBG):
    def step(self, turn):
        if turn.round == 100:
            signal.raise_signal(signal.SIGINT)
        return super().step(turn)


class Crashing(SBG):
    def step(self, turn):
        raise KeyError("bug")


def test_play_sync_equals_play_outside_and_inside_a_loop():
    async def play_inside_loop():
        task = asyncio.current_task()
        summary = play_sync(SCENARIO)
        with pytest.raises(RuleBroken, match="bug"):
            play_sync(SCENARIO.replace(generator={"kind": Crashing}))
        assert asyncio.current_task() is task
        return summary, await play(SCENARIO)

    assert asyncio.run(play_inside_loop()) == (play_sync(SCENARIO),) * 2


def test_interrupt_inside_a_loop_leaves_a_trace_and_a_usable_loop(request):
    # A background job inherits SIG_IGN.
    previous_handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, previous_handler))

    async def record_inside_loop():
        handler = signal.getsignal(signal.SIGINT)
        with pytest.raises(KeyboardInterrupt):
            record_sync(SCENARIO.replace(generator={"kind": Interrupting}, rounds=10**6), "a.tgtrace")
        assert signal.getsignal(signal.SIGINT) is handler
        await asyncio.sleep(0.001)

    asyncio.run(record_inside_loop())
    with Trace("a.tgtrace") as trace:
        assert trace.ending.kind == "interrupted" and 100 <= trace.rounds < 10**6


@pytest.mark.parametrize("round_count", [0, 1, 500])
def test_trace_displays_at_any_length(round_count):
    with record_sync(SCENARIO.replace(rounds=round_count), "a.tgtrace") as trace:
        assert ("<polyline" in trace._repr_html_()) == (round_count > 1)
    assert f"{round_count} rounds" in repr(trace)


def test_notebook_runs_in_a_jupyter_kernel(tmp_path, monkeypatch):
    for name in ("IPYTHONDIR", "JUPYTER_DATA_DIR", "JUPYTER_RUNTIME_DIR"):
        monkeypatch.setenv(name, str(tmp_path / name))
    notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, CELLS)))
    manager = AsyncKernelManager(transport="ipc", ip="kernel")  # A relative path fits a socket's name.
    NotebookClient(notebook, km=manager, timeout=300, startup_timeout=300).execute(cleanup_kc=True)
    summary, frame, comparison, trace = (cell.outputs[-1].data for cell in notebook.cells)
    assert "round: 300 of 300" in summary["text/plain"] and "300 of 300" in summary["text/html"]
    assert "i^3" in frame["text/html"]
    assert "Mine" in comparison["text/plain"] and "Paired differences" in comparison["text/html"]
    assert "<polyline" in trace["text/html"]
    for output in (comparison, trace):
        assert "&lt;/script&gt;" in output["text/html"] and "</script>" not in output["text/html"]
