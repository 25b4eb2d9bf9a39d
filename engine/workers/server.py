"""The fork server: a process that runs no user code and forks one child process per task.

Usage: `python -P -m timelygen.engine.workers.server DESCRIPTOR`, as the leader of a process group.
"""

import gc
import multiprocessing
import os
import pickle
import signal
import sys
from contextlib import suppress
from importlib import import_module
from multiprocessing.connection import Connection, wait

import cloudpickle
import numpy.random

from ..plugins.tracebacks import format_exception
from .errors import TaskError, TaskTimeoutError, WorkerDiedError


def serve_tasks(parent: Connection) -> None:
    """Answer each request on `parent` with a pickled result or `TaskError`, until `parent` is closed."""
    module_names = ["timelygen.engine.game.game"]
    while True:
        for name in module_names:
            import_module(name)
        gc.freeze()  # A collection in a child would copy every page.
        response, module_names = _fork_task(parent, *parent.recv())
        parent.send_bytes(response)
        parent.poll(None)  # Preload the modules of this task only if another task follows.


def _fork_task(
    parent: Connection, task: bytes, search_path: list[str] | None, timeout: float | None
) -> tuple[bytes, list[str]]:
    """Return the pickled outcome of `task` and the names of the timelygen modules that it imported."""
    reader, writer = multiprocessing.Pipe(duplex=False)
    child = multiprocessing.get_context("fork").Process(
        target=_run_task, args=(task, search_path, parent, writer)
    )
    with reader:
        with writer:
            child.start()
        try:
            ready = wait([parent, reader, child.sentinel], timeout)
            if parent in ready:
                raise EOFError
            if not ready:
                return pickle.dumps(TaskTimeoutError(f"the task exceeded timeout = {timeout:g} s")), []
            with suppress(EOFError, OSError):
                if reader.poll():
                    return reader.recv()  # type: ignore[no-any-return]
            child.join(1)
            return pickle.dumps(WorkerDiedError.from_exit_code(child.exitcode)), []
        finally:
            child.kill()
            child.join()


def _run_task(task: bytes, search_path: list[str] | None, parent: Connection, writer: Connection) -> None:
    parent.close()
    sys.path[:] = search_path or sys.path
    numpy.random.seed()  # Unlike `random`, numpy does not reseed its global generator after a fork.
    try:
        response = cloudpickle.dumps(pickle.loads(task)())
    except BaseException as error:
        response = pickle.dumps(TaskError(format_exception(error)))
    with suppress(OSError, ValueError):
        sys.stderr.flush()
    writer.send((response, [name for name in sys.modules.copy() if name.startswith("timelygen.")]))


if __name__ == "__main__":
    sys.stdout = sys.stderr
    os.set_inheritable(descriptor := int(sys.argv[1]), False)
    with suppress(EOFError, ConnectionError):
        serve_tasks(Connection(descriptor))
    os.killpg(os.getpid(), signal.SIGKILL)  # The group includes any subprocess that a task left running.
