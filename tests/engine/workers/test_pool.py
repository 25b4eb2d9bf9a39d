"""Tasks are isolated from the caller, from each other and from the working directory."""

import os
import signal
import subprocess
import sys
import time
from functools import partial
from pathlib import Path

import numpy as np
import pytest

from timelygen.engine.workers.errors import TaskError, TaskTimeoutError, WorkerDiedError
from timelygen.engine.workers.pool import WorkerPool


@pytest.fixture(scope="module")
def pool():
    with WorkerPool(1) as pool:
        yield pool


def collect_outcomes(pool, tasks, timeout=None):
    return [outcome for _, outcome in sorted(pool.run_tasks(tasks, timeout))]


def test_process_state_does_not_persist_between_tasks(pool):
    def mutate_state():
        state = hasattr(os, "marker"), os.environ.get("MARKER"), "marker" in sys.path
        os.marker = os.environ["MARKER"] = "1"
        sys.path.append("marker")
        return state, np.random.random()

    states, random_numbers = zip(*collect_outcomes(pool, [mutate_state] * 3), strict=True)
    assert set(states) == {(False, None, False)}
    assert len(set(random_numbers)) == 3


@pytest.mark.parametrize(
    ("task", "error_type", "message"),
    [
        (partial(int, "x"), TaskError, "ValueError"),
        (partial(sys.exit, 3), TaskError, "SystemExit"),
        (partial(os._exit, 9), WorkerDiedError, "exit code 9"),
        (lambda: (os.kill(os.getppid(), signal.SIGKILL), time.sleep(600)), WorkerDiedError, "exit code -9"),
    ],
)
def test_failed_task_does_not_affect_the_next(pool, task, error_type, message):
    error, result = collect_outcomes(pool, [task, lambda: "result"])
    assert type(error) is error_type and message in str(error)
    assert result == "result"


def test_task_is_killed_at_timeout(pool):
    (error,) = collect_outcomes(pool, [partial(time.sleep, 600)], timeout=0.05)
    assert isinstance(error, TaskTimeoutError)


def test_workers_ignore_working_directory_and_exit_when_parent_is_killed():
    for name in ("signal", "pickle", "random", "cloudpickle"):
        Path(f"{name}.py").write_text("open('imported', 'w')")
    source = (
        "import time\nfrom timelygen.engine.workers.pool import WorkerPool\n"
        "list(WorkerPool(1).run_tasks([lambda: (print('started'), time.sleep(600))]))"
    )
    with subprocess.Popen([sys.executable, "-P", "-c", source], stderr=subprocess.PIPE, text=True) as parent:
        assert parent.stderr.readline() == "started\n"
        parent.kill()
        parent.communicate(timeout=60)  # The pipe reaches end of file only after all descendants exit.
    assert not Path("imported").exists()
