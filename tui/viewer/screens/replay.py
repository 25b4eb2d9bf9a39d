"""The replay screen: lays out the panels, and delegates each action to a controller."""

import asyncio
from typing import ClassVar

from rich.console import RenderableType
from textual.app import ComposeResult
from textual.containers import Horizontal
from textual.screen import Screen

from ..bindings import BINDINGS, KeyHint
from ..controllers.bookmarks import BookmarkController
from ..controllers.export import ExportController
from ..controllers.navigation import NavigationController
from ..controllers.playback import PlaybackController
from ..controllers.search import SearchController
from ..controllers.tasks import TaskRunner
from ..controllers.variants import VariantController
from ..model.frame import Frame
from ..model.open_trace import OpenTrace
from ..model.playback import Playhead, is_lesson
from ..model.replay_state import ReplayState
from ..model.session import ViewerSession
from ..model.visibility import select_visible_traces
from ..panels.base import Panel
from ..panels.caption import CaptionPanel
from ..panels.footer import FooterPanel, ViewSelected
from ..panels.gauges import DensityGauge, HallucinationGauge
from ..panels.header import HeaderPanel, format_playback_status
from ..panels.target_map import RankSelected, TargetMapPanel
from ..panels.timeline.panel import (
    SeekRequested,
    StepRequested,
    TimelinePanel,
    ZoomRequested,
    count_timeline_columns,
)
from ..views.base import View, ViewContext
from ..views.overview import OverviewView
from .action_provider import ActionProvider
from .replay_layout import compute_layout, get_content_key
from .view_switcher import ViewSwitcher


class ReplayScreen(Screen[None]):
    BINDINGS: ClassVar = BINDINGS
    COMMANDS: ClassVar = {ActionProvider}
    AUTO_FOCUS = ""

    def __init__(
        self, session: ViewerSession, traces: list[OpenTrace], playhead: Playhead, view: str = "overview"
    ) -> None:
        super().__init__()
        self.session = session
        self.state = state = ReplayState(
            select_visible_traces(traces), playhead, pauses_at_bookmarks=is_lesson(traces)
        )
        self._initial_view_name = view
        self._layout_key: object = None

        self.header, self.caption, self.footer = HeaderPanel(), CaptionPanel(), FooterPanel()
        self.density_gauge, self.hallucination_gauge = DensityGauge(), HallucinationGauge()
        self.timeline, self.target_map = TimelinePanel(), TargetMapPanel()
        gauges = [self.density_gauge, self.hallucination_gauge]
        self.panels = [self.header, self.caption, *gauges, self.timeline, self.footer]
        """The panels that every view shares."""

        self.playback = playback = PlaybackController(self, state, self._show_frame)
        self.tasks = tasks = TaskRunner(self, self.caption, playback)
        self.navigation = NavigationController(state, playback, tasks, self.target_map)
        self.search = SearchController(state, playback, tasks)
        self.bookmarks = BookmarkController(session, state, playback, tasks)
        self.exports = ExportController(self, session, state, playback, tasks)
        self.variants = VariantController(
            self, session, state, playback, tasks, self.search, self._set_traces
        )
        context = ViewContext(session, state, playback, tasks, self.search)
        self.overview = OverviewView(context, self.target_map, [*gauges])
        self.explanation = self.overview.explanation
        self.switcher = ViewSwitcher(self, self.overview)

    @property
    def view(self) -> View:
        return self.switcher.view

    async def wait_until_drawn(self) -> None:
        """Wait until the latest frame is displayed, and the visible view is complete."""
        await self.playback.wait_until_drawn()
        while not self.view.is_drawn:
            await asyncio.sleep(0.001)
            await self.playback.wait_until_drawn()

    def compose(self) -> ComposeResult:
        yield self.header
        yield self.caption
        yield Horizontal(self.density_gauge, self.hallucination_gauge, id="gauges")
        yield self.timeline
        yield self.overview
        yield self.footer

    async def on_mount(self) -> None:
        self.app.theme_changed_signal.subscribe(
            self, lambda _: self.call_after_refresh(self._update_palettes)
        )
        self.state.column_count = count_timeline_columns(self.app.size.width)
        await self.switcher.switch_view(self._initial_view_name)
        await self.playback.draw_first_frame()  # Awaited here, so that the first refresh is not blank.
        self._update_layout()
        self.playback.set_playing(self.state.playhead.is_playing, redraw=False)

    def on_resize(self) -> None:
        self._update_layout()

    def _update_layout(self) -> None:
        self.state.column_count = column_count = count_timeline_columns(self.app.size.width)
        if frame := self.playback.frame:
            self._apply_layout(frame)
        if self.playback.is_frame_stale or not frame or frame.viewport.column_count != column_count:
            self.playback.request_frame()

    def _apply_layout(self, frame: Frame) -> None:
        is_overview, is_maximized = self.view is self.overview, bool(self.switcher.maximized_panel)
        layout = compute_layout(self.app.size, frame, self.state, is_overview, is_maximized)
        self.caption.styles.height, self.timeline.styles.height = (
            layout.caption_height,
            layout.timeline_height,
        )
        self.query_one("#gauges").styles.height = layout.gauge_height
        self.update_classes(layout.classes)

    def _update_palettes(self) -> None:
        for panel in self.query(Panel):
            panel.update_palette()

    async def _show_frame(self, frame: Frame) -> None:
        if (key := get_content_key(frame, self.state)) != self._layout_key:
            self._layout_key = key
            self._apply_layout(frame)
        self.timeline.trace_index = self.state.selected_trace_index
        self.header.playback_status = format_playback_status(self.state)
        self.footer.view_name, self.footer.view_hints = self.switcher.name, self._list_view_hints()
        await self.view.show_frame(frame, self.panels)

    def _list_view_hints(self) -> list[KeyHint]:
        hints = self.view.get_key_hints()
        if self.view is not self.overview and len(self.state.traces) > 1:
            hints = [("o", "show A" if self.state.selected_trace_index else "show B"), *hints]
        return [("z", "next panel"), ("esc", "restore"), *hints] if self.switcher.maximized_panel else hints

    def _set_traces(self, traces: list[OpenTrace]) -> None:
        self.state.traces, self.state.break_conditions = select_visible_traces(traces), []
        self._update_layout()
        self.playback.request_frame()

    # Views

    async def action_show_view(self, name: str) -> None:
        await self.switcher.switch_view(name)
        self._update_layout()
        self.playback.request_frame()

    async def action_cycle_view(self, step: int) -> None:
        await self.action_show_view(self.switcher.get_adjacent_name(step))

    async def on_view_selected(self, message: ViewSelected) -> None:
        await self.action_show_view(message.view_name)

    def action_maximize_panel(self) -> None:
        self.switcher.maximize_next_panel()
        self._update_layout()
        self.playback.request_frame()

    def action_select_other_trace(self) -> None:
        self.state.selected_trace_index = -1 - self.state.selected_trace_index
        self.playback.request_frame()

    # Playback

    def action_toggle_playback(self) -> None:
        if not self.state.playhead.is_live:
            self.target_map.selected_rank = None
        self.playback.toggle_playback()

    def action_reverse_playback(self) -> None:
        self.playback.reverse_playback()

    def action_change_speed(self, faster: bool) -> None:
        self.playback.change_speed(faster)

    def action_reset_speed_and_zoom(self) -> None:
        self.playback.reset_speed_and_zoom()

    def action_toggle_bookmark_pauses(self) -> None:
        self.playback.toggle_bookmark_pauses()

    def on_seek_requested(self, message: SeekRequested) -> None:
        self.playback.seek_round(message.round)

    # Navigation

    def action_step_columns(self, column_count: int) -> None:
        self.navigation.step_columns(column_count)

    def action_seek_decile(self, decile: int) -> None:
        self.navigation.seek_decile(decile)

    def action_seek_end(self) -> None:
        self.navigation.seek_end()

    def action_step_epoch(self, forward: bool) -> None:
        self.navigation.step_epoch(forward)

    def action_change_zoom(self, zoom_in: bool) -> None:
        self.navigation.change_zoom(zoom_in)

    def action_toggle_axis(self) -> None:
        self.navigation.toggle_axis()

    def action_prompt_round(self) -> None:
        self.tasks.start_task(self.navigation.prompt_round)

    def action_prompt_rank(self) -> None:
        self.tasks.start_task(self.navigation.prompt_rank)

    def on_step_requested(self, message: StepRequested) -> None:
        self.navigation.step_columns(message.column_count)

    def on_zoom_requested(self, message: ZoomRequested) -> None:
        self.navigation.change_zoom(message.zoom_in)

    def on_rank_selected(self, message: RankSelected) -> None:
        self.tasks.start_task(self.navigation.select_rank, message.rank, message.trace_index)

    # Search

    async def action_seek_event(self, event_names: str, forward: bool) -> None:
        # Not a task, because a repeated key press would cancel the previous one.
        await self.search.seek_event(event_names, forward)

    def action_prompt_query(self) -> None:
        self.tasks.start_task(self.search.prompt_query)

    def action_repeat_query(self, forward: bool) -> None:
        self.tasks.start_task(self.search.repeat_query, forward)

    def action_prompt_break_condition(self) -> None:
        self.tasks.start_task(self.search.prompt_break_condition)

    def action_seek_difference(self) -> None:
        self.tasks.start_task(self.search.seek_difference)

    # Variants

    def action_prompt_rescore(self, key: str) -> None:
        self.tasks.start_task(self.variants.prompt_rescore, key)

    def action_rerun_scenario(self) -> None:
        self.tasks.start_task(self.variants.rerun_scenario)

    def action_prompt_fork(self) -> None:
        self.tasks.start_task(self.variants.prompt_fork)

    def action_prompt_moves(self) -> None:
        self.tasks.start_task(self.variants.prompt_moves)

    def action_undo_move(self) -> None:
        self.tasks.start_task(self.variants.undo_move)

    def action_prompt_variant(self) -> None:
        self.tasks.start_task(self.variants.prompt_variant)

    # Bookmarks and files

    def action_edit_bookmark(self) -> None:
        self.tasks.start_task(self.bookmarks.edit_bookmark)

    def action_list_bookmarks(self) -> None:
        self.tasks.start_task(self.bookmarks.list_bookmarks)

    def action_save_copies(self) -> None:
        self.tasks.start_task(self.bookmarks.save_copies)

    def action_prompt_export(self) -> None:
        self.tasks.start_task(self.exports.prompt_export, self.switcher.name)

    def action_save_screenshot(self) -> None:
        self.tasks.start_task(self.exports.save_screenshot)

    # Dialogs. They use the header's palette, because they have the same background.

    def action_show_help(self) -> None:
        from .help import build_help_page

        self._show_text_dialog(
            "help", build_help_page(self.header.palette, self.playback.frame, self.view.ACTIONS)
        )

    def action_show_explanation(self) -> None:
        from .help import build_explanation_page

        page = build_explanation_page(self.header.palette, self.playback.frame)
        self._show_text_dialog(f"why, in round {self.state.playhead.round:,}", page)

    def _show_text_dialog(self, title: str, body: RenderableType) -> None:
        from ..dialogs import TextDialog

        self.playback.set_playing(False)
        self.app.push_screen(TextDialog(title, body))

    def action_cancel_or_close(self) -> None:
        if self.tasks.is_busy:
            self.tasks.cancel_task()
            self.exports.cancel_export()
        elif self.switcher.maximized_panel:
            self.call_later(self.action_show_view, self.switcher.name)
        else:
            self.app.call_later(self.app.run_action, "show_gallery")
