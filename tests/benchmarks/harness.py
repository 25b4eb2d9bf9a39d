"""Timing functions and the context that all benchmarks use."""

import asyncio
import contextlib
import math
import os
import random
import statistics
import subprocess
import sys
import time
from functools import cache, cached_property
from pathlib import Path
from typing import NamedTuple

from timelygen.engine import Game
from timelygen.replays import record

EXECUTABLE = str(Path(sys.executable).with_name("timelygen"))
FLAGSHIP = "sparse-hallucination"
RECORDING_PATH = f"{os.getpid()}.tgtrace"
AXELROD_SCRIPT = """
import sys, time, axelrod
for _ in sys.stdin:
    match = axelrod.Match((axelrod.TitForTat(), axelrod.Random()), turns=10**5)
    start = time.perf_counter()
    match.play()
    print(10**5 / (time.perf_counter() - start), flush=True)
"""
RESOURCE_USAGE_SCRIPT = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024)
"""


class ResourceUsage(NamedTuple):
    seconds: float
    megabytes: float

    def __str__(self):
        return f"{self.seconds:.2f} s, {self.megabytes:.0f} MB"


def print_measurement(label, value):
    print(f"{label:<64} {value}", flush=True)


def time_command(*arguments, repeat_count=1, allowed_exit_codes=(0,)):
    """Return the median seconds of `repeat_count` runs of timelygen with `arguments`."""
    durations = []
    for _ in range(repeat_count):
        start = time.perf_counter()
        process = subprocess.run(
            [EXECUTABLE, *map(str, arguments)], stdout=subprocess.DEVNULL, stderr=subprocess.PIPE
        )
        durations.append(time.perf_counter() - start)
        assert process.returncode in allowed_exit_codes, process.stderr.decode()
    return statistics.median(durations)


def measure_command(*arguments):
    """Return the time and peak memory of timelygen with `arguments`.

    An intermediate process starts it, because a child inherits its parent's peak RSS.
    """
    process = subprocess.run(
        [sys.executable, "-c", RESOURCE_USAGE_SCRIPT, EXECUTABLE, *map(str, arguments)], capture_output=True
    )
    assert process.returncode == 0, process.stderr.decode()
    return ResourceUsage(*map(float, process.stdout.split()))


def time_recording(scenario):
    """Return the seconds that `record` takes to play, score and write `scenario`."""
    start = time.perf_counter()
    with asyncio.run(record(scenario, RECORDING_PATH, force=True)) as trace:
        assert trace.complete, trace.status
        return time.perf_counter() - start


class TimedRun(NamedTuple):
    round_count: int
    seconds: float
    has_reached_limit: bool

    @property
    def rate(self):
        return self.round_count / self.seconds


def record_with_timeout(scenario, timeout):
    """Record `scenario` until it finishes, reaches a limit or has run for `timeout` seconds.

    The time excludes the construction of the game.
    """

    async def record_game():
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(timeout):
                (await record(game, RECORDING_PATH, force=True)).close()

    game = Game(scenario)
    start = time.perf_counter()
    asyncio.run(record_game())
    seconds = time.perf_counter() - start
    if game.ending and game.ending.kind == "fault":
        print(f"FAULT: {game.ending} in {scenario}", flush=True)
    return TimedRun(game.round, seconds, bool(game.ending and game.ending.kind == "limit"))


class BenchmarkContext:
    def __init__(self, baseline_python, long_round_count, seed, scale):
        self.baseline_python, self.long_round_count, self.scale = baseline_python, long_round_count, scale
        self.seed = random.randrange(10**6) if seed is None else seed
        print(f"seed {self.seed}, Python {sys.version.split()[0]}, {os.cpu_count()} cores")

    def scale_count(self, count):
        return max(1, round(count * self.scale))

    def run_baseline(self, script):
        return float(subprocess.check_output([self.baseline_python, "-c", script]))

    @cached_property
    def _axelrod_process(self):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        return subprocess.Popen([self.baseline_python, "-c", AXELROD_SCRIPT], text=True, **pipes)

    def measure_axelrod(self):
        """Return Axelrod's current rounds per second, which vary with the machine's load."""
        if not self.baseline_python:
            return math.nan
        print(file=self._axelrod_process.stdin, flush=True)
        return float(self._axelrod_process.stdout.readline())

    def measure_throughput(self, run_timed, repeat_count=1):
        """Format the rounds per second that `run_timed` returns, and their ratio to Axelrod's.

        Axelrod plays a match before and after each call, and the ratio is of the two medians.
        """
        baseline_rates, rates = [self.measure_axelrod()], []
        for _ in range(repeat_count):
            rates.append(run_timed())
            baseline_rates.append(self.measure_axelrod())
        rate, baseline_rate = statistics.median(rates), statistics.median(baseline_rates)
        ratio = (
            f", {rate / baseline_rate:.2f}× Axelrod's {baseline_rate:,.0f}" if self.baseline_python else ""
        )
        return f"{rate:,.0f} rounds/s{ratio}"

    def measure_recording(self, scenario, repeat_count):
        """Format the throughput of `record` on `scenario`, after a short run that imports its modules."""
        record_with_timeout(scenario, 0.01)
        return self.measure_throughput(lambda: scenario.rounds / time_recording(scenario), repeat_count)

    def get_flagship_trace(self, round_count):
        """Return the path of a flagship trace of `round_count` rounds, recording it on first use."""
        path = Path(f"flagship-{round_count}.tgtrace")
        if not path.exists():
            get_usage = cache(
                lambda: measure_command(
                    "run", FLAGSHIP, "--rounds", round_count, "--seed", self.seed, "-o", path
                )
            )
            throughput = self.measure_throughput(lambda: round_count / get_usage().seconds)
            print_measurement(f"run, flagship, {round_count:,} rounds", f"{get_usage()}, {throughput}")
        return path
