"""The result of one game of a check."""

from dataclasses import dataclass, field

from ..common.arrays import IntArray, to_int_array
from ..scenarios.schema import Scenario
from ..strings import String
from .guarantees import Outcome

CLAIM_CAUSES = ("hallucination", "density")
"""The causes that refute a claim, rather than break a rule."""


@dataclass
class CheckResult:
    scenario: Scenario
    outcome: Outcome
    reason: str = ""
    round: int | None = None
    """The first round of the evidence against the generator. An inconclusive game may have one."""
    cause: str | None = None
    """For a failure: `start`, `fault`, `killed`, `hallucination`, `density` or `nondeterminism`."""
    has_hung: bool = False
    """Whether loading or a step exceeded the scenario's `timeout`."""
    timed_out: bool = False
    """Whether the game exceeded its time limit."""
    is_undecided: bool = False
    """Whether more rounds could change the outcome."""
    guarantee: str | None = None
    rounds: int = 0
    hallucinations: int = 0
    last_hallucination: int | None = None
    late_count: int = 0
    """The number of late hallucinations, or 0 while a wrong language is unrefuted."""
    regular_late_count: int = 0
    """The part of `late_count` that is neither a speculation nor a substitute."""
    explanation: list[str] = field(default_factory=list)
    mu: float | None = None
    """μ at the scenario's last round, or at the last round played if that is earlier."""
    peers: dict[str, float | None] = field(default_factory=dict)
    """μ of each baseline generator at the same round."""
    outputs: IntArray = field(default_factory=lambda: to_int_array([]), repr=False)
    """The outputs up to that round, encoded for comparison between processes."""
    last_output: String | None = None
    seconds: float = field(default=0, compare=False)
    """The duration of the rounds."""

    @property
    def has_evidence(self) -> bool:
        """Whether the game must be saved."""
        return self.outcome == "fail" or self.round is not None


def create_skipped_result(scenario: Scenario) -> CheckResult:
    return CheckResult(scenario, "skipped", "another game timed out")
