"""Views of a generator's history. Each is brought up to date when it is read, and costs nothing before."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from operator import attrgetter, index
from typing import Any, overload

from ..families import Language
from ..strings import String
from .code_set import CodeSet
from .state import GeneratorState


class Reveals(Sequence[String]):
    """The reveals through the current round, in order and with repetitions. `in` takes constant time."""

    def __init__(self, state: GeneratorState) -> None:
        self._state = state
        self._code_set, self._added_count = CodeSet(), 0

    def __len__(self) -> int:
        return self._state.round

    @overload
    def __getitem__(self, key: int) -> String: ...

    @overload
    def __getitem__(self, key: slice) -> list[String]: ...

    def __getitem__(self, key: int | slice) -> String | list[String]:
        if isinstance(key, slice):
            return [self[i] for i in range(len(self))[key]]
        if not -len(self) <= (key := index(key)) < len(self):
            raise IndexError(f"turn.reveals has {len(self):,} strings, got index {key}")
        start = key % len(self)
        return self._state.decode(self._state.reveal_log.get_codes(start, start + 1)[0])

    def __iter__(self) -> Iterator[String]:
        return map(self._state.decode, self._state.reveal_log.get_codes(0, len(self)))

    def __contains__(self, string: Any) -> bool:
        self._code_set.add_codes(self._state.reveal_log.get_codes(self._added_count, len(self)))
        self._added_count = len(self)
        return self._state.contains_string(self._code_set, string)

    def __repr__(self) -> str:
        strings = ", ".join(map(repr, self[-8:]))
        return f"[{'…, ' if len(self) > 8 else ''}{strings}]"


class ConsistentLanguages:
    """The languages that contain every reveal. A refuted position is never tested again."""

    def __init__(self, state: GeneratorState) -> None:
        self._state, self._sample = state, state.family.create_sample()
        self._languages: list[Language] = []
        self._added_count, self._next_position = 0, 1

    def get_languages(self, scope: int) -> tuple[Language, ...]:
        state, sample = self._state, self._sample
        if self._added_count < state.round:
            sample.add_codes(state.reveal_log.get_codes(self._added_count, state.round).tolist())
            self._added_count = state.round
            self._languages = [item for item in self._languages if sample.is_consistent(item.position)]
        scope = min(scope, state.family.size or scope)
        while (position := sample.find_next_candidate(self._next_position)) <= scope:
            if sample.is_consistent(position):
                self._languages.append(state.family[position].public)
            self._next_position = position + 1
        self._next_position = position
        return tuple(self._languages[: bisect_right(self._languages, scope, key=attrgetter("position"))])
