"""Differential tests past 2^17 rounds, which cross chunk boundaries and the bitmaps' container boundaries."""

import gc

import pytest

from support.random_scenarios import KINDS
from support.reference.adversaries import ADVERSARIES
from support.reference.generators import GENERATORS
from support.reference.languages import FAMILIES
from support.reference_assertions import assert_columns_match_reference, assert_summary_matches_reference
from support.scenario_factories import build_scenario, decode_columns, play_chunks, play_columns
from timelygen.engine import Game
from timelygen.engine.records.summary import SummaryBuilder
from timelygen.engine.scenarios.registry import ROLES
from timelygen.replays import gallery

ROUND_COUNT = 2**17 + 1000
REGEX_FAMILY = {"kind": "regex", "alphabet": "abcd", "languages": [".*", ".*[^a]", "a.*"]}
SET_FAMILY = {"kind": "sets", "universe": "integers", "languages": ["Z", "{..-1} | 2Z", "4Z"]}
SCENARIOS = {
    "flagship": gallery.load("sparse-hallucination", {"seed": 7}),
    "multiples": build_scenario(
        "multiples", "greedy", {"kind": "sbg", "boost": 2}, target=2, deadline="i^1.5"
    ),
    "tails": build_scenario("tails", "ordered", "gcg", target=5, deadline="i"),
    "progressions": build_scenario("progressions", "shuffled", "accurate", target=3, deadline="3*i"),
    "punctured": build_scenario("punctured", "greedy", "patient", target=4, deadline="inf"),
    "markers": build_scenario("markers", "starving", "patient-partial", deadline="i", data={"omit": [4]}),
    "sets": build_scenario(SET_FAMILY, "ordered", "km", target=2),
    "regex": build_scenario(REGEX_FAMILY, "ordered", "km", target=2),
}


@pytest.fixture
def _disable_gc():
    """Avoid repeated traversals of the millions of acyclic objects in a long history."""
    gc.disable()
    yield
    gc.enable()


@pytest.mark.usefixtures("_disable_gc")
@pytest.mark.parametrize("name", SCENARIOS)
def test_moves_verdicts_and_gauges_match_the_reference(name):
    long_scenario = SCENARIOS[name].replace(rounds=ROUND_COUNT)
    chunks = play_chunks(game := Game(long_scenario))
    assert len(chunks) > 4
    scores, gauges = assert_columns_match_reference(long_scenario, decode_columns(chunks)), SummaryBuilder()
    for chunk in chunks:
        gauges.add_chunk(chunk)
        for t in (chunk.first_round, (chunk.first_round + chunk.last_round) // 2, chunk.last_round):
            assert_summary_matches_reference(gauges.get_summary(game.run_info, t), scores)


@pytest.mark.parametrize("column", ["revealed", "output", "source", "move", "stage", "verdict"])
def test_comparison_reports_the_round_of_an_altered_value(column):
    columns = play_columns(build_scenario())
    columns[column][41] += 1
    with pytest.raises(AssertionError, match="round 42,"):
        assert_columns_match_reference(build_scenario(), columns)


def test_comparison_rejects_the_summary_of_another_deadline():
    scores, gauges = (
        assert_columns_match_reference(build_scenario(), play_columns(build_scenario())),
        SummaryBuilder(),
    )
    for chunk in play_chunks(game := Game(build_scenario(deadline="i"))):
        gauges.add_chunk(chunk)
    with pytest.raises(AssertionError, match="round 100:"):
        assert_summary_matches_reference(gauges.get_summary(game.run_info), scores)


def test_every_registered_family_has_a_long_run():
    assert {item.family["kind"] for item in SCENARIOS.values()} == set(KINDS["family"])


@pytest.mark.parametrize(
    ("role", "references"), [("family", FAMILIES), ("adversary", ADVERSARIES), ("generator", GENERATORS)]
)
def test_every_registry_entry_has_a_reference(role, references):
    assert set(references) == {kind for kind, entry in ROLES[role].items() if not entry.is_interactive}
