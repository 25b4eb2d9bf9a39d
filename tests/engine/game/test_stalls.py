"""The rounds before a stalled step are written while it stalls, and the game is otherwise unchanged."""

import asyncio
import signal
import time
from itertools import count

import pytest

from support.scenario_factories import build_scenario, play_columns
from timelygen.engine import Adversary, Family, Game, Generator, Language
from timelygen.engine.game import stalls

STALL_ROUND = 40
TIMEOUT_SECONDS = 20


@pytest.fixture(autouse=True)
def _shorten_poll_interval(monkeypatch):
    monkeypatch.setattr(stalls, "POLL_SECONDS", 0.01)


def make_stalling_scenario(role, is_released):
    """Return a scenario in which `role` stalls in STALL_ROUND until `is_released()` is true."""
    end_time = time.monotonic() + TIMEOUT_SECONDS

    def is_stalled(t):
        assert time.monotonic() < end_time, "the earlier rounds were not written"
        return t == STALL_ROUND and not is_released()

    class Sleeping(Generator):
        def step(self, turn):
            turn.note(turn.round)
            while is_stalled(turn.round):
                time.sleep(0.005)
            return turn.first_unused(turn.family[2])

    class Spinning(Generator):
        def step(self, turn):
            while is_stalled(turn.round):
                turn.first_unused(turn.family[3])
            return turn.first_unused(turn.family[2])

    class Awaiting(Adversary):
        async def step(self, turn):
            while is_stalled(turn.round):
                await asyncio.sleep(0.005)
            return turn.first_unrevealed()

    class Naturals(Language):
        def __contains__(self, x):
            return True

        def __iter__(self):
            for x in count(1):
                while is_stalled(x - 1001):
                    time.sleep(0.005)
                yield x

        def is_subset(self, other):
            return True

    class SlowFamily(Family):
        least, size = 1, 1

        def language(self, position):
            return Naturals()

    class Offset(Generator):
        def step(self, turn):
            return 1001 + turn.round

    players = {
        "generator": {"generator": Sleeping},
        "busy generator": {"generator": Spinning},
        "owner of a black box": {"generator": {"kind": "sbg", "blackbox": Sleeping}},
        "async adversary": {"adversary": Awaiting},
        "family": {"family": SlowFamily, "generator": Offset},
    }
    return build_scenario(**players[role])


@pytest.mark.parametrize(
    "role", ["generator", "busy generator", "owner of a black box", "async adversary", "family"]
)
def test_rounds_before_a_stall_are_written_during_it(role):
    chunks, handler = [], signal.getsignal(stalls.STALL_SIGNAL)
    game = Game(make_stalling_scenario(role, lambda: chunks and chunks[-1].last_round == STALL_ROUND - 1))
    asyncio.run(stalls.write_chunks(game, chunks.append))
    assert game.ending.kind == "finished", game.ending
    expected = play_columns(make_stalling_scenario(role, lambda: True))
    for name, values in expected.items():
        assert [value for chunk in chunks for value in chunk[name].tolist()] == values, name
    assert signal.getsignal(stalls.STALL_SIGNAL) == handler


def test_write_error_during_a_stall_is_not_the_players_fault():
    attempts = []

    def write(chunk):
        attempts.append(chunk)
        raise OSError("disk full")

    game = Game(make_stalling_scenario("generator", lambda: attempts))
    with pytest.raises(OSError, match="disk full"):
        asyncio.run(stalls.write_chunks(game, write))
    assert game.error is None and len(attempts) == 1
