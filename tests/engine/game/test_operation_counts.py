"""Operation counts grow linearly with the size of a game, and the optimizations change no move."""

from collections import Counter

import pytest

from support import scaling_plugins as plugins
from support.scenario_factories import build_scenario, play_columns
from timelygen.engine import Generator, RuleBroken
from timelygen.engine.adversaries.staged import Starving
from timelygen.engine.families.arithmetic import Progression
from timelygen.engine.families.formula_blocks import ChainLanguage
from timelygen.engine.families.plugins.listing import Listing
from timelygen.engine.families.plugins.value_keys import compute_value_key
from timelygen.engine.families.sets.language import SetLanguage
from timelygen.engine.generators.intersecting.probing import Probing
from timelygen.engine.generators.timely_counter import COUNTER_CACHE_SIZE
from timelygen.engine.players.batch import BatchAdversary

PUNCTURED_SETS = {"kind": "sets", "languages": ["N"], "language": "N - {n}"}


def define_game(*specs, **settings):
    return lambda size: build_scenario(*specs, rounds=size, **settings)


def define_forks(family, adversary, **settings):
    def build_game(size):
        forks = [{"round": t, "adversary": adversary, "seed": t} for t in range(10, size, 10)]
        return build_scenario(family, rounds=size, forks=forks, **settings)

    return build_game


def build_distant_target(size, family=plugins.IndexedTails):
    return build_scenario(family, "ordered", "gcg", rounds=size, target=size // 5)


CASES = {
    "intersection": (
        plugins.Tail,
        "__contains__",
        define_game(plugins.Multiples, "ordered", plugins.Intersecting),
    ),
    "from-rank": (Listing, "get_code", define_game(plugins.Multiples, "ordered", plugins.Alternating)),
    "gcg": (plugins.Tail, "__contains__", build_distant_target),
    "km": (plugins.Cofinite, "__contains__", define_game(plugins.Punctured, "ordered", "km")),
    "sbg": (plugins.Cofinite, "__contains__", define_game(plugins.Punctured, "ordered", "sbg")),
    "count-misses": (plugins.Cofinite, "__contains__", define_game(plugins.CountingPunctured, "reversed")),
    "is-minimal": (plugins.Cofinite, "is_subset", define_game(plugins.CountingPunctured, "repeating")),
    "punctured-sets": (SetLanguage, "is_subset", define_game(PUNCTURED_SETS, "repeating")),
    "ordered-forks": (Listing, "get_code", define_forks(plugins.Multiples, "ordered", target=3)),
    "reversed-forks": (
        Listing,
        "get_code",
        define_forks(plugins.Multiples, {"kind": "reversed", "window": 5}),
    ),
    "starving-forks": (Starving, "observe_output", define_forks("blocks", "starving")),
    "threshold-at-rate": (
        ChainLanguage,
        "is_subset",
        define_game("blocks", "ordered", "threshold", target=5, data={"insert_at": "5*j-2"}),
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_call_count_is_linear(name, monkeypatch):
    owner, method_name, build_game = CASES[name]
    method, call_counts = getattr(owner, method_name), Counter()

    def count_call(*arguments):
        call_counts[size] += 1
        return method(*arguments)

    monkeypatch.setattr(owner, method_name, count_call)
    for size in (200, 2000):
        assert len(play_columns(build_game(size))["output"]) == size
    assert 0 < call_counts[2000] <= 12 * call_counts[200], call_counts


@pytest.mark.parametrize("generator", ["km", "gcg", "patient-noisy", "threshold", "probing"])
@pytest.mark.parametrize(
    ("built_in", "families"),
    [
        ("tails", [plugins.Tails, plugins.IndexedTails, {"kind": "sets", "language": "{n..}"}]),
        ("punctured", [plugins.Punctured, plugins.CountingPunctured, PUNCTURED_SETS]),
    ],
    ids=["tails", "punctured"],
)
def test_optional_methods_change_no_move(built_in, families, generator):
    adversary = {"kind": "shuffled", "window": 8}
    expected, *results = (
        play_columns(build_scenario(family, adversary, generator, target=30, rounds=150))["output"]
        for family in [built_in, *families]
    )
    assert results == [expected] * len(families)


def test_gcg_releases_the_listings_of_earlier_languages(monkeypatch):
    listings, get_code = set(), Listing.get_code
    monkeypatch.setattr(Listing, "get_code", lambda self, rank: listings.add(self) or get_code(self, rank))
    play_columns(build_distant_target(300, plugins.Tails))
    assert len(listings) > 30
    assert sum(len(listing.codes) > 60 for listing in listings) <= COUNTER_CACHE_SIZE + 2


def test_probing_skips_the_used_prefix(monkeypatch):
    game, iter_runs = build_scenario("progressions", "ordered", "probing", rounds=4000), Progression.iter_runs
    scanned_codes = []

    def iter_counted_runs(language, rank):
        return [(scanned_codes.append(code) or code for code in run) for run in iter_runs(language, rank)]

    monkeypatch.setattr(Progression, "iter_runs", iter_counted_runs)
    expected, scan_count = play_columns(game), len(scanned_codes)
    monkeypatch.setattr(Probing, "count_used_prefix", lambda _: 0)
    assert play_columns(game) == expected
    assert scan_count < 5 * game.rounds < len(scanned_codes) - scan_count


@pytest.mark.parametrize("deadline", ["i", "i^1.5"])
def test_inherited_observations_change_no_move(deadline, monkeypatch):
    forks = [{"round": t, "adversary": "starving" if t % 3 else "chain"} for t in range(7, 1500, 97)]
    game = build_scenario("blocks", "starving", deadline=deadline, rounds=1500, forks=forks)
    expected = play_columns(game)
    monkeypatch.setattr(Starving, "inherit_observations", BatchAdversary.inherit_observations)
    assert play_columns(game) == expected


def test_a_mutated_intersection_does_not_share_a_cursor():
    class Mutating(Generator):
        def step(self, turn):
            language = turn.family[2].intersection(turn.family[3])
            if turn.round % 2:
                language.excluded.update(range(50))
            string = turn.first_unused(language)
            assert string == next(member for member in language if not turn.is_used(member))
            language.excluded.update(range(100))
            return string

    assert (
        len(play_columns(build_scenario(plugins.Punctured, "ordered", Mutating, rounds=20))["output"]) == 20
    )


def test_value_keys_cover_closures_of_intersection_but_no_other_objects():
    class Predicate(plugins.Tail):
        def intersection(self, other):
            return Predicate(lambda number: number in self and number in other)

    def compute_key(start):
        intersection = Predicate(1).intersection(Predicate(start))
        intersection.name = ""  # The default name includes the address of the function.
        return compute_value_key(intersection)

    assert compute_key(2) == compute_key(2) != compute_key(3)
    for attribute in (object(), lambda: 0, {}, list(range(1000))):
        assert compute_value_key(Predicate(attribute)) is None


@pytest.mark.parametrize(
    ("method_name", "result", "message"),
    [
        ("count_misses", 0.5, "expected an integer from 0"),
        ("count_misses", 1, "the number of reveals that __contains__ rejects"),
        ("rank_to_string", 40, "expected a member whose rank is"),
        ("rank_to_string", None, "expected a member whose rank is"),
    ],
)
def test_an_incorrect_optional_method_is_a_fault(method_name, result, message, monkeypatch):
    monkeypatch.setattr(plugins.IndexedTail, method_name, lambda *_: result)
    with pytest.raises(RuleBroken, match=f"{method_name}.*{message}"):
        play_columns(build_distant_target(100))
