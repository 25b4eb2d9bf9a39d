"""Chains with a growth formula or another kept string, and chains that a plug-in declares."""

from itertools import count, islice

import pytest

from support.scenario_factories import build_scenario, play_chunks, play_columns, record_trace
from timelygen.engine import ChainDeclaration, Family, Game, InputError, Language
from timelygen.engine.families import formula_blocks
from timelygen.engine.rules.rules import Rules

CHAIN = {"kind": "chain", "first": 2, "ratio": 2}


class EvensWithPrefix(Language):
    def __init__(self, last):
        self.last = last

    def __contains__(self, number):
        return number <= self.last or number % 2 == 0

    def __iter__(self):
        return filter(self.__contains__, count(1))

    def is_subset(self, other):
        return self.last <= other.last

    def intersection(self, other):
        return self if self.last <= other.last else other


class DeclaredFamily(Family):
    """Position 1 is every number, and position n is the even numbers with 1, …, 2n − 3."""

    least = 1

    def __init__(self, limit=1, level="j+1", chain=None):
        self.chain = chain or ChainDeclaration(limit=limit, level=level)

    def language(self, position):
        return EvensWithPrefix(float("inf") if position == 1 else 2 * position - 3)


@pytest.mark.parametrize(
    ("family", "expected"),
    [
        ({"kind": "blocks", "growth": "m^3"}, [0, 1, 2, 3, 4, 5, 6, 7, 8, 27, 64]),
        ({"kind": "blocks", "keep": "last"}, [1, 2, 3, 7, 15, 31]),
        ({"kind": "blocks", "keep": "middle"}, [1, 2, 3, 5, 11, 23]),
        ({"kind": "markers", "growth": "5 + m^2"}, [5, 6, 7, 9, 10, 14, 15]),
    ],
)
def test_first_level_has_the_defined_strings(family, expected):
    level = Rules(build_scenario(family, target=2)).target
    assert list(islice(level, len(expected))) == expected
    assert [number for number in range(expected[-1] + 1) if number in level] == expected


def test_trace_stores_large_starts_exactly(tmp_path):
    scenario = build_scenario({"kind": "blocks", "growth": "7^m + m"}, target=2, rounds=200)
    with record_trace(scenario, tmp_path / "run.tgtrace") as trace:
        assert trace.header.strings == {"kind": "numbers", "least": 1}
        *_, chunk = trace.iter_chunks()
        assert chunk.codec.decode(int(chunk["revealed"][-1])) == 7**151 + 151


@pytest.mark.parametrize(
    ("growth", "message"),
    [
        ("3m", "gaps must grow"),
        ("9 - m^2", "gaps must grow"),
        ("m^2/2", "not an integer"),
        ("m^1.5", "integer exponent"),
        ("m*log(m+1)", "inexact"),
        ("m^2 - 1", "0 ≤ s_0"),
        ("1/m", "division by zero"),
        ("polynomal", "polynomial"),
    ],
)
def test_invalid_growth_is_refused(growth, message):
    with pytest.raises(InputError, match=message):
        Game(build_scenario({"kind": "blocks", "growth": growth}))


@pytest.mark.parametrize(
    ("growth", "message"), [("2^(2^m)", "4,000 digits"), ("m^2", "block 1,200"), ("min(m^2, 1100m)", "gaps")]
)
@pytest.mark.parametrize("generator", ["km", "gcg"])
def test_string_past_the_last_block_ends_the_run(growth, message, generator, monkeypatch):
    monkeypatch.setattr(formula_blocks, "MAX_BLOCK_COUNT", 1200)
    game = Game(
        build_scenario({"kind": "blocks", "growth": growth}, "ordered", generator, target=2, rounds=2000)
    )
    play_chunks(game)
    assert game.ending.kind == "limit"
    assert message in str(game.ending)


@pytest.mark.parametrize("adversary", [CHAIN, "starving"])
@pytest.mark.parametrize("is_twin", [False, True])
def test_declared_chain_is_enumerated_and_scored_by_level(adversary, is_twin):
    family = {"kind": DeclaredFamily, "level": "2j", "twin": is_twin}
    forks = [{"round": 70, "adversary": CHAIN}]
    scenario = build_scenario(
        family, adversary, "patient-noisy", target=1 + is_twin, deadline="i", forks=forks
    )
    played, revealed = play_columns(scenario, chunk_rounds=7), set()
    assert max(played["stage"]) > 2
    for t, j in enumerate(played["stage"], 1):
        level = [2 * x + 1 if is_twin else x for x in islice(EvensWithPrefix(4 * j - 3), 1000)]
        assert played["revealed"][t - 1] == min(set(level) - revealed)
        assert played["outside"][t - 1] == len(set(played["output"][:t]) - set(level))
        revealed.add(played["revealed"][t - 1])


@pytest.mark.parametrize(
    ("family", "message"),
    [
        ({"kind": DeclaredFamily, "limit": 2, "level": "j+2"}, "not a subset of the limit: 3 is in"),
        ({"kind": DeclaredFamily, "level": "j"}, "other than the limit's"),
        ({"kind": DeclaredFamily, "level": "2j+2"}, "target in the declared chain"),
        ({"kind": DeclaredFamily, "chain": "an option of the plug-in"}, "requires a chain family"),
        ({"kind": "tails", "chain": {"limit": 1, "level": "j+1"}}, "not a subset of level 2: 2 is in"),
        ({"kind": "tails", "chain": {"limit": 1}}, "level"),
        ({"kind": "blocks", "chain": {"limit": 1, "level": "j+1"}}, "chains already"),
    ],
)
def test_false_declaration_is_refused(family, message):
    with pytest.raises(InputError, match=message):
        play_columns(build_scenario(family, "chain", target=3))


def test_level_with_too_few_shown_strings_is_refused():
    family = {"kind": "blocks", "keep": "last"}  # Every kept string has an odd rank.
    with pytest.raises(InputError, match="stage 1 fails in round 2"):
        play_columns(build_scenario(family, "chain", data={"alpha": 0.5}))
