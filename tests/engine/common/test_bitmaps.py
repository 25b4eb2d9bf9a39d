"""Every BitMap64 operation that the project uses, compared with a built-in `set`."""

from array import array

import numpy as np
import pytest
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule
from pyroaring import BitMap64

from support.boundary_codes import (
    BOUNDARIES,
    CONTAINER_SIZE,
    STATE_MACHINE_SETTINGS,
    boundary_codes,
    boundary_ranges,
)
from timelygen.engine.common.arrays import bitmap_to_array, get_members_in_range, to_bitmap, to_int_array

code_sequences = boundary_ranges | st.lists(boundary_codes)


def assert_range_queries_match(bitmap, members, first, last):
    """Assert that `bitmap` has the same values in `first`..`last` as the sorted array `members`."""
    expected = members[(first <= members) & (members <= last)]
    assert np.array_equal(get_members_in_range(bitmap, first, last), expected)
    if first <= last + 1:
        assert bitmap.range_cardinality(first, last + 1) == len(expected)


class BitmapMachine(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.bitmap, self.expected = BitMap64(), set()
        self.bitmap_copy, self.expected_copy = BitMap64(), set()

    @rule(code=boundary_codes)
    def add_code(self, code):
        assert (code in self.bitmap) == (code in self.expected)
        self.bitmap.add(code)
        self.expected.add(code)

    @rule(codes=boundary_ranges)
    def add_range(self, codes):
        self.bitmap.add_range(codes.start, codes.stop)
        self.expected.update(codes)

    @rule(codes=code_sequences, as_array=st.booleans())
    def update_from_sequence(self, codes, as_array):
        self.bitmap.update(array("Q", codes) if as_array else list(codes))
        self.expected.update(codes)

    @rule(codes=code_sequences)
    def intersect_and_merge(self, codes):
        other = to_bitmap(to_int_array(codes))
        assert bitmap_to_array(other & self.bitmap).tolist() == sorted(self.expected.intersection(codes))
        self.bitmap |= other
        self.expected.update(codes)

    @rule()
    def copy_bitmap(self):
        self.bitmap_copy, self.expected_copy = self.bitmap.copy(), self.expected.copy()

    @rule(first=boundary_codes, last=boundary_codes, short_range=boundary_ranges)
    def query_ranges(self, first, last, short_range):
        members = np.array(sorted(self.expected), np.int64)
        for bounds in ((first, last), (last, first), (short_range.start, short_range.stop - 1)):
            assert_range_queries_match(self.bitmap, members, *bounds)
        assert set(filter(self.bitmap.__contains__, short_range)) == self.expected.intersection(short_range)

    @invariant()
    def check_members(self):
        assert bitmap_to_array(self.bitmap).tolist() == sorted(self.expected)
        assert set(self.bitmap_copy) == self.expected_copy


TestBitmap = BitmapMachine.TestCase
TestBitmap.settings = STATE_MACHINE_SETTINGS


@pytest.mark.parametrize("stride", [1, 3, 100], ids=["run", "bitset", "array"])
@pytest.mark.parametrize("boundary", BOUNDARIES)
def test_operations_on_each_container_type_around_an_absent_container(boundary, stride):
    lower = np.arange(boundary - CONTAINER_SIZE, boundary, stride)
    upper = lower + 2 * CONTAINER_SIZE
    members, bitmap = np.concatenate([lower, upper]), to_bitmap(lower)
    bitmap |= to_bitmap(upper)
    assert np.array_equal(bitmap_to_array(bitmap), members)
    window = np.arange(boundary - 5000, boundary + CONTAINER_SIZE + 5000)
    assert np.array_equal(bitmap_to_array(to_bitmap(window) & bitmap), members[np.isin(members, window)])
    for first in (boundary - 200, boundary - 1, boundary, boundary + 1):
        for distance in (-1, 0, 1, CONTAINER_SIZE - 1, CONTAINER_SIZE, CONTAINER_SIZE + 200):
            assert_range_queries_match(bitmap, members, first, boundary + distance)
