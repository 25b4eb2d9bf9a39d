"""Delivers the completed rounds of a game whose current step does not return.

A timer thread detects the stall and signals the main thread. The signal handler runs between two
bytecodes of the plug-in, where calling the engine is as safe as if the plug-in had called it.
"""

import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from contextvars import ContextVar
from time import monotonic
from traceback import walk_stack
from types import FrameType
from typing import Any

from ..plugins.tracebacks import format_source_line
from ..plugins.user_code import is_user_code
from ..records.chunk import Chunk
from ..records.stall import Stall
from .game import Game

POLL_SECONDS = 0.4
STALL_SIGNAL = signal.SIGURG
"""Its default action is to be ignored, so one that arrives late is harmless."""


stall_listener: ContextVar[Callable[[Stall | None], None] | None] = ContextVar("stall_listener", default=None)
"""Called from the timer thread after each poll, with None if the game has advanced."""


def _find_running_user_line() -> str:
    for frame, line_number in walk_stack(sys._current_frames()[threading.main_thread().ident or 0]):
        if frame.f_globals.get("__name__") == "__main__":  # The entry point of the process, not a plug-in.
            continue
        if is_user_code(frame.f_globals, frame.f_code.co_filename):
            return format_source_line(frame.f_code.co_filename, line_number)
    return ""


class StallMonitor:
    """Passes the chunks of one game to `write`."""

    def __init__(self, game: Game, write: Callable[[Chunk], None]) -> None:
        self._game, self._write = game, write
        self._is_stalled = False
        self._error: Exception | None = None
        self._listener = stall_listener.get()
        self.stop_event = threading.Event()

    def poll_game(self) -> None:
        previous_round, start_time = -1, monotonic()
        while not self.stop_event.wait(POLL_SECONDS):
            current_round = self._game.round
            self._is_stalled = current_round == previous_round and self._game.has_uncollected_rounds
            if self._is_stalled:
                signal.pthread_kill(threading.main_thread().ident or 0, STALL_SIGNAL)
            stall = None
            if current_round != previous_round:
                previous_round, start_time = current_round, monotonic()
            elif self._listener:
                stall = Stall(current_round + 1, monotonic() - start_time, _find_running_user_line())
            if self._listener:
                self._listener(stall)

    def flush_if_stalled(self) -> None:
        if self._is_stalled and not self._error:
            self._is_stalled = False
            try:
                if chunk := self._game.collect_during_step():
                    self._write(chunk)
            except Exception as error:  # raised here, it would count as the plug-in's fault
                self._error = error

    def raise_deferred_error(self) -> None:
        if self._error:
            raise self._error


_monitors: list[StallMonitor] = []
"""One for each game that is being written in the main thread's event loop."""
_previous_handler: Any = None


def _is_engine_active(frame: FrameType | None) -> bool:
    """Return whether an engine frame precedes every user frame, from `frame` outward."""
    for caller, _ in walk_stack(frame):
        if str(caller.f_globals.get("__name__")).startswith(("timelygen.engine", "timelygen.replays")):
            return True
        if is_user_code(caller.f_globals, caller.f_code.co_filename):
            return False
    return False


def _handle_stall_signal(_: int, frame: FrameType | None) -> None:
    if not _is_engine_active(frame):
        for monitor in _monitors:
            monitor.flush_if_stalled()


@contextmanager
def _run_monitor(monitor: StallMonitor) -> Iterator[None]:
    global _previous_handler
    if not _monitors:
        _previous_handler = signal.signal(STALL_SIGNAL, _handle_stall_signal)
    _monitors.append(monitor)
    thread = threading.Thread(target=monitor.poll_game, daemon=True)
    thread.start()
    try:
        yield
    finally:
        monitor.stop_event.set()
        _monitors.remove(monitor)
        if not _monitors:
            signal.signal(STALL_SIGNAL, _previous_handler or signal.SIG_DFL)
        thread.join()


async def write_chunks(game: Game, write: Callable[[Chunk], None]) -> None:
    """Play `game` and pass each chunk to `write`. In the main thread, a stalled step does not delay that."""
    monitor = StallMonitor(game, write)
    can_stall = game.scenario.list_plugins() and threading.current_thread() is threading.main_thread()
    with _run_monitor(monitor) if can_stall else nullcontext():
        async for chunk in game.iter_chunks():
            monitor.raise_deferred_error()
            write(chunk)
    monitor.raise_deferred_error()
