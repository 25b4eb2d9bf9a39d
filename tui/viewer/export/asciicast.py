"""The playing screen as an asciicast v2."""

import json
from collections.abc import Iterator

from rich.color import ColorSystem

from timelygen.engine.common.text import sanitize_text

from ..headless import ProgressCallback, ScreenSource, capture_frames, get_screen_lines
from ..screens.replay import ReplayScreen
from .schedule import list_bookmarks, schedule_playback

FRAME_SECONDS = 0.1


def render_asciicast(
    source: ScreenSource, first: int, last: int, report_progress: ProgressCallback
) -> Iterator[str]:
    """Yield the lines of an asciicast that plays rounds `first` to `last`."""
    width, height = source.size
    requests = schedule_playback(first, last, list_bookmarks(source, first, last), FRAME_SECONDS)
    frames = capture_frames(source, requests, _render_ansi_lines, report_progress)
    yield json.dumps(
        {"version": 2, "width": width, "height": height, "title": sanitize_text(source.title, 200)}
    )
    yield json.dumps([0.0, "o", "\x1b[?25l\x1b[2J"])
    previous_lines, seconds = [""] * height, 0.0
    for request, lines in zip(requests, frames, strict=True):
        updates = (f"\x1b[{y + 1}H{line}" for y, line in enumerate(lines) if line != previous_lines[y])
        yield json.dumps([round(seconds, 3), "o", "".join(updates)])
        previous_lines, seconds = lines, seconds + request.duration_seconds
    yield json.dumps([round(seconds, 3), "o", f"\x1b[{height}H\r\n\x1b[?25h"])


def _render_ansi_lines(screen: ReplayScreen) -> list[str]:
    return [
        "".join(
            style.render(text, color_system=ColorSystem.TRUECOLOR) if style else text
            for text, style, _ in strip
        )
        for strip in get_screen_lines(screen)
    ]
