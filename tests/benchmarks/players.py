"""Every built-in family × adversary × generator with random parameters, and long runs of the slowest.

Each run has a timeout, so that the duration of this section does not depend on the slowest game.
"""

import math
from collections import defaultdict
from itertools import product
from random import Random

from timelygen.engine import InputError, make_scenario
from timelygen.engine.scenarios.registry import ADVERSARIES, FAMILIES, GENERATORS, get_display_name

from . import plugins
from .families import SET_FAMILIES, draw_regex_family, draw_sparse_regex_family
from .harness import print_measurement, record_with_timeout

TWIN_MARKERS = {"kind": "markers", "twin": True}
SLOW_SCENARIOS = [
    {"family": "markers", "adversary": "greedy", "generator": "km"},
    {"family": "markers", "adversary": "greedy", "generator": {"kind": "sbg", "blackbox": "km"}},
    {"family": TWIN_MARKERS, "adversary": "ordered", "generator": "km"},
    {"family": TWIN_MARKERS, "adversary": "shuffled", "generator": "km"},
    {"family": TWIN_MARKERS, "adversary": "greedy", "generator": "sbg", "deadline": "i"},
    {"family": TWIN_MARKERS, "adversary": "greedy", "generator": "patient-noisy", "deadline": "i"},
    {"family": "punctured", "adversary": "shuffled", "generator": "gcg"},
    {"family": "tails", "adversary": "ordered", "generator": "gcg", "target": 100_000},
]
OPTION_VALUES = {
    "blocks": {"limit_at": [2, 9], "keep": ["last", "middle"]},
    "markers": {"limit_at": [2, 9]},
    "shuffled": {"window": [2, 1000]},
    "repeating": {"times": [3, 50]},
    "reversed": {"window": [2, 1000]},
    "chain": {"first": [2, 100], "ratio": [2, 8]},
    "sbg": {"blackbox": ["km", "gcg", "threshold"], "boost": [1, 100], "candidates": ["m"], "dilate": [True]},
    "threshold": {"rate": [0.05, 0.4]},
    **{kind: {"patience": [1, "k^2"]} for kind in ("patient", "patient-partial", "patient-noisy")},
}
REQUIRED_OPTIONS = {
    "script": {"strings": []},
    "staged": {"stages": [{"language": 1, "until": 1000}]},
    "km-membership": {"max_queries": 200_000},  # A timeout cannot interrupt a step.
}
PLUGIN_FAMILIES = [plugins.MultiplesFamily, plugins.TailsFamily, plugins.PuncturedFamily]
ROUND_COUNT, DRAW_COUNT = 10**6, 4
SCREENING_SECONDS, RANKING_SECONDS, LONG_RUN_SECONDS = 0.02, 0.25, 2
RANKED_COUNT, MAIN_GROUP_COUNT = 12, 4
MAIN_GROUP = "numbers"


def draw_component(rng, spec):
    """Return `spec` with each of its options set with probability 1/3."""
    spec = spec if isinstance(spec, dict) else {"kind": spec}
    values_by_key = OPTION_VALUES.get(spec["kind"], {})
    options = {key: rng.choice(values) for key, values in values_by_key.items() if rng.random() < 1 / 3}
    return spec | REQUIRED_OPTIONS.get(spec["kind"], {}) | options


def list_families(rng):
    """Return the group and the table of each family."""
    chains = product(("blocks", "markers"), ("exponential", "polynomial", "m^3"))
    families = [
        *((MAIN_GROUP, {"kind": kind}) for kind in ("multiples", "tails", "progressions", "punctured")),
        *((MAIN_GROUP, {"kind": kind, "growth": growth}) for kind, growth in chains),
        *(("sets", draw_family(rng)) for draw_family in SET_FAMILIES.values()),
        ("regex", draw_regex_family(rng)),
        ("regex with long words", draw_sparse_regex_family(rng)),
    ]
    assert {family["kind"] for _, family in families} == set(FAMILIES)
    return families


def iter_combinations(rng):
    """Yield the group, the family, the adversary and the generator of each game."""
    adversaries, generators = (
        [kind for kind, entry in entries.items() if not entry.is_interactive]
        for entries in (ADVERSARIES, GENERATORS)
    )
    for (group, family), adversary, generator in product(list_families(rng), adversaries, generators):
        yield "km-membership" if generator == "km-membership" else group, family, adversary, generator
    for generator in (plugins.Eager, "km", "patient", "gcg", "sbg"):
        for family, adversary in product(PLUGIN_FAMILIES, ("ordered", "greedy")):
            yield "plug-in families", {"kind": family}, adversary, generator
        for family in ("multiples", "markers"):
            yield "plug-in adversaries", {"kind": family}, plugins.Echo, generator


def draw_scenario(rng, family, adversary, generator):
    is_twin = family["kind"] != "regex" and rng.random() < 0.5
    max_target = len(family["languages"]) if "languages" in family and "language" not in family else 30
    table = {
        "family": draw_component(rng, family) | ({"twin": True} if is_twin else {}),
        "adversary": draw_component(rng, adversary),
        "generator": draw_component(rng, generator),
        "target": 1 if adversary == "starving" else rng.choice([1, rng.randint(2, max_target)]),
        "deadline": rng.choice(
            ["i", "3*i", "i^1.5", "i^2", *["inf"] * (generator != "sbg" and adversary != "starving")]
        ),
        "data": rng.choice([{}, {}, {}, {"alpha": 0.5}]),
        "seed": rng.randrange(10**6),
        "rounds": ROUND_COUNT,
    }
    return make_scenario(table)


def format_component(spec):
    options = (key if value is True else f"{key}={value}" for key, value in spec.items() if key != "kind")
    return " ".join([get_display_name(spec["kind"]), *options])


def format_scenario(scenario):
    players = ", ".join(map(format_component, (scenario.adversary, scenario.generator)))
    alpha = f", alpha = {scenario.data.alpha}" if scenario.data.alpha < 1 else ""
    return f"{format_component(scenario.family)} {scenario.target}, {players}, D = {scenario.deadline}{alpha}"


def screen_games(context):
    """Return the scenarios of each group, slowest first. A scale below 1 screens that fraction of them."""
    rng, timings_by_group = Random(context.seed), defaultdict(list)
    for group, *components in iter_combinations(rng):
        if group in timings_by_group and rng.random() >= context.scale:
            continue
        for _ in range(DRAW_COUNT):
            try:
                scenario = draw_scenario(rng, *components)
                rate = record_with_timeout(scenario, SCREENING_SECONDS * max(1, context.scale)).rate
            except InputError:
                continue  # such as `chain` on a family with no levels
            timings_by_group[group].append((rate, scenario))
            break
    return {
        group: [scenario for _, scenario in sorted(timings, key=lambda timing: timing[0])]
        for group, timings in timings_by_group.items()
    }


def run_benchmarks(context):
    def measure_rate(scenario):
        """A game that soon ends at a limit has no meaningful rate, and is ranked last."""
        run = record_with_timeout(scenario, RANKING_SECONDS * context.scale)
        return math.inf if run.has_reached_limit else run.rate

    for group, scenarios in screen_games(context).items():
        print(f"\n{group}: {len(scenarios):,} games")
        selected_count, candidates = 1, scenarios[:RANKED_COUNT]
        if group == MAIN_GROUP:
            selected_count, candidates = MAIN_GROUP_COUNT, scenarios[: MAIN_GROUP_COUNT * RANKED_COUNT]
            candidates += [make_scenario(table, {"rounds": ROUND_COUNT}) for table in SLOW_SCENARIOS]
            measure_long_run(context, scenarios[len(scenarios) // 2], "median")
        for scenario in sorted(candidates, key=measure_rate)[:selected_count]:
            measure_long_run(context, scenario, "slowest")


def measure_long_run(context, scenario, label):
    """Time `scenario` for LONG_RUN_SECONDS, and compare that with runs of a tenth of the rounds."""
    runs, timeout = [], LONG_RUN_SECONDS * context.scale

    def measure_rate():
        runs.append(record_with_timeout(scenario.replace(rounds=context.scale_count(ROUND_COUNT)), timeout))
        return runs[0].rate

    throughput = context.measure_throughput(measure_rate)
    short_scenario = scenario.replace(rounds=max(1, runs[0].round_count // 10))
    short_seconds = sorted(record_with_timeout(short_scenario, timeout).seconds for _ in range(3))[1]
    scaling = (
        f"{runs[0].round_count:,} rounds take {runs[0].seconds / short_seconds:.1f}× the time of a tenth"
    )
    print_measurement(f"{label}: {format_scenario(scenario)}", f"{throughput}; {scaling}")
