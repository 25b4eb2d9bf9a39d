"""Plug-ins that are written plainly, for the tests and benchmarks of how cost grows with size."""

import math
from itertools import count, filterfalse

from timelygen.engine import Family, Generator, Language


class Tail(Language):
    def __init__(self, start, step=1):
        self.start, self.step, self.name = start, step, f"{start}+{step}k"

    def __contains__(self, number):
        return number >= self.start and (number - self.start) % self.step == 0

    def __iter__(self):
        return count(self.start, self.step)

    def is_subset(self, other):
        return self.start in other and self.step % other.step == 0

    def intersection(self, other):
        return Tail(max(self.start, other.start))


class Tails(Family):
    least = 1

    def language(self, position):
        return Tail(position)


class IndexedTail(Tail):
    def rank(self, number):
        return number - self.start + 1 if number in self else 0

    def rank_to_string(self, rank):
        return self.start + rank - 1

    def count_misses(self, reveals):
        return reveals.count_below(self.start)


class IndexedTails(Tails):
    def language(self, position):
        return IndexedTail(position)


class Multiple(Tail):
    def intersection(self, other):
        step = math.lcm(self.step, other.step)
        return Multiple(step, step)


class Multiples(Family):
    least = 1

    def language(self, position):
        return Multiple(position, position)


class Cofinite(Language):
    def __init__(self, excluded):
        self.excluded = excluded

    def __contains__(self, number):
        return number >= 1 and number not in self.excluded

    def __iter__(self):
        return filterfalse(self.excluded.__contains__, count(1))

    def is_subset(self, other):
        return self.excluded >= other.excluded

    def intersection(self, other):
        return Cofinite(self.excluded | other.excluded)


class Punctured(Family):
    least = 1

    def language(self, position):
        return Cofinite({position - 1} - {0})


class CountingCofinite(Cofinite):
    def rank(self, number):
        return number - sum(other < number for other in self.excluded) if number in self else 0

    def rank_to_string(self, rank):
        for number in sorted(self.excluded):
            rank += number <= rank
        return rank

    @property
    def is_minimal(self):
        return bool(self.excluded)

    def count_misses(self, reveals):
        return sum(number in reveals for number in self.excluded)


class CountingPunctured(Punctured):
    def language(self, position):
        return CountingCofinite({position - 1} - {0})


class Intersecting(Generator):
    def step(self, turn):
        return turn.first_unused(turn.family[2].intersection(turn.family[3]))


class Alternating(Generator):
    def step(self, turn):
        return turn.first_unused(turn.family[2 + turn.round % 2], from_rank=2)
