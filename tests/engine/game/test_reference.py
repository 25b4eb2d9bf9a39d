"""The engine against the reference implementation of the definitions."""

import pytest

from support.random_scenarios import draw_scenario
from support.reference_assertions import assert_columns_match_reference, assert_summary_matches_reference
from support.scenario_factories import build_scenario, play_chunks, play_columns, play_history, record_trace
from timelygen.engine import Game
from timelygen.engine.records.summary import SummaryBuilder


@pytest.mark.parametrize("seed", range(42, 142))
def test_moves_and_counts_follow_the_definitions(seed):
    game, chunk_rounds = draw_scenario(seed, 60), [5, 17, 1000][seed % 3]
    played = play_columns(game, chunk_rounds=chunk_rounds)
    scores = assert_columns_match_reference(game, played)
    assert all(prefix >= timely for prefix, timely in zip(played["prefix"], played["timely"], strict=True))
    gauges = SummaryBuilder()
    with record_trace(game, "run.tgtrace", chunk_rounds=chunk_rounds) as trace:
        for chunk in play_chunks(Game(game, chunk_rounds=chunk_rounds)):
            gauges.add_chunk(chunk)
            for t in range(chunk.first_round + seed % 2, chunk.last_round + 1, 2):
                for summary in (gauges.get_summary(trace.run_info, t), trace.summary(t)):
                    assert_summary_matches_reference(summary, scores)


@pytest.mark.parametrize("deadline", ["i", "i^1.2", "2*ceil(i/2)+5"])
@pytest.mark.parametrize("generator", ["km", "patient", "gcg"])
def test_batched_starving_ends_each_stage_in_the_defined_round(generator, deadline):
    game = build_scenario("blocks", "starving", generator, deadline=deadline, rounds=10_000)
    played, stage, previous = play_history(game, game.rounds), 1, 0
    for recorded_stage, settled, prefix in zip(*map(played.get, ("stage", "settled", "prefix")), strict=True):
        assert recorded_stage == stage
        stage, previous = stage + (settled > previous and prefix * 2**stage <= settled), settled
    assert stage > 2
