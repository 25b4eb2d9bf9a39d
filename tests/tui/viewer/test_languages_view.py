import re
from pathlib import Path

import psutil
import pytest

from support.replay_plugins import MULTIPLES_SOURCE
from support.scenario_factories import build_scenario
from support.viewer_driver import open_viewer, record_trace_file
from timelygen.engine.rules.rules import Rules
from timelygen.replays import gallery
from timelygen.replays.queries.languages import remote
from timelygen.replays.queries.languages.descriptions import describe_language
from timelygen.tui.cli.main import run_command_line

TUTORIAL = Path(__file__).parents[3] / "docs" / "tutorial.md"
FAMILY_SOURCE = (
    MULTIPLES_SOURCE
    + """
class Multiples(Family):
    least = 1
    def language(self, position):
        if position == 100:
            os.write(1, b"printed"), os.write(2, b"printed")
        if position == 500:
            time.sleep(999)
        if position == 700:
            os._exit(3)
        return Multiple(position, "[b]M")
"""
)


@pytest.fixture
async def lesson(tmp_path):
    return await record_trace_file(gallery.load("first-lesson"), tmp_path / "lesson.tgtrace")


def find_cursor_line(driver):
    return " ".join(next(line for line in driver.text.splitlines() if re.match(r"│ ?▶", line)).split())


def list_positions(driver):
    return [int(match) for match in re.findall(r"(?m)^│[ ▶]+(\d+)  ", driver.text)]


async def test_tutorial_generator_is_diagnosed_with_the_keys_on_screen(tmp_path):
    source = re.search(r"(?s)```python\n(# narrow\.py\n.*?)```", TUTORIAL.read_text())[1]
    source = re.sub(r"turn\.(note|state)\(.*", "pass", source)
    assert "turn.note" not in source and "turn.state" not in source
    (tmp_path / "narrow.py").write_text(source)
    family = {"kind": "markers", "growth": "polynomial", "twin": True}
    scenario = build_scenario(family, "greedy", f"{tmp_path}/narrow.py:Narrow", target=3, open_at=16)
    path = await record_trace_file(scenario, tmp_path / "t.tgtrace")
    async with open_viewer(path, at=None, size=(80, 24)) as driver:
        assert "L^2 is wider than K" in driver.read_panel("explanation")
        await driver.press_keys(re.search(r"(\w+): its language", driver.text)[1])
        assert re.match(r"│▶ 5 L\^2 consistent, played ⊃ K", find_cursor_line(driver))
        assert "L^2 contains L^1" in " ".join(driver.text.split())


async def test_cursor_filter_and_refutation(lesson):
    async with open_viewer(lesson, at=14, view="languages") as driver:
        assert "6 6ℕ consistent, critical, played ⊂ K ∈ ∈" in find_cursor_line(driver)
        assert "the multiples of 6" in driver.text and "6ℕ ⊂ ℕ, 2ℕ, 3ℕ." in driver.text
        await driver.press_keys("enter")
        assert driver.round == 14 and "No reveal has refuted 6ℕ" in driver.messages
        await driver.press_keys("up", "up", "enter")
        assert driver.round == 13 and "4ℕ refuted by 6, in this round other ∉ ∉" in find_cursor_line(driver)
        await driver.press_keys("left", "i")
        assert list_positions(driver) == [1, 2, 3, 4, 6, 12]
        await driver.press_keys("down", "down", "down")
        assert "12 12ℕ" in find_cursor_line(driver) and "No others up to position 2,059" in driver.text
        await driver.press_keys("i")
        await driver.submit_text("j", "1e12")
        await driver.press_keys("shift+down", "shift+up", "down")
        assert "1,000,000,000,001" in find_cursor_line(driver)
        await driver.press_keys("P")
        assert "played" in find_cursor_line(driver)
        position = list_positions(driver)[0]
        await driver.pilot.click("LanguageTablePanel", offset=(8, 2))
        await driver.wait_until_idle()
        assert f"▶ {position} " in find_cursor_line(driver)


async def test_noise_is_displayed_as_misses(tmp_path):
    scenario = build_scenario(target=2, data={"insert": [{"round": 3, "string": 7}]})
    async with open_viewer(
        await record_trace_file(scenario, tmp_path / "t"), at=9, view="languages"
    ) as driver:
        await driver.press_keys("i")
        assert list_positions(driver) == [1, 2] and re.search(r"2ℕ +1 miss.* = K", driver.text)


async def test_views_cycle_maximize_and_select_a_trace(trace_pair):
    async with open_viewer(*trace_pair, at=500, size=(80, 24)) as driver:
        await driver.press_keys("z")
        assert "by rank" in driver.text and "whole run" not in driver.text and "─ why" not in driver.text
        await driver.press_keys("escape", "tab", "right", "right_square_bracket")
        assert driver.round == 530 and all(
            text in driver.text for text in ("B languages", "μ_i", "whole run")
        )
        await driver.press_keys("o", "tab")
        assert "A moves" in driver.text
        await driver.press_keys("shift+tab", "question_mark")
        assert "Go to the round that refuted" in driver.text


def test_play_rejects_an_unknown_view(capsys):
    assert run_command_line(["play", "first-lesson", "--view", "map"]) == 2
    assert "overview, languages, moves, code" in capsys.readouterr().err


async def test_plugin_family_runs_in_a_process_after_consent(tmp_path, monkeypatch, capfd):
    (plugin := tmp_path / "family.py").write_text(FAMILY_SOURCE)
    scenario = build_scenario(f"{plugin}:Multiples", target=2, rounds=20)
    path, process = await record_trace_file(scenario, tmp_path / "t"), psutil.Process()
    initial_children = process.children(recursive=True)
    async with open_viewer(path, at=9, view="languages", size=(80, 24)) as driver:
        assert "[b]M2 consistent" in find_cursor_line(driver)
        await driver.submit_text("j", "100")
        await driver.press_keys("A", "escape")
        assert "100 ? unknown" in find_cursor_line(driver)
        assert process.children(recursive=True) == initial_children
        await driver.press_keys("A", "y")
        await driver.wait_until(lambda: "[b]M100" in driver.text)
        assert "refuted by 2, in round 1" in find_cursor_line(driver)
        with monkeypatch.context() as patch:
            patch.setattr(remote, "TIMEOUT_SECONDS", 0.3)
            await driver.submit_text("j", "500")
        assert "did not respond" in driver.messages and "500 ? unknown" in find_cursor_line(driver)
        await driver.submit_text("j", "700")
        await driver.press_keys("A", "right")
        assert "exit code 3" in driver.messages and driver.round == 10
    assert process.children(recursive=True) == initial_children
    assert "printed" not in "".join(capfd.readouterr())


@pytest.mark.parametrize("is_hidden", [True, False])
async def test_generator_seat_hides_the_target(is_hidden, tmp_path):
    bookmarks = [{"round": 1, "note": "SPOILER"}]
    scenario = build_scenario("blocks", "chain", rounds=40 if is_hidden else 2, bookmarks=bookmarks)
    other = await record_trace_file(scenario, tmp_path / "other.tgtrace")
    outputs = [1000, 1001]
    path = await record_trace_file(
        scenario.replace(generator={"kind": "person", "strings": outputs}), tmp_path / "t"
    )
    disclosures = ["K = L", "= K", "⊂ K", "stage", "if K were", "has rank", "by rank", "SPOILER", "▲"]
    async with open_viewer(*[other] * is_hidden, path, at=2, size=(160, 48)) as driver:
        screens = []
        for keys in (["y"], ["escape"], ["x"], ["tab"], ["tab"], ["shift+tab"]):
            await driver.press_keys(*keys)
            screens.append(driver.text)
        assert [text for text in disclosures if text in "".join(screens)] == (
            [] if is_hidden else disclosures
        )
        if is_hidden:
            assert len(driver.state.traces) == 1
            await driver.press_keys("k", "w", "t")
            assert driver.messages.count("while K is hidden") == 3
            await driver.submit_text("slash", "revealed_rank = 1")
            assert "Cannot search by 'revealed_rank'" in driver.text
            await driver.press_keys("escape", "enter")
            assert "You output" in driver.text


async def test_generator_seat_includes_the_reveal_that_awaits_an_answer():
    adversary, generator = {"kind": "script", "strings": [12, 6]}, {"kind": "person", "strings": [24]}
    path = await record_trace_file(build_scenario("multiples", adversary, generator, target=3), "t.tgtrace")
    async with open_viewer(path, at=None, view="languages") as driver:
        assert driver.round == 1 and "languages · reveal e = 6 ─" in driver.text
        assert re.search(r"4ℕ +refuted by 6, in this round +∉ +│ +· +!", driver.text)
        assert re.search(r"6ℕ +consistent, critical +∈ +│ +○", driver.text)
        await driver.press_keys("i")
        assert list_positions(driver) == [1, 2, 3, 6]
        await driver.press_keys("left")
        assert list_positions(driver)[:7] == [1, 2, 3, 4, 5, 6, 7]


@pytest.mark.parametrize(
    ("expression", "universe", "expected"),
    [
        ("2k+1 | {2}", "naturals", "1, 2; and the odd numbers from 3"),
        ("N - {7}", "naturals", "every integer from 1 to 6; and every integer from 8"),
        ("3k | 3k+1", "naturals", "the integers congruent to 0 or 1 modulo 3 from 1"),
        ("{(-5)..0} | N", "integers", "every integer from 0; and every integer from -1 to -5"),
        ("{(-1)..1} | 5k+9", "integers", "0, 1; the integers congruent to 4 modulo 5 from 9; and -1"),
        ("3k+1", "integers", "the integers congruent to 1 modulo 3 from 1"),
    ],
)
def test_set_description(expression, universe, expected):
    family = {"kind": "sets", "languages": [expression], "universe": universe}
    assert describe_language(Rules(build_scenario(family)).family[1]) == expected
