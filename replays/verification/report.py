"""The result of verifying a trace."""

from dataclasses import dataclass
from typing import Literal

from timelygen.engine.common.limits import SATURATED


@dataclass(frozen=True)
class VerificationResult:
    """The outcome of one check. `round` is the first invalid round, if the failure has one."""

    check: str
    outcome: Literal["passed", "failed", "damaged", "skipped"]
    message: str
    round: int | None = None

    def __str__(self) -> str:
        return f"round {self.round:,}: {self.message}" if self.round else self.message


@dataclass(frozen=True)
class Verification:
    findings: list[VerificationResult]
    unchecked: list[str]
    """Descriptions of the parts of the trace that no check covered."""

    @property
    def first_failure(self) -> VerificationResult | None:
        failures = [result for result in self.findings if result.outcome in ("failed", "damaged")]
        return min(failures, key=lambda result: result.round or SATURATED, default=None)

    @property
    def ok(self) -> bool:
        return self.first_failure is None
