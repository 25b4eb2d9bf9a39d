"""The replay screen shows only what is true of this run, and gives its space to what there is."""

import re
from pathlib import Path

import pytest
from rich.console import Console

from support.scenario_factories import build_scenario
from support.viewer_driver import open_viewer, record_trace_file
from timelygen.engine import Generator
from timelygen.engine.common.errors import InputError
from timelygen.engine.scenarios.schema import Bookmark
from timelygen.replays import gallery
from timelygen.replays.export.trace_figure import build_figure
from timelygen.replays.storage.trace import Trace
from timelygen.tui.viewer.model import open_trace
from timelygen.tui.viewer.panels.caption import format_caption
from timelygen.tui.viewer.screens.help import build_help_page


@pytest.fixture
async def lesson_trace():
    return await record_trace_file(gallery.load("first-lesson"), "lesson.tgtrace")


async def test_missed_ranks_and_unscored_outputs_have_their_own_symbols(gallery_traces):
    async with open_viewer(gallery_traces["mode-collapse"], at=15_000) as driver:
        assert "▫▫▫" in driver.read_panel("target_map") and "✗" not in driver.read_panel("target_map")
        assert "verdict » »" in driver.read_panel("timeline")
        assert "is due after this run" in driver.read_panel("explanation")
        await driver.press_keys("x")
        assert re.search("verdict ✓+»", driver.read_panel("timeline"))


async def test_output_is_unscored_only_beyond_the_last_settled_rank():
    scenario = build_scenario(deadline="10*i", target=1)  # Round t outputs rank t + 1, and 10 ranks settle.
    async with open_viewer(await record_trace_file(scenario, "t.tgtrace"), at=10) as driver:
        assert re.search("verdict ┃?(✓ )+» [^»✓]*whole run", driver.read_panel("timeline"))


async def test_claims_name_their_generator_and_bars_are_linear(trace_pair):
    async with open_viewer(*trace_pair, at=20_000, size=(160, 48)) as driver:
        assert "B claims ½" in driver.text and "A claims hallucinations end, B claims H → 0" in driver.text
        assert len(re.findall(r"budget \d", driver.text)) == 1
        summaries = [trace.summary for trace in driver.frame.traces]
        for name, value in ("density", summaries[1].mu), ("hallucination", summaries[1].hallucination_rate):
            bar = re.search(r"B [\d.]+ ([█▏▎▍▌▋▊▉╌]+)", driver.read_panel(f"{name}_gauge"))[1]
            assert bar.count("█") == int(value * len(bar) + 1 / 16)
    async with open_viewer(trace_pair[0], at=20_000, size=(120, 40)) as driver:
        assert "budget" not in driver.text and "claim" not in driver.read_panel("density_gauge")


def test_figure_draws_only_the_generators_claims(trace_pair):
    pytest.importorskip("matplotlib")
    for path, expected in zip(trace_pair, (set(), {"budget", "0.5, the generator's claim"}), strict=True):
        with Trace(path) as trace:
            labels = {line.get_label() for axes in build_figure(trace).axes for line in axes.lines}
        assert {label for label in labels if re.search("budget|claim|worst", label)} == expected


async def test_partial_enumeration_scales_the_claimed_density():
    scenario = build_scenario(generator="sbg", data={"alpha": 0.5})
    with Trace(await record_trace_file(scenario, "t.tgtrace")) as trace:
        assert trace.header.get_claimed_density() == 0.25


class InvalidClaimGenerator(Generator):
    timely_density = 2


async def test_invalid_density_claim_is_rejected():
    with pytest.raises(InputError, match="timely_density"):
        await record_trace_file(build_scenario(generator=InvalidClaimGenerator), "t.tgtrace")


async def test_caption_names_its_trace_and_dims_after_its_round(lesson_trace):
    other_path = await record_trace_file(build_scenario(), "t.tgtrace")
    async with open_viewer(other_path, lesson_trace, at=4) as driver:
        assert driver.read_panel("caption").startswith("B ⚑ 4 In round t")
        await driver.press_keys("right")
        assert {style_name for _, style_name in format_caption(driver.frame)} == {"dim"}


async def test_lesson_pauses_at_each_caption_but_a_long_run_does_not(lesson_trace, sbg_trace):
    async with open_viewer(lesson_trace, at=None) as driver:
        for expected_round in (0, 1, 4, 12):
            await driver.advance_clock(100)
            assert driver.round == expected_round and "space continues" in driver.text
            await driver.press_keys("space")
    async with open_viewer(sbg_trace, at=None) as driver:
        await driver.advance_clock(1e5)
        assert driver.round == 20_000


async def test_every_gallery_caption_fits_at_80_columns(lesson_trace):
    scenarios = list(map(gallery.load_builtin, gallery.list_names()))
    notes = [text for s in scenarios for text in (s.description, *(b.note for b in s.bookmarks))]
    async with open_viewer(lesson_trace, at=1, size=(80, 24)) as driver:
        for note in sorted(notes, key=len)[-3:]:
            driver.state.traces[0].bookmarks = [Bookmark(1, note)]
            await driver.press_keys("right", "left")
            await driver.pilot.pause()
            assert " ".join(note.split()) in driver.read_panel("caption")


async def test_help_describes_the_components_of_this_run(sbg_trace):
    async with open_viewer(sbg_trace) as driver:
        console = Console(width=200)
        with console.capture() as capture:
            console.print(build_help_page(driver.replay_screen.header.palette, driver.frame))
    rows = re.findall(
        r"(?m)^(\S+) +(Generator|Adversary|Family)\. \w", re.sub(r"\x1b.*?m", "", capture.get())
    )
    assert rows[:3] == [("sbg", "Generator"), ("patient", "Generator"), ("chain", "Adversary")]
    assert rows[3][1] == "Family"


@pytest.mark.parametrize("size", [(80, 24), (120, 40)])
async def test_explanation_of_two_traces_shows_what_differs(trace_pair, size):
    async with open_viewer(*trace_pair, at=15_000, size=size) as driver:
        assert re.search("A .*was missed.* B .*was output on time", driver.read_panel("explanation"))


async def test_short_run_has_a_map_of_one_row(lesson_trace):
    async with open_viewer(lesson_trace, at=17, size=(120, 40)) as driver:
        assert driver.replay_screen.target_map.size.height == 1


async def test_compact_form_takes_five_rows(trace_pair):
    async with open_viewer(*trace_pair, at=530) as driver:
        screen = driver.replay_screen
        await driver.press_keys("tab")
        await driver.pilot.pause()
        assert (screen.density_gauge.outer_size.height, screen.timeline.outer_size.height) == (2, 3)
        assert re.search("A generator .* B generator .* whole run", driver.read_panel("timeline"))


async def test_hung_generator_shows_round_time_and_line(monkeypatch):
    monkeypatch.setattr(open_trace, "MIN_STALL_SECONDS", 0)
    Path("hang.py").write_text(
        "import time\nfrom timelygen.engine import Generator\nclass Hang(Generator):\n"
        "    def step(self, turn):\n        if turn.round == 40:\n            time.sleep(600)\n"
        "        return 1000 + turn.round\n"
    )
    async with open_viewer() as driver:
        scenario = build_scenario(generator="hang.py:Hang")
        trace = await driver.app.session.start_recording(scenario, Path("t.tgtrace").absolute())
        async with open_viewer(trace.path) as viewer:
            viewer.state.traces[0].recorder = trace.recorder
            await viewer.wait_until(lambda: "Round 40 has not returned for" in viewer.text)
            assert "hang.py:6: time.sleep(600)" in viewer.text and "stalled" in viewer.text


async def test_header_shows_the_epoch_of_the_longer_trace(sbg_trace, lesson_trace):
    async with open_viewer(sbg_trace, lesson_trace, at=20_000) as driver:
        assert "epoch 142" in driver.read_panel("header")


@pytest.mark.parametrize("key", ["home", "end"])
async def test_home_and_end_clear_the_selected_rank(lesson_trace, key):
    async with open_viewer(lesson_trace) as driver:
        await driver.submit_text("k", "5")
        assert driver.replay_screen.target_map.selected_rank == 5
        await driver.press_keys(key)
        assert driver.replay_screen.target_map.selected_rank is None


@pytest.mark.parametrize("t", [1, 5, 11, 12, 60])
async def test_playhead_has_both_brackets(lesson_trace, t):
    async with open_viewer(lesson_trace, at=t) as driver:
        assert re.search(r"whole run.*\[.{1,5}\]", driver.read_panel("timeline"))


async def test_palette_has_no_keys_panel(lesson_trace):
    async with open_viewer(lesson_trace) as driver:
        titles = [command.title for command in driver.app.get_system_commands(driver.replay_screen)]
        assert "Theme" in titles and "Keys" not in titles


async def test_language_in_the_chain_is_not_listed_as_refuted():
    path = await record_trace_file(gallery.load("contamination", {"rounds": 2100}), "t.tgtrace")
    async with open_viewer(path, at=2100, size=(160, 48)) as driver:
        text = driver.read_panel("explanation")
        assert "2ℕ is kept with more misses allowed" in text and "refuted" not in text
