"""Figures whose text needs glyphs that the default fonts lack."""

from pathlib import Path

import matplotlib
import pytest
from fontTools.fontBuilder import FontBuilder
from fontTools.pens.t2CharStringPen import T2CharStringPen
from fontTools.pens.ttGlyphPen import TTGlyphPen
from matplotlib.figure import Figure
from matplotlib.font_manager import FontEntry, fontManager

from support.scenario_factories import build_scenario, record_trace
from support.sweep_helpers import patch_sweep_execution
from timelygen.engine.studies.report import Plot, Series
from timelygen.replays.export.figure_style import apply_style
from timelygen.replays.export.fonts import MissingGlyphWarning, render_figure
from timelygen.replays.export.study_figure import export_study_figure
from timelygen.tui.cli.main import run_command_line

pytestmark = pytest.mark.filterwarnings("error")


@pytest.fixture(autouse=True)
def _hide_system_fonts(monkeypatch):
    bundled = [entry for entry in fontManager.ttflist if entry.fname.startswith(matplotlib.get_data_path())]
    monkeypatch.setattr(fontManager, "ttflist", [*bundled, FontEntry("deleted.ttf", "Deleted", weight=400)])


def install_font(path, is_truetype):
    """Register a font whose only character is 語."""
    pen = TTGlyphPen(None) if is_truetype else T2CharStringPen(600, None)
    pen.moveTo((0, 0))
    pen.lineTo((0, 500))
    pen.lineTo((500, 500))
    pen.closePath()
    builder, glyph_names = FontBuilder(1000, isTTF=is_truetype), [".notdef", "triangle"]
    builder.setupGlyphOrder(glyph_names)
    builder.setupCharacterMap({ord("語"): "triangle"})
    if is_truetype:
        builder.setupGlyf(dict.fromkeys(glyph_names, pen.glyph()))
    else:
        builder.setupCFF("Fallback", {}, dict.fromkeys(glyph_names, pen.getCharString()), {})
    builder.setupHorizontalMetrics(dict.fromkeys(glyph_names, (600, 0)))
    builder.setupHorizontalHeader(ascent=800, descent=-200)
    builder.setupNameTable({"familyName": "Fallback", "styleName": "Regular", "psName": "Fallback"})
    builder.setupOS2()
    builder.setupPost()
    builder.save(path)
    fontManager.addfont(path)


def render_title(title, file_format):
    with apply_style():
        figure = Figure((1, 1))
        figure.suptitle(title)
        return render_figure(figure, file_format, dpi=50)


def test_missing_glyphs_produce_one_warning_that_lists_them():
    with pytest.warns(MissingGlyphWarning, match=r"言 \(U\+8A00\), 語 \(U\+8A9E\);") as caught:
        render_title("μ 言語\n語", "png")
    assert len(caught) == 1


def test_covered_text_produces_no_warning():
    assert render_title("μ ∞ ℕ Größe Язык\n2", "pdf").startswith(b"%PDF")


def test_installed_font_is_used_as_a_fallback(tmp_path):
    install_font(tmp_path / "fallback.ttf", is_truetype=True)
    assert b"+Fallback" in render_title("a 語", "pdf")


def test_cff_font_is_not_embedded_in_a_pdf(tmp_path):
    install_font(tmp_path / "fallback.otf", is_truetype=False)
    with pytest.warns(MissingGlyphWarning, match="pdf"):
        render_title("語", "pdf")


def test_study_figure_warns_about_a_legend_label():
    with pytest.warns(MissingGlyphWarning, match="U\\+8A9E"):
        export_study_figure([Plot("title", "t", "H", [Series("語", [1, 2], [1, 2])])], "title", "svg")


@pytest.mark.parametrize(
    "command_line",
    [
        "export run.tgtrace -o figure.pdf",
        "study upper --rounds 20 --seeds 1 --jobs 1 --set title=語 --figure figure.pdf",
    ],
)
def test_command_prints_the_warning_and_writes_the_figure(command_line, capsys, monkeypatch):
    patch_sweep_execution(monkeypatch)
    record_trace(build_scenario(title="語", rounds=5), "run.tgtrace").close()
    assert run_command_line(command_line.split()) == 0
    [warning] = [line for line in capsys.readouterr().err.splitlines() if "glyph" in line.lower()]
    assert warning.startswith("timelygen: warning: ") and "U+8A9E" in warning
    assert Path("figure.pdf").read_bytes().startswith(b"%PDF")
