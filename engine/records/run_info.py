"""The properties of a run that do not depend on the round, and the remarks that qualify its gauges."""

from dataclasses import dataclass

from .chunk import Chunk
from .ending import Ending
from .state_keys import CANDIDATES, DELTA

TARGET_NOT_A_CANDIDATE = "K was never among SBG's candidates in this run"


@dataclass(frozen=True)
class RunInfo:
    target: str
    target_position: int | None
    """The position of K in the family, or None if it is unknown."""
    caveat: str
    ending: Ending | None
    rescored: bool = False
    strayed: int | None = None
    file_status: str = ""
    """The reason that a trace has no `ending`."""

    @property
    def complete(self) -> bool:
        return self.ending is not None and self.ending.kind == "finished"

    @property
    def status(self) -> str:
        """The reason that the run is incomplete, or an empty string."""
        return "" if self.complete else str(self.ending or self.file_status)

    def build_remarks(self, candidate_count: int | None) -> list[str]:
        """Return the remarks for a round in which SBG has `candidate_count` candidates (None without SBG)."""
        remarks = [self.status, self.caveat]
        if self.rescored:
            outcome = f"leave it in round {self.strayed:,}" if self.strayed else "never leave it"
            remarks.append(f"rescored against K = {self.target}; the reveals {outcome}")
        if candidate_count is not None and self.target_position and candidate_count < self.target_position:
            remarks.append(TARGET_NOT_A_CANDIDATE)
        return [remark for remark in remarks if remark]


def get_candidate_count(chunk: Chunk, t: int) -> int | None:
    """Return the largest C(m) in round `t` among the generator and its black boxes, or None without SBG.

    SBG and its subclasses are identified by reporting both CANDIDATES and DELTA. C(m) is nondecreasing,
    so the result is also the maximum over rounds 1 to `t`.
    """
    counts = [
        count
        for role, annotations in chunk.annotations.items()
        if role != "adversary"
        and type(count := annotations.get_state_value(CANDIDATES, t)) is int
        and annotations.get_state_value(DELTA, t) is not None
    ]
    return max(counts, default=None)
