"""The summary of a run after any round."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import msgspec
import numpy as np

from ..common.arrays import IntArray
from ..common.tables import Table, format_html
from ..common.text import format_number, sanitize_text
from .chunk import Chunk
from .density import DensityIndex, DensityRange, DensitySpan
from .ending import Ending
from .run_info import RunInfo, get_candidate_count
from .totals import INITIAL_TOTALS, RATIOS, TOTAL_NAMES, Totals, compute_ratio, compute_totals, make_totals


class RoundSnapshot(NamedTuple):
    """The inputs of a Summary that depend on the round."""

    totals: Totals
    density_range: DensityRange | None = None
    candidate_count: int | None = None


@dataclass(frozen=True)
class Summary:
    """The gauges after `round`, and the outcome of the run. An undefined value is None."""

    rounds: int
    complete: bool
    round: int
    epoch: int
    settled: int
    timely: int
    prefix: int
    union: int
    hallucinations: int
    late: int
    speculations: int
    substitutes: int
    stage: int | None
    mu: float | None
    mu_prefix: float | None
    mu_union: float | None
    mu_low: float | None
    mu_high: float | None
    hallucination_rate: float | None
    stage_hallucination_rate: float | None
    target: str
    strayed: int | None
    remarks: list[str] = field(compare=False)
    """Excluded from equality, so that a rescored run equals a direct run with the same results."""
    ending: Ending | None

    @classmethod
    def from_snapshot(cls, snapshot: RoundSnapshot, run_info: RunInfo, round_count: int) -> "Summary":
        totals = snapshot.totals
        mu_low, mu_high = snapshot.density_range or (None, None)
        gauges: dict[str, Any] = {
            name: totals[name] for name in TOTAL_NAMES if name in cls.__dataclass_fields__
        }
        gauges |= {name: compute_ratio(name, totals) for name in RATIOS}
        gauges["stage"] = totals["stage"] or None
        return cls(
            rounds=round_count,
            complete=run_info.complete,
            mu_low=mu_low,
            mu_high=mu_high,
            target=run_info.target,
            strayed=run_info.strayed,
            remarks=run_info.build_remarks(snapshot.candidate_count),
            ending=run_info.ending,
            **gauges,
        )

    def as_dict(self) -> dict[str, Any]:
        """Return the fields as JSON-compatible built-in types."""
        return vars(self) | {"remarks": list(self.remarks), "ending": msgspec.to_builtins(self.ending)}

    def list_gauges(self) -> list[tuple[str, str]]:
        """Return the label and the formatted value of each main gauge that is defined."""
        ratios = {
            "μ": self.mu,
            "low μ": self.mu_low,
            "high μ": self.mu_high,
            "H": self.hallucination_rate,
            f"H if K were L^{self.stage}": self.stage_hallucination_rate,
        }
        return [
            ("round", f"{self.round:,} of {self.rounds:,}"),
            ("target", self.target),
            *((label, format_number(ratio)) for label, ratio in ratios.items() if ratio is not None),
            ("timely ranks", f"{self.timely:,} of {self.settled:,}"),
            ("hallucinations", f"{self.hallucinations:,}"),
            ("speculations", f"{self.speculations:,}"),
        ]

    def __repr__(self) -> str:
        entries = [*(f"{label}: {value}" for label, value in self.list_gauges()), *self.remarks]
        return f"<Summary {sanitize_text('; '.join(entries))}>"

    def _repr_html_(self) -> str:
        return format_html([Table("Summary", (), self.list_gauges())], self.remarks)


class SummaryBuilder:
    """Accumulates the chunks of an unrecorded run, and retains only the data that summaries require.

    A summary is available for each round of the latest chunk, and for each of `sample_rounds` once played.
    """

    def __init__(self, sample_rounds: Iterable[int] = ()) -> None:
        self.totals = self._initial_totals = INITIAL_TOTALS
        self._sample_rounds = tuple(sample_rounds)
        self._snapshots = {0: RoundSnapshot(INITIAL_TOTALS)}
        self._index_rows: list[tuple[int, int, float, float, bool]] = []
        self._credited: list[IntArray] = []

    def add_chunk(self, chunk: Chunk) -> None:
        self._chunk, self._initial_totals = chunk, self.totals
        self.totals = self._compute_totals(chunk.last_round)
        span = DensitySpan.from_chunk(chunk, self._initial_totals)
        self._index_rows.append((self.totals["settled"], self.totals["timely"], *span.to_row()))
        self._credited.append(chunk["credited"])
        for t in self._sample_rounds:
            if chunk.first_round <= t <= chunk.last_round:
                self._snapshots[t] = self._take_snapshot(t)

    def get_summary(self, run_info: RunInfo, t: int | None = None) -> Summary:
        """Return the summary after round `t`, by default the last round added."""
        t = self.totals["round"] if t is None else t
        snapshot = self._snapshots.get(t) or self._take_snapshot(t)
        return Summary.from_snapshot(snapshot, run_info, self.totals["round"])

    def get_sample_summaries(self, run_info: RunInfo) -> list[Summary]:
        """Return the summary after each of the `sample_rounds` that the run reached."""
        return [self.get_summary(run_info, t) for t in self._sample_rounds if t in self._snapshots]

    def _compute_totals(self, t: int) -> Totals:
        return make_totals(compute_totals(self._chunk, self._initial_totals, np.array([t]))[:, 0].tolist())

    def _take_snapshot(self, t: int) -> RoundSnapshot:
        if not self._initial_totals["round"] < t <= self.totals["round"]:
            raise ValueError(f"round {t:,} is neither in the latest chunk nor a played sample round")
        totals, density_range = self._compute_totals(t), None
        if totals["settled"]:
            rows = np.array(self._index_rows)
            settled, timely = rows[:, :2].astype(np.int64).T
            index = DensityIndex(settled, timely, rows[:, 2:], self._credited.__getitem__)
            density_range = index.find_range(len(rows) - 1, totals)
        return RoundSnapshot(totals, density_range, get_candidate_count(self._chunk, t))
