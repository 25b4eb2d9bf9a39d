"""The screen as one offline web page. Python draws every frame, and `page.js` only displays them."""

import base64
import gzip
import hashlib
import html
import json
from collections.abc import Sequence
from importlib.resources import files
from pathlib import Path
from string import Template
from typing import Any

from timelygen.engine.common.text import sanitize_text

from ...terminal.formatting import format_ratio
from ..headless import FrameRequest, ProgressCallback, ScreenSource, capture_frames
from ..model.frame import TraceFrame
from ..model.playback import INITIAL_SPEED, compute_acceleration, is_lesson
from ..screens.replay import ReplayScreen
from .cells import CellStyle, Row, capture_rows
from .schedule import list_bookmarks, sample_rounds
from .shapes import CELL_HEIGHT, CELL_WIDTH, get_rectangles

MAX_EMBEDDED_BYTES = 32 * 2**20
"""The page omits a trace file that is larger."""


def render_page(
    source: ScreenSource,
    first: int,
    last: int,
    trace_paths: Sequence[Path],
    report_progress: ProgressCallback,
) -> str:
    """Return a page that plays rounds `first` to `last`, and has `trace_paths` as downloads."""
    bookmarks = list_bookmarks(source, first, last)
    rounds = sample_rounds(first, last, bookmarks)
    row_indices: dict[Row, int] = {}

    def capture_frame(screen: ReplayScreen) -> dict[str, Any]:
        frame = screen.playback.frame
        assert frame
        screen.header.playback_status = ""  # The page has its own playback state.
        screen.header.show_frame(frame)
        return {
            "round": frame.viewport.round,
            "rows": [row_indices.setdefault(row, len(row_indices)) for row in capture_rows(screen)],
            "gauges": list(map(_format_gauges, frame.traces)),
        }

    replay = {
        "frames": capture_frames(source, list(map(FrameRequest, rounds)), capture_frame, report_progress),
        **_encode_rows(list(row_indices)),
        "columnCount": source.size[0],
        "cellSize": (CELL_WIDTH, CELL_HEIGHT),
        "bookmarks": [(bookmark.round, sanitize_text(bookmark.note)) for bookmark in bookmarks],
        "pausesAtBookmarks": is_lesson(source.create_open_traces()),
        "initialSpeed": INITIAL_SPEED,
        "acceleration": compute_acceleration(last - first),
    }
    sampling_notice = (
        f"This page is a sample: it has {len(rounds):,} frames of rounds {first:,} to {last:,}, including "
        "every bookmark. To see every round, open the trace with timelygen play."
    )
    script = _read_resource("page.js")
    return Template(_read_resource("page.html")).substitute(
        title=html.escape(sanitize_text(source.title, 200)),
        sampling_notice=sampling_notice if len(rounds) <= last - first else "",
        downloads=" ".join(map(_format_download, trace_paths)),
        replay=_encode_base64(gzip.compress(json.dumps(replay, ensure_ascii=False).encode(), mtime=0)),
        style=_read_resource("page.css"),
        script=script,
        script_hash=_encode_base64(hashlib.sha256(script.encode()).digest()),
    )


def _read_resource(name: str) -> str:
    return files(__package__).joinpath(name).read_text("utf-8")


def _encode_base64(content: bytes) -> str:
    return base64.b64encode(content).decode()


def _format_gauges(trace: TraceFrame) -> str:
    mu, rate = format_ratio(trace.summary.mu), format_ratio(trace.summary.hallucination_rate)
    return f"{trace.label} {sanitize_text(trace.header.generator, 40)}: μ {mu}, H {rate}".strip()


def _encode_rows(rows: list[Row]) -> dict[str, Any]:
    """Encode each run as its style index and its cells, which are one string if each is one code point."""
    style_indices: dict[CellStyle, int] = {}
    encoded_rows = [
        [
            (
                style_indices.setdefault(style, len(style_indices)),
                "".join(cells) if set(map(len, cells)) == {1} else cells,
            )
            for cells, style in row
        ]
        for row in rows
    ]
    cells = sorted({cell for row in rows for run in row for cell in run.cells})
    return {
        "rows": encoded_rows,
        "styles": [(style.foreground.hex, style.background.hex, style.is_bold) for style in style_indices],
        "shapes": [(cell, shape) for cell in cells if (shape := get_rectangles(cell)) is not None],
    }


def _format_download(path: Path) -> str:
    name = html.escape(sanitize_text(path.name, 200))
    if path.stat().st_size > MAX_EMBEDDED_BYTES:
        return f"<span>{name} is not included: it exceeds {MAX_EMBEDDED_BYTES // 2**20} MiB.</span>"
    url = f"data:application/octet-stream;base64,{_encode_base64(path.read_bytes())}"
    return f'<a download="{name}" href="{url}">Download {name}</a>'
