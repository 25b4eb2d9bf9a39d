"""The set of used codes and its cursors, compared with a built-in `set`."""

from array import array
from dataclasses import dataclass
from itertools import chain, count, filterfalse, islice, takewhile

import pytest
from hypothesis import strategies as st
from hypothesis.stateful import Bundle, RuleBasedStateMachine, invariant, rule

from support.boundary_codes import (
    BOUNDARIES,
    CONTAINER_SIZE,
    STATE_MACHINE_SETTINGS,
    boundary_codes,
    boundary_ranges,
)
from timelygen.engine.common.errors import LimitReached
from timelygen.engine.families import CodedLanguage
from timelygen.engine.players.code_set import CodeSet, Cursor

FINAL_RUN = range(2**40, 2**40 + 5000)
"""More codes than one example can use, so that its cursors never reach the end of their language."""
max_counts = st.sampled_from([1, 2, 64, 65, 66]) | st.integers(1, 150)


class RunLanguage(CodedLanguage):
    """A language whose codes are the concatenation of `code_runs`."""

    def __init__(self, code_runs):
        self.code_runs, self.code_list = code_runs, list(chain(*code_runs))

    def get_rank(self, code):
        return self.code_list.index(code) + 1

    def iter_runs(self, rank):
        for run in self.code_runs:
            yield run[max(rank - 1, 0) :]
            rank -= len(run)


@st.composite
def draw_language(draw):
    """Draw disjoint runs of each type that a cursor distinguishes: range, strided range and list."""
    code_runs = []
    for run in draw(st.lists(boundary_ranges, min_size=1, max_size=5)):
        if set(run).isdisjoint(chain(*code_runs)):
            code_runs.append(draw(st.sampled_from([run, run, run[::3], list(run)])))
    return RunLanguage([*code_runs, FINAL_RUN])


@dataclass
class CursorModel:
    cursor: Cursor
    language: RunLanguage
    min_rank: int


class CodeSetMachine(RuleBasedStateMachine):
    cursors = Bundle("cursors")

    def __init__(self):
        super().__init__()
        self.code_set, self.expected, self.run_starts = CodeSet(), set(), set()

    def list_unused(self, model, max_count):
        codes = model.language.code_list[model.min_rank - 1 :]
        return list(islice(filterfalse(self.expected.__contains__, codes), max_count))

    @rule(codes=boundary_ranges | st.lists(boundary_codes), as_array=st.booleans())
    def add_codes(self, codes, as_array):
        self.code_set.add_codes(array("Q", codes) if as_array else codes)
        self.expected.update(codes)
        self.run_starts.update(codes[:1])

    @rule(codes=boundary_ranges | st.lists(boundary_codes))
    def count_leading_unused(self, codes):
        expected = list(takewhile(lambda code: code not in self.expected, codes))
        assert self.code_set.count_leading_unused(codes) == len(expected)

    @rule(target=cursors, language=draw_language(), min_rank=st.just(1) | st.integers(1, 300))
    def create_cursor(self, language, min_rank):
        return CursorModel(Cursor(self.code_set, language, min_rank), language, min_rank)

    @rule(model=cursors, repeat_count=st.integers(1, 5), stride=st.integers(1, 4))
    def use_first_codes(self, model, repeat_count, stride):
        for _ in range(repeat_count):
            codes = self.list_unused(model, stride)
            assert model.cursor.find_first_unused() == codes[0]
            self.add_codes(codes, as_array=False)

    @rule(model=cursors, rank_change=st.integers(-3, 3) | st.integers(-100, 100))
    def change_min_rank(self, model, rank_change):
        model.min_rank = max(1, model.min_rank + rank_change)
        assert [model.cursor.find_first_unused_from(model.min_rank)] == self.list_unused(model, 1)

    @rule(model=cursors, max_count=max_counts)
    def check_consecutive_codes(self, model, max_count):
        expected = self.list_unused(model, max_count)
        consecutive = model.cursor.peek_consecutive_codes(max_count)
        assert list(consecutive) == expected[: len(consecutive)]

    @rule(model=cursors, max_count=max_counts)
    def take_codes(self, model, max_count):
        codes = model.cursor.take_unused_codes(max_count)
        assert list(codes) == self.list_unused(model, max_count)
        self.add_codes(codes, as_array=False)

    @invariant()
    def check_members_and_searches(self):
        assert set(self.code_set.bitmap) == self.expected
        for start in sorted(self.run_starts):
            expected = next(filterfalse(self.expected.__contains__, count(start)))
            assert self.code_set.find_first_unused(start) == expected
            assert self.code_set.find_first_unused_cached(start) == expected


TestCodeSet = CodeSetMachine.TestCase
TestCodeSet.settings = STATE_MACHINE_SETTINGS


@pytest.mark.parametrize("length", [2, 100, CONTAINER_SIZE - 1, CONTAINER_SIZE])
@pytest.mark.parametrize("boundary", BOUNDARIES)
def test_search_stops_at_an_absent_container(boundary, length):
    code_set = CodeSet()
    code_set.add_codes(range(boundary - length, boundary))
    code_set.add_codes(range(boundary + CONTAINER_SIZE, boundary + 3 * CONTAINER_SIZE))
    assert code_set.find_first_unused(boundary - length) == boundary
    assert code_set.find_first_unused(boundary + CONTAINER_SIZE) == boundary + 3 * CONTAINER_SIZE


@pytest.mark.parametrize("run", [range(5, 9), [5, 6, 7, 8]])
def test_cursor_returns_the_remaining_codes_before_raising_limit_reached(run):
    code_set = CodeSet()
    code_set.add_codes([6])
    cursor = Cursor(code_set, RunLanguage([run]))
    codes = cursor.take_unused_codes(10)
    assert codes == [5, 7, 8]
    code_set.add_codes(codes)
    with pytest.raises(LimitReached):
        cursor.find_first_unused()
