import csv
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pyte
import pytest

from support.scenario_factories import build_scenario, record_trace
from timelygen.engine import Generator
from timelygen.replays import Trace
from timelygen.replays.export import trace_figure
from timelygen.tui.cli.main import run_command_line

TITLE = "<b>&amp; [red]$x_{ \x1b[2J 語"
NOTES = ["=1+1", " @SUM(A1)", "'quoted", 'a,"b"\nc', "\x1b[2J\x9b\r"]


class NoteGenerator(Generator):
    def step(self, turn):
        turn.note(NOTES[turn.round - 1])
        return "=" + "+" * turn.round


@pytest.fixture(scope="module")
def trace_path(tmp_path_factory):
    scenario = build_scenario(
        {"kind": "blocks", "twin": True}, "chain", "sbg", rounds=1500, title=TITLE, budget="t^-0.25"
    )
    with record_trace(scenario, tmp_path_factory.mktemp("export") / "t.tgtrace", chunk_rounds=700) as trace:
        return str(trace.path)


def export_text(trace_path, name, *arguments):
    assert run_command_line(["export", trace_path, "-o", name, *arguments]) == 0
    return Path(name).read_bytes().decode()


def parse_jsonl(text):
    return [json.loads(line) for line in text.splitlines()]


def test_jsonl_contains_each_round_and_its_gauges(trace_path, capsys):
    assert run_command_line(["export", trace_path]) == 0
    rows = parse_jsonl(capsys.readouterr().out)
    with Trace(trace_path) as trace:
        for row, expected_round in zip(rows, trace, strict=True):
            assert (row["revealed"], row["output"]) == (
                str(expected_round.revealed),
                str(expected_round.output),
            )
            assert all(
                row[name] == getattr(expected_round, name)
                for name in ("round", "epoch", "move", "source", "verdict", "mu")
            )
        for t in (1, 700, 701, 1500):
            assert rows[t - 1]["hallucination_rate"] == trace.summary(t).hallucination_rate
    assert rows[-1]["revealed"].startswith("2^")


def test_csv_and_range_exports_match_jsonl(trace_path):
    rows = parse_jsonl(export_text(trace_path, "all.jsonl"))
    for first, last in [(1, 1), (690, 1300), (1500, 1500)]:
        table = csv.DictReader(
            export_text(
                trace_path, "range.CSV", "--from", str(first), "--to", f"{last:,}", "--force"
            ).splitlines()
        )
        expected = [{key: "" if value is None else str(value) for key, value in row.items()} for row in rows]
        assert list(table) == expected[first - 1 : last]
    assert parse_jsonl(export_text(trace_path, "single.txt", "--format", "jsonl", "--at", "9")) == [rows[8]]


def test_export_rescores_with_target_and_deadline(trace_path):
    [row] = parse_jsonl(
        export_text(trace_path, "single.jsonl", "--at", "2", "--target", "2", "--deadline", "3i")
    )
    assert (row["verdict"], row["epoch"], row["mu"]) == ("hallucination", 1, None)


def test_control_characters_and_formulas_are_escaped():
    family = {"kind": "regex", "alphabet": "=+", "languages": [r"(=|\+)*"]}
    record_trace(
        build_scenario(family, {"kind": "script", "strings": list("=====")}, NoteGenerator, rounds=5),
        Path("t"),
    ).close()
    lines, table = export_text("t", "t.jsonl"), export_text("t", "t.csv")
    assert not set(lines + table) & set("\x1b\x9b\r")
    assert [row["note"] for row in parse_jsonl(lines)] == NOTES
    rows = list(csv.DictReader(table.splitlines(keepends=True)))
    assert [row["note"] for row in rows[:4]] == ["'=1+1", "' @SUM(A1)", "''quoted", 'a,"b"\nc']
    assert (rows[0]["revealed"], rows[0]["output"]) == ("'=", "'=+")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["-o", "x.cvs"], "did you mean 'csv'"),
        (["-o", "x"], "pass --format"),
        (["-o", "x.csv", "--from", "9", "--to", "8"], "--from 9 is greater than --to 8"),
        (["-o", "x.csv", "--to", "1501"], "no round 1,501"),
        (["-o", "x.csv", "--from", "0"], "no round 0"),
        (["-o", "x.csv", "--at", "3", "--to", "8"], "either --at"),
        (["-o", "x.svg", "--to", "8"], "expected --at"),
        (["-o", "x.png", "--at", "9", "--to", "8"], "outside the figure"),
        (["-o", "no/x.csv"], "cannot write no/x.csv"),
    ],
)
def test_invalid_arguments_create_no_file(arguments, message, trace_path, capsys):
    assert run_command_line(["export", trace_path, *arguments]) == 2
    assert message in capsys.readouterr().err
    assert list(Path().iterdir()) == []


def test_overwrite_requires_force_and_excludes_the_input_trace(trace_path):
    Path("x.csv").write_text("original")
    assert run_command_line(["export", trace_path, "-o", "x.csv"]) == 2
    assert Path("x.csv").read_text() == "original"
    assert run_command_line(["export", trace_path, "-o", trace_path, "--format", "csv", "--force"]) == 2
    assert run_command_line(["info", trace_path]) == 0


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(("name", "magic"), [("f.png", b"\x89PNG"), ("f.pdf", b"%PDF")])
def test_figure_accepts_markup_and_control_characters_in_the_title(name, magic, trace_path):
    assert run_command_line(["export", trace_path, "-o", name]) == 0
    data = Path(name).read_bytes()
    assert data.startswith(magic)
    assert b"/Type3" not in data


def test_figure_data_matches_the_trace(trace_path):
    with Trace(trace_path) as trace:
        density, rate, timeline = trace_figure.build_figure(trace, 100, 1200, at=400).axes
        summary = trace.summary(1200)
        assert density.lines[0].get_xydata()[-1].tolist() == [summary.settled, summary.mu]
        assert rate.lines[0].get_xydata()[-1].tolist() == [1200, summary.hallucination_rate]
        markers = {line.get_label(): line.get_xdata().tolist() for line in timeline.lines}
        window = list(trace)[319:479]
        assert markers["speculation"] == [
            expected_round.round for expected_round in window if expected_round.move == "speculation"
        ]
        assert markers["hallucination"] == [
            expected_round.round for expected_round in window if expected_round.verdict == "hallucination"
        ]
        assert [label.get_position()[0] for label in timeline.texts] == [18**2, 19**2, 20**2, 21**2]


def test_missing_extra_error_contains_the_install_command(trace_path, monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "matplotlib.style", None)
    assert run_command_line(["export", trace_path, "-o", "f.png"]) == 2
    assert 'pip install ".[plots]"' in capsys.readouterr().err
    assert list(Path().iterdir()) == []


def test_svg_is_valid_xml_and_escapes_markup(trace_path):
    root = ElementTree.fromstring(export_text(trace_path, "screen.svg", "--at", "1234"))
    screen_text = "".join(root.itertext()).replace("\xa0", " ")
    assert root.tag.endswith("svg")
    assert not [element for element in root.iter() if element.tag.endswith("}b")]
    assert "<b>&amp; [red]" in screen_text
    assert "1,234" in screen_text


def render_screen(output, header):
    screen = pyte.Screen(header["width"], header["height"])
    pyte.Stream(screen).feed(output)
    return "\n".join(screen.display)


def test_cast_covers_the_range_and_escapes_control_sequences(trace_path):
    header, *events = parse_jsonl(export_text(trace_path, "t.cast", "--from", "1233", "--to", "1235"))
    times, kinds, frames = zip(*events, strict=True)
    assert (header["version"], set(kinds), list(times)) == (2, {"o"}, sorted(times))
    assert "\x1b" not in header["title"]
    assert "".join(frames).count("\x1b[2J") == 1
    assert "1,233" in render_screen("".join(frames[:2]), header)
    last_screen = render_screen("".join(frames[:-1]), header)
    assert "1,235" in last_screen
    assert "<b>&amp; [red]" in last_screen


@pytest.mark.skipif(not shutil.which("asciinema"), reason="asciinema is not installed")
def test_asciinema_plays_the_cast(trace_path):
    _, *events = parse_jsonl(export_text(trace_path, "t.cast", "--at", "9"))
    result = subprocess.run(
        ["asciinema", "play", "--speed", "100", "t.cast"],
        capture_output=True,
        start_new_session=True,
        env=os.environ | {"ASCIINEMA_CONFIG_HOME": str(Path.cwd()), "LC_ALL": "C.UTF-8"},
    )
    assert (result.returncode, result.stdout.decode()) == (0, "".join(text for _, _, text in events))
