"""A fault names its round, its player and the user's line, and the preceding rounds are recorded."""

import asyncio
import bdb
from types import SimpleNamespace

import pytest

from support.plugin_sources import MULTIPLES_SOURCE, make_faulty_source, write_plugin
from support.scenario_factories import build_scenario, decode_columns, play_chunks, play_columns, record_trace
from timelygen.engine import Game, Generator, InputError, RuleBroken, play
from timelygen.engine.game.faults import WatchdogTimeout
from timelygen.engine.generators import focused
from timelygen.engine.generators.batching.speculation import ProposalCopier
from timelygen.engine.generators.km import KM
from timelygen.engine.players.code_set import Cursor
from timelygen.replays import Trace, record


def play_to_ending(scenario, **options):
    game = Game(scenario, **options)
    round_count = sum(chunk.round_count for chunk in play_chunks(game))
    assert round_count == game.round == game.ending.round - 1
    return game.ending


GENERATOR_FAULTS = [
    ("1 / 0", "ZeroDivisionError", "1 / 0"),
    ("sys.exit(3)", "SystemExit: 3", "sys.exit(3)"),
    ("next(iter(()))", "StopIteration", "next(iter(()))"),
    ("raise asyncio.CancelledError", "CancelledError", "raise asyncio.CancelledError"),
    ("random.choice([])", "IndexError", "random.choice([])"),
    ("turn.family[0]", "positions from 1", "turn.family[0]"),
    ("turn.first_unused(2)", "expected a language", "turn.first_unused(2)"),
    ("turn.speculate(1.5)", "TypeError", "turn.speculate(1.5)"),
    ("turn.focus_on(-1)", "positions from 1", "turn.focus_on(-1)"),
    ("turn.blackbox('km')", "in start", "turn.blackbox('km')"),
    ("self.move = turn.revealed", "5, which the adversary has just revealed", "return self.move"),
    ("self.move = 2", "2, which is already used", "return self.move"),
    ("self.move = None", "None is not a string", "return self.move"),
    ("self.move = 99.0", "99.0 is not a string", "return self.move"),
    ("self.move = True", "True is not a string", "return self.move"),
    ("self.move = '99'", "'99' is not a string", "return self.move"),
    ("self.move = 0", "0 is not a string", "return self.move"),
    ("return 2", "already used", "step(self, turn):"),  # with two return statements, the line is the def
]


@pytest.mark.parametrize(("statement", "message", "line"), GENERATOR_FAULTS)
@pytest.mark.parametrize("blackbox", [False, True], ids=["alone", "blackbox"])
def test_generator_fault_names_round_and_line(tmp_path, statement, message, line, blackbox):
    kind = write_plugin(tmp_path, make_faulty_source(statement))("Wrong")
    ending = play_to_ending(build_scenario(generator={"kind": "sbg", "blackbox": kind} if blackbox else kind))
    assert (ending.kind, ending.round, ending.revealed) == ("fault", 5, "5")
    assert ending.player == ("black box (Wrong)" if blackbox else "generator")
    assert message in ending.message
    assert ending.where.startswith("mine.py:") and ending.where.endswith(line)
    assert ending.notes == "about to go wrong"


def test_fault_identifies_the_second_blackbox(tmp_path):
    source = """
        class Two(Generator):
            def start(self, turn):
                self.first, self.second = turn.blackbox("km"), turn.blackbox(Wrong)
            def step(self, turn):
                return self.first.propose()
    """
    game = Game(build_scenario(generator=write_plugin(tmp_path, make_faulty_source("1 / 0"), source)("Two")))
    (chunk,) = play_chunks(game)
    assert game.ending.player == "black box 2 (Wrong)"
    assert "chain" in chunk.annotations["blackbox"].get_state(4)


@pytest.mark.parametrize(
    ("statement", "data", "message"),
    [
        ("self.move = 7", {}, "7 is not in the target"),
        ("self.move = 2", {"alpha": 0.5}, "withholds"),
        ("self.move = 50", {"omit": [50]}, "data.omit"),
        ("self.move = 'a'", {}, "not a string"),
        ("self.move = 1 / 0", {}, "ZeroDivisionError"),
    ],
)
def test_adversary_fault_names_round_and_line(tmp_path, statement, data, message):
    kind = write_plugin(tmp_path, make_faulty_source(statement, base="Adversary"))("Wrong")
    ending = play_to_ending(build_scenario(adversary=kind, target=2, data=data))
    assert (ending.kind, ending.round, ending.player, ending.revealed) == ("fault", 5, "adversary", None)
    assert message in ending.message and "self.move" in ending.where


FAMILY_FAULTS = {
    "in scoring": ("def rank(self, x):\n        return x // self.n + 0 // (x - 21)", 20, "0 // (x - 21)"),
    "in a step": (
        "def __contains__(self, x):\n        return x % self.n == 0 // (x - 21)",
        20,
        "0 // (x - 21)",
    ),
    "finite": ("def __iter__(self):\n        return iter(range(self.n, 21, self.n))", 20, "__iter__(self):"),
    "unordered": ("def __iter__(self):\n        yield from [*range(1, 21), 3]", 20, "__iter__(self):"),
    "no subset test": ("is_subset = Language.is_subset", 2, "(Multiple):"),
}


@pytest.mark.parametrize("chunk_rounds", [7, 1000])
@pytest.mark.parametrize("fault", FAMILY_FAULTS)
def test_family_fault_names_round_and_line(tmp_path, fault, chunk_rounds):
    method, t, line = FAMILY_FAULTS[fault]
    source = f"class Broken(Multiple):\n    {method}\nclass Mine(Multiples):\n    member = Broken\n"
    if "__iter__" in method:  # the spot checks before round 1 would find the error at position 2
        source += "    size = 1\n"
    ending = play_to_ending(
        build_scenario(family=write_plugin(tmp_path, MULTIPLES_SOURCE, source)("Mine")),
        chunk_rounds=chunk_rounds,
    )
    assert (ending.kind, ending.round, ending.player) == ("fault", t, "family")
    assert ending.where.endswith(line)


def test_transient_family_fault_preserves_earlier_rounds(tmp_path):
    source = """
        class Flaky(Multiple):
            calls = 0
            def rank(self, x):
                self.calls += 1
                assert self.calls != 40
                return x // self.n
        class Mine(Multiples):
            member = Flaky
    """
    ending = play_to_ending(build_scenario(family=write_plugin(tmp_path, MULTIPLES_SOURCE, source)("Mine")))
    assert ending.player == "family" and ending.round >= 20


def test_fault_in_a_generator_defined_language_is_attributed_to_the_generator(tmp_path):
    kind = write_plugin(tmp_path, MULTIPLES_SOURCE, make_faulty_source("5 in Multiple(0)"))("Wrong")
    assert play_to_ending(build_scenario(generator=kind)).player == "generator"


def test_deadline_that_decreases_late_is_a_scenario_fault(monkeypatch):
    monkeypatch.setattr("timelygen.engine.profiles.deadline.MAX_PREVALIDATED_BLOCKS", 1)
    falling = "i + 100 * max(0, 1 - max(i - 9000, 9000 - i))"
    ending = play_to_ending(build_scenario(rounds=20_000, deadline=falling))
    assert ending.player == "scenario" and "non-decreasing" in ending.message and ending.round > 8000


@pytest.mark.parametrize(("generator", "role"), [("km", "generator"), ("sbg", "black box (km)")])
def test_fault_in_a_batch_preserves_earlier_rounds(monkeypatch, generator, role):
    blackbox = {"kind": "sbg", "blackbox": "km"}
    game = build_scenario(generator=blackbox if generator == "sbg" else "km", rounds=1000)
    expected, update_focus = play_columns(game), KM.update_focus
    monkeypatch.setattr(KM, "update_focus", lambda self: update_focus(self) or 1 / (self.state.round - 77))
    batched = Game(game)
    (chunk,) = play_chunks(batched)
    assert (batched.ending.round, batched.ending.player) == (77, role)
    assert chunk["output"].tolist() == expected["output"][:76]


@pytest.mark.parametrize("error_type", [KeyboardInterrupt, WatchdogTimeout])
def test_interrupt_before_the_proposals_are_stored_leaves_only_correct_rounds(monkeypatch, error_type):
    scenario = build_scenario({"kind": "blocks", "twin": True}, "chain", "sbg", target=1, rounds=30_000)
    expected, store_moves = play_columns(scenario), ProposalCopier.store_moves

    def store_or_interrupt(copier):
        if game.round > 10_000:
            raise error_type
        store_moves(copier)

    monkeypatch.setattr(ProposalCopier, "store_moves", store_or_interrupt)
    monkeypatch.setattr("timelygen.engine.game.game.CHUNK_SECONDS", 1000)
    game = Game(scenario)
    if error_type is KeyboardInterrupt:
        with pytest.raises(KeyboardInterrupt):
            play_chunks(game)
        chunks = [game.collect_chunk()]
    else:
        chunks = play_chunks(game)
    outputs = decode_columns(chunks)["output"]
    assert game.ending.round == game.round + 1
    assert outputs == expected["output"][: game.round]


@pytest.mark.parametrize("generator", ["km", "sbg"])
def test_cursor_fault_in_a_stable_interval_preserves_earlier_rounds(monkeypatch, generator):
    def iter_numbers():
        yield from range(1, 700)
        raise MemoryError

    failing = SimpleNamespace(iter_runs=lambda rank: [iter_numbers()])
    monkeypatch.setattr(focused, "Cursor", lambda used, language: Cursor(used, failing))

    def count_rounds(**options):
        game = Game(build_scenario(generator=generator, rounds=1000), **options)
        return sum(chunk.round_count for chunk in play_chunks(game)), game.ending.round

    assert count_rounds() == count_rounds(use_batching=False) == (698, 699)


@pytest.mark.parametrize(
    ("statement", "line"),
    [
        ("await asyncio.sleep(60)", "await asyncio.sleep(60)"),
        ("await asyncio.gather(asyncio.sleep(60))", "await asyncio.gather(asyncio.sleep(60))"),
        ("await ignore_cancellation()", "return self.move"),
    ],
)
@pytest.mark.parametrize("role", ["generator", "adversary"])
def test_async_step_times_out(tmp_path, statement, line, role):
    ignore_cancellation = """
        async def ignore_cancellation():
            try:
                await asyncio.sleep(60)
            except asyncio.CancelledError:
                pass
    """
    kind = write_plugin(
        tmp_path, ignore_cancellation, make_faulty_source(statement, base=role.title(), kind="async def")
    )("Wrong")
    ending = play_to_ending(build_scenario(timeout=0.01, **{role: kind}))
    assert (ending.round, ending.player) == (5, role)
    assert "timeout = 0.01 s" in ending.message and ending.where.endswith(line)


def test_timeout_error_of_a_step_is_an_ordinary_fault(tmp_path):
    statement = "await asyncio.wait_for(asyncio.sleep(60), 0)"
    ending = play_to_ending(
        build_scenario(
            generator=write_plugin(tmp_path, make_faulty_source(statement, kind="async def"))("Wrong")
        )
    )
    assert ending.message == "TimeoutError" and ending.where.endswith(statement)


def test_quitting_the_debugger_is_an_interruption():
    def quit_debugger(step, turn):
        stepped.append(step.__self__)
        raise bdb.BdbQuit

    game, stepped = Game(build_scenario(generator="sbg", rounds=2000)), []
    game.step_hooks[1500] = quit_debugger
    assert sum(chunk.round_count for chunk in play_chunks(game)) == 1499
    assert (game.ending.kind, game.ending.round, game.error) == ("interrupted", 1500, None)
    assert stepped == [game.generators.main.generator]


def test_keyboard_interrupt_finalizes_the_trace(tmp_path):
    kind = write_plugin(tmp_path, make_faulty_source("raise KeyboardInterrupt"))("Wrong")
    with pytest.raises(KeyboardInterrupt):
        record_trace(build_scenario(generator={"kind": "sbg", "blackbox": kind}), tmp_path / "t.tgtrace")
    with Trace(tmp_path / "t.tgtrace") as trace:
        assert (trace.rounds, trace.ending.kind) == (4, "interrupted")


@pytest.mark.parametrize("suppresses_cancellation", [False, True])
async def test_cancellation_in_an_async_step_finalizes_the_trace(tmp_path, suppresses_cancellation):
    waiting = asyncio.Event()

    class Waits(Generator):
        async def step(self, turn):
            if turn.round == 5:
                waiting.set()
                try:
                    await asyncio.sleep(60)
                except asyncio.CancelledError:
                    if not suppresses_cancellation:
                        raise
            return turn.first_unused(turn.family[1])

    task = asyncio.create_task(record(build_scenario(generator=Waits), tmp_path / "t.tgtrace"))
    await waiting.wait()
    task.cancel()
    with pytest.raises(asyncio.CancelledError):
        await task
    with Trace(tmp_path / "t.tgtrace") as trace:
        assert (trace.rounds, trace.ending.kind) == (4, "interrupted")


async def test_cancellation_between_chunks_is_not_a_fault(tmp_path):
    """Ctrl-C can cancel the task at any point, such as while it writes a chunk."""
    kind = write_plugin(tmp_path, make_faulty_source("await asyncio.sleep(0)", kind="async def"))("Wrong")
    game = Game(build_scenario(generator=kind), chunk_rounds=4)
    task = asyncio.create_task(record(game, tmp_path / "t.tgtrace", progress=lambda _: task.cancel()))
    with pytest.raises(asyncio.CancelledError):
        await task
    assert (game.ending.kind, game.round) == ("interrupted", 4)


@pytest.mark.parametrize("adversary", ["ordered", "greedy"])
async def test_cancellation_between_slices_records_every_round(tmp_path, adversary):
    game = Game(build_scenario(adversary=adversary, generator="sbg", rounds=10**9))
    task = asyncio.create_task(record(game, tmp_path / "t.tgtrace"))
    while game.round < 100:
        await asyncio.sleep(0)
    task.cancel()
    played = game.round
    with pytest.raises(asyncio.CancelledError):
        await task
    with Trace(tmp_path / "t.tgtrace") as trace:
        assert trace.rounds == game.round == played


async def test_iteration_and_play_raise_after_a_fault(tmp_path):
    game = build_scenario(generator=write_plugin(tmp_path, make_faulty_source("1 / 0"))("Wrong"))
    rounds = []
    with pytest.raises(RuleBroken, match=r"round 5: the generator failed: ZeroDivisionError.*mine.py"):
        async for played in Game(game):
            rounds.append(played.round)
    assert rounds == [1, 2, 3, 4]
    with pytest.raises(RuleBroken) as caught:
        await play(game)
    assert isinstance(caught.value.__cause__, ZeroDivisionError)


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("def start(self, turn): 1 / 0", r"could not start: ZeroDivisionError.*mine.py:4"),
        ("def start(self, turn): turn.revealed", r"before round 1.*mine.py:4"),
        ("def start(self, turn): turn.blackbox('km').propose()", r"before round 1.*mine.py:4"),
        ("def start(self, turn): turn.blackbox({})", "a table with a kind"),
        ("def start(self, turn): turn.blackbox(Mine)", "at most 16 black boxes"),
        ("def start(self, turn): raise InputError('numbers only')", "^numbers only$"),
        ("async def start(self, turn): pass", "may not be async"),
        ("def __init__(self, depth): pass", "requires the option 'depth'"),
        ("guarantee = 'consistant'", "did you mean 'consistent'"),
        ("covers = 'total'", "must be a tuple"),
        ("def step(self turn): pass", r"SyntaxError.*mine.py:4"),
    ],
)
def test_fault_before_round_one_raises_input_error(tmp_path, body, message):
    kind = write_plugin(tmp_path, f"class Mine(Generator):\n    {body}\n")("Mine")
    with pytest.raises(InputError, match=message):
        Game(build_scenario(generator=kind))
