"""The gallery, rescoring, reruns, forks and human moves, with real recorder subprocesses."""

import asyncio
import os
from pathlib import Path

import pytest

from support.browser_driver import choose_option, select_entry, wait_for_text
from support.scenario_factories import build_scenario
from support.viewer_driver import open_viewer, record_trace_file
from timelygen.engine.common.errors import InputError
from timelygen.engine.records.ending import Ending
from timelygen.engine.scenarios.typed_moves import remove_last_move
from timelygen.replays import Trace, gallery
from timelygen.tui.cli.main import run_command_line
from timelygen.tui.viewer.model.visibility import is_target_hidden

PLUGIN_SOURCE = """
from timelygen.engine import Generator

class SwitchingGenerator(Generator):
    def step(self, turn):
        print("noise")
        turn.note(f"thinking about {turn.revealed}")
        turn.state(mood="sure")
        if turn.round == FAULT:
            return 1 / 0
        return turn.first_unused(turn.family[1 if turn.round < SWITCH else 3])
"""

FAMILY_SOURCE = """
import os
from itertools import count
from timelygen.engine import Family, Language

with open("pids", "a") as file:
    print(os.getpid(), file=file)

class Multiples(Language):
    def __init__(self, step):
        self.step, self.name = step, f"{step}N"

    def __contains__(self, string):
        return string > 0 and string % self.step == 0

    def __iter__(self):
        return count(self.step, self.step)

    def is_subset(self, other):
        return self.step % other.step == 0

class Steps(Family):
    least = 1

    def language(self, position):
        return Multiples(position)
"""


def write_plugin(switch_round=1000, fault_round=1000):
    Path("plugin.py").write_text(
        PLUGIN_SOURCE.replace("SWITCH", str(switch_round)).replace("FAULT", str(fault_round))
    )


async def record_plugin_trace(**options):
    write_plugin(**options)
    return await record_trace_file(build_scenario(generator="plugin.py:SwitchingGenerator"), "plugin.tgtrace")


async def test_default_gallery_entry_plays_trace_pair_and_updates_gauges():
    async with open_viewer() as driver:
        await driver.press_keys("enter")
        await driver.wait_until(
            lambda: driver.replay_screen and driver.frame and driver.state.round_count > 40_000
        )
        gauge_values = set()
        while driver.round < 20_000:
            await driver.advance_clock(2)
            summary = driver.frame.traces[1].summary
            gauge_values.add((summary.mu, summary.hallucination_rate))
        assert len({mu for mu, _ in gauge_values}) > 3 < len({rate for _, rate in gauge_values})
        await driver.press_keys("escape")
        await driver.wait_until(lambda: "The paper in 30 seconds" in driver.text)
    assert list(Path().iterdir()) == []


async def test_gallery_lists_local_files_and_reports_invalid_scenario():
    await record_trace_file(build_scenario(title="[/mine"), "good.tgtrace")
    Path("bad.toml").write_text("rounds = ")
    async with open_viewer(size=(120, 50)) as driver:
        await wait_for_text(driver, *gallery.list_names(), "good.tgtrace", "bad.toml")
        await select_entry(driver, "bad.toml")
        await driver.press_keys("enter")
        await driver.wait_until(lambda: "not valid TOML" in driver.messages)
        await select_entry(driver, "good.tgtrace")
        await wait_for_text(driver, "[/mine")


async def test_rescore_applies_and_reverts_overrides(sbg_trace):
    async with open_viewer(sbg_trace, at=20_000) as driver:
        original = driver.frame.traces[0].summary
        await driver.submit_text("t", "L^banana")
        await driver.wait_until(lambda: "unknown target" in driver.text)
        await driver.submit_text(None, "L^4")
        assert driver.frame.traces[0].summary.hallucination_rate == original.stage_hallucination_rate
        await driver.submit_text("T", "i")
        assert "K = L^4 (rescored) D(i) = i" in driver.read_panel("header")
        await driver.submit_text("t", "L^2")
        assert "leave this target in round 513" in driver.messages
        await driver.submit_text("t", "")
        assert driver.frame.traces[0].summary == original


async def test_fault_and_notes_are_displayed_without_plugin_source():
    path = await record_plugin_trace(fault_round=12)
    Path("plugin.py").unlink()
    async with open_viewer(path, at=None) as driver:
        assert driver.round == 11
        caption = driver.read_panel("caption")
        assert "round 12" in caption and "plugin.py:10: return 1 / 0" in caption
        assert "note thinking about 11 mood sure" in driver.read_panel("explanation")
        assert "!fault" in driver.read_panel("timeline")


async def test_rerun_and_fork_require_consent():
    path = await record_plugin_trace()
    Path("plugin.py").write_text("open('ran', 'w')\n" + Path("plugin.py").read_text())
    async with open_viewer(path) as driver:
        for key, denial in ("en", "wq"):
            await driver.press_keys(key, "enter")
            await wait_for_text(driver, "Run plug-in code?", "plugin.py  SwitchingGenerator")
            await driver.press_keys(denial)
        assert not Path("ran").exists() and list(Path().glob("*.tgtrace")) == [path]
        await driver.press_keys("e", "y")
        await driver.wait_until(lambda: len(driver.state.traces) == 2)
        assert Path("ran").exists()
        await driver.press_keys("v", "home", "enter", "w")
        await wait_for_text(driver, "What if…")


async def test_plugin_family_needs_consent_and_is_probed_in_another_process():
    Path("family.py").write_text(FAMILY_SOURCE)
    path = await record_trace_file(
        build_scenario(family="family.py:Steps", generator="km", target=2), "t.tgtrace"
    )
    Path("pids").unlink()
    async with open_viewer(path) as driver:
        await driver.press_keys("t")
        await wait_for_text(driver, "Rescoring t.tgtrace needs", "family.py  Steps")
        await driver.press_keys("n")
        assert not Path("pids").exists()
        await driver.press_keys("w", "y")
        await choose_option(driver, "Swap the generator")
        await wait_for_text(driver, "Replace km", "accurate")
        assert "patient-partial" not in driver.text  # It requires `intersection`.
    assert str(os.getpid()) not in Path("pids").read_text().split()


@pytest.mark.parametrize(("name", "is_chain_offered"), [("first-lesson", False), ("mode-collapse", True)])
async def test_what_if_offers_only_accepted_adversaries(name, is_chain_offered):
    async with open_viewer(
        await record_trace_file(gallery.load(name, {"rounds": 20}), "t.tgtrace")
    ) as driver:
        await driver.press_keys("w")
        await wait_for_text(driver, "Hand over to greedy")
        assert ("Hand over to chain" in driver.text) == is_chain_offered


async def test_generator_swaps_equal_direct_runs_and_are_listed_as_variants():
    write_plugin(switch_round=3)
    path = await record_trace_file(build_scenario(generator="km", target=2), "t.tgtrace")
    async with open_viewer(path, at=9) as driver:
        await driver.press_keys("w")
        await choose_option(driver, "Swap the generator")
        await choose_option(driver, "sbg")
        await driver.wait_until(lambda: "sbg(patient) plays this game from round 1" in driver.messages)
        assert driver.round == 9
        await driver.press_keys("w")
        await choose_option(driver, "Change its options")
        await driver.submit_text(None, "bost=1")
        await wait_for_text(driver, "did you mean 'boost'")
        await driver.submit_text(None, "boost=1 blackbox=plugin.py:SwitchingGenerator")
        await driver.wait_until(lambda: "t-swap-2" in driver.messages and not driver.state.is_recording)
        await driver.press_keys("v")
        await wait_for_text(driver, "A t-swap ", "B t-swap-2", "km vs ordered")
        await driver.press_keys("home", "enter")
        await driver.wait_until(lambda: driver.state.traces[-1].path.name == "t.tgtrace")
    generator = {"kind": "sbg", "boost": 1, "blackbox": "plugin.py:SwitchingGenerator"}
    await record_trace_file(build_scenario(generator=generator, target=2), "direct.tgtrace")
    with Trace("t-swap-2.tgtrace") as swap, Trace("direct.tgtrace") as direct, Trace(path) as original:
        assert swap.strings("output") == direct.strings("output") != original.strings("output")


async def test_typed_moves_name_their_round_and_can_be_undone():
    path = await record_trace_file(build_scenario(generator="person", target=2), "t.tgtrace")
    async with open_viewer(path, at=None) as driver:
        assert is_target_hidden(driver.state.traces)
        assert "K = ?" in driver.text and "2ℕ" not in driver.text
        await driver.press_keys("t")
        assert "K is hidden" in driver.messages
        await driver.submit_text("enter", "100 102 banana")
        await wait_for_text(driver, "round 3: ")
        await driver.submit_text(None, "100 100 102")
        await wait_for_text(driver, "round 2: ")
        await driver.submit_text(None, "100 102 104")
        await wait_for_text(driver, "Round 4.")
        await driver.press_keys("ctrl+z")
        await wait_for_text(driver, "Round 3.")
        await driver.press_keys("escape", "u")
        await wait_for_text(driver, "Round 2.")
    with Trace("t-continued.tgtrace") as trace:
        assert trace.strings("output") == [100]


async def test_target_is_shown_once_human_generator_finishes():
    scenario = build_scenario(generator={"kind": "person", "strings": [100]}, rounds=1)
    async with open_viewer(await record_trace_file(scenario, "t.tgtrace")) as driver:
        assert not is_target_hidden(driver.state.traces)


def test_undo_skips_inserts_and_stops_at_fork():
    scenario = build_scenario(
        forks=[{"round": 3, "adversary": {"kind": "person", "strings": [30, 60, 60]}}],
        data={"insert": [{"round": 5, "string": 7}]},
    )
    for waiting_round, expected_strings in ((6, [30]), (4, [])):
        scenario, t = remove_last_move(scenario, Ending("waiting", waiting_round, "adversary"))
        assert (t, scenario.forks[0].adversary["strings"]) == (3 + len(expected_strings), expected_strings)
    with pytest.raises(InputError, match="nothing to undo"):
        remove_last_move(scenario, Ending("waiting", 3, "adversary"))


async def test_rerun_of_edited_plugin_seeks_to_first_difference():
    path = await record_plugin_trace()
    async with open_viewer(path, allow_code=True) as driver:
        Path("plugin.py").write_text("class SwitchingGenerator(")
        await driver.press_keys("e")
        assert "SyntaxError" in driver.messages
        write_plugin(switch_round=30)
        await driver.press_keys("e")
        assert (driver.round, len(driver.state.traces)) == (30, 2)
        assert "noise" not in driver.text


async def test_seed_fork_preserves_history(sbg_trace):
    path = Path("f.tgtrace")
    path.write_bytes(sbg_trace.read_bytes())
    async with open_viewer(path, at=1000) as driver:
        await driver.press_keys("w")
        await choose_option(driver, "Change the seed")
        await driver.submit_text(None, "7")
        await driver.wait_until(lambda: len(driver.state.traces) == 2 and not driver.state.is_recording)
        await driver.press_keys("d")
        assert 1000 < driver.round < 1020
    with Trace("f-fork.tgtrace") as fork:
        assert [(segment.first, segment.seed) for segment in fork.header.segments] == [(1, 0), (1001, 7)]


async def test_fork_is_rejected_if_history_differs():
    path = await record_plugin_trace()
    write_plugin(switch_round=30)
    async with open_viewer(path, at=50, allow_code=True) as driver:
        await driver.press_keys("w")
        await choose_option(driver, "Hand over to ordered")
        await driver.wait_until(lambda: "differ from plugin.tgtrace in round 30" in driver.messages)
    assert list(Path().glob("*.tgtrace")) == [path]


def test_human_plays_as_adversary_and_as_generator():
    async def play_both_roles():
        path = await record_trace_file(build_scenario(target=2), "t.tgtrace")
        async with open_viewer(path, at=5) as driver:
            await driver.press_keys("w", "enter")
            await driver.submit_text(None, "7")
            await driver.wait_until(lambda: "7 is not in the target" in driver.text)
            await driver.submit_text(None, "100 4")
            await driver.wait_until(lambda: "Round 8. You reveal" in driver.text)
            await driver.press_keys("escape", "w", "end", "enter")
            await driver.submit_text(None, "2")
            await driver.wait_until(lambda: "has just revealed" in driver.text)
            await driver.submit_text(None, "5")
            await driver.wait_until(lambda: "Round 2. 4 is revealed" in driver.text)
            assert len(driver.state.traces) == 1 and is_target_hidden(driver.state.traces)

    asyncio.run(play_both_roles())
    with Trace("t-fork.tgtrace") as adversary, Trace("t-fork-2.tgtrace") as generator:
        assert adversary.strings("revealed") == [2, 4, 6, 8, 10, 100, 4]
        assert [(played.output, played.verdict) for played in generator] == [(5, "hallucination")]
    assert (
        run_command_line(["verify", "t-fork.tgtrace"])
        == run_command_line(["verify", "t-fork-2.tgtrace"])
        == 0
    )
    assert len(list(Path().iterdir())) == 3


async def test_gallery_ignores_local_files_with_gallery_names():
    Path("plugin.py").write_text("open('ran', 'w')")
    for name in gallery.list_names():
        Path(name).write_text(
            'title = "LOCAL"\nfamily = "tails"\nadversary = "ordered"\ngenerator = "plugin.py:G"'
        )
    async with open_viewer() as driver:
        await driver.wait_until(lambda: "sbg(patient)" in driver.text)
        assert "tails" not in driver.text
        await driver.press_keys(*["down"] * (1 + gallery.list_names().index("first-lesson")))
        expected_title = gallery.load(gallery.find_builtin_file("first-lesson")).title
        await driver.wait_until(lambda: expected_title in driver.text)
        await driver.press_keys("enter")
        await driver.wait_until(lambda: driver.replay_screen and driver.frame)
        assert driver.frame.traces[0].header.scenario.title == expected_title
    assert not Path("ran").exists()


async def test_human_moves_do_not_overwrite_opened_trace():
    path = await record_trace_file(build_scenario(adversary="person"), "t.tgtrace")
    original_bytes = path.read_bytes()
    async with open_viewer(path, at=None) as driver:
        await driver.submit_text("enter", "5")
        await driver.wait_until(lambda: "Round 2. You reveal" in driver.text)
        Path("t-continued.tgtrace").chmod(0o600)
        await driver.submit_text(None, "7")
        await driver.wait_until(lambda: "Round 3. You reveal" in driver.text)
    assert path.read_bytes() == original_bytes
    assert sorted(path.name for path in Path().iterdir()) == ["t-continued.tgtrace", "t.tgtrace"]
    assert Path("t-continued.tgtrace").stat().st_mode & 0o777 == 0o600
    with Trace("t-continued.tgtrace") as trace:
        assert trace.strings("revealed") == [5, 7]
