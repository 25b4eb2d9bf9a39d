"""The game suite and the guarantee evaluation of `check`, in one process."""

import numpy as np
import pytest

from support import planted_defects
from support.plugin_sources import make_faulty_source, write_plugin
from support.scenario_factories import play_chunks
from timelygen.engine import Game
from timelygen.engine.checks.case import run_check_case
from timelygen.engine.checks.guarantees import MIN_HORIZON, Evidence, evaluate_guarantee, find_onset_round
from timelygen.engine.checks.observation import Observation
from timelygen.engine.checks.suite import DENSITY_GAMES, GAMES, build_check_suite
from timelygen.engine.scenarios.registry import ADVERSARIES, FAMILIES

ROUNDS = np.arange(1, MIN_HORIZON + 1)
LONG_TIMEOUT_SECONDS = 600


def test_suite_covers_every_family_and_adversary():
    games = build_check_suite("km").values()
    assert {game.family["kind"] for game in games} == set(FAMILIES)
    assert {game.adversary["kind"] for game in games} == set(ADVERSARIES) - {"person"}


def check_games(generator, names=tuple(GAMES)):
    games = build_check_suite(generator, names=names)
    return {name: run_check_case(game, LONG_TIMEOUT_SECONDS) for name, game in games.items()}


@pytest.mark.parametrize("generator", ["km", "patient", "gcg"])
def test_builtin_generators_have_no_false_positives(generator):
    outcomes = [result.outcome for result in check_games(generator).values()]
    assert set(outcomes) == {"pass", "unjudged"} and outcomes.count("unjudged") == 3


@pytest.mark.parametrize(
    ("game_name", "defect"), [("sets-unrefuted", "AcceptsIncomparable"), ("sets-prefix", "SubsetByPrefix")]
)
def test_game_exposes_an_inexact_subset_test(game_name, defect):
    def count_hallucinations(name):
        game = build_check_suite(f"{planted_defects.__file__}:{name}", rounds=3000)[game_name]
        return run_check_case(game, LONG_TIMEOUT_SECONDS, 3000).hallucinations

    assert count_hallucinations("Reference") == 0
    assert count_hallucinations(defect) > 1900


def test_sbg_passes_the_attacks_on_both_claims():
    results = check_games("sbg", [*DENSITY_GAMES, "multiples-ordered", "blocks-level", "infinite-noise"])
    assert {(result.outcome, result.rounds) for result in results.values()} == {("pass", MIN_HORIZON)}


@pytest.mark.parametrize(("claim", "game"), [(0.5, "blocks-starving"), (0.9, "tails-greedy")])
def test_false_density_claim_fails(tmp_path, claim, game):
    source = f"""
        from timelygen.engine.generators.patient import Patient
        class DensityClaimant(Patient):
            timely_density = {claim}
    """
    result = check_generator(write_plugin(tmp_path, source)("DensityClaimant"), game)
    assert (result.outcome, result.cause) == ("fail", "density")


def sample_rounds(rate):
    return ROUNDS[np.random.default_rng(0).random(len(ROUNDS)) < rate]


@pytest.mark.parametrize(
    ("hallucination_rounds", "consistent", "vanishing"),
    [
        (ROUNDS[:0], "pass", "pass"),
        (ROUNDS[:2000], "pass", "pass"),
        (ROUNDS[:40_000], "inconclusive", "pass"),
        (ROUNDS, "fail", "fail"),
        (ROUNDS[5000:], "fail", "fail"),
        (ROUNDS[15_000:], "inconclusive", "inconclusive"),
        (sample_rounds(0.05), "fail", "fail"),
        (sample_rounds(np.maximum(ROUNDS**-0.25, 0.1)), "fail", "fail"),
        (sample_rounds(0.05 + ROUNDS**-0.5), "fail", "inconclusive"),
        (sample_rounds(ROUNDS**-0.25), "fail", "pass"),
        (sample_rounds(1 / np.log2(ROUNDS + 1)), "fail", "pass"),
        (4 ** np.arange(9), "fail", "inconclusive"),
        (10 ** np.arange(6), "fail", "inconclusive"),
        (np.array([3, 70_000]), "inconclusive", "inconclusive"),
    ],
)
def test_guarantee_outcome_depends_on_hallucination_rounds(hallucination_rounds, consistent, vanishing):
    evidence = Evidence(hallucination_rounds, MIN_HORIZON)
    assert evaluate_guarantee("consistent", evidence).outcome == consistent
    assert evaluate_guarantee("vanishing", evidence).outcome == vanishing


@pytest.mark.parametrize("guarantee", ["consistent", "vanishing"])
@pytest.mark.parametrize(
    "evidence",
    [
        Evidence(ROUNDS[:100_000], 100_000),
        Evidence(ROUNDS, MIN_HORIZON, refutation_round=None),
        Evidence(ROUNDS, MIN_HORIZON, refutation_round=1024),
        Evidence(ROUNDS, MIN_HORIZON, target_position=6),
    ],
)
def test_run_that_a_slow_generator_could_produce_is_inconclusive(guarantee, evidence):
    assert evaluate_guarantee(guarantee, evidence).outcome == "inconclusive"


def test_rounds_are_counted_from_the_refutation_round():
    assert evaluate_guarantee("consistent", Evidence(ROUNDS[:500], 1000, 490)).outcome == "pass"
    assert evaluate_guarantee("consistent", Evidence(ROUNDS[:500], 1000, 0)).outcome == "inconclusive"


def test_time_limit_is_inconclusive(tmp_path):
    source = """
        import time
        class SleepingGenerator(Generator):
            guarantee = "consistent"
            def step(self, turn):
                time.sleep(0.001)
                return turn.first_unused(turn.family[1])
    """
    (game,) = build_check_suite(
        write_plugin(tmp_path, source)("SleepingGenerator"), names=["multiples-greedy"]
    ).values()
    result = run_check_case(game, 0.05)
    assert (result.outcome, result.timed_out, result.has_hung) == ("inconclusive", True, False)


def test_time_limit_is_inconclusive_for_a_density_claim_without_a_guarantee(tmp_path):
    source = """
        import time
        class SleepingGenerator(Generator):
            timely_density = 0.5
            def step(self, turn):
                time.sleep(0.001)
                return turn.first_unused(turn.family[1])
    """
    kind = write_plugin(tmp_path, source)("SleepingGenerator")
    games = build_check_suite(kind, names=["multiples-greedy", "tails-greedy"]).values()
    assert [run_check_case(game, 0.05).outcome for game in games] == ["unjudged", "inconclusive"]


def test_density_samples_do_not_depend_on_chunk_boundaries():
    scenario = build_check_suite("km", rounds=200)["tails-greedy"]
    for chunk_rounds in (7, 200):
        game = Game(scenario, chunk_rounds=chunk_rounds)
        observation = Observation(game.rules, scenario.rounds)
        for chunk in play_chunks(game):
            observation.add_chunk(chunk)
        assert observation.get_column("settling_round").tolist() == [i * i for i in range(1, 15)]


def test_onset_round_excludes_warmup_hallucinations():
    assert find_onset_round(ROUNDS, np.where(ROUNDS < 9, 1, 3)) == 9
    assert find_onset_round(np.r_[1, 2, 40, ROUNDS[499:]], np.ones(32, int)) == 500


def check_generator(kind, game="multiples-ordered", **keys):
    return run_check_case(
        build_check_suite(kind, names=[game], rounds=1000, **keys)[game], LONG_TIMEOUT_SECONDS
    )


def test_run_is_extended_for_slow_convergence(tmp_path):
    source = """
        class SlowlyConverging(Generator):
            guarantee = "consistent"
            def step(self, turn):
                return turn.first_unused(turn.family[6 if turn.round > 200 else 5])
    """
    result = check_generator(write_plugin(tmp_path, source)("SlowlyConverging"))
    assert (result.outcome, result.rounds) == ("pass", 16_000)


def test_constant_speculation_rate_fails(tmp_path):
    source = """
        class ConstantRate(SBG):
            def rates(self, turn):
                return 3, 0.2
    """
    result = check_generator(write_plugin(tmp_path, source)("ConstantRate"), "multiples-decoy")
    assert (result.outcome, result.cause) == ("fail", "hallucination")


@pytest.mark.parametrize(
    ("statement", "kind", "reason"),
    [
        ("1 / 0", "def", "ZeroDivisionError"),
        ("self.move = 6", "def", "already used"),
        ("self.move = -1", "def", "not a string"),
        ("await asyncio.sleep(60)", "async def", "timeout = 0.05 s"),
        ("while True: pass", "def", "timeout = 0.05 s (mine.py:9: while True: pass)"),
    ],
)
def test_injected_fault_is_reported_with_its_round(tmp_path, statement, kind, reason):
    timeout = 0.05 if "timeout" in reason else LONG_TIMEOUT_SECONDS
    result = check_generator(
        write_plugin(tmp_path, make_faulty_source(statement, kind=kind))("Wrong"), timeout=timeout
    )
    assert (result.outcome, result.cause, result.round, result.rounds) == ("fail", "fault", 5, 4)
    assert reason in result.reason and result.has_hung == ("timeout" in reason)


@pytest.mark.parametrize(("statement", "outcome"), [("raise InputError('no')", "refused"), ("1 / 0", "fail")])
def test_startup_input_error_is_distinguished_from_crash(tmp_path, statement, outcome):
    source = f"class FailingStart(Generator):\n    def start(self, turn): {statement}"
    assert check_generator(write_plugin(tmp_path, source)("FailingStart")).outcome == outcome
