"""The engine's exception types."""

from collections.abc import Iterable
from difflib import get_close_matches

from .text import truncate_text


class InputError(Exception):
    """A scenario, formula, option or file is invalid. The message names the cause."""


class RuleBroken(Exception):
    """A player or a family violated the rules of the game."""


class LimitReached(Exception):
    """The game requires a string that exceeds a documented limit. This is not a player's fault."""


class MoveRequiredError(Exception):
    """An interactive player has no move for the current round yet."""


def make_unknown_name_error(category: str, name: str, valid_names: Iterable[str]) -> InputError:
    """Return the error for an unknown `name` of `category`, suggesting the closest of `valid_names`."""
    names = list(valid_names)
    name = truncate_text(name)
    if matches := get_close_matches(name.lower(), names, n=1, cutoff=0.5):
        hint = f"did you mean {matches[0]!r}?"
    else:
        hint = f"expected one of {', '.join(names)}" if names else "none is defined"
    return InputError(f"unknown {category} {name!r}: {hint}")
