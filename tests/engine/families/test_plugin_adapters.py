"""The separation of the public base classes from the engine's hooks."""

import copy
import pickle
from dataclasses import dataclass
from itertools import count, islice
from math import inf, lcm

import numpy as np
import pytest

from support.scenario_factories import build_scenario, play_columns, record_trace
from timelygen.engine import Family, Game, InputError, Language
from timelygen.engine.common.limits import SATURATED
from timelygen.engine.families import CodedFamily, CodedLanguage, FamilyError
from timelygen.engine.families.plugin import PluginFamily
from timelygen.engine.rules.rules import Rules


class Multiple(Language):
    def __init__(self, k):
        self.k = k

    def __contains__(self, x):
        return x % self.k == 0

    def __iter__(self):
        return count(self.k, self.k)

    def is_subset(self, other):
        return self.k % other.k == 0

    def intersection(self, other):
        return type(self)(lcm(self.k, other.k))


@dataclass
class UnhashableMultiple(Multiple):
    k: int


@dataclass(frozen=True, slots=True)
class FrozenMultiple(Multiple):
    k: int


class NumpyMultiple(Multiple):
    def __contains__(self, x):
        return np.int64(x) % self.k == 0

    def __iter__(self):
        return map(np.uint32, super().__iter__())

    def is_subset(self, other):
        return np.bool_(super().is_subset(other))

    def rank(self, x):
        return np.int32(x // self.k)


def make_family_class(language_class=Multiple, **attributes):
    methods = {"language": lambda self, position: language_class(position)}
    return type("Custom", (Family,), {"least": 1, **methods, **attributes})


def list_public_names(cls):
    return {name for name in dir(cls) if not name.startswith("_")}


def assert_plays_like_multiples(family_class, generator="km", twin=False):
    actual, expected = (
        play_columns(build_scenario({"kind": kind, "twin": twin}, "greedy", generator, target=6, rounds=80))
        for kind in (family_class, "multiples")
    )
    assert actual == expected


def test_base_classes_expose_only_documented_names():
    assert list_public_names(Language) == {"is_subset", "intersection", "rank", "name", "position"}
    assert list_public_names(Family) == {"language", "size", "least", "alphabet", "universe"}


@pytest.mark.parametrize("generator", ["km", "gcg", "sbg", "patient-noisy"])
@pytest.mark.parametrize("twin", [False, True])
def test_user_attributes_do_not_collide_with_engine_hooks(generator, twin):
    names = {*dir(CodedLanguage), *dir(CodedFamily), "strings", "level", "is_chain", "_listing", "_language"}
    names -= {*dir(Language), *dir(Family)}
    attributes = dict.fromkeys(names, "user value")
    language_class = type("Colliding", (Multiple,), attributes)
    family_class = make_family_class(language_class, **attributes)
    assert_plays_like_multiples(family_class, generator, twin)
    family = Rules(build_scenario(family_class)).family.public
    assert {getattr(owner, name) for owner in (family, family[1]) for name in names} == {"user value"}


@pytest.mark.parametrize("language_class", [UnhashableMultiple, FrozenMultiple, NumpyMultiple])
@pytest.mark.parametrize("generator", ["gcg", "patient-partial"])
def test_dataclasses_and_numpy_results_are_supported(language_class, generator):
    assert_plays_like_multiples(make_family_class(language_class), generator)


def test_public_returns_the_user_objects():
    family = Rules(build_scenario(make_family_class())).family
    language = family.public[np.int64(30)]
    assert (language.k, language.position, language.name) == (30, 30, "L30")
    assert type(language.position) is int
    assert family[30].public is language and family.adapt_language(language) is family[30]
    assert [language.k for language in islice(family.public, 3)] == [1, 2, 3]


def test_built_in_objects_are_their_own_adapters():
    family = Rules(build_scenario("multiples")).family
    assert family.public is family and family[2].public is family[2] is family.adapt_language(family[2])
    assert family.levels is None


@pytest.mark.parametrize("kind", ["multiples", make_family_class()])
def test_adapt_language_memoizes_by_identity(kind):
    family, language = Rules(build_scenario(kind)).family, UnhashableMultiple(7)
    adapter = family.adapt_language(language)
    assert family.adapt_language(language) is adapter
    assert family.adapt_language(UnhashableMultiple(7)) is not adapter
    assert (adapter.get_code(3), adapter.position) == (21, 0)
    with pytest.raises(TypeError, match=r"expected a language.*got 2"):
        family.adapt_language(2)


def test_language_shared_by_two_games_has_one_adapter_for_each():
    families, language = [Rules(build_scenario()).family for _ in range(2)], Multiple(7)
    adapters = [family.adapt_language(language) for family in families]
    assert adapters[0] is not adapters[1]
    assert [family.adapt_language(language) for family in families * 2] == adapters * 2


def test_default_rank_works_with_and_without_an_adapter():
    family = Rules(build_scenario(make_family_class())).family
    intersections = family[2].intersection(family[3]).public, family.public[2].intersection(Multiple(3))
    for language in (family.public[6], Multiple(6), *intersections):
        assert [language.rank(x) for x in (600, 6, 7)] == [100, 1, 0]


def test_default_rank_saturates_at_the_rank_limit():
    family = PluginFamily(make_family_class()())
    family.rank_limit = 50
    assert [family.public[2].rank(x) for x in (100, 102, 10**30)] == [50, SATURATED, SATURATED]


@pytest.mark.parametrize("clone", [copy.copy, copy.deepcopy, lambda value: pickle.loads(pickle.dumps(value))])
def test_copy_of_a_language_does_not_share_its_adapter(clone):
    family = Rules(build_scenario(make_family_class())).family
    language = clone(family.public[2])
    language.k = 5
    assert language.rank(10) == family.adapt_language(language).get_rank(10) == 2
    assert family[2].get_rank(10) == 5


@pytest.mark.parametrize(
    ("name", "value", "text"),
    [
        *(("least", value, repr(value)) for value in (-100, -1, 1.5, "1", None, True, 2**64)),
        ("least", np.int8(-3), "-3"),
        pytest.param("least", 10**5000, "a 16,610-bit integer", id="unprintable"),
        *(("size", value, repr(value)) for value in (0, -2, 2.5, "3", [1])),
        *(("alphabet", value, repr(value)) for value in ("", "aba", 2, b"ab", ["ab", "c"])),
    ],
)
def test_invalid_attribute_error_names_the_attribute_and_value(name, value, text):
    with pytest.raises(InputError) as caught:
        Game(build_scenario(make_family_class(**{name: value})))
    error = caught.value.__cause__
    assert (error.owner.__name__, error.method_name) == ("Custom", name)
    assert str(error).startswith(f"Custom.{name} must be") and str(error).endswith(f"got {text}")


class Repetition(Language):
    def __contains__(self, word):
        return "b" not in word

    def __iter__(self):
        return (np.str_("a" * n) for n in count())


@pytest.mark.parametrize(
    ("attributes", "expected"),
    [
        ({"least": np.int64(1), "size": np.uint8(200)}, [2, 3]),
        ({"size": inf}, [2, 3]),
        ({"size": 2**100}, [2, 3]),
        ({"alphabet": np.str_("ab"), "size": 1, "language": lambda *_: Repetition()}, ["a", "aa"]),
        ({"alphabet": ["a", "b"], "size": 1, "language": lambda *_: Repetition()}, ["a", "aa"]),
    ],
)
def test_valid_attributes_round_trip_through_a_trace(attributes, expected, tmp_path):
    game = build_scenario(make_family_class(**attributes), target="L1", rounds=2)
    with record_trace(game, tmp_path / "run.tgtrace") as trace:
        assert trace.strings("output") == expected


@pytest.mark.parametrize("method_name", ["__contains__", "__iter__", "is_subset", "intersection"])
def test_missing_method_error_names_the_class_and_method(method_name):
    language_class = type("Incomplete", (Multiple,), {method_name: getattr(Language, method_name)})
    language = PluginFamily(make_family_class(language_class)())[2]
    with pytest.raises(FamilyError, match=f"Incomplete must define the method {method_name}") as caught:
        language.get_code(1), language.is_subset(language), language.intersection(language)
    assert (caught.value.owner, caught.value.method_name) == (language_class, method_name)
    assert str(pickle.loads(pickle.dumps(caught.value))) == str(caught.value)


@pytest.mark.parametrize("family_class", [Family, make_family_class(lambda position: {position})])
def test_invalid_language_method_is_attributed_to_the_family(family_class):
    with pytest.raises(FamilyError) as caught:
        PluginFamily(family_class())[1]
    assert (caught.value.owner, caught.value.method_name) == (family_class, "language")


@pytest.mark.parametrize("twin", [False, True])
def test_chain_levels_agree_with_membership(twin):
    family = Rules(build_scenario({"kind": "markers", "limit_at": 3, "twin": twin})).family
    reference_position = 2
    codes = np.array(list(islice(family.levels.get_level_language(6, reference_position).iter_codes(), 40)))
    for j in range(1, 7):
        level = family.levels.get_level_language(j, reference_position)
        assert family.levels.get_level_number(level.position) == j
        assert (
            (family.levels.get_code_levels(codes, reference_position) <= j) == (level.get_ranks(codes) > 0)
        ).all()
