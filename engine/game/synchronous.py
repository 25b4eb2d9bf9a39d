"""Blocking versions of the coroutines, which also work inside a running event loop.

The coroutine runs on a new loop in the calling thread, so an interrupt and a debugger reach a plug-in's step.
"""

import asyncio
import signal
import threading
from collections.abc import Coroutine, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any, TypeVar

from ..records.summary import Summary
from ..scenarios.schema import Scenario
from .game import play

T = TypeVar("T")


@contextmanager
def _suspend_running_loop() -> Iterator[None]:
    """Detach the thread's running loop, if any, through asyncio's hooks for third-party loops and tasks."""
    with ExitStack() as stack:
        if loop := asyncio._get_running_loop():
            if task := asyncio.current_task():
                asyncio._leave_task(loop, task)
                stack.callback(asyncio._enter_task, loop, task)
            asyncio._set_running_loop(None)
            stack.callback(asyncio._set_running_loop, loop)
            # The outer loop's SIGINT handler would only schedule a callback on the suspended loop.
            if threading.current_thread() is threading.main_thread() and callable(
                handler := signal.getsignal(signal.SIGINT)
            ):
                signal.signal(signal.SIGINT, signal.default_int_handler)
                stack.callback(signal.signal, signal.SIGINT, handler)
        yield


def run_coroutine(coroutine: Coroutine[Any, Any, T]) -> T:
    """Return the result of `coroutine`. SIGINT cancels it, and then raises KeyboardInterrupt."""
    with _suspend_running_loop(), asyncio.Runner(loop_factory=asyncio.new_event_loop) as runner:
        return runner.run(coroutine)


def play_sync(scenario: Scenario) -> Summary:
    """Play `scenario` without recording it, and return its final summary. The blocking version of `play`."""
    return run_coroutine(play(scenario))
