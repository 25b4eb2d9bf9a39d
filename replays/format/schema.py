"""The constants and record types of the trace format. Field names are the keys in docs/trace-format.md."""

from typing import Annotated, Any, Literal

import msgpack
from msgspec import UNSET, Meta, Struct, UnsetType

from timelygen.engine.common.errors import InputError
from timelygen.engine.records.density import DensitySpan
from timelygen.engine.records.ending import Ending
from timelygen.engine.scenarios.schema import Bookmark, ComponentSpec, RoundNumber, Scenario

FORMAT_VERSION = 2
"""The highest version that this release reads. `select_format_version` chooses the one to write."""
MAGIC = b"\x92" + msgpack.packb("timelygen trace")
"""The start of the first object, which is ["timelygen trace", version]."""
TRACE_SUFFIX = ".tgtrace"
CHECKPOINT_INTERVAL = 1024
"""A chunk stores the running totals at each round that is a multiple of this."""
MAX_RECORD_BYTES = 32 << 20
"""The maximum size in bytes of a record body, and of each of its fields after decompression."""
MAX_CHUNK_ROUNDS = 1 << 17
MIN_CHUNK_BYTES = 256
"""A lower bound on the size of a chunk record, which bounds the chunk count of an index."""
ByteWidth = Literal[1, 2, 4, 8]
Count = Annotated[int, Meta(ge=0, le=2**63 - 1)]


class TraceError(InputError):
    """A file is not a trace, or part of it is corrupt."""

    def __init__(self, message: str, last_valid_round: int = 0) -> None:
        super().__init__(message)
        self.last_valid_round = last_valid_round
        """The last round before the corrupt part, or 0 if there is none or it is unknown."""


class Segment(Struct):
    first: RoundNumber
    adversary: ComponentSpec
    generator: ComponentSpec
    seed: int


class PlayedRules(Struct):
    """The target and deadline of the original game. Rescoring changes only those of the scenario."""

    target: int | str
    deadline: str


class TraceHeader(Struct):
    program: str
    scenario: Scenario
    segments: list[Segment]
    played: PlayedRules
    strings: dict[str, Any]
    target: str
    generator: str
    guarantee: str
    caveat: str = ""
    rescored: bool = False
    target_position: Annotated[int, Meta(ge=1)] | None = None
    timely_density: Annotated[float, Meta(ge=0, le=1)] | None = None

    @property
    def claims_apply(self) -> bool:
        """Whether the scores refer to the game that was played, and the generator's claims cover it."""
        return not (self.caveat or self.rescored)

    def get_claimed_density(self) -> float | None:
        """Return the timely density claimed for this game. Partial enumeration scales it by α."""
        if self.timely_density is None or not self.claims_apply:
            return None
        return self.timely_density * self.scenario.data.alpha

    @property
    def claims_budget(self) -> bool:
        return self.guarantee == "vanishing" and self.claims_apply

    def get_target_position(self) -> int | None:
        """Return `target_position` or, for a trace without that key, `scenario.target` if it is numeric."""
        target = str(self.scenario.target)
        is_numeric = target.strip().isdecimal() and len(target) < 20
        return self.target_position or (int(target) if is_numeric else None)


class PackedIntegers(Struct, array_like=True):
    """Delta-encoded integers from `start`: little-endian, `width` bytes per delta, compressed."""

    count: Count
    start: Annotated[int, Meta(ge=-(2**63), le=2**63 - 1)]
    width: ByteWidth
    data: bytes


class ChunkRecord(Struct):
    first: int
    count: Annotated[int, Meta(ge=1, le=MAX_CHUNK_ROUNDS)]
    totals: list[Count]
    span: DensitySpan
    checkpoints: PackedIntegers
    columns: dict[str, PackedIntegers]
    names: bytes
    table: bytes
    commentary: bytes


class CheckpointRecord(Struct):
    """A projection of ChunkRecord, for decoding only its checkpoints."""

    checkpoints: PackedIntegers


class Index(Struct):
    offsets: PackedIntegers
    totals: PackedIntegers
    spans: bytes
    output_rounds: PackedIntegers
    reveal_rounds: PackedIntegers
    ending: Ending
    bookmarks: list[Bookmark] = []
    strayed: int | None = None
    languages: bytes | UnsetType = UNSET
