"""Records a variant of a run by copying the shared history and continuing the replayed game."""

from collections.abc import Coroutine
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from timelygen.engine.plugins.file_tracking import find_changed_file
from timelygen.engine.scenarios.schema import Scenario

from ..format.columns import STRING_COLUMNS
from ..recording.header import build_header
from ..recording.record import write_game
from ..recording.rescoring.rescore import recode_column
from ..storage.trace import Trace
from ..storage.writer import TraceWriter
from .replay import Replay
from .results import ReplayError


def _copy_history(replay: Replay, trace: Trace, writer: TraceWriter) -> None:
    codec, last = replay.game.rules.family.codec, replay.game.round
    for chunk in trace.iter_chunks(1, last):
        columns = {**chunk.columns, **{name: recode_column(chunk, name, codec) for name in STRING_COLUMNS}}
        writer.write_chunk_prefix(replace(chunk, columns=columns, codec=codec), last)


def prepare_variant(replay: Replay, scenario: Scenario, path: Path) -> Coroutine[None, None, None]:
    """Switch the game to `scenario` and create `path`. Return the coroutine that records it."""
    if changed_path := find_changed_file(replay.file_digests):
        raise ReplayError(f"{changed_path.name} has changed since the replay loaded it")
    if replay.game.has_planned_reveals:
        raise ReplayError(f"the replay has planned the reveals after round {replay.game.round:,}")
    game, trace = replay.game, replay.open_trace()
    replay.switch_scenario(scenario, trace)
    writer = TraceWriter(path, build_header(game, path))

    async def write_variant() -> None:
        with closing(writer):
            with trace:
                _copy_history(replay, trace, writer)
            await write_game(writer, game, writer.write_chunk, path.parent)

    return write_variant()
