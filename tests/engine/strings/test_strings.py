"""Codecs and `Far` values, compared with Python integers."""

import operator
from itertools import islice, pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from support.reference.languages import BLOCK_STARTS, GROWTH_FORMULAS, build_family
from support.scenario_factories import build_scenario, play_columns
from timelygen.engine import Far, InputError
from timelygen.engine.common.arrays import to_int_array
from timelygen.engine.common.errors import LimitReached
from timelygen.engine.common.limits import MAX_DIGITS, SATURATED
from timelygen.engine.rules.rules import Rules
from timelygen.engine.strings import InvalidStringError, NumberCodec, WordCodec

SEEDED_SETTINGS = settings(max_examples=100, derandomize=True, deadline=None, database=None)
OFFSETS = st.integers(-3, 70) | st.sampled_from([2**24 - 1, 2**24, 2**40, -(2**40), 10**25])
FAR_VALUES = st.builds(Far, st.sampled_from([2, 3]), st.integers(0, 150), OFFSETS, st.integers(1, 2))
CHAIN_FAMILIES = st.builds(
    lambda chain, twin, limit_at: {"kind": chain[0], "growth": chain[1], "twin": twin, "limit_at": limit_at},
    st.sampled_from(list(BLOCK_STARTS)),
    st.booleans(),
    st.sampled_from([1, 3]),
)
BINARY_OPERATORS = "add sub mul floordiv mod and_ or_ xor eq ne lt le gt ge"


def evaluate_far(far):
    return far.scale * far.base**far.exponent + far.offset


def apply_operation(operation, *values):
    try:
        result = operation(*values)
    except ArithmeticError as error:
        return type(error)
    return evaluate_far(result) if isinstance(result, Far) else result


@SEEDED_SETTINGS
@given(FAR_VALUES, FAR_VALUES | st.integers(-(2**70), 2**70) | st.integers(-5, 5))
def test_far_arithmetic_is_exact(far, other):
    x, y = evaluate_far(far), evaluate_far(other) if isinstance(other, Far) else other
    for operation in [
        *(getattr(operator, name) for name in BINARY_OPERATORS.split()),
        divmod,
        operator.truediv,
    ]:
        assert apply_operation(operation, far, other) == apply_operation(operation, x, y), operation
        assert apply_operation(operation, other, far) == apply_operation(operation, y, x), operation
    for operation in (int, hash, bool, abs, float, round, operator.neg, operator.pos, operator.invert):
        assert apply_operation(operation, far) == apply_operation(operation, x), operation
    assert (far >> 3, far << 3, far**2, pow(far, 5, 7), f"{far:,}") == (
        x >> 3,
        x << 3,
        x**2,
        x**5 % 7,
        f"{x:,}",
    )
    assert NumberCodec().parse_string(str(far)) == x


@pytest.mark.parametrize("scalar", [np.int64(5), np.uint64(5), np.int8(-5), np.True_])
def test_far_arithmetic_treats_numpy_scalars_as_python_scalars(scalar):
    far, value = Far(3, 200, 1), scalar.item()
    for operation in (getattr(operator, name) for name in BINARY_OPERATORS.split()):
        assert apply_operation(operation, far, scalar) == apply_operation(operation, far, value), operation
        assert apply_operation(operation, scalar, far) == apply_operation(operation, value, far), operation
    assert type(far + scalar) is type(far - scalar) is Far


@pytest.mark.parametrize(
    ("codec", "string"), [(NumberCodec(np.int8(1)), np.uint8(200)), (WordCodec("ab"), np.str_("ba"))]
)
def test_numpy_scalars_encode_as_python_scalars(codec, string):
    code = codec.encode(string)
    assert type(code) is int and code == codec.encode(string.item())


@pytest.mark.parametrize(
    ("codec", "expected"), [(NumberCodec(3), [3, 4, 5]), (WordCodec("ba"), ["", "b", "a", "bb", "ba"])]
)
def test_strings_are_iterated_in_sort_key_order(codec, expected):
    assert list(islice(codec.iter_strings(), len(expected))) == expected
    assert all(left < right for left, right in pairwise(map(codec.get_sort_key, expected)))


def test_far_comparison_and_modulo_do_not_evaluate_the_power():
    far = Far(3, 2_000_000_000, 1)
    assert far > 10**100 and far + 1 > far and far - 1 < far and far % 3 == 1 and far in {far + 0}


@SEEDED_SETTINGS
@given(CHAIN_FAMILIES, st.integers(1, 12), st.integers(0, 120) | st.integers(60_000, 95_000), OFFSETS)
def test_code_is_unique_and_rank_matches_the_reference(family, position, m, offset):
    rules, copy_count = Rules(build_scenario(family, target=position)), 1 + family["twin"]
    get_start, codec, target = (
        BLOCK_STARTS[family["kind"], family["growth"]],
        rules.family.codec,
        rules.target,
    )
    m = m if family["growth"] == "polynomial" else m % 121
    if family["growth"] in GROWTH_FORMULAS:  # A formula has at most MAX_BLOCK_COUNT blocks.
        offset = min(offset, 2**24)
    x = max(get_start(m) + offset, get_start(0))
    number = copy_count * x + (family["twin"] and 1 - position % 2)
    code = codec.encode(number)
    assert int(codec.decode(code)) == number
    assert codec.encode(codec.decode(code) + 0) == code
    assert (
        codec.encode(codec.decode(code))
        == codec.encode_scenario_value(codec.format_code(code), "test")
        == code
    )
    rank = target.get_rank(code)
    assert target.get_ranks(to_int_array([code])).tolist() == [rank] and target.contains_code(code) == (
        rank > 0
    )
    if "∞" in target.name:
        assert rank == min(x - get_start(0) + 1, SATURATED)
    elif x < get_start(150):
        reference = build_family(**family)
        members = map(reference.to_value, reference.get_language(position))
        index, member = next((index, member) for index, member in enumerate(members) if member >= number)
        assert rank == (index + 1 if member == number else 0)
    if 0 < rank < SATURATED:
        assert target.get_code(rank) == next(target.iter_codes(rank)) == code


@pytest.mark.parametrize(("kind", "growth"), BLOCK_STARTS)
@pytest.mark.parametrize("position", [2, 3, 10, 70])
def test_level_enumeration_matches_the_reference_from_any_rank(kind, growth, position):
    level = Rules(build_scenario({"kind": kind, "growth": growth})).family[position]
    reference = build_family(kind, growth=growth)
    expected = list(map(reference.to_value, islice(reference.get_language(position), 2500)))
    for rank in (1, 2, 30, 101, 1000):
        assert [
            int(level.codec.decode(code)) for code in islice(level.iter_codes(rank), 2501 - rank)
        ] == expected[rank - 1 :]


def test_polynomial_level_enumeration_crosses_the_identity_limit():
    level = Rules(build_scenario({"kind": "markers", "growth": "polynomial"})).family[3]
    expected = [m * m + offset for m in range(65_530, 65_540) for offset in range(3)]
    assert list(map(level.codec.decode, islice(level.iter_codes(level.rank(expected[0])), 30))) == expected


@pytest.mark.parametrize("kind", ["multiples", "tails", "progressions", "punctured", "blocks", "markers"])
@pytest.mark.parametrize("twin", [False, True])
def test_numbers_above_64_bits_are_played_exactly(kind, twin):
    script = [2 * 10**30, "2^200", 2 * 10**30, 2**61, 2**62 + 2]
    game = build_scenario(
        {"kind": kind, "twin": twin}, {"kind": "script", "strings": list(map(str, script))}, rounds=8
    )
    columns = play_columns(game)
    assert columns["revealed"][:5] == [2 * 10**30, 2**200, 2 * 10**30, 2**61, 2**62 + 2]
    assert columns["revealed_rank"][:3] == [SATURATED] * 3
    assert columns["revealed_rank"][3] == 2**61 // (1 + twin) + (kind == "markers")
    assert not set(columns["output"]) & set(columns["revealed"][:1])


def test_parse_accepts_common_integer_notations():
    expected = {
        " 12 ": 12,
        "12.0": 12,
        "1e6": 10**6,
        "1,000": 1000,
        "2 ** 40 + 1": 2**40 + 1,
        "2*3^50": 2 * 3**50,
    }
    assert {text: NumberCodec().parse_string(text) for text in expected} == expected
    for text in ("12 24", "1.5", "1.000", "twelve", ""):
        with pytest.raises(InvalidStringError):
            NumberCodec().parse_string(text)


def test_encode_rejects_invalid_values():
    for codec, invalid_values in (
        (NumberCodec(1), [0, -1, True, np.True_, np.int8(-1), np.arange(1, 3), 1.0, "1", None]),
        (WordCodec("ab"), ["abc", 1, b"a"]),
    ):
        for value in invalid_values:
            with pytest.raises(InvalidStringError):
                codec.encode(value)
    with pytest.raises(LimitReached):
        NumberCodec().encode(10**MAX_DIGITS)
    with pytest.raises(InputError, match=r"data\.omit"):
        Rules(build_scenario(data={"omit": ["2^999999999"]}))
