"""The engine's state for one player. A turn exposes the documented part of it."""

from collections.abc import Hashable
from operator import index

from ..common.errors import RuleBroken
from ..common.text import truncate_text
from ..families import CodedFamily, CodedLanguage, Language
from ..profiles.profile import Profile
from ..rules.data_model import DataModel
from ..strings import InvalidStringError, String
from .annotations import AnnotationLog, ChunkTextQuota
from .code_set import CodeSet, Cursor
from .move_buffer import REGULAR, SOURCE_LIMIT, MoveBuffer
from .random_stream import RandomStream
from .reveal_log import RevealLog

CURSOR_CACHE_SIZE = 1 << 15
RANKED_LANGUAGE_CACHE_SIZE = 1024
MAX_RANKED_CURSORS = 4
"""The number of cursors, at different minimum ranks, that are kept for one language."""
CODE_LIMIT = 1 << 64
NO_CANDIDATE = object()


def get_language_key(family: CodedFamily, language: Language) -> Hashable:
    """Return a cache key for `language`, which may be unhashable, or an intersection that is recreated."""
    if isinstance(language, CodedLanguage):
        return language if language.position else language.get_key()
    hash_method, position = type(language).__hash__, getattr(language, "position", 0)
    if hash_method is not None and (position or hash_method is not object.__hash__):
        return language
    return family.adapt_language(language).get_key()


class CursorCache(dict[Hashable, Cursor]):
    """For each language that a player has passed in, a cursor over its codes outside `excluded`."""

    def __init__(self, family: CodedFamily, excluded: CodeSet) -> None:
        self._family, self._excluded = family, excluded

    def get_cursor(self, language: Language) -> Cursor:
        """Return the cursor of `language`, which equal languages share if they have the same key."""
        if (cursor := self.get(key := get_language_key(self._family, language))) is None:
            if len(self) >= CURSOR_CACHE_SIZE:
                self.clear()
            cursor = self[key] = Cursor(self._excluded, self._family.adapt_language(language))
        return cursor


class PlayerState:
    """The state that generators and adversaries have in common."""

    def __init__(
        self,
        family: CodedFamily,
        profile: Profile,
        used: CodeSet,
        random_stream: RandomStream,
        quota: ChunkTextQuota,
    ) -> None:
        self.round = 0
        self.family, self.profile, self.used = family, profile, used
        self.random_stream, self.rng = random_stream, random_stream.rng
        self.quota, self.annotations = quota, AnnotationLog(quota)
        self.unused_cursors = CursorCache(family, used)
        self.encode, self.decode = family.codec.encode, family.codec.decode
        self.identity_limit = family.codec.identity_limit
        """A code below this is its own string, which saves a call of `decode` in each round."""

    def contains_string(self, codes: CodeSet, string: String) -> bool:
        """Return whether `codes` contains `string`, which need not be a string of the game."""
        try:
            return self.encode(string) in codes.bitmap
        except InvalidStringError:
            return False

    def set_seed(self, seed: int, player_index: int) -> None:
        """Switch to another random stream. `rng` keeps its identity, since a player may reference it."""
        if (seed, player_index) != (self.random_stream.seed, self.random_stream.player_index):
            self.random_stream = RandomStream(seed, player_index)
            self.rng.setstate(self.random_stream.rng.getstate())


class GeneratorState(PlayerState):
    """Validates and records a generator's outputs.

    A candidate is a string that the engine has returned to the generator in the current round. If the
    generator outputs a candidate, the move is recorded with the candidate's source and move type.
    """

    def __init__(
        self,
        family: CodedFamily,
        profile: Profile,
        random_stream: RandomStream,
        quota: ChunkTextQuota,
        data_model: str,
        reveal_log: RevealLog,
    ) -> None:
        super().__init__(family, profile, CodeSet(), random_stream, quota)
        self.data_model, self.reveal_log = data_model, reveal_log
        self.revealed_code = self.output_code = -1
        self.moves = MoveBuffer()
        self.blackboxes: list[GeneratorState] = []
        self._used_codes = self.used.bitmap
        self._ranked_language: object = object()
        self._ranked_cursors: dict[Hashable, list[Cursor]] = {}
        self._undecoded_limit = self.identity_limit
        self.candidate: object = NO_CANDIDATE
        """The string of the latest candidate. The next three attributes are valid only if there is one."""
        self.candidate_code, self.candidate_source, self.candidate_move = -1, 0, REGULAR
        self._earlier_candidates: dict[int, tuple[int, int]] = {}

    def set_decoding(self, is_enabled: bool) -> None:
        """Choose whether candidates are strings or, for batch play, undecoded codes."""
        self._undecoded_limit = self.identity_limit if is_enabled else CODE_LIMIT

    def register_candidate(self, code: int, source: int) -> String:
        """Return the string of `code`, and associate it with `source` for this round."""
        if self.candidate is not NO_CANDIDATE:
            self._earlier_candidates[self.candidate_code] = self.candidate_source, self.candidate_move
        self.candidate = string = code if code < self._undecoded_limit else self.decode(code)
        self.candidate_code, self.candidate_source, self.candidate_move = code, source, REGULAR
        return string

    def find_first_unused(self, language: Language, rank: int) -> int:
        """Return the first unused code of `language` whose rank is at least `rank`."""
        if rank <= 1:
            return self.unused_cursors.get_cursor(language).find_first_unused()
        rank = index(rank)
        if language is not self._ranked_language:
            if len(self._ranked_cursors) >= RANKED_LANGUAGE_CACHE_SIZE:
                self._ranked_cursors.clear()
            self._cursors = self._ranked_cursors.setdefault(get_language_key(self.family, language), [])
            self._ranked_language = language
        for cursor in self._cursors:  # in descending order of min_rank; moving one back would rescan
            if cursor.min_rank <= rank:
                return cursor.find_first_unused_from(rank)
        cursor = Cursor(self.used, self.family.adapt_language(language), rank)
        self._cursors[MAX_RANKED_CURSORS - 1 :] = [cursor]
        return cursor.find_first_unused()

    def begin_round(self, t: int, revealed_code: int) -> None:
        self.round, self.revealed_code, self.candidate = t, revealed_code, NO_CANDIDATE
        self._used_codes.add(revealed_code)
        if self._earlier_candidates:
            self._earlier_candidates = {}

    def commit_output(self, output: object) -> None:
        """Record `output` as the move of the current round. Raise RuleBroken if it is illegal."""
        code, source, move = self.candidate_code, self.candidate_source, self.candidate_move
        if output is not self.candidate and (
            (code := self.encode(output)) != self.candidate_code or self.candidate is NO_CANDIDATE
        ):
            source, move = self._earlier_candidates.get(code, (0, REGULAR))
        try:
            self._used_codes.add_checked(code)
        except KeyError:
            text = truncate_text(self.family.codec.format_code(code))
            cause = "the adversary has just revealed" if code == self.revealed_code else "is already used"
            raise RuleBroken(f"the output is {text}, which {cause}") from None
        self.output_code, moves = code, self.moves
        moves.outputs.append(code)
        moves.sources.append(source if source < SOURCE_LIMIT else 0)
        moves.move_types.append(move)


class AdversaryState(PlayerState):
    """Shares the used codes of `generator`, and adds the target and the reveals."""

    def __init__(
        self, generator: GeneratorState, random_stream: RandomStream, target: CodedLanguage, data: DataModel
    ) -> None:
        super().__init__(generator.family, generator.profile, generator.used, random_stream, generator.quota)
        self.target, self.data, self.shown = target, data, data.get_revealable_subset(target)
        self.revealed = CodeSet()
        self.unrevealed_cursors = CursorCache(self.family, self.revealed)
        self.last_output_code: int | None = None
