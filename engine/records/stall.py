"""A round whose step has not returned."""

from typing import NamedTuple


class Stall(NamedTuple):
    round: int
    elapsed_seconds: float
    source_line: str
    """The user's line that is running, or "" if none is on the stack, as during an `await`."""
