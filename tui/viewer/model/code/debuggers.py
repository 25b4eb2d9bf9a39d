"""The debuggers of the open traces. The engine is imported on first use, which shortens start-up."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ..open_trace import OpenTrace

if TYPE_CHECKING:
    from timelygen.replays.debugging.debugger import Debugger

MAX_DEBUGGERS = 2
"""A screen displays at most two traces. The least recently used debugger is closed first."""


class DebuggerPool:
    def __init__(self) -> None:
        self._debuggers: dict[OpenTrace, Debugger] = {}

    def get_debugger(self, open_trace: OpenTrace) -> Debugger:
        """Return the debugger of `open_trace`. Raise UntrustedCodeError if its plug-ins may not run."""
        from timelygen.replays.debugging.debugger import Debugger

        recording = open_trace.recording
        debugger = self._debuggers.pop(open_trace, None) or Debugger(recording, open_trace.allow_code)
        self._debuggers[open_trace] = debugger
        if debugger.trace is not recording:  # Saving a bookmark or a copy replaces the file.
            debugger.switch_trace(recording, recording.rounds)
        if len(self._debuggers) > MAX_DEBUGGERS:
            self.close_debugger(next(iter(self._debuggers)))
        return debugger

    def transfer_checkpoints(self, original: OpenTrace, variant: OpenTrace, shared_round_count: int) -> None:
        """Move the debugger of `original` to `variant`, if one of its checkpoints recorded `variant`."""
        from timelygen.replays.debugging.connection import ForkedRecorder

        if isinstance(variant.recorder, ForkedRecorder) and original in self._debuggers:
            self._debuggers[variant] = debugger = self._debuggers.pop(original)
            debugger.switch_trace(variant.recording, shared_round_count)
        self.close_debugger(original)

    def close_debugger(self, open_trace: OpenTrace) -> None:
        if debugger := self._debuggers.pop(open_trace, None):
            debugger.close()

    def close(self) -> None:
        for open_trace in list(self._debuggers):
            self.close_debugger(open_trace)
