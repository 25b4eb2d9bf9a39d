"""End-to-end tests of the viewer's commands in a pseudo-terminal."""

import os
import re
import signal
import sys
import termios
import time
from contextlib import closing, contextmanager
from pathlib import Path

import pyte
import pytest

from support.pty_terminal import PseudoTerminal
from timelygen.replays import Trace
from timelygen.tui.cli.main import run_command_line

CRASHING_PROGRAM = """
from timelygen.tui.cli.main import main
from timelygen.tui.viewer.screens.replay import ReplayScreen
ReplayScreen.action_reverse_playback = lambda self: 1 / 0
main()
"""
PLUGIN_SOURCE = """
import os, time
from timelygen.engine import Generator

{on_import}

class Plugin(Generator):
    def step(self, turn):
        if turn.round == 1:
            {on_step}
        return turn.first_unused(turn.family[1])
"""


def write_scenario(on_import="", on_step="pass", adversary="ordered"):
    Path("plugin.py").write_text(PLUGIN_SOURCE.format(on_import=on_import, on_step=on_step))
    players = f'adversary = "{adversary}"\ngenerator = "plugin.py:Plugin"'
    Path("game.toml").write_text(f'rounds = 10\nfamily = "multiples"\n{players}')


class EmulatedTerminal(PseudoTerminal):
    """Decodes the output with a terminal emulator."""

    def __init__(self, arguments):
        super().__init__(arguments, 80, 24)
        self.screen, self.output = pyte.Screen(80, 24), b""
        self.stream = pyte.ByteStream(self.screen)

    def wait_until(self, condition):
        deadline = time.monotonic() + 60
        while not condition():
            assert time.monotonic() < deadline, "\n".join(self.screen.display)
            self.output += (data := self.read_output(0.02))
            self.stream.feed(data)

    def wait_for_text(self, pattern):
        self.wait_until(lambda: re.search(pattern, "\n".join(self.screen.display)))

    def wait_for_exit(self):
        self.wait_until(lambda: self.process.poll() is not None)
        self.output += b"".join(iter(lambda: self.read_output(0), b""))
        return self.process.returncode


@contextmanager
def run_command(*arguments, program=("-m", "timelygen.tui")):
    with closing(EmulatedTerminal([sys.executable, *program, *arguments])) as terminal:
        yield terminal
        assert termios.tcgetattr(terminal.slave) == terminal.initial_attributes
        for mode, restored in {b"1049": b"l", b"25": b"h", b"1000": b"l"}.items():  # screen, cursor, mouse
            assert re.findall(rb"\x1b\[\?%s([hl])" % mode, terminal.output)[-1] == restored


@pytest.mark.parametrize(
    ("exit_input", "expected_code"), [("q", 0), ("\x03", 130), (signal.SIGTERM, 143), ("r", 1)]
)
def test_terminal_modes_are_restored_on_exit(exit_input, expected_code, sbg_trace):
    with run_command("play", str(sbg_trace), "--at", "226", program=("-c", CRASHING_PROGRAM)) as terminal:
        terminal.wait_for_text("round 226 / 20,000")
        terminal.send_keys("h")
        terminal.wait_for_text("a hallucination")
        if isinstance(exit_input, str):
            terminal.send_keys(exit_input)
        else:
            terminal.process.send_signal(exit_input)
        assert terminal.wait_for_exit() == expected_code


def test_watch_completes_recording_after_viewer_exits():
    with run_command("run", "mode-collapse", "--watch", "-o", "w.tgtrace") as terminal:
        terminal.wait_for_text(r"round [1-9][\d,]+ /")
        terminal.send_keys("q")
        assert terminal.wait_for_exit() == 0
    with Trace("w.tgtrace") as trace:
        assert (trace.complete, trace.rounds) == (True, 500_000)


def test_ctrl_c_during_watch_writes_interrupted_ending():
    with run_command("run", "mode-collapse", "--rounds", "1e9", "--watch", "-o", "w.tgtrace") as terminal:
        terminal.wait_for_text(r"round [1-9][\d,]+ /.* live")
        terminal.send_keys("\x03")
        assert terminal.wait_for_exit() == 130
    with Trace("w.tgtrace") as trace:
        assert trace.ending.kind == "interrupted"


@pytest.mark.parametrize(
    "arguments", ["play game.toml", "play game.toml --target 2", "run game.toml --watch"]
)
def test_missing_terminal_is_rejected_before_plugin_runs(arguments, capsys):
    write_scenario(on_import="open('ran', 'w').close()")
    assert run_command_line(arguments.split()) == 2
    assert "requires a terminal" in capsys.readouterr().err
    assert sorted(path.name for path in Path().iterdir()) == ["game.toml", "plugin.py"]


@pytest.mark.parametrize("encoding", ["ascii", "iso8859-1", "cp437"])
def test_encoding_without_required_glyphs_is_rejected(encoding, sbg_trace, monkeypatch):
    master, slave = os.openpty()
    with os.fdopen(master, "rb", buffering=0) as reader, os.fdopen(slave, "w", encoding=encoding) as stream:
        with monkeypatch.context() as patch:
            patch.setattr(sys, "stdin", stream)
            patch.setattr(sys, "stderr", stream)
            assert run_command_line(["play", str(sbg_trace)]) == 2
        stream.flush()
        assert f"UTF-8 terminal encoding, got '{encoding}'; set LC_ALL" in reader.read(1000).decode()


def test_watch_reports_recorder_death_and_ignores_plugin_chdir():
    Path("other").mkdir()
    write_scenario(on_import="os.chdir('other')", on_step="os._exit(7)")
    with run_command("run", "game.toml", "--watch", "-o", "w.tgtrace") as terminal:
        terminal.wait_for_text("round 0 /")
        terminal.send_keys("q")
        assert terminal.wait_for_exit() == 1
        assert re.search(rb"recording w.tgtrace failed after round 0: [^\n]*\b7\b", terminal.output)
    with Trace("w.tgtrace") as trace:
        assert trace.ending is None
    assert list(Path("other").iterdir()) == []


def test_sigterm_during_human_move_leaves_no_draft_file():
    write_scenario(on_step="time.sleep(60)", adversary="person")
    with run_command("play", "game.toml") as terminal:
        terminal.wait_for_text("Press enter")
        terminal.send_keys("\r")
        terminal.wait_for_text("You reveal")
        terminal.send_keys("5\r")
        terminal.wait_until(lambda: list(Path().glob(".*.part")))
        terminal.process.send_signal(signal.SIGTERM)
        assert terminal.wait_for_exit() == 143
    assert list(Path().glob(".*.part")) == []
