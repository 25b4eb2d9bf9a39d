"""How many planted defects `check` finds, and whether it accuses a correct generator."""

import json
import subprocess
import tempfile
from collections import Counter

from support import planted_defects
from timelygen.engine import Generator
from timelygen.engine.scenarios.registry import GENERATORS, is_interactive

from .harness import EXECUTABLE, print_measurement

SEED_COUNT = 10


def run_check(generator, *arguments):
    """Return the entries of a check by game. It runs in a new directory, without kept counterexamples."""
    with tempfile.TemporaryDirectory() as directory:
        command = [EXECUTABLE, "check", generator, "--json", *map(str, arguments)]
        process = subprocess.run(command, cwd=directory, capture_output=True, text=True)
    assert process.returncode in (0, 1), process.stderr
    return {game["game"]: game for game in json.loads(process.stdout)["games"]}


def run_defect_benchmarks(context):
    for name, cls in vars(planted_defects).items():
        if (
            isinstance(cls, type)
            and issubclass(cls, Generator)
            and cls.__module__ == planted_defects.__name__
        ):
            games = run_check(f"{planted_defects.__file__}:{name}", "--seed", context.seed)
            search = games.pop("search")
            failure_count = sum(game["outcome"] == "fail" for game in games.values())
            summary = f"{failure_count} fixed games fail; search: {search['outcome']}"
            print_measurement(name, "; ".join([summary, *search["explanation"][:1]]))


def run_false_alarm_benchmarks(context):
    for kind in GENERATORS:
        if not is_interactive(kind):
            checks = [run_check(kind, "--seed", context.seed + offset) for offset in range(SEED_COUNT)]
            outcomes = Counter(game["outcome"] for games in checks for game in games.values())
            print_measurement(f"check {kind}, {SEED_COUNT} seeds", dict(outcomes))
