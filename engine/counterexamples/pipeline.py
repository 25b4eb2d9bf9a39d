"""A complete check: the kept counterexamples, the fixed games, and then the search."""

from collections.abc import Callable, Mapping, Sequence

from ..checks.result import CheckResult, create_skipped_result
from ..checks.runner import STEPS_PER_GAME, run_check_cases, run_check_suite
from ..checks.suite import SEARCH_NAME
from ..common.errors import InputError
from ..scenarios.schema import Scenario
from ..workers.pool import WorkerPool
from .search import DEFAULT_GAME_COUNT, STEP_COUNT, Search


def run_check(
    games: Mapping[str, Scenario],
    seconds: float,
    job_count: int,
    kept_games: Sequence[Scenario] = (),
    search_game_count: int = DEFAULT_GAME_COUNT,
    on_progress: Callable[[float], None] = lambda _: None,
) -> dict[str, CheckResult]:
    """Return the result of each of `games`. Pass `on_progress` the completed fraction.

    If one of `kept_games` still fails, it is the result of the search, and no new game is drawn.
    """
    fixed_games = {name: game for name, game in games.items() if name != SEARCH_NAME}
    base = games.get(SEARCH_NAME)
    fixed_step_count = STEPS_PER_GAME * len(fixed_games)
    total = fixed_step_count + (STEP_COUNT if base else 0)
    failure = _find_kept_failure(base, kept_games, seconds, job_count) if base else None
    if failure and failure.has_hung:
        results = {name: create_skipped_result(game) for name, game in fixed_games.items()}
    else:
        results = run_check_suite(fixed_games, seconds, job_count, lambda count: on_progress(count / total))
    if failure:
        results[SEARCH_NAME] = failure
    elif base and any(result.has_hung for result in results.values()):
        results[SEARCH_NAME] = create_skipped_result(base)
    elif base:
        with WorkerPool(job_count, discard_output=True) as pool:
            search = Search(
                base,
                pool,
                seconds,
                search_game_count,
                lambda count: on_progress((fixed_step_count + count) / total),
            )
            results[SEARCH_NAME] = search.find_counterexample()
    if all(result.outcome == "refused" for result in results.values()):
        raise InputError(next(iter(results.values())).reason)
    return results


def _find_kept_failure(
    base: Scenario, kept_games: Sequence[Scenario], seconds: float, job_count: int
) -> CheckResult | None:
    """Play `kept_games` with the generator of `base`, and return the first failure."""
    shared_keys = {key: getattr(base, key) for key in ("generator", "folder", "timeout", "rounds")}
    games: list[Scenario] = []
    for kept_game in kept_games:
        if (game := kept_game.replace(bookmarks=(), open_at=None, **shared_keys)) not in games:
            games.append(game)
    with WorkerPool(job_count, discard_output=True) as pool:
        results = run_check_cases(pool, {str(index): game for index, game in enumerate(games)}, seconds)
    failure = next((result for result in results.values() if result.outcome == "fail"), None)
    if failure:
        failure.reason += " (a game kept by an earlier check)"
    return failure
