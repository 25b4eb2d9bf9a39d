"""Behaviour that requires a subprocess: signals, a full disk, pipes, locales and the debugger."""

import json
import os
import pty
import select
import signal
import subprocess
import sys
import time
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import pyte
import pytest

from support import pty_terminal
from timelygen.replays import Trace, TraceError
from timelygen.tui.cli.interrupts import handle_termination_signals
from timelygen.tui.cli.main import run_command_line

BASE_COMMAND = [sys.executable, "-m", "timelygen.tui"]
TIMEOUT_SECONDS = 60
PLAYERS_SOURCE = """
import asyncio, atexit, os, sys, time
from pathlib import Path
from timelygen.engine import Generator

if "pytest" not in sys.modules:
    atexit.register(print, "at exit")

class SlowGenerator(Generator):
    def step(self, turn):
        if not Path("skip-sleep").exists():
            time.sleep(0.05)
        return turn.first_unused(turn.family[1])

class LoopingGenerator(Generator):
    def step(self, turn):
        while turn.round == 50:
            Path("looping").touch()
        return turn.first_unused(turn.family[1])

class BreakpointGenerator(Generator):
    def step(self, turn):
        time.sleep(0.05)
        if turn.round == 4:
            breakpoint()
        return turn.first_unused(turn.family[1])

class ExitingGenerator(Generator):
    def step(self, turn):
        if turn.round == 5:
            os._exit(0)
        return turn.first_unused(turn.family[1])

class AsyncGenerator(Generator):
    async def step(self, turn):
        await asyncio.sleep(0)
        return turn.first_unused(turn.family[1])
"""


@pytest.fixture(autouse=True)
def _write_players(tmp_path):
    (tmp_path / "players.py").write_text(PLAYERS_SOURCE)


def build_run_arguments(class_name, round_count):
    return [
        "run",
        "mode-collapse",
        "--set",
        f"generator=players.py:{class_name}",
        "--rounds",
        str(round_count),
        "-o",
        "t",
    ]


@contextmanager
def start_process(arguments, ignored_signal=None, **options):
    def set_signal_dispositions():
        # The child would otherwise inherit the signals that a background test run ignores.
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            signal.signal(number, signal.SIG_IGN if number == ignored_signal else signal.SIG_DFL)

    options = options or {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(
        [*BASE_COMMAND, *arguments], preexec_fn=set_signal_dispositions, **options
    ) as process:
        try:
            yield process
        finally:
            process.kill()


def wait_until(condition):
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return result


def list_temporary_files():
    return list(Path().glob(".*.part"))


def count_recorded_rounds():
    with suppress(TraceError), Trace("t") as trace:
        return trace.rounds


@pytest.mark.parametrize(
    ("signal_number", "ignored_signal"), [(signal.SIGINT, None), (signal.SIGTERM, signal.SIGINT)]
)
def test_one_signal_interrupts_nonterminating_step(signal_number, ignored_signal):
    with start_process([*build_run_arguments("LoopingGenerator", 100), "--json"], ignored_signal) as process:
        wait_until(Path("looping").exists)
        process.send_signal(signal_number)
        summary = json.loads(process.communicate(timeout=TIMEOUT_SECONDS)[0])
    assert (process.returncode, summary["rounds"]) == (128 + signal_number, 49)
    assert summary["ending"]["where"].startswith("players.py:")


@pytest.mark.parametrize("signals", [[signal.SIGINT], [signal.SIGHUP, signal.SIGHUP]])
def test_signal_finishes_trace_and_prints_summary(signals):
    with start_process([*build_run_arguments("SlowGenerator", 10**6), "--json"]) as process:
        recorded_count = wait_until(count_recorded_rounds)
        for signal_number in signals:
            process.send_signal(signal_number)
        stdout, stderr = process.communicate(timeout=TIMEOUT_SECONDS)
    summary = json.loads(stdout)
    assert (process.returncode, summary["ending"]["kind"]) == (128 + signals[0], "interrupted")
    assert summary["rounds"] >= recorded_count
    assert b"run --resume t --allow-code" in stderr
    assert b"at exit" in stderr
    assert run_command_line(["verify", "t"]) == 0


def test_killed_run_preserves_rounds_and_can_be_resumed(capsys):
    with start_process(build_run_arguments("SlowGenerator", 2000)) as process:
        recorded_count = wait_until(count_recorded_rounds)
        assert run_command_line(["run", "mode-collapse", "-o", "t", "--force"]) == 2
        assert "another run is writing" in capsys.readouterr().err
        process.kill()
    with Trace("t") as trace:
        assert trace.rounds >= recorded_count
        assert trace.status.startswith("incomplete")
    Path("skip-sleep").touch()
    assert run_command_line(["run", "--resume", "t", "--allow-code"]) == 0
    assert run_command_line(["verify", "t", "--allow-code"]) == 0
    assert "t: 2,000 rounds\n" in capsys.readouterr().out


def test_full_disk_prints_one_line_and_preserves_complete_chunks():
    size_limited_command = ["sh", "-c", 'ulimit -f 60 && exec "$@"', "sh", *BASE_COMMAND]
    result = subprocess.run(
        [*size_limited_command, "run", "sparse-hallucination", "-o", "t"], capture_output=True, text=True
    )
    assert (result.returncode, result.stderr.count("\n")) == (2, 1)
    with Trace("t") as trace:
        assert f"after round {trace.rounds:,}; `timelygen run --resume`" in result.stderr
        assert trace.summary().speculations > 0


def test_closed_output_pipe_exits_silently():
    run_command_line(["run", "mode-collapse", "--rounds", "5000", "-o", "t"])
    with start_process(["export", "t"]) as process:
        assert json.loads(process.stdout.readline())["round"] == 1
        process.stdout.close()
        assert (process.wait(TIMEOUT_SECONDS), process.stderr.read()) == (0, b"")


def test_ascii_locale_produces_ascii_output():
    ascii_environment = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    arguments = [
        "run",
        "sparse-hallucination",
        "--rounds",
        "99",
        "--set",
        "title=Größe",
        "--set",
        "deadline=i²",
    ]
    result = subprocess.run(
        [*BASE_COMMAND, *arguments, "-o", "é"], env=ascii_environment, capture_output=True
    )
    assert result.returncode == 0, result.stderr
    assert result.stdout.isascii()
    assert b"\\u" not in result.stdout
    with Trace("é") as trace:
        assert trace.scenario.title == "Größe"


class EmulatedTerminal:
    def __init__(self):
        self.master_fd, self.slave_fd = pty.openpty()
        self.screen = pyte.Screen(100, 40)
        self._stream = pyte.ByteStream(self.screen)
        self.raw_output = b""

    def wait_for_line(self, line):
        """Read until the cursor's row equals `line`, and return the screen's text."""
        while self.screen.display[self.screen.cursor.y].strip() != line:
            assert select.select([self.master_fd], [], [], TIMEOUT_SECONDS)[0], self.screen.display
            self._stream.feed(data := os.read(self.master_fd, 4096))
            self.raw_output += data
        return "\n".join(self.screen.display)

    def send_line(self, line):
        self.screen.reset()
        os.write(self.master_fd, f"{line}\n".encode())


@contextmanager
def start_in_terminal(arguments):
    terminal = EmulatedTerminal()
    streams = {"stdin": terminal.slave_fd, "stderr": terminal.slave_fd, "stdout": subprocess.PIPE}
    try:
        with start_process([*arguments, "--json"], env=os.environ | {"TERM": "xterm"}, **streams) as process:
            yield terminal, process
    finally:
        os.close(terminal.master_fd)
        os.close(terminal.slave_fd)


def test_breakpoint_shows_prompt_without_progress_bar():
    with start_in_terminal(build_run_arguments("BreakpointGenerator", 6)) as (terminal, process):
        screen = terminal.wait_for_line("(Pdb)")
        assert b"/ 6 rounds" in terminal.raw_output
        assert "/ 6 rounds" not in screen
        assert not terminal.screen.cursor.hidden
        terminal.send_line("p turn.round * 1111")
        assert "4444" in terminal.wait_for_line("(Pdb)")
        terminal.send_line("continue")
        assert json.loads(process.communicate(timeout=TIMEOUT_SECONDS)[0])["complete"]


@pytest.mark.parametrize(
    ("class_name", "pdb_command", "exit_code", "round_count"),
    [("SlowGenerator", "quit", 130, 2), ("AsyncGenerator", "continue", 0, 5)],
)
def test_break_at_stops_on_first_line_of_step(class_name, pdb_command, exit_code, round_count):
    with start_in_terminal([*build_run_arguments(class_name, 5), "--break-at", "3"]) as (terminal, process):
        assert ")step()" in terminal.wait_for_line("(Pdb)").replace("\n", "")
        terminal.send_line("p type(self).__name__, turn.round")
        assert f"('{class_name}', 3)" in terminal.wait_for_line("(Pdb)")
        terminal.send_line(pdb_command)
        assert json.loads(process.communicate(timeout=TIMEOUT_SECONDS)[0])["rounds"] == round_count
        assert process.returncode == exit_code


def test_sigterm_during_resume_removes_temporary_file():
    Path("skip-sleep").touch()
    assert run_command_line(build_run_arguments("SlowGenerator", 2000)) == 0
    Path("skip-sleep").unlink()
    original_bytes = Path("t").read_bytes()
    with start_process(["run", "--resume", "t", "--rounds", "3000", "--allow-code"]) as process:
        wait_until(list_temporary_files)
        process.terminate()
        assert process.wait(TIMEOUT_SECONDS) == 128 + signal.SIGTERM
    assert (list_temporary_files(), Path("t").read_bytes()) == ([], original_bytes)


def test_sighup_during_export_removes_temporary_file():
    assert run_command_line(["run", "mode-collapse", "-o", "t"]) == 0
    with start_process(["export", "t", "-o", "rounds.csv"]) as process:
        wait_until(list_temporary_files)
        process.send_signal(signal.SIGHUP)
        assert (process.wait(TIMEOUT_SECONDS), process.stderr.read()) == (128 + signal.SIGHUP, b"")
    assert (list_temporary_files(), Path("rounds.csv").exists()) == ([], False)


def test_signal_during_exec_determines_the_exit_code():
    # Imports call `exec` to create named tuples and dataclasses.
    Path("script.py").write_text(
        "import signal\nfrom timelygen.tui.cli.interrupts import handle_termination_signals\n"
        "with handle_termination_signals():\n    exec('signal.raise_signal(signal.SIGTERM)')"
    )
    assert subprocess.run([sys.executable, "-m", "script"]).returncode == 128 + signal.SIGTERM


def test_ignored_sighup_stays_ignored():
    previous_handler = signal.signal(signal.SIGHUP, signal.SIG_IGN)
    try:
        with handle_termination_signals():
            assert signal.getsignal(signal.SIGHUP) == signal.SIG_IGN
    finally:
        signal.signal(signal.SIGHUP, previous_handler)


@contextmanager
def start_watch(arguments):
    """Start `run --watch`. Yield its terminal and a function that returns all of its output so far."""
    output = bytearray()

    def read_output():
        while data := terminal.read_output(0):
            output.extend(data)
        return output

    with closing(pty_terminal.PseudoTerminal([*BASE_COMMAND, *arguments, "--watch"], 100, 30)) as terminal:
        wait_until(lambda: b"Generator" in read_output())  # The header shows the class name.
        yield terminal, read_output


def test_watch_exits_with_1_if_recording_process_dies():
    with start_watch(build_run_arguments("ExitingGenerator", 10)) as (terminal, read_output):
        terminal.send_keys("q")
        wait_until(lambda: b"without finishing t" in read_output())
        assert terminal.process.wait(TIMEOUT_SECONDS) == 1


def test_sigterm_during_watch_finishes_trace_and_preserves_mode():
    Path("t").touch(0o600)
    with start_watch([*build_run_arguments("SlowGenerator", 10**6), "--force"]) as (terminal, read_output):
        terminal.process.terminate()
        wait_until(lambda: read_output() and terminal.process.poll() is not None)
        assert terminal.process.returncode == 128 + signal.SIGTERM
    with Trace("t") as trace:
        assert (trace.ending.kind, trace.path.stat().st_mode & 0o777) == ("interrupted", 0o600)
