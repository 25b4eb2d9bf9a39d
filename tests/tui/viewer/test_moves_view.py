import asyncio
import re

import pytest

from support.scenario_factories import build_scenario
from support.viewer_driver import open_viewer, record_trace_file
from timelygen.tui.viewer.views import base
from timelygen.tui.viewer.views.moves import move_list

GENERATOR_SOURCE = """
from timelygen.engine import Generator

class Counting(Generator):
    def step(self, turn):
        turn.state(tens=turn.round // 10, label="[b]x\\x1b" if turn.round < 50 else "y")
        if turn.round == 21:
            turn.note("a [i]note")
        return turn.first_unused(turn.family[2])
"""


@pytest.fixture
async def trace_path(tmp_path):
    (plugin := tmp_path / "counting.py").write_text(GENERATOR_SOURCE)
    scenario = build_scenario(generator=f"{plugin}:Counting", target=2, rounds=200)
    return await record_trace_file(scenario, tmp_path / "t.tgtrace", chunk_rounds=16)


def read_rows(driver):
    """Return the text of each visible row, by round."""
    return {
        int(t): " ".join(text.split()) for t, text in re.findall(r"(?m)^│[ ▶⚑]+(\d+)  (.*)│", driver.text)
    }


def get_cursor_round(driver):
    return int(re.search(r"(?m)^│ ?▶ +(\d+)", driver.text)[1])


async def test_rows_follow_the_playhead_and_mark_changes(trace_path):
    async with open_viewer(trace_path, at=20, view="moves", size=(160, 36)) as driver:
        rows = read_rows(driver)
        assert re.fullmatch(r"5 \d+ \d+ 2ℕ · .* •2 \[b\]x␛( ▐)?", rows[20]) and "•" not in rows[19]
        assert "a [i]note 2 " in rows[21]
        await driver.press_keys("down", "right", "up")
        assert driver.round == get_cursor_round(driver) == 21
        await driver.press_keys("end")
        assert get_cursor_round(driver) == max(read_rows(driver)) == 200
        first_round = min(read_rows(driver))
        await driver.pilot.click("MoveTablePanel", offset=(8, 2))
        await driver.wait_until_idle()
        assert driver.round == first_round


@pytest.mark.parametrize("view", ["languages", "moves"])
async def test_seek_paints_the_view_and_the_header_in_one_step(view, sbg_trace, monkeypatch):
    monkeypatch.setattr(base, "CONTENT_TIMEOUT_SECONDS", 60)
    async with open_viewer(sbg_trace, at=500, view=view) as driver:
        screen, rounds = driver.replay_screen, (500, 500)
        screen.playback.seek_round(9000)
        while rounds != (9000, 9000):
            await asyncio.sleep(0)
            rounds = screen.header.frame.viewport.round, screen.view.table.frame.viewport.round
            assert rounds[0] == rounds[1]


async def test_filter_counts_and_steps_through_matches(trace_path, monkeypatch):
    monkeypatch.setattr(move_list, "SCAN_SECONDS", 0)  # One chunk for each update.
    async with open_viewer(trace_path, at=95, view="moves") as driver:
        await driver.submit_text("slash", "state.missing = 1")
        assert "unknown state column" in driver.text
        await driver.submit_text(None, "round % 30 = 0 and changed(state.tens)")
        assert list(read_rows(driver)) == [30, 60, 90, 120, 150, 180] and driver.round == 120
        assert "6 matches in 200 rounds" in driver.text
        for key, expected in [
            ("down", 150),
            ("right", 151),
            ("up", 150),
            ("shift+up", 30),
            ("up", 30),
            ("n", 60),
        ]:
            await driver.press_keys(key)
            assert driver.round == expected
        await driver.submit_text("slash", "round > 999")
        assert "No round matches." in driver.text
        await driver.press_keys("escape")
        assert 59 in read_rows(driver) and driver.app.screen is driver.replay_screen


async def test_registered_and_recorded_columns_are_plotted(trace_path):
    async with open_viewer(trace_path, at=20, size=(80, 24)) as driver:
        driver.state.traces[0].trace.register_column("len(x)", lambda a, b: [3 * t for t in range(a, b + 1)])
        await driver.press_keys("tab", "tab", "P")
        assert "•60" in read_rows(driver)[20] and "len(x) = 60" in driver.text
        assert re.search(r"│ +600 .*[⠁-⣿]", driver.text) and "every round" in driver.text
        await driver.press_keys("I")
        assert "label = [b]x␛" in driver.text and re.search(r"│ +y .*[⠁-⣿]", driver.text)
        await driver.pilot.click("StatePlotPanel", offset=(76, 2))
        await driver.wait_until_idle()
        assert driver.round == 200
        await driver.submit_text("slash", 'state["len(x)"] < 10')
        assert "3 matches" in driver.text
