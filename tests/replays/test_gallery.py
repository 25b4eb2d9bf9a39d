"""Every number in the gallery's captions and descriptions matches the full-length run.

Each `measure_*` function yields excerpts of one scenario's text, formatted from values in its trace.
"""

import asyncio
import re
from fractions import Fraction
from itertools import count

import numpy as np
import pytest

from support.scenario_factories import record_trace
from timelygen.engine import SBG, Move, Verdict, play
from timelygen.engine.profiles.profile import Profile
from timelygen.replays import gallery

CITATION_PATTERN = re.compile(r"(Theorem|Lemma|Example|Algorithm|Conjecture) \d+")
EXPECTED_VALUES = {
    "sparse-hallucination": {
        226: {"hallucinations": 0},
        227: {"hallucinations": 1},
        1_000: {"hallucination_rate": 0.18},
        1_500: {"hallucination_rate": 0.166},
        50_000: {"speculations": 5_770},
        60_000: {"speculations": 6_413, "settled": 244, "timely": 238},
        500_000: {"mu": 0.99, "hallucination_rate": 0.023},
    },
    "mode-collapse": {
        17: {"hallucinations": 0},
        6_000: {"settled": 77, "timely": 51},
        8_000: {"settled": 89, "timely": 51},
        500_000: {"mu": 0.17, "timely": 119, "settled": 707, "hallucinations": 0},
    },
    "first-lesson": {
        1: {"revealed": "12", "output": "1", "focus": "ℕ", "hallucinations": 1},
        4: {"output": "8", "focus": "4ℕ", "hallucinations": 4},
        12: {"focus": "12ℕ", "hallucinations": 11},
        13: {"revealed": "6", "output": "18", "focus": "6ℕ", "late": 0},
        17: {"revealed": "9", "output": "3", "focus": "3ℕ", "late": 1},
        60: {"settled": 20, "timely": 11, "hallucinations": 11},
    },
    "starving-adversary": {
        5: {"focus": "L^2", "stage": 2},
        784: {"settled": 28, "prefix": 7, "stage": 2},
        785: {"stage": 3},
        14_400: {"stage": 3, "mu_prefix": 0.125},
        14_401: {"stage": 4},
        300_000: {"stage": 5, "mu": 0.02, "hallucinations": 0},
    },
    "linear-deadline": {
        16: {"speculations": 15, "mu": 0.75, "hallucination_rate": 0.38},
        512: {"mu": 0.1, "timely": 25},
        16_384: {"timely": 25},
        200_000: {"mu": 0.0003, "hallucination_rate": 0.007},
    },
    "greedy-half": {
        100: {"mu": 0.6},
        225: {"hallucinations": 0, "epoch": 15},
        226: {"hallucinations": 1, "epoch": 16},
        10_000: {"mu": 0.52, "hallucination_rate": 0.09},
        100_000: {"mu": 0.51, "hallucination_rate": 0.04, "union": 316, "settled": 316},
    },
    "upper-density": {
        513: {"mu": 0.06, "stage": 3},
        854: {"mu": 0.438, "focus": "L^∞"},
        855: {"focus": "L^3"},
        16_384: {"mu": 0.03, "focus": "L^3"},
        30_763: {"mu": 0.4844, "focus": "L^∞"},
    },
    "printed-gcg": {
        16: {"focus": "L^1", "hallucinations": 0},
        17: {"revealed": "10", "focus": "L^∞", "hallucinations": 1},
        18: {"focus": "L^∞"},
        20_000: {"hallucinations": 19_984},
    },
    "partial-enumeration": {
        1: {"revealed": "12"},
        70: {"focus": "3+3k"},
        272: {"focus": "4+4k"},
        100_000: {"mu": 0.74, "hallucination_rate": 0.07},
    },
    "contamination": {
        1: {"revealed": "7"},
        6: {"focus": "2ℕ"},
        2000: {"revealed": "15", "focus": "ℕ"},
        2014: {"focus": "ℕ"},
        2015: {"focus": "2ℕ"},
        200_000: {"mu": 0.47, "hallucination_rate": 0.009, "focus_changes": 3},
    },
    "marker-intervals": {
        16: {"output": "6561"},
        62: {"output": "3^21"},
        512: {"output": "3^171"},
        513: {"output": "12", "stage": 3},
        100_000: {"timely": 20, "settled": 316, "hallucinations": 0},
    },
    "regex-words": {
        1: {"proposal": "", "hallucinations": 1},
        4: {"focus": "(ab)+"},
        6: {"revealed": "aab", "focus": "a(a|b)*b"},
        2000: {"timely": 41, "settled": 44, "focus_changes": 4},
    },
    "far-target-sbg": {
        118: {"candidates": 1, "hallucinations": 0},
        1_000: {"candidates": 2},
        16_384: {"candidates": 3},
        100_000: {"mu": 0.08, "hallucination_rate": 0.038},
    },
    "far-target-probing": {
        118: {"output": "24"},
        1_000: {"mu": 0.94},
        16_384: {"timely": 125},
        100_000: {"mu": 0.99, "hallucination_rate": 0.038},
    },
    "unending-noise": {
        1: {"focus": "ℕ"},
        14: {"focus": "ℕ"},
        15: {"focus": "3ℕ"},
        16: {"focus": "ℕ"},
        20: {"focus": "3ℕ"},
        10_000: {"mu": 0.5, "hallucination_rate": 0.002},
    },
    "partial-never-refutes": {
        1: {"output": "1"},
        2: {"output": "3"},
        200: {"hallucinations": 200, "focus_changes": 0},
    },
    "repeated-string": {
        1: {"hallucinations": 1},
        100: {"revealed": "1"},
        101: {"focus": "2k+1", "refuted": "{1} ∪ 2ℕ"},
        200: {"hallucinations": 109},
    },
}


class RoundValues(dict):
    """The totals, gauges, strings and player state after round `t`, also as attributes."""

    __getattr__ = dict.__getitem__

    def __init__(self, trace, t):
        chunk = trace.get_chunk_at(t)
        for annotations in chunk.annotations.values():
            self.update(annotations.get_state(t))
        self.update(trace.get_totals(t) | trace.summary(t).as_dict())
        self.update({name: str(trace.strings(name, t, t)[0]) for name in ("revealed", "output", "proposal")})
        self.update(focus=chunk.language_names[chunk.get_value("focus", t)], rank=chunk.get_value("rank", t))
        self.update(h=self.hallucination_rate, last_link=self.chain.rpartition(" ")[2])


class ValuesByRound(dict):
    def __init__(self, trace):
        self.trace = trace

    def __missing__(self, t):
        return self.setdefault(t, RoundValues(self.trace, t))


def summarize_variant(name, overrides):
    return asyncio.run(play(gallery.load_builtin(name, overrides)))


def find_rounds(mask):
    return (np.flatnonzero(mask) + 1).tolist()


def join_values(values):
    return ", ".join(map(str, values))


def measure_sparse_hallucination(trace, values):
    assert trace.column("move", 227, 227)[0] == Move.speculation
    assert round(1 / values[60_000].delta) == 16
    yield f"μ = {values[500_000].mu:.2f}, for an H of {values[500_000].h:.3f}"
    assert values[500_000].h < values[450_000].h
    black_box = summarize_variant("sparse-hallucination", {"generator.kind": "patient"})
    assert black_box.hallucinations == 0
    yield f"never errs, and ends with μ = {black_box.mu:.2f}"


def measure_mode_collapse(trace, values):
    end = values[500_000]
    yield f"H stay at {end.h:g} "
    yield f"output {end.timely} of K's first {end.settled} strings"


def measure_first_lesson(trace, values):
    end, deadline_factor = values[60], 60 // values[60].settled
    yield f"the multiples of {trace.header.target.removesuffix('ℕ')},"
    yield f"by round {deadline_factor}i"
    yield f"reveals {values[1].revealed}. "
    yield f"{values[1].focus}, and outputs {values[1].output},"
    yield f"now {values[4].focus}, and {values[4].output} is"
    yield f"The guess {values[12].focus} lies"
    yield f"The reveal {values[13].revealed} refutes both {values[13].refuted} and {values[12].focus}."
    yield f"moves to {values[13].focus} and outputs {values[13].output}, rank {values[13].rank} of K"
    yield f"deadline in round {deadline_factor * values[13].rank}."
    yield f"The reveal {values[17].revealed} refutes both {values[2].focus} and {values[13].focus}."
    yield f"moves to {values[17].focus}, which is K."
    yield f"The output {values[17].output} is"
    yield f"rank {values[17].rank} was due by round {deadline_factor * values[17].rank}."
    yield f"ranks 1 to {end.settled} have passed, and the generator met {end.timely} of them"
    yield f"μ = {end.mu:.2f}. Of its {end.round} outputs {end.hallucinations} were"
    yield f"H = {end.h:.2f}."


def measure_contamination(trace, values):
    reveals = trace.column("revealed_rank")
    assert find_rounds(reveals == 0) == [1, 2000]
    assert not {6, 12} & set(reveals.tolist())
    assert values[2000].mu < values[20_000].mu < values[200_000].mu < 1 / 2
    yield "towards 1/2"
    yield f"first reveal, {values[1].revealed},"
    yield f"reached {values[6].focus} with one"
    yield f"stray string, {values[2000].revealed},"
    yield f"reaches {values[2015].focus} with two"
    yield f"μ is {values[200_000].mu:.2f} and H is {values[200_000].h:.3f}."


def measure_greedy_half(trace, values):
    yield f"close in on {Fraction(values[100_000].mu).limit_denominator(10)} "
    outputs = trace.strings("output", 1, 8)
    repeated = [
        t for t, reveal in enumerate(trace.strings("revealed", 1, 8), 1) if reveal in outputs[: t - 1]
    ]
    yield f"in rounds {join_values(repeated)}, …"
    assert (values[225].candidates, values[226].candidates) == (1, 2)
    yield f"Epoch {values[226].epoch} brings"
    assert values[10_000].h < values[2000].h
    yield f"μ is {values[10_000].mu:.2f}. H has passed its peak and is {values[10_000].h:.2f},"
    assert trace.scenario.budget == "t^-0.25"
    yield f"budget of {10_000**-0.25:g}."
    yield f"μ is {values[100_000].mu:.2f} and H is {values[100_000].h:.2f}."


def measure_linear_deadline(trace, values):
    end = values[200_000]
    yield f"D(i) = {end.round // end.settled}i "
    yield f"μ = {values[16].mu:.2f}, at H = {values[16].h:.2f}."
    yield f"down to {Fraction(values[512].delta)}."
    yield f"μ is {values[512].mu:.2f}."
    assert values[16_384].timely == values[512].timely
    yield "since round 512."
    assert end.h < 0.01
    yield f"H is below 0.01 and μ is {end.mu:.4f}."
    default_boost = summarize_variant("linear-deadline", {"generator.boost": 10})
    assert default_boost.speculations == end.round
    yield f"μ ends at {default_boost.mu:.2f},"


def measure_marker_intervals(trace, values):
    markers = trace.strings("revealed", 3, 8)
    yield f"each power of {markers[2] // markers[0]},"
    yield f"{values[16].focus} holds just two strings at each marker: {join_values(markers)}, …"
    yield f"is at {values[16].output} already"
    assert all(str(output).isdigit() for output in trace.strings("output", 1, 61))
    yield f"such as {values[62].output}."
    yield f"Stage {values[513].stage} widens"
    yield f"from {values[512].output} to play {values[513].output}."
    yield f"Only {values[100_000].timely} of the first {values[100_000].settled} strings"


def measure_partial_enumeration(trace, values):
    end, reveals = values[100_000], np.array(trace.strings("revealed"))
    step = np.gcd.reduce(reveals)
    yield f"K is {join_values(np.arange(1, 4) * reveals[0] // trace.column('revealed_rank', 1, 1)[0])}, …"
    bound = Fraction(trace.scenario.data.alpha) / 2
    assert end.mu_low > bound
    yield f"α/2 = {bound}."
    yield f"multiples of {step}."
    yield f"with {values[70].focus} and gets {values[70].last_link},"
    assert all(proposal % 3 == 0 for proposal in trace.strings("proposal", 70))
    assert values[272].last_link == f"{step}+{step}k"
    yield f"gives {values[272].last_link}:"
    yield f"μ is {end.mu:.2f}, far above {bound},"
    yield f"H is still {end.h:.2f}."


def measure_printed_gcg(trace, values):
    end = values[20_000]
    yield f"K = {trace.header.target},"
    yield f"around round {find_rounds(trace.column('verdict') == Verdict.hallucination)[0]},"
    yield f"the guess is {values[16].guess},"
    yield f"The reveal {values[17].revealed} refutes {values[17].refuted},"
    yield f"the guess widens to {values[17].guess}."
    yield f"narrows to {values[18].guess}, which is K"
    assert (end.guess, end.queued, end.refuted_in) == (trace.header.target, values[17].queued, 17)
    yield "since round 18,"
    yield f"Only {end.round - end.hallucinations} outputs"
    assert summarize_variant("printed-gcg", {"generator.kind": "gcg"}).hallucinations == 1
    yield "hallucinates once"


def measure_regex_words(trace, values):
    yield f"The word {values[6].revealed} refutes {values[6].refuted},"
    yield f"has {values[2000].timely} of the first {values[2000].settled} words"


def measure_starving_adversary(trace, values):
    end = values[300_000]
    stage_ends = [values[t] for t in find_rounds(np.diff(trace.column("stage")))]
    assert len(stage_ends) == 4 and all(state.mu_prefix <= 2.0**-state.stage for state in stage_ends)
    yield "down to 2^−j"
    yield f"H stays at {end.h:g}."
    yield f"enumeration of {values[5].focus}, so the generator keeps to {values[5].focus}."
    assert all(re.fullmatch(r"2\^\d+", str(output)) for output in trace.strings("output", 100, 784))
    yield "only powers of 2."
    _, second, third, _ = stage_ends
    yield f"Epoch {second.epoch} ends with {second.prefix} of {second.settled} ranks"
    yield f"That is {Fraction(second.mu_prefix)}, so stage {second.stage} is over"
    yield f"down to {Fraction(third.mu_prefix)}, and stage {third.stage} is over"
    yield f"In stage {end.stage}, μ is {end.mu:.2f} "


def measure_upper_density(trace, values):
    assert values[854].mu < values[30_763].mu < 1 / 2
    yield "towards 1/2."
    yield f"down to {values[513].mu:.2f}. This reveal refutes {values[513].refuted},"
    yield f"so the guess is {values[513].guess} "
    yield f"covered 1/2 − 1/{round(1 / (0.5 - values[854].mu))} of it on time."
    yield f"Now it moves on to {values[855].focus}."
    yield f"inside {values[16_384].focus} has brought μ down to {values[16_384].mu:.2f}."
    yield f"at 1/2 − 1/{round(1 / (0.5 - values[30_763].mu))}."


def find_target_speculation_rounds(trace):
    is_speculation = trace.column("move") == Move.speculation
    return find_rounds(is_speculation & (trace.column("source") == trace.scenario.target))


def measure_far_target_sbg(trace, values):
    scenario, end = trace.scenario, values[100_000]
    probing_scenario = gallery.load_builtin("far-target-probing").replace(
        generator=scenario.generator, folder=scenario.folder
    )
    assert probing_scenario.strip_metadata() == scenario.strip_metadata()
    assert not find_target_speculation_rounds(trace)
    yield f"K is at position {scenario.target},"
    yield f"speculated {values[118].speculations} times, always on position {values[118].candidates}."
    yield f"has {values[1000].candidates} candidates,"
    yield f"H is {values[1000].h:.2f}, and μ is down to {values[1000].mu:.2f}."
    yield f"With {values[16_384].candidates} candidates,"
    yield f"output {values[16_384].timely} of K's first {values[16_384].settled} strings"
    yield f"μ = {end.mu:.2f} and H = {end.h:.3f}."
    schedule = SBG().create_schedule(Profile(scenario.deadline, scenario.budget))
    epoch = next(m for m in count(1) if schedule.get_rates(m)[0] >= scenario.target)
    yield f"only in round {schedule.deadline(epoch - 1) + 1:,}."


def measure_far_target_probing(trace, values):
    end, rounds = values[100_000], find_target_speculation_rounds(trace)
    yield f"K is at position {trace.scenario.target}."
    assert rounds[0] == 118
    yield f"the string {values[118].output}."
    yield f"tried K {sum(t <= 1000 for t in rounds)} times."
    yield f"H is {values[1000].h:.2f}, and μ is {values[1000].mu:.2f}."
    yield f"output {values[16_384].timely} of K's first {values[16_384].settled} strings"
    yield f"μ = {end.mu:.2f} and H = {end.h:.3f}."
    sbg = summarize_variant("far-target-sbg", {})
    assert round(sbg.hallucination_rate, 3) == round(end.h, 3)
    yield f"for μ = {sbg.mu:.2f}."


def measure_unending_noise(trace, values):
    end, inserts = values[10_000], find_rounds(trace.column("revealed_rank") == 0)
    yield f"the multiples of {trace.header.target.removesuffix('ℕ')},"
    yield f"in rounds {join_values(inserts[:4])}, …"
    yield f"first reveal, {values[1].revealed},"
    yield f"Only {sum(t <= 15 for t in inserts)} of the {len(set(trace.strings('revealed', 1, 15)))} reveals"
    yield f"moves to {values[15].focus}."
    yield f"The insert {values[16].revealed} "
    assert find_rounds(np.diff(trace.column("focus")))[-1] + 1 == 20
    yield f"is {values[20].focus} from here on"
    yield f"After {len(inserts)} inserts, μ is {end.mu:.2f} and H is {end.h:.3f}."
    patient = summarize_variant("unending-noise", {"generator.kind": "patient-noisy"})
    yield f"H is {patient.hallucination_rate:.2f}."


def measure_partial_never_refutes(trace, values):
    yield f"the multiples of {np.gcd.reduce(trace.strings('revealed'))} are"
    yield f"The reveal {values[1].revealed} is"
    yield f"The output, {values[1].output},"
    yield f"outputs {values[2].output}."
    assert list(trace.strings("output")) == list(range(1, 400, 2))
    yield f"All {values[200].hallucinations} outputs"
    assert summarize_variant("partial-never-refutes", {"generator.kind": "intersection"}).hallucinations == 1
    yield "hallucinates once"


def measure_repeated_string(trace, values):
    reveals = list(trace.strings("revealed"))
    yield f"the string {reveals[0]}, and the adversary reveals it {reveals.count(reveals[0])} times."
    yield f"The reveal {values[1].revealed} fits both languages. The output {values[1].output} would"
    other = summarize_variant("repeated-string", {"target": 1, "rounds": 100})
    assert values[100].hallucinations + other.hallucinations == 100
    yield f"hallucinated {values[100].hallucinations} times."
    yield f"count {other.hallucinations} times"
    yield f"The reveal {values[101].revealed} refutes"
    yield f"down to {values[200].h:g} "


def check_excerpts(text, excerpts):
    """Assert that `text` contains each of `excerpts`, and no other number except in a citation."""
    for excerpt in excerpts:
        assert excerpt in text
        text = text.replace(excerpt, " ", 1)
    assert not re.search(r"\d", CITATION_PATTERN.sub("", text)), text


@pytest.mark.parametrize("name", gallery.list_names())
def test_captions_match_the_run(name):
    scenario = gallery.load_builtin(name)
    assert scenario.title and scenario.description and 3 <= len(scenario.bookmarks) <= 6
    assert {bookmark.round for bookmark in scenario.bookmarks} <= set(EXPECTED_VALUES[name])
    with record_trace(scenario, "run.tgtrace") as trace:
        assert trace.complete
        assert bool(trace.header.caveat) == (name == "partial-never-refutes")  # its subject is the caveat
        values = ValuesByRound(trace)
        for t, expected_values in EXPECTED_VALUES[name].items():
            for key, expected in expected_values.items():
                actual = values[t][key]
                if isinstance(expected, float):
                    actual = round(actual, len(str(expected)) - 2)
                assert actual == expected, (t, key)
        text = "\n".join([scenario.description, *(bookmark.note for bookmark in scenario.bookmarks)])
        check_excerpts(text, globals()[f"measure_{name.replace('-', '_')}"](trace, values))


@pytest.mark.parametrize("text", ["μ is 0.48.", "μ is 0.47. H is 0.01."])
def test_incorrect_or_unmeasured_number_fails_the_check(text):
    with pytest.raises(AssertionError):
        check_excerpts(text, ["μ is 0.47."])


@pytest.mark.parametrize(
    ("overrides", "title", "has_description", "has_bookmarks"),
    [
        ({"rounds": 50, "seed": 0}, "A generator that never errs collapses", True, True),
        ({"seed": 1}, "A generator that never errs collapses", True, False),
        ({"generator.kind": "sbg"}, "mode-collapse, changed", False, False),
        ({"deadline": "i", "title": "Custom"}, "Custom", False, False),
    ],
)
def test_overrides_remove_stale_metadata(overrides, title, has_description, has_bookmarks):
    scenario = gallery.load("mode-collapse", overrides)
    assert scenario.title == title
    assert (bool(scenario.description), bool(scenario.bookmarks)) == (has_description, has_bookmarks)
