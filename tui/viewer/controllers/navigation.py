"""Seeks by column, round, epoch or rank, and changes the scale of the timeline."""

import asyncio
import re
from dataclasses import dataclass
from functools import partial

from timelygen.engine.common.errors import InputError
from timelygen.engine.common.integers import parse_count
from timelygen.engine.common.limits import MAX_ROUNDS, SATURATED
from timelygen.replays.format.rank_index import RANKS_PER_PAGE
from timelygen.replays.queries.rank_outcomes import RankOutcome, build_rank_index

from ..model.replay_state import ReplayState
from ..model.visibility import require_visible_target
from ..panels.target_map import TargetMapPanel
from .playback import PlaybackController
from .tasks import TaskRunner

MAX_RANK = SATURATED - RANKS_PER_PAGE - 1
OUTCOME_DESCRIPTIONS = {
    RankOutcome.MISSED: "was missed: its deadline came",
    RankOutcome.REVEALED: "was revealed by the adversary",
    RankOutcome.LATE: "was output late,",
    RankOutcome.TIMELY: "was output on time,",
}


@dataclass
class NavigationController:
    state: ReplayState
    playback: PlaybackController
    tasks: TaskRunner
    target_map: TargetMapPanel

    def step_columns(self, column_count: int) -> None:
        state, t = self.state, self.state.playhead.round
        planned_rounds = state.playhead.planned_rounds
        if state.is_logarithmic:
            t = round(t * planned_rounds ** (column_count / state.column_count)) + column_count
        else:
            t += column_count * min(state.fixed_zoom or 1, max(1, planned_rounds // state.column_count))
        self.playback.seek_round(t)

    def seek_decile(self, decile: int) -> None:
        self.target_map.selected_rank = None
        self.playback.seek_round(self.state.round_count * decile // 10, pause=not decile)

    def seek_end(self) -> None:
        self.target_map.selected_rank = None
        self.playback.seek_round(self.state.round_count)
        self.state.playhead.is_live = self.state.is_recording

    def step_epoch(self, forward: bool) -> None:
        deadline, t = self.state.traces[-1].profile.deadline, self.state.playhead.round
        if forward:
            self.playback.seek_round(deadline(deadline.get_epoch(t)) + 1 if t else 1)
        else:
            self.playback.seek_round(deadline(deadline.get_epoch(t - 1) - 1) + 1 if t > 1 else 0)

    def change_zoom(self, zoom_in: bool) -> None:
        state, levels = self.state, self.state.zoom_levels
        index = levels.index(levels[-1] if state.is_logarithmic else min(state.zoom, levels[-1]))
        state.fixed_zoom = levels[min(max(index + (-1 if zoom_in else 1), 0), len(levels) - 1)]
        state.is_logarithmic &= not zoom_in
        self.playback.request_frame()

    def toggle_axis(self) -> None:
        self.state.is_logarithmic = not self.state.is_logarithmic
        self.playback.request_frame()

    async def prompt_round(self) -> None:
        async def submit_round(text: str) -> None:
            if match := re.fullmatch(r"(?i)\s*e(?:poch)?\s*(\d.*)", text):
                m = min(parse_count(match[1], "epoch"), MAX_ROUNDS)
                t = self.state.traces[-1].profile.deadline(m - 1) + 1
            else:
                t = parse_count(text, "round")
            if not 0 <= t <= self.state.round_count:
                raise InputError(f"round must be between 0 and {self.state.round_count:,}, got {t:,}")
            self.target_map.selected_rank = None
            self.playback.seek_round(t)

        hint = "a round such as 48,400 or 1e5, or an epoch such as e220"
        await self.tasks.prompt_text("Go to", hint, submit_round)

    async def prompt_rank(self) -> None:
        async def submit_rank(text: str) -> None:
            if not 1 <= (rank := parse_count(text, "rank")) <= MAX_RANK:
                raise InputError(f"rank must be between 1 and {MAX_RANK:,}, got {rank:,}")
            await self.select_rank(rank, -1)

        require_visible_target(self.state.traces, "go to a rank")
        title = "Go to the round that decided a rank"
        await self.tasks.prompt_text(title, "a rank in K, counting from 1", submit_rank)

    async def select_rank(self, rank: int, trace_index: int) -> None:
        """Select `rank` in the map, and seek to the round that decided it in the trace at `trace_index`."""
        page_number = (rank - 1) // RANKS_PER_PAGE
        for open_trace in self.state.traces:
            if open_trace.rank_index.first_rank != page_number * RANKS_PER_PAGE + 1:
                scan = partial(build_rank_index, open_trace.trace, page_number, open_trace.round_count)
                open_trace.rank_index = await self.tasks.run_scan("mapping", open_trace.round_count, scan)
        self.target_map.selected_rank = rank
        open_trace = self.state.traces[trace_index]
        page = await asyncio.to_thread(open_trace.get_rank_page)
        outcome, t = page.find_deciding_round(rank, open_trace.round_count)
        if t is None:
            self.playback.request_frame()
            self.tasks.notify_info(f"Rank {rank:,} is still open when the run ends.")
        else:
            self.playback.seek_round(t)
            self.tasks.notify_info(f"Rank {rank:,} {OUTCOME_DESCRIPTIONS[outcome]} in round {t:,}.")
