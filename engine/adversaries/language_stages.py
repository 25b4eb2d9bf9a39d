"""Stages, in each of which an adversary enumerates the strings of one language that may be shown."""

from bisect import bisect_left
from collections.abc import Iterable, Iterator
from typing import TypedDict

from ..common.arrays import Codes
from ..common.errors import InputError, LimitReached
from ..families import CodedLanguage
from ..families.plugins.spot_checks import call_or_none
from ..players.code_set import CodeSet, Cursor
from ..players.state import AdversaryState
from ..players.turn import AdversaryTurn
from .enumerating import Ordered

MAX_SKIPPED_COUNT = 1 << 16
"""The search for the next string of a stage stops after this many consecutive candidates."""
VALIDATED_ROUND_COUNT = 1 << 16
"""The number of rounds of each stage that are simulated before round 1."""


class ShownSubset(CodedLanguage):
    """The strings of `language` that may be shown, judged by their ranks in K. It only supports iteration."""

    def __init__(self, language: CodedLanguage, state: AdversaryState) -> None:
        self._language, self._target, self._data = language, state.target, state.data
        self.codec, self.name, self.position = language.codec, language.name, language.position
        if call_or_none(state.target.is_subset, language):
            self._candidates = state.shown
        elif call_or_none(language.is_subset, state.target):
            self._candidates = language
        else:
            intersection = language.intersection(state.target) if language.can_intersect else None
            self._candidates = intersection or state.shown

    def iter_runs(self, rank: int) -> Iterable[Iterable[int]]:
        assert rank == 1
        return [self._iter_shown_codes()]

    def _iter_shown_codes(self) -> Iterator[int]:
        found_count = skipped_count = 0
        for code in self._candidates.iter_codes():
            if self._language.contains_code(code) and not self._data.get_rejection_cause(self._target, code):
                yield code
                found_count, skipped_count = found_count + 1, 0
            elif (skipped_count := skipped_count + 1) == MAX_SKIPPED_COUNT:
                raise LimitReached(
                    f"{self.name} has too few strings that may be shown for the target {self._target}: "
                    f"found {found_count:,}, then none among {skipped_count:,} consecutive candidates"
                )


class StageCursors(dict[CodedLanguage, Cursor]):
    """For each language, a cursor over its strings outside `revealed`. Stages of one language share it."""

    def __init__(self, revealed: CodeSet) -> None:
        self._revealed = revealed

    def __missing__(self, language: CodedLanguage) -> Cursor:
        return self.setdefault(language, Cursor(self._revealed, language))


def validate_stages(state: AdversaryState, stages: Iterable[tuple[CodedLanguage, int]]) -> None:
    """Simulate `stages`, as (strings, last round). Raise InputError if one of them has too few strings."""
    data, first_round, revealed = state.data, state.round, CodeSet()
    cursors = StageCursors(revealed)
    for stage_number, (language, last_round) in enumerate(stages, 1):
        for t in range(first_round, min(last_round, data.round_count) + 1)[:VALIDATED_ROUND_COUNT]:
            try:
                if t in data.inserts:
                    revealed.bitmap.add(data.inserts[t])
                elif t not in data.insert_rounds:
                    revealed.bitmap.add(cursors[language].find_first_unused())
            except LimitReached as error:
                raise InputError(f"adversary: stage {stage_number} fails in round {t:,}: {error}") from None
        first_round = max(first_round, last_round + 1)


class Stage(TypedDict):
    language: int | str
    until: int


class Staged(Ordered):
    """Through round `until` of each of `stages`, enumerates its `language` ∩ K. Then plays as `ordered`."""

    def __init__(self, stages: list[Stage]) -> None:
        self.stages, self.last_rounds = stages, [stage["until"] for stage in stages]
        for index, (previous, until) in enumerate(
            zip([0, *self.last_rounds], self.last_rounds, strict=False)
        ):
            if until <= previous:
                raise InputError(f"adversary.stages[{index}].until must exceed {previous:,}, got {until:,}")

    def start(self, turn: AdversaryTurn) -> None:
        super().start(turn)
        names = dict.fromkeys(stage["language"] for stage in self.stages)
        subsets = {name: ShownSubset(self.find_language(name), self.state) for name in names}
        self.subsets = [subsets[stage["language"]] for stage in self.stages]
        validate_stages(self.state, zip(self.subsets, self.last_rounds, strict=True))
        self.cursors = StageCursors(self.state.revealed)

    def find_language(self, name: int | str) -> CodedLanguage:
        try:
            return self.state.family.find_language(name)
        except InputError as error:
            raise InputError(f"adversary.stages: {str(error).replace('target', 'language', 1)}") from None

    def plan_reveals(self, max_count: int) -> Codes:
        t = self.state.round
        if (index := bisect_left(self.last_rounds, t)) == len(self.stages):
            return super().plan_reveals(max_count)
        round_count = min(max_count, self.last_rounds[index] - t + 1)
        return self.cursors[self.subsets[index]].take_unused_codes(round_count)
