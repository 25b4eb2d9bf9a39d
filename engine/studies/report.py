"""The results of a study, independent of how they are rendered."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple

from ..sweeps.statistics import Estimate


class Outcome(StrEnum):
    """Ordered from best to worst."""

    AGREES = "agrees"
    TOO_FEW_SEEDS = "too few seeds to tell"
    TOO_SHORT = "too short to tell"
    DISAGREES = "disagrees"
    NO_VERDICT = "no verdict"


def get_worst_outcome(outcomes: Iterable[Outcome]) -> Outcome | None:
    return max(outcomes, key=list(Outcome).index, default=None)


Measures = dict[str, Estimate | str]


class CriterionResult(NamedTuple):
    outcome: Outcome
    reason: str = ""


@dataclass(frozen=True)
class CaseResult:
    """One table row: the parameters of a case, its measurements and the result of each criterion."""

    case: dict[str, str]
    measures: Measures
    criteria: dict[str, CriterionResult]

    @property
    def verdict(self) -> Outcome | None:
        return get_worst_outcome(result.outcome for result in self.criteria.values())


@dataclass(frozen=True)
class ControlResult:
    """The table row of a control, and its result on the one criterion that it must fail."""

    label: str
    case: dict[str, str]
    measures: Measures
    criterion: str
    result: CriterionResult

    @property
    def best_verdict(self) -> Outcome:
        """The best verdict that the study can have, given this control."""
        outcome = self.result.outcome
        return {Outcome.DISAGREES: Outcome.AGREES, Outcome.AGREES: Outcome.NO_VERDICT}.get(outcome, outcome)


@dataclass(frozen=True)
class Series:
    label: str
    x: Sequence[float]
    y: Sequence[float]
    margin: Sequence[float] = ()
    """Half-widths of confidence intervals."""
    is_reference: bool = False
    """True for a bound or a prediction, and false for a measurement."""
    is_control: bool = False


@dataclass(frozen=True)
class Plot:
    title: str
    x_label: str
    y_label: str
    series: list[Series] = field(default_factory=list)
    log_x: bool = True
    log_y: bool = True

    def is_drawable(self, x: float, y: float) -> bool:
        return math.isfinite(x + y) and (x > 0 or not self.log_x) and (y > 0 or not self.log_y)


@dataclass(frozen=True)
class Report:
    case_results: list[CaseResult]
    control_results: list[ControlResult]
    plots: list[Plot]

    @property
    def is_measurement(self) -> bool:
        return not any(case.criteria for case in self.case_results)

    @property
    def has_passing_control(self) -> bool:
        return any(control.result.outcome is Outcome.AGREES for control in self.control_results)

    @property
    def outcomes(self) -> set[Outcome]:
        """The outcome of each criterion in each case, and the best verdict that each control allows."""
        return {
            *(result.outcome for case in self.case_results for result in case.criteria.values()),
            *(control.best_verdict for control in self.control_results),
        }

    @property
    def verdict(self) -> Outcome:
        return (None if self.is_measurement else get_worst_outcome(self.outcomes)) or Outcome.NO_VERDICT
