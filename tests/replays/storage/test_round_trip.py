"""Values read from a trace equal the values that were recorded."""

import numpy as np
import pytest

from support.scenario_factories import build_scenario, play_columns, record_trace
from timelygen.engine import InputError
from timelygen.engine.records.chunk import COLUMNS

SCENARIOS = {
    "far strings": build_scenario({"kind": "markers", "twin": True}, "chain", "sbg", rounds=3000),
    "no deadline": build_scenario("tails", "shuffled", "patient", deadline="inf", target=4, rounds=3000),
    "long numbers": build_scenario(
        adversary={"kind": "script", "strings": ["2^200", 6]}, target=2, rounds=300
    ),
}


@pytest.mark.parametrize("name", SCENARIOS)
def test_recorded_columns_equal_played_columns(name, tmp_path):
    expected = play_columns(SCENARIOS[name])
    with record_trace(SCENARIOS[name], tmp_path / "t.tgtrace", chunk_rounds=1100) as trace:
        for column in COLUMNS:
            is_string = column in ("revealed", "output", "proposal")
            assert (trace.strings(column) if is_string else trace.column(column).tolist()) == expected[column]


def test_checkpoint_totals_equal_column_totals(tmp_path):
    with record_trace(SCENARIOS["far strings"], tmp_path / "t.tgtrace", chunk_rounds=1100) as trace:
        for rounds in ([1024, 2048], [1, 1023, 1100, 1101, 3000]):
            for name, values in trace.get_totals_series(np.array(rounds)).items():
                assert values.tolist() == trace.column(name)[np.array(rounds) - 1].tolist()


@pytest.fixture(scope="module")
def trace(tmp_path_factory):
    path = tmp_path_factory.mktemp("round_trip") / "t.tgtrace"
    with record_trace(build_scenario(generator="sbg", target=2, rounds=400), path, chunk_rounds=100) as trace:
        yield trace


@pytest.mark.parametrize("number_type", [int, np.int8, np.uint8, np.int64, np.uint64, np.array, float])
def test_documented_keywords_accept_any_integral_round(trace, number_type):
    first, last = number_type(3), number_type(127)
    assert trace.summary(round=last) == trace.summary(127)
    assert type(trace.summary(round=last).round) is int
    assert trace.column(name="round", first=first, last=last).tolist() == list(range(3, 128))
    assert trace.strings(name="output", first=first, last=last) == trace.strings("output")[2:127]


@pytest.mark.parametrize("value", [2.5, "7", float("nan"), float("inf"), [1]])
def test_non_integer_round_error_names_the_parameter(trace, value):
    with pytest.raises(InputError, match="round must be an integer, got"):
        trace.summary(value)
    with pytest.raises(InputError, match="first must be an integer, got"):
        trace.column("rank", value)
    with pytest.raises(InputError, match="last must be an integer, got"):
        trace.strings("output", 1, value)


def test_round_error_distinguishes_missing_round_from_lower_bound(trace):
    with pytest.raises(InputError, match="has no round 401: its round count is 400"):
        trace.check_round(401)
    with pytest.raises(InputError, match=r"at least 50 in t\.tgtrace, got 20"):
        trace.check_round(20, 50)
