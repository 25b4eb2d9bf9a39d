"""Records a game in a subprocess, which isolates the caller from a player that prints or hangs."""

import asyncio
import json
import os
import signal
import subprocess
import sys
from abc import ABC, abstractmethod
from contextlib import suppress
from functools import partial
from pathlib import Path
from tempfile import TemporaryFile
from threading import Thread
from time import sleep

from timelygen.engine.common.errors import InputError
from timelygen.engine.records.stall import Stall
from timelygen.engine.scenarios.schema import Scenario

from ..format.schema import TraceError
from ..storage.trace import Trace
from .stall_file import read_stall, write_stall

SIGNAL_INTERVAL_SECONDS = 1
INPUT_ERROR_EXIT_CODE = 2


class Recorder(ABC):
    """A process that records a game to `path`, and writes its stalls to `stall_file`."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.stall_file = TemporaryFile()  # noqa: SIM115 (closed by `stop_recording`)

    @property
    @abstractmethod
    def is_running(self) -> bool: ...

    @property
    @abstractmethod
    def error_message(self) -> str:
        """The error message if the process has failed, otherwise ""."""

    @property
    @abstractmethod
    def has_input_error(self) -> bool: ...

    @abstractmethod
    def _stop_process(self) -> None: ...

    def read_stall(self) -> Stall | None:
        """Return the round that a plug-in has not returned from, if any."""
        return read_stall(self.stall_file.fileno()) if self.is_running else None

    async def wait_for_trace(self) -> Trace:
        """Wait for the header and return the trace. Raise InputError if the game cannot start."""
        while True:
            was_running = self.is_running
            if self.has_input_error:
                raise InputError(self.error_message)
            try:
                return Trace(self.path)
            except TraceError as error:
                if not was_running:
                    raise InputError(self.error_message or str(error)) from None
            await asyncio.sleep(0.02)

    def stop_recording(self) -> None:
        """Interrupt the recording as SIGINT does, and wait for the process to exit."""
        self._stop_process()
        self.stall_file.close()


class SpawnedRecorder(Recorder):
    """A subprocess that records `scenario` from round 1 to `path`, which must not exist."""

    def __init__(self, scenario: Scenario, path: Path) -> None:
        super().__init__(path)
        self._error_file = TemporaryFile()  # noqa: SIM115 (closed by `stop_recording`)
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__, str(path.absolute()), str(self.stall_file.fileno())],
            pass_fds=[self.stall_file.fileno()],
            stdin=subprocess.PIPE,
            stdout=self._error_file,
            stderr=subprocess.DEVNULL,
            env=os.environ | {"PYTHONBREAKPOINT": "0"},
            start_new_session=True,
        )
        assert self._process.stdin
        self._process.stdin.write(json.dumps(scenario.to_table()).encode() + b"\n")
        self._process.stdin.flush()

    @property
    def is_running(self) -> bool:
        return self._process.poll() is None

    @property
    def error_message(self) -> str:
        if self.is_running or not self._process.returncode or self._error_file.closed:
            return ""
        self._error_file.seek(0)
        message = self._error_file.read(2000).decode(errors="replace")
        return message or f"the recording process died with code {self._process.returncode}"

    @property
    def has_input_error(self) -> bool:
        return self._process.returncode == INPUT_ERROR_EXIT_CODE

    def _stop_process(self) -> None:
        assert self._process.stdin
        self._process.stdin.close()
        self._process.wait()
        self._error_file.close()


def report_stalls(descriptor: int) -> None:
    """Write the stalls of the games that this process records to the `stall_file` at `descriptor`."""
    from timelygen.engine.game.stalls import stall_listener

    stall_listener.set(partial(write_stall, descriptor))


def exit_with_parent(parent_pipe: int) -> None:
    """Start a thread that terminates this process at end of file on `parent_pipe`."""
    signal.signal(signal.SIGINT, signal.default_int_handler)
    Thread(target=_exit_at_end_of_file, args=[parent_pipe], daemon=True).start()


def _exit_at_end_of_file(parent_pipe: int) -> None:
    os.read(parent_pipe, 1)
    # The first SIGINT cancels the game, and the second interrupts a blocked step.
    for signal_number in (signal.SIGINT, signal.SIGINT, signal.SIGKILL):
        os.kill(os.getpid(), signal_number)
        sleep(SIGNAL_INTERVAL_SECONDS)


def _record_from_stdin(path: str) -> int:
    """Record the scenario on standard input to `path`, and return the exit code."""
    from timelygen.engine.scenarios.loader import make_scenario

    from .record import record

    table = json.loads(sys.stdin.readline())
    parent_pipe, error_descriptor, null_descriptor = os.dup(0), os.dup(1), os.open(os.devnull, os.O_RDWR)
    os.dup2(null_descriptor, 0)
    os.dup2(null_descriptor, 1)
    exit_with_parent(parent_pipe)
    try:
        with suppress(KeyboardInterrupt):
            asyncio.run(record(make_scenario(table), path)).close()
    except (InputError, OSError) as error:
        os.write(error_descriptor, str(error).encode(errors="replace"))
        return INPUT_ERROR_EXIT_CODE
    return 0


if __name__ == "__main__":
    report_stalls(int(sys.argv[2]))
    sys.exit(_record_from_stdin(sys.argv[1]))
