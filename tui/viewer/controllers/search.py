"""Searches the traces for events, query matches and differences, and sets break conditions."""

import asyncio
from dataclasses import dataclass
from functools import partial

from timelygen.engine.common.errors import InputError
from timelygen.replays.queries.diff import find_first_difference
from timelygen.replays.queries.search import find_next_event, find_next_match, parse_query

from ..model.replay_state import ReplayState, TraceQuery
from ..model.visibility import check_query_allowed, is_target_hidden
from .playback import PlaybackController
from .tasks import ProgressCallback, TaskRunner

QUERY_HINT = "a string such as 2^40, note: TEXT, or a condition such as mu < 0.4 and round > 1000"


def _find_match(trace_query: TraceQuery, start: int, stop: int, progress: ProgressCallback) -> int | None:
    open_trace, query = trace_query
    return find_next_match(open_trace.trace, query, start, stop, progress=progress)


@dataclass
class SearchController:
    state: ReplayState
    playback: PlaybackController
    tasks: TaskRunner
    query_text: str = ""
    break_condition_text: str = ""

    async def seek_event(self, event_names: str, forward: bool) -> None:
        """Seek to the nearest occurrence of any of the space-separated `event_names`."""
        if is_target_hidden(self.state.traces):
            event_names = event_names.replace("stage_changes", "")
        t, traces = self.state.playhead.round, [open_trace.trace for open_trace in self.state.traces]
        try:
            rounds = await asyncio.to_thread(
                lambda: [
                    find_next_event(trace, name, t, forward)
                    for trace in traces
                    for name in event_names.split()
                ]
            )
        except InputError as error:
            self.tasks.notify_error(error)
        else:
            label = {"late": "late outputs"}.get(event_names, "change" if " " in event_names else event_names)
            self._seek_nearest_round(rounds, label, forward)

    async def prompt_query(self) -> None:
        submit_query = partial(self._seek_match, forward=True, wrap_around=True)
        await self.tasks.prompt_text("Find", QUERY_HINT, submit_query, self.query_text)

    async def repeat_query(self, forward: bool) -> None:
        if not self.query_text:
            raise InputError("There is no previous query. Press / to enter one.")
        await self._seek_match(self.query_text, forward)

    async def prompt_break_condition(self) -> None:
        async def submit_condition(text: str) -> None:
            conditions = await asyncio.to_thread(self._parse_queries, text) if text.strip() else []
            self.state.break_conditions, self.break_condition_text = conditions, text
            self.playback.set_playing(bool(conditions))

        title = "Pause when this becomes true (nothing: stop watching)"
        initial_text = self.break_condition_text or self.query_text
        await self.tasks.prompt_text(title, QUERY_HINT, submit_condition, initial_text)

    async def seek_difference(self) -> None:
        if len(self.state.traces) < 2:
            raise InputError(
                "A comparison requires 2 traces, got 1. Use timelygen play A B, or press e or w."
            )
        left, right = (open_trace.trace for open_trace in self.state.traces)
        common_count = min(left.rounds, right.rounds)
        difference = await self.tasks.run_scan(
            "comparing", common_count, lambda progress: find_first_difference(left, right, progress=progress)
        )
        if difference:
            self.playback.seek_round(difference.round)
            self.tasks.notify_info(
                f"They first differ in round {difference.round:,}, in {difference.column}."
            )
        else:
            self.playback.seek_round(
                common_count if left.rounds != right.rounds else self.state.playhead.round
            )
            self.tasks.notify_info(f"They agree in all {common_count:,} rounds that both hold.")

    def _parse_queries(self, text: str) -> list[TraceQuery]:
        """Parse `text` for each trace. Raise InputError only if it is invalid for all of them."""
        check_query_allowed(text, self.state.traces)
        queries, last_error = [], InputError()
        for open_trace in self.state.traces:
            try:
                queries.append((open_trace, parse_query(text, open_trace.trace)))
            except InputError as error:
                last_error = error
        if not queries:
            raise last_error
        return queries

    async def _seek_match(self, text: str, forward: bool, wrap_around: bool = False) -> None:
        queries, self.query_text = await asyncio.to_thread(self._parse_queries, text), text
        t = self.state.playhead.round
        rounds = await self._find_matches(queries, t, self.state.round_count if forward else 0)
        if wrap_around and not any(rounds) and not any(rounds := await self._find_matches(queries, 0, t)):
            raise InputError(f"no round matches the query {text!r}")
        self._seek_nearest_round(rounds, "match", forward)

    async def _find_matches(self, queries: list[TraceQuery], start: int, stop: int) -> list[int | None]:
        """Search each of `queries` from `start` to `stop`, or to the match of an earlier query."""
        rounds: list[int | None] = []
        for query in queries:
            scan = partial(_find_match, query, start, stop)
            rounds.append(await self.tasks.run_scan("searching", abs(stop - start), scan))
            stop = rounds[-1] or stop
        return rounds

    def _seek_nearest_round(self, rounds: list[int | None], label: str, forward: bool) -> None:
        if matches := [t for t in rounds if t is not None]:
            self.playback.seek_round(min(matches) if forward else max(matches))
        else:
            self.playback.set_playing(False)
            direction = "after" if forward else "before"
            self.tasks.notify_info(f"No {label} {direction} round {self.state.playhead.round:,}.")
