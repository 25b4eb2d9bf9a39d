"""Snapshot tests. After an intended change, run pytest --snapshot-update and review each SVG file."""

from contextlib import closing

import pytest

from support.scenario_factories import record_trace
from support.viewer_driver import ViewerDriver, create_app
from timelygen.replays import gallery

CASES = {
    "single": (["sparse-hallucination"], 530, []),
    "pair": (["mode-collapse", "sparse-hallucination"], 15_000, ["x"]),
}
VIEW_CASES = {  # The gallery name, the round and the keys, by view and screen width.
    ("languages", 80): ("first-lesson", 11, []),
    ("languages", 160): ("first-lesson", 13, []),
    ("moves", 80): ("sparse-hallucination", 530, []),
    ("moves", 160): ("sparse-hallucination", 530, ["x", "i", "i", "P"]),
}
pytestmark = [
    pytest.mark.parametrize("size", [(80, 24), (160, 48)], ids=["80x24", "160x48"]),
    pytest.mark.parametrize("appearance", ["dark", "light", "no-color"]),
]


@pytest.fixture
def compare_screen(size, appearance, snap_compare, monkeypatch):
    if appearance == "no-color":
        monkeypatch.setenv("NO_COLOR", "1")
    if appearance == "light":
        monkeypatch.setenv("TEXTUAL_THEME", "timelygen-light")

    def compare_snapshot(paths, at, keys, view="overview"):
        async def prepare_screen(pilot):
            driver = ViewerDriver(pilot)
            await driver.wait_until_idle()
            await driver.press_keys(*keys)
            await pilot.pause()
            await driver.wait_until_idle()
            assert f"round {at:,} / " in driver.text

        app = create_app(*paths, at=at, view=view)
        with closing(app.session):
            return snap_compare(app, terminal_size=size, run_before=prepare_screen)

    return compare_snapshot


def test_replay(size, appearance, gallery_traces, compare_screen):
    names, at, keys = CASES["pair" if (size[0] == 160) == (appearance != "light") else "single"]
    assert compare_screen([gallery_traces[name] for name in names], at, keys)


@pytest.mark.parametrize("view", ["languages", "moves"])
def test_view(view, size, appearance, gallery_traces, compare_screen, tmp_path):
    name, at, keys = VIEW_CASES[view, size[0]]
    if not (path := gallery_traces.get(name)):
        record_trace(gallery.load(name), path := tmp_path / "t.tgtrace").close()
    assert compare_screen([path], at, keys, view)
