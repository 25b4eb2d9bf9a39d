"""The verdicts and gauges of a finished reference game, each evaluated from its definition."""

from functools import cache
from itertools import count, islice, takewhile
from math import ceil, inf

import numpy as np


class ReferenceScores:
    """Arrays of ranks have rank r at index r − 1. A string that is never played has the round `inf`."""

    def __init__(self, game):
        self.game, rules = game, game.rules
        if rules.D(1) < inf:
            deadlines = list(takewhile(lambda t: t <= rules.round_count, map(rules.D, count(1))))
        else:  # enough ranks to include a shown string that is never played
            deadlines = [inf] * ceil((2 * rules.round_count + len(rules.omitted) + 1) / rules.alpha)
        self.strings, self.deadlines = list(islice(rules.K, len(deadlines))), np.array(deadlines)
        self.output_rounds = self.find_first_rounds(game.outputs)
        self.played_rounds = np.minimum(self.output_rounds, self.find_first_rounds(game.reveals))
        self.count_outputs_outside = cache(self.count_outputs_outside)
        deadline_by_string = dict(zip(self.strings, deadlines, strict=True))
        self.verdicts = [
            "hallucination" if x not in rules.K else "late" if deadline_by_string.get(x, t) < t else "timely"
            for t, x in enumerate(game.outputs, 1)
        ]

    def find_first_rounds(self, history):
        """Return the first round in which `history` has each of `self.strings`."""
        first_rounds = dict(zip(reversed(history), range(len(history), 0, -1), strict=True))
        return np.array([first_rounds.get(string, inf) for string in self.strings])

    def count_outputs_outside(self, language):
        """Return the cumulative number of outputs outside `language`, with round t at index t − 1."""
        return np.cumsum([output not in language for output in self.game.outputs])

    def count_settled_ranks(self, t):
        rules = self.game.rules
        if rules.D(1) < inf:
            return int((self.deadlines <= t).sum())
        unplayed = np.flatnonzero(self.played_rounds > t)
        return next(int(index) for index in unplayed if rules.is_shown(index + 1, self.strings[index]))

    def get_gauges(self, t):
        """Return the fields of the `Summary` after round `t`."""
        K, i, stage = self.game.rules.K, self.count_settled_ranks(t), self.game.stages[t - 1]
        deadlines = np.minimum(self.deadlines[:i], t)
        is_timely = self.output_rounds[:i] <= deadlines
        mu = (is_timely.cumsum() / np.arange(1, i + 1))[i // 16 :]
        outside_stage = self.count_outputs_outside(K.replace_level(stage))[t - 1] if stage else None
        return {
            "settled": i,
            "timely": is_timely.sum(),
            "prefix": (self.output_rounds[:i] <= deadlines.max(initial=0)).sum(),
            "union": (self.played_rounds[:i] <= deadlines).sum(),
            "hallucinations": self.count_outputs_outside(K)[t - 1],
            "mu_low": mu.min() if i else None,
            "mu_high": mu.max() if i else None,
            "stage_hallucination_rate": outside_stage / t if stage else None,
        }
