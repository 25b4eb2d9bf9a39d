"""Adversaries that enumerate the target. "Least" means least among the strings that may be shown."""

from itertools import filterfalse, islice

from ..common.arrays import Codes
from ..common.errors import InputError
from ..common.limits import SATURATED
from ..players.batch import BatchAdversary
from ..players.code_set import CodeSet, Cursor
from ..players.state import AdversaryState
from ..players.turn import AdversaryTurn
from ..strings import WordCodec

MAX_WINDOW = 1 << 20
BUFFER_SIZE = 4096


def _validate_window(window: int) -> int:
    if not 1 <= window <= MAX_WINDOW:
        raise InputError(f"adversary.window must be from 1 to {MAX_WINDOW:,}, got {window}")
    return window


def _pop_codes(buffer: list[int], max_count: int) -> list[int]:
    """Remove up to `max_count` codes from the end of `buffer`, and return them, last first."""
    codes = buffer[: -max_count - 1 : -1]
    del buffer[-max_count:]
    return codes


def _find_start_rank(state: AdversaryState) -> int:
    """Return a rank of K below which every string that may be shown has been revealed."""
    if not state.revealed.bitmap:
        return 1
    rank = state.target.get_rank(state.unrevealed_cursors.get_cursor(state.shown).find_first_unused())
    return rank if rank < SATURATED else 1


class Ordered(BatchAdversary):
    """Reveals the least unrevealed string of K."""

    def start(self, turn: AdversaryTurn) -> None:
        super().start(turn)
        # The adversaries of all forks share the cursor, so that none rescans the history.
        self.unrevealed = self.state.unrevealed_cursors.get_cursor(self.state.shown)

    def plan_reveals(self, max_count: int) -> Codes:
        return self.unrevealed.take_unused_codes(max_count)


class Greedy(Ordered):
    """Reveals the least unused string of K, which limits any generator to density 1/2.

    In rounds 2, 4, 8, … it plays as `ordered`, so that every string is eventually revealed.
    """

    def start(self, turn: AdversaryTurn) -> None:
        super().start(turn)
        self.unused = self.state.unused_cursors.get_cursor(self.state.shown)

    def plan_reveals(self, max_count: int) -> Codes:
        return [self.plan_reveal()]

    def plan_reveal(self) -> int:
        t = self.state.round
        return (self.unused if t.bit_count() > 1 or t == 1 else self.unrevealed).find_first_unused()


class Shuffled(BatchAdversary):
    """Reveals K in consecutive windows, each in random order. `window` is their size."""

    def __init__(self, window: int = 64) -> None:
        self.window = _validate_window(window)

    def start(self, turn: AdversaryTurn) -> None:
        super().start(turn)
        self._restart_enumeration()

    def _restart_enumeration(self) -> None:
        state = self.state
        self.random_stream, self.shuffled_count = state.random_stream, 0
        self.remaining_codes = filterfalse(
            state.revealed.bitmap.copy().__contains__, state.shown.iter_codes(_find_start_rank(state))
        )
        self.buffer: list[int] = []  # reversed, so that the next reveal is last

    def _fill_buffer(self) -> None:
        # Later words may exceed the length limit, so only the current window of them is generated.
        has_words = isinstance(self.state.family.codec, WordCodec)
        window_count = 1 if has_words else max(1, BUFFER_SIZE // self.window)
        codes = list(islice(self.remaining_codes, window_count * self.window))
        keys = self.random_stream.generate_uniforms(self.shuffled_count, len(codes))[:, 0]
        permutations = keys.reshape(window_count, -1).argsort(kind="stable").tolist()
        self.buffer = [
            codes[window_index * self.window + offset]
            for window_index, permutation in enumerate(permutations)
            for offset in permutation
        ][::-1]
        self.shuffled_count += len(codes)

    def plan_reveals(self, max_count: int) -> Codes:
        if self.state.random_stream is not self.random_stream:  # a fork has changed the seed
            self._restart_enumeration()
        if not self.buffer:
            self._fill_buffer()
        return _pop_codes(self.buffer, max_count)


class Repeating(Ordered):
    """Reveals each string as `ordered` does, in several consecutive rounds. `times` is their number."""

    def __init__(self, times: int = 2) -> None:
        if times < 1:
            raise InputError(f"adversary.times must be at least 1, got {times}")
        self.times = times

    def start(self, turn: AdversaryTurn) -> None:
        super().start(turn)
        self.code = self.remaining_count = 0

    def plan_reveals(self, max_count: int) -> Codes:
        if not self.remaining_count:
            if string_count := max_count // self.times:
                return [code for code in super().plan_reveals(string_count) for _ in range(self.times)]
            self.code, self.remaining_count = self.unrevealed.find_first_unused(), self.times
        round_count = min(max_count, self.remaining_count)
        self.remaining_count -= round_count
        return [self.code] * round_count


class Reversed(BatchAdversary):
    """Reveals K in consecutive windows, each in descending order. `window` is their size."""

    def __init__(self, window: int = 8) -> None:
        self.window = _validate_window(window)

    def start(self, turn: AdversaryTurn) -> None:
        super().start(turn)
        self.planned = CodeSet()
        self.planned.bitmap |= self.state.revealed.bitmap
        self.unplanned = Cursor(self.planned, self.state.shown, _find_start_rank(self.state))
        self.buffer: list[int] = []  # reversed, so that the next reveal is last

    def plan_reveals(self, max_count: int) -> Codes:
        window = self.window
        while not self.buffer:  # After an incomplete window, the cursor raises LimitReached.
            codes = self.unplanned.take_unused_codes(max(1, max_count // window) * window)
            self.planned.add_codes(codes)
            for stop in reversed(range(window, len(codes) + 1, window)):
                self.buffer += codes[stop - window : stop]
        return _pop_codes(self.buffer, max_count)
