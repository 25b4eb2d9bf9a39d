"""The replay processes. Each is single-threaded, serves one socket, and forks a copy of itself on request.

Usage: `python -P -m timelygen.replays.debugging.server LIVENESS SOCKET`, as the leader of a process group.
The leader runs no user code, and kills the group at end of file on the descriptor LIVENESS.
"""

import asyncio
import fcntl
import gc
import json
import os
import random
import signal
import socket
import stat
import sys
from contextlib import suppress
from functools import partial
from pathlib import Path
from types import FrameType
from typing import NoReturn

from timelygen.engine.common.errors import InputError
from timelygen.engine.common.text import sanitize_text
from timelygen.engine.players.turn import Turn
from timelygen.engine.plugins.tracebacks import format_exception
from timelygen.engine.scenarios.loader import make_scenario

from ..recording.process import exit_with_parent, report_stalls
from . import protocol
from .expressions import LineEvaluator, Watcher, evaluate_in_frame
from .replay import Replay
from .results import DivergenceError
from .tracer import LineTracer
from .variants import prepare_variant

NONDETERMINISM_CAUSE = "it ran other lines than before"


def _unshare_file_offsets() -> None:
    """Reopen each file that is open for reading, since forked processes share its offset. Linux only."""
    for link in Path("/proc/self/fd").glob("*"):
        with suppress(OSError):
            descriptor = int(link.name)
            is_read_only = fcntl.fcntl(descriptor, fcntl.F_GETFL) & os.O_ACCMODE == os.O_RDONLY
            if is_read_only and stat.S_ISREG(os.fstat(descriptor).st_mode):
                with link.open("rb", buffering=0) as file:
                    file.seek(os.lseek(descriptor, 0, os.SEEK_CUR))
                    os.dup2(file.fileno(), descriptor, os.get_inheritable(descriptor))


class ReplayServer:
    _replay: Replay

    def __init__(self, connection: socket.socket) -> None:
        self._connection = connection
        self._child_pids: list[int] = []
        self._watcher: Watcher | None = None

    def _send_response(self, response: protocol.Response) -> None:
        self._connection.sendall(protocol.encode_message(response))

    def serve_requests(self) -> None:
        """Answer requests until the debugger closes the socket."""
        self._send_response(protocol.Started(os.getpid()))
        while True:
            prefix, descriptors, _, _ = socket.recv_fds(self._connection, protocol.LENGTH_PREFIX.size, 1)
            if not prefix:
                return
            if prefix == protocol.FORK_MESSAGE:
                self._fork_server(socket.socket(fileno=descriptors[0]))
                continue
            body = self._connection.recv(protocol.LENGTH_PREFIX.unpack(prefix)[0], socket.MSG_WAITALL)
            try:
                response = self._handle_request(protocol.REQUEST_DECODER.decode(body), descriptors)
            except DivergenceError as error:
                response = protocol.Failed(sanitize_text(error.cause), error.round)
            except BaseException as error:
                message = error if isinstance(error, InputError) else format_exception(error)
                response = protocol.Failed(sanitize_text(message))
            self._send_response(response)

    def _fork_server(self, connection: socket.socket) -> None:
        self._child_pids = [pid for pid in self._child_pids if not _reap_process(pid)]
        random_state = random.getstate()
        gc.freeze()  # A collection in the child would copy every page.
        if pid := os.fork():
            self._child_pids.append(pid)
            connection.close()
            return
        random.setstate(random_state)  # Python reseeds `random` in a forked child.
        self._connection.close()
        self._connection, self._child_pids = connection, []
        connection.set_inheritable(False)
        _unshare_file_offsets()
        self._replay.reset_after_fork()
        self._send_response(protocol.Started(os.getpid()))

    def _handle_request(self, request: protocol.Request, descriptors: list[int]) -> protocol.Response:
        is_switch = isinstance(request, protocol.SwitchTrace)
        if isinstance(request, protocol.Load) and not (is_switch and self._replay.game.round):
            self._replay = Replay(Path(os.fsdecode(request.path)))
            return protocol.Done(0)
        replay, game = self._replay, self._replay.game
        t = game.round + 1
        match request:
            case protocol.SwitchTrace(path):
                replay.switch_trace(Path(os.fsdecode(path)))
                return protocol.Done(game.round)
            case protocol.Advance(last, max_seconds):
                replay.play_chunk(last, max_seconds)
                return protocol.Done(game.round, len(game.generators.reveal_log.buffer))
            case protocol.TraceRound(tail_start, use_repr):
                tracer = LineTracer(game, tail_start, use_repr)
                replay.play_chunk(t)
                execution = tracer.build_execution(t)
                return protocol.Traced(execution, tracer.digest, tracer.plain_formatter.has_custom_repr)
            case protocol.Evaluate():
                LineEvaluator(game, request.event_index, partial(self._finish_evaluation, request, t))
                replay.play_chunk(t)
                raise DivergenceError(t, NONDETERMINISM_CAUSE)
            case protocol.Watch(expression, last):
                self._watcher = self._watcher or Watcher(game, expression)
                replay.play_chunk(last, max_seconds=0.2)
                return protocol.Watched(self._watcher.collect_series(game.round))
            case _:
                assert isinstance(request, protocol.Record)
                return self._record_variant(request, descriptors[0])

    def _finish_evaluation(
        self, request: protocol.Evaluate, t: int, frame: FrameType, turn: Turn
    ) -> NoReturn:
        if frame.f_lineno == request.line:
            evaluation = evaluate_in_frame(request.expression, frame, turn, request.is_full)
            self._send_response(protocol.Evaluated(evaluation))
        else:
            self._send_response(protocol.Failed(NONDETERMINISM_CAUSE, t))
        os._exit(0)

    def _record_variant(self, request: protocol.Record, stall_descriptor: int) -> NoReturn:
        """Become a recorder, which outlives the debugger and stops at end of file on its socket."""
        scenario, path = make_scenario(json.loads(request.table)), Path(os.fsdecode(request.path))
        recording = prepare_variant(self._replay, scenario, path)
        os.setsid()
        self._send_response(protocol.Done(self._replay.game.round))
        exit_with_parent(self._connection.fileno())
        report_stalls(stall_descriptor)
        try:
            with asyncio.Runner(loop_factory=lambda: self._replay.loop) as runner:
                runner.run(recording)
        except (InputError, OSError) as error:
            self._connection.sendall(str(error).encode(errors="replace"))
        finally:
            os._exit(0)


def _reap_process(pid: int) -> bool:
    """Return whether the child `pid` has exited."""
    with suppress(ChildProcessError):
        return bool(os.waitpid(pid, os.WNOHANG)[0])
    return True


def _supervise_replay(liveness_descriptor: int, descriptor: int) -> None:
    if not os.fork():
        try:
            os.close(liveness_descriptor)
            os.set_inheritable(descriptor, False)
            ReplayServer(socket.socket(fileno=descriptor)).serve_requests()
        finally:
            os._exit(0)  # A plug-in's exit handlers and buffers must not run once for each copy.
    os.close(descriptor)
    os.read(liveness_descriptor, 1)
    os.killpg(os.getpid(), signal.SIGKILL)


if __name__ == "__main__":
    _supervise_replay(*map(int, sys.argv[1:]))
