"""Runs tasks on a Dask cluster, each in a new process as in a local `WorkerPool`."""

import asyncio
import logging
import pickle
import threading
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from queue import Empty, SimpleQueue
from time import monotonic
from typing import Any, Self, TypeVar

import cloudpickle

from ..common.errors import InputError
from ..common.optional_dependencies import import_optional_module
from ..common.text import truncate_text
from ..plugins.tracebacks import format_exception
from .errors import TaskError, WorkerDiedError
from .pool import Worker

T = TypeVar("T")
CONNECT_TIMEOUT_SECONDS = 10
RESPONSE_TIMEOUT_SECONDS = 30
NO_WORKER_TIMEOUT_SECONDS = 60
POLL_INTERVAL_SECONDS = 1
_thread_state = threading.local()


class ClusterPool:
    """A client of the Dask scheduler at `address`."""

    def __init__(self, address: str) -> None:
        self._distributed = distributed = import_optional_module("distributed", "cluster")
        self._description = f"the Dask scheduler at {truncate_text(address)!r}"
        # Dask logs a traceback for each failure that this class reports as an error.
        self._silence_logging = partial(distributed.utils.silence_logging_cmgr, logging.CRITICAL)
        try:
            distributed.comm.get_address_host_port(address)  # `Client` is slow to reject a malformed address.
            # A separate thread, because the caller's may already run an event loop.
            with self._silence_logging(), ThreadPoolExecutor(1) as executor:
                executor.submit(asyncio.run, self._ping_scheduler(address)).result()
                self._client = distributed.Client(
                    address, timeout=CONNECT_TIMEOUT_SECONDS, set_as_default=False
                )
        except (OSError, ValueError, TypeError, RuntimeError) as error:
            raise InputError(f"cannot connect to {self._description}: {error}") from None

    async def _ping_scheduler(self, address: str) -> None:
        """Raise TimeoutError unless `address` responds. The timeout of `Client` omits the handshake."""
        connection_args = self._distributed.Security().get_connection_args("client")
        scheduler = self._distributed.rpc(address, connection_args=connection_args)
        try:
            async with scheduler, asyncio.timeout(CONNECT_TIMEOUT_SECONDS):
                await scheduler.identity()
        except TimeoutError:
            raise TimeoutError(f"no response within {CONNECT_TIMEOUT_SECONDS} s") from None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with self._silence_logging(), suppress(OSError):
            self._client.close(timeout=CONNECT_TIMEOUT_SECONDS)

    def run_tasks(self, tasks: Iterable[Callable[[], T]]) -> Generator[tuple[int, T | TaskError], None, None]:
        """Yield the index and the outcome of each of `tasks`, in completion order."""
        completed: SimpleQueue[tuple[int, bytes] | BaseException] = SimpleQueue()
        with self._silence_logging():
            futures = self._client.map(_run_in_worker, list(map(cloudpickle.dumps, tasks)), pure=False)
            # Fetching a result can block indefinitely, so this thread only monitors the cluster.
            threading.Thread(target=self._fetch_responses, args=(futures, completed), daemon=True).start()
            for _ in futures:
                if isinstance(entry := self._wait_for_entry(completed), BaseException):
                    raise self._make_connection_error(entry)
                yield entry[0], pickle.loads(entry[1])

    def _fetch_responses(
        self, futures: list[Any], completed: SimpleQueue[tuple[int, bytes] | BaseException]
    ) -> None:
        """Put the index and pickled outcome of each of `futures`, or a connection error, in `completed`."""
        indices = {future: index for index, future in enumerate(futures)}
        try:
            for future in self._distributed.as_completed(futures, loop=self._client.loop):
                if future.status != "error":
                    response = future.result()
                elif isinstance(error := future.exception(), self._distributed.KilledWorker):
                    response = pickle.dumps(WorkerDiedError("the Dask worker died"))
                else:
                    response = pickle.dumps(TaskError(format_exception(error)))
                completed.put((indices[future], response))
                future.release()
        except BaseException as error:
            completed.put(error)

    def _wait_for_entry(self, completed: SimpleQueue[T]) -> T:
        """Return the next entry of `completed`. Raise InputError if the scheduler or all workers are lost."""
        last_worker_time = monotonic()
        while True:
            with suppress(Empty):
                return completed.get(timeout=POLL_INTERVAL_SECONDS)
            try:
                if self._client.nthreads(callback_timeout=RESPONSE_TIMEOUT_SECONDS):
                    last_worker_time = monotonic()
            except Exception as error:
                raise self._make_connection_error(error) from None
            if monotonic() - last_worker_time > NO_WORKER_TIMEOUT_SECONDS:
                raise InputError(
                    f"{self._description} has had no workers for {NO_WORKER_TIMEOUT_SECONDS} s: "
                    "start one with `dask worker ADDRESS`"
                )

    def _make_connection_error(self, error: BaseException) -> InputError:
        return InputError(f"lost the connection to {self._description}: {type(error).__name__}")


def _run_in_worker(pickled_task: bytes) -> bytes:
    """Run `pickled_task` in the `Worker` of the calling Dask thread, and return the pickled outcome."""
    worker: Worker | None = getattr(_thread_state, "worker", None)
    if worker is None or worker.is_closed:
        worker = _thread_state.worker = Worker()
    worker.send_task(pickled_task)
    return worker.receive_response()
