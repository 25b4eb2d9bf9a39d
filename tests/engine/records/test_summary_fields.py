"""The fields and remarks of a Summary, from `play` and from a trace."""

import asyncio
import json

import numpy as np
import pytest

from support.scenario_factories import build_scenario, play_chunks, record_trace
from support.trace_mutation import read_records, write_records
from timelygen.engine import SBG, Game, Generator, play
from timelygen.engine.records.run_info import TARGET_NOT_A_CANDIDATE
from timelygen.engine.records.summary import SummaryBuilder
from timelygen.engine.records.totals import RATIOS, compute_ratio, compute_ratio_series
from timelygen.replays import Trace, rescore
from timelygen.tui.cli.reports import overview

# With C(m) = m and D(i) = i^2, position 5 becomes a candidate in epoch 5, which starts in round 17.
SBG_SCENARIO = build_scenario(generator={"kind": "sbg", "candidates": "m"}, target=5, rounds=40)


class SBGSubclass(SBG):
    pass


class SBGWrapper(Generator):
    def start(self, turn):
        self.box = turn.blackbox({"kind": "sbg", "candidates": 2})

    def step(self, turn):
        return self.box.propose()


class UnrelatedCandidates(Generator):
    def step(self, turn):
        turn.state(candidates=1)
        return turn.first_unused(turn.family[5])


class FailingGenerator(Generator):
    def step(self, turn):
        if turn.round == 30:
            raise ValueError("mock failure")
        return turn.first_unused(turn.family[1])


@pytest.mark.parametrize(
    ("keys", "expected_remarks"),
    [
        ({}, []),
        ({"rounds": 0, "generator": "sbg"}, []),
        ({"data": {"alpha": 0.5}}, ["outside the guarantee of km, which covers total data, not partial"]),
        ({"generator": {"kind": "sbg", "candidates": 4}}, [TARGET_NOT_A_CANDIDATE]),
        ({"generator": {"kind": "sbg", "candidates": 5}}, []),
        ({"generator": {"kind": SBGSubclass, "candidates": 4}}, [TARGET_NOT_A_CANDIDATE]),
        ({"generator": SBGWrapper}, [TARGET_NOT_A_CANDIDATE]),
        ({"generator": SBGWrapper, "target": 2}, []),
        ({"generator": UnrelatedCandidates}, []),
    ],
)
def test_play_trace_and_json_have_the_same_fields(keys, expected_remarks, tmp_path):
    game = build_scenario(**{"target": 5} | keys)
    summary = asyncio.run(play(game))
    assert summary.remarks == expected_remarks
    assert (summary.target, summary.strayed) == (Game(game).rules.target.name, None)
    assert summary.ending.kind == "finished"
    with record_trace(game, tmp_path / "t", chunk_rounds=30) as trace:
        assert summary.as_dict() == trace.summary().as_dict() == json.loads(overview.format_json(trace))
    assert summary in {summary}


def test_candidate_remark_ends_when_target_becomes_a_candidate(tmp_path):
    game, gauges = Game(SBG_SCENARIO, chunk_rounds=7), SummaryBuilder(range(41))
    for chunk in play_chunks(game):
        gauges.add_chunk(chunk)
    expected = [[TARGET_NOT_A_CANDIDATE] if 1 <= t <= 16 else [] for t in range(41)]
    assert [summary.remarks for summary in gauges.get_sample_summaries(game.run_info)] == expected
    with record_trace(SBG_SCENARIO, tmp_path / "t", chunk_rounds=9) as trace:
        assert [trace.summary(t).remarks for t in range(41)] == expected


@pytest.mark.parametrize("target_type", ["position", "numeric string", "name"])
def test_trace_without_target_position_uses_numeric_target(target_type, tmp_path):
    target = {"position": 5, "numeric string": "5", "name": Game(SBG_SCENARIO).rules.target.name}[target_type]
    with record_trace(SBG_SCENARIO.replace(target=target), tmp_path / "new") as trace:
        assert trace.header.target_position == 5
        assert trace.summary(10).remarks == [TARGET_NOT_A_CANDIDATE]
    records = read_records(tmp_path / "new")
    del records[0][1]["target_position"]
    with Trace(write_records(records, tmp_path / "old")) as trace:
        assert trace.summary(10).remarks == ([] if target_type == "name" else [TARGET_NOT_A_CANDIDATE])


@pytest.mark.parametrize(
    ("target", "strayed", "outcome", "extra_remarks"),
    [(1, None, "never leave it", []), (10, 1, "leave it in round 1", [TARGET_NOT_A_CANDIDATE])],
)
def test_rescored_summary_refers_to_new_target(target, strayed, outcome, extra_remarks, tmp_path):
    name = Game(SBG_SCENARIO.replace(target=target)).rules.target.name
    with (
        record_trace(SBG_SCENARIO, tmp_path / "a") as trace,
        rescore(trace, tmp_path / "b", target=name) as rescored,
    ):
        summary = rescored.summary()
    assert (summary.target, summary.strayed) == (name, strayed)
    assert summary.remarks == [f"rescored against K = {name}; the reveals {outcome}", *extra_remarks]


def test_sample_summaries_of_failed_run_have_its_ending():
    game, gauges = (
        Game(build_scenario(generator=FailingGenerator), chunk_rounds=10),
        SummaryBuilder([0, 5, 29, 30]),
    )
    for chunk in play_chunks(game):
        gauges.add_chunk(chunk)
    summaries = gauges.get_sample_summaries(game.run_info)
    assert [summary.round for summary in summaries] == [0, 5, 29]
    for summary in summaries:
        assert (summary.rounds, summary.complete, summary.remarks) == (29, False, [str(game.ending)])
        assert json.loads(json.dumps(summary.as_dict()))["ending"]["round"] == 30
    with pytest.raises(ValueError, match="round 6 is neither"):
        gauges.get_summary(game.run_info, 6)


def test_ratios_are_undefined_where_their_precondition_is_zero():
    totals = {
        "round": 10,
        "settled": 4,
        "timely": 1,
        "prefix": 2,
        "union": 3,
        "hallucinations": 1,
        "outside": 2,
        "stage": 3,
    }
    rows = [totals, totals | {"stage": 0}, dict.fromkeys(totals, 0)]
    expected = [[0.25, 0.5, 0.75, 0.1, 0.2], [0.25, 0.5, 0.75, 0.1, None], [None] * 5]
    assert [[compute_ratio(name, row) for name in RATIOS] for row in rows] == expected
    columns = {name: np.array([row[name] for row in rows]) for name in totals}
    series = [compute_ratio_series(name, columns) for name in RATIOS]
    np.testing.assert_array_equal(np.transpose(series), np.array(expected, float))
