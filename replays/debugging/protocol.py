"""The messages between the debugger and a replay process: a length prefix, then MessagePack.

Nothing is pickled, so that a plug-in's objects never reach the debugger's process.
"""

import struct
from types import CodeType

import msgspec
from msgspec import Struct

from timelygen.engine.common.errors import InputError

from .results import Evaluation, RoundExecution, WatchSeries

LENGTH_PREFIX = struct.Struct("<Q")
FORK_MESSAGE = LENGTH_PREFIX.pack(0)
"""It carries a socket, on which the child process sends `Started` and then serves requests."""


class Message(Struct, tag=True):
    pass


class Load(Message):
    """Construct the game of the trace at `path`."""

    path: bytes


class SwitchTrace(Load):
    """Continue as the trace at `path`, which has the same history. Before round 1, this equals `Load`."""


class Advance(Message):
    """Play one chunk, which ends with round `last` or after `max_seconds`."""

    last: int
    max_seconds: float


class TraceRound(Message):
    """Trace the next round. Record its first lines, and those from event index `tail_start` on."""

    tail_start: int = 0
    use_repr: bool = False


class Evaluate(Message):
    """Evaluate `expression` before the line `event_index` of the next round, which must be line `line`."""

    expression: str
    event_index: int
    line: int
    is_full: bool


class Watch(Message):
    """Play one chunk up to round `last`, and evaluate `expression` after each step."""

    expression: str
    last: int


class Record(Message):
    """Continue as the JSON scenario `table` and record it to `path`. After `Done`, act as a recorder.

    It carries the descriptor of the recorder's stall file.
    """

    table: str
    path: bytes


class Started(Message):
    pid: int


class Done(Message):
    round: int
    planned_count: int = 0
    """The number of later reveals that the adversary has already chosen, in a batch."""


class Traced(Message):
    execution: RoundExecution
    digest: int
    """A checksum of the lines and of their variables, formatted without any custom `repr`."""
    has_custom_repr: bool


class Evaluated(Message):
    evaluation: Evaluation


class Watched(Message):
    series: WatchSeries


class Failed(Message):
    message: str
    divergence_round: int | None = None


Request = Load | SwitchTrace | Advance | TraceRound | Evaluate | Watch | Record
Response = Started | Done | Traced | Evaluated | Watched | Failed
REQUEST_DECODER = msgspec.msgpack.Decoder(Request)
RESPONSE_DECODER = msgspec.msgpack.Decoder(Response)


def compile_expression(expression: str) -> CodeType:
    try:
        return compile(expression.strip(), "<expression>", "eval", dont_inherit=True)
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        raise InputError(f"expected a Python expression: {getattr(error, 'msg', error)}") from None


def encode_message(message: Message) -> bytes:
    body = msgspec.msgpack.encode(message)
    return LENGTH_PREFIX.pack(len(body)) + body
