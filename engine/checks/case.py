"""Plays and evaluates one game of a check."""

import asyncio

from ..common.errors import InputError
from ..game.faults import StartupError, WatchdogTimeout
from ..game.game import Game
from ..game.timeouts import StepTimeoutError, format_timeout_message
from ..plugins.tracebacks import find_user_line
from ..records.chunk import Move
from ..scenarios.schema import Scenario
from ..workers.errors import TaskError, TaskTimeoutError
from ..workers.watchdog import create_monitored_game, is_watchdog_kill, read_unloaded_clock
from .explanation import describe_game, describe_hallucinations
from .guarantees import (
    MIN_HORIZON,
    PASS_FACTOR,
    Evaluation,
    evaluate_density,
    evaluate_guarantee,
    find_onset_round,
)
from .observation import HALLUCINATION_COLUMNS, Observation
from .result import CheckResult
from .suite import DENSITY_GAMES

CHUNK_ROUNDS = 8192
CHUNK_SECONDS = 0.2
EXTENSION_FACTOR = 8
"""The extension of a game has this multiple of its time limit, and at least this multiple of its rounds."""
MAX_LOAD_FACTOR = 20
"""A worker is killed after this multiple of its time limits, in wall-clock time."""
MIN_PROJECTION_SECONDS = 1
"""A shorter run is too noisy to project its duration."""
MAX_CHECK_ROUNDS = 1_000_000


def get_horizon(round_count: int) -> int:
    """Return the round to which an undecided game of `round_count` rounds is extended."""
    return max(MIN_HORIZON, EXTENSION_FACTOR * round_count)


def get_task_timeout(scenario: Scenario, seconds: float) -> float:
    """Return the wall-clock seconds after which a worker that plays `scenario` is killed."""
    return min(MAX_LOAD_FACTOR * ((1 + EXTENSION_FACTOR) * seconds + scenario.timeout), 1e6)


def run_check_case(scenario: Scenario, seconds: float, horizon: int | None = None) -> CheckResult:
    """Play `scenario` within `seconds`, extend it up to round `horizon` until it passes, and evaluate it."""
    extended_scenario = scenario.replace(rounds=horizon or get_horizon(scenario.rounds))
    try:
        with create_monitored_game(extended_scenario, CHUNK_ROUNDS) as game:
            return asyncio.run(_play_and_evaluate(game, scenario, seconds))
    except StartupError as error:
        has_hung = isinstance(error.__cause__, WatchdogTimeout)
        return CheckResult(scenario, "fail", str(error), cause="start", has_hung=has_hung)
    except InputError as error:
        return CheckResult(scenario, "refused", str(error))
    except WatchdogTimeout as error:  # Raised in the event loop if an async step ignores cancellation.
        return CheckResult(scenario, "fail", str(error), cause="killed", has_hung=True)
    except KeyboardInterrupt as error:  # A worker never receives Ctrl-C, so the generator raised it.
        reason = f"the generator raised KeyboardInterrupt ({find_user_line(error)})"
        return CheckResult(scenario, "fail", reason, cause="killed")


def convert_task_outcome(scenario: Scenario, outcome: CheckResult | TaskError) -> CheckResult:
    """Return the result of a worker's task that played `scenario`."""
    if not isinstance(outcome, TaskError):
        return outcome
    if isinstance(outcome, TaskTimeoutError):
        return CheckResult(scenario, "inconclusive", str(outcome), has_hung=True, timed_out=True)
    if is_watchdog_kill(outcome):
        reason = f"{format_timeout_message(scenario.timeout)} and could not be interrupted"
        return CheckResult(scenario, "fail", reason, cause="killed", has_hung=True)
    return CheckResult(scenario, "fail", str(outcome), cause="killed")


async def _play_and_evaluate(game: Game, scenario: Scenario, seconds: float) -> CheckResult:
    # Only the rounds `scenario.rounds`·2^k are evaluated, since the chunks depend on the machine's speed.
    observation, horizon = Observation(game.rules, scenario.rounds), game.scenario.rounds
    start_time = read_unloaded_clock()
    is_complete = await _play_until(game, observation, scenario.rounds, start_time + seconds)
    end_time = read_unloaded_clock() + EXTENSION_FACTOR * seconds
    while is_complete and game.round < horizon and _is_undecided(game, observation):
        # Stop at once if even the average speed so far cannot decide the game in time.
        required_round = min(horizon, PASS_FACTOR * observation.last_hallucination)
        now = read_unloaded_clock()
        projected_time = now + (now - start_time) * (required_round / game.round - 1)
        is_complete = (now - start_time < MIN_PROJECTION_SECONDS or projected_time < end_time) and (
            await _play_until(game, observation, min(2 * game.round, horizon), end_time)
        )
    result = _create_result(game, scenario, observation)
    result.seconds = read_unloaded_clock() - start_time
    if game.ending and game.ending.kind == "fault":
        result.outcome, result.cause = "fail", "fault"
        result.reason, result.round = str(game.ending), game.ending.round
        result.has_hung = isinstance(game.error, WatchdogTimeout | StepTimeoutError)
    elif is_complete:
        result.is_undecided = _is_undecided(game, observation)
    else:
        result.timed_out = not game.ending
        if result.outcome != "unjudged" or _get_density_claim(game) is not None:
            timeout_reason = f"the time ran out after {game.round:,} rounds: increase --seconds"
            result.outcome, result.cause = "inconclusive", None
            result.reason = str(game.ending or timeout_reason)
    if result.has_evidence:
        result.explanation.insert(0, describe_game(game.rules))
    return result


async def _play_until(game: Game, observation: Observation, last_round: int, end_time: float) -> bool:
    """Return whether the game reached `last_round`, rather than an ending or `end_time`."""
    while game.round < last_round and not game.ending and read_unloaded_clock() < end_time:
        if chunk := await game.play_chunk(last_round, CHUNK_SECONDS):
            observation.add_chunk(chunk)
    return game.round == last_round and not game.ending


def _is_undecided(game: Game, observation: Observation) -> bool:
    outcome = _evaluate_hallucinations(game, observation).outcome
    return outcome not in ("pass", "unjudged") or _get_density_claim(game) is not None


def _create_result(game: Game, scenario: Scenario, observation: Observation) -> CheckResult:
    evidence = observation.evidence
    rounds, sources, moves = map(observation.get_column, HALLUCINATION_COLUMNS)
    evaluation, cause, explanation = _evaluate_hallucinations(game, observation), "hallucination", []
    if evaluation.round:
        index = rounds.searchsorted(evidence.refutation_round or 0)
        onset_round = find_onset_round(rounds[index:], sources[index:])
        evaluation = evaluation._replace(round=onset_round)
        explanation = [describe_hallucinations(game.rules, observation, onset_round)]
    claim = _get_density_claim(game)
    if claim is not None and evaluation.outcome != "fail" and game.round >= MIN_HORIZON:
        settling_rounds, densities = map(observation.get_column, ("settling_round", "density"))
        density = evaluate_density(claim, settling_rounds, densities, evidence)
        if density.outcome == "fail" or evaluation.outcome == "unjudged" or not evaluation.round:
            evaluation, cause, explanation = density, "density", []
    late_count = 0 if evidence.refutation_round is None else len(evidence.get_late_rounds())
    late_moves = moves[len(moves) - late_count :]
    return CheckResult(
        scenario,
        *evaluation,
        cause=cause if evaluation.outcome == "fail" else None,
        guarantee=game.generators.main.generator.guarantee,
        rounds=game.round,
        hallucinations=len(rounds),
        last_hallucination=observation.last_hallucination or None,
        late_count=late_count,
        regular_late_count=int((late_moves == Move.regular).sum()),
        explanation=explanation,
        mu=observation.mu,
        outputs=observation.get_column("output"),
        last_output=observation.last_output,
    )


def _get_density_claim(game: Game) -> float | None:
    """Return the generator's `timely_density` if `game` is an attack on it."""
    is_attack = game.scenario.title in DENSITY_GAMES
    return game.generators.main.generator.timely_density if is_attack else None


def _evaluate_hallucinations(game: Game, observation: Observation) -> Evaluation:
    generator, model = game.generators.main.generator, game.rules.data.model
    if generator.guarantee == "none":
        if type(generator).guarantee != "none":
            return Evaluation("unjudged", "it withdraws its guarantee in this game")
        return Evaluation(
            "unjudged", 'no rule is broken; declare guarantee = "consistent" or "vanishing" to test more'
        )
    if model not in generator.covers:
        return Evaluation("unjudged", f"its guarantee does not cover {model} data")
    if generator.guarantee == "vanishing" and game.scenario.deadline == "i":
        return Evaluation("unjudged", "a vanishing rate is guaranteed only for a super-linear deadline")
    return evaluate_guarantee(generator.guarantee, observation.evidence)
