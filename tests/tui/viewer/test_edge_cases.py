"""Extreme terminal sizes, empty traces, and text with markup or control characters."""

import pytest
from rich.cells import cell_len

from support.scenario_factories import build_scenario
from support.viewer_driver import open_viewer, record_trace_file
from timelygen.engine import Family, Generator, Language
from timelygen.tui.viewer.bindings import ACTIONS

SIZES = [(1, 1), (2, 50), (200, 2), (13, 9), (17, 24), (30, 14), (79, 23), (110, 28), (250, 70)]
TEXTS = [
    "[/",
    "[b]bold[/b] [@click=app.quit]x",
    "\x1b[2J\x1b]0;title\x07",
    "漢字 e\u0301 😀",
    "word " * 200_000,
]


@pytest.mark.parametrize("trace_count", [1, 2])
async def test_resize_during_playback_preserves_line_width(trace_count, trace_pair):
    async with open_viewer(*trace_pair[-trace_count:], at=300) as driver:
        await driver.press_keys("space")
        for k, size in enumerate(SIZES):
            await driver.pilot.resize_terminal(*size)
            await driver.press_keys(["minus", "x", "plus"][k % 3])
            await driver.advance_clock(0.5)
            assert {cell_len(line) for line in driver.text.split("\n")} == {size[0]}
        assert driver.round > 300 and f"round {driver.round:,}" in driver.text


@pytest.mark.parametrize("rounds", [0, 1])
@pytest.mark.parametrize("deadline", ["i^2", "inf"])
async def test_every_binding_handles_zero_or_one_round(rounds, deadline):
    async with open_viewer(
        await record_trace_file(build_scenario(rounds=rounds, deadline=deadline), "t.tgtrace")
    ) as driver:
        for action in ACTIONS:
            if action.key_label not in ("q", "esc", "e", "c", "ctrl+s"):
                await driver.press_keys(action.keys.split(",")[0])
                if driver.app.screen is not driver.replay_screen:
                    await driver.press_keys("escape")
        await driver.press_keys("end")
        assert f"round {rounds} / {rounds}" in driver.text


@pytest.mark.parametrize("text", TEXTS, ids=["unclosed", "markup", "escapes", "wide", "megabyte"])
async def test_user_text_is_rendered_literally(text):
    class AnnotatingGenerator(Generator):
        def step(self, turn):
            turn.note(text)
            turn.state(**{text: text})
            return turn.first_unused(turn.family[1])

    prefix = text[:12].replace("\x1b", "␛").replace("\x07", "␇").strip()
    bookmarks = [{"round": 2, "note": text}]
    game = build_scenario(
        generator=AnnotatingGenerator, rounds=3, title=text, description=text, bookmarks=bookmarks
    )
    async with open_viewer(await record_trace_file(game, "t.tgtrace"), at=1, size=(160, 48)) as driver:
        assert all(prefix in driver.read_panel(name) for name in ("header", "caption", "explanation"))
        for keys in (["right"], ["y"], ["escape", "apostrophe"], ["escape", "m"]):
            await driver.press_keys(*keys)
            assert "\x1b" not in driver.text
            assert prefix in driver.text
            assert {cell_len(line) for line in driver.text.split("\n")} == {160}


async def test_language_strings_are_rendered_literally():
    class RepetitionLanguage(Language):
        def __contains__(self, word):
            return word == "[/漢" * (len(word) // 3)

        def __iter__(self):
            return ("[/漢" * n for n in range(10**6))

    class MarkupFamily(Family):
        alphabet, size = "[/漢", 1

        def language(self, position):
            return RepetitionLanguage()

    async with open_viewer(
        await record_trace_file(build_scenario(MarkupFamily, rounds=60), "t.tgtrace"), at=2
    ) as driver:
        timeline = driver.read_panel("timeline").replace("┃ ", "").replace("┃", "")
        assert "adversary ε [/漢 generator [/漢 [/漢[/漢" in timeline
        await driver.submit_text("slash", "[/漢" * 40)
        assert driver.round == 40 and "(120 long)" in driver.read_panel("explanation")


@pytest.mark.parametrize("budget", ["1", "t^-0.01"])
async def test_overlapping_curve_labels_are_joined(budget):
    path = await record_trace_file(
        build_scenario(generator={"kind": "sbg", "boost": "1"}, rounds=100, deadline="i", budget=budget),
        "t.tgtrace",
    )
    async with open_viewer(path, size=(120, 40)) as driver:
        await driver.press_keys("end")
        assert "barrier, budget" in driver.text
