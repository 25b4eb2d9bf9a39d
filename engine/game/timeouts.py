"""The timeout of an `async` step."""

import asyncio
from collections.abc import Awaitable
from typing import Any

from ..common.errors import RuleBroken


class StepTimeoutError(RuleBroken):
    """A step exceeded the scenario's `timeout`."""


def count_pending_cancellations() -> int:
    task = asyncio.current_task()
    return task.cancelling() if task else 0


def format_timeout_message(timeout: float | None) -> str:
    return f"step exceeded timeout = {timeout:g} s"


async def await_with_timeout(move: object, timeout: float | None) -> Any:
    """Return the result of `move` if it is awaitable, and `move` itself otherwise."""
    if not isinstance(move, Awaitable):
        return move
    cancellation_count = count_pending_cancellations()
    try:
        async with asyncio.timeout(timeout) as timer:
            result = await move
    except TimeoutError as error:
        if timer.expired():
            raise StepTimeoutError(format_timeout_message(timeout)) from error
        raise
    # The step may have suppressed the timeout or a cancellation.
    if timer.expired():
        raise StepTimeoutError(format_timeout_message(timeout))
    if count_pending_cancellations() > cancellation_count:
        raise asyncio.CancelledError
    return result
