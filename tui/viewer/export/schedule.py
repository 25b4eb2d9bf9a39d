"""Selects the rounds that an export shows."""

from bisect import bisect_right

from timelygen.engine.scenarios.schema import Bookmark

from ..headless import FrameRequest, ScreenSource
from ..model.open_trace import merge_bookmarks
from ..model.playback import Playhead

PAUSE_SECONDS = 2.0
CAPTION_CHARACTERS_PER_SECOND = 40
MAX_UNSAMPLED_ROUNDS = 1000
SAMPLE_SECONDS = 0.125
UNIFORM_SAMPLE_COUNT = 100


def list_bookmarks(source: ScreenSource, first: int, last: int) -> list[Bookmark]:
    bookmarks = merge_bookmarks(source.create_open_traces())
    return [bookmark for bookmark in bookmarks if first <= bookmark.round <= last]


def schedule_playback(
    first: int, last: int, bookmarks: list[Bookmark], frame_seconds: float
) -> list[FrameRequest]:
    """Play rounds `first` to `last` at the viewer's automatic speed, pausing at `bookmarks` and the end."""
    pause_seconds = {last: PAUSE_SECONDS}
    for bookmark in bookmarks:
        reading_seconds = len(bookmark.note) / CAPTION_CHARACTERS_PER_SECOND
        pause_seconds[bookmark.round] = max(pause_seconds.get(bookmark.round, PAUSE_SECONDS), reading_seconds)
    pause_rounds, playhead, requests = sorted(pause_seconds), Playhead(last - first), []
    while (t := first + playhead.round) < last:
        speed, seconds = round(playhead.speed), 0.0
        while first + playhead.round == t:
            playhead.round = playhead.compute_next_round(frame_seconds)
            seconds += frame_seconds
        playhead.round = min(playhead.round, pause_rounds[bisect_right(pause_rounds, t)] - first)
        requests.append(FrameRequest(t, None if t in pause_seconds else speed, pause_seconds.get(t, seconds)))
    return [*requests, FrameRequest(last, None, pause_seconds[last])]


def sample_rounds(first: int, last: int, bookmarks: list[Bookmark]) -> list[int]:
    """Return every round of a short range, or else `bookmarks`, a playback's frames and a uniform sample."""
    if last - max(first, 1) < MAX_UNSAMPLED_ROUNDS:
        return list(range(first, last + 1))
    played = {request.round for request in schedule_playback(first, last, bookmarks, SAMPLE_SECONDS)}
    uniform = {first + (last - first) * step // UNIFORM_SAMPLE_COUNT for step in range(UNIFORM_SAMPLE_COUNT)}
    return sorted(played | uniform)
