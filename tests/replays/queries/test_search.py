import numpy as np
import pytest

from support.scenario_factories import build_scenario, record_trace
from timelygen.engine import InputError
from timelygen.engine.records.totals import EVENT_NAMES, RATIOS
from timelygen.replays.queries.search import find_next_event, find_next_match, parse_query


@pytest.fixture(scope="module")
def trace(tmp_path_factory):
    game = build_scenario({"kind": "blocks", "twin": True}, "chain", "sbg", rounds=1500)
    with record_trace(game, tmp_path_factory.mktemp("search") / "t.tgtrace", chunk_rounds=200) as trace:
        yield trace


def find_all_matches(trace, text, forward=True, **options):
    query, t, matches = parse_query(text, trace), 0 if forward else trace.rounds + 1, []
    while t := find_next_match(trace, query, t, trace.rounds if forward else 0, **options):
        matches.append(t)
    return matches


@pytest.mark.parametrize("event", EVENT_NAMES)
def test_event_search_returns_nearest_round_in_both_directions(trace, event):
    rounds = np.flatnonzero(np.diff(trace.column(event), prepend=0)) + 1
    for t in [0, 1, 16, 17, 200, 201, 512, 513, 1500, 2000]:
        assert find_next_event(trace, event, t) == min(rounds[rounds > t], default=None)
        assert find_next_event(trace, event, t, forward=False) == max(rounds[rounds < t], default=None)


@pytest.mark.parametrize(
    ("text", "predicate"),
    [
        ("μ < 0.92 and round > 1,000", lambda row: row.mu < 0.92 and row.round > 1000),
        ("mu ≥ 0.9 or not (round > 3)", lambda row: row.mu >= 0.9 or row.round <= 3),
        ("Move = substitute", lambda row: row.move == "substitute"),
        (
            "hallucination and epoch % 2 == 0",
            lambda row: row.verdict == "hallucination" and row.epoch % 2 == 0,
        ),
        ("20^2 < round <= 403", lambda row: 400 < row.round <= 403),
        ("2^300", lambda row: 2**300 in (row.revealed, row.output)),
        (str(2**70), lambda row: 2**70 in (row.revealed, row.output)),
    ],
)
def test_query_returns_exactly_the_matching_rounds(trace, text, predicate):
    expected = [row.round for row in trace if predicate(row)]
    assert expected
    assert find_all_matches(trace, text) == expected == find_all_matches(trace, text, forward=False)[::-1]


def test_onset_search_returns_rounds_where_condition_becomes_true(trace):
    assert find_all_matches(trace, "epoch % 10 == 5", onset=True) == [m * m + 1 for m in (4, 14, 24, 34)]


@pytest.mark.parametrize(
    ("variable", "field"), [*zip(RATIOS, RATIOS, strict=True), ("h", "hallucination_rate")]
)
def test_ratio_variable_equals_summary_field(trace, variable, field):
    value = getattr(trace.summary(700), field)
    assert find_all_matches(trace, f"round = 700 and {variable} = {value!r}") == [700]
    assert find_all_matches(trace, f"round = 700 and {variable} != {value!r}") == []


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("roud > 3", "did you mean 'round'"),
        ("verdict = halucination", "did you mean 'hallucination'"),
        ("mu", "not a condition"),
        ("mu <", "neither a string"),
        ("1", "not a string of this game"),
        ("__import__('os').system('true') > 0", "not a numeric expression"),
        ("not " * 100 + "mu > 0", "maximum nesting depth"),
        ("mu > 0 and " * 50 + "mu > 0", "at most 500 characters, got 556"),
        ("round < 1e300", r"less than 1e\+300, got 1e\+300"),
        ("move > 1", "'move' is not a numeric expression"),
    ],
)
def test_invalid_query_error_names_the_cause(trace, text, message):
    with pytest.raises(InputError, match=message):
        parse_query(text, trace)
