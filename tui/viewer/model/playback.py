"""The position, direction and speed of playback."""

import math
from dataclasses import dataclass
from functools import cache

from .open_trace import OpenTrace

FIXED_SPEEDS = [mantissa * 10**exponent for exponent in range(6) for mantissa in (1, 2, 5)] + [10**6]
PLAYBACK_SECONDS = 30
INITIAL_SPEED = 2.0
MAX_LESSON_ROUNDS = 200


@cache
def compute_acceleration(round_count: int) -> float:
    """Return the k for which the speed INITIAL_SPEED + k·t plays `round_count` rounds in PLAYBACK_SECONDS."""
    k = 1.0
    for _ in range(100):
        k = math.log1p(k * round_count / INITIAL_SPEED) / PLAYBACK_SECONDS
    return k


@dataclass
class Playhead:
    planned_rounds: int
    """The length of the run once its recording has ended."""
    round: int = 0
    is_playing: bool = False
    direction: int = 1
    fixed_speed: int | None = None
    is_live: bool = False
    """Whether the playhead follows the last recorded round."""
    _round_fraction: float = 0.0

    @property
    def speed(self) -> float:
        """In rounds per second."""
        return self.fixed_speed or INITIAL_SPEED + compute_acceleration(self.planned_rounds) * self.round

    def change_speed(self, faster: bool) -> None:
        if faster:
            self.fixed_speed = min((s for s in FIXED_SPEEDS if s > self.speed), default=FIXED_SPEEDS[-1])
        else:
            self.fixed_speed = max((s for s in FIXED_SPEEDS if s < self.speed), default=FIXED_SPEEDS[0])

    def compute_next_round(self, elapsed_seconds: float) -> int:
        """Return the round reached after `elapsed_seconds`, carrying the fraction over to the next call."""
        self._round_fraction, round_count = math.modf(self._round_fraction + self.speed * elapsed_seconds)
        return self.round + self.direction * int(round_count)


def is_lesson(traces: list[OpenTrace]) -> bool:
    """Return whether `traces` are short and captioned, so that playback pauses at each bookmark."""
    bookmarks = (b for trace in traces for b in (*trace.bookmarks, *trace.trace.header.scenario.bookmarks))
    is_short = all(trace.planned_rounds <= MAX_LESSON_ROUNDS for trace in traces)
    return is_short and any(bookmark.note for bookmark in bookmarks)


def choose_initial_view(traces: list[OpenTrace], initial_round: int | None = None) -> str:
    """Return "code" if `traces` open at an exception in plug-in code that may run, or else "overview"."""
    ending, allow_code = traces[-1].trace.ending, traces[-1].allow_code
    has_traceback = ending and ending.kind == "fault" and ending.where
    return "code" if has_traceback and allow_code and initial_round is None else "overview"


def create_initial_playhead(
    traces: list[OpenTrace], initial_round: int | None = None, is_live: bool = False
) -> Playhead:
    """Return the playhead with which `traces` open.

    In order of precedence, it is paused at `initial_round`, at a fault or a pending move, or at the
    scenario's `open_at`; it is live if `is_live` or another process is recording; or it is at round 0,
    and playing unless `traces` are a lesson.
    """
    planned_rounds, last_trace = max(open_trace.planned_rounds for open_trace in traces), traces[-1]
    ending = last_trace.trace.ending
    if initial_round is None and ending and ending.kind in ("fault", "waiting"):
        initial_round = last_trace.round_count
    if initial_round is None:
        initial_round = last_trace.trace.header.scenario.open_at
    if initial_round is not None:
        return Playhead(planned_rounds, initial_round)
    is_live |= any(open_trace.is_recording and not open_trace.recorder for open_trace in traces)
    return Playhead(planned_rounds, is_playing=not (is_live or is_lesson(traces)), is_live=is_live)
