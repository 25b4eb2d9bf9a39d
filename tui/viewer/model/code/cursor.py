"""The selected round and line. The round follows the playhead, and can also be the round of a fault."""

from timelygen.replays.debugging.debugger import get_last_debuggable_round

from ..open_trace import OpenTrace
from .listing import RoundListing


class Cursor:
    def __init__(self) -> None:
        self.round = self.index = 0
        self._listing: RoundListing | None = None
        self._playhead_round: int | None = None
        self._has_fault = False
        self._entry: tuple[int, int] | None = None
        """The round that a line step is entering, and the direction of that step."""

    def follow_playhead(self, open_trace: OpenTrace, playhead_round: int) -> None:
        """Select the playhead's round. A jump to the end of a failed run selects the round of the fault."""
        t, recording = min(playhead_round, open_trace.round_count), open_trace.recording
        previous, has_fault = self._playhead_round, get_last_debuggable_round(recording) > recording.rounds
        is_entering = self._entry and min(self._entry[0], open_trace.round_count) == playhead_round
        if (playhead_round != previous and not is_entering) or has_fault != self._has_fault:
            is_at_fault = has_fault and t == recording.rounds and not (previous == t - 1 and self._has_fault)
            self.round, self._entry = t + is_at_fault, None
        self._playhead_round, self._has_fault = playhead_round, has_fault

    def reset_playhead(self) -> None:
        self._playhead_round = self._entry = None

    def enter_round(self, t: int, direction: int = 0) -> None:
        """Select round `t`: its first line if `direction` is 1, its last if -1, and its result if 0."""
        self.round, self._entry = t, (t, direction)

    def set_listing(self, listing: RoundListing) -> None:
        """Select a line of `listing`. If it repeats the previous one, as after a save, the line stays."""
        previous, self._listing = self._listing, listing
        if not previous or (previous.round, len(previous.lines)) != (listing.round, len(listing.lines)):
            direction = self._entry[1] if self._entry and self._entry[0] == listing.round else 0
            self.index = {1: 0, -1: len(listing.lines) - 1, 0: listing.result_index}[direction]
