"""The debugger, against direct runs of the same plug-ins."""

import asyncio
import json
import random
import signal
import subprocess
import sys
import time
from pathlib import Path
from textwrap import dedent, indent

import psutil
import pytest

from support.replay_plugins import HANGING_BODY, is_alive, read_hanging_pid
from support.scenario_factories import build_scenario, decode_columns
from timelygen.engine import Game
from timelygen.engine.common.errors import InputError
from timelygen.engine.scenarios.forks import fork
from timelygen.engine.scenarios.typed_moves import append_moves
from timelygen.engine.strings import create_codec
from timelygen.replays import Trace, record, rescore
from timelygen.replays.debugging import checkpoints
from timelygen.replays.debugging.connection import ForkedRecorder
from timelygen.replays.debugging.debugger import Debugger
from timelygen.replays.debugging.results import DivergenceError, ReplayError
from timelygen.replays.recording.trust import UntrustedCodeError

PLUGIN_TEMPLATE = """\
import asyncio, os, random, sys, time
from timelygen.engine import Generator

class Player(Generator):
    def start(self, turn):
        random.seed(5)
        self.total, self.recent = 0, []
        self.positions = iter(range(10**9))

    def choose(self, turn, count):
        position = 1 + sum(value % 2 for value in self.recent[:count])
        return turn.first_unused(turn.family[position])

    {prefix}def step(self, turn):
{body}
        output = self.choose(turn, 2)
        return output
{definitions}
"""
RANDOM_BODY = """
draw = random.randrange(100) + turn.rng.randrange(100) + next(self.positions)
self.recent = [value + 1 for value in [draw, *self.recent[:3]]]
for value in self.recent:
    if value % 3:
        self.total += value
"""


def write_plugin(body="pass", definitions=""):
    prefix, body = "async " * ("await" in body), indent(dedent(body).strip(), " " * 8)
    Path("player.py").write_text(
        PLUGIN_TEMPLATE.format(prefix=prefix, body=body, definitions=dedent(definitions))
    )


@pytest.fixture
def open_debugger():
    debuggers = []

    async def record_and_open(scenario=None, **settings):
        scenario = scenario or build_scenario(generator="player.py:Player", **settings)
        debuggers.append(Debugger(await record(scenario, f"{len(debuggers)}.tgtrace"), allow_code=True))
        return debuggers[-1]

    yield record_and_open
    for debugger in debuggers:
        debugger.close()
        debugger.trace.close()


def get_source(execution, index):
    return execution.get_source_line(execution.lines[index].location).strip()


async def trace_directly(scenario, rounds):
    """Return the line number and the integer and list variables of each line in `rounds` of one run."""
    game, lines_by_round = Game(scenario), {t: [] for t in rounds}

    def trace_line(frame, event, _):
        if not frame.f_code.co_filename.endswith("player.py"):
            return None
        if event == "line":
            values = dict(frame.f_locals)
            if "self" in values:
                values |= {f"self.{name}": value for name, value in vars(values["self"]).items()}
            texts = {name: repr(value) for name, value in values.items() if type(value) in (int, list)}
            lines_by_round.get(game.round + 1, []).append((frame.f_lineno, texts))
        return trace_line

    previous_trace = sys.gettrace()
    sys.settrace(trace_line)
    try:
        async for _ in game.iter_chunks():
            pass
    finally:
        sys.settrace(previous_trace)
    return {t: lines for t, lines in lines_by_round.items() if t > 1}  # Round 1 includes `start`.


@pytest.mark.parametrize(("seed", "suffix"), [(1, ""), (2, "await asyncio.to_thread(int)")])
async def test_variables_equal_those_of_a_direct_run(open_debugger, seed, suffix):
    write_plugin(RANDOM_BODY + suffix)
    debugger = await open_debugger(rounds=200, seed=seed)
    rounds = random.Random(seed).sample(range(2, 201), 8)
    for t, expected in (await trace_directly(debugger.trace.scenario, rounds)).items():
        execution = await debugger.trace_round(t)
        actual = [
            (
                line.location.line,
                {name: text for name, text in line.variables.items() if text[0] in "[0123456789"},
            )
            for line in execution.lines
        ]
        assert actual == expected
        assert get_source(execution, execution.output_line_index).startswith("return turn.first_unused")
        assert execution.lines[1].changed == ["draw"]


async def test_evaluation_and_watch_leave_the_run_unchanged(open_debugger):
    write_plugin("self.total += 1\nhalf = self.total // 40\nprint(sys.stdin and half)")
    debugger = await open_debugger()
    execution = await debugger.trace_round(50)
    requests = [
        (0, "setattr(self, 'total', -1)"),
        (0, "self.total"),
        (2, "[half for _ in 'ab']"),
        (0, "half"),
        (0, "input()"),
    ]
    results = [await debugger.evaluate_expression(execution, *request) for request in requests]
    assert [result.text for result in results[:3]] == ["None", "49", "[1, 1]"]
    assert [result.is_error for result in results] == [False, False, False, True, True]
    with pytest.raises(ReplayError, match="died"):
        await debugger.evaluate_expression(execution, 0, "os._exit(1)")
    with pytest.raises(InputError, match="expected a Python expression"):
        await debugger.watch_expression("1 +")
    series = await debugger.watch_expression("half")
    assert (series.rounds, series.values, series.get_value(79)) == ([1, 40, 80], [0, 1, 2], 1)
    with pytest.raises(InputError, match="changes the run"):
        await debugger.watch_expression("self.recent.append(1)")
    assert await debugger.trace_round(50) == execution


async def test_edited_code_is_reported_at_the_first_different_round(open_debugger):
    write_plugin()
    debugger = await open_debugger()
    write_plugin("self.recent = [1] * (turn.round >= 30)")
    for t in (60, 30):
        with pytest.raises(DivergenceError, match="leaves the trace in round 30"):
            await debugger.trace_round(t)
    assert (await debugger.trace_round(29)).lines


async def test_fault_has_the_raising_line_after_a_long_loop(open_debugger):
    write_plugin("for index in range(3000 * (turn.round == 7)):\n    self.total += 1\n1 / (7 - turn.round)")
    debugger = await open_debugger()
    execution = await debugger.trace_round(7)
    assert (len(execution.lines), execution.line_count) == (2000, 6002)
    assert "6,002 lines ran" in execution.describe_omission()
    assert get_source(execution, execution.fault.line_index) == "1 / (7 - turn.round)"
    assert execution.fault.traceback[-1].variables["self.total"] == "3000"
    assert (await debugger.evaluate_expression(execution, execution.fault.line_index, "index")).text == "2999"
    write_plugin()
    with Debugger(debugger.trace, True) as fixed, pytest.raises(DivergenceError, match="does not reproduce"):
        await fixed.trace_round(7)


@pytest.mark.parametrize(
    ("repr_body", "expected"),
    [
        ("return 'custom\\x1b'", "custom␛"),
        ("raise ValueError", "Box(count=0)"),
        ("self.count += 1; return 'custom'", "Box(count=0)"),
        ("time.sleep(1000)", "Box(count=0)"),
    ],
)
async def test_custom_repr_is_shown_only_if_harmless(open_debugger, repr_body, expected):
    definitions = f"class Box:\n    def __init__(self): self.count = 0\n    def __repr__(self): {repr_body}"
    write_plugin("box, large = Box(), [10**5000] * 10**5", definitions)
    variables = (await (await open_debugger(rounds=2)).trace_round(2)).lines[-1].variables
    assert variables["box"] == expected
    assert variables["large"].endswith("(length 100,000)")


async def test_builtin_black_box_in_a_rescored_fork(open_debugger):
    scenario = fork(build_scenario(generator="sbg", target=6, rounds=3000), 20, adversary="greedy", seed=4)
    original = await open_debugger(scenario)
    with rescore(original.trace, "rescored.tgtrace", target=2) as trace, Debugger(trace) as debugger:
        execution = await debugger.trace_round(2500)
    assert {Path(path).parent.name for path in execution.sources} == {"generators"}
    assert {line.role for line in execution.lines} == {"black box (patient)", "generator"}
    assert execution.lines[execution.output_line_index].location.function == "SBG.step"


async def test_checkpoints_are_bounded_and_do_not_share_file_offsets(open_debugger, monkeypatch):
    monkeypatch.setattr(checkpoints, "MAX_CHECKPOINTS", 4)
    Path("digits.txt").write_text("".join(random.Random(0).choices("01", k=100)))
    write_plugin("self.recent = list(os.read(FILE, 1))", "FILE = os.open('digits.txt', os.O_RDONLY)")
    debugger = await open_debugger()
    for t in (*range(10, 100, 10), 15, 55):
        assert (await debugger.trace_round(t)).round == t
    assert len(debugger.checkpoints.rounds) == 4


async def test_growing_trace_is_replayed_as_far_as_recorded(open_debugger):
    with await record(Game(build_scenario(), chunk_rounds=50), "whole.tgtrace") as whole:
        data, offset = whole.path.read_bytes(), whole.chunk_offsets[1]
    Path("growing.tgtrace").write_bytes(data[:offset])
    with Trace("growing.tgtrace") as trace, Debugger(trace) as debugger:
        await debugger.build_checkpoints()
        with pytest.raises(InputError, match="no round 80"):
            await debugger.trace_round(80)
        with trace.path.open("ab") as file:
            file.write(data[offset:])
        trace.load_new_records()
        assert (await debugger.trace_round(80)).lines


async def assert_variant_equals_recording(debugger, scenario, shared_round_count, is_reused=True):
    path = Path(f"variant-{len(list(Path().glob('variant-*')))}.tgtrace")
    recorder = await debugger.record_variant(scenario, path, shared_round_count)
    while recorder.is_running:
        await asyncio.sleep(0.01)
    assert isinstance(recorder, ForkedRecorder) == is_reused
    with (
        await recorder.wait_for_trace() as actual,
        await record(scenario, "expected.tgtrace", force=True) as expected,
    ):
        recorder.stop_recording()
        assert (actual.header, actual.ending) == (expected.header, expected.ending)
        assert decode_columns(list(actual.iter_chunks())) == decode_columns(list(expected.iter_chunks()))
        assert actual.summary() == expected.summary()
        for t in range(1, actual.rounds + 1):
            for role, annotations in expected.get_chunk_at(t).annotations.items():
                copy = actual.get_chunk_at(t).annotations[role]
                assert (copy.get_state(t), copy.get_note(t)) == (
                    annotations.get_state(t),
                    annotations.get_note(t),
                )


async def test_forks_equal_recordings_from_round_1(open_debugger):
    scenario = build_scenario("blocks", "chain", "sbg", rounds=600, target="L^∞", deadline="i^2")
    debugger = await open_debugger(fork(scenario, 300, adversary="ordered"))
    scenario = debugger.trace.scenario
    for t, changes in [(200, {"seed": 9}), (400, {"adversary": "chain"}), (2, {"adversary": "greedy"})]:
        await assert_variant_equals_recording(debugger, fork(scenario, t, **changes), t - 1)
    await assert_variant_equals_recording(debugger, fork(scenario, 50, seed=9), 100, is_reused=False)


async def test_fork_never_continues_a_checkpoint_with_planned_reveals(open_debugger, monkeypatch):
    write_plugin("time.sleep(0.004)")
    monkeypatch.setattr(checkpoints, "MIN_SPACING_SECONDS", 0.005)
    debugger = await open_debugger(adversary="ordered", rounds=120)
    await debugger.build_checkpoints()
    process = next(p for p in debugger.checkpoints._list_processes() if p.planned_round > p.round)
    scenario = fork(debugger.trace.scenario, process.round + 1, adversary="greedy")
    await assert_variant_equals_recording(debugger, scenario, process.round)
    process.planned_round = process.round  # Now the store selects it, and the process itself must refuse.
    await assert_variant_equals_recording(debugger, scenario, process.round, is_reused=False)


@pytest.mark.parametrize("role", ["adversary", "generator", "fork"])
async def test_typed_moves_equal_recordings_from_round_1(open_debugger, role):
    human = {"kind": "person", "strings": [500, 600]}
    scenario = (
        fork(build_scenario(), 10, adversary=human) if role == "fork" else build_scenario(**{role: human})
    )
    debugger = await open_debugger(scenario)
    trace = debugger.trace
    await assert_variant_equals_recording(
        debugger,
        append_moves(trace.scenario, trace.ending, ["700"], create_codec(trace.header.strings)),
        trace.rounds,
    )


async def test_plugin_requires_consent(open_debugger):
    write_plugin()
    trace = (await open_debugger()).trace
    with pytest.raises(UntrustedCodeError):
        Debugger(trace)


async def wait_until(condition):
    end_time = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < end_time
        await asyncio.sleep(0.02)


async def wait_for_hanging_process():
    await wait_until(read_hanging_pid)
    return psutil.Process(read_hanging_pid())


async def test_cancellation_kills_a_hanging_step(open_debugger):
    write_plugin()
    debugger = await open_debugger()
    write_plugin(HANGING_BODY)
    task = asyncio.create_task(debugger.build_checkpoints())
    process = await wait_for_hanging_process()
    task.cancel()
    await wait_until(lambda: not is_alive(process))
    assert (await debugger.trace_round(19)).lines


def build_info_command(*options):
    return [
        sys.executable,
        "-m",
        "timelygen.tui",
        "info",
        "0.tgtrace",
        "--view",
        "code",
        "--allow-code",
        *options,
    ]


@pytest.mark.parametrize("signal_number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
async def test_no_process_outlives_the_client(open_debugger, signal_number):
    write_plugin()
    await open_debugger()
    write_plugin(HANGING_BODY)
    with subprocess.Popen(build_info_command()) as client:
        hanging_process = await wait_for_hanging_process()
        processes = psutil.Process(client.pid).children(recursive=True)
        client.send_signal(signal_number)
    assert hanging_process in processes
    await wait_until(lambda: not any(map(is_alive, processes)))


async def test_info_prints_the_lines_of_a_fault(open_debugger):
    write_plugin("print('noise')\n1 / (3 - turn.round)")
    await open_debugger()
    lines = json.loads(subprocess.check_output(build_info_command("--json", "--at", "3")))["lines"]
    assert [(line["line"], line["function"], line["raised"]) for line in lines] == [
        (15, "step", False),
        (16, "step", True),
    ]
    assert lines[0]["variables"]["self.total"] == "0"
    assert "1 / (3 - turn.round)  ← failed" in subprocess.check_output(
        build_info_command("--at", "3"), text=True
    )


async def test_rejected_output_is_attributed_to_the_return_line(open_debugger):
    write_plugin("if turn.round == 4:\n    return turn.revealed")
    execution = await (await open_debugger()).trace_round(4)
    assert get_source(execution, execution.fault.line_index) == "return turn.revealed"
    assert (execution.fault.traceback, execution.output_line_index) == ([], None)


async def test_checkpoints_are_evicted_above_the_memory_limit(open_debugger, monkeypatch):
    monkeypatch.setattr(checkpoints, "MAX_MEMORY_BYTES", 1)
    debugger = await open_debugger(build_scenario())
    for t in (20, 40, 60):
        await debugger.trace_round(t)
    await debugger.build_checkpoints()
    if not debugger.checkpoints.measure_memory():
        pytest.skip("the system does not report the proportional set size")
    assert debugger.checkpoints.rounds == [0, 100]
