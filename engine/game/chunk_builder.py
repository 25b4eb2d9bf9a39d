"""Builds scored chunks from the players' buffers."""

from functools import cache

import numpy as np

from ..common.arrays import IntArray, remove_consecutive_duplicates, to_int_array
from ..families import CodedLanguage
from ..players.annotations import ENTRY_COST
from ..players.move_buffer import REGULAR
from ..records.chunk import Chunk, get_language_positions
from ..rules.rules import Rules
from ..rules.scoring import Scorer
from ..scenarios.registry import get_entry
from ..strings import SECOND_COPY_FLAG
from .generator_group import GeneratorGroup
from .reveal_source import RevealSource


class CachedRankLanguage(CodedLanguage):
    """Caches the ranks of `language`, so that scoring reuses those that validation has computed."""

    def __init__(self, language: CodedLanguage) -> None:
        self.position, self.get_cached_rank = language.position, cache(language.get_rank)

    def get_rank(self, code: int) -> int:
        return self.get_cached_rank(code)


class ChunkBuilder:
    """Validation performs every step of scoring that can raise, so that building a chunk loses no round."""

    def __init__(self, rules: Rules, generators: GeneratorGroup, reveal_source: RevealSource) -> None:
        self._rules, self._generators, self._reveal_source = rules, generators, reveal_source
        self._state, self._moves = generators.main.state, generators.main.state.moves
        scenario, self._deadline = rules.scenario, rules.profile.deadline
        self.is_vectorized = get_entry("family", scenario.family["kind"]).is_vectorized
        self._target = CachedRankLanguage(rules.target)
        target = rules.target if self.is_vectorized else self._target
        self._scorer = Scorer(rules.family, target, self._deadline, rules.data, scenario.rounds)
        self.validated_count = self._charged_count = self._last_source = 0
        self.is_building = False

    def validate_round(self, t: int, revealed_code: int, output_code: int) -> None:
        """Raise if round `t`, the first unvalidated one, cannot be scored."""
        self._deadline.get_epoch(t + 1)
        self._target.get_cached_rank(revealed_code)
        self._target.get_cached_rank(output_code)
        self.validated_count = t

    def validate_pending_rounds(self) -> None:
        """Validate the remaining rounds of a vectorized family, in which only the deadline can raise."""
        while self.is_vectorized and self.validated_count < (last := self._moves.round_count):
            # Scoring round t needs the epoch of round t + 1.
            self.validated_count = min(self._deadline.validate_block(self.validated_count + 2) - 1, last)

    def finish_slice(self) -> None:
        """Validate the new rounds, discard those that cannot be scored, and charge the text quota."""
        try:
            self.validate_pending_rounds()
        finally:
            self._moves.truncate(self.validated_count)
        first, last = max(self._charged_count, self._moves.collected_count) + 1, self.validated_count
        sources = self._moves.get_sources(first, last)
        cost = ENTRY_COST * len(set(remove_consecutive_duplicates(sources).tolist()))
        if table := self._rules.family.codec.table:
            codes = np.concatenate(list(self._get_string_columns(first, last).values())) & ~SECOND_COPY_FLAG
            cost += sum(len(table.get(code, b"")) for code in codes.tolist())
        self._generators.quota.remaining -= cost
        self._charged_count = last

    def build_chunk(self) -> Chunk | None:
        """Return the validated rounds since the last chunk, and release them from the buffers."""
        first, last = self._moves.collected_count + 1, self.validated_count
        if first > last:
            return None
        self.is_building = True
        try:
            chunk = self._score_rounds(first, last)
        except BaseException:
            self.validated_count = first - 1  # the game must not count rounds that no chunk contains
            self._moves.truncate(first - 1)
            raise
        finally:
            self.is_building = False
        self._reveal_source.save_history()
        self._target.get_cached_rank.cache_clear()
        self._generators.reveal_log.release_codes(chunk.round_count)
        for member in self._generators.members:
            member.state.moves.mark_collected(last)
        return chunk

    def _score_rounds(self, first: int, last: int) -> Chunk:
        family, adversary_state = self._rules.family, self._reveal_source.state
        columns = self._get_string_columns(first, last)
        columns.setdefault("proposal", columns["output"])
        columns["source"] = self._moves.get_sources(first, last)
        columns["move"] = self._moves.get_move_types(first, last)
        columns["focus"] = self._collect_focus(first, last)
        columns["stage"] = adversary_state.annotations.collect_markers(first, last)
        columns |= self._scorer.score_rounds(first, columns["revealed"], columns["output"])
        columns["outside"] = self._scorer.count_outside_stage(columns["output"], columns["stage"])
        cached_names = self._generators.members[0].state.annotations.language_names
        names = {n: cached_names.get(n) or family[n].name for n in get_language_positions(columns)}
        states = {"adversary": adversary_state, **self._generators.get_states_by_role()}
        annotations = {
            role: state.annotations.collect_annotations(first, last) for role, state in states.items()
        }
        return Chunk(first, last + 1 - first, columns, family.codec, names, annotations)

    def _get_string_columns(self, first: int, last: int) -> dict[str, IntArray]:
        offset = self._moves.collected_count
        columns = {
            "revealed": to_int_array(self._reveal_source.buffer[first - 1 - offset : last - offset]),
            "output": to_int_array(self._moves.get_outputs(first, last)),
        }
        if self._state.blackboxes:
            columns["proposal"] = to_int_array(self._state.blackboxes[0].moves.get_outputs(first, last))
        return columns

    def _collect_focus(self, first: int, last: int) -> IntArray:
        """Return the generator's focus, else its black box's, else the source of the latest regular move."""
        states = [member.state for member in self._generators.members]
        markers = {state: state.annotations.collect_markers(first, last) for state in states}
        state, focus = self._state, markers[self._state]
        while state.blackboxes:
            state = state.blackboxes[0]
            focus = np.where(focus > 0, focus, markers[state])
        if focus.all():
            return focus
        sources, moves = state.moves.get_sources(first, last), state.moves.get_move_types(first, last)
        latest_regular = np.maximum.accumulate(np.where(moves == REGULAR, np.arange(1, len(moves) + 1), 0))
        latest_sources = np.r_[self._last_source, sources][latest_regular]
        self._last_source = int(latest_sources[-1])
        return np.where(focus > 0, focus, latest_sources)
