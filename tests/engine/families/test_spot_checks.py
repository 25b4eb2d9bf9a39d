"""Detection of contradictions between the methods of a plug-in's languages."""

from itertools import chain, count, product
from math import lcm

import pytest

from support.scenario_factories import build_scenario, play_chunks
from timelygen.engine import Family, Game, InputError, Language
from timelygen.engine.families import FamilyError
from timelygen.engine.families.plugins.language import CHECK_INTERVAL
from timelygen.engine.rules.rules import Rules


class Multiple(Language):
    def __init__(self, k):
        self.k, self.name = k, f"{k}N"

    def __contains__(self, x):
        return x % self.k == 0

    def __iter__(self):
        return count(self.k, self.k)

    def is_subset(self, other):
        return self.k % other.k == 0

    def intersection(self, other):
        return type(self)(lcm(self.k, other.k))

    def rank(self, x):
        return x // self.k


def make_family_class(create_language, **attributes):
    return type(
        "Custom", (Family,), {"language": lambda self, position: create_language(position), **attributes}
    )


def make_multiples_class(steps, **methods):
    language_class = type("Faulty", (Multiple,), methods)
    return make_family_class(lambda position: language_class(steps[position - 1]), least=1, size=len(steps))


def play_game(*arguments, **keys):
    game = Game(build_scenario(*arguments, **keys))
    play_chunks(game)
    return game


def is_superset(self, other):
    return other.k % self.k == 0


@pytest.mark.parametrize("twin", [False, True])
@pytest.mark.parametrize(
    ("method_name", "method", "message"),
    [
        ("is_subset", is_superset, "2N ⊆ 4N, but 2 is in 2N and not in 4N"),
        ("is_subset", lambda self, other: self.k >= other.k, "4N ⊆ 3N, but 4 is in 4N and not in 3N"),
        ("rank", lambda self, x: x // self.k - 1, "rank(4) of 4N returned 0, expected 1"),
        ("rank", lambda self, x: x, "rank(4) of 4N returned 4, expected 1"),
        ("rank", lambda self, x: None, "rank(4) of 4N returned None"),
        ("__iter__", lambda self: count(2 * self.k, self.k), "skips 4"),
        ("__iter__", lambda self: count(self.k, 2 * self.k), "skips 8"),
        ("__iter__", lambda self: count(self.k), "yields 5, but __contains__ rejects it"),
        ("__iter__", lambda self: chain([self.k], count(self.k, self.k)), "yields 4 after 4"),
        ("__iter__", lambda self: iter([self.k]), "ends after 1 strings"),
        ("__iter__", lambda self: count(0, self.k), "0 is not a string of this game"),
        ("__iter__", lambda self: iter([None]), "None is not a string of this game"),
        ("intersection", lambda self, other: Multiple(self.k * other.k), "4N and 2N does not contain 4"),
        ("intersection", lambda self, other: self, "4N and 3N contains 4, which is not in 3N"),
        ("intersection", lambda self, other: {4}, "must be a Language or None, got {4}"),
    ],
)
def test_contradiction_at_the_first_positions_prevents_the_start(method_name, method, message, twin):
    with pytest.raises(InputError) as caught:
        Game(build_scenario({"kind": make_multiples_class([4, 2, 3], **{method_name: method}), "twin": twin}))
    error = caught.value.__cause__
    assert message in str(caught.value)
    assert (error.owner.__name__, error.method_name) == ("Faulty", method_name)


@pytest.mark.parametrize(("twin", "target"), [(False, 40), (True, 80)])
def test_target_is_checked_at_any_position(twin, target):
    kind = make_multiples_class(range(1, 50), rank=lambda self, x: x // self.k + (self.k == 40))
    Rules(build_scenario({"kind": kind, "twin": twin}, target=target + 1))
    with pytest.raises(FamilyError, match=r"rank\(40\) of 40N returned 2"):
        Rules(build_scenario({"kind": kind, "twin": twin}, target=target))


@pytest.mark.parametrize(
    ("steps", "methods", "keys", "message"),
    [
        ([4 * 10**9, 2 * 10**9], {"is_subset": is_superset}, {}, "2000000000 is in 2000000000N"),
        ([1], {"rank": lambda self, x: x + (x == 60)}, {}, "rank(60) of 1N returned 61, expected 60"),
        (
            [2000, 3000],
            {"intersection": lambda self, other: Multiple(3000)},
            {"generator": "patient-partial", "adversary": {"kind": "script", "strings": [6000] * 20}},
            "contains 3000, which is not in 2000N",
        ),
    ],
)
def test_contradiction_beyond_the_probe_strings_is_a_family_fault(steps, methods, keys, message):
    assert play_game(make_multiples_class(steps), **keys).ending.kind == "finished"
    game = play_game(make_multiples_class(steps, **methods), **keys)
    assert (game.ending.kind, game.ending.player) == ("fault", "family")
    assert message in game.ending.message and [game.error.method_name] == list(methods)


@pytest.mark.parametrize("rank", [0, -1, 3, 99.5, "100", None, float("nan")])
def test_invalid_rank_of_an_unlisted_string_is_rejected(rank):
    target = Rules(
        build_scenario(make_multiples_class([1], rank=lambda self, x: x if x < 100 else rank))
    ).target
    with pytest.raises(FamilyError, match=r"rank\(100\) of 1N returned"):
        target.get_rank(100)


def test_subset_results_are_sampled_throughout_a_run():
    kind = make_multiples_class(range(1, 50), is_subset=lambda self, other: self.k % other.k in (0, 11))
    family = Rules(build_scenario(kind)).family
    assert all(family[4].is_subset(family[2]) for _ in range(3 * CHECK_INTERVAL))
    with pytest.raises(FamilyError, match="31 is in 31N and not in 20N"):
        for _ in range(CHECK_INTERVAL):
            family[31].is_subset(family[20])


class Power(Language):
    """The example of docs/api.md, whose floating-point membership test is inexact for large numbers."""

    def __init__(self, k):
        self.k = k

    def __contains__(self, x):
        return round(x ** (1 / self.k)) ** self.k == x

    def __iter__(self):
        return (n**self.k for n in count(1))

    def is_subset(self, other):
        return self.k % other.k == 0


class DoubleExponential(Language):
    def __init__(self, start):
        self.start = start

    def __contains__(self, x):
        return any(x == 2**2**n for n in range(self.start, 14))

    def __iter__(self):
        return (2**2**n for n in count(self.start))

    def is_subset(self, other):
        return self.start >= other.start


class Prefixed(Language):
    def __init__(self, length):
        self.prefix = "b" * length

    def __contains__(self, word):
        return word.startswith(self.prefix)

    def __iter__(self):
        return (self.prefix + "".join(suffix) for n in count() for suffix in product("ba", repeat=n))

    def is_subset(self, other):
        return self.prefix.startswith(other.prefix)


CORRECT_FAMILIES = {
    "powers": make_family_class(Power, least=1),
    "double exponentials": make_family_class(DoubleExponential),
    "words": make_family_class(Prefixed, alphabet="ba"),
    "zero accepted but not listed": make_family_class(Multiple),
    "strict subset": make_multiples_class([1, 2], is_subset=lambda self, other: self.k > other.k),
    "float rank": make_multiples_class([1, 2], rank=lambda self, x: x / self.k),
    "delegated rank": make_multiples_class([1, 2], rank=lambda self, x: Language.rank(self, x)),
    "failing intersection": make_multiples_class([1, 2], intersection=lambda self, other: 1 / 0),
}


@pytest.mark.parametrize("name", CORRECT_FAMILIES)
def test_correct_family_is_not_reported(name):
    assert play_game(CORRECT_FAMILIES[name], target=2, rounds=8).ending.kind == "finished"


def test_position_that_the_game_does_not_load_may_fail():
    kind = make_family_class(lambda position: [Multiple(1), Multiple(2)][position - 1], least=1)
    assert play_game(kind, rounds=2).ending.kind == "finished"


def test_large_strings_are_not_used_as_witnesses():
    family = Rules(build_scenario(CORRECT_FAMILIES["powers"])).family
    assert 3**35 in family.public[35] and 3**35 not in family.public[1]
    assert family[35].is_subset(family[1])
    assert family[35].get_code(3) == 3**35


def test_checks_do_not_search_for_the_first_string_of_a_sparse_language():
    tested_strings = []

    class Filtered(Multiple):
        def __contains__(self, x):
            tested_strings.append(x)
            assert len(tested_strings) < 10_000
            return x == 1 or x % self.k == 0

        def __iter__(self):
            return filter(self.__contains__, count(1))

        intersection, rank = Language.intersection, Language.rank

    Rules(build_scenario(make_family_class(lambda position: Filtered(10 ** (12 * position)), least=1)))
    assert 1 in tested_strings and max(tested_strings) <= 128
