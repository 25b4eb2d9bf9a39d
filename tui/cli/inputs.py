"""Opens the scenarios and traces that command-line arguments name. `COMMAND --help` imports this module."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from timelygen import replays
from timelygen.replays.recording.working_directory import preserve_working_directory

from ..terminal.progress import show_progress_bar
from ..terminal.streams import print_error, redirect_stdout_to_stderr

if TYPE_CHECKING:
    from timelygen.engine import Scenario
    from timelygen.replays import Trace


def load_scenario_argument(name: str, settings: list[str] | None, **keys: str | None) -> Scenario:
    """Load the gallery scenario or file `name`, overridden by `settings` and the `keys` that are not None."""
    from timelygen.engine.scenarios.overrides import parse_settings

    if replays.gallery.find_builtin_file(name) and Path(name).is_file():
        print_error(f"note: {name} is the gallery scenario; pass ./{name} to use the file")
    overrides = {key: value for key, value in keys.items() if value is not None}
    return replays.gallery.load(name, parse_settings(settings or ()) | overrides)


@contextmanager
def open_trace(
    path: str | Path, target: str | None = None, deadline: str | None = None, allow_code: bool = False
) -> Iterator[Trace]:
    """Open the trace at `path`. If `target` or `deadline` is set, yield a temporary rescored copy."""
    with replays.Trace(path) as trace:
        if target is None and deadline is None:
            yield trace
            return
        from tempfile import TemporaryDirectory

        from timelygen.engine.scenarios.parsing import decode_argument

        trace.verify_checksums()
        with TemporaryDirectory() as directory:
            with (
                preserve_working_directory(),
                redirect_stdout_to_stderr(),
                show_progress_bar("rescoring", trace.rounds) as update_progress,
            ):
                rescored = replays.rescore(
                    trace,
                    Path(directory, trace.path.name),
                    target=target and decode_argument(target),
                    deadline=deadline and decode_argument(deadline),
                    allow_code=allow_code,
                    progress=update_progress,
                )
            with rescored:
                yield rescored
