import json
from pathlib import Path

import openpyxl
import pandas as pd
import polars as pl
import pytest

from support.scenario_factories import build_scenario, record_trace
from timelygen.engine import Generator
from timelygen.replays import export_jsonl
from timelygen.replays.export import workbook
from timelygen.tui.cli.main import run_command_line

WORDS = ["007", "=7+0", "70707070707070707070", "+7"]
NOTES = ["<r>a & b</r>", "http://example.invalid", "@A1", "\x1b[2J"]
STATES = {
    "count": [1, 2, 3, 4],
    "large": [None, 2**60 + 1, 3, 4],
    "mixed": [1, "two", 3.5, True],
    "number": [1, 2.5, None, 4],
    "flag": [True, False, None, True],
}


class StateGenerator(Generator):
    def step(self, turn):
        turn.note(NOTES[turn.round - 1])
        turn.state(**{key: values[turn.round - 1] for key, values in STATES.items()})
        return WORDS[turn.round - 1]


@pytest.fixture
def word_trace():
    family = {"kind": "regex", "alphabet": "07=+", "languages": [r"(0|7|=|\+)*"]}
    scenario = build_scenario(family, {"kind": "script", "strings": list("0000")}, StateGenerator, rounds=4)
    with record_trace(scenario, Path("words.tgtrace"), chunk_rounds=3) as trace:
        assert trace.complete, trace.status
        yield trace


def test_data_frames_hold_the_exact_values(word_trace):
    columns = word_trace.to_dict()
    assert columns["output"] == WORDS
    assert columns["state.large"] == [None, str(2**60 + 1), "3", "4"]
    assert columns["state.mixed"] == ["1", "two", "3.5", "True"]
    assert [columns[f"state.{key}"] for key in ("count", "number", "flag")] == [
        STATES[key] for key in ("count", "number", "flag")
    ]
    assert pl.DataFrame(columns).to_dict(as_series=False) == columns
    frame = pd.DataFrame(columns).astype(object)
    assert frame.where(frame.notna(), None).to_dict("list") == columns
    assert word_trace.to_dict(3, 4)["state.count"] == [3, 4]
    assert pl.DataFrame(word_trace.to_dict(3, 2)).height == 0


def test_to_dict_matches_jsonl_for_far_strings():
    scenario = build_scenario({"kind": "blocks", "twin": True}, "chain", "sbg", rounds=900, budget="t^-0.25")
    with record_trace(scenario, Path("far.tgtrace"), chunk_rounds=400) as trace:
        expected = [json.loads(line) for line in b"".join(export_jsonl(trace, 390, 810)).splitlines()]
        assert pl.DataFrame(trace.to_dict(390, 810)).select(list(expected[0])).to_dicts() == expected
    assert expected[-1]["revealed"].startswith("2^")


def test_xlsx_keeps_text_as_text(word_trace):
    assert run_command_line(["export", "words.tgtrace", "-o", "t.xlsx", "--state"]) == 0
    columns = {header.value: cells for header, *cells in openpyxl.load_workbook("t.xlsx").active.columns}
    values = {name: [cell.value for cell in cells] for name, cells in columns.items()}
    assert (values["round"], values["output"]) == ([1, 2, 3, 4], WORDS)
    assert {cell.data_type for cell in columns["output"]} == {"s"}
    assert values["note"] == [*NOTES[:3], "␛[2J"]
    assert values["state.large"] == [None, str(2**60 + 1), 3, 4]
    assert values["state.mixed"] == STATES["mixed"]


@pytest.mark.parametrize(("limit", "value"), [("MAX_ROUND_COUNT", 3), ("MAX_CELL_LENGTH", 19)])
def test_xlsx_refuses_data_past_a_limit(limit, value, word_trace, monkeypatch, capsys):
    monkeypatch.setattr(workbook, limit, value)
    assert run_command_line(["export", "words.tgtrace", "-o", "t.xlsx"]) == 2
    assert f"holds at most {value}" in capsys.readouterr().err
    assert [path.name for path in Path().iterdir()] == ["words.tgtrace"]
    assert run_command_line(["export", "words.tgtrace", "-o", "t.xlsx", "--at", "1"]) == 0
