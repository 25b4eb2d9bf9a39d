"""Chunks that reach their time limit while reveals are planned ahead."""

from itertools import count

import pytest

from support.scenario_factories import build_scenario
from timelygen.engine import Game


@pytest.fixture(autouse=True)
def use_slow_clock(monkeypatch):
    """Advance the clock by 4 ms on each reading, so that a slice ends after a few rounds."""
    clock = count(step=0.004)
    for module in ("game", "loop"):
        monkeypatch.setattr(f"timelygen.engine.game.{module}.monotonic", clock.__next__)


async def test_chunk_ends_at_its_last_round_although_later_reveals_are_planned():
    game = Game(build_scenario(rounds=500))
    game.set_step_wrapper(lambda member: member.generator.step)
    await game.play_chunk(500, max_seconds=0.005)
    assert game.has_planned_reveals
    last = game.round + 1
    await game.play_chunk(last, max_seconds=100)
    assert game.round == last


async def test_short_batch_is_played_whole(monkeypatch):
    monkeypatch.setattr("timelygen.engine.game.loop.SLICE_SECONDS", 0.005)
    game = Game(build_scenario("blocks", "chain", "sbg", rounds=500, target="L^∞", deadline="i^2"))
    await game.play_chunk(500, max_seconds=0.005)
    assert (game.round, game.has_planned_reveals) == (16, False)
