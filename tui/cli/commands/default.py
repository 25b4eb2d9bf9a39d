"""`timelygen` without a command."""

import sys
from pathlib import Path

from timelygen import replays

from ..startup import suspend_gc


def run_command() -> int:
    """Open the gallery. Without a terminal, play its pair of demo scenarios and print their summaries."""
    if sys.stdin.isatty() and sys.stdout.isatty():
        with suspend_gc():
            from ...viewer.launch import browse_gallery

        return browse_gallery()

    from tempfile import TemporaryDirectory

    from ..recording_runner import record_with_progress
    from ..reports import overview

    with TemporaryDirectory() as directory:
        for name in replays.gallery.DEMO_PAIR:
            with record_with_progress(replays.gallery.load_builtin(name), Path(directory, name)) as trace:
                print(overview.format_text(trace), end="\n\n")
    return 0
