"""The page, the GIF and pairs of traces."""

import json
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageSequence
from playwright.sync_api import expect, sync_playwright

from support.scenario_factories import build_scenario, record_trace
from timelygen.engine.scenarios.schema import Bookmark
from timelygen.replays import Trace
from timelygen.replays.export.trace_figure import build_figure
from timelygen.replays.storage.bookmarks import save_bookmarks
from timelygen.tui.cli.main import run_command_line
from timelygen.tui.viewer.export import page as page_export
from timelygen.tui.viewer.export.cells import capture_rows, split_cells
from timelygen.tui.viewer.export.gif import Rasterizer
from timelygen.tui.viewer.export.schedule import sample_rounds
from timelygen.tui.viewer.headless import FrameRequest, ScreenSource, capture_frames

MARKUP = "</script></title><i id=injected>$title &amp;"
CHROMIUM_PATH = shutil.which("chromium") or shutil.which("chromium-browser")
CHROMIUM_FLAGS = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-sync"]


@pytest.fixture(scope="module")
def paths(tmp_path_factory):
    directory, family = tmp_path_factory.mktemp("private-directory"), {"kind": "blocks", "twin": True}
    for name, generator, rounds in (("a", "km", 225), ("b", "sbg", 300)):
        scenario = build_scenario(family, "chain", generator, rounds=rounds, title=MARKUP, budget="t^-0.25")
        with record_trace(scenario, directory / f"{name}.tgtrace") as trace:
            save_bookmarks(trace, [Bookmark(227, MARKUP)] if name == "b" else []).close()
    return [str(directory / f"{name}.tgtrace") for name in "ab"]


def export_file(name, *arguments):
    assert run_command_line(["export", *arguments, "-o", name]) == 0
    return Path(name).absolute()


@pytest.mark.skipif(not CHROMIUM_PATH, reason="chromium is not on PATH, so the exported page is not tested")
def test_page_in_chromium(paths, capsys):
    url = export_file("run.html", paths[1], "--from", "215", "--to", "235").as_uri()
    assert run_command_line(["info", paths[1], "--at", "227"]) == 0
    mu, rate = re.findall(r"^  [μH] +(\S+)", capsys.readouterr().out, re.MULTILINE)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM_PATH, args=CHROMIUM_FLAGS)
        page, requests, errors = browser.new_page(offline=True), [], []
        page.on("request", lambda request: requests.append(request.url))
        page.on("pageerror", lambda error: errors.append(error))
        page.on("console", lambda message: errors.append(message.text))
        page.goto(f"{url}#round=227")
        screen = page.locator("#screen-text")

        def expect_round(t):
            expect(screen).to_contain_text(f"round {t} / 300")

        expect_round(227)
        assert re.findall(r"│ (\d\.\d+) +[█▏▎▍▌▋▊▉╌]{2}", screen.text_content()) == [mu, rate]
        assert page.text_content("#gauges").endswith(f"μ {mu}, H {rate}")
        assert page.title() == MARKUP
        assert MARKUP in screen.text_content()
        assert page.text_content("#bookmarks") == f"227{MARKUP}"
        assert page.locator("#injected").count() == 0
        assert "private-directory" not in page.content() + screen.text_content()
        steps = [("ArrowRight", 228), ("Shift+ArrowLeft", 218), ("End", 235), ("5", 225), ("Home", 215)]
        for key, expected_round in steps:
            page.keyboard.press(key)
            expect_round(expected_round)
        for key in ("p", ">", ">", ">", ">", "Space"):
            page.keyboard.press(key)
        page.wait_for_url("**/*#round=227")
        expect(page.locator("#play")).to_have_text("Play")
        page.locator("#scrubber").fill("5")
        expect_round(220)
        page.click("#bookmarks a")
        expect_round(227)
        page.goto(f"{url}#round=999")
        expect(page.locator("#notice")).to_contain_text("no frame of round 999")
        with page.expect_download() as download:
            page.click("#downloads a")
        assert Path(download.value.path()).read_bytes() == Path(paths[1]).read_bytes()
        page.set_viewport_size({"width": 360, "height": 740})
        assert page.evaluate("document.documentElement.scrollWidth") == 360
        assert ({request.partition("#")[0] for request in requests}, errors) == ({url}, [])


def test_only_a_range_above_1000_rounds_is_sampled():
    assert sample_rounds(0, 1000, []) == list(range(1001))
    assert len(sample_rounds(1, 1001, [])) < 1001
    rounds = sample_rounds(0, 10**9, [Bookmark(123_456_789, "")])
    assert {0, 123_456_789, 10**9} <= set(rounds)
    assert len(rounds) < 1000


def test_page_states_sampling_and_an_omitted_trace(paths, monkeypatch):
    monkeypatch.setattr(page_export, "MAX_EMBEDDED_BYTES", 10)
    monkeypatch.setattr(page_export, "sample_rounds", lambda first, last, bookmarks: [first, last])
    text = export_file("run.html", *paths).read_text()
    assert "it has 2 frames of rounds 0 to 300" in text
    assert "b.tgtrace is not included" in text
    assert "<a download" not in text


def test_wide_and_combining_characters_keep_their_cells():
    assert split_cells("a語e\u0301⣿") == ("a", "語", "", "e\u0301", "⣿")


def test_last_gif_frame_equals_the_screen(paths):
    with Image.open(export_file("run.gif", *paths, "--from", "224", "--to", "228")) as image:
        frames = [np.asarray(frame.convert("RGB")) for frame in ImageSequence.Iterator(image)]
    rasterizer = Rasterizer()
    with Trace(paths[0]) as first, Trace(paths[1]) as second:
        [rows] = capture_frames(
            ScreenSource([first, second]), [FrameRequest(228)], capture_rows, lambda _: None
        )
    pixels = rasterizer.draw_rows(rows)
    expected = np.array(rasterizer.colors)[pixels]
    assert (len(frames), rasterizer.missing_characters) == (5, set())
    assert np.array_equal(frames[-1], expected)
    assert not np.array_equal(frames[0], expected)


@pytest.mark.parametrize("name", ["pair.svg", "pair.cast"])
def test_screen_shows_both_traces(name, paths):
    text = export_file(name, *paths, "--at", "290").read_text()
    assert all(word in text for word in ("km", "sbg", "290"))


@pytest.mark.parametrize(
    ("view", "pattern"), [("languages", r"languages · reveal e = 2\^223"), ("moves", r" 227 +16 +2\^223")]
)
def test_view_shows_the_last_round_after_a_seek(view, pattern, paths):
    cast = export_file("view.cast", paths[1], "--from", "226", "--to", "227", "--view", view).read_text()
    *_, first_frame, last_frame, _ = (
        re.sub(r"\x1b\[[\d;]*m", "", json.loads(line)[2]) for line in cast.splitlines()[1:]
    )
    assert re.search(pattern, last_frame)
    assert "by rank" not in first_frame


def test_figure_stacks_traces_of_different_lengths(paths):
    assert export_file("pair.pdf", *paths).read_bytes().startswith(b"%PDF")
    with Trace(paths[0]) as first, Trace(paths[1]) as second:
        subfigures = build_figure([first, second]).subfigs
    assert [subfigure.axes[1].lines[0].get_xdata()[-1] for subfigure in subfigures] == [225, 300]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["-o", "x.csv"], "a second trace requires the format html"),
        (["-o", "x.png", "--view", "overview"], "--view requires the format html, gif, svg or cast"),
        (["-o", "x.gif", "--view", "overveiw"], "did you mean 'overview'"),
    ],
)
def test_invalid_options_create_no_file(arguments, message, paths, capsys):
    assert run_command_line(["export", *paths, *arguments]) == 2
    assert message in capsys.readouterr().err
    assert list(Path().iterdir()) == []
