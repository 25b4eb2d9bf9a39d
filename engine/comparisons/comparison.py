"""The result of a comparison, and its tables."""

from itertools import combinations
from typing import Any, SupportsIndex

from ..common.tables import Table, format_html, format_latex, format_markdown
from ..common.text import format_number, sanitize_text
from ..sweeps.task import Row
from .results import MEASURES, Difference, GeneratorResult, Pairing
from .sweep import DEFAULT_SEED_COUNT, ComparisonSweep, Generators, Scenarios

UNFINISHED_RUN_NOTE = "* A refused or failed run counts as μ = 0 and H = 1."


class Comparison:
    """The statistics of the `rows` that `sweep` produced. `generators` is in the order of the arguments."""

    def __init__(self, sweep: ComparisonSweep, rows: list[Row]) -> None:
        self.rows, self.seeds, self.scenarios = rows, sweep.seeds, sweep.scenarios
        rows_by_run = {(row["game"], row["seed"]): row for row in rows}
        pairings: dict[str, list[Pairing]] = {name: [] for name in sweep.generators}
        for point in sweep.points:
            point_rows = [rows_by_run[point.game, seed] for seed in sweep.seeds]
            pairing = Pairing(point.settings["scenario_name"], point_rows, point.is_refused)
            pairings[point.settings["generator"]].append(pairing)
        self.generators = [GeneratorResult(name, pairings[name]) for name in pairings]
        self.ranking = sorted(self.generators, key=lambda result: -result.estimate_mean("score").mean)
        self.differences = [Difference(*pair) for pair in combinations(self.ranking, 2)]

    @property
    def has_failures(self) -> bool:
        """Whether a run ended with an error other than a refusal."""
        return any(pairing.status == "failed" for result in self.generators for pairing in result.pairings)

    def as_dict(self) -> dict[str, Any]:
        """Return the statistics as JSON-compatible built-in types."""
        return {
            "generators": [result.as_dict() for result in self.generators],
            "ranking": [result.name for result in self.ranking],
            "differences": [difference.as_dict() for difference in self.differences],
            "scenarios": [{"name": name, "rounds": game.rounds} for name, game in self.scenarios.items()],
            "seeds": list(self.seeds),
        }

    def build_tables(self) -> list[Table]:
        ranking_rows = [
            [
                format_label(result),
                str(result.estimate_mean("score")),
                str(result.estimate_mean("mu")),
                format_number(result.worst_mu),
                str(result.estimate_mean("hallucination_rate")),
                format_number(result.worst_hallucination_rate),
            ]
            for result in self.ranking
        ]
        scenario_rows = [
            [name, *(_format_pairing(result.pairings[index]) for result in self.ranking)]
            for index, name in enumerate(self.scenarios)
        ]
        difference_rows = [
            [format_label(difference.first), format_label(difference.second)]
            + [str(difference.estimate_mean(measure)) for measure in MEASURES]
            for difference in self.differences
        ]
        return [
            Table("Ranking", ["generator", "μ − H", "mean μ", "worst μ", "mean H", "worst H"], ranking_rows),
            Table("μ / H by scenario", ["scenario", *map(format_label, self.ranking)], scenario_rows),
            Table("Paired differences, A − B", ["A", "B", "μ − H", "mean μ", "mean H"], difference_rows),
        ]

    def list_notes(self) -> list[str]:
        """Return the method, and the cause of each pairing that did not finish."""
        notes = [
            f"Scenarios: {len(self.scenarios):,}. Paired seeds: {len(self.seeds):,}. "
            "± is a 95% confidence interval over the seeds, where they differ.",
            "H is the greater of H and H if K were L^j. The worst case is the worst scenario's mean.",
        ]
        errors = [
            f"{result.name} in {pairing.scenario}: {pairing.status} "
            f"in {len(pairing.errors):,} of {len(self.seeds):,} runs: {pairing.errors[0]}"
            for result in self.ranking
            for pairing in result.pairings
            if pairing.errors
        ]
        return [*notes, UNFINISHED_RUN_NOTE, *errors] if errors else notes

    def to_markdown(self) -> str:
        return format_markdown(self.build_tables(), self.list_notes())

    def to_latex(self) -> str:
        return format_latex(self.build_tables(), self.list_notes())

    def _repr_html_(self) -> str:
        return format_html(self.build_tables(), self.list_notes())

    def __repr__(self) -> str:
        entries = (
            f"{sanitize_text(format_label(result))}: μ {format_number(result.estimate_mean('mu').mean)}, "
            f"H {format_number(result.estimate_mean('hallucination_rate').mean)}"
            for result in self.ranking
        )
        return f"<Comparison {'; '.join(entries)}>"


def format_label(result: GeneratorResult) -> str:
    """Return the generator's name, with an asterisk if one of its runs did not finish."""
    return result.name + ("" if result.is_complete else " *")


def _format_pairing(pairing: Pairing) -> str:
    if pairing.errors:
        return pairing.status
    return " / ".join(
        format_number(pairing.estimate_mean(name).mean, 2) for name in ("mu", "hallucination_rate")
    )


def compare(
    generators: Generators,
    scenarios: Scenarios | None = None,
    *,
    seeds: SupportsIndex = DEFAULT_SEED_COUNT,
    rounds: SupportsIndex | None = None,
    jobs: SupportsIndex | None = None,
    scheduler: str | None = None,
) -> Comparison:
    """Play a `ComparisonSweep` in `jobs` processes or on `scheduler`, and return its statistics."""
    sweep = ComparisonSweep(generators, scenarios, seeds, rounds)
    return Comparison(sweep, sweep.play(jobs=jobs, scheduler=scheduler))
