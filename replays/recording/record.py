"""Recording of a game as a trace."""

import asyncio
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

import msgspec

from timelygen.engine.game.game import Game
from timelygen.engine.game.stalls import write_chunks
from timelygen.engine.records.chunk import Chunk
from timelygen.engine.records.ending import Ending
from timelygen.engine.records.totals import Totals
from timelygen.engine.scenarios.schema import Scenario

from ..files import reject_input_overwrite
from ..queries.languages.source import MAX_PLAYED_POSITIONS, strip_players
from ..storage.trace import Trace
from ..storage.writer import TraceWriter
from .header import build_header
from .input_files import iter_plugin_files
from .working_directory import preserve_working_directory, use_working_directory


def _redact_local_paths(ending: Ending, scenario: Scenario, directory: Path) -> Ending:
    """Remove the plug-in directory, `directory` and the home directory from `ending.message`."""
    if not (message := ending.message):
        return ending
    plugin_directory = Path(scenario.to_stored(directory).resolve_stored(directory).folder)
    for prefix, replacement in ((plugin_directory, ""), (directory, ""), (Path.home(), "~/")):
        if prefix != prefix.parent:
            message = message.replace(f"{prefix}/", replacement)
    return msgspec.structs.replace(ending, message=message)


async def write_game(
    writer: TraceWriter, game: Game, add_chunk: Callable[[Chunk], None], directory: Path
) -> None:
    """Pass each chunk of `game` to `add_chunk`, which writes it, then finish `writer`, even if interrupted.

    `directory` is the caller's working directory.
    """
    has_plugin_family = bool(strip_players(game.scenario).list_plugins())
    played_positions: dict[int, None] = {}

    def add_chunk_and_positions(chunk: Chunk) -> None:
        add_chunk(chunk)
        if len(played_positions) < MAX_PLAYED_POSITIONS:
            played_positions.update(dict.fromkeys(chunk.language_names))

    try:
        await write_chunks(game, add_chunk_and_positions if has_plugin_family else add_chunk)
    except (asyncio.CancelledError, KeyboardInterrupt):
        pending_chunk = game.collect_chunk()
        if pending_chunk and pending_chunk.first_round == writer.totals["round"] + 1:
            add_chunk(pending_chunk)
        ending, next_round = game.ending, writer.totals["round"] + 1
        if ending is None or ending.round != next_round:
            ending = Ending("interrupted", next_round)
        writer.write_index(_redact_local_paths(ending, game.scenario, directory))
        raise
    assert game.ending is not None
    languages = None
    try:
        if has_plugin_family:
            from .family_facts import collect_family_facts  # Deferred: it imports every built-in family.

            positions = list(played_positions)[:MAX_PLAYED_POSITIONS]
            languages = collect_family_facts(directory / writer.path, game.rules, positions)
    finally:
        writer.write_index(_redact_local_paths(game.ending, game.scenario, directory), languages=languages)


async def record_game(
    game: Game, path: Path, directory: Path, force: bool, progress: Callable[[Totals], None] | None = None
) -> Trace:
    """Record `game` at `path`, which is relative to `directory`, and return the open trace."""

    def add_chunk(chunk: Chunk) -> None:
        writer.write_chunk(chunk)
        if progress:
            progress(writer.totals)

    with use_working_directory(directory):
        reject_input_overwrite(path, iter_plugin_files(game.scenario))
        writer = TraceWriter(path, build_header(game, path), force)
    with closing(writer):
        await write_game(writer, game, add_chunk, directory)
        with use_working_directory(directory):
            return Trace(path)


async def record(
    scenario: Scenario | Game,
    path: str | Path,
    *,
    force: bool = False,
    progress: Callable[[Totals], None] | None = None,
) -> Trace:
    """Record `scenario` at `path` and return the open trace. With `force`, replace an existing file.

    A cancellation or a fault leaves a well-formed trace. `progress` receives the totals after each chunk.
    """
    plugins = (scenario.scenario if isinstance(scenario, Game) else scenario).list_plugins()
    with preserve_working_directory(restore=bool(plugins)) as directory:
        game = scenario if isinstance(scenario, Game) else Game(scenario)
        return await record_game(game, Path(path), directory, force, progress)
