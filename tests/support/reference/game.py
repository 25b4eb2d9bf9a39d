"""A plain implementation of docs/scenarios.md and docs/theory.md that imports nothing from the engine.

Its time is linear in the rounds plus the cost of rebuilding the critical chain at each refutation.
"""

from .adversaries import build_adversary
from .generators import build_generator
from .rules import Cursor, Rules


class ReferenceGame:
    """A finished game of `scenario`. Only `shuffled` reads `engine_reveals`."""

    def __init__(self, scenario, engine_reveals=()):
        self.rules, self.engine_reveals = Rules(scenario), engine_reveals
        self.reveals, self.moves, self.stages, self.revealed = [], [], [], set()
        self.generator = build_generator(self.rules, **scenario.generator)
        self.adversary = build_adversary(self, **scenario.adversary)
        self.noise = Cursor(self.rules.iter_noise(), self.revealed) if scenario.data.insert_at else None
        for t in range(1, scenario.rounds + 1):
            self.play_round(t)
        self.outputs, self.sources, self.move_kinds = map(list, zip(*self.moves, strict=True))

    def play_round(self, t):
        self.stages.append(self.adversary.stage)
        if t in self.rules.inserts:
            reveal = self.rules.inserts[t]
        elif t in self.rules.noise_rounds:
            reveal = self.noise.find_first()
        else:
            reveal = self.adversary.choose_reveal(t)
        self.reveals.append(reveal)
        self.revealed.add(reveal)
        self.moves.append(move := self.generator.play_round(t, reveal))
        self.adversary.observe_output(t, move[0])
