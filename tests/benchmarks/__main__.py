"""The benchmarks. Run `python -m benchmarks --help` in the tests directory."""

import argparse
import contextlib
import tempfile

from . import baselines, commands, debugger, detection, players, scaling, targets, viewer
from .harness import BenchmarkContext

SECTIONS = {
    "targets": targets.run_benchmarks,
    "baselines": baselines.run_benchmarks,
    "commands": commands.run_benchmarks,
    "viewer": viewer.run_benchmarks,
    "debugger": debugger.run_benchmarks,
    "players": players.run_benchmarks,
    "defects": detection.run_defect_benchmarks,
    "false-alarms": detection.run_false_alarm_benchmarks,
    "scaling": scaling.run_benchmarks,
    "studies": commands.run_study_benchmarks,
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        prog="python -m benchmarks", description="Measure timelygen and the baseline libraries."
    )
    parser.add_argument(
        "sections", nargs="*", metavar="SECTION", help=f"any of {', '.join(SECTIONS)}; default all"
    )
    parser.add_argument(
        "--baseline-python", metavar="PATH", help="an interpreter with axelrod, mcap and toolong"
    )
    parser.add_argument(
        "--long-rounds", type=float, default=1e8, help="rounds of the viewer's long trace (default 1e8)"
    )
    parser.add_argument(
        "--scale",
        type=float,
        default=1,
        help="multiplies the sizes in targets, baselines, commands and players (default 1)",
    )
    parser.add_argument("--seed", type=int, help="seed of the games and their parameters (default: random)")
    parser.add_argument(
        "--trace-directory", metavar="PATH", help="store the traces here, and reuse existing ones"
    )
    options = parser.parse_args()
    with (
        tempfile.TemporaryDirectory() as temporary_directory,
        contextlib.chdir(options.trace_directory or temporary_directory),
    ):
        context = BenchmarkContext(
            options.baseline_python, int(options.long_rounds), options.seed, options.scale
        )
        for section in options.sections or SECTIONS:
            print(f"\n## {section}")
            SECTIONS[section](context)
