"""The reference's reading of a scenario, and the search for a first unused string."""

from fractions import Fraction
from itertools import count, takewhile
from math import inf, isqrt

from .languages import build_family

DEADLINES = {
    "i": lambda i: i,
    "3*i": lambda i: 3 * i,
    "i^1.5": lambda i: isqrt(i**3),
    "i^2": lambda i: i * i,
    "2*ceil(i/2)+5": lambda i: i and i + i % 2 + 5,
    "inf": lambda i: i and inf,
}
"""D(i) in exact arithmetic, with D(0) = 0."""
BUDGETS = {
    None: lambda t, m: isqrt(t * m),
    "t^-0.25": lambda t, m: isqrt(isqrt(t**3)),
}
"""⌊t·H(t)⌋ in round t of epoch m."""
INSERT_ROUNDS = {
    "j^2": lambda j: j * j,
    "3*j+1": lambda j: 3 * j + 1,
    "j^1.5": lambda j: isqrt(j**3),
    "2^j": lambda j: 2**j,
}


class Rules:
    def __init__(self, scenario):
        self.round_count, self.seed = scenario.rounds, scenario.seed
        self.D, self.get_budget = DEADLINES[scenario.deadline], BUDGETS[scenario.budget]
        self.family = build_family(**scenario.family)
        self.K = self.family.get_language(scenario.target)
        self.alpha = Fraction(str(scenario.data.alpha))
        self.omitted = set(map(self.family.parse_value, scenario.data.omit))
        self.inserts = {item.round: self.family.parse_value(item.string) for item in scenario.data.insert}
        self.noise_rounds = set()
        if formula := scenario.data.insert_at:
            self.noise_rounds.update(
                takewhile(self.round_count.__ge__, map(INSERT_ROUNDS[formula], count(1)))
            )

    def iter_noise(self):
        return (string for string in self.family.iter_universe() if string not in self.K)

    def is_shown(self, rank, string):
        """Return whether the data model permits revealing `string`, whose rank is `rank`."""
        p, q = self.alpha.numerator, self.alpha.denominator
        return p * rank // q > p * (rank - 1) // q and string not in self.omitted

    def iter_shown(self, language):
        """Iterate over the strings of `language` ∩ K that may be shown, judged by their ranks in K."""
        if self.alpha == 1:
            return (string for string in language if string in self.K and string not in self.omitted)
        if hasattr(language, "level"):  # A level is too sparse for a scan of K.
            return (s for s in language if s in self.K and self.is_shown(self.K.get_rank(s), s))
        return (s for rank, s in enumerate(self.K, 1) if self.is_shown(rank, s) and s in language)


class Cursor:
    """A linear scan of `strings` that skips the members of `excluded`, a set that only grows."""

    def __init__(self, strings, excluded):
        self.ranked_strings, self.excluded = enumerate(strings, 1), excluded
        self.rank, self.string = next(self.ranked_strings)

    def find_first(self, min_rank=1):
        """Return the first string of rank ≥ `min_rank` outside `excluded`. `min_rank` must not decrease."""
        while self.rank < min_rank or self.string in self.excluded:
            self.rank, self.string = next(self.ranked_strings)
        return self.string
