"""Continuation of a trace. Player state is not stored, so the game is replayed from round 1."""

from collections.abc import Callable
from contextlib import ExitStack, closing
from pathlib import Path

from timelygen.engine.common.errors import InputError
from timelygen.engine.game.game import Game
from timelygen.engine.records.chunk import MOVE_COLUMNS, Chunk
from timelygen.engine.records.totals import Totals
from timelygen.engine.scenarios.loader import make_scenario

from ..files import prepare_replacement
from ..queries.diff import find_chunk_mismatch, format_mismatch
from ..storage.bookmarks import save_bookmarks
from ..storage.trace import Trace
from ..storage.writer import TraceWriter
from .header import append_release_note, build_header
from .record import write_game
from .trust import require_trusted
from .working_directory import preserve_working_directory, use_working_directory


class ReplayMismatchError(InputError):
    """The replay of a trace's scenario differs from the recorded moves."""


def repair_trailer(trace: Trace) -> bool:
    """Rewrite the trailer of the finished `trace` if it is invalid, and return whether it was."""
    if trace.has_valid_trailer:
        return False
    save_bookmarks(trace, trace.bookmarks).close()  # This rewrites the index and the trailer.
    return True


def build_replay_game(trace: Trace, rounds: int | None = None, allow_code: bool = False) -> Game:
    """Return the game that continues `trace` through round `rounds`, by default its scenario's last."""
    scenario = trace.scenario.replace(bookmarks=tuple(trace.bookmarks))
    if trace.header.rescored:
        raise InputError(f"cannot resume {trace.path}: it is rescored; resume the original trace")
    require_trusted(scenario.list_plugins(), allow_code)
    if rounds is not None and rounds < trace.rounds:
        raise InputError(
            f"rounds must be at least the {trace.rounds:,} recorded in {trace.path}, got {rounds:,}"
        )
    return Game(scenario if rounds is None else make_scenario(scenario, {"rounds": rounds}))


async def resume_game(
    game: Game, trace: Trace, directory: Path, progress: Callable[[Totals], None] | None = None
) -> Trace:
    """Record `game` in a temporary file, which replaces `trace` once all recorded rounds have matched.

    `trace.path` is relative to `directory`.
    """

    def replace_trace_if_matched() -> None:
        if writer.path == temporary_path and writer.totals["round"] >= trace.rounds:
            trace.check_unchanged()
            writer.rename_file(destination)

    def make_mismatch_error(cause: str) -> ReplayMismatchError:
        message = f"cannot resume {trace.path}, which is unchanged: {cause}"
        return ReplayMismatchError(append_release_note(message, trace.header))

    def add_chunk(chunk: Chunk) -> None:
        if difference := find_chunk_mismatch(chunk, trace, (*MOVE_COLUMNS, "verdict")):
            description = format_mismatch(difference, trace, chunk, "the replay")
            raise make_mismatch_error(f"round {difference.round:,}: {description}")
        writer.write_chunk(chunk)
        replace_trace_if_matched()
        if progress:
            progress(writer.totals)

    with ExitStack() as stack:
        with use_working_directory(directory):
            temporary_path, destination = stack.enter_context(prepare_replacement(trace.path))
        header = build_header(game, destination)
        writer = stack.enter_context(closing(TraceWriter(temporary_path, header, force=True)))
        trace.load_new_records()
        await write_game(writer, game, add_chunk, directory)
        replace_trace_if_matched()
        if writer.path == temporary_path:
            raise make_mismatch_error(f"the replay stopped early, at {game.ending}")
        with use_working_directory(directory):
            return Trace(trace.path)


async def resume(
    path: str | Path,
    *,
    rounds: int | None = None,
    allow_code: bool = False,
    progress: Callable[[Totals], None] | None = None,
) -> Trace:
    """Complete the trace at `path`, or extend it to `rounds`, with the moves of an uninterrupted run.

    If the replay differs from the trace, raise ReplayMismatchError and leave the file unchanged.
    """
    with Trace(path) as trace, preserve_working_directory(bool(trace.scenario.list_plugins())) as directory:
        return await resume_game(build_replay_game(trace, rounds, allow_code), trace, directory, progress)
