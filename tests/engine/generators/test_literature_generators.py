"""`intersection`, `threshold`, `km-membership` and `probing` against their definitions."""

from itertools import count
from random import Random

import pytest

from support.random_scenarios import draw_scenario
from support.reference_assertions import assert_columns_match_reference
from support.scenario_factories import build_scenario, decode_columns, play_chunks, play_columns, play_history
from timelygen.engine import Family, Game, Generator, InputError, Language, Move, Verdict

RATES = [0.2, 0.5, 0, 0.05, "1/3", "2^-(i+1)"]
WORDS = {"kind": "regex", "alphabet": "ab", "languages": ["[ab]*", "a[ab]*", "[ab]*b", "a[ab]*b"]}


def start_generator(generator, family="multiples", **settings):
    return Game(build_scenario(family, generator=generator, **settings)).generators.main.generator


def list_hallucination_rounds(columns):
    return [t for t, verdict in enumerate(columns["verdict"], 1) if verdict == Verdict.hallucination]


@pytest.mark.parametrize("kind", ["intersection", "threshold", "probing"])
@pytest.mark.parametrize("seed", range(18))
def test_moves_match_the_reference(kind, seed):
    generator = {"kind": kind} | ({"rate": RATES[seed % len(RATES)]} if kind == "threshold" else {})
    game = draw_scenario(5000 + seed, 400 if kind == "threshold" else 90).replace(generator=generator)
    assert_columns_match_reference(game, play_columns(game))


@pytest.mark.parametrize("adversary", ["greedy", "shuffled"])
@pytest.mark.parametrize("data", [{}, {"alpha": 0.5}, {"insert": [{"round": 30, "string": 7}]}], ids=str)
@pytest.mark.parametrize("twin", [False, True])
def test_punctured_chain_matches_the_reference(adversary, data, twin):
    family = {"kind": "punctured", "twin": twin}
    game = build_scenario(family, adversary, "intersection", target=9, data=data, rounds=80)
    assert_columns_match_reference(game, play_columns(game))


@pytest.mark.parametrize("rate", RATES)
@pytest.mark.parametrize("family", ["progressions", {"kind": "markers", "growth": "polynomial"}], ids=str)
def test_threshold_batching_matches_stepping(rate, family):
    game = build_scenario(family, "shuffled", {"kind": "threshold", "rate": rate}, target=8, rounds=6000)
    assert play_history(game, game.rounds) == play_history(game, game.rounds, use_batching=False)


@pytest.mark.parametrize("seed", range(18))
def test_km_membership_matches_the_reference(seed):
    rng = Random(seed)
    numbers = [{"kind": kind} for kind in ("multiples", "tails", "progressions", "punctured")]
    families = [*numbers, {"kind": "markers", "growth": "polynomial"}]
    family = WORDS if seed % 6 == 5 else families[seed % 6] | {"twin": rng.random() < 0.4}
    noise = {"insert": [{"round": 9, "string": "b" if family is WORDS else 7}]}
    settings = {"target": rng.randint(1, 4), "data": rng.choice([{}, noise]), "rounds": 14, "seed": seed}
    adversary = rng.choice(["ordered", "greedy", {"kind": "shuffled", "window": 4}])
    game = build_scenario(family, adversary, "km-membership", **settings)
    assert_columns_match_reference(game, play_columns(game))


@pytest.mark.parametrize("kind", ["intersection", "threshold", "km-membership", "probing"])
def test_generator_is_a_valid_blackbox(kind):
    game = build_scenario(
        "multiples", "greedy", {"kind": "sbg", "blackbox": kind, "boost": 1}, target=3, rounds=40
    )
    assert_columns_match_reference(game, play_columns(game))


@pytest.mark.parametrize("family", ["multiples", "tails", "progressions", "punctured", "blocks", "markers"])
@pytest.mark.parametrize("data", [{}, {"alpha": 0.25}], ids=str)
def test_intersection_does_not_hallucinate_once_the_target_is_in_scope(family, data):
    for z in (2, 13, 30):
        game = build_scenario({"kind": family, "twin": True}, "greedy", "intersection", target=z, data=data)
        assert max(list_hallucination_rounds(play_columns(game)), default=0) < z


def test_patient_violates_the_bound_of_intersection():
    game = build_scenario({"kind": "multiples", "twin": True}, "greedy", "patient", target=30)
    assert max(list_hallucination_rounds(play_columns(game))) >= 30


class MembershipOnlyLanguage(Language):
    def __init__(self, step):
        self.step = step

    def __contains__(self, number):
        return number % self.step == 0

    def __iter__(self):
        return count(self.step, self.step)


class MembershipOnlyFamily(Family):
    least = 1

    def language(self, position):
        return MembershipOnlyLanguage(position)


def test_km_membership_needs_no_subset_test():
    game = build_scenario("multiples", "greedy", "km-membership", target=6)
    assert play_columns(game.replace(family={"kind": MembershipOnlyFamily})) == play_columns(game)


def test_query_limit_ends_the_run_without_a_fault():
    game = Game(build_scenario("blocks", "chain", {"kind": "km-membership", "max_queries": 5000}))
    columns = decode_columns(play_chunks(game))
    assert (game.ending.kind, game.error) == ("limit", None)
    assert "max_queries = 5,000" in str(game.ending)
    assert 0 < len(columns["output"]) == game.round < 100


@pytest.mark.parametrize(("family", "size"), [("multiples", 1000), (WORDS, 4)], ids=["infinite", "finite"])
def test_probing_speculates_once_in_each_block(family, size):
    pairs = sorted((s * k, s) for s in range(1, min(size, 80) + 1) for k in range(1, 81))[:80]
    rounds = sum(b.bit_length() for b in range(1, len(pairs) + 1))
    columns = play_columns(build_scenario(family, generator="probing", rounds=rounds))
    moves, offsets = list(zip(columns["move"], columns["source"], strict=True)), set()
    for b, (_, s) in enumerate(pairs, 1):
        block, moves = moves[: b.bit_length()], moves[b.bit_length() :]
        assert [source for move, source in block if move == Move.speculation] == [s]
        if len(block) == 6:
            offsets.add(block.index((Move.speculation, s)))
    assert offsets == set(range(6))


def test_threshold_declares_a_guarantee_only_where_it_holds():
    def get_guarantee(rate, family):
        return start_generator({"kind": "threshold", "rate": rate}, family).guarantee

    assert get_guarantee(0.2, "progressions") == get_guarantee(0.2, WORDS) == "consistent"
    assert get_guarantee(0.5, "progressions") == get_guarantee(0.25, WORDS) == "none"
    assert start_generator({"kind": "threshold", "rate": 0}).covers == ("total", "partial")


@pytest.mark.parametrize("rate", [-0.1, 1, "i/10"])
def test_invalid_rate_is_rejected(rate):
    with pytest.raises(InputError, match="rate must be at least 0 and below 1"):
        start_generator({"kind": "threshold", "rate": rate})


@pytest.mark.parametrize(
    ("generator", "deadline", "expected"),
    [
        ("sbg", "i^2", 0.5),
        ("probing", "i^2", 0.5),
        ({"kind": "sbg", "blackbox": {"kind": "patient", "patience": "k^2"}}, "i^2", 0.5),
        ({"kind": "sbg", "blackbox": {"kind": "patient", "patience": 1}}, "i^2", None),
        ({"kind": "sbg", "blackbox": "km"}, "i^2", None),
        ({"kind": "sbg", "boost": 0}, "i^2", None),
        ({"kind": "sbg", "candidates": 3}, "i^2", None),
        ("sbg", "3*i", None),
        ("probing", "i", None),
    ],
    ids=str,
)
def test_timely_density_is_claimed_only_under_its_hypotheses(generator, deadline, expected):
    assert start_generator(generator, deadline=deadline).timely_density == expected


def test_sbg_claims_no_density_with_an_infeasible_budget():
    assert start_generator("sbg", deadline="i^2", budget="t^-0.75").timely_density is None


@pytest.mark.parametrize("density", ["0.5", True, 0, 1.5, float("nan")])
def test_invalid_timely_density_is_rejected(density):
    with pytest.raises(InputError, match="timely_density must be None or a number"):
        start_generator(type("Claiming", (Generator,), {"timely_density": density}))
