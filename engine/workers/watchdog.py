"""Applies a scenario's `timeout` to plug-in loading and to synchronous steps, independently of the load."""

import os
import signal
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from time import monotonic

from ..game.faults import WatchdogTimeout
from ..game.game import Game
from ..game.timeouts import format_timeout_message
from ..scenarios.schema import Scenario
from .errors import TaskError, WorkerDiedError
from .pool import count_available_cores

POLL_INTERVAL_SECONDS = 0.1
SCHEDULER_STATISTICS_PATH = Path("/proc/self/schedstat")
KILL_SIGNAL = signal.SIGPROF
"""Terminates a process whose step cannot be interrupted."""


def read_unloaded_clock() -> float:
    """Return monotonic seconds, without the time that this process has waited for a core (Linux only)."""
    try:
        return monotonic() - int(SCHEDULER_STATISTICS_PATH.read_bytes().split()[1]) / 1e9
    except OSError:
        return monotonic()


def is_watchdog_kill(error: TaskError) -> bool:
    return isinstance(error, WorkerDiedError) and error.exit_code == -KILL_SIGNAL


@contextmanager
def create_monitored_game(scenario: Scenario, chunk_rounds: int) -> Iterator[Game]:
    """Yield a game that is interrupted after `scenario.timeout` without progress. Main thread only.

    If the step suppresses the interruption, or native code delays it, the process receives KILL_SIGNAL.
    """
    game: Game | None = None
    last_round, last_progress_time, is_interrupted = -1, read_unloaded_clock(), False
    max_cpu_seconds = (scenario.timeout + 1) * count_available_cores()  # A step may use every core.

    def check_progress(*_: object) -> None:
        nonlocal last_round, last_progress_time, is_interrupted
        signal.setitimer(signal.ITIMER_PROF, max_cpu_seconds)
        if game and game.round != last_round:
            last_round, last_progress_time, is_interrupted = game.round, read_unloaded_clock(), False
        # The margin lets the timeout of an async step expire first.
        elif read_unloaded_clock() - last_progress_time > scenario.timeout + 5 * POLL_INTERVAL_SECONDS:
            if is_interrupted:
                os.kill(os.getpid(), KILL_SIGNAL)
            last_progress_time, is_interrupted = read_unloaded_clock(), True
            startup_message = f"loading and starting exceeded timeout = {scenario.timeout:g} s"
            raise WatchdogTimeout(format_timeout_message(scenario.timeout) if game else startup_message)

    previous_handler = signal.signal(signal.SIGALRM, check_progress)
    signal.setitimer(signal.ITIMER_REAL, POLL_INTERVAL_SECONDS, POLL_INTERVAL_SECONDS)
    signal.setitimer(signal.ITIMER_PROF, max_cpu_seconds)
    try:
        game = Game(scenario, chunk_rounds=chunk_rounds)
        yield game
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, previous_handler)
        signal.setitimer(signal.ITIMER_PROF, 0)
