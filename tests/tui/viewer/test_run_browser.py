"""The opening screen: directories, sweeps, comparisons and unreadable files."""

import os
import shutil
from pathlib import Path

import pytest

from support.browser_driver import select_entry, wait_for_summaries, wait_for_text
from support.scenario_factories import build_scenario, record_trace
from support.viewer_driver import ViewerDriver, create_app, open_viewer
from timelygen.engine.scenarios.variants import fork_scenario, swap_generator
from timelygen.replays import Trace, gallery
from timelygen.tui.cli.main import run_command_line
from timelygen.tui.viewer.model.browser import listing, summaries
from timelygen.tui.viewer.screens import gallery as gallery_screen

PLUGIN_SOURCE = """
from timelygen.engine import Generator

open("ran", "w").close()

class Fragile(Generator):
    def step(self, turn):
        return turn.first_unused(turn.family[2]) if turn.round < 12 else 1 / 0
"""
SCENARIO_SOURCE = 'family = "multiples"\nadversary = "ordered"\ngenerator = "plugin.py:Fragile"\ntarget = 2\n'


@pytest.fixture(scope="module")
def template_directory(tmp_path_factory):
    """Return a directory with `runs/`, which has variants, a scenario and trace pair, and a sweep."""
    directory = tmp_path_factory.mktemp("browser")
    with pytest.MonkeyPatch.context() as patch:
        (directory / "runs" / "older").mkdir(parents=True)
        patch.chdir(directory / "runs")
        Path("plugin.py").write_text(PLUGIN_SOURCE)
        Path("fragile.toml").write_text(SCENARIO_SOURCE)
        Path("notes.tgtrace").write_text("not a trace")
        flagship = gallery.load("sparse-hallucination", {"rounds": 2000})
        scenarios = {
            "fragile": gallery.load("fragile.toml"),
            "lesson": gallery.load("first-lesson"),
            "flagship": flagship,
            "flagship-fork": fork_scenario(flagship, 501, "greedy"),
            "flagship-swap": swap_generator(flagship, {"kind": "patient"}),
        }
        grid = "generator=sbg,km,plugin.py:Fragile"
        run_command_line(f"sweep fragile.toml --rounds 300 --seeds 2 --jobs 1 --grid {grid} -o s.csv".split())
        for name, scenario in scenarios.items():
            record_trace(scenario, f"{name}.tgtrace").close()
        Path("ran").unlink()
        for index, name in enumerate(["notes.tgtrace", "s.csv", *(f"{name}.tgtrace" for name in scenarios)]):
            os.utime(name, (index, index))
    return directory


@pytest.fixture
def runs_directory(template_directory):
    return shutil.copytree(template_directory / "runs", Path("runs"))


async def enter_locations(driver, *labels):
    for label in labels:
        await select_entry(driver, label)
        await driver.press_keys("enter")
        await wait_for_summaries(driver)


def hide_background(dialog):
    """Make `dialog` opaque. The screen below has snapshots of its own, and its redraws are racy."""
    dialog.styles.background = dialog.app.screen_stack[-2].styles.background


def find_line(driver, text):
    return next(line for line in driver.text.splitlines() if text in line)


async def test_directory_shows_gauges_faults_and_variants_without_running_code(runs_directory):
    async with open_viewer(size=(160, 48)) as driver:
        await enter_locations(driver, "runs/")
        with Trace("runs/flagship-fork.tgtrace") as trace:
            summary = trace.summary()
        expected_cells = ["2,000", f"{summary.mu:.3f}", f"{summary.hallucination_rate:.3f}", "finished"]
        assert " ".join(expected_cells) in " ".join(find_line(driver, "├ flagship-fork").split())
        assert "! round 12" in find_line(driver, "fragile.tgtrace") and "fragile.toml" not in driver.text
        assert "unreadable" in find_line(driver, "notes.tgtrace")
        await driver.press_keys(*["down"] * 8, "left")
        await driver.wait_until(lambda: driver.app.screen.table.current_entry.label == "runs/")
    assert not Path("ran").exists()


async def test_two_marked_runs_are_compared_across_locations(runs_directory):
    async with open_viewer() as driver:
        await enter_locations(driver, "runs/")
        await select_entry(driver, "lesson")
        await driver.press_keys("c")
        await enter_locations(driver, "s.csv")
        await driver.press_keys("enter")
        await driver.wait_until(lambda: driver.replay_screen and driver.frame)
        assert [trace.path.name for trace in driver.state.traces] == ["lesson.tgtrace", "s-row-1.tgtrace"]
        await driver.wait_until(lambda: not any(w.group == "row check" for w in driver.app.workers))
        assert not driver.messages
        await driver.press_keys("escape")
        await wait_for_text(driver, "runs/s.csv")


async def test_sweep_row_needs_consent_and_unchanged_files(runs_directory):
    async with open_viewer() as driver:
        await enter_locations(driver, "runs/", "s.csv")
        await driver.press_keys("s", "s", "s", "enter")
        await wait_for_text(driver, "Replaying row 5 of s.csv", "runs/plugin.py  Fragile")
        await driver.press_keys("n")
        Path("runs/plugin.py").write_text(PLUGIN_SOURCE + "# edited")
        await driver.press_keys("enter")
        await wait_for_text(driver, "Run plug-in code?")
        await driver.press_keys("y")
        await driver.wait_until(lambda: "has changed since the row was played" in driver.messages)
        assert not Path("ran").exists()
        Path("runs/plugin.py").write_text(PLUGIN_SOURCE)
        await driver.press_keys("enter")
        await driver.wait_until(lambda: driver.replay_screen and driver.state.round_count == 11)


async def test_row_that_differs_from_its_replay_is_reported(runs_directory):
    path = Path("runs/s.csv")
    header, first_row, *rows = path.read_text().splitlines(keepends=True)
    cells = first_row.split(",")
    cells[header.split(",").index("late")] = "999"
    path.write_text("".join([header, ",".join(cells), *rows]))
    async with open_viewer() as driver:
        await enter_locations(driver, "runs/", "s.csv")
        await driver.press_keys("enter")
        await driver.wait_until(lambda: "differs from row 1: expected late = 999" in driver.messages)


async def test_paired_scenario_is_recorded_again_after_consent(runs_directory):
    async with open_viewer() as driver:
        await enter_locations(driver, "runs/")
        await select_entry(driver, "fragile")
        await driver.press_keys("r")
        await wait_for_text(driver, "Recording fragile.toml")
        assert not Path("ran").exists()
        await driver.press_keys("y")
        await driver.wait_until(lambda: driver.replay_screen and len(driver.state.traces) == 2)


async def test_only_visible_files_are_read_and_none_is_omitted(monkeypatch):
    for index in range(3000):
        Path(f"{index}.tgtrace").touch()
        os.utime(f"{index}.tgtrace", (index, index))
    read_paths = []
    monkeypatch.setattr(
        listing, "read_trace_summary", lambda path: read_paths.append(path) or summaries.RunSummary()
    )
    async with open_viewer() as driver:
        await wait_for_summaries(driver)
        await driver.press_keys("end")
        await wait_for_text(driver, "▶ 0.tgtrace", f"of {3001 + len(gallery.list_names()):,}")
        await driver.submit_text("slash", "2999")
        await wait_for_text(driver, "▶ 2999.tgtrace", "1 of 1")
    assert 0 < len(read_paths) < 100


async def test_growing_file_is_reread(sbg_trace, monkeypatch):
    monkeypatch.setattr(gallery_screen, "POLL_SECONDS", 0.05)
    monkeypatch.setattr(gallery_screen, "MAX_POLL_LOAD", 1)
    content = sbg_trace.read_bytes()
    Path("t.tgtrace").write_bytes(content[: len(content) // 2])
    async with open_viewer() as driver:
        await select_entry(driver, "t.tgtrace")
        await wait_for_text(driver, "incomplete")
        Path("t.tgtrace").write_bytes(content)
        await wait_for_text(driver, "20,000", "finished")


def test_foreign_and_huge_files_are_summarized_without_blocking(sbg_trace, monkeypatch):
    monkeypatch.setattr(summaries, "MAX_SCANNED_BYTES", 1000)
    os.mkfifo("pipe.tgtrace")
    Path("loop.tgtrace").symlink_to("loop.tgtrace")
    Path("script.toml").write_text(
        'family = "tails"\ngenerator = "km"\nadversary = {kind = "script", file = "pipe.tgtrace"}'
    )
    Path("other.toml").write_text("[tool]")
    Path("binary.csv").write_bytes(b"\xff\0" * 100)
    Path("cut.tgtrace").write_bytes(sbg_trace.read_bytes()[:-100])
    Path("whole.tgtrace").write_bytes(sbg_trace.read_bytes())
    assert {entry.label: listing.read_summary(entry).status for entry in listing.list_location(Path())} == {
        "script.toml": "scenario, not recorded",
        "other.toml": "not a scenario",
        "binary.csv": "not a sweep",
        "cut.tgtrace": "unfinished, 0 MiB: enter reads it",
        "whole.tgtrace": "finished",
    }


def test_summary_hides_target_in_generator_seat():
    record_trace(build_scenario(generator="person", title="K is 2N"), "t.tgtrace").close()
    summary = summaries.read_trace_summary(Path("t.tgtrace"))
    assert (summary.fields["target"], summary.title) == ("hidden", "")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([".", "--at", "3"], "accepts only the option"),
        (["x.csv"], "not the CSV file"),
        (["y.csv"], "missing"),
    ],
)
def test_play_rejects_invalid_list_of_runs(arguments, message, capsys):
    Path("x.csv").write_text("a,b\n")
    assert run_command_line(["play", *arguments]) == 2
    assert message in capsys.readouterr().err


@pytest.mark.parametrize(
    ("view", "size", "appearance"),
    [
        *(
            ("directory", size, look)
            for size in ("80x24", "160x48")
            for look in ("dark", "light", "no-color")
        ),
        ("home", "80x24", "dark"),
        ("home", "160x48", "light"),
        ("sweep", "80x24", "light"),
        ("sweep", "160x48", "dark"),
        ("what-if", "80x24", "dark"),
        ("what-if", "160x48", "no-color"),
        ("variants", "80x24", "light"),
        ("consent", "80x24", "dark"),
        ("consent", "80x24", "no-color"),
    ],
)
def test_screen(view, size, appearance, runs_directory, snap_compare, monkeypatch):
    if appearance == "no-color":
        monkeypatch.setenv("NO_COLOR", "1")
    if appearance == "light":
        monkeypatch.setenv("TEXTUAL_THEME", "timelygen-light")

    async def prepare_screen(pilot):
        driver = ViewerDriver(pilot)
        if view in dialog_keys:
            await driver.wait_until_idle()
            await driver.press_keys(dialog_keys[view])
            await wait_for_text(driver, "enter selects")
            hide_background(driver.app.screen)
            return
        await wait_for_summaries(driver)
        await enter_locations(driver, *{"home": [], "sweep": ["runs/", "s.csv"]}.get(view, ["runs/"]))
        if view == "directory":
            await select_entry(driver, "fragile" if appearance == "light" else "flagship.")
        if view == "consent":
            await select_entry(driver, "fragile")
            await driver.press_keys("r")
            await wait_for_text(driver, "Run plug-in code?")
            hide_background(driver.app.screen)
        else:
            await wait_for_summaries(driver)

    dialog_keys = {"what-if": "w", "variants": "v"}
    app = create_app("runs/flagship.tgtrace", at=500) if view in dialog_keys else create_app()
    assert snap_compare(app, terminal_size=tuple(map(int, size.split("x"))), run_before=prepare_screen)
    app.session.close()
