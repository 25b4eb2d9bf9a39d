"""The interface through which a player sees the game and acts on it."""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from operator import index
from typing import Any

from ..common.errors import RuleBroken
from ..families import CodedLanguage, Language
from ..strings import String
from .history import ConsistentLanguages, Reveals
from .move_buffer import SPECULATION, SUBSTITUTE
from .state import AdversaryState, GeneratorState, PlayerState

GeneratorSpec = str | Mapping[str, Any] | type
"""A kind, a table with a kind and options, or a subclass of Generator."""


class BaseTurn:
    """The members that both players' turns have."""

    def __init__(self, state: PlayerState) -> None:
        self._state = state
        self.family = state.family.public
        self.deadline = state.profile.deadline
        """`deadline(i)` is the last round in which rank i is timely."""
        self.rng = state.rng
        """A `random.Random` that depends only on the seed and the player."""

    @property
    def round(self) -> int:
        return self._state.round

    @property
    def epoch(self) -> int:
        return self.deadline.get_epoch(self._state.round)

    def note(self, text: object) -> None:
        """Append `text` to this round's "why" panel."""
        state = self._state
        state.annotations.add_note(state.round or 1, text if type(text) is str else str(text))

    def state(self, /, **values: object) -> None:
        """Show `values` in the "why" panel, from this round until they change."""
        self._state.annotations.update_state(self._state.round, values)


class BlackBox:
    """A generator that plays a separate game on the same reveals. It is stepped before its owner."""

    def __init__(self, generator: Any, state: GeneratorState, owner: GeneratorState) -> None:
        self.generator, self._moves, self._owner = generator, state.moves, owner

    def propose(self) -> String:
        """Return the black box's output of this round, which its owner may have used already."""
        if not (t := self._owner.round):
            raise RuleBroken("a black box has no proposal before round 1: call propose in step")
        moves = self._moves
        row = t - 1 - moves.collected_count
        return self._owner.register_candidate(moves.outputs[row], moves.sources[row])


class Turn(BaseTurn):
    """The generator's view: the family, the deadline and the history, but never the target."""

    _state: GeneratorState

    def __init__(self, state: GeneratorState, create_blackbox: Callable[[GeneratorSpec], BlackBox]) -> None:
        super().__init__(state)
        self._create_blackbox, self._reveals = create_blackbox, Reveals(state)
        self.data_model = state.data_model
        """One of DATA_MODELS."""

    @property
    def revealed(self) -> String:
        """The string that the adversary revealed in this round."""
        state = self._state
        if (code := state.revealed_code) < 0:
            raise RuleBroken("turn.revealed is undefined before round 1: read it in step")
        return code if code < state.identity_limit else state.decode(code)

    @property
    def reveals(self) -> Sequence[String]:
        """The reveals through this round, in order and with repetitions. It is a read-only, live view."""
        return self._reveals

    def get_consistent_languages(self, scope: int) -> tuple[Language, ...]:
        """Return the languages at positions up to `scope` that contain every reveal, in order."""
        return self._consistent_languages.get_languages(index(scope))

    @cached_property
    def _consistent_languages(self) -> ConsistentLanguages:
        return ConsistentLanguages(self._state)

    def is_used(self, string: String) -> bool:
        """Return whether either player has played `string`."""
        state = self._state
        if string is state.candidate:
            return state.candidate_code in state.used.bitmap
        return state.contains_string(state.used, string)

    def first_unused(self, language: Language, from_rank: int = 1) -> String:
        """Return the first unused string of `language` whose rank is at least `from_rank`.

        If `step` returns that string, the position of `language` is recorded as the move's source.
        """
        state = self._state
        is_cache_key = from_rank == 1 and isinstance(language, CodedLanguage)
        if is_cache_key and (cursor := state.unused_cursors.get(language)):  # saves three calls
            code = cursor.find_first_unused()
        else:
            code = state.find_first_unused(language, from_rank)
        return state.register_candidate(code, language.position)

    def speculate(self, position: int, from_rank: int = 1) -> String:
        """Return `first_unused` of the language at `position`, marked as a speculation."""
        string = self.first_unused(self._state.family[index(position)], from_rank)
        self._state.candidate_move = SPECULATION
        return string

    def substitute(self, position: int, from_rank: int = 1) -> String:
        """Return `first_unused` of the language at `position`, marked as a substitute."""
        string = self.speculate(position, from_rank)
        self._state.candidate_move = SUBSTITUTE
        return string

    def blackbox(self, generator: GeneratorSpec) -> BlackBox:
        """Start `generator` in a separate game that receives every reveal. Call this in `start`."""
        if self._state.round:
            raise RuleBroken(
                "a black box must receive every reveal: call turn.blackbox in start, not in step"
            )
        return self._create_blackbox(generator)

    def coin_and_draw(self) -> tuple[float, float]:
        """Return two uniform numbers in [0, 1) that depend only on the seed, the player and the round."""
        return self._state.random_stream.get_uniforms(self._state.round)

    def focus_on(self, position: int) -> None:
        """Record the language at `position` as the focus. The default is the latest move's source."""
        state = self._state
        # The lookup makes an invalid position fail on the caller's line.
        state.annotations.set_marker(state.round, state.family[index(position)].position)


class AdversaryTurn(BaseTurn):
    """The adversary's view: the target, and the history through the generator's last output."""

    _state: AdversaryState

    def __init__(self, state: AdversaryState) -> None:
        super().__init__(state)
        self.target = state.target.public
        self.shown = state.shown.public
        """The strings of the target that may be revealed."""

    @property
    def last_output(self) -> String | None:
        """The generator's output in the previous round."""
        code = self._state.last_output_code
        return None if code is None else self._state.decode(code)

    def is_used(self, string: String) -> bool:
        """Return whether either player has played `string`."""
        return self._state.contains_string(self._state.used, string)

    def is_revealed(self, string: String) -> bool:
        return self._state.contains_string(self._state.revealed, string)

    def first_unused(self, language: Language | None = None) -> String:
        """Return the first string of `language`, by default `shown`, that neither player has played."""
        state = self._state
        cursor = state.unused_cursors.get_cursor(self.shown if language is None else language)
        return state.decode(cursor.find_first_unused())

    def first_unrevealed(self, language: Language | None = None) -> String:
        """Return the first string of `language`, by default `shown`, that has not been revealed."""
        state = self._state
        cursor = state.unrevealed_cursors.get_cursor(self.shown if language is None else language)
        return state.decode(cursor.find_first_unused())


def get_generator_state(turn: Turn) -> GeneratorState:
    """Return the engine's state behind `turn`, for built-in generators that work on codes."""
    return turn._state


def get_adversary_state(turn: AdversaryTurn) -> AdversaryState:
    """Return the engine's state behind `turn`, for built-in adversaries that work on codes."""
    return turn._state
