"""The contrast of every theme, and the absence of colour under NO_COLOR."""

import pytest
from rich.color import Color
from textual.theme import BUILTIN_THEMES

from support.viewer_driver import open_viewer
from timelygen.tui.viewer.rendering.styles import THEMES, compute_contrast

ALL_THEMES = {theme.name: theme for theme in (*THEMES, *BUILTIN_THEMES.values())}
BLACK, WHITE = Color.parse("#000000"), Color.parse("#ffffff")


def list_segments(driver):
    return [segment for strip in driver.strips for segment in strip if segment.style]


def has_dark_background(driver):
    background = driver.app.screen.rich_style.bgcolor
    return compute_contrast(background, WHITE) > compute_contrast(background, BLACK)


def list_marked_text(driver):
    return [text.strip() for text, style, _ in list_segments(driver) if style.reverse or style.underline]


def find_colors(driver):
    colors = {color for _, style, _ in list_segments(driver) for color in (style.color, style.bgcolor)}
    return {color for color in colors if color and not color.is_default}


def test_contrast_matches_wcag_reference_values():
    assert compute_contrast(BLACK, WHITE) == pytest.approx(21)
    assert compute_contrast(WHITE, Color.parse("#767676")) == pytest.approx(4.54, abs=0.01)
    assert compute_contrast(WHITE, WHITE) == 1


@pytest.mark.parametrize(
    ("name", "expected_dark"), [("timelygen-light", False), ("solarized-light", False), ("unknown", True)]
)
async def test_theme_variable_selects_background(name, expected_dark, sbg_trace, monkeypatch):
    monkeypatch.setenv("TEXTUAL_THEME", name)
    monkeypatch.setattr("textual.app.App.theme._default", name)  # Textual reads the variable on import.
    async with open_viewer(sbg_trace, size=(80, 24)) as driver:
        assert has_dark_background(driver) == expected_dark


async def test_every_theme_has_minimum_contrast(sbg_trace):
    async with open_viewer(sbg_trace, at=20_000, size=(80, 24)) as driver:
        for name, theme in ALL_THEMES.items():
            if theme.ansi:  # Its background is the terminal's.
                continue
            previous_palette = driver.replay_screen.footer.palette
            driver.app.theme = name
            if name != THEMES[0].name:
                await driver.wait_until(
                    lambda p=previous_palette: driver.replay_screen.footer.palette is not p
                )
            assert has_dark_background(driver) == theme.dark, name
            for text, style, _ in list_segments(driver):
                if text.strip():
                    min_contrast = 4 if any(map(str.isalpha, text)) else 1.5
                    assert compute_contrast(style.color, style.bgcolor) >= min_contrast, (name, text)
            palette = driver.replay_screen.timeline.palette
            assert compute_contrast(palette["text*"].bgcolor, palette["text"].bgcolor) >= 1.2, name


async def test_no_color_removes_colors_and_marks_playhead_and_cursors(sbg_trace, monkeypatch):
    async with open_viewer(sbg_trace, at=530, size=(80, 24)) as driver:
        assert find_colors(driver)
    monkeypatch.setenv("NO_COLOR", "1")
    async with open_viewer(sbg_trace, at=530, size=(80, 24)) as driver:
        assert not find_colors(driver)
        assert "▼530" in list_marked_text(driver)
        for key in ("question_mark", "g", "w"):
            await driver.press_keys(key)
            await driver.pilot.pause()
            assert not find_colors(driver), key
            if key == "w":
                assert "Take the adversary's seat" in list_marked_text(driver)
            await driver.press_keys("escape")
        await driver.press_keys("escape")
        await driver.wait_until(lambda: "The paper in 30 seconds" in list_marked_text(driver))
        assert not find_colors(driver)
