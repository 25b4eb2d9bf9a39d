"""Reference generators. To add one, define `choose_move` in a subclass and add it to GENERATORS."""

from fractions import Fraction
from functools import partial
from itertools import count
from math import floor, isqrt, log2

import numpy as np

from .critical_chain import CriticalChain, IntersectingChain, Link, TolerantChain
from .languages import iter_words
from .rules import Cursor

HOLD_TIMES = {"2^k": lambda tau: 2**tau, "k": lambda tau: tau}
"""The formulas of the option `patience`."""
RATES = {"2^-(i+1)": lambda i: Fraction(1, 2 ** (i + 1)), "1/3": lambda i: Fraction(1, 3)}
"""The formulas of the option `rate`."""
GENERATOR_STREAM = 2
"""SBG's random bits are PCG64's for the seed sequence (seed, GENERATOR_STREAM)."""
BLACKBOX_STREAM = 1
"""The same for a generator that has no black box, whether or not it is one."""


def generate_coins_and_draws(rules, stream):
    """Return two lists of uniform numbers, indexed by round."""
    bit_generator = np.random.PCG64([rules.seed, stream])
    uniforms = np.random.Generator(bit_generator).random(2 * rules.round_count + 2).tolist()
    return uniforms[0::2], uniforms[1::2]


class Generator:
    """A generator with a separate history, so that it can also be a black box. It never reads `rules.K`."""

    def __init__(self, rules):
        self.rules, self.used, self.output_rounds, self.cursors = rules, set(), {}, {}

    def choose_move(self, t, reveal):
        """Return (output, source, move kind) for round `t`."""
        raise NotImplementedError

    def play_round(self, t, reveal):
        self.used.add(reveal)
        move = self.choose_move(t, reveal)
        self.used.add(move[0])
        self.output_rounds[move[0]] = t
        return move

    def find_first_unused(self, language, min_rank=1):
        cursor = self.cursors.get(language)
        if cursor is None:
            cursor = self.cursors[language] = Cursor(language, self.used)
        return cursor.find_first(min_rank)


class FocusedGenerator(Generator):
    """Outputs the first unused string of its focus: the last link that `select_links` has returned."""

    def __init__(self, rules, chain_class=CriticalChain):
        super().__init__(rules)
        self.chain = chain_class(rules.family)
        self.focus = Link(1, 1, rules.family.get_language(1))

    def select_links(self, t, reveal):
        raise NotImplementedError

    def update_focus(self, t, reveal):
        if links := self.select_links(t, reveal):
            self.focus = links[-1]

    def choose_move(self, t, reveal):
        self.update_focus(t, reveal)
        return self.find_first_unused(self.focus.language), self.focus.source, "regular"


class KM(FocusedGenerator):
    def select_links(self, t, reveal):
        self.chain.add_reveal(reveal)
        return self.chain.get_links(t)


class Accurate(FocusedGenerator):
    def select_links(self, t, reveal):
        links = [link for link in self.chain.get_links(t) if reveal in link.language]
        self.chain.add_reveal(reveal)
        return links or self.chain.get_links(t)


class Patient(FocusedGenerator):
    def __init__(self, rules, patience="2^k", chain_class=CriticalChain):
        super().__init__(rules, chain_class)
        self.chain.increment_scope()
        self.get_hold_time, self.tau, self.focus_age = HOLD_TIMES[patience], 1, 0

    def select_links(self, t, reveal):
        chain = self.chain
        chain.add_reveal(reveal)
        is_refuted = chain.remove_refuted_links()
        if not chain.links:
            max_scope, chain.scope = max(chain.scope, t), 0
            while not chain.links and chain.scope < max_scope:
                chain.increment_scope()
        elif is_refuted:
            chain.scope = chain.links[-1].position
        elif self.focus_age >= self.get_hold_time(self.tau):
            chain.increment_scope()
        if chain.links and chain.links[-1].position != self.focus.position:
            self.tau, self.focus_age = self.tau + 1, 0
        self.focus_age += 1
        return chain.links


class GCG(Accurate):
    def __init__(self, rules):
        super().__init__(rules)
        self.queue, self.m = [], 0
        self.timely_counts = {}  # language → (its remaining strings, ranks counted, timely ranks)

    def should_enqueue(self, guess, previous):
        return guess.position != previous.position

    def count_timely_ranks(self, language, t):
        """Return the number of ranks r ≤ `t` of `language` that were output by round r."""
        strings, counted, timely_count = self.timely_counts.get(language) or (iter(language), 0, 0)
        for rank in range(counted + 1, t + 1):
            timely_count += self.output_rounds.get(next(strings), rank + 1) <= rank
        self.timely_counts[language] = strings, t, timely_count
        return timely_count

    def choose_move(self, t, reveal):
        previous = self.focus
        self.update_focus(t, reveal)
        if self.should_enqueue(self.focus, previous):
            self.queue.append(self.focus)
        link = self.queue[self.m - 1] if self.m else self.focus
        output = self.find_first_unused(link.language, min_rank=t)
        self.output_rounds[output] = t
        if len(self.queue) > self.m:  # advance if the timely density is at least 1/2 − 2^−m
            self.m += self.count_timely_ranks(link.language, t) * 2 ** (self.m + 1) >= t * (2**self.m - 2)
        return output, link.source, "regular"


class PrintedGCG(GCG):
    def should_enqueue(self, guess, previous):
        return guess.language.intersect(previous.language) == previous.language != guess.language


class Threshold(FocusedGenerator):
    def __init__(self, rules, rate=0.2):
        super().__init__(rules)
        self.get_rate = RATES.get(rate) or (lambda i: Fraction(str(rate)))
        self.reveals, self.misses = set(), {}

    def select_links(self, t, reveal):
        family = self.rules.family
        if reveal not in self.reveals:
            self.reveals.add(reveal)
            for i in self.misses:
                self.misses[i] += reveal not in family.get_language(i)
        n, links = len(self.reveals), []
        for i in range(1, min(isqrt(n), family.size) + 1):
            language = family.get_language(i)
            if i not in self.misses:
                self.misses[i] = sum(string not in language for string in self.reveals)
            if self.misses[i] > self.get_rate(i) * n:
                continue
            common = links[-1].language.intersect(language) if links else language
            if common is None:
                break
            if not links or common != links[-1].language:
                links.append(Link(i, i, common))
        return links


class KMMembership(Generator):
    def __init__(self, rules):
        super().__init__(rules)
        family = rules.family
        if hasattr(family, "alphabet"):
            self.universe = iter_words(family.alphabet, count())
        else:
            self.universe = map(family.parse_value, count(get_least_number(family)))
        self.strings, self.reveals = [], set()

    def find_last_critical(self, positions):
        prefixes = [
            set(filter(self.rules.family.get_language(n).__contains__, self.strings)) for n in positions
        ]
        return max(n for i, n in enumerate(positions) if all(prefixes[i] <= other for other in prefixes[:i]))

    def choose_move(self, t, reveal):
        family = self.rules.family
        self.reveals.add(reveal)
        scope = range(1, min(t, family.size) + 1)
        consistent = [n for n in scope if all(string in family.get_language(n) for string in self.reveals)]
        while reveal not in self.strings:
            self.strings.append(next(self.universe))
        while True:
            self.strings.append(cutoff := next(self.universe))
            source = self.find_last_critical(consistent) if consistent else 0
            if not source or cutoff in family.get_language(source):
                return cutoff, source, "regular"


def get_least_number(family):
    """Return the least string of the universe of `family`, which is a family of numbers."""
    if hasattr(family, "original"):
        return 2 * get_least_number(family.original)
    return 0 if getattr(family, "kind", "") == "markers" else 1


class Probing(FocusedGenerator):
    def __init__(self, rules):
        super().__init__(rules, IntersectingChain)
        _, draws = generate_coins_and_draws(rules, BLACKBOX_STREAM)
        positions = (s for p in count(1) for s in range(1, min(p, rules.family.size) + 1) if p % s == 0)
        self.probes, first = {}, 1
        for b, s in enumerate(positions, 1):
            if first > rules.round_count:
                break
            length = 1 + floor(log2(b))
            self.probes[first + floor(draws[first] * length)] = s
            first += length

    def select_links(self, t, reveal):
        self.chain.add_reveal(reveal)
        return self.chain.get_links(floor(t ** ((5**0.5 - 1) / 2)))

    def choose_move(self, t, reveal):
        move = super().choose_move(t, reveal)
        if s := self.probes.get(t):
            return self.find_first_unused(self.rules.family.get_language(s)), s, "speculation"
        return move


class SBG(Generator):
    def __init__(self, rules, blackbox=None, boost=10, candidates=None):
        super().__init__(rules)
        is_partial = rules.alpha < 1 or rules.omitted
        default = "patient-noisy" if rules.inserts else "patient-partial" if is_partial else "patient"
        if rules.noise_rounds:
            default = "threshold"
        self.blackbox = build_generator(rules, **blackbox or {"kind": default})
        self.boost, self.candidates_formula = boost, candidates
        self.m, self.epoch_end, self.C = 0, 0, 1
        self.coins, self.draws = generate_coins_and_draws(rules, GENERATOR_STREAM)

    def start_epoch(self):
        m = self.m = self.m + 1
        self.epoch_end = self.rules.D(m)
        length = self.epoch_end - self.rules.D(m - 1)
        default = isqrt(min(length, self.rules.get_budget(self.epoch_end, m) // m))
        self.C = max(self.C, {None: default, "m": m}.get(self.candidates_formula, self.candidates_formula))
        self.delta = self.boost * self.C / length

    def choose_move(self, t, reveal):
        if t > self.epoch_end:
            self.start_epoch()
        proposal, source, _ = self.blackbox.play_round(t, reveal)
        is_speculation = self.coins[t] < self.delta
        if not is_speculation and proposal not in self.used:
            return proposal, source, "regular"
        position = 1 + floor(self.draws[t] * min(self.C, self.rules.family.size))
        output = self.find_first_unused(self.rules.family.get_language(position))
        return output, position, "speculation" if is_speculation else "substitute"


GENERATORS = {
    "km": KM,
    "accurate": Accurate,
    "patient": Patient,
    "patient-partial": partial(Patient, chain_class=IntersectingChain),
    "patient-noisy": partial(Patient, chain_class=TolerantChain),
    "gcg": GCG,
    "gcg-printed": PrintedGCG,
    "sbg": SBG,
    "intersection": partial(KM, chain_class=IntersectingChain),
    "threshold": Threshold,
    "km-membership": KMMembership,
    "probing": Probing,
}


def build_generator(rules, kind, **options):
    return GENERATORS[kind](rules, **options)
