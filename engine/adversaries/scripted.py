"""Adversaries whose reveals are listed in the scenario."""

from ..common.arrays import Codes
from ..common.errors import InputError, MoveRequiredError
from ..players.turn import AdversaryTurn
from .enumerating import Ordered


class Script(Ordered):
    """Reveals `strings`, or the lines of `file`, one per round, and then plays as `ordered`."""

    def __init__(self, strings: list[int | str]) -> None:
        self.strings = strings

    def start(self, turn: AdversaryTurn) -> None:
        super().start(turn)
        state = self.state
        self.first_round = state.round
        self.codes = [
            state.family.codec.encode_scenario_value(string, "adversary.strings")
            for string in self.select_strings()
        ]
        for t, code in enumerate(self.codes, self.first_round):
            if t not in state.data.insert_rounds and (
                reason := state.data.get_rejection_reason(state.target, code)
            ):
                raise InputError(f"adversary.strings has an illegal reveal for round {t:,}: {reason}")

    def select_strings(self) -> list[int | str]:
        """Return `strings` without the blank lines, whose whitespace is not a letter of the family."""
        letters = set(self.state.family.alphabet or "")
        return [line for line in self.strings if not (str(line).isspace() and letters.isdisjoint(str(line)))]

    def plan_reveals(self, max_count: int) -> Codes:
        index = self.state.round - self.first_round
        return self.codes[index : index + max_count] or self.plan_after_script(max_count)

    def plan_after_script(self, max_count: int) -> Codes:
        return super().plan_reveals(max_count)


class HumanAdversary(Script):
    """Reveals the strings that you type in the viewer. `strings` lists the moves so far."""

    def __init__(self, strings: list[int | str] | None = None) -> None:
        super().__init__(strings or [])

    def select_strings(self) -> list[int | str]:
        return self.strings  # each entry belongs to one round

    def plan_after_script(self, max_count: int) -> Codes:
        raise MoveRequiredError
