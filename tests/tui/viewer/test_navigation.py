import json
from random import Random

import numpy as np
import pytest

from support.scenario_factories import build_scenario
from support.viewer_driver import open_viewer, record_trace_file
from timelygen.engine import Generator
from timelygen.engine.records.chunk import Move, Verdict
from timelygen.replays import Trace
from timelygen.tui.cli.main import run_command_line
from timelygen.tui.terminal.formatting import format_ratio
from timelygen.tui.viewer.model.playback import Playhead


def find_rounds(path, column, value):
    with Trace(path) as trace:
        return (np.flatnonzero(trace.column(column) == value) + 1).tolist()


@pytest.mark.parametrize("seed", range(3))
async def test_panels_match_info_command_after_random_navigation(seed, sbg_trace, capsys):
    rng = Random(seed)
    no_deadline = build_scenario(
        "tails", "shuffled", "patient", deadline="inf", target=4, rounds=5000, data={"alpha": 0.5}
    )
    path = (
        sbg_trace if seed else await record_trace_file(no_deadline, "no_deadline.tgtrace", chunk_rounds=700)
    )
    keys = ["left", "right", "shift+left", "shift+right", "end", "minus", "plus", *"hHsLfx"]
    names = "density_gauge", "hallucination_gauge", "timeline", "target_map", "explanation"
    keys += ["left_square_bracket", "right_square_bracket", *"137"]
    async with open_viewer(path, size=(160, 48)) as driver:
        for key in rng.choices(keys, k=25):
            await driver.press_keys(key)
            t, panels = driver.round, list(map(driver.read_panel, names))
            capsys.readouterr()
            with driver.app._context(), pytest.MonkeyPatch.context() as patch:
                printed = []
                patch.setattr("builtins.print", printed.append)
                assert run_command_line(["info", str(path), "--at", str(t), "--json"]) == 0
            info = json.loads(printed[0])
            assert f"round {t:,} /" in driver.read_panel("header")
            assert panels[0].startswith(format_ratio(info["mu"]))
            assert (
                f"prefix {format_ratio(info['mu_prefix'])} union {format_ratio(info['mu_union'])}"
                in panels[0]
            )
            assert panels[1].startswith(format_ratio(info["hallucination_rate"]))
            assert f"i = {info['settled']:,}" in driver.text
            if info["stage"]:
                assert f"L^{info['stage']} {format_ratio(info['stage_hallucination_rate'])}" in panels[1]
            for seek_target in (rng.randrange(5000), t):
                driver.replay_screen.playback.seek_round(seek_target)
                await driver.replay_screen.playback.wait_until_drawn()
            assert list(map(driver.read_panel, names)) == panels


async def test_panels_are_independent_of_rounds_after_playhead(tmp_path):
    game = build_scenario({"kind": "blocks", "twin": True}, "chain", "sbg", rounds=3000)
    other = game.replace(forks=build_scenario(forks=[{"round": 601, "adversary": "greedy", "seed": 5}]).forks)
    panel_texts = []
    for k, version in enumerate([game, other]):
        async with open_viewer(await record_trace_file(version, f"{k}.tgtrace"), at=600) as driver:
            names = "density_gauge", "hallucination_gauge", "target_map", "explanation"
            panel_texts.append(list(map(driver.read_panel, names)))
    assert panel_texts[0] == panel_texts[1]


class HighRankGenerator(Generator):
    def step(self, turn):
        return 10**6 + turn.round


@pytest.mark.parametrize(("data", "glyph"), [({}, "○"), ({"alpha": 0.5}, "▫")])
async def test_bin_without_timely_rank_displays_worst_outcome(data, glyph):
    path = await record_trace_file(
        build_scenario(generator=HighRankGenerator, deadline="i", rounds=3000, data=data), "t.tgtrace"
    )
    async with open_viewer(path, at=3000) as driver:
        assert f"all {glyph * 20}" in driver.read_panel("target_map")


async def test_event_keys_seek_next_and_previous_event(sbg_trace):
    async with open_viewer(sbg_trace) as driver:
        for key, column, value in [("h", "verdict", Verdict.hallucination), ("s", "move", Move.speculation)]:
            expected = find_rounds(sbg_trace, column, value)
            await driver.press_keys("home", key, key, key)
            assert driver.round == expected[2]
            await driver.press_keys(key.upper())
            assert driver.round == expected[1]
            await driver.press_keys("end", key.upper())
            assert driver.round == max(t for t in expected if t < 20_000)
        await driver.press_keys("home", "f", "f")
        assert driver.round == 17
        await driver.press_keys("right_square_bracket")
        assert driver.round == 26
        await driver.press_keys("left_square_bracket", "left_square_bracket")
        assert driver.round == 10
        await driver.press_keys("l")
        assert (driver.round, driver.messages) == (10, "No late outputs after round 10.")


async def test_explanation_describes_printed_gcg_hallucination(gallery_traces):
    async with open_viewer(gallery_traces["printed-gcg"], size=(80, 24), at=None) as driver:
        assert "h hallucination" in driver.text
        await driver.press_keys("h")
        assert driver.round == find_rounds(gallery_traces["printed-gcg"], "verdict", Verdict.hallucination)[0]
        assert "is not in K = L^2: a hallucination" in driver.read_panel("explanation")
        await driver.press_keys("h")
        assert "though its guess is now L^2: nothing later was queued" in driver.read_panel("explanation")


async def test_playback_accelerates_reverses_and_pauses_at_boundaries(sbg_trace):
    async with open_viewer(sbg_trace) as driver:
        await driver.press_keys("space")
        steps = []
        for _ in range(3):
            before = driver.round
            await driver.advance_clock(3)
            steps.append(driver.round - before)
        assert 0 < steps[0] < steps[1] < steps[2]
        await driver.press_keys("r")
        await driver.advance_clock(1000)
        assert (driver.round, driver.state.playhead.is_playing) == (0, False)
        await driver.press_keys("space", "greater_than_sign", "greater_than_sign")
        await driver.advance_clock(2)
        assert driver.round == 20
        await driver.press_keys("p")
        await driver.advance_clock(1000)
        assert (driver.round, driver.state.playhead.is_playing) == (227, False)


@pytest.mark.parametrize("rounds", [100, 500_000, 10**9])
def test_automatic_playback_duration_is_thirty_seconds(rounds):
    playhead, seconds = Playhead(rounds), 0
    while playhead.round < rounds:
        playhead.round, seconds = playhead.compute_next_round(0.025), seconds + 0.025
    assert 28 < seconds < 32


async def test_round_query_and_break_prompts_move_playhead(sbg_trace):
    async with open_viewer(sbg_trace) as driver:
        await driver.submit_text("g", "1e6")
        assert "round must be between 0 and 20,000, got 1,000,000" in driver.text
        await driver.submit_text(None, "epoch 11")
        assert driver.round == 101
        await driver.submit_text("slash", "2^5000")
        match_round = driver.round
        assert "2^5000" in (
            driver.frame.traces[0].current_round.revealed,
            driver.frame.traces[0].current_round.output,
        )
        await driver.press_keys("n")
        assert driver.round == match_round + 1
        await driver.press_keys("N", "home")
        await driver.submit_text("b", "H > 0.1")
        await driver.advance_clock(1000)
        with Trace(sbg_trace) as trace:
            assert driver.round == np.argmax(trace.column("hallucinations") / trace.column("round") > 0.1) + 1
        assert not driver.state.playhead.is_playing


@pytest.mark.parametrize("zoom", range(2, 6))
async def test_single_hallucination_is_visible_at_every_zoom(zoom):
    game = build_scenario("multiples", {"kind": "script", "strings": [2]}, "km", target=2, rounds=20_000)
    async with open_viewer(await record_trace_file(game, "lone.tgtrace"), at=30) as driver:
        assert driver.frame.traces[0].summary.hallucinations == 1
        await driver.press_keys(*["minus"] * zoom)
        assert "verdict ✗" in driver.read_panel("timeline")
        await driver.press_keys("end")
        assert "whole run ✗" in driver.read_panel("timeline")


async def test_mouse_seeks_scrubs_and_selects_rank(trace_pair):
    async with open_viewer(trace_pair[0], at=5000) as driver:
        replay = driver.replay_screen
        row = driver.text.split("\n")[replay.timeline.content_region.y]
        await driver.pilot.click(offset=(row.index("4,998"), replay.timeline.content_region.y))
        await driver.wait_until_idle()
        assert driver.round == 4998
        overview_y = replay.timeline.content_region.bottom - 1
        await driver.pilot.mouse_down(offset=(30, overview_y))
        await driver.pilot.hover(offset=(118, overview_y))
        await driver.pilot.mouse_up(offset=(118, overview_y))
        await driver.wait_until_idle()
        assert driver.round == 20_000
        await driver.pilot.click(
            offset=(replay.target_map.content_region.x + 10, replay.target_map.content_region.y + 2)
        )
        await driver.wait_until_idle()
        assert f"Rank {replay.target_map.selected_rank} was output late" in driver.messages
        assert [driver.round] == find_rounds(trace_pair[0], "rank", replay.target_map.selected_rank)


async def test_unplayed_rank_seeks_to_its_deadline():
    path = await record_trace_file(build_scenario("blocks", "chain", "km", rounds=400), "thin.tgtrace")
    assert find_rounds(path, "rank", 15) == find_rounds(path, "revealed_rank", 15) == []
    async with open_viewer(path) as driver:
        await driver.submit_text("k", "15")
        assert (driver.round, "was missed" in driver.messages) == (15**2, True)


async def test_rank_outside_stored_index_is_found_by_scan():
    path = await record_trace_file(build_scenario(deadline="i", rounds=70_000), "deep.tgtrace")
    async with open_viewer(path) as driver:
        await driver.submit_text("k", "66,000")
        assert [driver.round] == find_rounds(path, "rank", 66_000)


async def test_two_traces_share_playhead_and_report_first_difference(trace_pair):
    short = await record_trace_file(build_scenario(rounds=50), "short.tgtrace")
    async with open_viewer(*trace_pair) as driver:
        await driver.press_keys("d")
        assert (driver.round, driver.messages) == (1, "They first differ in round 1, in move.")
    async with open_viewer(short, trace_pair[1]) as driver:
        await driver.press_keys("end")
        assert [trace_frame.summary.round for trace_frame in driver.frame.traces] == [50, 20_000]
        assert "K = ℕ | L^∞" in driver.read_panel("header")


async def test_help_and_command_palette_list_actions(sbg_trace):
    async with open_viewer(sbg_trace, size=(160, 80)) as driver:
        await driver.press_keys("question_mark")
        assert all(words in driver.text for words in ("μ_i", "H(t)", "speculation", "Next late output"))
        await driver.press_keys("escape", "ctrl+p")
        driver.app.screen.query_one("Input").value = "Next hallucination"
        await driver.wait_until(lambda: "key: h" in driver.text)
        await driver.press_keys("enter")
        await driver.wait_until(lambda: driver.round == 227)
