"""The caption below the header."""

from timelygen.engine.common.text import sanitize_text
from timelygen.engine.scenarios.schema import Bookmark

from ..model.frame import Frame, TraceFrame
from ..rendering.canvas import Canvas, Span
from ..rendering.symbols import BOOKMARK
from ..rendering.wrapping import draw_paragraph, wrap_spans
from .base import Panel

MAX_CAPTION_ROWS = 4
MAX_CAPTION_LENGTH = 10_000
MEASURED_BOOKMARK_COUNT = 8


def _format_bookmark(frame: Frame, bookmark: Bookmark) -> list[Span]:
    """Return the note of `bookmark` after its round and its traces, dimmed unless it is at the playhead."""
    is_current = bookmark.round == frame.viewport.round
    labels = [trace.label for trace in frame.traces if trace.label and bookmark in trace.bookmarks]
    return [
        *((f"{label} ", label if is_current else "dim") for label in labels),
        (f"{BOOKMARK} {bookmark.round:,}  ", "strong") if is_current else (f"at {bookmark.round:,}: ", "dim"),
        (sanitize_text(bookmark.note, MAX_CAPTION_LENGTH), "text" if is_current else "dim"),
    ]


def _format_description(frame: Frame) -> list[Span]:
    trace = frame.traces[-1]
    if not (description := sanitize_text(trace.header.scenario.description, MAX_CAPTION_LENGTH)):
        return []
    label = [(f"{trace.label} ", trace.label)] if trace.label else []
    return [*label, (description, "dim" if frame.viewport.round else "text")]


def _format_status(trace: TraceFrame) -> list[Span]:
    text = f"{trace.label} {sanitize_text(trace.status)}".strip()
    if trace.ending and trace.ending.kind == "waiting":
        return [(f"{text}. Press enter.", "accent")]
    return [(f"! {text}", "error")]


def format_caption(frame: Frame) -> list[Span]:
    """Return the first available of: a stall, a trace's status, the latest bookmarks, the description."""
    t = frame.viewport.round
    for trace in frame.traces:
        if stall := trace.stall:
            text = f"{trace.label} Round {stall.round:,} has not returned for {stall.elapsed_seconds:.0f} s."
            line = f" It is at {sanitize_text(stall.source_line)}" if stall.source_line else ""
            return [(f"! {text.strip()}", "error"), (line, "text")]
        if trace.status and (t >= trace.round_count or trace.has_error or not trace.ending):
            return _format_status(trace)
    past_bookmarks = [bookmark for bookmark in frame.bookmarks if bookmark.round <= t and bookmark.note]
    if not past_bookmarks:
        return _format_description(frame)
    return _format_bookmarks(frame, past_bookmarks[-1].round)


def _format_bookmarks(frame: Frame, t: int) -> list[Span]:
    """Return the notes of every trace in round `t`."""
    bookmarks = (bookmark for bookmark in frame.bookmarks if bookmark.round == t and bookmark.note)
    spans = [span for bookmark in bookmarks for span in (("\n", "text"), *_format_bookmark(frame, bookmark))]
    return spans[1:]


def count_caption_rows(frame: Frame, width: int, min_count: int) -> int:
    """Return the height of the longest caption, so that the layout is the same in every round."""
    longest = sorted(frame.bookmarks, key=lambda bookmark: -len(bookmark.note))[:MEASURED_BOOKMARK_COUNT]
    captions = [_format_description(frame), *(_format_bookmarks(frame, b.round) for b in longest)]
    captions += [_format_status(trace) for trace in frame.traces if trace.status]
    # The margin covers the prefix, which is longer once the playhead has left the bookmark.
    return min(max(min_count, *(len(wrap_spans(spans, width - 2)) for spans in captions)), MAX_CAPTION_ROWS)


class CaptionPanel(Panel):
    """Displays a task's progress if there is one, and `format_caption` otherwise."""

    progress_text = ""

    def get_cache_key(self, frame: Frame) -> object:
        return self._build_spans(frame)

    def paint_frame(self, canvas: Canvas, frame: Frame) -> None:
        draw_paragraph(canvas, self._build_spans(frame), "… y shows it all")

    def _build_spans(self, frame: Frame) -> list[Span]:
        if self.progress_text:
            return [(self.progress_text, "accent"), ("  esc cancels", "dim")]
        return format_caption(frame)
