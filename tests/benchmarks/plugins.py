"""Plug-ins as short as a user's first ones."""

from itertools import count

from timelygen.engine import Adversary, Family, Generator, Language


class Eager(Generator):
    def step(self, turn):
        n = 1
        while turn.revealed not in turn.family[n]:
            n += 1
        turn.note(f"language {n}")
        return turn.first_unused(turn.family[n])


class Echo(Adversary):
    def step(self, turn):
        last = turn.last_output
        if turn.round % 2 == 0 and last is not None and last in turn.shown:
            return last
        return turn.first_unrevealed()


class Progression(Language):
    def __init__(self, start, step):
        self.start, self.step = start, step

    def __contains__(self, x):
        return x >= self.start and x % self.step == 0

    def __iter__(self):
        return count(self.start, self.step)

    def is_subset(self, other):
        return self.start in other and self.step % other.step == 0


class Punctured(Language):
    def __init__(self, hole):
        self.hole = hole

    def __contains__(self, x):
        return x != self.hole

    def __iter__(self):
        return filter(self.__contains__, count(1))

    def is_subset(self, other):
        return other.hole in (0, self.hole)


class MultiplesFamily(Family):
    least = 1

    def language(self, position):
        return Progression(position, position)


class TailsFamily(Family):
    least = 1

    def language(self, position):
        return Progression(position, 1)


class PuncturedFamily(Family):
    least = 1

    def language(self, position):
        return Punctured(position - 1)
