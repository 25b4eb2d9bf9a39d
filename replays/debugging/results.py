"""What the debugger returns and raises. All text is free of control characters."""

from bisect import bisect_right

from msgspec import Struct

from timelygen.engine.common.errors import InputError

MAX_LINES = 2000
"""A longer round is recorded as its first and its last `MAX_LINES // 2` lines."""

WatchValue = str | int | float | bool | None


class ReplayError(InputError):
    """A replay process could not start, died or did not respond."""


class DivergenceError(ReplayError):
    """The replay differs from the trace in `round`. Earlier rounds remain available."""

    def __init__(self, round_number: int, cause: str) -> None:
        super().__init__(f"the replay leaves the trace in round {round_number:,}: {cause}")
        self.round, self.cause = round_number, cause


class Location(Struct, frozen=True, array_like=True):
    file: str
    """An absolute path, and a key of `RoundExecution.sources`."""
    line: int
    function: str
    """The qualified name, such as `Narrow.step`."""


class ExecutedLine(Struct):
    """One execution of a source line."""

    event_index: int
    """The number of lines that ran before it in the round, including omitted ones."""
    role: str
    """`generator`, or a black box such as `black box (patient)`."""
    stack: list[Location]
    """The outermost frame first. The last entry is this line."""
    variables: dict[str, str]
    """The locals and `self.*` before the line runs."""
    changed: list[str]
    """The variables whose text differs from that at the previous line of the same call."""
    returned: str | None = None
    """The function's return value, if it returned from this line."""

    @property
    def location(self) -> Location:
        return self.stack[-1]


class TracebackFrame(Struct):
    location: Location
    variables: dict[str, str]
    """The locals and `self.*` after the exception."""


class Fault(Struct):
    message: str
    traceback: list[TracebackFrame]
    """The outermost frame first. It is empty if the engine rejected the value that `step` returned."""
    line_index: int | None
    """The index in `RoundExecution.lines` of the line that raised or that returned the rejected value."""


class RoundExecution(Struct):
    """The lines of the generator and its black boxes that ran in one round."""

    round: int
    lines: list[ExecutedLine]
    sources: dict[str, list[str]]
    """The lines of each file, as the replay loaded it."""
    line_count: int
    """The number of lines that ran. If it exceeds `len(lines)`, `event_index` has a gap."""
    is_count_exact: bool
    """False if tracing stopped at `line_count`, so that the last lines of the round are missing."""
    output_line_index: int | None
    """The index in `lines` of the line that chose the output."""
    fault: Fault | None

    def get_source_line(self, location: Location) -> str:
        return "".join(self.sources[location.file][location.line - 1 : location.line])

    def describe_omission(self) -> str:
        """Return a sentence on the lines that `lines` omits, or "" if it is complete."""
        if not self.is_count_exact:
            return f"At least {self.line_count:,} lines ran; the first {len(self.lines):,} are shown."
        if self.line_count > len(self.lines):
            return (
                f"{self.line_count:,} lines ran; the first and the last {len(self.lines) // 2:,} are shown."
            )
        return ""


class Evaluation(Struct):
    text: str
    """The value, formatted as a variable is, or the exception as `Type: message`."""
    is_error: bool = False


class WatchSeries(Struct):
    """The values of an expression in rounds 1 to `last_round`: `values[i]` holds from `rounds[i]` on."""

    rounds: list[int]
    values: list[WatchValue]
    last_round: int

    def get_value(self, t: int) -> WatchValue:
        """Return the value after round `t`, or None if `t` is outside rounds 1 to `last_round`."""
        return self.values[bisect_right(self.rounds, t) - 1] if 1 <= t <= self.last_round else None
