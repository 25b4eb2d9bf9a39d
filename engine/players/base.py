"""The base classes of generators and adversaries."""

from collections.abc import Awaitable
from typing import Literal

from ..strings import String
from .turn import AdversaryTurn, Turn

Guarantee = Literal["consistent", "vanishing", "none"]
DATA_MODELS = ("total", "partial", "noisy", "infinite-noise")


class Generator:
    """Subclass this with `step`. The other keys of `[generator]` reach `__init__` as keyword arguments."""

    guarantee: Guarantee = "none"
    """`consistent`: it stops hallucinating. `vanishing`: its hallucination rate tends to 0."""
    covers: tuple[str, ...] = ("total",)
    """The members of DATA_MODELS under which `guarantee` holds."""
    timely_density: float | None = None
    """The lower timely density that it claims in the limit, on total data, or None for no claim."""

    def start(self, turn: Turn) -> None:
        """Initialize the generator before round 1. Raise `InputError` to reject the game."""

    def step(self, turn: Turn) -> String | Awaitable[String]:
        """Return the output of `turn.round`, which must be unused. May be `async def`."""
        raise NotImplementedError(f"{type(self).__name__} must define step(turn)")


class Adversary:
    """Subclass this with `step`. The other keys of `[adversary]` reach `__init__` as keyword arguments."""

    def start(self, turn: AdversaryTurn) -> None:
        """Initialize the adversary before its first round. Raise `InputError` to reject the game."""

    def step(self, turn: AdversaryTurn) -> String | Awaitable[String]:
        """Return the reveal of `turn.round`, which must be in `turn.shown`. May be `async def`."""
        raise NotImplementedError(f"{type(self).__name__} must define step(turn)")
