"""The random games, the shrinker, and the search on planted defects and correct controls."""

import asyncio
import re
from itertools import product

import pytest

from support import planted_defects
from support.plugin_sources import make_faulty_source, write_plugin
from timelygen.engine import play
from timelygen.engine.checks.suite import build_check_suite
from timelygen.engine.counterexamples.candidates import BASES, ORDERED, Candidate, Expression, build_language
from timelygen.engine.counterexamples.pipeline import run_check
from timelygen.engine.counterexamples.screening import SearchSpace, screen_games
from timelygen.engine.counterexamples.shrinking import shrink_candidate
from timelygen.engine.players.base import DATA_MODELS

LONG_TIMEOUT_SECONDS = 600


def create_space(kind="sets", data_models=("total",), seed=0):
    return SearchSpace(build_check_suite("km", seed=seed)["search"], kind, data_models)


def search_generator(kind, game_count=64, job_count=2):
    games = build_check_suite(kind, names=["search"])
    return run_check(games, LONG_TIMEOUT_SECONDS, job_count, search_game_count=game_count)["search"]


def get_planted_kind(name):
    return f"{planted_defects.__file__}:{name}"


@pytest.mark.parametrize("kind", BASES)
def test_every_drawn_game_can_be_played(kind):
    space, models = create_space(kind, DATA_MODELS), set()
    for index in range(24):
        scenario = space.draw_game(index)[0].to_scenario(space.base, 150)
        assert asyncio.run(play(scenario)).rounds == 150
        models.add((scenario.data.alpha < 1, bool(scenario.data.insert), bool(scenario.data.insert_at)))
    assert len(models) == 4


def test_games_depend_only_on_the_seed_and_the_index():
    first, again, other = ([create_space(seed=seed).draw_game(i) for i in range(8)] for seed in (1, 1, 2))
    assert first == again != other


@pytest.mark.parametrize(
    "removed", [("ab", "a"), ("",), ("", "a", "aa", "ab", "abb", "aaba", "abba", "ababa", "aabbab")]
)
def test_removed_words_are_exactly_those_missing(removed):
    language = build_language("regex", Expression((1,), added=("b", ""), removed=removed))
    for word in ("".join(letters) for length in range(8) for letters in product("ab", repeat=length)):
        assert (word in language) == (bool(re.fullmatch("a.*|b|", word)) and word not in removed)


def test_echoed_outputs_are_stored_as_a_script():
    space = create_space()
    index = next(i for i in range(200) if space.draw_game(i)[0].echo_count > 2)
    (trial,) = screen_games(space, range(index, index + 1), LONG_TIMEOUT_SECONDS)
    drawn = space.draw_game(index)[0]
    assert len(trial.result.scenario.adversary["strings"]) == len(drawn.prefix) + drawn.echo_count
    assert not trial.result.scenario.list_plugins()


def test_shrinker_removes_everything_that_the_property_does_not_need():
    languages = (Expression((5,)), Expression((4, 6), added=(2,)), Expression((3,), removed=(9,)))
    candidate = Candidate("sets", languages, 1, {"kind": "reversed", "window": 16}, prefix=(8, 5, 5, 12))
    shrunk = shrink_candidate(candidate, lambda c: len(set(c.prefix)) < len(c.prefix), 1000)
    assert shrunk == Candidate("sets", (Expression((0,)),), 0, ORDERED, prefix=(1, 1))


def test_defect_fails_on_a_shrunk_game():
    result = search_generator(get_planted_kind("ProbesAtPowersOfFour"), 32)
    assert result.outcome == "fail"
    assert result.explanation == [
        "family 1: ℕ   2: 2ℕ      K = 2ℕ, revealed in order",
        "In rounds 1, 4, 16, 64, … it plays from ℕ, which is consistent but wider than K.",
    ]


def test_capped_scope_is_inconclusive_with_its_game():
    result = search_generator(get_planted_kind("CappedScope"))
    assert (result.outcome, result.has_evidence, result.scenario.target) == ("inconclusive", True, 17)


@pytest.mark.parametrize("kind", [get_planted_kind("Reference"), "patient-noisy"])
def test_correct_generator_passes(kind):
    assert search_generator(kind, 32).outcome == "pass"


def test_word_generator_is_searched_over_regex_families(tmp_path):
    source = """
        class WordsOnly(Generator):
            def start(self, turn):
                if not turn.family.alphabet:
                    raise InputError("it takes only words")
            def step(self, turn):
                assert turn.family.size < 3
                return turn.first_unused(turn.family[1])
    """
    result = search_generator(write_plugin(tmp_path, source)("WordsOnly"))
    assert (result.cause, result.scenario.family["kind"]) == ("fault", "regex")
    assert len(result.scenario.family["languages"]) == 3


def test_game_that_kills_the_worker_is_identified(tmp_path):
    source = make_faulty_source("turn.family.size == 4 and os._exit(9)")
    result = search_generator(write_plugin(tmp_path, source)("Wrong"))
    assert "exit code 9" in result.reason and len(result.scenario.family["languages"]) == 4
