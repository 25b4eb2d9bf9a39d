"""The viewer's model and the queries that it uses, without a screen."""

import asyncio
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

from support.scenario_factories import build_scenario, record_trace
from timelygen.engine import Game
from timelygen.engine.scenarios.registry import ROLES
from timelygen.engine.scenarios.variants import list_automatic_players
from timelygen.replays import Trace
from timelygen.replays.queries.rank_outcomes import RankOutcome
from timelygen.replays.recording.header import build_header
from timelygen.replays.recording.history import find_history_change
from timelygen.replays.storage.writer import TraceWriter
from timelygen.tui.terminal.braille import convert_to_glyphs, rasterize_line
from timelygen.tui.viewer.model.axis import Viewport
from timelygen.tui.viewer.model.frame import read_frame
from timelygen.tui.viewer.model.open_trace import OpenTrace


def test_model_does_not_import_textual_or_cli():
    program = (
        "import sys; from timelygen.tui.viewer.model import frame, replay_state, session; "
        "sys.exit(any(name.startswith(('textual', 'timelygen.tui.cli')) for name in sys.modules))"
    )
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0


def test_frame_is_unchanged_by_later_rounds():
    game, path = Game(build_scenario(rounds=200), chunk_rounds=100), Path("live.tgtrace")

    async def collect_chunks():
        return [chunk async for chunk in game.iter_chunks()]

    chunks = asyncio.run(collect_chunks())
    with closing(TraceWriter(path, build_header(game, path))) as writer:
        writer.write_chunk(chunks[0])
        with closing(OpenTrace(Trace(path))) as open_trace:
            first_page = read_frame([open_trace], Viewport(100, 60)).traces[0].rank_page
            writer.write_chunk(chunks[1])
            second_page = read_frame([open_trace], Viewport(100, 60)).traces[0].rank_page
    assert (first_page.output_rounds.max(), second_page.output_rounds.max()) == (100, 200)
    assert not first_page.output_rounds.flags.writeable


def test_rank_outcomes_match_definition():
    game = build_scenario(
        "multiples", "shuffled", "km", deadline="i", target=1, rounds=300, data={"alpha": 0.5}
    )
    late_game = build_scenario(
        "multiples", "ordered", "km", deadline="i", target=2, rounds=300, data={"alpha": 0.5}
    )
    observed_outcomes = set()
    for index, case in enumerate([game, late_game, build_scenario("blocks", "chain", "sbg", rounds=300)]):
        with closing(OpenTrace(record_trace(case, f"{index}.tgtrace"))) as open_trace:
            page = open_trace.get_rank_page()
            output_ranks, revealed_ranks = (
                open_trace.trace.column(c).tolist() for c in ("rank", "revealed_rank")
            )
        for rank in range(1, 400):
            deadline = open_trace.profile.deadline(rank)
            if rank in output_ranks:
                t = output_ranks.index(rank) + 1
                expected = RankOutcome.TIMELY if t <= deadline else RankOutcome.LATE, t
            elif rank in revealed_ranks[:deadline]:
                expected = RankOutcome.REVEALED, revealed_ranks.index(rank) + 1
            else:
                expected = (RankOutcome.MISSED, deadline) if deadline <= 300 else (RankOutcome.OPEN, None)
            assert page.find_deciding_round(rank, 300) == expected
            observed_outcomes.add(expected[0])
    assert observed_outcomes == set(RankOutcome)


@pytest.mark.parametrize(
    ("changes", "last_round", "expected_round"),
    [
        ({}, 100, None),
        ({"rounds": 40}, 40, None),
        ({"rounds": 40}, 50, 41),
        ({"forks": [{"round": 30, "adversary": {"kind": "script", "strings": [999]}}]}, 29, None),
        ({"forks": [{"round": 30, "adversary": {"kind": "script", "strings": [999]}}]}, 30, 30),
    ],
)
def test_history_change_is_first_missing_or_different_round(changes, last_round, expected_round):
    with (
        record_trace(build_scenario(), "a.tgtrace") as original,
        record_trace(build_scenario(**changes), "b.tgtrace") as variant,
    ):
        assert find_history_change(original, variant, last_round) == expected_round


def test_automatic_adversaries_follow_registry(monkeypatch):
    monkeypatch.setitem(ROLES["adversary"], "added", ROLES["adversary"]["greedy"])
    expected = ["ordered", "greedy", "shuffled", "repeating", "reversed", "chain", "starving", "added"]
    assert list_automatic_players("adversary") == expected


@pytest.mark.parametrize(
    ("xs", "ys", "expected_row"),
    [([0, 1], [0, 0], "⣀⣀"), ([0, 0], [0, 1], "⡇ "), ([0, 1], [0, 1], "⡠⠊"), ([np.nan], [0], "  ")],
)
def test_line_is_rasterized_as_braille(xs, ys, expected_row):
    bitmasks = rasterize_line(np.array(xs, float), np.array(ys, float), width=2, height=1)
    assert convert_to_glyphs(bitmasks) == [list(expected_row)]
