"""Games from a separate implementation of the rules, matched move for move and count for count."""

import json
from pathlib import Path

import pytest

from support.scenario_factories import play_columns
from timelygen.engine import make_scenario
from timelygen.engine.records.chunk import Move, Verdict

VECTORS = json.loads(Path(__file__).with_name("vectors.json").read_text())


@pytest.mark.parametrize("options", [{}, {"use_batching": False}, {"chunk_rounds": 7}], ids=str)
@pytest.mark.parametrize("name", VECTORS)
def test_game_matches_vector(name, options):
    expected = VECTORS[name]
    played = play_columns(make_scenario(expected["scenario"]), **options)
    assert [int(string) for string in played["revealed"]] == expected["revealed"]
    assert [int(string) for string in played["output"]] == expected["output"]
    assert [Move(move).name for move in played["move"]] == expected["move"]
    assert played["source"] == expected["source"]
    for gauges in expected["gauges"]:
        t = gauges["round"]
        counts = {name: played[name][t - 1] for name in ("settled", "timely", "prefix", "union")}
        hallucinations = played["verdict"][:t].count(Verdict.hallucination)
        assert {"round": t, **counts, "hallucinations": hallucinations} == gauges
