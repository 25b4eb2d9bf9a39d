"""The viewer's latency and resource usage, in a pseudo-terminal of 160×48."""

import re
import statistics
import sys
import time
from contextlib import closing
from pathlib import Path
from random import Random

import psutil
import pyte

from support.pty_terminal import PseudoTerminal
from timelygen.tui.viewer.model.axis import list_zoom_levels

from .harness import EXECUTABLE, print_measurement

WIDTH, HEIGHT = 160, 48
EMPTY_APP_SCRIPT = """
from textual.app import App
from textual.widgets import Label
class Empty(App):
    def compose(self):
        yield Label("ready")
Empty().run()
"""
ROUND_PATTERN = re.compile(rb"round (?:\x1b\[[\d;]*m)+([\d,]+)\x1b")


def time_until_output(terminal, pattern, keys=""):
    """Return the seconds from sending `keys` to the end of the output burst that matches `pattern`."""
    start, output = time.perf_counter(), b""
    terminal.send_keys(keys)
    while not re.search(pattern, output):
        output += (data := terminal.read_output(10))
        assert data, output[-2000:]
    end = time.perf_counter()
    while terminal.read_output(0.05):
        end = time.perf_counter()
    return end - start


def time_startup(arguments, pattern):
    start = time.perf_counter()
    with closing(PseudoTerminal(arguments, WIDTH, HEIGHT)) as terminal:
        output = b""
        while not re.search(pattern, output):
            output += terminal.read_output(0.05)
        return time.perf_counter() - start


def run_benchmarks(context):
    baselines = {"an empty Textual app": ([sys.executable, "-c", EMPTY_APP_SCRIPT], b"ready")}
    if context.baseline_python:
        Path("lines.log").write_text("".join(f"line {n} of the log\n" for n in range(1, 10**6 + 1)))
        baselines["Toolong at 10^6 lines"] = (
            [str(Path(context.baseline_python).with_name("tl")), "lines.log"],
            b"1000000",
        )
    for round_count in sorted({10**7, context.long_round_count}):
        play_command = [
            EXECUTABLE,
            "play",
            str(context.get_flagship_trace(round_count)),
            "--at",
            str(round_count - 7),
        ]
        programs = {f"the end of {round_count:,} rounds": (play_command, b"whole run")} | baselines
        samples = [[time_startup(*program) for program in programs.values()] for _ in range(11)]
        for name, durations in zip(programs, zip(*samples, strict=True), strict=True):
            print_measurement(f"first frame, {name}", f"{statistics.median(durations):.2f} s")
        with closing(PseudoTerminal(play_command, WIDTH, HEIGHT)) as terminal:
            line = find_overview_line(read_first_screen(terminal))
            measure_navigation(terminal, line, round_count, Random(context.seed))
            measure_playback(terminal)
        for view in ("overview", "languages", "moves"):
            measure_view_seeks(play_command, view, Random(context.seed))


def read_until_drawn(terminal, stream):
    """Feed `stream` until the output pauses and no scan is displayed. Return the time of the last output."""
    output = terminal.read_output(10)
    assert output
    while True:
        end = time.perf_counter()
        while data := terminal.read_output(0.2):
            output, end = output + data, time.perf_counter()
        stream.feed(output)
        if not any("scanning" in line for line in stream.listener.display):
            return end
        output = terminal.read_output(10)


def read_first_screen(terminal):
    """Return a terminal emulator's stream, after the first frame."""
    stream = pyte.ByteStream(pyte.Screen(WIDTH, HEIGHT))
    while not find_overview_line(stream):
        read_until_drawn(terminal, stream)
    return stream


def find_overview_line(stream):
    """Return the 1-based line of the timeline's whole-run lane, or None."""
    return next((y for y, line in enumerate(stream.listener.display, 1) if "whole run" in line[:12]), None)


def format_click(x, y):
    return f"\x1b[<0;{x};{y}M\x1b[<0;{x};{y}m"


def measure_view_seeks(play_command, view, rng):
    """Time seeks to distinct rounds in a new process, until `view` is drawn completely."""
    with closing(PseudoTerminal([*play_command, "--view", view], WIDTH, HEIGHT)) as terminal:
        stream, durations = read_first_screen(terminal), []
        line = find_overview_line(stream)
        for x in rng.sample(range(16, WIDTH - 6), 60):
            start = time.perf_counter()
            terminal.send_keys(format_click(x, line))
            durations.append(1000 * (read_until_drawn(terminal, stream) - start))
    median, percentile = statistics.median(durations), statistics.quantiles(durations, n=20)[-1]
    print_measurement(
        f"  seek in {view}, median and 95th percentile", f"{median:.0f} ms, {percentile:.0f} ms"
    )


def measure_navigation(terminal, line, round_count, rng):
    slowest = {"step": (0, ""), "seek": (0, "")}
    for zoom in [*list_zoom_levels(round_count, WIDTH - 16), "log"]:
        if zoom:
            time_until_output(terminal, b"timeline", "x" if zoom == "log" else "-")
        durations = {"step": [], "seek": []}
        # At low x on the log axis, a step can reach the next click's round, so the click causes no redraw.
        for x in rng.choices(range(62 if zoom == "log" else 20, WIDTH - 6, 3), k=100):
            durations["seek"].append(time_until_output(terminal, ROUND_PATTERN, format_click(x, line)))
            durations["step"].append(
                time_until_output(terminal, ROUND_PATTERN, rng.choice(["\x1b[C", "\x1b[D"]))
            )
        for action, seconds in durations.items():
            slowest[action] = max(slowest[action], (statistics.quantiles(seconds, n=20)[-1], str(zoom)))
    for action, (seconds, zoom) in slowest.items():
        print_measurement(
            f"  {action}, 95th percentile at the worst zoom ({zoom})", f"{1000 * seconds:.0f} ms"
        )


def measure_playback(terminal):
    process = psutil.Process(terminal.process.pid)
    time_until_output(terminal, ROUND_PATTERN, "xa1")
    terminal.send_keys(" ")
    start, output = time.perf_counter(), []
    while time.perf_counter() - start < 2.5:
        output.append(terminal.read_output(0.01))
    print_measurement(
        "  playback, at maximum speed",
        f"{len(set(ROUND_PATTERN.findall(b''.join(output)))) / 2.5:.0f} frames/s",
    )
    time_until_output(terminal, ROUND_PATTERN, "\x1b[H")
    time.sleep(1)
    initial_cpu_seconds = sum(process.cpu_times()[:2])
    time.sleep(5)
    print_measurement("  paused", f"{(sum(process.cpu_times()[:2]) - initial_cpu_seconds) / 5:.1%} of a core")
    print_measurement("  memory after navigation and playback", f"{process.memory_info().rss / 2**20:.0f} MB")
