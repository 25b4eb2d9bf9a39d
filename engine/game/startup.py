"""Tests whether a game can start, without playing it."""

from ..common.errors import InputError
from ..scenarios.schema import Scenario
from .game import Game


def find_startup_error(scenario: Scenario) -> InputError | None:
    """Return the error that rejects `scenario` before round 1. Its plug-ins run in this process."""
    try:
        Game(scenario)
    except InputError as error:
        return error
    return None
