"""Reference families. To add one, define its class and add it to FAMILIES.

A language is a hashable value with `in`, iteration in ascending order and `intersect`, which returns None
for a finite intersection. Equal languages compare equal, so A ⊆ B exactly if `A.intersect(B) == A`.

A family has `size` and `get_language(position)`. Its `parse_value` converts a string of a scenario or of the
engine to the reference's representation, and `to_value` is the inverse.
"""

import re
from bisect import bisect_right
from dataclasses import dataclass, field, replace
from functools import cache, partial
from itertools import count, product, repeat
from math import inf, isqrt, lcm

from .sets import SetFamily

BLOCK_STARTS = {
    ("blocks", "exponential"): lambda m: 2**m,
    ("blocks", "polynomial"): lambda m: 1 + m * (m + 1) // 2,
    ("markers", "exponential"): lambda m: 3**m if m else 0,
    ("markers", "polynomial"): lambda m: m * m,
}
GROWTH_FORMULAS = {
    "m^3": lambda m: m**3,
    "2+m*(3m+1)/2": lambda m: 2 + m * (3 * m + 1) // 2,
}
BLOCK_STARTS |= {(kind, text): f for kind in ("blocks", "markers") for text, f in GROWTH_FORMULAS.items()}
PROBE_LENGTH = 7
"""Regular languages are compared on the words up to this length, which suffices for small automata."""

value_class = dataclass(unsafe_hash=True, slots=True)  # several times faster to construct than frozen=True


def get_diagonal_pair(position):
    """Return the pair at `position` in (1, 0), (2, 0), (1, 1), (3, 0), (2, 1), (1, 2), …"""
    total = isqrt(2 * position)
    total += total * (total + 1) // 2 < position
    remaining = total * (total + 1) // 2 - position
    return remaining + 1, total - remaining - 1


class Family:
    """Base class of the families that represent a string by its value."""

    size = inf

    def iter_universe(self):
        return count(1)

    def parse_value(self, value):
        return value

    def to_value(self, string):
        return string


@value_class
class Progression:
    start: int
    step: int

    def __contains__(self, number):
        return number >= self.start and (number - self.start) % self.step == 0

    def __iter__(self):
        return count(self.start, self.step)

    def intersect(self, other):
        if self.step < other.step:
            return other.intersect(self)
        period, lower_bound = lcm(self.step, other.step), max(self.start, other.start)
        first = lower_bound + (self.start - lower_bound) % self.step
        for number in range(first, first + period, self.step):
            if number in other:
                return Progression(number, period)
        return None


class Multiples(Family):
    def get_language(self, position):
        return Progression(position, position)


class Tails(Family):
    def get_language(self, position):
        return Progression(position, 1)


class Progressions(Family):
    def get_language(self, position):
        start, k = get_diagonal_pair(position)
        return Progression(start, k + 1)


@value_class
class Cofinite:
    excluded: frozenset

    def __contains__(self, number):
        return number not in self.excluded

    def __iter__(self):
        return filter(self.__contains__, count(1))

    def intersect(self, other):
        return Cofinite(self.excluded | other.excluded)


class Punctured(Family):
    def get_language(self, position):
        return Cofinite(frozenset([position - 1] if position > 1 else []))


@value_class
class ChainLevel:
    """L^level. The number s_m + offset is the pair (m, offset), because s_m can have 10^5 digits."""

    kind: str
    growth: str
    level: float
    keep: str = "first"

    def get_offsets(self, m):
        """Return the offsets of the strings of block `m` in this level."""
        if m > self.level and self.keep == "first":
            return range(1 if self.kind == "blocks" else self.level + 1)
        get_start = BLOCK_STARTS[self.kind, self.growth]
        length = get_start(m + 1) - get_start(m)
        if m > self.level:
            return [length - 1 if self.keep == "last" else (length - 1) // 2]
        return range(length if self.kind == "blocks" else min(length, self.level + 1))

    def get_rank(self, string):
        m, offset = string
        if self.level == inf:
            get_start = BLOCK_STARTS[self.kind, self.growth]
            return get_start(m) - get_start(0) + offset + 1
        return sum(len(self.get_offsets(k)) for k in range(m)) + self.get_offsets(m).index(offset) + 1

    def __contains__(self, string):
        return self.level == inf or string[1] in self.get_offsets(string[0])

    def __iter__(self):
        return ((m, offset) for m in count() for offset in self.get_offsets(m))

    def intersect(self, other):
        return self if self.level <= other.level else other

    def replace_level(self, level):
        return replace(self, level=level)


class ChainFamily(Family):
    def __init__(self, kind, growth="exponential", limit_at=1, keep="first"):
        self.kind, self.growth, self.limit_at, self.keep = kind, growth, limit_at, keep
        self.get_start = BLOCK_STARTS[kind, growth]

    def get_language(self, position):
        level = inf if position == self.limit_at else position - (position > self.limit_at)
        return ChainLevel(self.kind, self.growth, level, self.keep)

    def iter_universe(self):
        return iter(self.get_language(self.limit_at))

    def parse_value(self, value):
        if not isinstance(value, int):  # a far string, s_exponent + offset
            return value.exponent, value.offset
        max_block = value.bit_length() if self.growth == "exponential" else isqrt(2 * value)
        m = bisect_right(range(max_block + 1), value, key=self.get_start) - 1
        return m, value - self.get_start(m)

    def to_value(self, string):
        return self.get_start(string[0]) + string[1]


def iter_words(alphabet, lengths):
    return ("".join(letters) for length in lengths for letters in product(alphabet, repeat=length))


@value_class
class RegularLanguage:
    """The words that match all `patterns`. Iteration filters all words, so the language must be dense."""

    alphabet: str
    probe_words: frozenset
    patterns: frozenset = field(compare=False)

    def __contains__(self, word):
        return None not in map(re.Pattern.fullmatch, self.patterns, repeat(word))

    def __iter__(self):
        words = iter_words(self.alphabet, count())
        for pattern in self.patterns:
            words = filter(pattern.fullmatch, words)
        return words

    def intersect(self, other):
        common = self.probe_words & other.probe_words
        is_infinite = any(len(word) > PROBE_LENGTH // 2 for word in common)
        return RegularLanguage(self.alphabet, common, self.patterns | other.patterns) if is_infinite else None


@cache
def compile_language(alphabet, pattern):
    compiled = re.compile(pattern)
    probe_words = filter(compiled.fullmatch, iter_words(alphabet, range(PROBE_LENGTH + 1)))
    return RegularLanguage(alphabet, frozenset(probe_words), frozenset([compiled]))


class RegexFamily(Family):
    def __init__(self, alphabet, languages):
        self.alphabet, self.patterns, self.size = alphabet, languages, len(languages)

    def iter_universe(self):
        return iter_words(self.alphabet, count())

    def get_language(self, position):
        return compile_language(self.alphabet, self.patterns[position - 1])


@value_class
class TwinLanguage:
    """The numbers 2x + parity for x in `original`, each as the pair (x, parity)."""

    original: object
    parity: int

    def __contains__(self, string):
        return string[1] == self.parity and string[0] in self.original

    def __iter__(self):
        return ((string, self.parity) for string in self.original)

    def intersect(self, other):
        common = self.original.intersect(other.original) if self.parity == other.parity else None
        return common and TwinLanguage(common, self.parity)

    @property
    def level(self):
        return self.original.level

    def get_rank(self, string):
        return self.original.get_rank(string[0])

    def replace_level(self, level):
        return TwinLanguage(self.original.replace_level(level), self.parity)


class TwinFamily(Family):
    def __init__(self, original):
        self.original, self.size = original, 2 * original.size

    def iter_universe(self):
        return ((string, parity) for string in self.original.iter_universe() for parity in (0, 1))

    def get_language(self, position):
        return TwinLanguage(self.original.get_language((position + 1) // 2), 1 - position % 2)

    def parse_value(self, value):
        if isinstance(value, int):
            return self.original.parse_value(value // 2), value % 2
        m = value.exponent - (value.base == 2)  # a far string: 2^(m+1) + offset or 2*3^m + offset
        return (m, value.offset // 2), value.offset % 2

    def to_value(self, string):
        return 2 * self.original.to_value(string[0]) + string[1]


FAMILIES = {
    "multiples": Multiples,
    "tails": Tails,
    "progressions": Progressions,
    "punctured": Punctured,
    "blocks": partial(ChainFamily, "blocks"),
    "markers": partial(ChainFamily, "markers"),
    "sets": SetFamily,
    "regex": RegexFamily,
}


def build_family(kind, twin=False, **options):
    family = FAMILIES[kind](**options)
    return TwinFamily(family) if twin else family
