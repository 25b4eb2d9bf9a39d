"""Time and peak memory at two sizes, for games that are quadratic when implemented plainly."""

import tracemalloc
from functools import partial

from support import scaling_plugins as plugins
from support.scenario_factories import build_scenario

from .harness import print_measurement, time_recording

SIZE, REPEAT_COUNT = 10_000, 3
PUNCTURED_SETS = {"kind": "sets", "languages": ["N"], "language": "N - {n}"}
NESTED_SETS = {"kind": "sets", "language": "{1..n} | 3k"}
POLYNOMIAL_BLOCKS = {"kind": "blocks", "growth": "polynomial"}


def define_game(*specs, **settings):
    return lambda size: build_scenario(*specs, rounds=size, **settings)


def build_distant_target(family, size):
    return build_scenario(family, "ordered", "gcg", rounds=size // 5, target=size // 50)


def build_forks(family, adversary, size, **settings):
    forks = [{"round": t, "adversary": adversary, "seed": t} for t in range(100, 2 * size, 100)]
    return build_scenario(family, rounds=2 * size, forks=forks, **settings)


CASES = {
    "an intersection in each step": define_game("multiples", "ordered", plugins.Intersecting),
    "the same, plug-in family": define_game(plugins.Multiples, "ordered", plugins.Intersecting),
    "from_rank, alternating languages": define_game("multiples", "ordered", plugins.Alternating),
    "gcg, plug-in tails, distant target": partial(build_distant_target, plugins.IndexedTails),
    "km, plug-in punctured": define_game(plugins.Punctured, "ordered", "km"),
    "sbg, plug-in punctured": define_game(plugins.Punctured, "ordered", "sbg"),
    "km, shuffled, with count_misses": define_game(plugins.CountingPunctured, "shuffled", "km"),
    "forks to ordered": partial(build_forks, "multiples", "ordered", target=3),
    "forks to shuffled": partial(build_forks, "multiples", "shuffled", target=3),
    "forks to starving": partial(build_forks, "blocks", "starving"),
    "probing, progressions": define_game("progressions", "ordered", "probing", target=5),
    "intersection, punctured, greedy": define_game("punctured", "greedy", "intersection"),
    "threshold, infinite sets": define_game(NESTED_SETS, "ordered", "threshold", target=5),
    "threshold, with count_misses": define_game(plugins.IndexedTails, "ordered", "threshold"),
    "threshold, misses at the rate": define_game(
        POLYNOMIAL_BLOCKS, "ordered", "threshold", target=5, data={"insert_at": "5*j-2"}
    ),
    "km, repeating, punctured sets": define_game(PUNCTURED_SETS, "repeating", "km"),
}


def measure_peak_bytes(scenario):
    tracemalloc.start()
    try:
        time_recording(scenario)
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def run_benchmarks(context):
    for label, build_game in CASES.items():
        small, large = (build_game(size).replace(seed=context.seed) for size in (SIZE, 10 * SIZE))
        timings = [(time_recording(small), time_recording(large)) for _ in range(REPEAT_COUNT)]
        small_seconds, large_seconds = map(min, zip(*timings, strict=True))
        memory_ratio = measure_peak_bytes(large) / measure_peak_bytes(small)
        print_measurement(
            f"{label}, {large.rounds:,} rounds",
            f"{large_seconds:.2f} s; {large_seconds / small_seconds:.1f}× the time and "
            f"{memory_ratio:.1f}× the memory of a tenth of the size",
        )
