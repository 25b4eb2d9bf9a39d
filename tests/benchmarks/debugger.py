"""The debugger on a plug-in's run of 10^6 rounds."""

import asyncio
import random
import statistics
import time
from contextlib import closing
from pathlib import Path

from support.pty_terminal import PseudoTerminal
from timelygen.engine import make_scenario
from timelygen.engine.scenarios.forks import fork
from timelygen.replays import record
from timelygen.replays.debugging.debugger import Debugger

from .harness import EXECUTABLE, print_measurement
from .viewer import HEIGHT, WIDTH, time_until_output

ROUND_COUNT = 10**6
SEEK_COUNT = 20
PLUGIN_SOURCE = """
from math import gcd

from timelygen.engine import Generator


class Divisor(Generator):
    def start(self, turn):
        self.divisor, self.seen = 0, []

    def step(self, turn):
        self.seen.append(turn.revealed)
        self.divisor = gcd(self.divisor, turn.revealed)
        guess = turn.family[self.divisor]
        return turn.first_unused(guess)
"""


async def time_coroutine(coroutine):
    start = time.perf_counter()
    await coroutine
    return time.perf_counter() - start


async def record_fork(debugger, path):
    scenario = fork(debugger.trace.scenario, ROUND_COUNT - 100, adversary="greedy")
    recorder = await debugger.record_variant(scenario, path, ROUND_COUNT - 101)
    while recorder.is_running:
        await asyncio.sleep(0.01)
    with await recorder.wait_for_trace() as variant:
        assert variant.complete, variant.status
    recorder.stop_recording()
    path.unlink()


async def measure_debugger(seed):
    Path("divisor.py").write_text(PLUGIN_SOURCE)
    players = {"adversary": "ordered", "generator": "divisor.py:Divisor"}
    scenario = make_scenario({"rounds": ROUND_COUNT, "family": "multiples", "target": 3, **players})
    with await record(scenario, "divisor.tgtrace", force=True) as trace, Debugger(trace, True) as debugger:
        seconds = await time_coroutine(debugger.build_checkpoints())
        count, megabytes = len(debugger.checkpoints.rounds), debugger.checkpoints.measure_memory() / 1e6
        print_measurement(
            "build the checkpoints", f"{seconds:.1f} s, {count} processes, {megabytes:.0f} MB (PSS)"
        )
        rounds = random.Random(seed).sample(range(1, ROUND_COUNT + 1), SEEK_COUNT)
        durations = [await time_coroutine(debugger.trace_round(t)) for t in rounds]
        print_measurement("the lines of a random round", format_durations(durations))
        execution = await debugger.trace_round(rounds[-1])
        for label, coroutine in {
            "evaluate an expression": debugger.evaluate_expression(execution, 1, "len(self.seen)"),
            "record a fork near the last round": record_fork(debugger, Path("divisor-fork.tgtrace")),
            "watch an expression in every round": debugger.watch_expression("guess"),
        }.items():
            print_measurement(label, f"{await time_coroutine(coroutine):.3f} s")


def format_durations(durations):
    return f"median {1000 * statistics.median(durations):.0f} ms, max {1000 * max(durations):.0f} ms"


def measure_code_view(seed):
    """Time from a key press until the terminal has received the source panel's new position."""

    def get_pattern(t, line_number):
        return f"round {t:,} · {line_number} of 4 lines".encode()

    command = [
        EXECUTABLE,
        "play",
        "divisor.tgtrace",
        "--view",
        "code",
        "--allow-code",
        "--at",
        str(ROUND_COUNT),
    ]
    seek_durations, step_durations = [], []
    with closing(PseudoTerminal(command, WIDTH, HEIGHT)) as terminal:
        seconds = time_until_output(terminal, get_pattern(ROUND_COUNT, 4))
        print_measurement("Code view, from the launch to the last round", f"{seconds:.1f} s")
        for t in random.Random(seed).sample(range(1, ROUND_COUNT), SEEK_COUNT):
            time_until_output(terminal, b"Go to", "g")
            time_until_output(terminal, str(t).encode(), str(t))
            seek_durations.append(time_until_output(terminal, get_pattern(t, 4), "\r"))
            for key, line_number in [("\x1b[A", 3), ("\x1b[A", 2), ("\x1b[B", 3)]:
                step_durations.append(time_until_output(terminal, get_pattern(t, line_number), key))
    print_measurement("Code view, go to a random round (target 300 ms)", format_durations(seek_durations))
    print_measurement("Code view, step a line (target 33 ms)", format_durations(step_durations))


def run_benchmarks(context):
    asyncio.run(measure_debugger(context.seed))
    measure_code_view(context.seed)
