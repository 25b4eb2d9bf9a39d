"""Output in encodings that lack the symbols that the commands print."""

import io
import sys
from pathlib import Path

import pytest

from support.scenario_factories import build_scenario, record_trace
from timelygen.engine.common.text import sanitize_text
from timelygen.engine.studies.report import Plot, Series
from timelygen.tui.cli.main import run_command_line
from timelygen.tui.terminal.plots import format_plot
from timelygen.tui.terminal.tables import format_table
from timelygen.tui.terminal.transliteration import ERROR_HANDLER

ROOT = Path(__file__).parents[3]


def encode_text(text, encoding="ascii"):
    return text.encode(encoding, ERROR_HANDLER).decode(encoding)


def replace_stdout(monkeypatch):
    stream = io.TextIOWrapper(io.BytesIO(), "ascii", ERROR_HANDLER, write_through=True)
    monkeypatch.setattr(sys, "stdout", stream)
    return stream.buffer


@pytest.mark.parametrize(
    ("text", "encoding", "expected"),
    [
        ("√i · D⁻¹(t)", "ascii", "sqrt i * D^-1(t)"),
        ("D⁻¹(t) ± i²", "latin-1", "D^-1(t) ± i²"),
        ("10¹² ≥ τ", "ascii", "10^12 >= tau"),
        ("L^∞ ⊃ 2ℕ", "cp1252", "L^inf > 2N"),
        ("└──┤│", "ascii", "+--+|"),
        ("⠉⣀⡇⠀", "ascii", "'.: "),
        (sanitize_text("\x1b[2J"), "ascii", "^[[2J"),
        ("é語", "ascii", r"\xe9\u8a9e"),
        ("μ\udcff", "utf-8", r"μ\udcff"),
    ],
)
def test_unencodable_characters_are_replaced(text, encoding, expected):
    assert encode_text(text, encoding) == expected


def test_every_symbol_in_the_command_sources_has_a_replacement():
    paths = [
        path
        for directory in ("engine", "replays", "tui/cli", "tui/terminal")
        for pattern in ("*.py", "*.toml")
        for path in (ROOT / directory).rglob(pattern)
    ]
    symbols = {
        character for path in paths for character in path.read_text("utf-8") if not character.isascii()
    }
    assert "μ" in symbols
    assert {symbol for symbol in symbols if encode_text(symbol).startswith("\\")} == set()


def test_table_columns_align_after_transliteration(monkeypatch):
    replace_stdout(monkeypatch)
    table = format_table(["μ", "K"], [["1 ± 2", "L^∞"], ["α", "x"]])
    assert encode_text(table).splitlines() == ["mu      K", "------  -----", "1 +- 2  L^inf", "alpha   x"]


def test_plot_keeps_its_layout_in_ascii():
    plot = Plot("title", "t", "H", [Series("line", [1, 10, 100], [1, 0.1, 0.01])])
    text = format_plot(plot, 60)
    ascii_text = encode_text(text)
    assert [character in " ⠀" for character in text] == [character == " " for character in ascii_text]
    assert "+" + "-" * 49 in ascii_text


@pytest.mark.parametrize(
    "command_line", ["--help", "list", "list sbg", "profile first-lesson", "info a", "diff a b", "study"]
)
def test_command_output_has_no_escape_sequences(command_line, monkeypatch):
    record_trace(build_scenario(), "a").close()
    record_trace(build_scenario("blocks", "chain"), "b").close()
    buffer = replace_stdout(monkeypatch)
    run_command_line(command_line.split())
    assert len(buffer.getvalue()) > 200
    assert b"\\" not in buffer.getvalue()
