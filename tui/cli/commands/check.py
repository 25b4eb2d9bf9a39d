"""`timelygen check`."""

import re
from pathlib import Path
from typing import Annotated, Any

from timelygen.engine.common.errors import InputError
from timelygen.replays.files import find_unused_path

from ..arguments import Parameter
from ..options import JsonOption, SeedOption, parse_integer_option

MAX_SEARCH_GAME_COUNT = 100_000
PLAY_SHARE = 0.9
"""The share of the progress bar for playing. The rest is for saving the failures."""


def run_command(
    generator: Annotated[str, Parameter(help="FILE.py:NAME, package.module:NAME or a built-in's name.")],
    /,
    *,
    settings: Annotated[
        list[str] | None, Parameter(name="--set", help="KEY=VALUE sets an option of the generator.")
    ] = None,
    game: Annotated[
        list[str] | None, Parameter(help="Play only the games whose names have this prefix, such as search.")
    ] = None,
    rounds: Annotated[
        str, Parameter(help="Rounds per game (10,000). An undecided game is extended to 131,072 or more.")
    ] = "10000",
    seconds: Annotated[
        float, Parameter(help="Time limit per game (4), and 8 times that for its extension.")
    ] = 4,
    timeout: Annotated[float, Parameter(help="Seconds that loading, or one step, may take (5).")] = 5,
    search_games: Annotated[str | None, Parameter(help="Random games that the search plays (512).")] = None,
    replay: Annotated[
        list[str] | None,
        Parameter(help="The directory of an earlier check, whose counterexample runs first."),
    ] = None,
    seed: SeedOption = None,
    output: Annotated[
        Path | None, Parameter(name="--output -o", help="A new or empty directory for the failures.")
    ] = None,
    as_json: JsonOption = False,
) -> int:
    from timelygen.engine.checks.case import MAX_CHECK_ROUNDS
    from timelygen.engine.checks.guarantees import MIN_ROUNDS
    from timelygen.engine.checks.suite import SEARCH_NAME, build_check_suite
    from timelygen.engine.counterexamples.pipeline import run_check
    from timelygen.engine.counterexamples.search import DEFAULT_GAME_COUNT
    from timelygen.engine.workers.pool import count_available_cores
    from timelygen.replays.results.check_failures import find_kept_directories, load_kept_game, save_failures

    from ...terminal.progress import show_percentage_bar
    from ..reports.check import format_check_json, format_check_text

    if not MIN_ROUNDS <= (parse_integer_option(rounds, "--rounds") or 0) <= MAX_CHECK_ROUNDS:
        raise InputError(f"--rounds {rounds}: expected from {MIN_ROUNDS} to {MAX_CHECK_ROUNDS:,} rounds")
    if not (0 < seconds <= 1e6 and 0 < timeout <= 1e6):
        raise InputError(f"--seconds {seconds:g}, --timeout {timeout:g}: expected positive values up to 1e6")
    game_count = parse_integer_option(search_games or str(DEFAULT_GAME_COUNT), "--search-games") or 0
    if not 1 <= game_count <= MAX_SEARCH_GAME_COUNT:
        raise InputError(f"--search-games {search_games}: expected from 1 to {MAX_SEARCH_GAME_COUNT:,} games")
    stem = "check-" + re.sub(r"\W", "-", generator.rpartition(":")[2])
    directory = output or find_unused_path(stem, "")
    if directory.exists() and not (directory.is_dir() and not any(directory.iterdir())):
        raise InputError(f"cannot save failures in {directory}: it is not an empty directory")
    games = build_check_suite(
        generator,
        _parse_generator_options(settings),
        game or (),
        rounds=rounds,
        seed=seed or 0,
        timeout=timeout,
    )
    kept_directories = (
        (list(map(Path, replay or ())) or find_kept_directories(stem)) if SEARCH_NAME in games else []
    )
    kept_games, job_count = list(map(load_kept_game, kept_directories)), count_available_cores()
    with show_percentage_bar(generator) as set_progress:
        results = run_check(
            games, seconds, job_count, kept_games, game_count, lambda x: set_progress(PLAY_SHARE * x)
        )
        saved = save_failures(
            results, directory, seconds, job_count, lambda x: set_progress(PLAY_SHARE + (1 - PLAY_SHARE) * x)
        )
    print((format_check_json if as_json else format_check_text)(generator, results, saved))
    return int(any(result.outcome == "fail" for result in results.values()))


def _parse_generator_options(settings: list[str] | None) -> dict[str, Any]:
    from timelygen.engine.scenarios.overrides import parse_settings

    return {key.removeprefix("generator."): value for key, value in parse_settings(settings or ()).items()}
