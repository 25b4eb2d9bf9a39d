"""Drives a headless viewer with simulated input and a fake playback clock."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing
from pathlib import Path
from time import monotonic
from unittest.mock import patch

from timelygen.engine import Game
from timelygen.replays import record
from timelygen.tui.viewer.app import ViewerApp
from timelygen.tui.viewer.controllers import playback
from timelygen.tui.viewer.model.playback import create_initial_playhead
from timelygen.tui.viewer.model.session import ViewerSession
from timelygen.tui.viewer.screens.replay import ReplayScreen

TIMEOUT_SECONDS = 30


async def record_trace_file(scenario, path, **options):
    (await record(Game(scenario, **options), path)).close()
    return Path(path)


def create_app(*paths, at=0, allow_code=False, view="overview"):
    session = ViewerSession(allow_code)
    traces = [session.open_trace_file(Path(path)) for path in paths]
    screen = ReplayScreen(session, traces, create_initial_playhead(traces, at), view) if traces else None
    return ViewerApp(session, screen)


class ViewerDriver:
    def __init__(self, pilot):
        self.pilot, self.app = pilot, pilot.app
        self.clock_seconds = 0.0

    @property
    def replay_screen(self):
        return self.app.replay_screen

    @property
    def state(self):
        return self.replay_screen.state

    @property
    def frame(self):
        return self.replay_screen.playback.frame

    @property
    def round(self):
        return self.frame.viewport.round

    @property
    def strips(self):
        return self.app.screen._compositor.render_strips()

    @property
    def text(self):
        return "\n".join(strip.text for strip in self.strips)

    @property
    def messages(self):
        return " ".join(notification.message for notification in self.app._notifications)

    def read_panel(self, name):
        """Return the content of the panel `name` as one line, with whitespace collapsed."""
        panel = getattr(self.replay_screen, name)
        lines = panel.render_lines(panel.size.region.translate(panel.content_offset))
        return " ".join(" ".join(line.text for line in lines).split())

    async def wait_until_idle(self):
        """Wait until every worker has finished or a dialog is open, and the frame is drawn."""
        await self.pilot.pause(0)
        while self.app.screen is self.replay_screen and not all(w.is_finished for w in self.app.workers):
            await asyncio.sleep(0.002)
        if self.replay_screen:
            await self.replay_screen.wait_until_drawn()
        await self.pilot.pause(0)

    async def wait_until(self, condition):
        deadline = monotonic() + TIMEOUT_SECONDS
        while not condition():
            assert monotonic() < deadline, f"{self.messages}\n{self.text}"
            await asyncio.sleep(0.01)
        await self.wait_until_idle()

    async def press_keys(self, *keys):
        for key in keys:
            self.app.simulate_key(key)
            await self.pilot.pause(0)
            await self.wait_until_idle()

    async def submit_text(self, key, text):
        """Submit `text` in the prompt that `key` opens, or in the open prompt if `key` is None."""
        if key:
            await self.press_keys(key)
        await self.wait_until(lambda: self.app.screen.query("Input"))
        self.app.screen.query_one("Input").value = text
        await self.press_keys("enter")

    async def advance_clock(self, seconds):
        self.clock_seconds += seconds
        await self.replay_screen.playback.advance_playhead()
        await self.wait_until_idle()


@asynccontextmanager
async def open_viewer(*paths, size=(120, 36), **options) -> AsyncIterator[ViewerDriver]:
    app, driver = create_app(*paths, **options), None
    with (
        closing(app.session),
        patch.object(playback, "monotonic", lambda: driver.clock_seconds if driver else 0.0),
    ):
        async with app.run_test(size=size) as pilot:
            driver = ViewerDriver(pilot)
            await driver.wait_until_idle()
            yield driver
