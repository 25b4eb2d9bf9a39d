"""Bookmarks, screenshots, and trace files that are live, corrupt or replaced."""

import asyncio
import os
import shutil
from contextlib import closing
from pathlib import Path
from xml.etree import ElementTree

from support.scenario_factories import build_scenario
from support.viewer_driver import open_viewer, record_trace_file
from timelygen.engine import Game
from timelygen.engine.scenarios.schema import Bookmark
from timelygen.replays import Trace
from timelygen.replays.recording.header import build_header
from timelygen.replays.storage.writer import TraceWriter


def read_bookmarks(path):
    with Trace(path) as trace:
        return trace.bookmarks


async def test_bookmark_is_saved_in_trace_file():
    path = await record_trace_file(build_scenario(), "t.tgtrace")
    async with open_viewer(path, at=40) as driver:
        await driver.submit_text("m", "note [b]here")
        assert read_bookmarks(path) == [Bookmark(40, "note [b]here")]
        assert driver.read_panel("caption") == "⚑ 40 note [b]here"
        await driver.press_keys("home", "apostrophe", "enter")
        assert driver.round == 40
        await driver.submit_text("m", "")
        assert (read_bookmarks(path), driver.messages) == ([], "")


async def test_bookmark_of_read_only_trace_is_saved_in_copy():
    path = await record_trace_file(build_scenario(), "t.tgtrace")
    path.chmod(0o444)
    original_bytes = path.read_bytes()
    async with open_viewer(path, at=7) as driver:
        await driver.submit_text("m", "mine")
        assert "read-only" in driver.messages
        await driver.press_keys("ctrl+s")
    assert path.read_bytes() == original_bytes
    assert read_bookmarks("t-2.tgtrace") == [Bookmark(7, "mine")]


async def test_live_trace_supports_seeking_and_deferred_bookmarks():
    game, path = Game(build_scenario(rounds=300), chunk_rounds=100), Path("live.tgtrace")
    chunks = [chunk async for chunk in game.iter_chunks()]
    with closing(TraceWriter(path, build_header(game, path))) as writer:
        writer.write_chunk(chunks[0])
        async with open_viewer(path, at=None) as driver:
            await driver.wait_until(lambda: driver.round == 100)
            await driver.press_keys("left")
            await driver.submit_text("m", "early")
            writer.write_chunk(chunks[1])
            await driver.wait_until(lambda: driver.frame.round_count == 200)
            assert driver.round == 99
            await driver.press_keys("end")
            writer.write_chunk(chunks[2])
            await driver.wait_until(lambda: driver.round == 300)
            assert "live" in driver.read_panel("header")
            writer.write_index(game.ending)
            await asyncio.sleep(0.3)  # The viewer reads the ending while the writer holds the lock.
            writer.close()
            await driver.wait_until(lambda: read_bookmarks(path))
            assert driver.messages.count("cannot") == 0
    with Trace(path) as trace:
        assert (trace.complete, trace.rounds, trace.bookmarks) == (True, 300, [Bookmark(99, "early")])


async def test_corrupt_trace_is_truncated_before_corrupt_chunk(sbg_trace):
    path = Path(shutil.copy(sbg_trace, "corrupt.tgtrace"))
    with Trace(path) as trace:
        offset = int(trace.chunk_offsets[3]) + 200
    data = bytearray(path.read_bytes())
    data[offset] ^= 1
    path.write_bytes(data)
    async with open_viewer(path, at=15_000) as driver:
        assert driver.round == driver.frame.round_count == 9000
        assert "damaged in rounds 9,001 to 12,000" in driver.read_panel("caption")


async def test_truncated_trace_reports_status_and_rebuilds_rank_index(sbg_trace):
    with Trace(sbg_trace) as trace:
        Path("cut.tgtrace").write_bytes(sbg_trace.read_bytes()[: trace.chunk_offsets[6] + 50])
    async with open_viewer(sbg_trace, at=17_000) as driver:
        expected = driver.read_panel("target_map")
    async with open_viewer("cut.tgtrace", at=17_000) as driver:
        assert "cut off after round 18,000" in driver.read_panel("caption")
        assert driver.read_panel("target_map") == expected


async def test_replaced_trace_file_is_reported_and_not_overwritten(sbg_trace):
    path = await record_trace_file(build_scenario(), "t.tgtrace")
    async with open_viewer(path, at=5) as driver:
        Path(shutil.copy(sbg_trace, "other")).replace(path)
        await driver.press_keys("right")
        assert "replaced or removed while open" in driver.read_panel("caption")
        await driver.submit_text("m", "too late")
    assert path.read_bytes() == sbg_trace.read_bytes()


async def test_screenshot_key_writes_self_contained_svg(sbg_trace):
    async with open_viewer(sbg_trace, at=227) as driver:
        await driver.press_keys("c", "c")
    first, second = sorted(Path().glob("*.svg"))
    assert "hallucination" in "".join(ElementTree.parse(first).getroot().itertext())
    assert "https://cdn" not in second.read_text()


CHDIR_FAMILY_SOURCE = """
import itertools, os
from timelygen.engine import Family, Language

class Naturals(Language):
    def __contains__(self, number):
        return number >= 1

    def __iter__(self):
        return itertools.count(1)

class ChdirFamily(Family):
    size = 1

    def language(self, position):
        os.chdir(os.path.dirname(__file__))
        return Naturals()
"""


async def test_saves_ignore_changed_working_directory(tmp_path):
    (plugin_directory := tmp_path / "code").mkdir()
    (plugin_directory / "family.py").write_text(CHDIR_FAMILY_SOURCE)
    await record_trace_file(build_scenario("code/family.py:ChdirFamily", rounds=20), tmp_path / "t.tgtrace")
    os.chdir(tmp_path)
    async with open_viewer("t.tgtrace", at=5, allow_code=True) as driver:
        await driver.submit_text("T", "i")
        assert "(rescored)" in driver.text and Path.cwd() == tmp_path
        os.chdir(plugin_directory)  # As during a rescoring scan.
        await driver.submit_text("m", "note")
        await driver.press_keys("c", "ctrl+s")
        assert driver.messages == "Saved t-2.tgtrace."
    assert sorted(path.name for path in tmp_path.rglob("t[-.]*")) == ["t-2.tgtrace", "t-5.svg", "t.tgtrace"]
    assert list(plugin_directory.glob("t[-.]*")) == []
    assert read_bookmarks(tmp_path / "t.tgtrace") == [Bookmark(5, "note")]
