"""Keeps the evidence of a check as scenarios and as traces that open at its round, and loads it again."""

import asyncio
import re
from collections.abc import Callable, Mapping
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import msgspec
import tomli_w

from timelygen.engine.checks.case import get_task_timeout
from timelygen.engine.checks.result import CheckResult
from timelygen.engine.checks.suite import SEARCH_NAME
from timelygen.engine.common.errors import InputError
from timelygen.engine.common.text import sanitize_text
from timelygen.engine.game.game import CHUNK_ROUNDS
from timelygen.engine.records.ending import Ending
from timelygen.engine.scenarios.loader import load_scenario
from timelygen.engine.scenarios.schema import Bookmark, Scenario
from timelygen.engine.workers.pool import WorkerPool
from timelygen.engine.workers.watchdog import create_monitored_game

from ..format.schema import TRACE_SUFFIX
from ..queries.diff import find_first_difference
from ..recording.record import record
from ..storage.trace import Trace
from ..storage.writer import TraceWriter

COUNTEREXAMPLE_NAME = f"{SEARCH_NAME}.toml"


@dataclass(frozen=True)
class SavedFailure:
    scenario_path: Path
    trace_paths: list[Path]
    """Empty if the game cannot be recorded. A nondeterministic game has two traces."""
    round: int | None
    """The round at which the traces open."""


def find_kept_directories(stem: str) -> list[Path]:
    """Return those of the directories `stem`, `stem-2`, … that have a counterexample, the latest first."""
    directories = (path.parent for path in Path().glob(f"{stem}*/{COUNTEREXAMPLE_NAME}"))
    matching = (path for path in directories if re.fullmatch(r"(-\d+)?", path.name.removeprefix(stem)))
    return sorted(matching, key=lambda path: (len(path.name), path.name), reverse=True)


def load_kept_game(directory: Path) -> Scenario:
    """Return the counterexample in `directory`, without its generator. It names no code."""
    path = directory / COUNTEREXAMPLE_NAME
    try:
        scenario = load_scenario(path).replace(generator={"kind": "km"})
    except InputError as error:
        raise InputError(f"cannot replay the counterexample in {directory}: {error}") from None
    if plugins := scenario.list_plugins():
        raise InputError(f"cannot replay {path}: a counterexample may not name the plug-in {plugins[0]}")
    return scenario


def save_failures(
    results: Mapping[str, CheckResult],
    output_directory: Path,
    seconds: float,
    job_count: int,
    on_progress: Callable[[float], None] = lambda _: None,
) -> dict[str, SavedFailure]:
    """Write each of `results` that has evidence against the generator to the empty `output_directory`.

    Pass `on_progress` the completed fraction.
    """
    failures = {name: result for name, result in results.items() if result.has_evidence}
    if not failures:
        return {}
    output_directory.mkdir(parents=True, exist_ok=True)
    paths = {name: _get_trace_paths(output_directory / name, result) for name, result in failures.items()}
    timeout = max(get_task_timeout(result.scenario, seconds) for result in failures.values())
    trace_count, finished_count = sum(map(len, paths.values())), 0
    for trace_index in range(2):  # Two pools, because the runs may differ only with different hash seeds.
        tasks = (
            partial(
                _record_scenario, _build_reproduction_scenario(result), paths[name][trace_index].absolute()
            )
            for name, result in failures.items()
            if trace_index < len(paths[name])
        )
        with WorkerPool(job_count, discard_output=True) as pool:
            for _ in pool.run_tasks(tasks, timeout):  # A killed recording still leaves a readable trace.
                finished_count += 1
                on_progress(finished_count / trace_count)
    saved_failures = {}
    for name, result in failures.items():
        trace_paths = [path for path in paths[name] if path.exists()]
        if len(trace_paths) == 2:
            result = _bookmark_first_difference(result, *trace_paths)
        saved_failures[name] = SavedFailure(output_directory / f"{name}.toml", trace_paths, result.round)
        table = _build_reproduction_scenario(result).to_stored(output_directory).to_table()
        with saved_failures[name].scenario_path.open("xb") as file:
            tomli_w.dump({key: value for key, value in table.items() if value != []}, file)
    return saved_failures


def _get_trace_paths(stem: Path, result: CheckResult) -> list[Path]:
    if result.cause in ("start", "killed"):
        return []
    name_suffixes = ("", "-again") if result.cause == "nondeterminism" else ("",)
    return [Path(f"{stem}{name_suffix}{TRACE_SUFFIX}") for name_suffix in name_suffixes]


def _build_reproduction_scenario(result: CheckResult) -> Scenario:
    """Return a scenario that reproduces `result` and opens at `result.round`."""
    scenario, t = result.scenario, result.round
    if t is None:
        return scenario
    if result.cause == "fault":  # The trace's ending records the round and the error.
        return scenario.replace(rounds=max(scenario.rounds, t))
    round_count = len(result.outputs) if result.cause == "nondeterminism" else result.rounds
    note = sanitize_text(result.explanation[1] if len(result.explanation) > 1 else result.reason)
    return scenario.replace(rounds=round_count, open_at=t, bookmarks=(Bookmark(t, note),))


def _record_scenario(scenario: Scenario, path: Path) -> None:
    with create_monitored_game(scenario, CHUNK_ROUNDS) as game:
        asyncio.run(record(game, path)).close()


def _bookmark_first_difference(result: CheckResult, left_path: Path, right_path: Path) -> CheckResult:
    """Rewrite both traces to open at their first difference, and return `result` with that round."""
    with Trace(left_path) as left, Trace(right_path) as right:
        if difference := find_first_difference(left, right):
            result = replace(result, round=difference.round)
            for trace in (left, right):
                scenario = _build_reproduction_scenario(result).to_stored(trace.path.parent)
                header = msgspec.structs.replace(trace.header, scenario=scenario)
                with closing(TraceWriter(trace.path.with_suffix(".new"), header)) as writer:
                    for chunk in trace.iter_chunks():
                        writer.write_chunk(chunk)
                    writer.write_index(trace.ending or Ending("interrupted", trace.rounds + 1))
                    writer.rename_file(trace.path)
    return result
