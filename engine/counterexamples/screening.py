"""The tasks of a search that play many short games in one worker process."""

from dataclasses import replace
from random import Random
from typing import NamedTuple

from ..checks.case import run_check_case
from ..checks.result import CheckResult
from ..scenarios.schema import Scenario
from ..workers.watchdog import read_unloaded_clock
from .candidates import Candidate, list_strings
from .shrinking import shrink_candidate
from .strategies import draw_candidate

SHORT_ROUNDS, LONG_ROUNDS = 320, 5000
LONG_GAME_INTERVAL = 32
"""One game in this many has LONG_ROUNDS, for defects that start late."""
MAX_SLOWDOWN = 4
MAX_SHRINK_ROUNDS = 250_000


class SearchSpace(NamedTuple):
    base: Scenario
    """Supplies the generator, the seed and the timeout."""
    kind: str
    data_models: tuple[str, ...]

    def draw_game(self, index: int) -> tuple[Candidate, int]:
        """Return game number `index` and its round count, which depend only on the seed and `index`."""
        candidate = draw_candidate(Random(f"{self.base.seed}/{index}"), self.kind, self.data_models)
        return candidate, SHORT_ROUNDS if (index + 1) % LONG_GAME_INTERVAL else LONG_ROUNDS


class Trial(NamedTuple):
    candidate: Candidate
    result: CheckResult


def screen_games(space: SearchSpace, indices: range, seconds: float) -> list[Trial]:
    """Play the games `indices` within `seconds` in total. Stop after a fault or a timeout."""
    end_time, trials = read_unloaded_clock() + seconds, []
    for candidate, round_count in map(space.draw_game, indices):
        candidate = _append_echoes(space.base, candidate, end_time)
        result = _play_candidate(space.base, candidate, round_count, end_time)
        trials.append(Trial(candidate, result))
        if result.outcome == "fail" or result.timed_out:
            break
    return trials


def shrink_trial(trial: Trial, round_count: int, seconds: float, keep_speed: bool) -> Candidate:
    """Return the simplest game found that shows the defect of `trial` within `round_count` rounds.

    With `keep_speed`, reject the games that the generator plays much more slowly than that of `trial`.
    """
    end_time, original = read_unloaded_clock() + seconds, trial.result
    game_seconds = MAX_SLOWDOWN * original.seconds * round_count / original.rounds if keep_speed else seconds

    def is_interesting(candidate: Candidate) -> bool:
        if read_unloaded_clock() > end_time:
            return False
        game_end_time = min(end_time, read_unloaded_clock() + game_seconds)
        result = _play_candidate(original.scenario, candidate, round_count, game_end_time)
        if result.timed_out:
            return False
        if original.cause in ("start", "fault"):
            return result.cause == original.cause and not result.has_hung
        late_count = result.regular_late_count if original.regular_late_count else result.late_count
        is_recent = 8 * (result.last_hallucination or 0) > round_count
        return result.outcome == "inconclusive" and late_count > 0 and is_recent

    if not is_interesting(trial.candidate):
        return trial.candidate
    return shrink_candidate(trial.candidate, is_interesting, MAX_SHRINK_ROUNDS // round_count)


def _play_candidate(base: Scenario, candidate: Candidate, round_count: int, end_time: float) -> CheckResult:
    return run_check_case(
        candidate.to_scenario(base, round_count), end_time - read_unloaded_clock(), round_count
    )


def _append_echoes(base: Scenario, candidate: Candidate, end_time: float) -> Candidate:
    """Extend the prefix by the generator's own outputs, so that a script replays that adversary."""
    strings = list_strings(candidate.kind, candidate.languages[candidate.target_index], 64)
    for _ in range(candidate.echo_count):
        choices = [string for string in strings if string not in candidate.prefix]
        if candidate.prefix:
            result = _play_candidate(base, candidate, len(candidate.prefix), end_time)
            if isinstance(result.last_output, int | str):
                choices.insert(0, result.last_output)
        candidate = replace(
            candidate, prefix=(*candidate.prefix, next(filter(candidate.can_reveal, choices)))
        )
    return replace(candidate, echo_count=0)
