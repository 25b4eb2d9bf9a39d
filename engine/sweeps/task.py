"""The functions that a sweep runs in worker processes."""

import asyncio
import os
import pickle
import sys
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
from msgspec import Struct

from ..common.errors import InputError
from ..game.faults import StartupError
from ..game.game import Game
from ..plugins.dependencies import find_source_dependencies
from ..plugins.file_tracking import FileDigests, track_files
from ..plugins.import_scope import ImportScope, disable_user_bytecode
from ..plugins.tracebacks import format_exception
from ..plugins.user_code import is_user_path
from ..records.chunk import Move
from ..records.summary import SummaryBuilder
from ..scenarios.schema import Scenario

Row = dict[str, Any]
RunKey = tuple[str, int]
"""The game fingerprint and the seed."""
SUMMARY_MEASURES = (
    *("rounds", "complete", "round", "epoch", "settled", "timely", "prefix", "union", "hallucinations"),
    *("late", "speculations", "substitutes", "stage", "mu", "mu_prefix", "mu_union", "mu_low", "mu_high"),
    *("hallucination_rate", "stage_hallucination_rate"),
)
NUMERIC_MEASURES = (*SUMMARY_MEASURES, "first_speculation_from_target")
MEASURES = (*NUMERIC_MEASURES, "remarks", "error")
REMARK_SEPARATOR = "; "
VERSION = version("timelygen")


class Run(Struct, frozen=True):
    """One seed of one game."""

    game: str
    seed: int
    pickled_scenario: bytes
    sample_rounds: tuple[int, ...]
    files: FileDigests
    """The user files that the game is known to depend on."""
    plugin_paths: dict[str, Path]
    """The resolved path of each `file.py:Name` kind."""
    working_directory: Path
    version: str = VERSION

    @property
    def key(self) -> RunKey:
        return self.game, self.seed

    def make_error_rows(self, error: str) -> list[Row]:
        template = dict.fromkeys(MEASURES) | {"complete": False, "remarks": "", "error": error}
        return [template | {"round": t} for t in self.sample_rounds]


class RunResult(Struct, frozen=True):
    rows: list[Row]
    files: FileDigests = {}
    """The user files that the run depended on."""
    modified_file: Path | None = None
    """One of `files` that changed during the run."""


class ProbeResult(Struct, frozen=True):
    error: InputError | None
    """Set if the game cannot start."""
    files: FileDigests = {}


def probe_scenario(pickled_scenario: bytes) -> ProbeResult:
    """Start a game without playing it, and return the user files that it read or can import."""
    error = None
    disable_user_bytecode()
    with track_files() as tracker:
        try:
            Game(pickle.loads(pickled_scenario))
        except InputError as startup_error:
            error_type = StartupError if isinstance(startup_error, StartupError) else InputError
            error = error_type(str(startup_error))
    # An installed package becomes user code only after its plug-in class has been imported.
    filenames = [getattr(module, "__dict__", {}).get("__file__") for module in sys.modules.copy().values()]
    paths = {*tracker.digests, *(Path(name) for name in filenames if name and is_user_path(name))}
    search_paths = [importer.get_search_path() for importer in ImportScope.current.importers.values()]
    for search_path in search_paths or [sys.path]:
        for path in find_source_dependencies(paths, search_path):
            tracker.record_read(path.absolute())
    return ProbeResult(error, tracker.digests)


def execute_run(run: Run, root: Path | None = None) -> RunResult:
    """Play `run` in its working directory, and record the user files that it reads."""
    os.chdir(run.working_directory)
    disable_user_bytecode()
    with track_files() as tracker:
        for path in run.files:
            tracker.record_read(path)
        rows = measure_run(run, root)
    return RunResult(rows, tracker.digests, tracker.find_modified_file())


def measure_run(run: Run, root: Path | None = None) -> list[Row]:
    """Return the MEASURES at each of `run.sample_rounds`, with any failure in the `error` field.

    If `root` is set, load the plug-in files from a mirror of the directory tree under it.
    """
    try:
        scenario: Scenario = pickle.loads(run.pickled_scenario)
        for spec in scenario.list_specs() if root else ():
            if (path := run.plugin_paths.get(str(spec["kind"]))) is not None:
                spec["kind"] = f"{root}{path}:{spec['kind'].rpartition(':')[2]}"
        scenario = scenario.replace(seed=run.seed, folder=f"{root or ''}{scenario.folder}")
        return asyncio.run(_measure_game(run, Game(scenario)))
    except Exception as error:
        return run.make_error_rows(str(error) if isinstance(error, InputError) else format_exception(error))


async def _measure_game(run: Run, game: Game) -> list[Row]:
    builder, first_round = SummaryBuilder(run.sample_rounds), None
    async for chunk in game.iter_chunks():
        builder.add_chunk(chunk)
        mask = (chunk["move"] == Move.speculation.value) & (chunk["source"] == game.rules.target.position)
        if first_round is None and mask.any():
            first_round = chunk.first_round + int(np.argmax(mask))
    rows = run.make_error_rows(str(game.ending))
    for row, summary in zip(rows, builder.get_sample_summaries(game.run_info), strict=False):
        row |= {name: getattr(summary, name) for name in SUMMARY_MEASURES}
        row["remarks"] = REMARK_SEPARATOR.join(summary.remarks)
        if first_round and first_round <= row["round"]:
            row["first_speculation_from_target"] = first_round
    is_complete = builder.totals["round"] == game.scenario.rounds
    error = None if is_complete else str(game.ending)
    status = {"rounds": builder.totals["round"], "complete": is_complete, "error": error}
    return [row | status for row in rows]
