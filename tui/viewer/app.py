"""The Textual app, which switches between the gallery screen and a replay screen."""

from __future__ import annotations

import asyncio
import os
import signal
from collections.abc import Iterator
from typing import TYPE_CHECKING, ClassVar

from textual.app import App, SystemCommand
from textual.binding import Binding, BindingType
from textual.screen import Screen

from .model.playback import choose_initial_view, create_initial_playhead
from .model.session import ViewerSession
from .rendering.styles import THEMES
from .screens.replay import ReplayScreen

if TYPE_CHECKING:
    from .screens.gallery import TracesOpened

EXIT_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


class ViewerApp(App[None]):
    TITLE = "timelygen"
    CSS_PATH = "app.tcss"
    BINDINGS: ClassVar[list[BindingType]] = [Binding("ctrl+c", "interrupt_app", show=False, priority=True)]

    def __init__(self, session: ViewerSession, replay_screen: ReplayScreen | None = None) -> None:
        # Under NO_COLOR, Textual removes colours only in ANSI mode. Otherwise it converts them to greys.
        super().__init__(ansi_color=True if "NO_COLOR" in os.environ else None)
        self.session, self.replay_screen = session, replay_screen
        for theme in THEMES:
            self.register_theme(theme)
        requested_theme = os.environ.get("TEXTUAL_THEME", "")
        theme_name = requested_theme if requested_theme in self.available_themes else THEMES[0].name
        # Textual reads TEXTUAL_THEME before THEMES are registered, and ignores an assignment of that name.
        self.set_reactive(App.theme, theme_name)
        self.mutate_reactive(App.theme)

    def on_mount(self) -> None:
        if not self.is_headless:
            for signal_number in EXIT_SIGNALS:
                asyncio.get_running_loop().add_signal_handler(
                    signal_number, self.exit, None, 128 + signal_number
                )
        if self.replay_screen:
            self.push_screen(self.replay_screen)
        else:
            self.action_show_gallery()

    def get_system_commands(self, screen: Screen[object]) -> Iterator[SystemCommand]:
        # Textual's Keys panel would crop the replay, and the help page lists the same keys.
        return (command for command in super().get_system_commands(screen) if command.title != "Keys")

    def action_interrupt_app(self) -> None:
        self.exit(return_code=128 + signal.SIGINT)

    def action_show_gallery(self) -> None:
        from .screens.gallery import GalleryScreen

        if len(self.screen_stack) > 1:
            self.pop_screen()
        if len(self.screen_stack) == 1:
            self.push_screen(GalleryScreen(self.session))

    def on_traces_opened(self, message: TracesOpened) -> None:
        traces = message.traces
        playhead, view = create_initial_playhead(traces), choose_initial_view(traces)
        self.replay_screen = ReplayScreen(self.session, traces, playhead, view)
        self.push_screen(self.replay_screen)
