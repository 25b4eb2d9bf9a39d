"""Advances the playhead on a timer, and reads a frame whenever the replay state changes."""

import asyncio
from collections.abc import Awaitable, Callable
from time import monotonic

from textual.screen import Screen

from timelygen.engine.common.errors import InputError
from timelygen.replays.queries.search import find_next_match

from ..model.frame import Frame, read_frame
from ..model.replay_state import ReplayState
from .notifications import notify_error, notify_info

FRAME_SECONDS = 1 / 40
POLL_SECONDS = 0.1
MAX_ROUNDS_SEARCHED_PER_FRAME = 65_536
"""Limits the playback speed while a break condition is set."""


class PlaybackController:
    def __init__(
        self, screen: Screen[None], state: ReplayState, show_frame: Callable[[Frame], Awaitable[None]]
    ) -> None:
        self._screen, self._state, self._show_frame = screen, state, show_frame
        self.frame: Frame | None = None
        self.is_frame_stale = self._is_drawing = False
        self._last_tick_time = 0.0

    async def draw_first_frame(self) -> None:
        """Create the timers, paused, and draw a frame."""
        self._tick_timer = self._screen.set_interval(FRAME_SECONDS, self.advance_playhead, pause=True)
        self._poll_timer = self._screen.set_interval(POLL_SECONDS, self.request_frame, pause=True)
        await self._draw_frame()

    def request_frame(self) -> None:
        """Schedule a frame. Requests made while a frame is being read are coalesced into the next one."""
        self.is_frame_stale = True
        if not self._is_drawing:
            self._is_drawing = True
            self._screen.run_worker(self._draw_requested_frames(), group="frames")

    async def wait_until_drawn(self) -> None:
        """Wait until no frame is pending and every finished trace is fully indexed."""
        while self._is_drawing or any(
            open_trace.has_pending_updates and not open_trace.is_recording
            for open_trace in self._state.traces
        ):
            await asyncio.sleep(0.001)

    async def _draw_requested_frames(self) -> None:
        try:
            while self.is_frame_stale:
                self.is_frame_stale = False
                await self._draw_frame()
        finally:
            self._is_drawing = False

    async def _draw_frame(self) -> None:
        state = self._state
        try:
            self.frame = await asyncio.to_thread(read_frame, list(state.traces), state.viewport)
        except InputError as error:
            self.set_playing(False, redraw=False)
            notify_error(self._screen.app, error)
        else:
            self.is_frame_stale |= any(trace.is_cause_pending for trace in self.frame.traces)
        self.is_frame_stale |= state.synchronize_playhead()
        if any(open_trace.has_pending_updates for open_trace in state.traces):
            self._poll_timer.resume()
        else:
            self._poll_timer.pause()
        if self.frame:
            await self._show_frame(self.frame)

    def set_playing(self, is_playing: bool, redraw: bool = True) -> None:
        self._state.playhead.is_playing = is_playing
        self._last_tick_time = monotonic()
        if is_playing:
            self._tick_timer.resume()
        else:
            self._tick_timer.pause()
        if redraw:
            self.request_frame()

    def seek_round(self, t: int, pause: bool = True) -> None:
        playhead = self._state.playhead
        playhead.round, playhead.is_live = min(max(t, 0), self._state.round_count), False
        self.set_playing(playhead.is_playing and not pause)

    def toggle_playback(self) -> None:
        state, playhead = self._state, self._state.playhead
        if playhead.is_live:
            self.seek_round(playhead.round)
            return
        if not playhead.is_playing and playhead.round == (state.round_count if playhead.direction > 0 else 0):
            playhead.round, playhead.direction = playhead.round if state.is_recording else 0, 1
        self.set_playing(not playhead.is_playing)

    def reverse_playback(self) -> None:
        self._state.playhead.direction *= -1
        self._state.playhead.is_live = False
        self.set_playing(True)

    def change_speed(self, faster: bool) -> None:
        self._state.playhead.change_speed(faster)
        self.request_frame()

    def reset_speed_and_zoom(self) -> None:
        self._state.playhead.fixed_speed = self._state.fixed_zoom = None
        self.request_frame()

    def toggle_bookmark_pauses(self) -> None:
        is_enabled = self._state.pauses_at_bookmarks = not self._state.pauses_at_bookmarks
        notify_info(
            self._screen.app, f"Playback {'pauses' if is_enabled else 'does not pause'} at bookmarks."
        )
        self.request_frame()

    async def advance_playhead(self) -> None:
        """Move the playhead by the elapsed time, and pause at a break condition, a bookmark or an end."""
        state, playhead, now = self._state, self._state.playhead, monotonic()
        if not playhead.is_playing:
            return
        start, t = playhead.round, playhead.compute_next_round(now - self._last_tick_time)
        self._last_tick_time = now
        if state.break_conditions:
            t = min(max(t, start - MAX_ROUNDS_SEARCHED_PER_FRAME), start + MAX_ROUNDS_SEARCHED_PER_FRAME)
        t = min(max(t, 0), state.round_count)
        stop_rounds = await asyncio.to_thread(self._find_breaks, start, t) if state.break_conditions else []
        if state.pauses_at_bookmarks:
            rounds = (bookmark.round for open_trace in state.traces for bookmark in open_trace.bookmarks)
            stop_rounds += [u for u in rounds if start < u <= t or t <= u < start]
        is_at_end = t == 0 if playhead.direction < 0 else t == state.round_count and not state.is_recording
        if stop_rounds or is_at_end:
            self.seek_round(min(stop_rounds, key=lambda u: abs(u - start), default=t))
        elif t != start:
            playhead.round = t
            self.request_frame()

    def _find_breaks(self, start: int, stop: int) -> list[int]:
        """Return the first round from `start` to `stop` in which each break condition becomes true."""
        try:
            rounds = [
                find_next_match(open_trace.trace, query, start, stop, onset=True)
                for open_trace, query in self._state.break_conditions
            ]
        except InputError:
            return [start]  # Pause before a corrupt chunk. The first frame that reads it reports the error.
        return [t for t in rounds if t is not None]
