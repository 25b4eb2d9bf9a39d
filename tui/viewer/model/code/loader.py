"""Replays the requested round of one trace, and builds the checkpoints of the whole run meanwhile."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from time import monotonic

from timelygen.engine.common.errors import InputError
from timelygen.replays.debugging.debugger import Debugger

from ..frame import RoundDetails
from ..open_trace import OpenTrace
from .debuggers import DebuggerPool
from .highlighting import highlight_source
from .listing import RoundListing

SLOW_SECONDS = 0.4
"""A longer replay displays its progress, and is abandoned if another round is requested."""
PLAYBACK_INTERVAL_SECONDS = 0.1


def is_pending(task: asyncio.Task[None] | None) -> bool:
    return bool(task and not task.done() and not task.cancelling())


class RoundLoader:
    """Replays one round at a time. Of the rounds that are requested meanwhile, only the last follows."""

    def __init__(self, debuggers: DebuggerPool, open_trace: OpenTrace, on_change: Callable[[], None]) -> None:
        self._debuggers, self._on_change = debuggers, on_change
        self.open_trace, self.trace, self.recording = open_trace, open_trace.trace, open_trace.recording
        self.listing: RoundListing | None = None
        """The latest result, which is for an earlier request while `is_loading`."""
        self.error_message = self.build_error_message = ""
        self.requested_round = self.replayed_round = self.built_round = 0
        self.is_cancelled = self._is_playing = False
        self.loaded_round, self._load_start_time, self._build_start_time = 0, 0.0, 0.0
        self._load_task: asyncio.Task[None] | None = None
        self._build_task: asyncio.Task[None] | None = None

    @property
    def debugger(self) -> Debugger:
        return self._debuggers.get_debugger(self.open_trace)

    @property
    def is_current(self) -> bool:
        """Whether `listing` or `error_message` is for `requested_round`."""
        return self.loaded_round == self.requested_round

    @property
    def is_loading(self) -> bool:
        return is_pending(self._load_task)

    @property
    def is_loading_slowly(self) -> bool:
        return self.is_loading and monotonic() - self._load_start_time >= SLOW_SECONDS

    @property
    def is_building_slowly(self) -> bool:
        return is_pending(self._build_task) and monotonic() - self._build_start_time >= SLOW_SECONDS

    def request_checkpoints(self) -> None:
        """Start building the checkpoints of the recorded rounds, unless it has failed or was cancelled."""
        is_needed = self.built_round < self.open_trace.round_count and not self.build_error_message
        if is_needed and not (self.is_cancelled or is_pending(self._build_task)):
            self._build_task = asyncio.create_task(self._build_checkpoints())
            self._build_start_time = monotonic()

    def request_round(self, t: int, is_playing: bool) -> None:
        """Start or redirect the replay. After `cancel_tasks`, only another round restarts it."""
        is_new, self.requested_round, self._is_playing = t != self.requested_round, t, is_playing
        if is_new and self._load_task and self.is_loading_slowly and not is_playing:
            self._load_task.cancel()
            self.listing, self.error_message, self.loaded_round = None, "", 0
        if not (self.is_current or self.is_loading) and (is_new or not self.is_cancelled):
            self._load_task, self._load_start_time = asyncio.create_task(self._load_rounds()), monotonic()

    def stop_tasks(self) -> None:
        """Stop until the next request. The checkpoints remain."""
        for task in filter(None, (self._load_task, self._build_task)):
            task.cancel()

    def cancel_tasks(self) -> None:
        self.is_cancelled = True
        self.stop_tasks()

    async def _describe_error(self, error: Exception) -> str:
        """Wait for a concurrent save, which fails a replay. The view then replaces this loader."""
        with suppress(InputError, OSError):
            await asyncio.to_thread(self.open_trace.read_updates)
        return str(error)

    async def _build_checkpoints(self) -> None:
        def report_progress(t: int) -> None:
            self.built_round = t
            self._on_change()

        round_count = self.open_trace.round_count
        try:
            await self.debugger.build_checkpoints(report_progress)
            self.built_round = round_count
        except (InputError, OSError) as error:
            self.build_error_message = await self._describe_error(error)
        self._on_change()

    async def _load_rounds(self) -> None:
        while not self.is_current:
            t, self._load_start_time, self.replayed_round = self.requested_round, monotonic(), 0
            timer = asyncio.get_running_loop().call_later(SLOW_SECONDS + 0.01, self._on_change)
            try:
                self.listing, self.error_message = await self._load_listing(t), ""
            except (InputError, OSError) as error:
                self.listing, self.error_message = None, await self._describe_error(error)
            finally:
                timer.cancel()
            self.loaded_round, self._load_start_time = t, monotonic()
            self._on_change()
            if self._is_playing:
                await asyncio.sleep(PLAYBACK_INTERVAL_SECONDS)

    async def _load_listing(self, t: int) -> RoundListing:
        def report_progress(replayed_round: int) -> None:
            self.replayed_round = replayed_round
            if self.is_loading_slowly:
                self._on_change()

        def build_listing() -> RoundListing:
            for source in execution.sources.values():
                highlight_source(tuple(source))  # Fills the cache outside the event loop.
            has_moves = t <= self.trace.rounds
            details = RoundDetails.from_chunk(self.trace.get_chunk_at(t), t) if has_moves else None
            return RoundListing(execution, details)

        execution = await self.debugger.trace_round(t, report_progress)
        return await asyncio.to_thread(build_listing)
