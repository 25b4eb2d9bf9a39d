"""Runs the replay screen without a terminal, and captures its frames."""

import asyncio
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager, closing
from typing import NamedTuple, TypeVar

from textual.strip import Strip

from timelygen.engine.common.errors import InputError
from timelygen.replays.recording.trust import require_trusted
from timelygen.replays.storage.trace import Trace

from .app import ViewerApp
from .model.open_trace import OpenTrace
from .model.playback import Playhead
from .model.session import ViewerSession
from .rendering.screenshot import export_svg
from .screens.replay import ReplayScreen

DEFAULT_SIZE, PAIR_SIZE = (120, 36), (120, 44)

T = TypeVar("T")
ProgressCallback = Callable[[float], None]
"""Takes the completed fraction of an export."""


class ScreenSource(NamedTuple):
    traces: Sequence[Trace]
    view: str = "overview"
    allow_code: bool = False

    @property
    def size(self) -> tuple[int, int]:
        return PAIR_SIZE if len(self.traces) > 1 else DEFAULT_SIZE

    @property
    def round_count(self) -> int:
        return max(trace.rounds for trace in self.traces)

    @property
    def title(self) -> str:
        titles = (trace.header.scenario.title or trace.path.name for trace in self.traces)
        return " | ".join(dict.fromkeys(titles))

    def create_open_traces(self) -> list[OpenTrace]:
        return [OpenTrace(trace, allow_code=self.allow_code) for trace in self.traces]


class FrameRequest(NamedTuple):
    round: int
    speed: int | None = None
    """The playback speed that the screen shows, in rounds per second. None means paused."""
    duration_seconds: float = 0.0


@asynccontextmanager
async def run_headless(source: ScreenSource, t: int) -> AsyncIterator[ReplayScreen]:
    traces = source.create_open_traces()
    if source.view == "code":
        require_trusted(source.traces[-1].scenario.list_plugins(), source.allow_code)
    playhead = Playhead(max(open_trace.planned_rounds for open_trace in traces), t)
    with closing(ViewerSession(source.allow_code)) as session:
        screen = ReplayScreen(session, traces, playhead, source.view)
        screen.state.pauses_at_bookmarks = False  # Otherwise the header shows a key hint.
        screen.state.is_interactive = False
        async with ViewerApp(session, screen).run_test(size=source.size) as pilot:
            await pilot.pause()
            await screen.wait_until_drawn()
            yield screen


def render_svg(source: ScreenSource, t: int) -> str:
    """Return the screen for round `t` as an SVG document."""
    [svg] = capture_frames(source, [FrameRequest(t)], lambda screen: export_svg(screen.app), lambda _: None)
    return svg


def capture_frames(
    source: ScreenSource,
    requests: Sequence[FrameRequest],
    capture: Callable[[ReplayScreen], T],
    report_progress: ProgressCallback,
) -> list[T]:
    """Draw the screen for each of `requests`, and return the results of `capture`."""

    async def capture_each_frame() -> list[T]:
        results = []
        async with run_headless(source, requests[0].round) as screen:
            playhead = screen.state.playhead
            for t, speed, _ in requests:
                playhead.round, playhead.fixed_speed, playhead.is_playing = t, speed, speed is not None
                screen.playback.request_frame()
                await screen.wait_until_drawn()
                if screen.view.error_message:
                    raise InputError(screen.view.error_message)
                results.append(capture(screen))
                report_progress(len(results) / len(requests))
        return results

    return asyncio.run(capture_each_frame())


def get_screen_lines(screen: ReplayScreen) -> list[Strip]:
    # Textual has no public API that returns the styled lines of a screen.
    return screen._compositor.render_strips()
