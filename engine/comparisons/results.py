"""The statistics of a comparison. A run that did not finish counts as the worst possible run."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from statistics import fmean
from typing import Any, Literal

from ..sweeps.statistics import Estimate
from ..sweeps.task import Row

Status = Literal["played", "refused", "failed"]
MEASURES = ("score", "mu", "hallucination_rate")


def score_run(row: Row) -> dict[str, float]:
    """Return the MEASURES of one run. H is the greater of H and H if K were L^j, and the score is μ − H."""
    if row["error"]:
        mu, rate = 0.0, 1.0
    else:
        mu, rate = row["mu"] or 0.0, max(row["hallucination_rate"], row["stage_hallucination_rate"] or 0.0)
    return {"score": mu - rate, "mu": mu, "hallucination_rate": rate}


class SeedSamples(ABC):
    """A result that has one sample of each of MEASURES for each seed."""

    @abstractmethod
    def list_samples(self, measure: str) -> list[float]: ...

    def estimate_mean(self, measure: str) -> Estimate:
        return Estimate.from_samples(self.list_samples(measure))

    def _encode_estimates(self, key_prefix: str = "") -> dict[str, Any]:
        fields: dict[str, Any] = {}
        for measure in MEASURES:
            mean, margin, _ = self.estimate_mean(measure)
            key = key_prefix + measure
            fields |= {key: mean, f"{key}_margin": None if math.isnan(margin) else margin}
        return fields


@dataclass(frozen=True)
class Pairing(SeedSamples):
    """The runs of one generator in one scenario. `rows` has one row for each seed, in ascending order."""

    scenario: str
    rows: list[Row]
    is_refused: bool

    @property
    def errors(self) -> list[str]:
        return [row["error"] for row in self.rows if row["error"]]

    @property
    def status(self) -> Status:
        return "played" if not self.errors else "refused" if self.is_refused else "failed"

    def list_samples(self, measure: str) -> list[float]:
        return [score_run(row)[measure] for row in self.rows]

    def as_dict(self) -> dict[str, Any]:
        return {
            "name": self.scenario,
            "status": self.status,
            **self._encode_estimates(),
            "error": next(iter(self.errors), None),
            "unfinished_runs": len(self.errors),
        }


@dataclass(frozen=True)
class GeneratorResult(SeedSamples):
    """The runs of one generator. A worst case is the mean over the seeds of the worst scenario."""

    name: str
    pairings: list[Pairing]

    @property
    def worst_mu(self) -> float:
        return min(pairing.estimate_mean("mu").mean for pairing in self.pairings)

    @property
    def worst_hallucination_rate(self) -> float:
        return max(pairing.estimate_mean("hallucination_rate").mean for pairing in self.pairings)

    @property
    def is_complete(self) -> bool:
        return not any(pairing.errors for pairing in self.pairings)

    def list_samples(self, measure: str) -> list[float]:
        """Return the mean of `measure` over the scenarios, for each seed."""
        samples = (pairing.list_samples(measure) for pairing in self.pairings)
        return [fmean(values) for values in zip(*samples, strict=True)]

    def as_dict(self) -> dict[str, Any]:
        return {
            "name": self.name,
            **self._encode_estimates("mean_"),
            "worst_mu": self.worst_mu,
            "worst_hallucination_rate": self.worst_hallucination_rate,
            "complete": self.is_complete,
            "scenarios": [pairing.as_dict() for pairing in self.pairings],
        }


@dataclass(frozen=True)
class Difference(SeedSamples):
    """`first` minus `second`, paired by seed."""

    first: GeneratorResult
    second: GeneratorResult

    def list_samples(self, measure: str) -> list[float]:
        pairs = zip(self.first.list_samples(measure), self.second.list_samples(measure), strict=True)
        return [first - second for first, second in pairs]

    def as_dict(self) -> dict[str, Any]:
        return {"first": self.first.name, "second": self.second.name, **self._encode_estimates()}


def find_pareto_front(points: list[tuple[float, float]]) -> list[tuple[float, float]]:
    """Return the distinct (H, μ) `points` that no other point dominates, in ascending order."""
    front: list[tuple[float, float]] = []
    for rate, mu in sorted(points, key=lambda point: (point[0], -point[1])):
        if not front or mu > front[-1][1]:
            front.append((rate, mu))
    return front
