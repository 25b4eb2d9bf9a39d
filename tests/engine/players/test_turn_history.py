"""`turn.reveals`, `turn.get_consistent_languages`, and the reuse of cursors by `turn.first_unused`."""

from itertools import islice

import pytest

from support.scenario_factories import build_scenario, play_columns
from timelygen.engine import Generator
from timelygen.engine.players.code_set import Cursor
from timelygen.engine.scenarios.registry import GENERATORS, Entry

WORDS = {"kind": "regex", "alphabet": "ab", "languages": ["[ab]*", "a[ab]*", "[ab]*b", "a[ab]*b"]}
FAMILIES = ["multiples", "punctured", "blocks", {"kind": "progressions", "twin": True}, WORDS]


@pytest.mark.parametrize("family", FAMILIES, ids=str)
@pytest.mark.parametrize("first_round", [1, 90])
def test_history_matches_the_reveals_from_any_first_round(family, first_round):
    expected = []

    class Checker(Generator):
        def start(self, turn):
            assert list(turn.reveals) == []
            assert turn.get_consistent_languages(2) == (turn.family[1], turn.family[2])

        def step(self, turn):
            expected.append(turn.revealed)
            if turn.round >= first_round and turn.round % 5:
                reveals, scope = turn.reveals, turn.round * 7 % 40
                assert (list(reveals), reveals[-1], reveals[1::3]) == (expected, expected[-1], expected[1::3])
                assert all((x in reveals) == (x in expected) for x in [None, *islice(turn.family[4], 130)])
                languages = islice(turn.family, scope)
                consistent = tuple(item for item in languages if all(x in item for x in expected))
                assert turn.get_consistent_languages(scope) == consistent
                with pytest.raises(IndexError):
                    reveals[turn.round]
            return turn.first_unused(turn.family[1])

    play_columns(build_scenario(family, "shuffled", Checker, target=4, rounds=110), chunk_rounds=37)
    assert len(expected) == 110


def test_reveals_exclude_the_later_rounds_of_a_batch(monkeypatch):
    snapshots = []

    class LateReader(Generator):
        def step(self, turn):
            if turn.round == 900:
                snapshots.append((list(turn.reveals), 901 * 3 in turn.reveals))
            return turn.first_unused(turn.family[1])

    monkeypatch.setattr("timelygen.engine.generators.km.LateReader", LateReader, raising=False)
    monkeypatch.setitem(GENERATORS, "new", Entry("generators.km:LateReader", "players.batch:step_batch"))
    play_columns(build_scenario(generator="new", target=3, rounds=1000), chunk_rounds=400)
    assert snapshots == [(list(range(3, 2701, 3)), False)]


SELECTORS = {
    "intersection": lambda family, t: (family[1 + 2 * (t % 2)].intersection(family[3]), 1),
    "two languages": lambda family, t: (family[2 + t % 2], 2),
    "two ranks": lambda family, t: (family[2], 2 if t % 2 else 3 * t),
}


@pytest.mark.parametrize("family", FAMILIES, ids=str)
@pytest.mark.parametrize("selector", SELECTORS)
def test_first_unused_is_correct_and_reuses_its_cursors(monkeypatch, family, selector):
    arguments, initialize = [], Cursor.__init__
    monkeypatch.setattr(Cursor, "__init__", lambda *values: arguments.append(values) or initialize(*values))

    class Checker(Generator):
        def step(self, turn):
            language, rank = SELECTORS[selector](turn.family, turn.round)
            output = turn.first_unused(language, from_rank=rank)
            assert output == next(x for x in islice(language, rank - 1, None) if not turn.is_used(x))
            return output

    play_columns(build_scenario(family, "greedy", Checker, rounds=40))
    assert len(arguments) < 10
