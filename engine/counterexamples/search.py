"""Searches for a small game that breaks a generator: screen short games, extend the undecided, shrink."""

from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial

from ..checks.case import (
    EXTENSION_FACTOR,
    convert_task_outcome,
    get_horizon,
    get_task_timeout,
    run_check_case,
)
from ..checks.guarantees import MAX_FAILING_TARGET, MIN_ROUNDS
from ..checks.result import CheckResult
from ..scenarios.schema import Data, Insert, Scenario
from ..workers.errors import TaskError
from ..workers.pool import WorkerPool
from .candidates import BASES, ORDERED, UNIVERSE, Candidate, Expression, list_strings
from .screening import LONG_ROUNDS, SHORT_ROUNDS, SearchSpace, Trial, screen_games, shrink_trial

DEFAULT_GAME_COUNT = 512
BATCH_SIZE = 32
EXTENSION_BUDGET = 5
"""The extensions of the undecided games play at most about this many horizons in total."""
SCREENING_STEP_COUNT = 15
STEP_COUNT = SCREENING_STEP_COUNT + EXTENSION_BUDGET
"""The argument of `on_progress` at the end of a complete search."""


@dataclass
class Search:
    """One search. `base` supplies the generator, the seed, the timeout and the horizon."""

    base: Scenario
    pool: WorkerPool
    seconds: float
    game_count: int = DEFAULT_GAME_COUNT
    on_progress: Callable[[int], None] = lambda _: None

    def find_counterexample(self) -> CheckResult:
        """Return the result of the shrunk counterexample, or a summary if there is none."""
        space = self._probe_space()
        if isinstance(space, CheckResult):
            return space
        trials = []
        for trial in self._screen_games(space):
            if trial.result.outcome == "fail":
                return self._shrink_trial(trial)
            trials.append(trial)
            self.on_progress(len(trials) * SCREENING_STEP_COUNT // self.game_count)
        return self._extend_undecided_trials(trials)

    def _probe_space(self) -> SearchSpace | CheckResult:
        """Return the first kind of family that the generator accepts, with the data that it covers."""
        results = []
        for kind in BASES:
            probe = Candidate(kind, (UNIVERSE, Expression((1,))), 1, ORDERED)
            noise = Insert(1, list_strings(kind, UNIVERSE, 1)[0])
            data_by_model = {
                "total": Data(),
                "partial": Data(alpha=0.5),
                "noisy": Data(insert=(noise,)),
                "infinite-noise": Data(insert_at="j^2"),
            }
            outcomes = {}
            for model, data in data_by_model.items():
                candidate = replace(probe, data=data)
                results.append(result := self._play_candidate(candidate, MIN_ROUNDS))
                if result.outcome == "fail" or result.has_hung:
                    return self._shrink_trial(Trial(candidate, result))
                outcomes[model] = result.outcome
            if accepted := [model for model, outcome in outcomes.items() if outcome != "refused"]:
                covered = [model for model in accepted if outcomes[model] != "unjudged"]
                return SearchSpace(self.base, kind, tuple(covered or accepted[:1]))
        return results[0]

    def _screen_games(self, space: SearchSpace) -> Iterator[Trial]:
        """Yield the trials in the order of their indices, which no scheduling changes, up to a timeout."""
        indices = range(self.game_count)
        batches = [indices[start : start + BATCH_SIZE] for start in indices[::BATCH_SIZE]]
        tasks = (partial(screen_games, space, batch, 2 * self.seconds) for batch in batches)
        finished: dict[int, list[Trial] | TaskError] = {}
        with closing(self.pool.run_tasks(tasks, get_task_timeout(self.base, self.seconds))) as outcomes:
            for batch_index in range(len(batches)):
                while batch_index not in finished:
                    finished.update([next(outcomes)])
                if isinstance(trials := finished.pop(batch_index), TaskError):
                    break
                yield from trials
                if trials[-1].result.timed_out:
                    return
            else:
                return
        # The worker died. One process per game identifies the game.
        for candidate, round_count in map(space.draw_game, indices[batch_index * BATCH_SIZE :]):
            yield Trial(candidate, result := self._play_candidate(candidate, round_count))
            if result.timed_out:
                return

    def _extend_undecided_trials(self, trials: list[Trial]) -> CheckResult:
        """Extend the games with late hallucinations until one fails or the budget is spent."""
        is_vanishing = any(trial.result.guarantee == "vanishing" for trial in trials)
        pending = [trial for trial in trials if trial.result.late_count and trial.result.round]
        pending.sort(key=lambda trial: trial.candidate.get_complexity())
        if is_vanishing:  # Nearly every game is undecided, so extend those with the highest rates.
            pending = [trial for trial in pending if _is_small(trial)]
            pending.sort(key=_get_late_rates, reverse=True)
            del pending[EXTENSION_BUDGET:]
        horizon, played_count, inconclusive_trial = get_horizon(self.base.rounds), 0, None
        while pending and played_count < EXTENSION_BUDGET * horizon:
            trial = pending.pop(0)
            if inconclusive_trial and not _is_small(trial):
                continue
            trial = self._extend_candidate(trial.candidate, trial.result.scenario.rounds)
            if trial.result.outcome == "fail":
                return self._shrink_trial(trial)
            if trial.result.outcome == "inconclusive":
                inconclusive_trial = inconclusive_trial or trial
            if trial.result.timed_out:  # The defect may also show in a game that it plays faster.
                pending.sort(key=lambda other: other.result.seconds / other.result.rounds)
            played_count += horizon if trial.result.timed_out else trial.result.rounds
            self.on_progress(SCREENING_STEP_COUNT + played_count // horizon)
        if inconclusive_trial:
            return inconclusive_trial.result if is_vanishing else self._shrink_trial(inconclusive_trial)
        if pending:
            reason = f"it converges too slowly to extend {len(pending)} more games with late hallucinations"
            return replace(pending[0].result, reason=reason)
        return self._summarize_trials(trials)

    def _shrink_trial(self, trial: Trial) -> CheckResult:
        """Return the result of the simplest game found whose outcome is as severe as that of `trial`."""
        if trial.result.has_hung or trial.result.cause == "killed":
            return trial.result
        # Short games are cheap, but may shrink to one in which the generator is merely slow.
        keep_speed = False
        for round_count in (SHORT_ROUNDS, LONG_ROUNDS):
            task = partial(shrink_trial, trial, round_count, EXTENSION_FACTOR * self.seconds, keep_speed)
            ((_, candidate),) = self.pool.run_tasks([task], get_task_timeout(self.base, self.seconds))
            if isinstance(candidate, TaskError) or candidate == trial.candidate:
                continue
            result = self._extend_candidate(candidate, round_count).result
            if result.outcome in ("fail", trial.result.outcome) and result.has_evidence:
                return result
            keep_speed = result.timed_out
        return trial.result

    def _extend_candidate(self, candidate: Candidate, round_count: int) -> Trial:
        return Trial(candidate, self._play_candidate(candidate, round_count, get_horizon(self.base.rounds)))

    def _play_candidate(self, candidate: Candidate, round_count: int, horizon: int = 0) -> CheckResult:
        """Play `candidate` in a new process, as `timelygen run` would."""
        scenario = candidate.to_scenario(self.base, round_count)
        task = partial(run_check_case, scenario, self.seconds, horizon or round_count)
        ((_, outcome),) = self.pool.run_tasks([task], get_task_timeout(scenario, self.seconds))
        return convert_task_outcome(scenario, outcome)

    def _summarize_trials(self, trials: list[Trial]) -> CheckResult:
        results = [trial.result for trial in trials if trial.result.outcome != "refused"]
        if not results:
            return trials[0].result
        summary = CheckResult(
            self.base,
            "pass",
            f"no counterexample in {len(results):,} random games",
            guarantee=results[0].guarantee,
            rounds=sum(result.rounds for result in results),
            hallucinations=sum(result.hallucinations for result in results),
        )
        if results[-1].timed_out:
            reason = f"the time ran out after {len(results) - 1:,} random games: increase --seconds"
            return replace(summary, outcome="inconclusive", reason=reason, timed_out=True)
        if all(result.outcome == "unjudged" for result in results):
            return replace(summary, outcome="unjudged", reason=results[0].reason)
        return summary


def _is_small(trial: Trial) -> bool:
    return trial.candidate.target_index < MAX_FAILING_TARGET


def _get_late_rates(trial: Trial) -> tuple[float, bool, float]:
    """Return a sort key: a long game is the better estimate of the rate of speculative hallucinations."""
    result = trial.result
    is_long = result.rounds == LONG_ROUNDS
    return round(result.regular_late_count / result.rounds, 1), is_long, result.late_count / result.rounds
