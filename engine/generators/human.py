"""A generator whose outputs are typed by the user."""

from ..common.errors import MoveRequiredError
from ..players.base import Generator
from ..players.turn import Turn, get_generator_state
from ..strings import String


class HumanGenerator(Generator):
    """Outputs the strings that you type in the viewer. `strings` lists the moves so far."""

    def __init__(self, strings: list[int | str] | None = None) -> None:
        self.strings = strings or []

    def start(self, turn: Turn) -> None:
        codec = get_generator_state(turn).family.codec
        self.outputs = [
            codec.decode(codec.encode_scenario_value(string, "generator.strings")) for string in self.strings
        ]

    def step(self, turn: Turn) -> String:
        if turn.round > len(self.outputs):
            raise MoveRequiredError
        return self.outputs[turn.round - 1]
