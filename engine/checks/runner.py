"""Runs a check: plays each game twice, to test determinism, and extends the second run if necessary."""

import asyncio
from collections.abc import Callable, Mapping
from contextlib import closing
from dataclasses import replace
from functools import partial
from itertools import count

import numpy as np

from ..common.errors import InputError
from ..game.game import play
from ..scenarios.schema import Scenario
from ..workers.errors import TaskError
from ..workers.pool import WorkerPool
from .case import convert_task_outcome, get_task_timeout, run_check_case
from .guarantees import MAX_FAILING_TARGET
from .result import CLAIM_CAUSES, CheckResult, create_skipped_result

BASELINE_GENERATORS = ("km", "patient", "gcg", "sbg")
STEPS_PER_GAME = 3
"""The first run, the second run and the baselines."""
MAX_EXTENDED_FAILURES = 3
EXTENSION_GROUP_SIZE = 4
"""Fixed, so that the games that are extended do not depend on the number of cores."""


def run_check_suite(
    games: Mapping[str, Scenario],
    seconds: float,
    job_count: int,
    on_progress: Callable[[int], None] = lambda _: None,
) -> dict[str, CheckResult]:
    """Return the result of each of `games`. Pass `on_progress` the step count, up to STEPS_PER_GAME each."""
    step_counts = count(1)

    def count_step() -> None:
        on_progress(next(step_counts))

    with WorkerPool(job_count, discard_output=True) as pool:
        results = run_check_cases(pool, games, seconds, count_step, extend=False)
    repeatable_games = {
        name: result.scenario.replace(rounds=len(result.outputs))
        for name, result in results.items()
        if result.rounds and result.cause != "fault"
    }
    undecided = {name: result for name, result in results.items() if result.is_undecided}
    # A new pool has new hash seeds, which exposes a dependence on hash order.
    with WorkerPool(job_count, discard_output=True) as pool:
        extensions = _extend_games(pool, undecided, seconds, count_step)
        other_games = {name: game for name, game in repeatable_games.items() if name not in extensions}
        reruns = run_check_cases(pool, other_games, seconds / 2, count_step, extend=False)
        baselines = _collect_baselines(pool, repeatable_games, count_step)
    for name in undecided.keys() - extensions.keys():
        reason = "not extended, since other games have failed: select it with --game"
        results[name] = replace(results[name], outcome="inconclusive", reason=reason, round=None)
    for name in repeatable_games:
        runs = (extensions[name], results[name]) if name in extensions else (results[name], reruns[name])
        results[name] = replace(_merge_results(*runs), peers=baselines[name])
    return results


def _measure_baselines(scenario: Scenario) -> dict[str, float | None]:
    """Return μ of each of BASELINE_GENERATORS on `scenario`."""
    return {
        kind: asyncio.run(play(scenario.replace(generator={"kind": kind}))).mu for kind in BASELINE_GENERATORS
    }


def _collect_baselines(
    pool: WorkerPool, games: Mapping[str, Scenario], on_result: Callable[[], None]
) -> dict[str, dict[str, float | None]]:
    names, baselines = list(games), {}
    for index, outcome in pool.run_tasks(partial(_measure_baselines, game) for game in games.values()):
        if isinstance(outcome, TaskError):
            raise InputError(f"cannot measure the baselines of game {names[index]!r}: {outcome}")
        baselines[names[index]] = outcome
        on_result()
    return baselines


def _extend_games(
    pool: WorkerPool, undecided: Mapping[str, CheckResult], seconds: float, on_result: Callable[[], None]
) -> dict[str, CheckResult]:
    """Play the `undecided` games again with their extensions, until MAX_EXTENDED_FAILURES have failed."""

    def get_priority(name: str) -> tuple[bool, bool]:
        """A late target cannot fail, and words are several times slower than numbers."""
        scenario = undecided[name].scenario
        return int(scenario.target) > MAX_FAILING_TARGET, "alphabet" in scenario.family

    names = sorted(undecided, key=get_priority)
    results: dict[str, CheckResult] = {}
    while names and not any(result.has_hung for result in results.values()):
        if sum(result.outcome == "fail" for result in results.values()) >= MAX_EXTENDED_FAILURES:
            break
        group, names = names[:EXTENSION_GROUP_SIZE], names[EXTENSION_GROUP_SIZE:]
        results |= run_check_cases(
            pool, {name: undecided[name].scenario for name in group}, seconds, on_result
        )
    return results


def _merge_results(first: CheckResult, second: CheckResult) -> CheckResult:
    """Return `first`, as a failure if its rerun `second` differs or crashes."""
    length = min(len(first.outputs), len(second.outputs))
    differing_indices = np.flatnonzero(first.outputs[:length] != second.outputs[:length])
    if len(differing_indices):
        t = int(differing_indices[0]) + 1
        reason = "two runs with one seed differ: draw random numbers only from turn.rng, and avoid hash order"
        return replace(first, outcome="fail", cause="nondeterminism", reason=reason, round=t, explanation=[])
    if second.outcome == "fail" and second.cause not in CLAIM_CAUSES:
        reason = f"only in the second run: {second.reason}"
        return replace(
            first, outcome="fail", cause=second.cause, reason=reason, round=second.round, explanation=[]
        )
    return first


def run_check_cases(
    pool: WorkerPool,
    games: Mapping[str, Scenario],
    seconds: float,
    on_result: Callable[[], None] = lambda: None,
    extend: bool = True,
) -> dict[str, CheckResult]:
    """Return the result of each of `games`, each played in a new process. After a hang, skip the rest."""
    results = {name: create_skipped_result(game) for name, game in games.items()}
    names = list(games)
    tasks = (
        partial(run_check_case, game, seconds, None if extend else game.rounds) for game in games.values()
    )
    timeout = max((get_task_timeout(game, seconds) for game in games.values()), default=None)
    with closing(pool.run_tasks(tasks, timeout)) as outcomes:
        for index, outcome in outcomes:
            name = names[index]
            results[name] = convert_task_outcome(games[name], outcome)
            on_result()
            if results[name].has_hung:
                break
    return results
