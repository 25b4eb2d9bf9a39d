"""Recording and resuming from the command line, with a progress bar and signal handling."""

import asyncio
from collections.abc import Callable, Coroutine
from pathlib import Path
from typing import Any

from timelygen.engine.common.errors import InputError
from timelygen.engine.game.game import Game
from timelygen.engine.plugins.file_tracking import track_files
from timelygen.engine.scenarios.overrides import parse_settings
from timelygen.engine.scenarios.schema import Scenario
from timelygen.replays.files import (
    FileConflictError,
    find_unused_path,
    reject_input_overwrite,
)
from timelygen.replays.format.schema import TRACE_SUFFIX
from timelygen.replays.recording.input_files import iter_input_files
from timelygen.replays.recording.record import record_game
from timelygen.replays.recording.resume import build_replay_game, repair_trailer, resume_game
from timelygen.replays.recording.working_directory import preserve_working_directory, use_working_directory
from timelygen.replays.storage.trace import Trace

from ..terminal.progress import FRAME_SECONDS, show_progress_bar
from ..terminal.streams import print_error, redirect_stdout_to_stderr
from .inputs import load_scenario_argument
from .interrupts import run_interruptible
from .startup import suspend_gc


def record_with_progress(scenario: Scenario, path: Path, force: bool = False) -> Trace:
    """Record `scenario` at `path` with a progress bar, and return the open trace."""
    with preserve_working_directory() as directory, redirect_stdout_to_stderr():
        game = Game(scenario)
        return _run_with_progress(game, path.name, record_game(game, path, directory, force))


def record_named_scenario(
    name: str,
    settings: list[str] | None,
    *,
    rounds: str | None,
    seed: str | None,
    output: Path | None,
    force: bool,
    watch: bool,
    break_round: int | None,
) -> Trace:
    """Record the scenario file or gallery scenario `name` at `output`, by default at an unused path."""
    if name.endswith(TRACE_SUFFIX):
        raise InputError(f"{name} is a trace: open it with `timelygen play`, or pass it to --resume")
    force = force and output is not None
    if watch:
        with suspend_gc():
            from ..viewer.launch import require_terminal  # Only --watch imports Textual.

        require_terminal()  # Loading the scenario can run a plug-in.
    with preserve_working_directory() as directory:
        with redirect_stdout_to_stderr():
            scenario = load_scenario_argument(name, settings, rounds=rounds, seed=seed)
        with use_working_directory(directory):
            path = output or find_unused_path(Path(name).stem, TRACE_SUFFIX)
            reject_input_overwrite(path, iter_input_files(name, parse_settings(settings or ()), scenario))
        if watch:
            return _record_in_viewer(scenario, path, directory, force)
        with redirect_stdout_to_stderr():
            with track_files() as tracker:
                game = Game(scenario)
            reject_input_overwrite(directory / path, tracker.digests)  # The files that a plug-in has read.
            _set_breakpoint(game, break_round)
            while True:
                try:
                    return _record_until_interrupted(game, path, directory, force)
                except FileConflictError:
                    if output:
                        raise
                with use_working_directory(directory):  # A concurrent run chose the same unused path.
                    path = find_unused_path(Path(name).stem, TRACE_SUFFIX)


def resume_trace(path: Path, rounds: int | None, break_round: int | None, allow_code: bool) -> Trace:
    """Complete the trace at `path`, or extend it to `rounds`, and return the open trace."""
    with preserve_working_directory() as directory, redirect_stdout_to_stderr(), Trace(path) as trace:
        if trace.complete and rounds in (None, trace.rounds) and break_round is None:
            trace.verify_checksums()
            if repair_trailer(trace):
                print_error(f"repaired the trailer of {path}")
            print_error(f"{path} is complete; --rounds extends it past {trace.rounds:,}")
            return Trace(path)
        game = build_replay_game(trace, rounds, allow_code)
        _set_breakpoint(game, break_round)
        try:
            return _run_with_progress(game, path.name, resume_game(game, trace, directory))
        except KeyboardInterrupt:
            if game.round > trace.rounds:
                return _open_trace(path, directory)
            print_error(f"interrupted during the replay; {path} still has {trace.rounds:,} rounds")
            raise


def _open_trace(path: Path, directory: Path) -> Trace:
    with use_working_directory(directory):
        return Trace(path)


def _record_until_interrupted(game: Game, path: Path, directory: Path, force: bool) -> Trace:
    try:
        return _run_with_progress(game, path.name, record_game(game, path, directory, force))
    except KeyboardInterrupt:
        if not (game.round or game.ending):  # The game has not started, so `path` may be an older trace.
            raise
        return _open_trace(path, directory)


def _record_in_viewer(scenario: Scenario, path: Path, directory: Path, force: bool) -> Trace:
    from ..viewer.launch import watch_run

    with use_working_directory(directory):
        return watch_run(scenario, path, force)


def _set_breakpoint(game: Game, break_round: int | None) -> None:
    if break_round is None:
        return
    if not 1 <= break_round <= game.scenario.rounds:
        raise InputError(f"--break-at must be from 1 to {game.scenario.rounds:,}, got {break_round:,}")
    from .debugger import debug_step  # Only --break-at imports pdb.

    game.step_hooks[break_round] = debug_step


def _run_with_progress(game: Game, title: str, recording: Coroutine[Any, Any, Trace]) -> Trace:
    """Run `recording` with a progress bar that polls `game.round`, and therefore advances within a chunk."""

    async def poll_progress(set_progress: Callable[[int], None]) -> None:
        while True:
            await asyncio.sleep(FRAME_SECONDS)
            set_progress(game.round)

    async def await_recording() -> Trace:
        with show_progress_bar(title, game.scenario.rounds) as set_progress:
            polling_task = asyncio.create_task(poll_progress(set_progress))
            try:
                return await recording
            finally:
                polling_task.cancel()

    return run_interruptible(await_recording())
