"""Runs the viewer in the terminal."""

import asyncio
import signal
import sys
import time
from collections.abc import Iterator
from contextlib import chdir, contextmanager
from pathlib import Path
from types import FrameType

from timelygen.engine.common.errors import InputError
from timelygen.engine.scenarios.schema import Scenario
from timelygen.replays.files import create_locked_file
from timelygen.replays.storage.trace import Trace

from ..terminal.progress import show_progress_bar
from ..terminal.signals import TERMINATION_SIGNALS, install_handler
from ..terminal.streams import print_error
from .app import ViewerApp
from .model.open_trace import OpenTrace
from .model.playback import choose_initial_view, create_initial_playhead
from .model.session import ViewerSession
from .screens.replay import ReplayScreen

POLL_SECONDS = 0.05
REQUIRED_GLYPHS = "─╭●✓μ⠂"


def require_terminal() -> None:
    """Raise InputError unless the standard streams can display the viewer."""
    for name, stream in (("stdin", sys.stdin), ("stderr", sys.stderr)):
        if not (stream and stream.isatty()):
            raise InputError(
                f"the viewer requires a terminal, but {name} is not one; "
                "`timelygen info` and `timelygen export` work without a terminal"
            )
    try:
        REQUIRED_GLYPHS.encode(sys.stderr.encoding)
    except UnicodeEncodeError:
        raise InputError(
            f"the viewer requires a UTF-8 terminal encoding, got {sys.stderr.encoding!r}; set LC_ALL=C.UTF-8 "
            "and PYTHONIOENCODING=utf-8, or use `timelygen info` or `timelygen export`"
        ) from None


def _exit_on_signal(signal_number: int, frame: FrameType | None) -> None:
    raise SystemExit(128 + signal_number)


@contextmanager
def open_session(allow_code: bool = False) -> Iterator[ViewerSession]:
    session = ViewerSession(allow_code)
    try:
        with install_handler(TERMINATION_SIGNALS, _exit_on_signal):
            yield session
    finally:
        with install_handler(TERMINATION_SIGNALS, signal.SIG_IGN):  # Protects the pending saves.
            messages = session.close()
        for message in messages:
            print_error(message)


def run_viewer(
    session: ViewerSession,
    traces: list[OpenTrace],
    initial_round: int | None = None,
    is_live: bool = False,
    view: str | None = None,
) -> int:
    """Display `traces`, or the gallery if there are none, and return the exit code."""
    require_terminal()
    screen = None
    if traces:
        view = view or choose_initial_view(traces, initial_round)
        screen = ReplayScreen(session, traces, create_initial_playhead(traces, initial_round, is_live), view)
    app = ViewerApp(session, screen)
    with install_handler(TERMINATION_SIGNALS, _exit_on_signal):  # The event loop resets them.
        app.run()
    return app.return_code or 0


def browse_gallery() -> int:
    with open_session() as session:
        return run_viewer(session, [])


def watch_run(scenario: Scenario, path: Path, force: bool) -> Trace:
    """Record `scenario` to `path` and display it live. `force` replaces an existing file.

    The recording continues after the user quits the viewer, and stops on Ctrl-C. If the recorder process
    dies, the cause is printed and the returned trace has no ending.
    """
    from timelygen.engine.game.game import Game

    require_terminal()
    with open_session() as session:
        with chdir(session.output_directory):  # Reverts a plug-in's `os.chdir`.
            Game(scenario)  # Validate the scenario before an existing file is replaced.
        create_locked_file(path, force).close()
        file_mode = path.stat().st_mode
        path.unlink()  # The recorder requires an unused path.
        open_trace = asyncio.run(session.start_recording(scenario, path.absolute()))
        path.chmod(file_mode)
        if exit_code := run_viewer(session, [open_trace], is_live=True):
            raise KeyboardInterrupt if exit_code == 128 + signal.SIGINT else SystemExit(exit_code)
        wait_until_recorded(open_trace)
        if not open_trace.recording.ending:
            _report_recorder_failure(open_trace, path)
    return Trace(path)


def _report_recorder_failure(open_trace: OpenTrace, path: Path) -> None:
    recorder = open_trace.recorder
    # The file lock is released shortly before the exit status is available.
    while recorder and recorder.is_running and not open_trace.error_message:
        time.sleep(POLL_SECONDS)
    print_error(f"recording {path} failed after round {open_trace.round_count:,}: {open_trace.status}")


def wait_until_recorded(open_trace: OpenTrace) -> None:
    with show_progress_bar(open_trace.path.name, open_trace.planned_rounds) as report_progress:
        while open_trace.is_recording:
            time.sleep(POLL_SECONDS)
            open_trace.read_updates()
            report_progress(open_trace.round_count)
