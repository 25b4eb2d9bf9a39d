"""The duration of each command, on small and large inputs."""

import time
from contextlib import chdir
from statistics import median
from tempfile import TemporaryDirectory

from timelygen.engine import STUDIES
from timelygen.engine.checks.guarantees import MIN_ROUNDS
from timelygen.replays import Trace
from timelygen.replays.export.workbook import MAX_ROUND_COUNT
from timelygen.tui.cli.exporters import EXPORTERS
from timelygen.tui.viewer.model.views import VIEW_NAMES

from . import plugins
from .harness import FLAGSHIP, measure_command, print_measurement, time_command

SHORT_ROUNDS, MEDIUM_ROUNDS, LONG_ROUNDS = 10**4, 10**6, 10**7
WORKBOOK_ROUNDS = 10**5


def run_benchmarks(context):
    for command in (["--help"], ["run", "--help"], ["list"], ["profile", FLAGSHIP]):
        seconds = time_command(*command, repeat_count=min(9, context.scale_count(5)))
        print_measurement(" ".join(command), f"{seconds:.3f} s")
    measure_seeks(context, [context.scale_count(count) for count in (SHORT_ROUNDS, LONG_ROUNDS)])
    for round_count in (SHORT_ROUNDS, MEDIUM_ROUNDS):
        measure_trace_commands(context, context.scale_count(round_count))
    for round_count in (SHORT_ROUNDS, 10 * SHORT_ROUNDS):
        measure_suites(context, max(MIN_ROUNDS, context.scale_count(round_count)))


def measure_seeks(context, round_counts):
    seek_count = min(15, context.scale_count(9))
    duration_pairs = [
        [
            time_command("info", context.get_flagship_trace(count), "--at", count * k // (seek_count + 1))
            for count in round_counts
        ]
        for k in range(1, seek_count + 1)
    ]
    short_seconds, long_seconds = map(median, zip(*duration_pairs, strict=True))
    measurements = f"{short_seconds:.3f} s, {long_seconds:.3f} s: {long_seconds / short_seconds:.2f}×"
    print_measurement("info --at, {:,} and {:,} rounds".format(*round_counts), measurements)


def measure_trace_commands(context, round_count):
    path = context.get_flagship_trace(round_count)
    commands = {
        "info --target": ["info", path, "--target", "L^3"],
        **{f"info --view {view}": ["info", path, "--view", view] for view in VIEW_NAMES},
        **{f"export {kind}": ["export", path, "-o", f"out.{kind}", "--force"] for kind in EXPORTERS},
        "export csv --state": ["export", path, "--format", "csv", "--state"],
        "verify": ["verify", path],
        "diff": ["diff", path, path],
    }
    last_row = min(context.scale_count(WORKBOOK_ROUNDS), MAX_ROUND_COUNT)
    if last_row < round_count:
        commands[f"export xlsx --to {last_row}"] = [*commands.pop("export xlsx"), "--to", last_row]
    for name, arguments in commands.items():
        print_measurement(f"{name}, {round_count:,} rounds", measure_command(*arguments))
    with Trace(path) as trace:
        start = time.perf_counter()
        trace.column("verdict")
        print_measurement(f"Trace.column, {round_count:,} rounds", f"{time.perf_counter() - start:.3f} s")


def measure_suites(context, round_count):
    """Time `check` and `compare`. A check that fails exits with 1."""
    options = ["--rounds", round_count]
    for generator in ("sbg", f"{plugins.__file__}:Eager"):
        with TemporaryDirectory() as directory, chdir(directory):  # A saved game would replace the search.
            command = ["check", generator, "--seed", context.seed, "--seconds", 600, *options]
            seconds = time_command(*command, allowed_exit_codes=(0, 1))
        print_measurement(f"check {generator.rpartition(':')[2]}, {round_count:,} rounds", f"{seconds:.1f} s")
    usage = measure_command("compare", "km", "patient", "sbg", "probing", *options)
    print_measurement(f"compare, four generators, {round_count:,} rounds", usage)


def run_study_benchmarks(context):
    for name in STUDIES:
        print_measurement(f"study {name}", f"{time_command('study', name):.1f} s")
    sweep = ["sweep", FLAGSHIP, "--seeds", 16, "--set", "rounds=1e7", "--force", "-o", "sweep.csv", "--jobs"]
    duration_pairs = [(time_command(*sweep, 1), time_command(*sweep, 2)) for _ in range(3)]
    measurements = (
        f"{serial:.1f} s, {parallel:.1f} s: {serial / parallel:.2f}×" for serial, parallel in duration_pairs
    )
    print_measurement("sweep, one job and two", "; ".join(measurements))
