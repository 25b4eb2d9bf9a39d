"""The baseline that the studies use as a control."""

from ..common.errors import InputError
from ..players.base import Generator
from ..players.turn import Turn
from ..strings import String


class Fixed(Generator):
    """A baseline that ignores the reveals: it outputs the first unused string of one `position`."""

    def __init__(self, position: int = 1) -> None:
        self.position = position

    def start(self, turn: Turn) -> None:
        if not 1 <= self.position <= (turn.family.size or self.position):
            raise InputError(f"generator.position = {self.position} is not a position of the family")
        self.language = turn.family[self.position]

    def step(self, turn: Turn) -> String:
        return turn.first_unused(self.language)
