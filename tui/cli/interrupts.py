"""Handling of SIGINT, SIGTERM and SIGHUP, so that a command cleans up before it exits."""

from __future__ import annotations

import os
import signal
from collections.abc import Coroutine, Iterator
from contextlib import contextmanager
from time import monotonic
from types import FrameType
from typing import Any, TypeVar

from ..terminal.signals import TERMINATION_SIGNALS, install_handler

GRACE_SECONDS = 1.0
"""The time for cleanup after a signal. `timeout` and a closing terminal send their signal twice."""

Result = TypeVar("Result")


class SignalInterrupt(KeyboardInterrupt):
    """CPython exits by SIGINT if a plain KeyboardInterrupt has ever left `exec`, even one that was caught."""


@contextmanager
def handle_termination_signals() -> Iterator[None]:
    """Raise KeyboardInterrupt in the block on SIGTERM or SIGHUP, then exit with 128 + the signal number.

    An ignored signal, such as SIGHUP under `nohup`, stays ignored.
    """
    signals = [number for number in TERMINATION_SIGNALS if signal.getsignal(number) == signal.SIG_DFL]
    exit_code, grace_end = 0, 0.0

    def raise_interrupt(number: int, frame: FrameType | None) -> None:
        nonlocal exit_code, grace_end
        if monotonic() >= grace_end:
            exit_code, grace_end = exit_code or 128 + number, monotonic() + GRACE_SECONDS
            raise SignalInterrupt

    def restore_default_handlers() -> None:
        for number in signals:
            signal.signal(number, signal.SIG_DFL)

    os.register_at_fork(after_in_child=restore_default_handlers)  # Process pools stop workers with SIGTERM.
    try:
        with install_handler(signals, raise_interrupt):
            yield
    finally:
        if exit_code:
            raise SystemExit(exit_code)


def run_interruptible(coroutine: Coroutine[Any, Any, Result]) -> Result:
    """Run `coroutine` in a new event loop. On a signal, cancel it and then call that signal's handler.

    If it does not yield to the loop within GRACE_SECONDS, or on a second SIGINT, raise KeyboardInterrupt
    in the running code. This interrupts a step that never returns.
    """
    import asyncio  # `main` imports this module, and `--help` needs no event loop.
    import threading

    if threading.current_thread() is not threading.main_thread():
        return asyncio.run(coroutine)
    signals = (signal.SIGINT, *TERMINATION_SIGNALS)
    handlers = {int(number): handler for number in signals if callable(handler := signal.getsignal(number))}
    received_signal, grace_end, thread_id = 0, float("inf"), threading.get_ident()
    timer = threading.Timer(GRACE_SECONDS, lambda: signal.pthread_kill(thread_id, received_signal))

    def cancel_task(number: int, frame: FrameType | None) -> None:
        nonlocal received_signal, grace_end
        if not received_signal:
            received_signal = number  # Assigned before any call, during which another handler may run.
            grace_end = monotonic() + GRACE_SECONDS
            task.cancel()
            loop.call_soon_threadsafe(timer.cancel)
            timer.start()
        elif number == signal.SIGINT or monotonic() >= grace_end:
            raise SignalInterrupt

    try:
        with asyncio.Runner() as runner:
            loop = runner.get_loop()
            task = loop.create_task(coroutine)
            with install_handler(handlers, cancel_task):
                return loop.run_until_complete(task)
    except (asyncio.CancelledError, KeyboardInterrupt):
        if received_signal:
            handlers[received_signal](received_signal, None)
        raise
    finally:
        timer.cancel()
