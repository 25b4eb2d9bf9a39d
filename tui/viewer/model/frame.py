"""An immutable snapshot of the data that the panels display for one playhead position."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from timelygen.engine.common.arrays import FloatArray, IntArray, remove_consecutive_duplicates
from timelygen.engine.common.errors import InputError
from timelygen.engine.common.text import sanitize_text
from timelygen.engine.profiles.profile import Profile
from timelygen.engine.records import state_keys
from timelygen.engine.records.chunk import Chunk, Move, State, Verdict
from timelygen.engine.records.ending import Ending
from timelygen.engine.records.stall import Stall
from timelygen.engine.records.summary import RoundSnapshot, Summary
from timelygen.engine.records.totals import EVENT_NAMES
from timelygen.engine.scenarios.schema import Bookmark
from timelygen.replays.format.schema import TraceError, TraceHeader
from timelygen.replays.queries.languages.rows import HallucinationCause
from timelygen.replays.queries.rank_outcomes import RankPage

from .axis import CELL_ZOOM, Axis, Viewport, compute_full_run_edges
from .open_trace import OpenTrace, Series
from .visibility import get_visible_bookmarks, get_visible_header, is_target_hidden, merge_bookmarks

PLOT_POINT_COUNT = 200
MIN_CELL_WIDTH = 8
MAX_FOCUS_LABELS = 12
LANE_TOTALS = ("round", "epoch", "stage", "focus", *EVENT_NAMES)


@dataclass(frozen=True)
class RoundDetails:
    """One round, with its strings and language names formatted for display."""

    round: int
    epoch: int
    revealed: str
    output: str
    proposal: str
    move: Move
    verdict: Verdict
    source: str
    focus: str
    stage: int
    rank: int
    revealed_rank: int

    @classmethod
    def from_chunk(cls, chunk: Chunk, t: int) -> "RoundDetails":
        return cls(
            round=t,
            epoch=chunk.get_value("epoch", t),
            revealed=_format_string(chunk, "revealed", t),
            output=_format_string(chunk, "output", t),
            proposal=_format_string(chunk, "proposal", t),
            move=Move(chunk.get_value("move", t)),
            verdict=Verdict(chunk.get_value("verdict", t)),
            source=_format_language_name(chunk, "source", t),
            focus=_format_language_name(chunk, "focus", t),
            stage=chunk.get_value("stage", t),
            rank=chunk.get_value("rank", t),
            revealed_rank=chunk.get_value("revealed_rank", t),
        )


def _format_string(chunk: Chunk, column: str, t: int) -> str:
    return abbreviate_string(chunk.format_string(column, t))


def abbreviate_string(text: str) -> str:
    return sanitize_text(text if len(text) <= 40 else f"{text[:14]}…{text[-8:]} ({len(text):,} long)") or "ε"


def _format_language_name(chunk: Chunk, column: str, t: int) -> str:
    return sanitize_text(chunk.language_names.get(chunk.get_value(column, t), ""), 40)


@dataclass(frozen=True)
class TraceFrame:
    """One trace at the playhead, or at its last round if that is earlier."""

    label: str
    """A or B if two traces are displayed, and empty otherwise."""
    header: TraceHeader
    profile: Profile
    summary: Summary
    """It lacks `mu_low` and `mu_high`, which no panel displays and which require a second chunk."""
    status: str
    has_error: bool
    ending: Ending | None
    strayed: int | None
    recent_rounds: list[RoundDetails]
    """Consecutive rounds that end at the playhead."""
    states: Mapping[str, State]
    refuting_reveals: Mapping[int, str]
    """The reveal of each round in which a player's chain was last refuted."""
    notes: Mapping[str, str]
    output_deadline: int
    """D at the rank of the current output, or 0 if unknown."""
    lane_totals: Series
    """Totals at the timeline's column edges, clamped to the playhead."""
    focus_labels: Mapping[int, str]
    """The new focus, by the index of the column in which it changed."""
    overview_totals: Series
    plot_totals: Series
    """Totals from round 1 to the playhead."""
    budget: float | None
    rank_page: RankPage
    round_count: int
    last_scored_rank: int
    scored_rounds: IntArray | None
    bookmarks: list[Bookmark]
    stall: Stall | None
    cause: HallucinationCause | None = None
    is_cause_pending: bool = False
    """Whether the scan for `cause` is unfinished. The next frame continues it."""
    is_target_hidden: bool = False

    def is_unscored(self, details: RoundDetails) -> bool:
        """Return whether the output of `details` is timely, but due after the run's last round."""
        return details.verdict == Verdict.timely and details.rank > self.last_scored_rank

    @property
    def current_round(self) -> RoundDetails | None:
        return self.recent_rounds[-1] if self.recent_rounds else None


@dataclass(frozen=True)
class Frame:
    viewport: Viewport
    round_count: int
    planned_rounds: int
    axis: Axis
    overview_axis: Axis
    traces: list[TraceFrame]
    bookmarks: list[Bookmark]
    plot_rounds: IntArray
    budget: FloatArray
    barrier: FloatArray
    max_settled_count: int


def read_frame(traces: list[OpenTrace], viewport: Viewport) -> Frame:
    """Read the frame of `traces` for `viewport`, truncating a trace before its first corrupt chunk.

    This performs blocking file I/O.
    """
    while True:
        try:
            for open_trace in traces:
                open_trace.read_updates()
            return _build_frame(traces, viewport)
        except TraceError as error:
            if not sum(open_trace.truncate_at_corruption(error) for open_trace in traces):
                raise


def _build_frame(traces: list[OpenTrace], viewport: Viewport) -> Frame:
    longest_trace = max(traces, key=lambda open_trace: open_trace.round_count)
    planned_rounds = max(open_trace.planned_rounds for open_trace in traces)
    overview_axis = _build_overview_axis(longest_trace, planned_rounds, viewport)
    axis = Axis.from_viewport(viewport, planned_rounds)
    if axis.is_full_run:
        axis = replace(axis, edges=overview_axis.edges)
    plot_rounds = _compute_plot_rounds(planned_rounds)
    reference_trace = next((trace for trace in reversed(traces) if trace.has_budget), traces[-1])
    budget, barrier = reference_trace.get_reference_curves(plot_rounds)
    return Frame(
        viewport=viewport,
        round_count=longest_trace.round_count,
        planned_rounds=planned_rounds,
        axis=axis,
        overview_axis=overview_axis,
        traces=[
            _read_trace_frame(open_trace, label, viewport, axis, overview_axis, plot_rounds)
            for open_trace, label in zip(traces, "AB" if len(traces) > 1 else [""], strict=True)
        ],
        bookmarks=merge_bookmarks(traces),
        plot_rounds=plot_rounds,
        budget=budget,
        barrier=barrier,
        max_settled_count=max(open_trace.max_settled_count for open_trace in traces),
    )


@lru_cache(maxsize=1)
def _compute_plot_rounds(planned_rounds: int) -> IntArray:
    rounds = np.geomspace(1, max(planned_rounds, 1), PLOT_POINT_COUNT)
    return remove_consecutive_duplicates(rounds.round().astype(np.int64))


def _build_overview_axis(open_trace: OpenTrace, planned_rounds: int, viewport: Viewport) -> Axis:
    """Return a full-run axis whose edges are aligned to the stored totals of `open_trace`."""
    edges = compute_full_run_edges(planned_rounds, viewport.column_count, viewport.is_logarithmic)
    is_recorded = edges <= open_trace.round_count
    edges[is_recorded] = open_trace.trace.snap_rounds(edges[is_recorded])
    return Axis(edges, 1, True, viewport.is_logarithmic)


def _clamp_series(series: Series, current_totals: Series) -> Series:
    """Return `series` with every point after the playhead replaced by `current_totals`."""
    is_future = series["round"] > current_totals["round"]
    return {name: np.where(is_future, current_totals[name], values) for name, values in series.items()}


def _read_trace_frame(
    open_trace: OpenTrace,
    label: str,
    viewport: Viewport,
    axis: Axis,
    overview_axis: Axis,
    plot_rounds: IntArray,
) -> TraceFrame:
    trace, profile, t = open_trace.trace, open_trace.profile, min(viewport.round, open_trace.round_count)
    current_totals = trace.get_totals_series(np.array([t]))
    recent_count = 2 + (viewport.column_count // MIN_CELL_WIDTH if axis.has_cells else 0)
    recent_rounds = [
        RoundDetails.from_chunk(trace.get_chunk_at(u), u) for u in range(max(1, t - recent_count + 1), t + 1)
    ]
    annotations = trace.get_chunk_at(t).annotations if t else {}
    states = {player: log.get_state(t) for player, log in annotations.items()}
    refutation_rounds = {
        u for state in states.values() if type(u := state.get(state_keys.REFUTED_IN)) is int and 0 < u <= t
    }
    overview_totals = open_trace.get_series(overview_axis.edges)
    if axis.is_full_run:
        lane_totals = _clamp_series(overview_totals, current_totals)
    elif axis.zoom == CELL_ZOOM:
        lane_totals = current_totals
    else:
        lane_totals = trace.get_totals_series(np.minimum(axis.edges, t), LANE_TOTALS)
    focus_columns = np.flatnonzero(np.diff(lane_totals["focus_changes"]))[-MAX_FOCUS_LABELS:].tolist()
    snapshot = RoundSnapshot({name: int(values[0]) for name, values in current_totals.items()})
    trace_frame = TraceFrame(
        label=label,
        header=get_visible_header(open_trace),
        profile=profile,
        summary=Summary.from_snapshot(snapshot, trace.run_info, trace.rounds),
        status=open_trace.status,
        has_error=bool(open_trace.error_message),
        ending=trace.ending,
        strayed=trace.strayed,
        recent_rounds=recent_rounds,
        states=states,
        refuting_reveals={u: _format_string(trace.get_chunk_at(u), "revealed", u) for u in refutation_rounds},
        notes={player: note for player, log in annotations.items() if (note := log.get_note(t))},
        output_deadline=profile.deadline(rank) if t and (rank := recent_rounds[-1].rank) <= 10**9 else 0,
        lane_totals=lane_totals,
        focus_labels={
            c: open_trace.get_language_name(lane_totals["focus"][c + 1], lane_totals["round"][c + 1])
            for c in focus_columns
        },
        overview_totals=overview_totals,
        plot_totals=_clamp_series(open_trace.get_series(plot_rounds, align=True), current_totals),
        budget=float(profile.compute_budget(np.array([t]))[0]) if t and open_trace.has_budget else None,
        rank_page=open_trace.get_rank_page(),
        round_count=open_trace.round_count,
        last_scored_rank=open_trace.last_scored_rank,
        scored_rounds=open_trace.get_scored_rounds(),
        bookmarks=get_visible_bookmarks(open_trace),
        stall=open_trace.read_stall(),
    )
    return (
        _hide_target(trace_frame) if is_target_hidden([open_trace]) else _add_cause(trace_frame, open_trace)
    )


def _add_cause(trace: TraceFrame, open_trace: OpenTrace) -> TraceFrame:
    """Return `trace` with the cause of its current hallucination. A speculation is its own cause."""
    current = trace.current_round
    if not current or current.verdict != Verdict.hallucination or current.move == Move.speculation:
        return trace
    from timelygen.replays.queries.languages.causes import explain_hallucination

    try:
        table = open_trace.get_language_table()
        table.hide_target = False
        cause = explain_hallucination(view := table.get_view(current.round, wait=False))
    except InputError:
        return trace  # The Languages view displays the error.
    return replace(trace, cause=cause, is_cause_pending=not view.is_complete)


def _hide_target(trace: TraceFrame) -> TraceFrame:
    """Return `trace` without the stages and the adversary's annotations, which imply K."""
    zeros = np.zeros_like(trace.lane_totals["stage"])
    return replace(
        trace,
        is_target_hidden=True,
        summary=replace(trace.summary, target="?", stage=None, stage_hallucination_rate=None),
        recent_rounds=[replace(details, stage=0) for details in trace.recent_rounds],
        states={player: state for player, state in trace.states.items() if player != "adversary"},
        notes={player: note for player, note in trace.notes.items() if player != "adversary"},
        lane_totals=trace.lane_totals | {"stage": zeros, "stage_changes": zeros},
    )
