"""Scoring of a trace's moves against another target or deadline."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import msgspec
import numpy as np

from timelygen.engine.common.arrays import IntArray
from timelygen.engine.records.chunk import MOVE_COLUMNS, Chunk
from timelygen.engine.records.ending import Ending
from timelygen.engine.rules.rules import Rules
from timelygen.engine.scenarios.schema import Scenario, is_plugin
from timelygen.engine.strings import TABLE_FLAG, StringCodec

from ...files import reject_input_overwrite
from ...format.columns import STRING_COLUMNS
from ...storage.trace import Trace
from ...storage.writer import TraceWriter
from ..trust import require_trusted
from ..working_directory import preserve_working_directory, use_working_directory


class RescoredChunk(NamedTuple):
    original: Chunk
    rescored: Chunk
    strayed: int | None
    """The first round so far, excluding inserts, whose reveal is outside the target."""


def get_scoring_plugins(scenario: Scenario) -> list[str]:
    """Return the plug-ins that scoring `scenario` runs: its family, if that is a plug-in."""
    kind = scenario.family.get("kind")
    return [str(kind)] if is_plugin(kind) else []


def recode_column(chunk: Chunk, column: str, codec: StringCodec) -> IntArray:
    """Return the string `column` of `chunk` encoded by `codec`. Only tabled codes differ between codecs."""
    codes = chunk[column].copy()
    for index in np.flatnonzero(codes & TABLE_FLAG):
        codes[index] = codec.encode(chunk.codec.decode(int(codes[index])))
    return codes


def iter_rescored_chunks(chunks: Iterable[Chunk], rules: Rules) -> Iterator[RescoredChunk]:
    """Score the moves in `chunks`, which start at round 1, under `rules`. The `outside` column is copied."""
    scorer, codec, insert_rounds = rules.create_scorer(), rules.family.codec, rules.data.insert_rounds
    strayed = None
    for chunk in chunks:
        columns = {name: chunk[name] for name in (*MOVE_COLUMNS, "outside")}
        columns |= {name: recode_column(chunk, name, codec) for name in STRING_COLUMNS}
        columns |= scorer.score_rounds(chunk.first_round, columns["revealed"], columns["output"])
        if strayed is None:
            unranked_rounds = chunk.first_round + np.flatnonzero(columns["revealed_rank"] == 0)
            strayed = next((t for t in unranked_rounds.tolist() if t not in insert_rounds), None)
        yield RescoredChunk(chunk, replace(chunk, columns=columns, codec=codec), strayed)


def rescore(
    trace: Trace,
    path: str | Path,
    *,
    target: int | str | None = None,
    deadline: str | None = None,
    allow_code: bool = False,
    progress: Callable[[int], None] | None = None,
) -> Trace:
    """Score the moves of `trace` against `target` and `deadline`, and return the new trace at `path`.

    Its `strayed` is the first round, excluding inserts, whose reveal is outside `target`.
    `progress` receives the last round of each chunk.
    """
    path, scenario = Path(path), trace.scenario
    require_trusted(plugins := get_scoring_plugins(scenario), allow_code)
    reject_input_overwrite(path, [trace.path])
    scenario = scenario.replace(
        target=scenario.target if target is None else target,
        deadline=scenario.deadline if deadline is None else deadline,
    )
    stored_scenario = scenario.to_stored(path.parent).replace(bookmarks=tuple(trace.bookmarks))
    with preserve_working_directory(restore=bool(plugins)) as directory:
        rules, strayed = Rules(scenario), None
        header = msgspec.structs.replace(
            trace.header,
            scenario=stored_scenario,
            target=rules.target.name,
            target_position=rules.target.position,
            rescored=True,
        )
        with use_working_directory(directory):
            writer = TraceWriter(path, header)
        with closing(writer):
            for result in iter_rescored_chunks(trace.iter_chunks(), rules):
                writer.write_chunk(result.rescored)
                strayed = result.strayed
                if progress:
                    progress(result.rescored.last_round)
            writer.write_index(trace.ending or Ending("interrupted", trace.rounds + 1), strayed)
    return Trace(path)
