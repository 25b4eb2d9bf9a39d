"""The rows of a sweep depend only on the scenario, the seed and the fingerprinted files."""

import asyncio
import json
import signal
import socket
import subprocess
import sys
import time
from contextlib import ExitStack
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from msgspec import structs

from support.scenario_factories import build_scenario
from support.sweep_helpers import write_file, write_position_plugin
from timelygen.engine import Generator, InputError, play
from timelygen.engine.sweeps import execution
from timelygen.engine.sweeps.remote import execute_remote_run
from timelygen.engine.sweeps.serialization import compute_game_fingerprint
from timelygen.engine.sweeps.statistics import averages
from timelygen.engine.sweeps.sweep import Sweep, resolve_job_count
from timelygen.engine.sweeps.task import SUMMARY_MEASURES, measure_run
from timelygen.engine.workers import cluster as cluster_module

STATEFUL_PLUGIN = """
import os, signal
from pathlib import Path
from timelygen.engine import SBG

class Stateful(SBG):
    game_count = 0

    def __init__(self, kill_file="", boost=10):
        super().__init__(boost=boost)
        self.kill_file = kill_file

    def step(self, turn):
        import helper
        if turn.round == 1:
            Stateful.game_count += 1
            helper.GAME_COUNT += 1
            self.offset = int(Path(__file__).with_name("offset.txt").read_text())
        if turn.round == 150 and self.kill_file and Path(self.kill_file).exists():
            if self.kill_file.endswith("once"):
                Path(self.kill_file).unlink()
            if self.kill_file.endswith("dask-once"):
                os.kill(int(Path(self.kill_file).with_name("pid").read_text()), signal.SIGKILL)
            os.kill(os.getpid(), signal.SIGKILL)
        if turn.round % (Stateful.game_count + helper.GAME_COUNT + helper.PERIOD + self.offset) == 0:
            return turn.speculate(2)
        return super().step(turn)
"""
NOTEBOOK_SCRIPT = """
from timelygen.engine import Generator, Sweep, make_scenario

POSITIONS = {"a", "b", "c"}

class Fixed(Generator):
    calls = []

    def step(self, turn):
        self.calls.append("call")
        return turn.first_unused(turn.family[len(POSITIONS) if len(self.calls) <= 100 else 2])

table = {"rounds": 100, "target": 2, "family": "multiples", "adversary": "ordered", "generator": Fixed}
rows = Sweep(make_scenario(table), seeds=2).play(jobs=1)
print(rows[0]["game"], *(row["hallucinations"] for row in rows), len(Fixed.calls))
"""


def create_plugin_sweep(kill_files, period=5):
    write_file("stateful.py", STATEFUL_PLUGIN)
    write_file("helper.py", f"GAME_COUNT, PERIOD = 0, {period}")
    write_file("offset.txt", "1")
    base = build_scenario(generator="stateful.py:Stateful", target=3, rounds=300)
    grid = [{"generator.boost": k + 1, "generator.kill_file": str(path)} for k, path in enumerate(kill_files)]
    return Sweep(base, 2, grid)


def play_in_process(sweep):
    return sweep.build_rows({run.key: measure_run(run) for run in sweep.list_runs()})


def test_row_equals_summary_of_standalone_game():
    base = build_scenario(generator="sbg", target=2, rounds=2000, seed=4)
    rows = play_in_process(Sweep(base, 2, {"deadline": ["i^2", "i^1.5"]}, at=[2000, 0, 700]))
    assert [(row["deadline"], row["seed"], row["round"]) for row in rows] == [
        (deadline, seed, t) for deadline in ("i^2", "i^1.5") for seed in (4, 5) for t in (0, 700, 2000)
    ]
    for row in rows:
        summary = asyncio.run(
            play(base.replace(deadline=row["deadline"], seed=row["seed"], rounds=row["round"]))
        )
        assert (
            row.items()
            >= ({name: getattr(summary, name) for name in SUMMARY_MEASURES} | {"rounds": 2000}).items()
        )
    # C(m) reaches 2 in epoch 16, which under i^2 starts in round 226.
    assert rows[0]["first_speculation_from_target"] is None
    assert 226 <= rows[2]["first_speculation_from_target"] < 300


def test_rows_are_independent_of_job_count_and_worker_death(tmp_path):
    sweep = create_plugin_sweep(["", kill_file := tmp_path / "once"])
    expected = sweep.play(jobs=1)
    assert len({row["hallucinations"] for row in expected}) > 1
    assert not any(row["error"] for row in expected)
    kill_file.touch()
    assert sweep.play(jobs=np.int64(2)) == expected
    assert not kill_file.exists()


def test_run_that_always_kills_its_worker_does_not_affect_other_runs(tmp_path, monkeypatch):
    monkeypatch.setattr(execution, "MAX_ATTEMPTS", 2)
    sweep = create_plugin_sweep([kill_file := tmp_path / "always", ""])
    expected = play_in_process(sweep)
    kill_file.touch()
    rows = sweep.play(jobs=1)
    assert [row["error"] for row in rows[:2]] == ["the worker process died with exit code -9"] * 2
    assert rows[2:] == expected[2:]


@pytest.mark.parametrize("filename", ["helper.py", "offset.txt"])
def test_editing_an_input_file_stops_the_sweep(filename):
    finished_runs = []

    def edit_file(run, result):
        finished_runs.append(run)
        write_file(filename, Path(filename).read_text() + "0")

    with pytest.raises(InputError, match=f"{filename} changed"):
        create_plugin_sweep([""]).play(jobs=1, on_run=edit_file)
    assert len(finished_runs) == 1


def test_main_module_class_needs_no_guard_and_has_stable_fingerprint():
    write_file("script.py", NOTEBOOK_SCRIPT)
    outputs = [subprocess.check_output([sys.executable, "script.py"], text=True).split() for _ in range(2)]
    assert outputs[0] == outputs[1] and outputs[0][1:] == ["50", "50", "0"]


def test_class_from_module_outside_sys_path_is_sent_by_value(monkeypatch):
    write_position_plugin("elsewhere/plugin.py", "3")
    spec = spec_from_file_location("unimportable", Path("elsewhere/plugin.py").resolve())
    monkeypatch.setitem(sys.modules, spec.name, module := module_from_spec(spec))
    spec.loader.exec_module(module)
    assert Sweep(build_scenario(generator=module.Fixed, target=2)).play(jobs=1)[0]["hallucinations"] == 50


def test_fingerprint_depends_on_class_code_and_captured_values():
    def compute_fingerprint(position, use_other_code=False):
        class Fixed(Generator):
            step = (lambda self, turn: -position) if use_other_code else (lambda self, turn: position)

        return compute_game_fingerprint(build_scenario(generator=Fixed), {})

    assert compute_fingerprint(2) == compute_fingerprint(2)
    assert len({compute_fingerprint(2), compute_fingerprint(3), compute_fingerprint(2, True)}) == 3


@pytest.fixture
def cluster(tmp_path_factory):
    """A scheduler and two workers on loopback."""
    directory = tmp_path_factory.mktemp("cluster")
    loopback_options = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    with ExitStack() as processes:

        def start_process(*arguments):
            command = [sys.executable, "-m", "dask", *arguments, *loopback_options]
            process = processes.enter_context(
                subprocess.Popen(command, cwd=directory, stderr=subprocess.DEVNULL)
            )
            processes.callback(process.kill)
            return process

        scheduler = start_process("scheduler", "--port", "0", "--scheduler-file", "scheduler.json")
        path, end_time = directory / "scheduler.json", time.monotonic() + 60
        while not (path.exists() and path.read_text().rstrip().endswith("}")):
            assert time.monotonic() < end_time, "the scheduler did not start within 60 s"
            time.sleep(0.05)
        address = json.loads(path.read_text())["address"]
        worker_options = ["--nthreads", "1", "--no-nanny", "--local-directory", "."]
        workers = [start_process("worker", address, *worker_options) for _ in range(2)]
        yield SimpleNamespace(address=address, scheduler=scheduler, workers=workers)


def test_cluster_matches_local_rows_and_reports_lost_workers_and_scheduler(tmp_path, cluster, monkeypatch):
    kill_file = tmp_path / "dask-once"
    write_file("pid", str(cluster.workers[0].pid))
    # The second sweep has a different version of a module that the first one imported.
    for period, kills_worker in ((5, False), (9, True)):
        sweep = create_plugin_sweep(["", kill_file], period)
        expected = play_in_process(sweep)
        for name in ("stateful.py", "helper.py"):
            Path(name).unlink()
        if kills_worker:
            kill_file.touch()
        assert sweep.play(scheduler=cluster.address) == expected
        assert not kill_file.exists()
        assert not any(row["error"] for row in expected)

    for name in ("NO_WORKER_TIMEOUT_SECONDS", "POLL_INTERVAL_SECONDS"):
        monkeypatch.setattr(cluster_module, name, 0.1)
    cluster.workers[1].kill()
    with pytest.raises(InputError, match="no workers"):
        sweep.play(scheduler=cluster.address)

    with cluster_module.ClusterPool(cluster.address) as pool:
        for name in ("RESPONSE_TIMEOUT_SECONDS", "CONNECT_TIMEOUT_SECONDS"):
            monkeypatch.setattr(cluster_module, name, 0.2)
        cluster.scheduler.send_signal(signal.SIGSTOP)
        with pytest.raises(InputError, match="lost the connection"):
            list(pool.run_tasks([int]))


def test_unresponsive_scheduler_is_reported(monkeypatch):
    monkeypatch.setattr(cluster_module, "CONNECT_TIMEOUT_SECONDS", 0.2)
    with socket.create_server(("127.0.0.1", 0)) as server, pytest.raises(InputError, match="cannot connect"):
        Sweep(build_scenario()).play(scheduler=f"tcp://127.0.0.1:{server.getsockname()[1]}")


def test_worker_rejects_version_mismatch():
    run = structs.replace(Sweep(build_scenario()).list_runs()[0], version="0.0.1")
    assert "expected timelygen 0.0.1" in execute_remote_run(run, {}, []).rows[0]["error"]


def test_invalid_combination_fails_only_its_runs_and_is_excluded_from_means():
    rows = play_in_process(Sweep(build_scenario(generator="sbg"), 2, {"deadline": ["inf", "i^2"]}))
    assert [row["error"] for row in rows] == ["sbg requires a finite deadline, got 'inf'"] * 2 + [None] * 2
    assert [means["mu"].sample_count for means in averages(rows).values()] == [0, 2]
    with pytest.raises(InputError, match="finite deadline"):
        Sweep(build_scenario(generator="sbg", deadline="inf"))


def test_fingerprint_depends_on_imported_code_but_not_on_seed_or_title():
    games = {create_plugin_sweep([""], period).points[0].game for period in (1, 2, 1)}
    assert len(games) == 2
    assert Sweep(build_scenario(seed=3, title="x")).points[0].game == Sweep(build_scenario()).points[0].game


def test_fingerprint_depends_on_installed_plugin_package_and_its_data(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path / "site-packages")
    write_position_plugin("site-packages/installed/plugin.py", "2", "from . import settings")
    write_file("site-packages/installed/__init__.py", "")
    games = set()
    for comment, data in (("", ""), ("# edited", ""), ("# edited", "edited")):
        write_file("site-packages/installed/settings.py", f"open('data.txt').close() {comment}")
        write_file("data.txt", data)
        games.add(Sweep(build_scenario(generator="installed.plugin:Fixed")).points[0].game)
    assert len(games) == 3


@pytest.mark.parametrize(
    ("key", "values", "expected"),
    [
        ("target", "12", ["12"]),
        ("deadline", "i^2", ["i^2"]),
        ("generator", {"kind": "sbg"}, [{"kind": "sbg"}]),
        ("target", 3, [3]),
        ("target", np.arange(2, 4), [2, 3]),
        ("target", [np.int32(2)], [2]),
        ("target", iter([2, 3]), [2, 3]),
        ("data.alpha", np.linspace(0.5, 1, 2), [0.5, 1.0]),
        ("data.omit", np.array([[1, 2], [3, 4]]), [[1, 2], [3, 4]]),
        ("generator", np.array(["km", "sbg"]), ["km", "sbg"]),
    ],
)
def test_grid_values_are_converted_to_python_values(key, values, expected):
    assert repr(
        [point.settings[key] for point in Sweep(build_scenario(), grid={key: values}).points]
    ) == repr(expected)


def test_numpy_integers_are_accepted_and_fractions_rejected():
    sweep = Sweep(build_scenario(), seeds=np.int64(2), at=np.array([50, 100]))
    assert json.dumps(play_in_process(sweep)) == json.dumps(
        play_in_process(Sweep(build_scenario(), 2, at=[50, 100]))
    )
    assert resolve_job_count(np.uint8(3), None) == 3
    for arguments in ({"seeds": 1.5}, {"seeds": "2"}, {"at": [np.float64(0.5)]}):
        with pytest.raises(InputError, match="expected an integer"):
            Sweep(build_scenario(), **arguments)
