"""The header: the players and rules, the current round and the playback status."""

from timelygen.engine.common.text import sanitize_text

from ..model.frame import Frame, TraceFrame
from ..model.replay_state import ReplayState
from ..rendering.canvas import Canvas, Span, measure_spans
from ..rendering.player_state import SpeculationFormatter
from ..rendering.symbols import BOOKMARK
from .base import Panel

GROUP_GAP = 3


def format_playback_status(state: ReplayState) -> str:
    playhead = state.playhead
    indicators = (
        f"{BOOKMARK} " * state.pauses_at_bookmarks
        + "watching " * bool(state.break_conditions)
        + "● recording " * state.is_recording
    )
    if playhead.is_live:
        return f"{indicators}· live"
    symbol = "‖" if not playhead.is_playing else "▶" if playhead.direction > 0 else "◀"
    if not playhead.is_playing and playhead.fixed_speed is None:
        can_continue = state.pauses_at_bookmarks and playhead.round < state.round_count
        return f"{indicators}{symbol} paused" + " · space continues" * can_continue
    return f"{indicators}{symbol} {float(f'{playhead.speed:.2g}'):,.0f} rounds/s"


def _format_adversary_name(trace: TraceFrame) -> str:
    t = trace.summary.round + (trace.summary.round in (0, trace.round_count))
    started_segments = [segment for segment in trace.header.segments if segment.first <= t]
    kind = started_segments[-1].adversary.get("kind") if started_segments else ""
    return sanitize_text(str(kind).rpartition(":")[2], 30)


def _format_players(trace: TraceFrame) -> list[Span]:
    label = [(f"{trace.label} ", trace.label)] if trace.label else []
    generator = sanitize_text(trace.header.generator, 40), trace.label or "generator"
    return [*label, generator, (" vs ", "dim"), (_format_adversary_name(trace), "adversary")]


def _format_rules(frame: Frame) -> list[list[Span]]:
    targets = dict.fromkeys(sanitize_text(trace.header.target, 24) for trace in frame.traces)
    deadlines = dict.fromkeys(sanitize_text(trace.header.scenario.deadline, 24) for trace in frame.traces)
    suffix = " (rescored)" if any(trace.header.rescored for trace in frame.traces) else ""
    return [
        [("K = ", "dim"), (" | ".join(targets), "text"), (suffix, "accent")],
        [("D(i) = ", "dim"), (" | ".join(deadlines), "text")],
    ]


def _format_round_fields(trace: TraceFrame) -> dict[str, str]:
    if not (current := trace.current_round):
        return {}
    epoch, stage = f"{current.epoch:,}", str(current.stage or "")
    if trace.label:
        return {"epoch": epoch, "stage": stage}
    fields = {"epoch": epoch, "focus": current.focus, "stage": stage}
    speculation = SpeculationFormatter.match_state(trace)
    return fields | speculation.format_header_fields() if speculation else fields


def _draw_line(canvas: Canvas, y: int, groups: list[list[Span]], right_spans: list[Span]) -> None:
    """Draw `right_spans` right-aligned in row `y`, after those of `groups` that fit."""
    x, right = 0, canvas.width - measure_spans(right_spans)
    for group in groups:
        if not x or x + measure_spans(group) < right:
            x = canvas.draw_spans(x, y, group) + GROUP_GAP
    canvas.draw_spans(max(right, 0), y, right_spans)


class HeaderPanel(Panel):
    playback_status = ""

    def paint_frame(self, canvas: Canvas, frame: Frame) -> None:
        groups = [*map(_format_players, frame.traces), *_format_rules(frame)]
        free_width = canvas.width - sum(measure_spans(group) + GROUP_GAP for group in groups)
        if free_width > 12 and (
            title := sanitize_text(frame.traces[-1].header.scenario.title, free_width - 2)
        ):
            groups.insert(0, [(title, "strong")])
        _draw_line(canvas, 0, groups, [])
        t = frame.viewport.round
        position = [("round ", "dim"), (f"{t:,}", "strong"), (f" / {frame.round_count:,}", "dim")]
        furthest_trace = max(reversed(frame.traces), key=lambda trace: trace.summary.round)
        fields = [
            [(f"{name} ", "dim"), (value, "text")]
            for name, value in _format_round_fields(furthest_trace).items()
            if value
        ]
        is_stalled = any(trace.stall for trace in frame.traces)
        status = self.playback_status.replace("recording", "stalled") if is_stalled else self.playback_status
        _draw_line(canvas, 1, [position, *fields], [(f" {status}", "error" if is_stalled else "accent")])
