"""The state that the checks of one trace share."""

from collections.abc import Callable, Iterator

from timelygen.engine.records.chunk import Chunk
from timelygen.engine.scenarios.schema import Scenario

from ..storage.trace import Trace


class VerificationError(Exception):
    """A check failed. `round` is the first invalid round, if the failure has one."""

    def __init__(self, message: str, round_number: int | None = None) -> None:
        super().__init__(message)
        self.round = round_number


class VerificationContext:
    def __init__(self, trace: Trace, report_progress: Callable[[float], None]) -> None:
        self.trace = trace
        self.report_progress = report_progress
        """Receives the completed fraction of the current check."""
        self.readable_round_count = trace.rounds
        self.chunk_first_round: int | None = None
        """The first round of the chunk that the current check is processing."""
        self.unchecked: list[str] = []

    @property
    def played_scenario(self) -> Scenario:
        """The scenario with the target and the deadline from before any rescoring."""
        played = self.trace.header.played
        return self.trace.scenario.replace(target=played.target, deadline=played.deadline)

    @property
    def is_fully_readable(self) -> bool:
        return self.readable_round_count == self.trace.rounds

    def iter_chunks(self) -> Iterator[Chunk]:
        """Yield the readable chunks, and report the progress after each."""
        for chunk in self.trace.iter_chunks(1, self.readable_round_count):
            self.chunk_first_round = chunk.first_round
            yield chunk
            self.report_progress(chunk.last_round / self.readable_round_count)
