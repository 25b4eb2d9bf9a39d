"""The Code view, through the real app."""

import asyncio
import re
import signal
import sys
from contextlib import closing, suppress
from pathlib import Path
from textwrap import dedent, indent

import psutil
import pytest

from support.pty_terminal import PseudoTerminal
from support.replay_plugins import HANGING_BODY, is_alive, read_hanging_pid
from support.scenario_factories import build_scenario
from support.viewer_driver import ViewerDriver, create_app, open_viewer, record_trace_file
from timelygen.engine import InputError, make_scenario
from timelygen.replays import Trace
from timelygen.replays.debugging.connection import ForkedRecorder
from timelygen.replays.debugging.debugger import Debugger
from timelygen.replays.recording.trust import UntrustedCodeError
from timelygen.tui.viewer.headless import FrameRequest, ScreenSource, capture_frames, get_screen_lines
from timelygen.tui.viewer.model.code import loader
from timelygen.tui.viewer.model.playback import choose_initial_view

TUTORIAL_PATH = Path(__file__).parents[3] / "docs" / "tutorial.md"
PLUGIN_TEMPLATE = '''\
import os, sys, time
from math import gcd

from timelygen.engine import Generator


class Divisor(Generator):
    """Guesses the multiples of the greatest common divisor."""

    def start(self, turn):
        self.divisor, self.seen = 0, []

    def step(self, turn):
        self.seen.append(turn.revealed)
{body}
        guess = self.choose(turn)
        return turn.first_unused(guess)

    def choose(self, turn):
        for string in self.seen[-2:]:
            self.divisor = gcd(self.divisor, string)
        if self.divisor > 1000:  # The family's language would be too sparse.
            return turn.family[1]
        return turn.family[self.divisor]
{definitions}'''


def write_plugin(body="label = f'round {turn.round}'", definitions=""):
    body = indent(dedent(body).strip(), " " * 8)
    Path("divisor.py").write_text(PLUGIN_TEMPLATE.format(body=body, definitions=dedent(definitions)))


async def record_plugin(*source, rounds=40, **settings):
    write_plugin(*source)
    table = {"rounds": rounds, "family": "multiples", "target": 3, "adversary": "ordered", **settings}
    return await record_trace_file(make_scenario({"generator": "divisor.py:Divisor", **table}), "t.tgtrace")


def open_code(path, at, size=(140, 44)):
    return open_viewer(path, at=at, size=size, allow_code=True, view="code")


def get_selection(driver):
    """Return the displayed round, and the text of the selected source line without its annotations."""
    t = re.search(r"round ([\d,]+) · (?:[\d,]+ of|traceback)", driver.text)[1]
    return int(t.replace(",", "")), re.search(r"▶ *\d+ ┃ +(.*?)(?:  |│)", driver.text)[1]


def read_words(driver):
    return " ".join(re.sub("[│╭╮╰╯─]", " ", driver.text).split())


def read_values(driver):
    """Return the text of the variables and the expressions, with whitespace collapsed."""
    view = driver.replay_screen.view
    panels = view.variables, view.results
    strips = (strip for p in panels for strip in p.render_lines(p.size.region.translate(p.content_offset)))
    return " ".join(" ".join(strip.text for strip in strips).split())


def list_replay_processes(parent=None):
    processes = []
    for process in psutil.Process(parent).children(recursive=True):
        with suppress(psutil.NoSuchProcess):
            processes += [process] * any("debugging.server" in word for word in process.cmdline())
    return processes


async def test_tutorial_line_is_within_eight_keys_and_needs_consent():
    source = re.search(r"```python\n# narrow.py\n(.*?)```", TUTORIAL_PATH.read_text(), re.DOTALL)[1]
    assert "turn.note" not in source and "turn.state" not in source
    Path("narrow.py").write_text(source + "open('ran', 'w').close()")
    family = {"kind": "sets", "languages": ["2k", "N"]}
    players = {"adversary": "ordered", "generator": "narrow.py:Narrow"}
    scenario = make_scenario({"rounds": 40, "family": family, "target": 1, "open_at": 2, **players})
    path = await record_trace_file(scenario, "t.tgtrace")
    Path("ran").unlink()
    async with open_viewer(path, at=None, size=(80, 24)) as driver:
        await driver.press_keys("shift+tab", "down", "colon", "W", "i", "enter", "n")
        assert "This run has plug-in code" in driver.text and driver.round == 2
        assert not Path("ran").exists() and not list_replay_processes()
    async with open_viewer(path, at=None, size=(80, 24)) as driver:
        await driver.press_keys("shift+tab", "enter", "y")
        await driver.wait_until(lambda: "chose the output 1  ✗ hallucination" in driver.text)
        await driver.press_keys("up")
        assert get_selection(driver) == (2, "return self.consistent[-1]")
        assert "returns ℕ" in driver.text and "[2ℕ, ℕ]" in driver.text
        await driver.submit_text("colon", "turn.revealed")  # `choose` has no variable `turn`.
        await driver.wait_until(lambda: "turn.revealed 4" in read_values(driver))
    assert Path("ran").exists() and not list_replay_processes()


async def test_steps_move_in_both_directions_and_across_rounds():
    first, call, last = (
        "self.seen.append(turn.revealed)",
        "guess = self.choose(turn)",
        "return turn.first_unused(guess)",
    )
    loop, inner_return = "for string in self.seen[-2:]:", "return turn.family[self.divisor]"
    async with open_code(await record_plugin(), 5) as driver:
        assert get_selection(driver) == (5, last) and "Δ guess 3ℕ" in read_words(driver)
        for key, expected in [
            ("up", (5, inner_return)),
            ("left_curly_bracket", (5, call)),
            ("down", (5, loop)),
            ("right_curly_bracket", (5, last)),
            ("shift+up", (5, call)),
            ("shift+down", (5, last)),
            ("down", (6, first)),
            ("up", (5, last)),
            ("down", (6, first)),
            ("j", (6, last)),
            ("up", (6, inner_return)),
            ("right", (7, last)),
        ]:
            await driver.press_keys(key)
            assert (get_selection(driver), driver.round) == (expected, expected[0]), key
        y = next(y for y, row in enumerate(driver.text.splitlines()) if loop in row)
        await driver.pilot.click(offset=(20, y))
        await driver.submit_text("m", "a save replaces the file")
        assert get_selection(driver) == (7, loop)
        await driver.press_keys("right")
        assert get_selection(driver) == (8, last)
        await driver.press_keys("g")
        await driver.submit_text(None, "0")
        assert "No code has run" in driver.text
        await driver.press_keys("down")
        assert get_selection(driver) == (1, first)


async def test_expressions_follow_the_line_and_watches_become_state():
    async with open_code(await record_plugin(rounds=300), 200) as driver:
        await driver.submit_text("colon", "1 +")
        assert "expected a Python expression" in driver.text
        await driver.submit_text(None, "self.seen.pop() and len(self.seen)")
        await driver.wait_until(lambda: "len(self.seen) 199" in read_values(driver))
        await driver.press_keys("right")
        assert "len(self.seen) 200" in read_values(driver)
        await driver.press_keys("backspace", "i")
        await driver.press_keys("end", "enter")
        await driver.wait_until(lambda: "↑↓ scroll" in driver.text)
        seen = driver.state.traces[0].trace.column("revealed")[:201]
        assert driver.app.screen.body.plain == str(seen.tolist())
        await driver.press_keys("escape")

        await driver.submit_text("W", "missing")
        await driver.wait_until(lambda: "every round raises NameError" in driver.text)
        await driver.submit_text(None, "size = len(self.seen) // 100")
        await driver.wait_until(lambda: "W size 2" in read_words(driver))
        await driver.submit_text("m", "a save replaces the trace object")
        await driver.submit_text("slash", "changed(state.size)")
        assert driver.round == 300 and "W size 3 was 2" in read_words(driver)
        await driver.press_keys("shift+tab")
        assert driver.replay_screen.switcher.name == "moves" and " size " in driver.text
        await driver.press_keys("tab")
        await driver.press_keys("delete")
        assert driver.state.traces[0].trace.list_state_names() == []


async def test_fault_opens_on_the_raising_line():
    path = await record_plugin("fail(turn.round)", "def fail(t):\n    return 1 / (9 - t)")
    async with open_code(path, None) as driver:
        traces = driver.state.traces
        assert (choose_initial_view(traces), choose_initial_view(traces, 3)) == ("code", "overview")
        assert get_selection(driver) == (9, "return 1 / (9 - t)")
        assert re.search(r"traceback .*Divisor.step divisor.py:15 .*▶ fail divisor.py:26", read_words(driver))
        assert "╰─ ZeroDivisionError" in driver.text and read_values(driver).startswith("t 9 ▷ Divisor.step")
        for key, expected in [("left", 8), ("left", 7), ("right", 8), ("right", 9), ("right", 9)]:
            await driver.press_keys(key)
            assert get_selection(driver)[0] == expected


async def test_divergence_and_crash_are_stated_and_a_retry_reloads_the_code(capfd):
    path = await record_plugin()
    write_plugin("print('noise'); print('noise', file=sys.stderr)\nif turn.round == 20: return 3000")
    async with open_code(path, 20) as driver:
        assert "leaves the trace in round 20" in driver.text and "▶" not in driver.text
        await driver.press_keys("left")
        assert get_selection(driver)[0] == 19 and "! the replay leaves the trace in round 20" in driver.text
        write_plugin("if turn.round == 20: os.abort()")
        await driver.press_keys("right", "enter")
        assert "its process died" in read_words(driver)
        write_plugin()
        await driver.press_keys("enter")
        assert get_selection(driver)[0] == 20 and "leaves" not in driver.text
    assert "noise" not in "".join(capfd.readouterr())


async def test_hanging_replay_shows_progress_and_can_be_cancelled():
    path = await record_plugin()
    write_plugin(HANGING_BODY)
    async with open_viewer(path, at=30, allow_code=True) as driver:
        driver.app.simulate_key("shift+tab")
        async with asyncio.timeout(30):
            while not (read_hanging_pid() and "Replaying to round 30" in driver.text):
                await asyncio.sleep(0.01)
        process = psutil.Process(read_hanging_pid())
        await driver.press_keys("escape")
        await driver.wait_until(lambda: "was cancelled" in driver.text and not is_alive(process))
        await driver.press_keys("1")
        assert get_selection(driver)[0] == 4


async def test_source_and_values_stay_plain_text():
    definitions = """
    class Huge:
        def __repr__(self):
            return "[red]\\x1b[2J" + "界" * 10**6
    class Raising:
        def __repr__(self):
            raise SystemError
    """
    body = f"huge, raising, markup = Huge(), Raising(), '[/bold]'  # [link=x]\x1b[2J {'界' * 200}"
    async with open_code(await record_plugin(body, definitions), 3) as driver:
        await driver.submit_text("colon", "'[/i]', huge")
        await driver.wait_until(lambda: "('[/i]', [red]␛[2J" in read_values(driver))
        for expected in ("# [link=x]␛[2J", "huge [red]␛[2J", "raising <Raising>", "markup '[/bold]'"):
            assert expected in read_words(driver)
        assert "\x1b" not in driver.text and {strip.cell_length for strip in driver.strips} == {140}
        for size in [(20, 8), (50, 14), (110, 16)]:
            await driver.pilot.resize_terminal(*size)
            await driver.press_keys("up", "down", "z")


async def test_playback_of_a_built_in_replays_one_round_at_a_time(sbg_trace, monkeypatch):
    rounds, release, trace_round = [], asyncio.Event(), Debugger.trace_round

    async def trace_after_release(debugger, t, progress):
        rounds.append(t)
        await release.wait()
        return await trace_round(debugger, t, progress)

    async with open_code(sbg_trace, 530) as driver:
        assert "sbg.py · SBG.step" in driver.text and "black box (patient)" in driver.text
        monkeypatch.setattr(Debugger, "trace_round", trace_after_release)
        monkeypatch.setattr(loader, "SLOW_SECONDS", 0)
        driver.state.playhead.is_playing, playback = True, driver.replay_screen.playback
        for _ in range(20):
            driver.clock_seconds += 0.1
            await playback.advance_playhead()
            await playback.wait_until_drawn()
        release.set()
        await driver.wait_until_idle()
        assert len(rounds) == 2 and rounds[-1] == driver.round == get_selection(driver)[0]


def test_export_has_code_without_progress_or_else_raises(monkeypatch):
    monkeypatch.setattr(loader, "SLOW_SECONDS", 0)
    monkeypatch.setattr(Debugger, "build_checkpoints", lambda *_: asyncio.sleep(60))

    def capture_text(screen):
        return "\n".join(line.text for line in get_screen_lines(screen))

    def capture_rounds(*rounds, allow_code=True):
        requests = [FrameRequest(t, speed=2) for t in rounds]
        return capture_frames(ScreenSource([trace], "code", allow_code), requests, capture_text, print)

    with Trace(asyncio.run(record_plugin())) as trace:
        with pytest.raises(UntrustedCodeError):
            capture_rounds(5, allow_code=False)
        for t, text in zip((5, 6), capture_rounds(5, 6), strict=True):
            assert f"─ round {t} · 11 of 11 lines" in text and "chose the output" in text
            assert "checkpoints" not in text and "evaluate at" not in text
        write_plugin("if turn.round == 3: return 3000")
        with pytest.raises(InputError, match="leaves the trace in round 3"):
            capture_rounds(5)


async def test_code_is_hidden_in_the_generator_seat():
    path = await record_trace_file(
        build_scenario(generator={"kind": "person", "strings": [500]}), "t.tgtrace"
    )
    async with open_code(path, 1) as driver:
        assert "not shown while you are the generator" in driver.text and not list_replay_processes()


async def test_typed_moves_continue_from_checkpoints_and_forks_report_stalls():
    body = "open('steps', 'a').write('.')\nif turn.revealed == 999: time.sleep(60)"
    path = await record_plugin(body, adversary={"kind": "person", "strings": [300, 600, 900]})
    async with open_viewer(path, at=None, allow_code=True) as driver:
        await driver.press_keys("enter")
        for t, move in enumerate(["330", "660", "990"], 4):
            Path("steps").write_text("")
            await driver.submit_text(None, move)
            await driver.wait_until(lambda t=t: f"Round {t + 1}. You reveal" in driver.text)
        assert Path("steps").read_text() == ".."  # The previous move's round, and the new one.
        await driver.press_keys("escape", "u")
        await driver.wait_until(lambda: "Round 6. You reveal" in driver.text)
        await driver.submit_text(None, "30")
        await driver.wait_until(lambda: "Round 7. You reveal" in driver.text)
        await driver.press_keys("escape", "shift+tab")
        assert "[300, 600, 900, 330, 660, 30]" in read_values(driver)
        await driver.press_keys("left", "left", "left", "left", "left")
        assert "self.seen [300] " in read_values(driver)

        original = driver.state.traces[0]
        scenario = original.get_trusted_scenario()
        strings = [*scenario.adversary["strings"], "999"]
        variant = await driver.app.session.record_variant(
            original,
            scenario.replace(adversary=scenario.adversary | {"strings": strings}),
            Path("variant.tgtrace").absolute(),
            shared_round_count=6,
            min_round_count=6,
            progress=print,
        )
        assert isinstance(variant.recorder, ForkedRecorder)
        await driver.wait_until(variant.recorder.read_stall)
        stall = variant.recorder.read_stall()
        assert stall.round == 7 and "time.sleep(60)" in stall.source_line


FAMILY_SOURCE = """
import itertools, os
from timelygen.engine import Family, Language

class Naturals(Language):
    def __contains__(self, string):
        return string >= 1

    def __iter__(self):
        return itertools.count(1)

class Single(Family):
    size = 1

    def language(self, position):
        if os.path.exists("hang"):
            print("noise", flush=True)
            open("pid", "w").write(str(os.getpid()))
            sum(range(10**15))
        return Naturals()
"""


async def test_hanging_family_is_rescored_in_a_process_that_escape_kills(capfd):
    Path("family.py").write_text(FAMILY_SOURCE)
    path = await record_trace_file(build_scenario("family.py:Single", rounds=20), "t.tgtrace")
    Path("hang").touch()
    async with open_viewer(path, at=5, allow_code=True) as driver:
        await driver.press_keys("T")
        await driver.pilot.press("i", "enter")
        async with asyncio.timeout(30):
            while not (read_hanging_pid() and "rescoring" in driver.text):
                await asyncio.sleep(0.01)
        process = psutil.Process(read_hanging_pid())
        await driver.press_keys("escape")
        await driver.wait_until(lambda: not is_alive(process))
        assert "(rescored)" not in driver.text
    assert "noise" not in "".join(capfd.readouterr())


@pytest.mark.parametrize("exit_input", ["q", "\x03", signal.SIGTERM, signal.SIGKILL], ids=repr)
async def test_no_replay_process_outlives_the_viewer(exit_input):
    await record_plugin()
    write_plugin(HANGING_BODY)
    arguments = ["-m", "timelygen.tui", "play", "t.tgtrace", "--at", "30", "--view", "code", "--allow-code"]
    with closing(PseudoTerminal([sys.executable, *arguments], 80, 24)) as terminal:

        async def wait_until(condition):
            async with asyncio.timeout(60):
                while not condition():
                    terminal.read_output(0)
                    await asyncio.sleep(0.01)

        await wait_until(read_hanging_pid)
        processes = list_replay_processes(terminal.process.pid)
        assert read_hanging_pid() in [process.pid for process in processes]
        (terminal.send_keys if isinstance(exit_input, str) else terminal.process.send_signal)(exit_input)
        await wait_until(lambda: terminal.process.poll() is not None and not any(map(is_alive, processes)))
        assert terminal.process.returncode in (0, 130, 143, -signal.SIGKILL)


@pytest.mark.parametrize("appearance", ["dark", "light", "no-color"])
@pytest.mark.parametrize("size", [(80, 24), (160, 48)], ids=["80x24", "160x48"])
def test_screen(size, appearance, snap_compare, monkeypatch):
    has_fault = appearance == "light"
    source = ["ratio = compute_ratio(turn.round)", "\n\ndef compute_ratio(t):\n    return [1, 2, 4][t // 4]"]
    path = asyncio.run(record_plugin(*source * has_fault, adversary="greedy"))
    if appearance == "no-color":
        monkeypatch.setenv("NO_COLOR", "1")
    if appearance == "light":
        monkeypatch.setenv("TEXTUAL_THEME", "timelygen-light")
    monkeypatch.setattr(loader.RoundLoader, "is_building_slowly", False)

    async def prepare_screen(pilot):
        driver = ViewerDriver(pilot)
        await driver.wait_until_idle()
        if appearance == "dark":
            await driver.submit_text("colon", "9 in guess")
            await driver.wait_until(lambda: "True" in driver.text)
        await driver.press_keys(*["up"] * 3 * (appearance == "no-color"))
        assert get_selection(driver)[0] == (12 if has_fault else 14)

    app = create_app(path, at=None if has_fault else 14, allow_code=True, view="code")
    with closing(app.session):
        assert snap_compare(app, terminal_size=size, run_before=prepare_screen)
