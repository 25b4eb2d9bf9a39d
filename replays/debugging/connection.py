"""The debugger's side of the replay processes."""

import asyncio
import os
import signal
import socket
import subprocess
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Self, TypeVar

import msgspec

from ..recording.process import Recorder
from . import protocol
from .results import DivergenceError, ReplayError

START_TIMEOUT_SECONDS = 60

Expected = TypeVar("Expected", bound=protocol.Message)


class ReplayProcess:
    """A process whose game is paused after `round`. It serves one request at a time.

    `trace_version` identifies the trace whose scenario it plays.
    """

    def __init__(
        self, connection: socket.socket, group_id: int, round_number: int, trace_version: int = 0
    ) -> None:
        connection.setblocking(False)
        self.connection, self._group_id, self.round = connection, group_id, round_number
        self.pid, self.trace_version = 0, trace_version
        self.planned_round = round_number
        """The last round whose reveal is chosen. A variant cannot differ before it."""
        self._is_busy = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """End the process. An idle one first serves the forks that were already requested."""
        if self._is_busy and self.pid:
            with suppress(ProcessLookupError, PermissionError):
                if os.getpgid(self.pid) == self._group_id:  # Otherwise the PID has been reused.
                    os.kill(self.pid, signal.SIGKILL)
        self._is_busy = False
        self.connection.close()

    async def wait_until_started(self) -> Self:
        self.pid = (await self.send_request(None, protocol.Started, START_TIMEOUT_SECONDS)).pid
        return self

    async def fork_process(self) -> "ReplayProcess":
        """Return a copy of this process, which may be closed as soon as this coroutine has started."""
        connection, child_connection = socket.socketpair()
        with child_connection, suppress(OSError):  # The child's socket then reports end of file.
            socket.send_fds(self.connection, [protocol.FORK_MESSAGE], [child_connection.fileno()])
        child = ReplayProcess(connection, self._group_id, self.round, self.trace_version)
        child.planned_round = self.planned_round
        return await child.wait_until_started()

    async def send_request(
        self,
        request: protocol.Request | None,
        response_type: type[Expected],
        timeout: float,
        descriptors: Sequence[int] = (),
    ) -> Expected:
        """Return the response to `request`. On an error or a cancellation, end the process."""
        self._is_busy = True
        try:
            response = await self._exchange_messages(request, timeout, descriptors)
            if isinstance(response, protocol.Failed):
                t = response.divergence_round
                raise DivergenceError(t, response.message) if t else ReplayError(response.message)
            assert isinstance(response, response_type)
        except BaseException:
            self.close()
            raise
        self._is_busy = False
        return response

    async def _exchange_messages(
        self, request: protocol.Request | None, timeout: float, descriptors: Sequence[int]
    ) -> protocol.Response:
        subject = f"the replay from round {self.round + 1:,}"
        try:
            async with asyncio.timeout(timeout):
                if request:
                    message = protocol.encode_message(request)
                    sent_count = (
                        socket.send_fds(self.connection, [message], descriptors) if descriptors else 0
                    )
                    await asyncio.get_running_loop().sock_sendall(self.connection, message[sent_count:])
                (length,) = protocol.LENGTH_PREFIX.unpack(await self._read_bytes(protocol.LENGTH_PREFIX.size))
                response: protocol.Response = protocol.RESPONSE_DECODER.decode(await self._read_bytes(length))
                return response
        except TimeoutError:
            raise ReplayError(f"{subject} did not respond within {timeout:g} s") from None
        except (EOFError, OSError, msgspec.DecodeError):
            raise ReplayError(f"{subject} failed: its process died") from None

    async def _read_bytes(self, count: int) -> bytearray:
        data, loop = bytearray(), asyncio.get_running_loop()
        while len(data) < count:
            if not (block := await loop.sock_recv(self.connection, min(count - len(data), 1 << 20))):
                raise EOFError
            data += block
        return data

    def measure_memory(self) -> int:
        """Return the proportional set size in bytes, or 0 if the system does not report it."""
        with suppress(OSError, IndexError):
            return 1024 * int(Path(f"/proc/{self.pid}/smaps_rollup").read_text().split("Pss:")[1].split()[0])
        return 0


class ProcessGroup:
    """All replay processes of one debugger. They are killed on `close`, or when this process dies."""

    def __init__(self) -> None:
        connection, server_connection = socket.socketpair()
        self._liveness_socket, server_liveness_socket = socket.socketpair()
        with server_connection, server_liveness_socket:
            descriptors = [server_liveness_socket.fileno(), server_connection.fileno()]
            self._leader = subprocess.Popen(
                [sys.executable, "-P", "-m", f"{__package__}.server", *map(str, descriptors)],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                env={"OPENBLAS_NUM_THREADS": "1", **os.environ, "PYTHONBREAKPOINT": "0"},
                pass_fds=descriptors,
                start_new_session=True,
            )
        self.first_process = ReplayProcess(connection, self._leader.pid, 0)

    def close(self) -> None:
        if self._leader.returncode is None:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self._leader.pid, signal.SIGKILL)
            self._leader.wait()
        self._liveness_socket.close()
        self.first_process.close()


class ForkedRecorder(Recorder):
    """A replay process that has become the recorder of `path`. It writes only an error to `connection`."""

    def __init__(self, connection: socket.socket, path: Path) -> None:
        super().__init__(path)
        self._connection = connection
        self._error_output, self._has_exited = b"", False

    def _read_until_exit(self) -> None:
        with suppress(BlockingIOError):
            while not self._has_exited:
                block = self._connection.recv(2000)
                self._error_output, self._has_exited = self._error_output + block, not block

    @property
    def is_running(self) -> bool:
        self._read_until_exit()
        return not self._has_exited

    @property
    def error_message(self) -> str:
        return "" if self.is_running else self._error_output.decode(errors="replace")

    @property
    def has_input_error(self) -> bool:
        return bool(self.error_message)

    def _stop_process(self) -> None:
        if self.is_running:
            self._connection.setblocking(True)
            with suppress(OSError):
                self._connection.shutdown(socket.SHUT_WR)
            self._read_until_exit()
        self._connection.close()
