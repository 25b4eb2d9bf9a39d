"""Converts an exception into the game's ending, and attributes it to a player or the family."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager

from ..common.errors import InputError, LimitReached, MoveRequiredError, RuleBroken
from ..common.text import truncate_text
from ..plugins.tracebacks import find_user_line, format_exception
from ..records.ending import Ending
from ..scenarios.schema import Scenario, is_plugin
from .source_lines import find_family_line, find_method_line

MAX_MESSAGE_LENGTH = 500


class WatchdogTimeout(BaseException):
    """Raised inside a step that does not return. A player's `except Exception` does not catch it."""


class StartupError(InputError):
    """A plug-in raised an unexpected exception before round 1."""


FAULT_TYPES = (Exception, SystemExit, asyncio.CancelledError, WatchdogTimeout)
"""The exceptions of a plug-in that end the game but not the process."""


@contextmanager
def wrap_startup_errors(scenario: Scenario) -> Iterator[None]:
    """Convert any fault of the plug-ins of `scenario` into an InputError."""
    try:
        yield
    except InputError:
        raise
    except FAULT_TYPES as error:
        if not (scenario.list_plugins() or isinstance(error, RuleBroken | LimitReached)):
            raise
        line = find_user_line(error) or find_family_line(error)
        cause = _format_fault(error) + (f" ({line})" if line else "")
        raise StartupError(f"the game could not start: {cause}") from error


def create_ending(error: BaseException, t: int, role: str, player: object, scenario: Scenario) -> Ending:
    """Return the ending for `error`, raised in round `t` while `player`, named `role`, was moving."""
    if isinstance(error, MoveRequiredError):
        return Ending("waiting", t, role)
    if isinstance(error, LimitReached):
        return Ending("limit", t, role, str(error))
    line = find_user_line(error)
    if is_plugin(scenario.family["kind"]) and (family_line := find_family_line(error)):
        role, line = "family", family_line
    elif isinstance(error, InputError) and not line:
        role = "scenario"
    elif player and not line:
        line = find_method_line(type(player), "step", prefer_return=isinstance(error, RuleBroken))
    return Ending("fault", t, role, _format_fault(error), line)


def _format_fault(error: BaseException) -> str:
    is_engine_error = isinstance(error, RuleBroken | InputError | LimitReached | WatchdogTimeout)
    return truncate_text(str(error), MAX_MESSAGE_LENGTH) if is_engine_error else format_exception(error)
