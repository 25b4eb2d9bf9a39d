"""The mutable state of one replay screen, which its controllers share."""

from dataclasses import dataclass, field

from timelygen.replays.queries.search import Query

from .axis import CELL_ZOOM, Viewport, list_zoom_levels
from .open_trace import OpenTrace
from .playback import Playhead

MIN_VISIBLE_SECONDS = 2
"""The minimum duration of playback that the automatic zoom level displays."""
MAX_CELL_ZOOM_SPEED = 12
"""The speed, in rounds per second, from which the automatic zoom level is no longer CELL_ZOOM."""

TraceQuery = tuple[OpenTrace, Query]


@dataclass
class ReplayState:
    traces: list[OpenTrace]
    playhead: Playhead
    column_count: int = 1
    """The width of the timeline."""
    fixed_zoom: int | None = None
    """None selects the zoom level from the playback speed."""
    is_logarithmic: bool = False
    pauses_at_bookmarks: bool = False
    break_conditions: list[TraceQuery] = field(default_factory=list)
    selected_trace_index: int = -1
    """0 or -1: the trace of a pair that the views other than the Overview display."""
    is_interactive: bool = True
    """False in an export, which displays no progress and waits for each frame."""

    @property
    def round_count(self) -> int:
        return max(open_trace.round_count for open_trace in self.traces)

    @property
    def is_recording(self) -> bool:
        return any(open_trace.is_recording for open_trace in self.traces)

    @property
    def zoom_levels(self) -> list[int]:
        return list_zoom_levels(self.playhead.planned_rounds, self.column_count)

    @property
    def zoom(self) -> int:
        if self.fixed_zoom is not None:
            return self.fixed_zoom
        playhead, levels = self.playhead, self.zoom_levels
        if playhead.is_live and self.is_recording:
            return levels[-1] if self.round_count > 10 * self.column_count else CELL_ZOOM
        if not playhead.is_playing or playhead.speed < MAX_CELL_ZOOM_SPEED:
            return CELL_ZOOM
        min_zoom = playhead.speed * MIN_VISIBLE_SECONDS / self.column_count
        return next((level for level in levels if level >= min_zoom), levels[-1])

    @property
    def viewport(self) -> Viewport:
        return Viewport(self.playhead.round, self.column_count, self.zoom, self.is_logarithmic)

    def synchronize_playhead(self) -> bool:
        """Adjust the playhead to the current lengths of the traces, and return whether it moved."""
        playhead, previous_round = self.playhead, self.playhead.round
        playhead.planned_rounds = max(open_trace.planned_rounds for open_trace in self.traces)
        playhead.round = (
            self.round_count if playhead.is_live else min(previous_round, playhead.planned_rounds)
        )
        playhead.is_live = playhead.is_live and self.is_recording
        return playhead.round != previous_round
