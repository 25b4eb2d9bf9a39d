"""The heights and the CSS classes of the replay screen, as a function of its size and its content."""

from typing import NamedTuple

from textual.geometry import Size

from ..model.frame import Frame
from ..model.replay_state import ReplayState
from ..panels.caption import count_caption_rows
from ..panels.gauges import has_claims
from ..panels.timeline.panel import COMPACT_TIMELINE_HEIGHT, compute_timeline_height

MIN_WIDE_WIDTH = 110
MIN_TALL_HEIGHT = 34
MIN_HEIGHT_FOR_WRAPPED_CAPTION = 24


class ReplayLayout(NamedTuple):
    caption_height: int
    gauge_height: int | str
    timeline_height: int
    classes: dict[str, bool]
    """Whether the screen has each of these CSS classes."""


def get_content_key(frame: Frame, state: ReplayState) -> object:
    """Return the properties of `frame` and `state` on which the layout depends."""
    statuses = [trace.status for trace in frame.traces]
    return frame.bookmarks, statuses, has_claims(frame), state.is_recording


def compute_layout(
    size: Size, frame: Frame, state: ReplayState, is_overview: bool, is_maximized: bool
) -> ReplayLayout:
    (width, height), trace_count = size, len(state.traces)
    is_short, is_expanded = height < MIN_TALL_HEIGHT, height >= 20 + 8 * trace_count
    has_compact_gauges = not is_maximized and (not is_overview or height < 20 + 4 * trace_count)
    fits_one_row = state.traces[0].last_scored_rank < width - 20
    # A stall, which only a recording has, takes two rows.
    caption_height = count_caption_rows(frame, width - 2, 1 if is_short and not state.is_recording else 2)
    compact_gauge_height = 1 if is_short and trace_count == 1 and not has_claims(frame) else 2
    return ReplayLayout(
        caption_height if height >= MIN_HEIGHT_FOR_WRAPPED_CAPTION else 1,
        compact_gauge_height if has_compact_gauges else "1fr",
        compute_timeline_height(trace_count, is_expanded) + 2 if is_overview else COMPACT_TIMELINE_HEIGHT,
        {
            "compact-timeline": not is_overview,
            "compact-gauges": has_compact_gauges,
            "narrow": width < MIN_WIDE_WIDTH,
            "short": is_short,
            "pair": trace_count > 1,
            "one-row-map": trace_count == 1 and fits_one_row and height >= 30,
        },
    )
