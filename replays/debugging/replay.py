"""A game that is replayed within this process, and checked against its trace."""

import asyncio
import selectors
import signal
from array import array
from collections.abc import Coroutine
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, TypeVar

from timelygen.engine.common.arrays import to_code_array
from timelygen.engine.game.faults import WatchdogTimeout
from timelygen.engine.game.game import CHUNK_SECONDS, Game
from timelygen.engine.game.timeouts import format_timeout_message
from timelygen.engine.plugins.file_tracking import track_files
from timelygen.engine.records.chunk import MOVE_COLUMNS
from timelygen.engine.records.ending import Ending
from timelygen.engine.scenarios.schema import Scenario

from ..format.encoding import encode_msgpack
from ..queries.diff import find_chunk_mismatch, format_mismatch
from ..recording.header import append_release_note
from ..recording.rescoring.rescore import recode_column
from ..storage.trace import Trace
from .results import DivergenceError, ReplayError

TIMEOUT_MARGIN_SECONDS = 3.0
"""Added to the scenario's `timeout`, for the rest of a chunk and for the tracer's overhead."""

Result = TypeVar("Result")


def _get_fault_signature(ending: Ending) -> tuple[object, ...]:
    """Omit an exception's message, which may contain a path or an address."""
    return ending.kind, ending.round, ending.player, ending.revealed, ending.message.partition(":")[0]


def _get_played_scenario(trace: Trace) -> Scenario:
    played = trace.header.played
    return trace.scenario.replace(target=played.target, deadline=played.deadline)


class Replay:
    """One event loop lasts for the whole game, since a plug-in may keep tasks between its steps."""

    def __init__(self, path: Path) -> None:
        self._path = path
        with Trace(path) as trace:
            self._header, scenario = encode_msgpack(trace.header), _get_played_scenario(trace)
        self._timeout = scenario.timeout
        # Unlike epoll and kqueue, poll has no kernel state that forked processes would share.
        self.loop = asyncio.SelectorEventLoop(selectors.PollSelector())
        asyncio.set_event_loop(self.loop)

        async def create_game() -> Game:
            return Game(scenario)

        with track_files() as tracker:
            self.game = self._run_with_timeout(create_game())
        self.file_digests = tracker.digests

    def reset_after_fork(self) -> None:
        """Replace the loop's wake-up socket, which is shared, and its threads, which are gone."""
        self.loop._close_self_pipe()  # type: ignore[attr-defined]
        self.loop._make_self_pipe()  # type: ignore[attr-defined]
        self.loop.set_default_executor(ThreadPoolExecutor())

    def open_trace(self) -> Trace:
        """Open the trace again, so that it includes the rounds that were recorded since."""
        trace = Trace(self._path)
        if encode_msgpack(trace.header) != self._header:
            trace.close()
            raise ReplayError(f"{self._path.name} was replaced by another trace")
        return trace

    def switch_scenario(self, scenario: Scenario, trace: Trace) -> None:
        """Continue the game as `scenario`. `trace` has the rounds that were played so far."""
        game = self.game

        def read_outputs() -> "array[int]":
            outputs = array("Q")
            for chunk in trace.iter_chunks(1, game.round):
                outputs += to_code_array(recode_column(chunk, "output", game.rules.family.codec))
            return outputs[: game.round]

        game.switch_scenario(scenario, read_outputs)

    def switch_trace(self, path: Path) -> None:
        """Continue as the replay of the trace at `path`, which has the rounds that were played so far."""
        with Trace(path) as trace:
            self._path, self._header = path, encode_msgpack(trace.header)
            scenario = _get_played_scenario(trace)
            if scenario.strip_metadata().to_table() != self.game.scenario.strip_metadata().to_table():
                self.switch_scenario(scenario, trace)

    def _run_with_timeout(self, coroutine: Coroutine[Any, Any, Result]) -> Result:
        def raise_timeout(*_: object) -> None:
            raise WatchdogTimeout(format_timeout_message(self._timeout))

        signal.signal(signal.SIGALRM, raise_timeout)
        signal.setitimer(signal.ITIMER_REAL, min(self._timeout + TIMEOUT_MARGIN_SECONDS, 1e8))
        try:
            return self.loop.run_until_complete(coroutine)
        finally:
            signal.setitimer(signal.ITIMER_REAL, 0)

    def play_chunk(self, last: int, max_seconds: float = CHUNK_SECONDS) -> None:
        """Play one chunk up to round `last`. Raise DivergenceError unless it matches the trace."""
        game = self.game
        chunk = self._run_with_timeout(game.play_chunk(last, min(max_seconds, CHUNK_SECONDS)))
        with self.open_trace() as trace:
            t, ending, expected = game.round, game.ending, trace.ending
            if chunk and (difference := find_chunk_mismatch(chunk, trace, MOVE_COLUMNS)):
                t, cause = difference.round, format_mismatch(difference, trace, chunk, "the replay")
            elif ending and not (expected and _get_fault_signature(ending) == _get_fault_signature(expected)):
                if isinstance(game.error, WatchdogTimeout):  # The step may be slow rather than different.
                    raise ReplayError(f"the replay stopped at {ending}")
                t, cause = ending.round, f"the replay stopped at {ending}"
            elif t > trace.rounds:
                cause = f"the replay does not reproduce the ending at {expected}"
            else:
                return
            raise DivergenceError(t, append_release_note(cause, trace.header))
