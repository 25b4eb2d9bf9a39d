"""Runs each task in a new process, so that no state passes from the caller or from another task.

`multiprocessing`'s "spawn" and "forkserver" methods import from the working directory and execute
`__main__` again, so each job starts a fork server explicitly.
"""

import multiprocessing
import os
import pickle
import signal
import subprocess
import sys
from collections.abc import Callable, Generator, Iterable
from contextlib import suppress
from multiprocessing.connection import wait
from typing import Any, Self, TypeVar

import cloudpickle

from .errors import TaskError, WorkerDiedError

T = TypeVar("T")
STDERR_DESCRIPTOR = 2


class Worker:
    """A connection to one fork server, which exits when the connection is closed or this process dies.

    Tasks import from `search_path`, by default the interpreter's. Their standard output is redirected to
    standard error, or with `discard_output` both are discarded. Tasks inherit `pass_fds`.
    """

    def __init__(
        self, search_path: list[str] | None = None, discard_output: bool = False, pass_fds: Iterable[int] = ()
    ) -> None:
        self._search_path = search_path
        self._connection, server_connection = multiprocessing.Pipe()
        with server_connection:
            self._server = subprocess.Popen(
                [sys.executable, "-P", "-m", f"{__package__}.server", str(server_connection.fileno())],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL if discard_output else STDERR_DESCRIPTOR,
                stderr=subprocess.DEVNULL if discard_output else None,
                env={"OPENBLAS_NUM_THREADS": "1", **os.environ, "PYTHONBREAKPOINT": "0"},
                pass_fds=[server_connection.fileno(), *pass_fds],
                start_new_session=True,  # Only the caller receives Ctrl-C.
            )

    @property
    def is_closed(self) -> bool:
        return self._connection.closed

    def fileno(self) -> int:
        return self._connection.fileno()

    def send_task(self, pickled_task: bytes, timeout: float | None = None) -> None:
        with suppress(ConnectionError):  # `receive_response` reports a dead server.
            self._connection.send((pickled_task, self._search_path, timeout))

    def receive_response(self) -> bytes:
        """Wait for the task, and return its pickled result or `TaskError`."""
        try:
            return self._connection.recv_bytes()
        except (EOFError, OSError):
            self.close()
            return pickle.dumps(WorkerDiedError.from_exit_code(self._server.returncode))

    def close(self) -> None:
        """Kill the server and its task."""
        if not self.is_closed:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self._server.pid, signal.SIGKILL)
            self._connection.close()
            self._server.wait()


class WorkerPool:
    """Up to `job_count` workers, started on demand. Tasks of one worker share a hash seed."""

    def __init__(self, job_count: int, discard_output: bool = False) -> None:
        self._job_count, self._discard_output = job_count, discard_output
        self._workers: list[Worker] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for worker in self._workers:
            worker.close()

    def run_tasks(
        self, tasks: Iterable[Callable[[], T]], timeout: float | None = None
    ) -> Generator[tuple[int, T | TaskError], None, None]:
        """Yield the index and the outcome of each of `tasks`, in completion order.

        A task is killed after `timeout` seconds, or when the generator is closed.
        """
        pending = enumerate(tasks)
        running: dict[Any, int] = {}
        try:
            while True:
                while len(running) < self._job_count and (entry := next(pending, None)):
                    pickled_task = cloudpickle.dumps(entry[1])
                    running[worker := self._acquire_worker(running)] = entry[0]
                    worker.send_task(pickled_task, timeout)
                if not running:
                    return
                for worker in wait(running):  # type: ignore[assignment]
                    response = worker.receive_response()
                    yield running.pop(worker), pickle.loads(response)
        finally:
            for worker in running:
                worker.close()

    def _acquire_worker(self, running: dict[Worker, int]) -> Worker:
        self._workers = [worker for worker in self._workers if not worker.is_closed]
        if len(self._workers) == len(running):
            self._workers.append(Worker(list(sys.path), self._discard_output))
        return next(worker for worker in self._workers if worker not in running)


def count_available_cores() -> int:
    """Return the number of cores in this process's CPU affinity mask."""
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
