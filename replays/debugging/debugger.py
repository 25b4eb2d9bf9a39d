"""The debugger's interface. It runs no plug-in code in this process, and every coroutine can be cancelled."""

import json
import os
from contextlib import suppress
from pathlib import Path
from time import monotonic
from typing import Self

from timelygen.engine.common.errors import InputError
from timelygen.engine.scenarios.schema import Scenario

from ..recording.history import can_share_history
from ..recording.process import Recorder, SpawnedRecorder
from ..recording.trust import require_trusted
from ..storage.trace import Trace
from . import protocol
from .checkpoints import CheckpointStore, Progress
from .connection import ForkedRecorder, ReplayProcess
from .results import (
    MAX_LINES,
    DivergenceError,
    Evaluation,
    ReplayError,
    RoundExecution,
    WatchSeries,
)

RESPONSE_MARGIN_SECONDS = 6.0
"""Added to the scenario's `timeout`, so that a replay process can report a timeout itself."""
REPR_TIMEOUT_SECONDS = 1.0
MAX_WATCH_CHANGES = 1_000_000


def get_last_debuggable_round(trace: Trace) -> int:
    """Return the last recorded round, or the round in which a fault or a limit ended the run."""
    return trace.rounds + bool(trace.ending and trace.ending.kind in ("fault", "limit"))


class Debugger:
    """Replays `trace` in other processes, which start on first use and end with `close`.

    The caller loads the new rounds of `trace`. The constructor raises UntrustedCodeError without consent.
    """

    def __init__(self, trace: Trace, allow_code: bool = False) -> None:
        scenario = trace.scenario
        require_trusted(scenario.list_plugins(), allow_code)
        self.trace, self._timeout = trace, scenario.timeout + RESPONSE_MARGIN_SECONDS
        self.checkpoints = CheckpointStore(trace.path.absolute(), self._timeout)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self.checkpoints.close()

    def switch_trace(self, trace: Trace, shared_round_count: int) -> None:
        """Debug `trace` from now on. The same code must have played its first `shared_round_count` rounds."""
        self.trace = trace
        self.checkpoints.switch_trace(trace.path.absolute(), shared_round_count)

    async def build_checkpoints(self, progress: Progress | None = None) -> None:
        """Replay every round that is recorded so far. A later call continues from the last checkpoint."""
        await self.checkpoints.extend_to_round(self.trace.rounds, self.trace.rounds, progress)

    async def _fork_before_round(self, t: int, progress: Progress | None = None) -> ReplayProcess:
        return await self.checkpoints.fork_at_round(t - 1, self.trace.rounds, progress)

    async def trace_round(self, t: int, progress: Progress | None = None) -> RoundExecution:
        """Return the lines that ran in round `t`. Raise DivergenceError unless rounds 1 to `t` match."""
        if not 1 <= t <= get_last_debuggable_round(self.trace):
            self.trace.check_round(t)

        async def run_tracer(request: protocol.TraceRound, timeout: float) -> tuple[protocol.Traced, float]:
            """Return the response and its duration. A repeated call forks the same recent checkpoint."""
            with await self._fork_before_round(t, progress) as process:
                start_time = monotonic()
                return await process.send_request(request, protocol.Traced, timeout), monotonic() - start_time

        tail_start = 0
        result, seconds = await run_tracer(protocol.TraceRound(), self._timeout)
        if result.execution.is_count_exact and result.execution.line_count > MAX_LINES:
            tail_start = result.execution.line_count - MAX_LINES // 2
            result, seconds = await run_tracer(protocol.TraceRound(tail_start), self._timeout)
        if result.has_custom_repr:
            # A plug-in's `repr` is shown only if calling it is quick and changes no line or variable.
            with suppress(ReplayError):
                request = protocol.TraceRound(tail_start, use_repr=True)
                with_repr, _ = await run_tracer(request, REPR_TIMEOUT_SECONDS + 2 * seconds)
                result = with_repr if with_repr.digest == result.digest else result
        return result.execution

    async def evaluate_expression(
        self, execution: RoundExecution, line_index: int, expression: str, is_full: bool = False
    ) -> Evaluation:
        """Evaluate `expression` before `execution.lines[line_index]` runs, in a process that then exits.

        With `is_full`, the value is abbreviated only beyond `values.FULL_LIMITS`.
        """
        protocol.compile_expression(expression)
        line = execution.lines[line_index]
        request = protocol.Evaluate(expression, line.event_index, line.location.line, is_full)
        with await self._fork_before_round(execution.round) as process:
            return (await process.send_request(request, protocol.Evaluated, self._timeout)).evaluation

    async def watch_expression(self, expression: str, progress: Progress | None = None) -> WatchSeries:
        """Evaluate `expression` after every recorded round, or until it has MAX_WATCH_CHANGES changes."""
        protocol.compile_expression(expression)
        series, request = WatchSeries([], [], 0), protocol.Watch(expression, self.trace.rounds)
        with await self._fork_before_round(1) as process:
            while series.last_round < request.last and len(series.rounds) < MAX_WATCH_CHANGES:
                try:
                    part = (await process.send_request(request, protocol.Watched, self._timeout)).series
                except DivergenceError as error:
                    await self.checkpoints.extend_to_round(error.round, self.trace.rounds, progress)
                    raise InputError(f"the watch expression changes the run: {error}") from None
                series.rounds += part.rounds
                series.values += part.values
                series.last_round = process.round = part.last_round
                if progress:
                    progress(series.last_round)
        return series

    async def record_variant(
        self, scenario: Scenario, path: Path, shared_round_count: int, progress: Progress | None = None
    ) -> Recorder:
        """Start recording `scenario` to `path`, reusing rounds 1 to `shared_round_count` if possible.

        Otherwise record from round 1. The recorder is independent of this debugger.
        """
        if can_share_history(self.trace, scenario, shared_round_count):
            # On an error, recording from round 1 either succeeds or reports the cause.
            with (
                suppress(ReplayError),
                await self.checkpoints.fork_at_round(
                    shared_round_count, self.trace.rounds, progress, is_variant=True
                ) as process,
            ):
                return await self._convert_to_recorder(process, scenario, path)
        return SpawnedRecorder(scenario, path)

    async def _convert_to_recorder(self, process: ReplayProcess, scenario: Scenario, path: Path) -> Recorder:
        request = protocol.Record(json.dumps(scenario.to_table()), os.fsencode(path.absolute()))
        recorder = ForkedRecorder(process.connection.dup(), path)
        try:
            await process.send_request(request, protocol.Done, self._timeout, [recorder.stall_file.fileno()])
        except BaseException:
            recorder.stop_recording()
            raise
        return recorder
