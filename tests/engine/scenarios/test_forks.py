"""A fork preserves earlier rounds and applies its changes from its round on."""

import asyncio

import pytest

from support.scenario_factories import build_scenario, play_chunks, play_columns, record_trace
from timelygen.engine import SBG, Adversary, Ending, Game, Generator, InputError, fork
from timelygen.engine.players.batch import BatchAdversary
from timelygen.engine.scenarios.typed_moves import append_move, remove_last_move
from timelygen.replays import verify

BLOCKS = {"kind": "blocks", "growth": "polynomial", "twin": True}
NOISY_DATA = {"insert": [{"round": 40, "string": 7}]}
SCRIPT = {"kind": "script", "strings": [1000, 2000, 3000]}
CHANGES = [
    *({"adversary": kind} for kind in ("ordered", "greedy", "chain", "starving", "shuffled", SCRIPT)),
    {"seed": 1},
    {"adversary": "shuffled", "seed": 1},
]


def slice_before(columns, t):
    return {name: values[: t - 1] for name, values in columns.items()}


@pytest.fixture(scope="module")
def original_game():
    scenario = build_scenario(BLOCKS, {"kind": "shuffled", "window": 50}, "sbg", rounds=300, data=NOISY_DATA)
    return scenario, play_columns(scenario)


@pytest.mark.parametrize("change", CHANGES, ids=str)
@pytest.mark.parametrize("t", [2, 40, 65, 200])
def test_fork_preserves_history_for_any_chunk_size(change, t, original_game):
    original, old = original_game
    new = play_columns(forked := fork(original, t, **change))
    assert slice_before(new, t) == slice_before(old, t)
    assert new["revealed"] != old["revealed"] and new["revealed"][39] == 7
    assert (
        new
        == play_columns(forked, chunk_rounds=64)
        == play_columns(forked, chunk_rounds=13, use_batching=False)
    )


@pytest.mark.parametrize("change", CHANGES, ids=str)
def test_fork_at_round_one_equals_modified_scenario(change):
    keys = {"family": BLOCKS, "adversary": "shuffled", "generator": "sbg", "rounds": 300}
    assert play_columns(fork(build_scenario(**keys), 1, **change)) == play_columns(
        build_scenario(**keys | change)
    )


def test_forked_adversary_selects_reveals_from_fork_round():
    columns = play_columns(fork(build_scenario(adversary="greedy", rounds=20), 10, adversary="ordered"))
    unrevealed = sorted(set(range(1, 40)) - set(columns["revealed"][:9]))
    assert columns["revealed"][9:] == unrevealed[:11]
    columns = play_columns(fork(build_scenario(rounds=14), 10, adversary=SCRIPT))
    assert columns["revealed"][8:] == [9, 1000, 2000, 3000, 10, 11]


@pytest.mark.parametrize("chunk_rounds", [100, 10_000])
def test_forked_adversary_observes_each_output_once(chunk_rounds):
    observations = []

    class RecordingAdversary(BatchAdversary):
        def observe_output(self, t, code):
            observations.append((t, code))

        def step(self, turn):
            assert observations[-1] == (turn.round - 1, turn.last_output)
            return turn.first_unrevealed()

    columns = play_columns(
        fork(build_scenario(rounds=3000), 2500, adversary=RecordingAdversary), chunk_rounds=chunk_rounds
    )
    assert observations == list(enumerate(columns["output"], 1))


def test_nested_forks_merge_by_round_and_drop_later_forks(tmp_path):
    single_fork = fork(build_scenario(BLOCKS, "chain", "sbg", rounds=400), 100, adversary="greedy")
    nested_fork = fork(fork(single_fork, 200, seed=5), 200, adversary="shuffled")
    assert [(f.round, f.adversary["kind"], f.seed) for f in nested_fork.forks] == [
        (100, "greedy", None),
        (200, "shuffled", 5),
    ]
    columns = play_columns(nested_fork)
    assert slice_before(columns, 200) == slice_before(play_columns(single_fork), 200)
    assert columns["stage"][98] > 0 and set(columns["stage"][99:]) == {0}
    assert [f.round for f in fork(nested_fork, 150, seed=2).forks] == [100, 150]
    with record_trace(nested_fork, tmp_path / "t.tgtrace") as trace:
        assert asyncio.run(verify(trace)).ok


def test_fork_with_same_seed_preserves_all_rounds():
    original = build_scenario(adversary="shuffled", generator=RandomGenerator)
    assert play_columns(fork(original, 30, seed=0)) == play_columns(original)


class RandomGenerator(Generator):
    def start(self, turn):
        self.rng = turn.rng
        self.offset = self.rng.randrange(10**6)

    def step(self, turn):
        return self.offset + self.rng.randrange(10**6, 10**15)


class RandomWrapper(RandomGenerator):
    def start(self, turn):
        self.rng, self.offset = turn.rng, 0
        turn.blackbox(RandomGenerator)


class RandomAdversary(Adversary):
    def start(self, turn):
        self.offset = turn.rng.randrange(10**6)

    def step(self, turn):
        return self.offset + turn.rng.randrange(1, 10**15)


def test_rng_stored_in_start_uses_fork_seed():
    original = build_scenario(generator=RandomGenerator)
    old, new = play_columns(original)["output"], play_columns(fork(original, 30, seed=1))["output"]
    assert new[:29] == old[:29] and not set(new[29:]) & set(old)
    assert play_columns(fork(original, 1, seed=1)) == play_columns(original.replace(seed=1))


def test_black_box_and_wrapper_use_independent_random_streams():
    standalone_outputs = play_columns(build_scenario(generator=RandomGenerator))["output"]
    for wrapper in (RandomWrapper, {"kind": SBG, "blackbox": RandomGenerator}):
        assert play_columns(build_scenario(generator=wrapper))["proposal"] == standalone_outputs
    wrapper_outputs = play_columns(build_scenario(generator=RandomWrapper))["output"]
    assert min(abs(a - b) for a in standalone_outputs for b in wrapper_outputs) > 10**6


def test_forked_adversary_consumes_no_randomness_before_fork_round():
    original = build_scenario(adversary=RandomAdversary)
    assert slice_before(play_columns(fork(original, 30, adversary=RandomAdversary)), 30) == slice_before(
        play_columns(original), 30
    )


@pytest.mark.parametrize(
    ("t", "change", "message"),
    [
        (50, {"adversary": "chain"}, "requires a chain family"),
        (50, {"adversary": {"kind": "script", "strings": [3]}}, "round 50"),
        (50, {"adversary": "gredy"}, "greedy"),
        (50, {"seed": -1}, "seed"),
        (0, {"seed": 1}, "round"),
        (50, {}, "requires an adversary or a seed"),
    ],
)
def test_invalid_fork_is_rejected_before_round_one(t, change, message):
    with pytest.raises(InputError, match=message):
        Game(fork(build_scenario(target=2), t, **change))


def play_moves(game, strings):
    """Play `strings` as interactive moves. Return the scenario and each request's round and player."""
    move_requests = []
    for string in strings:
        play_chunks(run := Game(game))
        move_requests.append((run.ending.round, run.ending.player))
        game = append_move(game, run.ending, string)
    return game, move_requests


def test_interactive_adversary_skips_insert_round():
    original = build_scenario(rounds=42, data=NOISY_DATA)
    game, move_requests = play_moves(fork(original, 39, adversary="person"), ["500", "2^10", 3])
    assert move_requests == [(39, "adversary"), (41, "adversary"), (42, "adversary")]
    assert play_columns(game)["revealed"][37:] == [38, 500, 7, 1024, 3]


def test_undo_skips_the_rounds_of_insert_at():
    scenario = build_scenario(adversary="person", target=2, data={"insert_at": "j^2"})
    scenario, move_requests = play_moves(scenario, [20, 30])
    assert move_requests == [(2, "adversary"), (3, "adversary")]
    undone, t = remove_last_move(scenario, Ending("waiting", 5, "adversary"))
    assert (t, undone.adversary["strings"]) == (3, [20, 20])


def test_interactive_adversary_and_generator_alternate():
    game, move_requests = play_moves(
        build_scenario(adversary="person", generator="person", rounds=2), [5, 6, 6, 7]
    )
    assert move_requests == [(1, "adversary"), (1, "generator"), (2, "adversary"), (2, "generator")]
    columns = play_columns(game)
    assert (columns["revealed"], columns["output"]) == ([5, 6], [6, 7])
    play_chunks(forked_game := Game(fork(game, 2, adversary="ordered")))
    assert (forked_game.ending.kind, forked_game.ending.round, forked_game.ending.revealed) == (
        "waiting",
        2,
        "1",
    )
