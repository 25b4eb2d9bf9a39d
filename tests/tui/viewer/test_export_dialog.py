from pathlib import Path

from support.scenario_factories import build_scenario
from support.viewer_driver import open_viewer, record_trace_file


async def record_short_trace():
    scenario = build_scenario({"kind": "blocks", "twin": True}, "chain", "km", rounds=900)
    return await record_trace_file(scenario, "run.tgtrace")


async def test_dialog_keeps_an_existing_file_and_exports_unsaved_bookmarks():
    Path("existing.svg").write_text("original")
    async with open_viewer(await record_short_trace(), at=17) as viewer:
        viewer.state.traces[0].set_bookmark(17, "unsaved-caption")
        await viewer.submit_text("E", "existing.svg")
        await viewer.wait_until(lambda: "the file exists" in viewer.text)
        await viewer.submit_text(None, "new.svg")
        await viewer.wait_until(lambda: "Saved new.svg" in viewer.messages)
    assert Path("existing.svg").read_text() == "original"
    assert "unsaved-caption" in Path("new.svg").read_text()


async def test_export_of_plugin_code_requires_consent():
    Path("player.py").write_text("from timelygen.engine.generators.km import KM as Player")
    path = await record_trace_file(build_scenario(generator="player.py:Player"), "run.tgtrace")
    async with open_viewer(path, at=3, view="code") as viewer:
        await viewer.submit_text("E", "run.svg")
        await viewer.wait_until(lambda: "Exporting the code of run.tgtrace" in viewer.text)
        await viewer.press_keys("n")
        assert not Path("run.svg").exists() and "This run has plug-in code" in viewer.text
        await viewer.submit_text("E", "run.svg")
        await viewer.press_keys("y")
        await viewer.wait_until(lambda: "Saved run.svg" in viewer.messages and "chose the" in viewer.text)
    assert "chose" in Path("run.svg").read_text()


async def test_screen_responds_during_an_export_and_escape_cancels_it(monkeypatch):
    async with open_viewer(await record_short_trace()) as viewer:
        await viewer.press_keys("E")
        monkeypatch.setattr(viewer, "wait_until_idle", viewer.pilot.pause)  # The export is a worker.
        await viewer.submit_text(None, "run.html")
        await viewer.wait_until(lambda: "exporting run.html" in viewer.text and list(Path().glob(".*.part")))
        await viewer.press_keys("right")
        await viewer.wait_until(lambda: viewer.round == 1)
        await viewer.press_keys("escape")
        await viewer.wait_until(lambda: "exporting" not in viewer.text and not list(Path().glob(".*.part")))
        assert viewer.app.screen is viewer.replay_screen
    assert [path.name for path in Path().iterdir()] == ["run.tgtrace"]
