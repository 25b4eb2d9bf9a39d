"""Plug-in generators, adversaries and families."""

import asyncio
import sys

import pytest

from support.plugin_sources import EAGER_SOURCE, MULTIPLES_SOURCE, make_faulty_source, write_plugin
from support.scenario_factories import build_scenario, play_chunks, play_columns, record_trace
from timelygen.engine import Adversary, Game, Generator, InputError
from timelygen.engine.common.limits import MAX_NOTE_LENGTH
from timelygen.engine.players.annotations import MAX_CHUNK_TEXT
from timelygen.engine.records.chunk import Move


@pytest.mark.parametrize("role", ["generator", "blackbox"])
def test_notes_and_focus_of_a_plugin_are_recorded(tmp_path, role):
    eager = write_plugin(tmp_path, EAGER_SOURCE)("Eager")
    generator = eager if role == "generator" else {"kind": "sbg", "blackbox": eager}
    game = build_scenario({"kind": "blocks", "twin": True}, "chain", generator, target=2, rounds=300)
    with record_trace(game, tmp_path / "t.tgtrace", chunk_rounds=64) as trace:
        assert trace.complete
        assert {trace.get_chunk_at(t).annotations[role].get_note(t) for t in range(1, 301)} == {"language 2"}
        assert set(trace.column("focus")) == {2}


@pytest.mark.parametrize("generator", ["km", "accurate", "patient", "gcg", "sbg"])
@pytest.mark.parametrize("twin", [False, True])
def test_minimal_plugin_family_matches_the_built_in_family(tmp_path, generator, twin):
    plugin_kind = write_plugin(tmp_path, MULTIPLES_SOURCE)("Multiples")
    games = [
        build_scenario({"kind": kind, "twin": twin}, "greedy", generator, target=6, rounds=300)
        for kind in (plugin_kind, "multiples")
    ]
    assert play_columns(games[0]) == play_columns(games[1])


def test_plugin_family_of_words_matches_the_regex_family(tmp_path):
    source = """
        class Starting(Language):
            def __init__(self, n):
                self.start = "a" * n
            def __contains__(self, word):
                return word.startswith(self.start)
            def __iter__(self):
                for n in itertools.count():
                    yield from (self.start + "".join(rest) for rest in itertools.product("ab", repeat=n))
            def is_subset(self, other):
                return self.start.startswith(other.start)
        class Words(Family):
            alphabet, size = "ab", 3
            def language(self, position):
                return Starting(position - 1)
    """
    regex = {"kind": "regex", "alphabet": "ab", "languages": ["(a|b)*", "a(a|b)*", "aa(a|b)*"]}
    as_plugin, built_in = (
        play_columns(build_scenario(family, "shuffled", "sbg", target=2))
        for family in (write_plugin(tmp_path, source)("Words"), regex)
    )
    assert as_plugin == built_in


@pytest.mark.parametrize(
    ("players", "missing"),
    [({"generator": "patient-partial"}, "intersection"), ({"adversary": "chain"}, "chain")],
)
def test_error_names_the_missing_family_capability(tmp_path, players, missing):
    with pytest.raises(InputError, match=missing):
        Game(build_scenario(write_plugin(tmp_path, MULTIPLES_SOURCE)("Multiples"), **players))


def test_adversary_reads_the_last_output():
    class Echo(Adversary):
        async def step(self, turn):
            await asyncio.sleep(0)
            assert not turn.is_revealed(turn.last_output) and not turn.is_revealed("no number")
            return turn.last_output or turn.first_unrevealed()

    played = play_columns(build_scenario(adversary=Echo, rounds=20), chunk_rounds=3)
    assert played["revealed"] == [1, *played["output"][:-1]]


def test_step_may_return_a_future():
    class Threaded(Generator):
        def __init__(self, stride):
            self.stride = stride

        def step(self, turn):
            return asyncio.get_running_loop().run_in_executor(None, lambda: 100 + self.stride * turn.round)

    assert play_columns(build_scenario(generator={"kind": Threaded, "stride": 3}, rounds=3))["output"] == [
        103,
        106,
        109,
    ]


def test_mutating_an_option_does_not_change_the_scenario():
    class Listed(Generator):
        def __init__(self, moves):
            self.moves = moves

        def step(self, turn):
            return self.moves.pop()

    game = build_scenario(generator={"kind": Listed, "moves": [8, 9]}, rounds=2)
    assert play_columns(game)["output"] == play_columns(game)["output"] == [9, 8]


def test_arithmetic_on_far_strings_is_exact():
    class Next(Generator):
        def step(self, turn):
            return turn.revealed + 1

    played = play_columns(
        build_scenario("blocks", generator=Next, target=2, data={"omit": [1, 2, 3]}, rounds=200)
    )
    assert [int(output) for output in played["output"]] == [2 ** (t + 1) + 1 for t in range(1, 201)]


def test_returned_candidate_determines_source_and_move_type():
    class SelectingGenerator(Generator):
        def step(self, turn):
            candidates = turn.speculate(1000), turn.first_unused(turn.family[700]), turn.substitute(900)
            return int(str([*candidates, 10**9][turn.round - 1]))

    played = play_columns(build_scenario(generator=SelectingGenerator, rounds=4))
    assert played["move"] == [Move.speculation, Move.regular, Move.substitute, Move.regular]
    assert played["source"] == [1000, 700, 900, 0]


def test_output_from_an_unrecordable_position_is_stored():
    class LargePosition(Generator):
        def step(self, turn):
            return turn.first_unused(turn.family[2**62])

    assert play_columns(build_scenario(generator=LargePosition, rounds=2))["output"] == [2**62, 2**63]


@pytest.mark.parametrize("edited", ["mine.py", "beside_mine.py"])
def test_edited_module_is_reloaded(tmp_path, edited):
    beside = tmp_path / "beside_mine.py"
    beside.write_text("STRIDE = 100\n")
    source = """
        from beside_mine import STRIDE
        class Mine(Generator):
            def step(self, turn):
                return STRIDE + 100
    """
    game = build_scenario(generator=write_plugin(tmp_path, source)("Mine"), rounds=1)
    try:
        assert play_columns(game)["output"] == [200]
        path = tmp_path / edited
        path.write_text(path.read_text().replace("100", "200"))
        assert play_columns(game)["output"] == [300]
    finally:
        sys.path.remove(str(tmp_path))
        del sys.modules["beside_mine"]


@pytest.mark.parametrize("helper", ["twinned.py", "twinned/__init__.py"])
def test_each_plugin_imports_from_its_directory(tmp_path, helper):
    source = """
        import twinned

        class Mine(Generator):
            def step(self, turn):
                import twinned as late
                return twinned.FAR + late.FAR + turn.round
        """
    kinds = {}
    for far in (1000, 2000):
        (path := tmp_path / str(far) / helper).parent.mkdir(parents=True)
        path.write_text(f"FAR = {far}")
        kinds[far] = write_plugin(tmp_path / str(far), source)("Mine")

    def get_first_output(far):
        return play_columns(build_scenario(generator=kinds[far], rounds=1))["output"][0]

    assert [get_first_output(far) for far in (1000, 2000, 1000, 2000)] == [2001, 4001, 2001, 4001]
    path.write_text("FAR = 3000")
    assert [get_first_output(far) for far in (1000, 2000)] == [2001, 6001]


def test_installed_plugin_package_counts_as_user_code_and_is_reloaded(tmp_path, monkeypatch):
    package = tmp_path / "site-packages" / "their_players"
    package.mkdir(parents=True)
    monkeypatch.syspath_prepend(package.parent)
    (package / "__init__.py").write_text("from .inner import Wrong\n")
    for t in (5, 6):
        write_plugin(package, make_faulty_source("random.choice([])", t), name="inner.py")
        game = Game(build_scenario(generator="their_players:Wrong"))
        play_chunks(game)
        assert (game.ending.round, game.ending.where) == (t, "inner.py:9: random.choice([])")


def test_surrogates_and_oversized_state_are_recorded(tmp_path):
    class UnusualAnnotations(Generator):
        def start(self, turn):
            turn.note("first")

        def step(self, turn):
            turn.note("\udc80")
            turn.note(None)
            turn.state(self=2**70, **{"\udc80": "\udc80", "k" * 1000: 1}, **{f"k{n}": n for n in range(99)})
            if turn.round > 1:
                raise ValueError("\udc80")
            return 7

    with record_trace(build_scenario(generator=UnusualAnnotations), tmp_path / "t.tgtrace") as trace:
        annotations = trace.get_chunk_at(1).annotations["generator"]
        assert annotations.get_note(1) == "first\n?\nNone"
        assert annotations.get_state(1)["self"] == str(2**70) and len(annotations.get_state(1)) == 64
        assert (trace.ending.message, trace.ending.notes) == ("ValueError: ?", "?\nNone")


@pytest.mark.parametrize("annotation_kind", ["notes", "state"])
def test_text_quota_ends_a_chunk(annotation_kind):
    texts = ["😀" * 100_000, "😁" * 100_000]

    class Verbose(Generator):
        def step(self, turn):
            for _ in range(3):
                turn.note(texts[0]) if annotation_kind == "notes" else turn.state(text=texts[turn.round % 2])
            return turn.first_unused(turn.family[1])

    chunks = play_chunks(Game(build_scenario(generator=Verbose, rounds=5000)))
    for annotations in (chunk.annotations["generator"] for chunk in chunks):
        stored_texts = annotations.notes + [state["text"] for state in annotations.changes]
        assert (
            set(map(len, stored_texts)) == {MAX_NOTE_LENGTH}
            and sum(map(len, stored_texts)) <= MAX_CHUNK_TEXT + MAX_NOTE_LENGTH
        )
    assert chunks[-1].last_round == 5000


def test_long_words_consume_the_text_quota(monkeypatch):
    class LongWords(Generator):
        def step(self, turn):
            return "".join(turn.rng.choices("ab", k=4000))

    monkeypatch.setattr("timelygen.engine.game.game.MAX_CHUNK_TEXT", 5000)
    monkeypatch.setattr("timelygen.engine.game.loop.SLICE_SECONDS", 0.0002)
    words = {"kind": "regex", "alphabet": "ab", "languages": ["a*"]}
    for chunk in play_chunks(Game(build_scenario(words, generator=LongWords, rounds=60))):
        assert sum(len(chunk.codec.table[code]) for code in chunk["output"].tolist()) < 15_000


async def test_games_share_a_running_loop_and_a_loop_can_be_resumed():
    async def collect_outputs(game):
        outputs = []
        async for played in game:
            outputs.append(played.output)
            if played.round == 10:
                break
        return outputs + [played.output async for played in game]

    games = [Game(build_scenario(rounds=50), chunk_rounds=size) for size in (7, 1000)]
    assert await asyncio.gather(*map(collect_outputs, games)) == [list(range(2, 52))] * 2
