"""Batched play against stepped play, for every registry entry."""

from itertools import product
from random import Random

import pytest

from support.random_scenarios import draw_scenario
from support.scenario_factories import build_scenario, play_chunks, play_history
from timelygen.engine import Game, InputError
from timelygen.engine.generators.focused import FocusedGenerator
from timelygen.engine.generators.km import KM
from timelygen.engine.scenarios import registry
from timelygen.engine.scenarios.registry import ADVERSARIES, FAMILIES, GENERATORS, Entry, resolve_class
from timelygen.engine.scenarios.schema import Fork

ROUNDS = 700
REQUIRED_OPTIONS = {
    "regex": {"alphabet": "ab", "languages": ["(a|b)*", "a(a|b)*", "(a|b)*b", "a(a|b)*b"]},
    "sets": {"languages": ["N", "2k+1 | 4k"], "language": "{1..n} | 2k"},
    "script": {"strings": []},
    "staged": {"stages": [{"language": 3, "until": 40}, {"language": 2, "until": 400}]},
    "km-membership": {"max_queries": 50_000},
}


def list_automatic_kinds(entries):
    return [kind for kind, entry in entries.items() if not entry.is_interactive]


def make_spec(kind):
    return {"kind": kind} | REQUIRED_OPTIONS.get(kind, {})


def convert_to_plugin(game, role):
    spec = getattr(game, role)
    return game.replace(**{role: spec | {"kind": resolve_class(role, spec["kind"])}})


def draw_playable_game(rng, adversary, generator):
    """Return a scenario for the two players on a random family that accepts them and reaches no limit."""
    for _ in range(200):
        family = make_spec(rng.choice(list(FAMILIES))) | {"twin": rng.random() < 0.4}
        if generator == "km-membership" and family["kind"] in ("blocks", "markers"):
            family["growth"] = "polynomial"  # it visits every string up to its output
        game = build_scenario(
            family,
            make_spec(adversary),
            make_spec(generator),
            target=rng.choice([1, 2, rng.randint(1, 30)]),
            deadline=rng.choice(["i", "i^1.5", "i^2"]),
            data=rng.choice([{}, {}, {"alpha": 0.5}, {"insert": [{"round": 17, "string": 7}]}]),
            rounds=40 if generator == "km-membership" else ROUNDS,
            seed=rng.randrange(100),
        )
        try:
            candidate = Game(game)
        except InputError:
            continue
        play_chunks(candidate)
        if candidate.ending.kind != "limit":
            return game
    pytest.fail(f"no family accepts adversary={adversary} and generator={generator}")


@pytest.mark.parametrize(
    ("adversary", "generator"), list(product(*map(list_automatic_kinds, (ADVERSARIES, GENERATORS))))
)
def test_built_in_players_match_their_classes_as_plugins(adversary, generator):
    game = draw_playable_game(Random(f"{adversary}/{generator}"), adversary, generator)
    as_plugins = convert_to_plugin(convert_to_plugin(game, "adversary"), "generator")
    assert play_history(game, ROUNDS, chunk_rounds=333) == play_history(as_plugins, ROUNDS)


@pytest.mark.parametrize("generator", [kind for kind, entry in GENERATORS.items() if entry.batch_path])
@pytest.mark.parametrize(("family", "target"), [("multiples", 1000), ("markers", 1), ("tails", 400)])
def test_batching_matches_stepping_while_the_focus_changes(generator, family, target):
    game = build_scenario(family, "ordered", make_spec(generator), target=target, rounds=1500)
    assert play_history(game, game.rounds) == play_history(game, game.rounds, use_batching=False)


@pytest.mark.parametrize("seed", range(1000, 1031))
def test_batching_chunk_size_and_run_length_change_no_round(seed, rounds=2000):
    game = draw_scenario(seed, rounds)
    if seed % 3 == 0:
        shuffled = Fork(rounds // 3, {"kind": "shuffled", "window": 5})
        game = game.replace(forks=(shuffled, Fork(rounds // 2, seed=1), Fork(rounds - 300, game.adversary)))
    stepped = play_history(game, rounds, use_batching=False)
    assert play_history(game, rounds, chunk_rounds=333) == stepped
    assert play_history(game.replace(rounds=5 * rounds // 2), rounds) == stepped


class DoubleScope(KM):
    def update_chain(self, t):
        self.add_reveal()
        self.chain.extend_to_scope(2 * t)


class AsyncInspector(KM):
    async def step(self, turn):
        output = super().step(turn)
        return output if output % 4 == 1 else turn.first_unused(turn.family[2])


def register_generator(monkeypatch, cls, batch_path=""):
    monkeypatch.setattr(f"timelygen.engine.generators.km.{cls.__name__}", cls, raising=False)
    monkeypatch.setitem(GENERATORS, "new", Entry(f"generators.km:{cls.__name__}", batch_path))


@pytest.mark.parametrize("cls", [DoubleScope, AsyncInspector])
@pytest.mark.parametrize("twin", [False, True])
def test_new_registry_entry_has_the_plugin_contract(monkeypatch, cls, twin):
    register_generator(monkeypatch, cls)
    game = build_scenario({"kind": "multiples", "twin": twin}, generator="new", target=1000, rounds=3000)
    assert play_history(game, 3000) == play_history(convert_to_plugin(game, "generator"), 3000)


def test_comparison_detects_an_unsuitable_batch_player(monkeypatch):
    register_generator(monkeypatch, DoubleScope, registry.FOCUSED_BATCH)
    game = build_scenario(generator="new", target=1000, rounds=3000)
    assert play_history(game, 3000)["output"] != play_history(game, 3000, use_batching=False)["output"]


def test_batching_skips_most_steps_of_a_stable_game(monkeypatch):
    stepped_rounds, step = [], KM.step
    monkeypatch.setattr(KM, "step", lambda self, turn: stepped_rounds.append(turn.round) or step(self, turn))
    play_history(build_scenario(target=6, rounds=20_000), 20_000)
    assert 0 < len(stepped_rounds) < 2000


@pytest.mark.parametrize("generator", ["km", "patient", "patient-noisy", "intersection", "gcg"])
@pytest.mark.parametrize(("family", "target"), [("multiples", 360), ("blocks", 1), ("punctured", 90)])
def test_stable_intervals_change_no_round(monkeypatch, generator, family, target):
    game = build_scenario(family, "greedy", generator, target=target, rounds=1500)
    actual = play_history(game, game.rounds)
    monkeypatch.setattr(FocusedGenerator, "stable_until", property(lambda _: 0, lambda *_: None), False)
    assert actual == play_history(game, game.rounds)
