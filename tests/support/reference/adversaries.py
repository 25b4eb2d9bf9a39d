"""Reference adversaries. To add one, define `choose_reveal` in a subclass and add it to ADVERSARIES."""

from itertools import islice

from .rules import Cursor


class Ordered:
    stage = 0
    """The level that it enumerates, or 0 if it enumerates K."""

    def __init__(self, game):
        self.game, self.rules = game, game.rules
        self.unrevealed = Cursor(self.rules.iter_shown(self.rules.K), game.revealed)

    def choose_reveal(self, t):
        """Return the reveal of round `t`. Not called in a round with an inserted string."""
        return self.unrevealed.find_first()

    def observe_output(self, t, output):
        """Update the state after round `t`."""


class Greedy(Ordered):
    def __init__(self, game):
        super().__init__(game)
        self.unused = Cursor(self.rules.iter_shown(self.rules.K), game.generator.used)

    def choose_reveal(self, t):
        is_power_of_two = t > 1 and t.bit_count() == 1
        return (self.unrevealed if is_power_of_two else self.unused).find_first()


class Shuffled(Ordered):
    """The order within a window is unspecified, so this validates and repeats the engine's reveals."""

    def __init__(self, game, window=64):
        super().__init__(game)
        self.strings, self.window, self.pending = self.rules.iter_shown(self.rules.K), window, set()

    def choose_reveal(self, t):
        self.pending = self.pending or set(islice(self.strings, self.window))
        reveal = self.game.engine_reveals[t - 1]
        assert reveal in self.pending, f"round {t}: expected one of {self.pending}, got {reveal}"
        self.pending.remove(reveal)
        return reveal


class Repeating(Ordered):
    def __init__(self, game, times=2):
        super().__init__(game)
        self.times, self.pending = times, []

    def choose_reveal(self, t):
        self.pending = self.pending or [super().choose_reveal(t)] * self.times
        return self.pending.pop()


class Reversed(Ordered):
    def __init__(self, game, window=8):
        super().__init__(game)
        self.strings, self.window, self.pending = self.rules.iter_shown(self.rules.K), window, []

    def choose_reveal(self, t):
        self.pending = self.pending or list(islice(self.strings, self.window))
        return self.pending.pop()


class LanguageStages(Ordered):
    def __init__(self, game, stages):
        super().__init__(game)
        self.stages = stages

    def choose_reveal(self, t):
        for stage in self.stages:
            if t <= stage["until"]:
                language = self.rules.family.get_language(stage["language"])
                return Cursor(self.rules.iter_shown(language), self.game.revealed).find_first()
        return super().choose_reveal(t)


class Script(Ordered):
    def __init__(self, game, strings):
        super().__init__(game)
        self.strings = list(map(self.rules.family.parse_value, strings))

    def choose_reveal(self, t):
        return self.strings[t - 1] if t <= len(self.strings) else super().choose_reveal(t)


class Staged(Ordered):
    def __init__(self, game):
        super().__init__(game)
        self.advance_stage()

    def advance_stage(self):
        if self.stage < self.rules.K.level:
            self.stage += 1
            level = self.rules.K.replace_level(self.stage)
            self.unrevealed = Cursor(self.rules.iter_shown(level), self.game.revealed)


class Chain(Staged):
    def __init__(self, game, first=16, ratio=32):
        super().__init__(game)
        self.first, self.ratio = first, ratio

    def observe_output(self, t, output):
        if t == self.first * self.ratio ** (self.stage - 1):
            self.advance_stage()


class Starving(Staged):
    def __init__(self, game):
        super().__init__(game)
        self.unsettled, self.settled, self.prefix_count = iter(self.rules.K), set(), 0

    def observe_output(self, t, output):
        self.prefix_count += output in self.settled
        is_epoch_end = False
        while self.rules.D(len(self.settled) + 1) == t:
            self.settled.add(string := next(self.unsettled))
            self.prefix_count += string in self.game.generator.output_rounds
            is_epoch_end = True
        if is_epoch_end and self.prefix_count * 2**self.stage <= len(self.settled):
            self.advance_stage()


ADVERSARIES = {
    "ordered": Ordered,
    "greedy": Greedy,
    "shuffled": Shuffled,
    "repeating": Repeating,
    "reversed": Reversed,
    "staged": LanguageStages,
    "script": Script,
    "chain": Chain,
    "starving": Starving,
}


def build_adversary(game, kind, **options):
    return ADVERSARIES[kind](game, **options)
