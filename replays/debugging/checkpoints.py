"""A bounded set of paused replay processes, evenly spaced in replay time."""

import asyncio
import os
from collections import deque
from collections.abc import Callable
from pathlib import Path
from time import monotonic
from typing import NamedTuple

from . import protocol
from .connection import ProcessGroup, ReplayProcess
from .results import DivergenceError, ReplayError

MAX_CHECKPOINTS = 64
MAX_RECENT_CHECKPOINTS = 2
"""Additional checkpoints at the latest requested rounds."""
MAX_MEMORY_BYTES = 1 << 30
MIN_SPACING_SECONDS = 0.05
MEMORY_CHECK_SECONDS = 1.0

Progress = Callable[[int], None]
"""Receives the number of rounds that have been replayed."""


class Checkpoint(NamedTuple):
    process: ReplayProcess
    seconds: float
    """The replay time from round 1."""


class CheckpointStore:
    """A checkpoint only ever forks. The next one is a fork of the last one that has played further."""

    def __init__(self, path: Path, timeout: float) -> None:
        self._path, self._timeout = path, timeout
        self._group: ProcessGroup | None = None
        self._checkpoints: list[Checkpoint] = []
        self._recent: deque[ReplayProcess] = deque()
        self._lock = asyncio.Lock()
        self._max_count, self._memory_check_time = MAX_CHECKPOINTS, monotonic()
        self._is_closed, self._trace_version = False, 0
        self.divergence: DivergenceError | None = None

    @property
    def rounds(self) -> list[int]:
        return [checkpoint.process.round for checkpoint in self._checkpoints]

    def _list_processes(self) -> list[ReplayProcess]:
        return [*(checkpoint.process for checkpoint in self._checkpoints), *self._recent]

    def measure_memory(self) -> int:
        return sum(process.measure_memory() for process in self._list_processes())

    def close(self) -> None:
        self._is_closed = True
        if self._group:
            self._group.close()
        for process in self._list_processes():
            process.close()

    def switch_trace(self, path: Path, shared_round_count: int) -> None:
        """Replay the trace at `path` from now on. Keep the checkpoints up to `shared_round_count`."""
        self._path, self._trace_version, self.divergence = path, self._trace_version + 1, None
        for process in self._list_processes():
            if process.planned_round > shared_round_count:
                process.close()
        self._checkpoints = [c for c in self._checkpoints if c.process.planned_round <= shared_round_count]
        self._recent = deque(
            process for process in self._recent if process.planned_round <= shared_round_count
        )

    async def _fork_process(self, parent: ReplayProcess) -> ReplayProcess:
        """Return a copy of `parent` that replays the current trace."""
        process = await parent.fork_process()
        while process.trace_version != self._trace_version:
            process.trace_version = self._trace_version
            await process.send_request(
                protocol.SwitchTrace(os.fsencode(self._path)), protocol.Done, self._timeout
            )
        return process

    async def _start_replay(self) -> None:
        self._group = group = ProcessGroup()
        try:
            process = await group.first_process.wait_until_started()
            process.trace_version = self._trace_version
            await process.send_request(protocol.Load(os.fsencode(self._path)), protocol.Done, self._timeout)
        except BaseException:
            group.close()
            raise
        self._checkpoints.append(Checkpoint(process, 0.0))

    async def _advance_process(
        self, process: ReplayProcess, last: int, max_seconds: float, progress: Progress | None
    ) -> None:
        """Play through round `last`, or for `max_seconds`. On an error, close `process`."""
        end_time = monotonic() + max_seconds
        try:
            while process.round < last and (seconds := end_time - monotonic()) > 0:
                request = protocol.Advance(last, seconds)
                done = await process.send_request(request, protocol.Done, self._timeout)
                process.round, process.planned_round = done.round, done.round + done.planned_count
                if process.trace_version != self._trace_version:
                    raise ReplayError("the trace was replaced during its replay")
                if progress:
                    progress(process.round)
        except BaseException:
            process.close()
            raise

    async def extend_to_round(self, last: int, round_count: int, progress: Progress | None) -> None:
        """Add checkpoints through round `last`, spaced for a trace of `round_count` rounds."""
        while self._is_closed or not self._checkpoints or self.rounds[-1] < last:
            async with self._lock:  # Released between checkpoints, so that concurrent requests share them.
                if self._is_closed:
                    raise ReplayError("the debugger is closed")
                if self.divergence and self.divergence.round <= last:
                    raise self.divergence
                if not self._checkpoints:
                    await self._start_replay()
                elif self.rounds[-1] < last:
                    await self._add_checkpoint(last, round_count, progress)

    async def _add_checkpoint(self, last: int, round_count: int, progress: Progress | None) -> None:
        parent, seconds = self._checkpoints[-1]
        spacing = max(MIN_SPACING_SECONDS, seconds * round_count / max(parent.round, 1) / self._max_count)
        process, start_time = await self._fork_process(parent), monotonic()
        try:
            await self._advance_process(process, last, min(spacing, MIN_SPACING_SECONDS + seconds), progress)
        except DivergenceError as error:
            self.divergence = error
            raise
        self._checkpoints.append(Checkpoint(process, seconds + monotonic() - start_time))
        if monotonic() - self._memory_check_time > MEMORY_CHECK_SECONDS or process.round == round_count:
            if (memory := await asyncio.to_thread(self.measure_memory)) > MAX_MEMORY_BYTES:
                self._max_count = max(2, len(self._checkpoints) * MAX_MEMORY_BYTES // memory)
            self._memory_check_time = monotonic()
        while len(self._checkpoints) > self._max_count:
            self._evict_checkpoint()

    def _evict_checkpoint(self) -> None:
        """Remove the interior checkpoint that leaves the shortest gap."""
        times = [checkpoint.seconds for checkpoint in self._checkpoints]
        index = min(range(1, len(times) - 1), key=lambda index: times[index + 1] - times[index - 1])
        self._checkpoints.pop(index).process.close()

    async def fork_at_round(
        self, t: int, round_count: int, progress: Progress | None, is_variant: bool = False
    ) -> ReplayProcess:
        """Return a new process that is paused after round `t`. The caller closes it.

        With `is_variant`, its adversary has not chosen any later reveal.
        """
        await self.extend_to_round(t, round_count, progress)
        candidates = (
            process
            for process in self._list_processes()
            if (process.planned_round if is_variant else process.round) <= t
        )
        process = await self._fork_process(max(candidates, key=lambda process: process.round))
        if process.round == t:
            return process
        await self._advance_process(process, t, float("inf"), progress)
        self._recent.append(process)
        if len(self._recent) > MAX_RECENT_CHECKPOINTS:
            self._recent.popleft().close()
        return await process.fork_process()
