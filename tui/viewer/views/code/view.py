"""The Code view: the lines that the generator ran in the playhead's round, stepped in either direction."""

from collections.abc import Awaitable, Callable
from functools import partial
from typing import ClassVar

from textual.app import ComposeResult
from textual.containers import Container
from textual.widget import Widget

from timelygen.engine.common.text import sanitize_text
from timelygen.replays.debugging.debugger import get_last_debuggable_round

from ...bindings import KeyHint
from ...controllers.consent import request_consent
from ...model.code.cursor import Cursor
from ...model.code.expressions import ExpressionList
from ...model.code.loader import RoundLoader
from ...model.frame import Frame
from ...model.visibility import is_target_hidden
from ..base import View, ViewContext
from . import bindings, notices
from .base import CodeContent, LineSelected
from .call_panels import CallChartPanel, StackPanel
from .prompts import CodePrompts
from .source_panel import SourcePanel
from .value_panels import (
    ExpressionPanel,
    ValueSelected,
    VariablePanel,
    list_expression_rows,
    list_variable_rows,
)

MIN_HEIGHT_WITH_CHART = 24
MIN_WIDTH_WITH_SIDE_COLUMN = 110


class CodeView(View):
    ACTIONS: ClassVar = bindings.ACTIONS
    BINDINGS: ClassVar = bindings.BINDINGS
    DEFAULT_CSS = """
    CodeView {
        layout: horizontal;

        CodePanel { width: 1fr; height: 1fr; padding: 1 2; }
        SourcePanel { padding: 1; }
        #code-side { width: 35%; min-width: 42; }
        CallChartPanel { height: 7; }
        StackPanel { height: 22%; min-height: 4; max-height: 10; }
        ExpressionPanel { height: 4; }
        &.has-expressions ExpressionPanel { height: 28%; min-height: 4; }
        &.short CallChartPanel, &.empty CallChartPanel, &.empty #code-side { display: none; }
        &.exported ExpressionPanel { display: none; }
        &.empty #code-side.maximized { display: block; }
    }
    CodeView.stacked {
        layout: vertical;

        #code-side { layout: horizontal; width: 1fr; height: 36%; max-height: 14; }
        #code-side CodePanel { height: 1fr; max-height: 100vh; padding: 1; }
        StackPanel, ExpressionPanel { display: none; }
        &.has-fault StackPanel, &.has-expressions ExpressionPanel, StackPanel.maximized { display: block; }
    }
    """

    def __init__(self, context: ViewContext) -> None:
        super().__init__(context)
        self.source, self.chart = SourcePanel(), CallChartPanel()
        self.variables, self.stack, self.results = VariablePanel(), StackPanel(), ExpressionPanel()
        self.panels = [self.source, self.chart, self.variables, self.stack, self.results]
        self.content, self.cursor = CodeContent(), Cursor()
        self.expressions, self.loader = ExpressionList(self.request_update), self._create_loader()
        self._needs_consent = False
        self._pending_layout_count = 0

    def compose(self) -> ComposeResult:
        yield Container(self.source, self.chart)
        yield Container(self.variables, self.stack, self.results, id="code-side")

    def on_resize(self) -> None:
        self._update_classes()

    def _update_classes(self) -> None:
        def finish_layout() -> None:
            self._pending_layout_count -= 1
            for panel in self.panels:
                panel.update_palette()

        content, previous_classes = self.content, self.classes
        self.update_classes(
            {
                "short": self.size.height < MIN_HEIGHT_WITH_CHART,
                "stacked": self.app.size.width < MIN_WIDTH_WITH_SIDE_COLUMN,
                "empty": not content.listing,
                "has-fault": bool(content.fault_message),
                "has-expressions": bool(content.expressions),
                "exported": not self.context.state.is_interactive,
            }
        )
        if self.classes != previous_classes:
            self._pending_layout_count += self.call_after_refresh(finish_layout)

    def on_unmount(self) -> None:
        self.is_current = False
        self.stop_background_work()

    @property
    def is_drawn(self) -> bool:
        is_busy = self.loader.is_loading or self.expressions.is_evaluating or self._pending_layout_count
        return super().is_drawn and not is_busy

    @property
    def error_message(self) -> str:
        return self.loader.error_message

    def list_maximizable_panels(self) -> list[Widget]:
        return [self, self.source, self.variables, self.stack] if self.content.listing else [self]

    def get_key_hints(self) -> list[KeyHint]:
        return bindings.KEY_HINTS if self.content.listing else [bindings.ROUND_HINT]

    def stop_background_work(self) -> None:
        self.loader.stop_tasks()
        self.expressions.clear_results()

    def _create_loader(self) -> RoundLoader:
        return RoundLoader(self.context.session.debuggers, self.open_trace, self.request_update)

    def _replace_loader(self) -> None:
        self.loader.stop_tasks()
        self.loader = self._create_loader()

    async def update_content(self, frame: Frame) -> None:
        if self.loader.open_trace is not self.open_trace:
            self.cursor.reset_playhead()
        if (self.loader.trace, self.loader.recording) != (self.open_trace.trace, self.open_trace.recording):
            self._replace_loader()
        self.cursor.follow_playhead(self.open_trace, self.context.state.playhead.round)
        previous, self.content = self.content, self._build_content()
        for panel in (self.source, self.chart, self.variables, self.stack, self.results):
            panel.content = self.content
        self._update_classes()
        if bool(previous.listing) != bool(self.content.listing):
            self.context.playback.request_frame()  # Updates the key hints.

    def _describe_unavailability(self) -> notices.Notice:
        """Return the reason why no replay can start, if there is one."""
        open_trace, scenario = self.open_trace, self.open_trace.recording.scenario
        self._needs_consent = False
        if is_target_hidden(self.context.state.traces):
            return notices.HIDDEN_TARGET_NOTICE
        if (plugins := scenario.list_plugins()) and not open_trace.allow_code:
            self._needs_consent = not self.context.session.approvals.is_approved(scenario)
            if self._needs_consent:
                return notices.describe_consent(list(plugins))
            open_trace.allow_code = True
        return [] if self.cursor.round else notices.START_NOTICE

    def _build_content(self) -> CodeContent:
        loader, cursor, state = self.loader, self.cursor, self.context.state
        is_playing = state.playhead.is_playing and state.is_interactive
        if notice := self._describe_unavailability():
            loader.stop_tasks()
            return CodeContent(notice=notice, trace_label=self.trace_label)
        if state.is_interactive:
            loader.request_checkpoints()
        loader.request_round(cursor.round, is_playing)
        if listing := loader.listing:
            cursor.set_listing(listing)
        is_recent = loader.is_current or (loader.is_loading and not loader.is_loading_slowly)
        if not (listing and listing.lines and is_recent):
            self.expressions.clear_results()
            return CodeContent(notice=notices.describe_replay(loader), trace_label=self.trace_label)
        if is_playing or not loader.is_current:
            self.expressions.clear_results()
        else:
            self.expressions.select_line(loader.debugger, listing, cursor.index)
        ending, fraction = loader.trace.ending, loader.built_round / max(self.open_trace.round_count, 1)
        return CodeContent(
            listing,
            cursor.index,
            trace_label=self.trace_label,
            status=f"checkpoints {fraction:.0%}, esc cancels" if loader.is_building_slowly else "",
            warning=sanitize_text(loader.build_error_message),
            fault_message=sanitize_text(ending.message) if ending and listing.execution.fault else "",
            is_unscored=bool(listing.details and listing.details.rank > self.open_trace.last_scored_rank),
            variables=list_variable_rows(listing, cursor.index),
            expressions=list_expression_rows(self.expressions, self.open_trace, listing.round),
        )

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        loader, recording = self.loader, self.open_trace.recording
        if action == "start_replay":
            return self._needs_consent or bool(loader.error_message) or loader.is_cancelled
        if action == "cancel_replay":
            is_busy = loader.is_loading or loader.is_building_slowly or self.expressions.is_evaluating
            return is_busy and not self.context.tasks.is_busy
        if action == "step_at_fault":
            rounds = {self.cursor.round, self.cursor.round + (1 if parameters == (1,) else -1)}
            is_at_end = self.context.state.playhead.round == recording.rounds
            return is_at_end and len(rounds & {recording.rounds, get_last_debuggable_round(recording)}) == 2
        return bool(self.content.listing) or not action.startswith("prompt_")

    def action_start_replay(self) -> None:
        async def start_replay() -> None:
            session, purpose = self.context.session, f"Stepping through {self.open_trace.path.name}"
            if await request_consent(self.app, session, self.open_trace, purpose):
                has_failed = self.loader.error_message
                self._replace_loader()
                if has_failed:  # A new replay process loads the current code.
                    session.debuggers.close_debugger(self.open_trace)

        self._start_task(start_replay)

    def action_cancel_replay(self) -> None:
        if self.expressions.is_evaluating:
            self.expressions.cancel_evaluation()
        else:
            self.loader.cancel_tasks()
        self.context.playback.set_playing(False)

    def _select_line(self, index: int) -> None:
        self.cursor.index = index
        if self.context.state.playhead.is_playing or self.context.state.playhead.is_live:
            self.context.playback.seek_round(self.context.state.playhead.round)
        self.request_update()

    def _enter_round(self, t: int, direction: int) -> None:
        if 1 <= t <= get_last_debuggable_round(self.open_trace.recording):
            self.cursor.enter_round(t, direction)
            self.context.playback.seek_round(min(t, self.open_trace.round_count))

    def action_step_line(self, direction: int, mode: str) -> None:
        cursor, listing = self.cursor, self.content.listing
        if cursor.round and (self._needs_consent or (listing and listing.round != cursor.round)):
            return
        if listing and (index := listing.find_step_target(cursor.index, direction, mode)) is not None:
            self._select_line(index)
        elif not self.loader.is_loading:
            self._enter_round(cursor.round + direction, direction)

    def action_step_at_fault(self, direction: int) -> None:
        self._enter_round(self.cursor.round + direction, 0)

    def action_select_result(self) -> None:
        if listing := self.content.listing:
            self._select_line(listing.result_index)

    def on_line_selected(self, message: LineSelected) -> None:
        if (listing := self.content.listing) and message.index < len(listing.lines):
            self._select_line(message.index)

    def action_scroll_source(self, direction: int) -> None:
        self.source.scroll_lines(direction * max(self.source.size.height // 2, 1))

    def _start_task(self, function: Callable[[], Awaitable[None]]) -> None:
        async def run_task() -> None:
            self.context.playback.set_playing(False)
            await function()
            self.context.playback.request_frame()

        self.context.tasks.start_task(run_task)

    def _create_prompts(self) -> CodePrompts:
        return CodePrompts(self.app, self.context.tasks, self.loader, self.expressions, self.content)

    def action_prompt_expression(self) -> None:
        self._start_task(self._create_prompts().prompt_expression)

    def action_prompt_watch(self) -> None:
        self._start_task(self._create_prompts().prompt_watch)

    def action_prompt_removal(self) -> None:
        self._start_task(self._create_prompts().prompt_removal)

    def action_prompt_inspection(self) -> None:
        self._start_task(self._create_prompts().prompt_inspection)

    def on_value_selected(self, message: ValueSelected) -> None:
        self._start_task(partial(self._create_prompts().inspect_value, message.row))
