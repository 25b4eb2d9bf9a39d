"""Option values preserve their type and value from the caller to the player, and through storage."""

import asyncio
import json
import tomllib
from collections import Counter, OrderedDict
from datetime import UTC, date, datetime, time, timedelta, timezone
from decimal import Decimal
from fractions import Fraction
from pathlib import Path, PurePosixPath

import numpy as np
import pytest
import tomli_w
from hypothesis import given, settings
from hypothesis import strategies as st

from support.scenario_factories import build_scenario, play_columns, record_trace
from timelygen.engine import Game, Generator, InputError, fork, make_scenario
from timelygen.engine.scenarios.schema import validate_plain_data
from timelygen.engine.scenarios.serialization import TYPE_KEY, UnstoredValue
from timelygen.replays import gallery, verify

STORABLE_VALUES = [
    *[None, True, 2**63 - 1, 2**63, -(2**89), str(2**89), -0.0, float("nan"), float("-inf"), 1 + 2j],
    *[Fraction(2**70, 3), Decimal("0.10"), "\ud800a", "a\r\n", b"\0\xff", bytearray(b"a"), range(1, 9, 2)],
    *[date(2027, 1, 2), time(1, 2, 3, 4), datetime(2027, 1, 2, 3), datetime(2027, 1, 2, tzinfo=UTC)],
    *[time(1, tzinfo=timezone(timedelta(hours=-5))), timedelta(-1, 2, 3), Path("a/b"), PurePosixPath("/a")],
    *[(), (1, [2, (3,)]), {1, 2}, frozenset(["a"]), {1: "a", "1": None, (2, 3): {}}, [None, {"Key": [{}]}]],
    *[{"table": {}, "scalar": 1}, {"first": None, "second": 2}, OrderedDict(b=1, a=2), Counter("aab")],
    *[np.int8(3), np.uint64(2**64 - 1), np.float32(0.1), np.float64(1), np.True_, np.str_("a")],
    *[np.arange(6, dtype=">i2").reshape(2, 3).T, np.array(1.5), np.empty((0, 2)), np.array(["a", "bc"])],
    np.datetime64("2027-01-02"),
]


class OptionReceiver(Generator):
    def __init__(self, **options):
        self.options = options

    def step(self, turn):
        return turn.first_unused(turn.family[1])


class OptionMutator(OptionReceiver):
    def __init__(self, array, nested):
        array += 1
        nested[0].clear()


def make_plugin_scenario(value):
    return build_scenario(generator={"kind": OptionReceiver, "value": value}, rounds=3)


def iter_round_trips(original):
    """Yield `original` after storage in JSON and in TOML."""
    table = original.to_stored(Path()).to_table()
    validate_plain_data([table["generator"]], "generator")
    yield make_scenario(json.loads(json.dumps(table, allow_nan=False)))
    yield make_scenario(tomllib.loads(tomli_w.dumps(table)))


@pytest.mark.parametrize("value", STORABLE_VALUES, ids=ascii)
def test_option_round_trips_through_json_and_toml(value):
    for restored in iter_round_trips(make_plugin_scenario(value)):
        assert type(restored.generator["value"]) is type(value)
        assert repr(restored.generator["value"]) == repr(value)


SCALARS = st.none() | st.integers() | st.integers(2**63) | st.floats() | st.text() | st.binary() | st.dates()
NESTED_VALUES = st.recursive(
    SCALARS,
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.tuples(inner, inner)
        | st.dictionaries(st.text(max_size=2), inner, max_size=3)
        | st.dictionaries(st.integers(), inner, max_size=2)
    ),
    max_leaves=6,
)


@settings(max_examples=100, derandomize=True, deadline=None, database=None)
@given(NESTED_VALUES)
def test_nested_option_round_trips_with_key_order(value):
    for restored in iter_round_trips(make_plugin_scenario(value)):
        assert repr(restored.generator["value"]) == repr(value)


def test_options_round_trip_through_trace(tmp_path):
    generator = {"kind": "sbg", "blackbox": {"kind": OptionReceiver, "values": STORABLE_VALUES}}
    script = {"kind": "script", "strings": [2**70]}
    original = fork(build_scenario(generator=generator, rounds=5), 2, adversary=script)
    with record_trace(original, tmp_path / "run.tgtrace") as trace:
        assert repr(trace.scenario.generator["blackbox"]["values"]) == repr(STORABLE_VALUES)
        assert trace.scenario.forks[0].adversary == script
        assert asyncio.run(verify(trace, allow_code=True)).ok


def test_scenario_equality_supports_arrays_and_nan():
    first, second, third = (make_plugin_scenario([np.arange(n), float("nan")]) for n in (3, 3, 4))
    assert (first == second, first != second) == (True, False)
    assert (first == third, first != third) == (False, True)


def nest_in_tuples(depth):
    return (nest_in_tuples(depth - 1),) if depth else ()


@pytest.mark.parametrize(
    "value",
    [
        object(),
        [1, len],
        OptionReceiver,
        np.array([None]),
        datetime(2027, 1, 2, fold=1),
        ({TYPE_KEY: "none", "value": ""},),
        nest_in_tuples(15),
        [10**5000],
    ],
    ids=["object", "function", "class", "object-array", "fold", "reserved-key", "deep", "huge"],
)
def test_unstorable_option_is_recorded_as_placeholder_that_blocks_replay(value, tmp_path):
    with record_trace(make_plugin_scenario(value), tmp_path / "run.tgtrace") as trace:
        assert trace.rounds == 3
        for restored in (trace.scenario, *iter_round_trips(trace.scenario)):
            assert isinstance(restored.generator["value"], UnstoredValue)
            with pytest.raises(InputError, match=r"generator\.value = .* was not stored"):
                Game(restored)
        assert len(play_columns(make_scenario(trace.scenario, {"generator.value": value}))["output"]) == 3


HUGE_RANGE = {TYPE_KEY: "range", "value": [0, 10**15, 1]}


@pytest.mark.parametrize(
    ("type_name", "payload"),
    [
        ("pickle", ""),
        ([], ""),
        ("int", "x"),
        ("fraction", [1, 0]),
        ("tuple", HUGE_RANGE),
        ("dict", [HUGE_RANGE]),
        ("numpy_array", ["|O", [1], "AAAAAAAAAAA="]),
        ("numpy_array", ["<i8", [10**12], ""]),
    ],
)
def test_malformed_encoded_value_is_rejected(type_name, payload):
    with pytest.raises(InputError, match=r"generator\.value: expected an encoded value"):
        make_plugin_scenario({TYPE_KEY: type_name, "value": payload})


def test_plugin_receives_options_unconverted():
    options = {"values": STORABLE_VALUES, "family": "Name", "Config": {"Key": (1,)}}
    overrides = {f"generator.{key}": value for key, value in options.items()} | {"generator.Config.New": 2}
    game = Game(make_scenario(build_scenario(generator=OptionReceiver), overrides))
    assert repr(game.generators.main.generator.options) == repr(options | {"Config": {"Key": (1,), "New": 2}})
    assert options["Config"] == {"Key": (1,)}


def test_plugin_cannot_mutate_scenario_options():
    original = build_scenario(generator={"kind": OptionMutator, "array": np.zeros(2), "nested": ([1],)})
    Game(original)
    assert (original.generator["array"].tolist(), original.generator["nested"]) == ([0, 0], ([1],))


@pytest.mark.parametrize(
    ("key", "value", "builtin_value"),
    [
        ("seed", np.int64(3), 3),
        ("rounds", np.float32(123456792), 123456792),
        ("target", np.array(2), 2),
        ("deadline", np.str_("i^3"), "i^3"),
        ("generator", np.str_("km"), "km"),
        ("family.twin", np.True_, True),
        ("data.alpha", np.float32(0.1), 0.1),
        ("data.omit", np.arange(2, 5), [2, 3, 4]),
        ("data.omit", range(2, 5), [2, 3, 4]),
        ("data.insert", ({"round": np.uint8(2), "string": np.int32(7)},), [{"round": 2, "string": 7}]),
        ("adversary", {"kind": "script", "strings": np.array([4, 2])}, {"kind": "script", "strings": [4, 2]}),
        (
            "generator",
            {"kind": np.str_("sbg"), "blackbox": {"kind": "patient", "patience": np.float16(2.5)}},
            {"kind": "sbg", "blackbox": {"kind": "patient", "patience": 2.5}},
        ),
        ("bookmarks", np.array([{"round": np.int64(1), "note": Path("a")}]), [{"round": 1, "note": "a"}]),
    ],
)
def test_numpy_values_ranges_and_paths_equal_builtin_values(key, value, builtin_value):
    table = {"family": "multiples", "adversary": "ordered", "generator": "sbg"}
    assert repr(make_scenario(table, {key: value})) == repr(make_scenario(table, {key: builtin_value}))


def test_plugin_kind_accepts_path():
    assert build_scenario(generator=Path("plugin.py:Name")) == build_scenario(generator="plugin.py:Name")


def test_fork_and_gallery_accept_numpy_values():
    def build_fork(integer_type):
        base = gallery.load("first-lesson", {"seed": integer_type(3)})
        adversary = {"kind": "shuffled", "window": integer_type(8)}
        return fork(base, integer_type(5), adversary=adversary, seed=integer_type(1))

    assert repr(build_fork(np.int64)) == repr(build_fork(int))


def test_oversized_range_is_rejected():
    with pytest.raises(InputError, match="at most 16,777,216 items"):
        build_scenario(data={"omit": range(10**30)})
