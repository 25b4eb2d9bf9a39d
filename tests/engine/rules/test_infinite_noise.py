"""`data.insert_at`, and the adversaries `repeating`, `reversed` and `staged`."""

import asyncio

import pytest

from support.scenario_factories import build_scenario, play_columns, record_trace
from support.trace_mutation import rewrite_trace
from timelygen.engine import Ending, InputError
from timelygen.engine.scenarios.typed_moves import append_moves
from timelygen.engine.strings import NumberCodec
from timelygen.replays import Trace, rescore, resume, verify

NOISE = {"insert_at": "j^2"}
WORDS = {"kind": "regex", "alphabet": "ab", "languages": ["a*|b|bb", "b+|a", "[ab]*"]}


def test_noise_skips_the_strings_of_earlier_inserts():
    data = NOISE | {"insert": [{"round": 2, "string": 3}]}
    played = play_columns(build_scenario(target=2, data=data, rounds=9))
    assert played["revealed"] == [1, 3, 2, 5, 4, 6, 8, 10, 7]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"data": NOISE, "target": 1}, "outside the target"),
        ({"data": NOISE, "family": "punctured"}, "found 1,"),
        ({"data": NOISE, "family": WORDS, "target": 3}, "found 0,"),
        ({"data": {"insert_at": "j-1"}}, "more than 0 at j = 1"),
        ({"data": {"insert_at": "min(j, 70)"}}, "more than 70 at j = 71"),
        ({"data": NOISE | {"insert": [{"round": 4, "string": 3}]}}, "both have round 4"),
        ({"adversary": {"kind": "repeating", "times": 0}}, "at least 1"),
        ({"adversary": {"kind": "reversed", "window": 0}}, "from 1 to"),
        ({"adversary": {"kind": "staged", "stages": [{"language": 0, "until": 5}]}}, "language must be"),
        ({"adversary": {"kind": "staged", "stages": [{"language": 1, "until": 5}] * 2}}, "must exceed 5"),
    ],
)
def test_impossible_game_is_refused(settings, message):
    with pytest.raises(InputError, match=message):
        play_columns(build_scenario(**{"target": 2} | settings))


def test_stage_may_exhaust_a_finite_intersection_but_not_exceed_it(monkeypatch):
    monkeypatch.setattr("timelygen.engine.adversaries.language_stages.MAX_SKIPPED_COUNT", 100)

    def play_stage(until):
        adversary = {"kind": "staged", "stages": [{"language": 2, "until": until}]}
        return play_columns(build_scenario(WORDS, adversary, rounds=5))["revealed"]

    assert play_stage(3) == ["a", "b", "bb", "", "aa"]
    with pytest.raises(InputError, match="stage 1 fails in round 4"):
        play_stage(4)


@pytest.mark.parametrize(
    ("adversary", "expected"),
    [
        ({"kind": "repeating", "times": 3}, [6, 6, 6, 8, 5, 8, 8]),
        ({"kind": "reversed", "window": 3}, [10, 8, 6, 16, 5, 14, 12]),
        ({"kind": "staged", "stages": [{"language": 3, "until": 7}]}, [6, 12, 18, 8, 5, 10, 14]),
    ],
)
@pytest.mark.parametrize("use_batching", [False, True])
def test_forked_adversary_continues_between_inserts(adversary, expected, use_batching):
    forks = [{"round": 5, "adversary": adversary}]
    scenario = build_scenario(target=2, data=NOISE, forks=forks, rounds=11)
    assert play_columns(scenario, use_batching=use_batching)["revealed"] == [1, 2, 4, 3, *expected]


def test_typed_moves_skip_the_insert_rounds():
    scenario = build_scenario(adversary="person", target=2, data=NOISE, rounds=5)
    scenario = append_moves(scenario, Ending("waiting", 2, "adversary"), ["8", "4", "6"], NumberCodec(1))
    assert play_columns(scenario)["revealed"] == [1, 8, 4, 3, 6]


def test_noisy_trace_is_resumed_verified_and_rescored(tmp_path):
    path = tmp_path / "run.tgtrace"
    record_trace(build_scenario(target=2, data=NOISE, rounds=20), path, chunk_rounds=7).close()
    with asyncio.run(resume(path, rounds=50)) as trace:
        assert asyncio.run(verify(trace)).ok
        for target, strayed in ((1, None), (2, None), (4, 2)):
            with rescore(trace, tmp_path / f"{target}.tgtrace", target=target) as rescored:
                assert rescored.strayed == strayed
                assert asyncio.run(verify(rescored)).ok
        with Trace(rewrite_trace(trace, tmp_path / "altered.tgtrace", 49, revealed=999)) as altered:
            messages = map(str, asyncio.run(verify(altered)).findings)
            assert "round 49: the reveal is 999, expected 13 from data.insert_at" in messages
