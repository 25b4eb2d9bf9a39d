import csv
import json

import numpy as np
import pytest

from support.scenario_factories import build_scenario, record_trace
from timelygen.engine import Generator, InputError
from timelygen.replays import export_csv, export_jsonl
from timelygen.replays.queries.moves import MatchIndex, read_move_rows, sample_state
from timelygen.replays.queries.search import parse_query

GUESSES = ["L^2", "a and (b)", "=X"]


class Reporter(Generator):
    def step(self, turn):
        t = turn.round
        turn.state(n=t // 10, N=2**60 + t % 2, guess=GUESSES[t // 7 % 3], is_odd=t % 2 == 1)
        if t > 50:
            turn.state(**{"late key": t / 2})
        return turn.first_unused(turn.family[6 if t % 5 else 3])


@pytest.fixture(scope="module")
def trace(tmp_path_factory):
    scenario = build_scenario(generator={"kind": Reporter}, target=3)
    with record_trace(scenario, tmp_path_factory.mktemp("state") / "t", chunk_rounds=13) as trace:
        yield trace


def find_matches(trace, text):
    index = MatchIndex(trace, parse_query(text, trace))
    index.count_matches()
    return index, index.get_rounds(0, index.match_count)


@pytest.mark.parametrize(
    ("text", "predicate"),
    [
        ("state.n = 3", lambda t, row: t // 10 == 3),
        (f"state.N = {2**60 + 1}", lambda t, row: t % 2),
        ("state.n * 10 = round or 8 < state.n", lambda t, row: t % 10 == 0 or t >= 90),
        ("state.n = round - 9", lambda t, row: t in (9, 10)),
        ("state.guess = L^2 and round > 30", lambda t, row: t // 7 % 3 == 0 < t - 30),
        ("(state.guess != 'a and (b)')", lambda t, row: t // 7 % 3 != 1),
        ("changed(state.guess)", lambda t, row: t == 1 or t % 7 == 0),
        ("not state.is_odd", lambda t, row: t % 2 == 0),
        ("state.is_odd = true", lambda t, row: t % 2),
        ("state['late key'] < 27", lambda t, row: 50 < t < 54),
        ("state['late key'] = none", lambda t, row: t <= 50),
        ("source = 6ℕ", lambda t, row: t % 5),
        ("Source ≠ 6N and round < 20", lambda t, row: t in (5, 10, 15)),
        ("source = 1 + 2", lambda t, row: t % 5 == 0),
        ("output = 6 or revealed = 9", lambda t, row: row.output == 6 or row.revealed == 9),
        ("output % 4 = 0 and revealed > 30", lambda t, row: row.output % 4 == 0 and row.revealed > 30),
    ],
)
def test_filter_returns_exactly_the_matching_rounds(trace, text, predicate):
    expected = [row.round for row in trace if predicate(row.round, row)]
    index, rounds = find_matches(trace, text)
    assert rounds == expected != []
    assert index.get_rounds(1, 20) == expected[1:20]
    assert index.count_matches_before(40) == sum(t < 40 for t in expected)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("state.Guess = 1", "did you mean 'state.guess'"),
        ("state.n + 1", r"'state.n \+ 1' is not a condition"),
    ],
)
def test_invalid_query_names_the_cause(trace, text, message):
    with pytest.raises(InputError, match=message):
        parse_query(text, trace)


def test_black_box_state_and_far_strings(tmp_path):
    scenario = build_scenario({"kind": "blocks", "twin": True}, "chain", "sbg", rounds=300)
    with record_trace(scenario, tmp_path / "t") as trace:
        assert find_matches(trace, "state.blackbox.refuted = L^1")[1][0] == 17
        assert find_matches(trace, "output > 2^60")[1] == [row.round for row in trace if row.output > 2**60]
        with pytest.raises(InputError, match=r"output < 2\^53"):
            find_matches(trace, "output % 2 = 1")


def test_state_columns_and_rows(trace):
    assert trace.column("state.N", 12, 15).tolist() == [2**60, 2**60 + 1] * 2
    np.testing.assert_equal(trace.column("state.late key", 50, 52), [np.nan, 25.5, 26])
    assert trace.column("state.guess").tolist() == [GUESSES[t // 7 % 3] for t in range(1, 101)]
    assert sample_state(trace, "state.n", [1, 12, 14, 100]) == [0, 1, 1, 10]
    rows = read_move_rows(trace, [13, 14, 70], ["state.n", "state.guess"])
    assert [row.changed for row in rows] == [[], ["state.guess"], ["state.n", "state.guess"]]
    assert (rows[2].source_name, rows[2].mu) == ("3ℕ", trace.summary(70).mu)


def test_registered_column_acts_as_a_state_value(trace):
    name = trace.register_column("len(x)", lambda first, last: [t // 26 for t in range(first, last + 1)])
    assert find_matches(trace, "changed(state['len(x)'])")[1] == [1, 26, 52, 78]
    assert trace.column(name, 25, 26).tolist() == [0, 1]
    trace.unregister_column("len(x)")
    assert name not in trace.list_state_names()


def test_exports_append_state_only_on_request(trace):
    def read_lines(export, **options):
        return b"".join(export(trace, 14, 60, **options)).decode().splitlines()

    plain, extended = (next(csv.DictReader(read_lines(export_csv, state=state))) for state in (False, True))
    assert list(extended.items())[: len(plain)] == list(plain.items())
    assert (extended["state.guess"], extended["state.late key"], len(plain)) == ("'=X", "", 13)
    row = json.loads(read_lines(export_jsonl, state=True)[0])
    assert row.pop("state") == {"n": 1, "N": 2**60, "guess": "=X", "is_odd": False, "late key": None}
    assert row == json.loads(read_lines(export_jsonl)[0])
