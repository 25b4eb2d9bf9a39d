"""The reference for `sets`: a hand-written predicate for each expression that the random scenarios use."""

from dataclasses import dataclass, field
from itertools import count

PREDICATES = {
    "naturals": {
        "N": lambda x: True,
        "2k": lambda x: x % 2 == 0,
        "2k+1 | 4k": lambda x: x % 4 != 2,
        "(2k) - {6}": lambda x: x % 2 == 0 and x != 6,
        "3k | {1, 2}": lambda x: x % 3 == 0 or x < 3,
        "2k & {10..}": lambda x: x % 2 == 0 and x >= 10,
        "{1..7} | 3k-1": lambda x: x <= 7 or x % 3 == 2,
    },
    "integers": {
        "Z": lambda x: True,
        "N": lambda x: x > 0,
        "4Z": lambda x: x % 4 == 0,
        "{..-1} | 2Z": lambda x: x < 0 or x % 2 == 0,
        "-2k+1": lambda x: x <= 1 and x % 2 == 1,
        "3Z - {-6..3}": lambda x: x % 3 == 0 and not -6 <= x <= 3,
    },
}
PROBE_NUMBERS = range(-40, 41)
"""Every predicate has a period that divides 12 beyond ±20, so these numbers determine its set."""


@dataclass(unsafe_hash=True)
class PredicateLanguage:
    probe_members: frozenset
    predicate: object = field(compare=False)

    def __contains__(self, number):
        return self.predicate(number)

    def __iter__(self):
        return filter(self.predicate, (x for magnitude in count() for x in (magnitude, -magnitude - 1)))

    def intersect(self, other):
        common = self.probe_members & other.probe_members
        if all(abs(number) <= 20 for number in common):
            return None
        return PredicateLanguage(common, lambda x: x in self and x in other)


def build_language(text, universe):
    def contains_number(number):
        return (universe == "integers" or number > 0) and PREDICATES[universe][text](number)

    return PredicateLanguage(frozenset(filter(contains_number, PROBE_NUMBERS)), contains_number)


class SetFamily:
    def __init__(self, languages, universe="naturals"):
        self.languages, self.size = [build_language(text, universe) for text in languages], len(languages)
        self.universe = build_language("Z" if universe == "integers" else "N", universe)

    def iter_universe(self):
        return iter(self.universe)

    def get_language(self, position):
        return self.languages[position - 1]

    def parse_value(self, value):
        return value

    to_value = parse_value
