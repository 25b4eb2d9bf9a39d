"""Creates variants of a trace: rescored copies, reruns, forks, swaps and games with human moves.

The engine is imported on first use, which shortens the viewer's start-up.
"""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from textual.screen import Screen

from timelygen.engine.common.errors import InputError
from timelygen.engine.records.ending import Ending
from timelygen.engine.scenarios.schema import Scenario, is_plugin
from timelygen.engine.strings import create_codec
from timelygen.replays.storage.trace import Trace

from ..model.open_trace import OpenTrace
from ..model.replay_state import ReplayState
from ..model.session import ViewerSession
from ..model.visibility import is_target_hidden, require_visible_target
from ..rendering.explanation import describe_stray_reveal
from .consent import request_consent
from .playback import PlaybackController
from .search import SearchController
from .tasks import TaskRunner

RESCORE_HINTS = {
    "target": "a position or a name, such as 5 or L^4",
    "deadline": "a formula such as 3*i, or inf",
}
MOVES_HINT = "strings with spaces between · ctrl+z undoes · esc closes, enter reopens"


@dataclass
class VariantController:
    screen: Screen[None]
    session: ViewerSession
    state: ReplayState
    playback: PlaybackController
    tasks: TaskRunner
    search: SearchController
    set_traces: Callable[[list[OpenTrace]], None]

    async def prompt_rescore(self, key: str) -> None:
        """Prompt for a new value of the scenario `key`, "target" or "deadline", and rescore every trace."""

        async def rescore_trace(open_trace: OpenTrace, value: str) -> Trace:
            if not value:
                return open_trace.recording
            scan = partial(self.session.rescore_trace, open_trace, {key: value})
            return await self.tasks.run_scan("rescoring", open_trace.round_count, scan)

        async def submit_value(text: str) -> None:
            traces = self.state.traces
            copies = [await rescore_trace(open_trace, text.strip()) for open_trace in traces]
            for open_trace, copy in zip(traces, copies, strict=True):
                open_trace.set_trace(copy)
            self.set_traces(traces)
            if stray_round := traces[-1].trace.strayed:
                self.tasks.notify_info(describe_stray_reveal(stray_round))

        if self.state.is_recording:
            raise InputError(f"Cannot change the {key} while a trace is being recorded.")
        if key == "target":
            require_visible_target(self.state.traces, "change the target")
        for open_trace in self.state.traces:
            runs_plugin = is_plugin(open_trace.recording.header.scenario.family.get("kind"))
            if runs_plugin and not await self._request_consent(open_trace, "Rescoring"):
                return
        hint = f"{RESCORE_HINTS[key]}; nothing restores the original"
        await self.tasks.prompt_text(f"Score the same moves by another {key}", hint, submit_value)

    async def rerun_scenario(self) -> None:
        original = self.state.traces[-1]
        if await self._request_consent(original, "A rerun of"):
            path = self.session.find_variant_path(original, "again")
            rerun = await self._record_variant(
                original.get_trusted_scenario(), path, 0, original.round_count + 1
            )
            self.set_traces([original, rerun])
            await self.search.seek_difference()

    async def prompt_fork(self) -> None:
        from .what_if import WhatIfMenu

        require_visible_target(self.state.traces, "change the players")  # A variant would disclose K.
        original = self.state.traces[-1]
        if await self._request_consent(original, "A variant of"):
            t = min(self.state.playhead.round, original.round_count) + 1
            scenario = original.get_trusted_scenario()
            menu = WhatIfMenu(self.screen.app, self.tasks, scenario, t, self._open_fork, self._open_swap)
            await menu.prompt_change()
            if self.state.traces[-1] is not original:
                await self.prompt_moves()

    async def _open_fork(self, scenario: Scenario, t: int) -> None:
        variant = await self._open_variant(scenario, "fork", t - 1, t)
        self.tasks.notify_info(
            f"The fork is in {self.session.format_path(variant.path)}. v lists the variants."
        )

    async def _open_swap(self, scenario: Scenario) -> None:
        variant = await self._open_variant(scenario, "swap", 0, self.state.playhead.round)
        self.tasks.notify_info(
            f"{variant.recording.header.generator} plays this game from round 1, in "
            f"{self.session.format_path(variant.path)}. d finds the first difference."
        )

    async def _open_variant(self, scenario: Scenario, tag: str, shared_round_count: int, t: int) -> OpenTrace:
        """Record `scenario`, and display it at round `t` beside the trace from which it derives."""
        original = self.state.traces[-1]
        path = self.session.find_variant_path(original, tag)
        variant = await self._record_variant(scenario, path, shared_round_count, t)
        self._show_variant(original, variant)
        self.playback.seek_round(min(t, variant.round_count))
        return variant

    def _show_variant(self, original: OpenTrace, variant: OpenTrace) -> None:
        # Beside a game in the generator's seat, the original would disclose K.
        is_alone = variant.path == original.path or is_target_hidden([original, variant])
        self.set_traces([variant] if is_alone else [original, variant])

    async def prompt_variant(self) -> None:
        """List the variants of the displayed run, and show the selected one beside trace A."""
        from ..dialogs import Choice, ChoiceDialog
        from ..model.browser.summaries import read_trace_summary

        self.playback.set_playing(False)
        traces = self.state.traces
        paths = await asyncio.to_thread(self.session.list_variants, traces[-1])
        if len(paths) == 1:
            raise InputError(f"{paths[0].name} has no variants. Press w to create one.")
        labels = {open_trace.path: label for open_trace, label in zip(traces, "AB", strict=False)}
        choices = []
        for path in paths:
            summary = await asyncio.to_thread(read_trace_summary, path)
            choices.append(Choice(f"{labels.get(path, ' ')} {path.stem}", summary.format_line()))
        dialog = ChoiceDialog("Variants: show which one beside A?", choices, paths.index(traces[-1].path))
        if (index := await self.screen.app.push_screen_wait(dialog)) is not None:
            displayed = {open_trace.path: open_trace for open_trace in traces}.get(paths[index])
            variant = displayed or await asyncio.to_thread(self.session.open_variant, paths[index])
            self._show_variant(traces[0], variant)
            self.playback.seek_round(min(self.state.playhead.round, self.state.round_count))

    async def prompt_moves(self) -> None:
        """Prompt for human moves until the game stops waiting for them or the user cancels."""
        from ..dialogs import UNDO_REQUEST, MovesDialog

        value = error_message = ""
        while (ending := (original := self.state.traces[-1]).recording.ending) and ending.kind == "waiting":
            if not await self._request_consent(original, "A move in"):
                return
            self.playback.seek_round(original.round_count)
            self.tasks.show_progress("")
            is_adversary = ending.player == "adversary"
            request = "You reveal" if is_adversary else f"{ending.revealed or 'ε'} is revealed. You output"
            dialog = MovesDialog(f"Round {ending.round:,}. {request}", MOVES_HINT, value, error_message)
            if (text := await self.screen.app.push_screen_wait(dialog)) is None:
                return
            try:
                await (self._remove_move(ending) if text == UNDO_REQUEST else self._play_moves(ending, text))
                value = error_message = ""
            except InputError as error:
                value, error_message = text.replace(UNDO_REQUEST, ""), str(error)

    async def undo_move(self) -> None:
        original = self.state.traces[-1]
        if not (ending := original.recording.ending):
            raise InputError(f"Cannot undo a move: the recording of {original.path.name} has not ended.")
        if await self._request_consent(original, "Undoing a move in"):
            await self._remove_move(ending)
            await self.prompt_moves()

    async def _remove_move(self, ending: Ending) -> None:
        from timelygen.engine.scenarios.typed_moves import remove_last_move

        scenario, t = remove_last_move(self.state.traces[-1].get_trusted_scenario(), ending)
        self._commit_draft(await self._record_draft(scenario, t - 1), t - 1)

    async def _play_moves(self, ending: Ending, text: str) -> None:
        from timelygen.engine.scenarios.typed_moves import append_moves

        original = self.state.traces[-1]
        strings = original.recording.header.strings
        moves = [text] if " " in strings.get("alphabet", "") else text.split()
        scenario = append_moves(original.get_trusted_scenario(), ending, moves, create_codec(strings))
        draft = await self._record_draft(scenario, original.round_count)
        draft_ending = draft.recording.ending
        if draft_ending and draft_ending.kind == "fault" and draft_ending.player == ending.player:
            self.session.delete_trace(draft)
            raise InputError(f"round {draft_ending.round:,}: {draft_ending.message}")
        self._commit_draft(draft, original.round_count)

    async def _record_draft(self, scenario: Scenario, shared_round_count: int) -> OpenTrace:
        original = self.state.traces[-1]
        scenario = scenario.replace(bookmarks=tuple(original.bookmarks))
        path = self.session.create_draft_path(original)
        return await self._record_variant(scenario, path, shared_round_count, scenario.rounds + 1)

    def _commit_draft(self, draft: OpenTrace, shared_round_count: int) -> None:
        *others, original = self.state.traces
        continuation = self.session.commit_draft(draft, original, shared_round_count)
        self.set_traces([*others, continuation])
        self.playback.seek_round(continuation.round_count)
        if continuation.path != original.path:
            self.tasks.notify_info(f"The game continues in {self.session.format_path(continuation.path)}.")

    async def _record_variant(
        self, scenario: Scenario, path: Path, shared_round_count: int, min_round_count: int
    ) -> OpenTrace:
        self.tasks.show_progress("starting")
        return await self.session.record_variant(
            self.state.traces[-1],
            scenario,
            path,
            shared_round_count=shared_round_count,
            min_round_count=min_round_count,
            progress=lambda round_count: self.tasks.show_progress("playing", round_count / min_round_count),
        )

    async def _request_consent(self, open_trace: OpenTrace, action: str) -> bool:
        self.playback.set_playing(False)
        return await request_consent(
            self.screen.app, self.session, open_trace, f"{action} {open_trace.path.name}"
        )
