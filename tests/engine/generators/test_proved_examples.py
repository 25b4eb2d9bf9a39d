"""Games whose outcomes are proved in GenLimit (github.com/pengzhang91/generation-in-the-limit-lib)."""

import pytest

from support.scenario_factories import build_scenario, play_columns
from timelygen.engine import Game, Verdict
from timelygen.engine.scenarios.registry import GENERATORS

AUTOMATIC_KINDS = [kind for kind, entry in GENERATORS.items() if not entry.is_interactive]


def play_hallucinations(family, adversary, generator, **settings):
    """Return whether each round's output is a hallucination."""
    columns = play_columns(build_scenario(family, adversary, generator, **settings))
    return [verdict == Verdict.hallucination for verdict in columns["verdict"]]


def play_both_targets(shared_count, reveals, generator, **settings):
    """Play `reveals` under each of two languages that share exactly the strings 1 to `shared_count`."""
    family = {"kind": "sets", "languages": [f"{{1..{shared_count}}} | {tail}" for tail in ("2k", "2k+1")]}
    script = {"kind": "script", "strings": reveals}
    return [play_hallucinations(family, script, generator, target=target, **settings) for target in (1, 2)]


def test_partial_data_defeats_patient_but_not_intersection():
    family = {"kind": "sets", "languages": ["2k+1 | 4k"], "language": "2k & {(2n)..}"}
    settings = {"target": 2, "data": {"alpha": 0.5}, "rounds": 60}
    columns = play_columns(build_scenario(family, "ordered", "patient", **settings))
    assert columns["output"] == [2 * t - 1 for t in range(1, 61)]
    assert set(columns["verdict"]) == {Verdict.hallucination}
    assert play_hallucinations(family, "ordered", "intersection", **settings) == [True] + [False] * 59


@pytest.mark.parametrize("generator", AUTOMATIC_KINDS)
@pytest.mark.parametrize("d", [2, 7])
def test_every_generator_hallucinates_in_the_round_of_the_last_shared_string(generator, d):
    first, second = play_both_targets(d, list(range(1, d + 1)), generator, rounds=30)
    assert first[d - 1] or second[d - 1]
    if generator == "intersection":
        assert not any(first[d:] + second[d:])


@pytest.mark.parametrize("generator", AUTOMATIC_KINDS)
@pytest.mark.parametrize("seed", [0, 1])
def test_repeating_the_shared_string_forces_a_hallucination_in_each_round(generator, seed, rounds=50):
    first, second = play_both_targets(1, [1] * rounds, generator, rounds=rounds, seed=seed)
    assert sum(first) + sum(second) >= rounds


@pytest.mark.parametrize("generator", AUTOMATIC_KINDS)
def test_constant_noise_makes_each_output_a_hallucination_under_one_target(generator, k=6, rounds=40):
    family = {"kind": "sets", "languages": [f"{{1..{k}}} | (N - ({k}k+{i}))" for i in range(1, k + 1)]}
    data = {"insert": [{"round": t, "string": t} for t in range(1, rounds + 1)]}
    plays = [
        play_hallucinations(family, "ordered", generator, target=target, data=data, rounds=rounds)
        for target in range(1, k + 1)
    ]
    assert [sum(flags) for flags in zip(*plays, strict=True)][k - 1 :] == [1] * (rounds - k + 1)
    if generator == "threshold":
        assert Game(build_scenario(family, generator=generator)).generators.main.generator.guarantee == "none"


def test_threshold_is_the_default_blackbox_for_infinite_noise():
    game = Game(build_scenario(generator="sbg", target=3, data={"insert_at": "j^2"}))
    assert (game.generators.main.name, game.caveat) == ("sbg(threshold)", "")
