"""The contract of every built-in generator, SBG's randomness, and figures from a separate implementation."""

import asyncio
from itertools import product

import numpy as np
import pytest

from support.scenario_factories import build_scenario, play_chunks, play_columns
from timelygen.engine import Game, InputError, play
from timelygen.engine.families.arithmetic import Tail
from timelygen.engine.generators.timely_counter import TimelyRankCounter
from timelygen.engine.records.chunk import Move, Verdict
from timelygen.engine.scenarios.registry import ADVERSARIES, FAMILIES, GENERATORS

BUILT_IN = [kind for kind in GENERATORS if not GENERATORS[kind].is_interactive]
TWIN = {"kind": "blocks", "growth": "polynomial", "twin": True}
WORDS = {"kind": "regex", "alphabet": "ab", "languages": ["a(a|b)*", "(ab)+", "b+", "a*b*"]}
SCRIPT = {"kind": "script", "strings": [12 * k for k in range(200, 0, -1)]}


def play_summary(*specs, **keys):
    return asyncio.run(play(build_scenario(*specs, **keys)))


@pytest.mark.parametrize("kind", BUILT_IN)
class TestContract:
    @pytest.mark.parametrize("family", [TWIN, "markers", "punctured", WORDS], ids=str)
    def test_outputs_are_unused_and_determined_by_the_seed(self, kind, family):
        game = build_scenario(family, "shuffled", kind, rounds=300, seed=5)
        if kind == "km-membership":  # its outputs grow exponentially on the sparse languages
            game = game.replace(rounds=20, generator={"kind": kind, "max_queries": 100_000})
        played, used = play_columns(game), set()
        for revealed, output in zip(played["revealed"], played["output"], strict=True):
            used.add(revealed)
            assert output not in used
            used.add(output)
        assert play_columns(game) == played
        assert play_columns(game.replace(seed=6))["revealed"] != played["revealed"]

    def test_outputs_are_independent_of_the_target(self, kind):
        plays = [
            play_columns(build_scenario("multiples", SCRIPT, kind, target=n, rounds=200)) for n in (1, 4, 12)
        ]
        assert plays[0]["output"] == plays[1]["output"] == plays[2]["output"]
        assert plays[0]["verdict"] != plays[2]["verdict"]

    def test_guarantee_holds_on_the_covered_data_models(self, kind):
        models = {"total": {}, "partial": {"alpha": 0.5}, "noisy": {"insert": [{"round": 2, "string": 7}]}}
        for model, data in models.items():
            game = Game(build_scenario("multiples", "greedy", kind, target=3, data=data, rounds=3000))
            (chunk,), generator = play_chunks(game), game.generators.main.generator
            covered = model in generator.covers
            assert bool(game.caveat) != covered
            if covered and kind != "gcg-printed":
                is_regular_hallucination = (chunk["verdict"] == Verdict.hallucination) & (
                    chunk["move"] == Move.regular
                )
                assert not is_regular_hallucination[1500:].any()


def test_a_guarantee_is_declared_only_where_it_holds():
    def get_guarantee(generator, **keys):
        return Game(build_scenario(generator=generator, **keys)).generators.main.generator.guarantee

    assert (get_guarantee("gcg"), get_guarantee("sbg")) == ("consistent", "vanishing")
    assert get_guarantee({"kind": "sbg", "blackbox": "person"}) == "none"
    assert get_guarantee("sbg", deadline="3*i") == "none"


def test_speculations_follow_delta_and_a_uniform_draw():
    generator = {"kind": "sbg", "boost": 4, "candidates": 5}
    played = play_columns(build_scenario("multiples", "ordered", generator, rounds=250_000, seed=11))
    epoch, source = np.array(played["epoch"]), np.array(played["source"])
    is_speculation, delta = np.array(played["move"]) == Move.speculation, np.minimum(1, 20 / (2 * epoch - 1))
    assert is_speculation[delta == 1].all()
    # Each bound is the 99.9th percentile of χ², with 49 and with 4 degrees of freedom.
    observed, mean, variance = (
        np.bincount((epoch - 1) // 10, x)[1:] for x in (is_speculation, delta, delta * (1 - delta))
    )
    assert 20 < ((observed - mean) ** 2 / variance).sum() < 85.4
    assert abs((observed - mean).sum()) < 3.3 * variance.sum() ** 0.5
    draws = np.bincount(source[is_speculation])
    assert len(draws) == 6 and draws[0] == 0
    assert ((draws[1:] - is_speculation.sum() / 5) ** 2 / (is_speculation.sum() / 5)).sum() < 18.5


@pytest.mark.parametrize("box", BUILT_IN)
def test_blackbox_outputs_match_a_standalone_game(box):
    rounds = 100 if box == "km-membership" else 1500
    inside = play_columns(build_scenario(TWIN, "greedy", {"kind": "sbg", "blackbox": box}, rounds=rounds))
    alone = play_columns(
        build_scenario(TWIN, {"kind": "script", "strings": inside["revealed"]}, box, rounds=rounds)
    )
    assert inside["proposal"] == alone["output"] != inside["output"]


def get_expected_error(family, adversary):
    if adversary in ("chain", "starving") and family not in ("blocks", "markers"):
        return "blocks or markers"
    return None


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("adversary", [kind for kind in ADVERSARIES if not ADVERSARIES[kind].is_interactive])
def test_every_combination_runs_or_raises_input_error(family, adversary):
    # The inserts leave no language consistent: they are in both copies, or in no one regular language.
    family_spec, noise = (
        (WORDS, ["ba", "a"]) if family == "regex" else ({"kind": family, "twin": True}, [3, 4])
    )
    inserts = [{"round": t, "string": string} for t, string in enumerate(noise, 2)]
    models = [{}, {"alpha": 0.5}, {"omit": noise}, {"insert": inserts}]
    models.append({"alpha": 0.5, "omit": noise, "insert": inserts})
    player = {"kind": adversary} | ({"strings": []} if adversary == "script" else {})
    if adversary == "staged":
        player["stages"] = [{"language": 1, "until": 10}]
    for data, generator in product(models, BUILT_IN):
        spec = {"kind": generator} | ({"max_queries": 5000} if generator == "km-membership" else {})
        candidate = build_scenario(family_spec, player, spec, data=data, rounds=40)
        if reason := get_expected_error(family, adversary):
            with pytest.raises(InputError, match=reason):
                Game(candidate)
        else:
            game = Game(candidate)
            play_chunks(game)
            if generator == "km-membership" and game.ending.kind == "limit":
                assert "max_queries" in str(game.ending)
                continue
            assert (game.ending.kind, game.round) == ("finished", 40), (data, generator, game.ending)


@pytest.mark.parametrize(
    ("keys", "reason"),
    [
        ({"generator": "sbg", "deadline": "inf"}, "finite deadline"),
        ({"generator": "sbg", "deadline": "2*ceil(i/2)"}, "epoch 2 is empty"),
        (
            {"generator": "sbg", "deadline": "max(i, min(2*i, 10000))", "rounds": 20_000},
            "epoch 5001 is empty",
        ),
        ({"generator": {"kind": "sbg", "dilate": True}, "deadline": "2^i"}, "dilation requires"),
        ({"generator": {"kind": "sbg", "boost": "5-m"}}, "negative at m = 6"),
        ({"adversary": "starving", "deadline": "inf"}, "finite deadline"),
        ({"adversary": "starving", "target": 3}, "requires the limit"),
        ({"adversary": {"kind": "script", "strings": [2, 3]}}, "round 2: 3 is not in the target"),
        ({"adversary": {"kind": "script", "strings": [2]}, "data": {"alpha": 0.5}}, "withholds"),
        ({"deadline": "i + 20 * (i % 5000)", "rounds": 200_000}, "non-decreasing"),
        ({"generator": {"kind": "patient", "patience": "sqrt(9-k)"}}, "undefined at k = 10"),
        ({"deadline": "i-1"}, r"D\(i\) ≥ i"),
        ({"deadline": "i+100/i"}, "non-decreasing"),
    ],
)
def test_unplayable_game_is_rejected_before_round_one(keys, reason):
    with pytest.raises(InputError, match=reason):
        Game(build_scenario(TWIN, **keys))


def test_the_rounds_before_a_limit_are_played():
    game = Game(build_scenario("blocks", target=2, data={"alpha": 1e-9}))
    play_chunks(game)
    assert (game.ending.kind, game.round) == ("limit", 2)


def test_large_settled_prefix_is_scored_without_enumeration():
    run = play_summary("multiples", "ordered", "km", data={"alpha": 1e-9}, deadline="inf", rounds=1000)
    assert run.settled == 1001 * 10**9 - 1


def test_figures_of_the_flagship():
    km, patient, sbg = (
        play_summary(TWIN, "chain", kind, rounds=500_000) for kind in ("km", "patient", "sbg")
    )
    assert (round(km.mu, 3), round(patient.mu, 3), km.hallucinations, patient.hallucinations) == (
        0.055,
        0.209,
        0,
        0,
    )
    assert round(patient.stage_hallucination_rate, 4) == 0.0003
    assert (sbg.mu, sbg.mu_union) == (pytest.approx(0.95, abs=0.015), 1)
    assert (sbg.hallucination_rate, sbg.stage_hallucination_rate) == pytest.approx((0.023, 0.037), abs=0.0015)
    assert sbg.speculations == pytest.approx(25_500, abs=500)


def test_figures_of_gcg():
    sawtooth = play_summary(TWIN, "chain", "gcg", deadline="i", rounds=100_000)
    assert (round(sawtooth.mu_low, 2), round(sawtooth.mu_high, 2)) == (0.03, 0.49)
    both = [
        play_summary(TWIN, "chain", kind, deadline="i", target=5, rounds=100_000)
        for kind in ("gcg", "gcg-printed")
    ]
    assert [run.hallucinations for run in both] == [1, 99_984]


def test_figures_of_greedy_games():
    assert [
        round(play_summary(TWIN, "greedy", kind, rounds=100_000).mu, 2) for kind in ("patient", "sbg")
    ] == [0.51] * 2
    keys = {"target": 13, "data": {"alpha": 0.25}, "deadline": "i", "rounds": 30_000}
    partial, total = (
        play_summary("progressions", "greedy", kind, **keys) for kind in ("patient-partial", "patient")
    )
    assert (round(partial.mu, 3), partial.hallucinations) == (0.127, 54)
    assert (round(total.mu, 2), round(total.hallucination_rate, 2)) == (0, 0.87)


@pytest.mark.parametrize(("beta", "mu"), [(-0.5, 0.06), (-0.25, 0.07), (0, 0.99)])
def test_figures_of_the_barrier(beta, mu):
    generator = {"kind": "sbg", "blackbox": "km", "candidates": 1, "boost": f"m^{beta}"}
    assert play_summary(TWIN | {"twin": False}, "chain", generator, rounds=400_000).mu == pytest.approx(
        mu, abs=0.03
    )


@pytest.mark.parametrize("twin", [False, True])
@pytest.mark.parametrize("adversary", ["ordered", "greedy", "shuffled"])
def test_proxy_prefixes_reduce_recounts_and_change_no_move(adversary, twin, monkeypatch):
    game = build_scenario({"kind": "tails", "twin": twin}, adversary, "gcg", target=1200, rounds=6000)
    counters, initialize = [], TimelyRankCounter.__init__
    monkeypatch.setattr(
        TimelyRankCounter, "__init__", lambda *arguments: counters.append(initialize(*arguments))
    )
    expected, count_with_proxies = play_columns(game), len(counters)
    monkeypatch.setattr(Tail, "get_proxy_prefix", lambda *_: None)
    assert play_columns(game) == expected
    assert adversary == "greedy" or count_with_proxies < (len(counters) - count_with_proxies) / 3
