"""The adversaries of Lemma 1, which enumerate the levels of a chain in stages."""

from collections.abc import Iterator
from typing import Self

from pyroaring import BitMap64

from ..common.arrays import Codes
from ..common.errors import InputError
from ..common.limits import MAX_ROUNDS, MAX_STAGE, SATURATED
from ..families import CodedLanguage
from ..players.turn import AdversaryTurn
from ..profiles.deadline import RANKS_PER_BLOCK
from .enumerating import Ordered
from .language_stages import ShownSubset, validate_stages


class LevelEnumerator(Ordered):
    """In stage j, enumerates the strings of L^j that may be shown."""

    def start(self, turn: AdversaryTurn) -> None:
        super().start(turn)
        state, name = self.state, type(self).__name__.lower()
        if (levels := state.family.levels) is None:
            raise InputError(
                f"adversary {name!r} requires a chain family: family.kind blocks or markers, "
                "or a family that declares its chain"
            )
        self.levels, self.target_level = levels, levels.get_level_number(state.target.position)
        self.stage, self.max_stage = 0, min(self.target_level, MAX_STAGE)
        if not self.target_level:
            raise InputError(
                f"adversary {name!r} requires a target in the declared chain, got {state.target}"
            )

    def get_stage_language(self, stage: int) -> CodedLanguage:
        """Return the strings of L^`stage` that may be shown."""
        state = self.state
        level = self.levels.get_level_language(stage, state.target.position)
        if state.data.alpha < 1 or self.levels.is_declared:
            return ShownSubset(level, state)
        return state.data.get_revealable_subset(level)

    def get_stage_bounds(self, t: int) -> tuple[int, int]:
        """Return the stage of round `t`, and the last round that is certain to belong to it."""
        raise NotImplementedError

    def advance_stage(self) -> int:
        """Enter the current round's stage, and return the number of rounds that it is certain to last."""
        state = self.state
        stage, last_round = self.get_stage_bounds(state.round)
        if stage > self.stage and self.stage < self.max_stage:
            self.stage = min(stage, self.max_stage)
            self.unrevealed = state.unrevealed_cursors.get_cursor(self.get_stage_language(self.stage))
            state.annotations.set_marker(state.round, self.stage)
        return last_round - state.round + 1

    def skip_round(self) -> None:
        self.advance_stage()

    def plan_reveals(self, max_count: int) -> Codes:
        return super().plan_reveals(min(max_count, self.advance_stage()))


class Chain(LevelEnumerator):
    """Lemma 1 on a fixed schedule: stage j enumerates L^j, and ends after round first·ratio^(j−1)."""

    def __init__(self, first: int = 16, ratio: int = 32) -> None:
        if first < 1 or ratio < 2:
            raise InputError(f"adversary 'chain' requires first ≥ 1 and ratio ≥ 2, got {first} and {ratio}")
        self.first, self.ratio = first, ratio

    def start(self, turn: AdversaryTurn) -> None:
        super().start(turn)
        if self.state.data.alpha < 1 or self.levels.is_declared:
            validate_stages(self.state, self.iter_stages())

    def iter_stages(self) -> Iterator[tuple[CodedLanguage, int]]:
        """Yield the strings and the last round of each stage below the target that the game reaches."""
        stage = last_round = 0
        while last_round < self.state.data.round_count and stage + 1 < self.max_stage:
            stage, last_round = self.get_stage_bounds(last_round + 1)
            yield self.get_stage_language(stage), last_round

    def get_stage_bounds(self, t: int) -> tuple[int, int]:
        stage, last_round = 1, self.first
        while last_round < t:
            stage, last_round = stage + 1, last_round * self.ratio
        return stage, last_round


class Starving(LevelEnumerator):
    """Lemma 1, adaptive: stage j enumerates L^j until an epoch ends with prefix density at most 2^−j."""

    def start(self, turn: AdversaryTurn) -> None:
        super().start(turn)
        if not turn.deadline.is_finite:
            raise InputError("adversary 'starving' requires a finite deadline, got 'inf'")
        if self.target_level != SATURATED:
            raise InputError(f"adversary 'starving' requires the limit as its target, got {turn.target.name}")
        self.deadline, self.first_round = turn.deadline, turn.round
        self.settled, self.prefix_count, self.next_check = 0, 0, turn.deadline(1)
        self.unsettled_ranks = BitMap64()  # of the outputs so far
        self.next_stage = 1

    def inherit_observations(self, previous: Self, round_count: int) -> int:
        self.settled, self.prefix_count = previous.settled, previous.prefix_count
        self.unsettled_ranks = previous.unsettled_ranks
        self.next_check = self.deadline(self.deadline.count_settled_ranks(round_count) + 1)
        return round_count

    def observe_output(self, t: int, code: int) -> None:
        if (rank := self.state.target.get_rank(code)) <= self.settled:
            self.prefix_count += rank > 0
        elif rank <= MAX_ROUNDS:
            self.unsettled_ranks.add(rank)
        if t == self.next_check:
            self.check_density(t)

    def check_density(self, t: int) -> None:
        """End the stage if the density is low in round `t`, and find the next round in which it could be."""
        previous, self.settled = self.settled, self.deadline.count_settled_ranks(t)
        self.prefix_count += self.unsettled_ranks.range_cardinality(previous + 1, self.settled + 1)
        if t >= self.first_round and self.prefix_count <= self.settled >> self.next_stage:
            self.next_stage += 1
        # The count is monotonic, so the density exceeds 2^−j until 2^j times as many ranks are settled.
        required = max(self.prefix_count << min(self.next_stage, 62), self.settled + 1)
        validated = (
            self.settled // RANKS_PER_BLOCK + 1
        ) * RANKS_PER_BLOCK  # the deadline formula is validated by block
        self.next_check = self.deadline(min(required, validated))

    def get_stage_bounds(self, t: int) -> tuple[int, int]:
        return self.next_stage, self.next_check
