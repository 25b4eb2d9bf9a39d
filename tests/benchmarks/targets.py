"""The games and exports that have a speed target, and every gallery scenario."""

from random import Random
from statistics import median

from timelygen.engine import make_scenario
from timelygen.replays import gallery

from .families import SET_FAMILIES, draw_regex_family
from .harness import FLAGSHIP, print_measurement, time_command
from .plugins import Eager

GALLERY_TARGETS = {FLAGSHIP: 10, "contamination": 2, "greedy-half": 3}
"""Multiples of Axelrod's rounds per second. The target of every other gallery scenario is 1."""
EXPORT_TARGET = 1.5
"""The maximum time of `export`, as a multiple of the time of `run`."""
ROUND_COUNT, REPEAT_COUNT = 10**5, 3
MIN_STEADY_ROUNDS = 5000
"""A shorter scenario is mostly set-up, so it is also measured at ROUND_COUNT."""


def iter_games(rng):
    """Yield the label, the target and the scenario of each game."""
    for name in gallery.list_names():
        scenario = gallery.load(name, {"seed": rng.randrange(10**6)})
        yield name, GALLERY_TARGETS.get(name, 1), scenario
        if scenario.rounds < MIN_STEADY_ROUNDS:
            yield name, 1, scenario.replace(rounds=ROUND_COUNT)
    flagship = gallery.load(FLAGSHIP, {"seed": rng.randrange(10**6)})
    yield FLAGSHIP, 25, flagship.replace(rounds=10**7)

    def draw_scenario(family, adversary, generator):
        players = {"family": family, "adversary": adversary, "generator": generator}
        settings = {"target": rng.randint(2, 3), "deadline": "i^2", "seed": rng.randrange(10**6)}
        return make_scenario(players | settings | {"rounds": ROUND_COUNT})

    yield "three regex languages, greedy, sbg", 1, draw_scenario(draw_regex_family(rng), "greedy", "sbg")
    yield "Eager on multiples", 3, draw_scenario("multiples", "ordered", Eager)
    yield "Eager on the flagship", 3, make_scenario(flagship, {"generator": Eager, "rounds": ROUND_COUNT})
    players = [("greedy", "sbg"), ("ordered", "km"), ("shuffled", "patient"), ("reversed", "km")]
    for (name, draw_family), pair in zip(SET_FAMILIES.items(), players, strict=True):
        yield f"sets ({name}), {', '.join(pair)}", 2, draw_scenario(draw_family(rng), *pair)
    for generator in ("intersection", "threshold", "probing"):
        for adversary in ("ordered", "greedy"):
            yield f"multiples, {adversary}, {generator}", 2, draw_scenario("multiples", adversary, generator)


def run_benchmarks(context):
    for label, target, scenario in iter_games(Random(context.seed)):
        scaled = scenario.replace(rounds=context.scale_count(scenario.rounds))
        throughput = context.measure_recording(scaled, REPEAT_COUNT)
        print_measurement(f"{label}, {scaled.rounds:,} rounds", f"{throughput}; target {target}×")
    measure_exports(context, context.scale_count(10**6))


def measure_exports(context, round_count):
    """Time `run` and each export in turn, as whole commands that write a file."""
    commands = {
        "tgtrace": ["run", FLAGSHIP, "--rounds", round_count, "--seed", context.seed],
        "csv": ["export", "target.tgtrace"],
        "jsonl": ["export", "target.tgtrace"],
    }
    repetitions = [
        {
            kind: time_command(*command, "-o", f"target.{kind}", "--force")
            for kind, command in commands.items()
        }
        for _ in range(REPEAT_COUNT)
    ]
    seconds = {kind: median(durations[kind] for durations in repetitions) for kind in commands}
    for kind in ("csv", "jsonl"):
        ratio = f"{seconds[kind] / seconds['tgtrace']:.2f} times run's {seconds['tgtrace']:.2f} s"
        print_measurement(
            f"export {kind}, {round_count:,} rounds",
            f"{seconds[kind]:.2f} s, {ratio}; target {EXPORT_TARGET}",
        )
