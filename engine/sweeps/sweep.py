"""The runs and the result rows of a sweep."""

import hashlib
import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import closing
from itertools import product
from pathlib import Path
from typing import Any, SupportsIndex

from ..common.errors import InputError
from ..common.text import truncate_text
from ..plugins.importer import unload_plugins
from ..scenarios.loader import Overrides, make_scenario
from ..scenarios.schema import Scenario
from ..workers.pool import count_available_cores
from .execution import execute_runs, read_files
from .grid import expand_grid, format_setting, list_values, parse_integer
from .points import GridPoint, create_points
from .statistics import averages
from .task import MEASURES, Row, Run, RunKey, RunResult


class Sweep:
    """`seeds` runs, with consecutive seeds from `scenario.seed`, for each combination of `grid` values.

    `grid` maps dotted keys to their values, or lists the combinations. Each run produces one row for each
    round in `at`, by default for its last round.
    """

    def __init__(
        self,
        scenario: Scenario,
        seeds: SupportsIndex = 1,
        grid: Mapping[str, Any] | Sequence[Overrides] | None = None,
        at: Iterable[SupportsIndex] = (),
    ) -> None:
        self.scenario = scenario
        self.at = tuple(sorted({parse_integer(t, "at") for t in list_values(at)}))
        if (seed_count := parse_integer(seeds, "seeds")) < 1:
            raise InputError(f"seeds = {seed_count}: expected at least one seed")
        combinations = expand_grid({} if grid is None else grid, seed_count * max(len(self.at), 1))
        self.keys = list(dict.fromkeys(key for settings in combinations for key in settings))
        if "seed" in self.keys:
            raise InputError("'seed' is not a valid grid key: set `seeds` to the number of seeds")
        self.seeds = range(scenario.seed, scenario.seed + seed_count)
        make_scenario(scenario, {"seed": self.seeds[-1]})
        self._working_directory = Path.cwd()
        self.points = create_points(combinations, list(map(self.build_scenario, combinations)))
        self.files = {path: digest for point in self.points for path, digest in point.files.items()}
        self._sources = read_files(path for path in self.files if path.suffix == ".py")
        min_rounds = min(point.scenario.rounds for point in self.points)
        for t in self.at:
            if not 0 <= t <= min_rounds:
                raise InputError(f"at = {t:,} is out of range: the shortest run has {min_rounds:,} rounds")

    @property
    def fingerprint(self) -> str:
        """A short hash that does not depend on the number of seeds."""
        identity = [self.columns, [point.game for point in self.points], self.at, self.seeds.start]
        return hashlib.sha256(json.dumps(identity).encode()).hexdigest()[:6]

    @property
    def key_columns(self) -> list[str]:
        return [f"grid.{key}" if key in MEASURES else key for key in self.keys]

    @property
    def columns(self) -> list[str]:
        return [*self.key_columns, "seed", *MEASURES, "game"]

    def build_scenario(self, settings: Overrides) -> Scenario:
        """Return the scenario of one combination of grid values."""
        return make_scenario(self.scenario, settings)

    def get_sample_rounds(self, point: GridPoint) -> tuple[int, ...]:
        """Return the rounds at which each run of `point` produces a row."""
        return self.at or (point.scenario.rounds,)

    def list_runs(self) -> list[Run]:
        """Return the distinct runs, ordered by seed so that an interrupted sweep covers the grid."""
        distinct_points = {point.game: point for point in self.points}.values()
        return [
            Run(
                point.game,
                seed,
                point.pickled_scenario,
                self.get_sample_rounds(point),
                point.files,
                point.plugin_paths,
                self._working_directory,
            )
            for seed in self.seeds
            for point in distinct_points
        ]

    def build_row(self, point: GridPoint, seed: int, measures: Row) -> Row:
        settings = dict(zip(self.key_columns, map(point.settings.get, self.keys), strict=True))
        return settings | {"seed": seed} | measures | {"game": point.game}

    def build_rows(self, measures_by_run: Mapping[RunKey, list[Row]]) -> list[Row]:
        """Return the rows of the runs in `measures_by_run`, ordered by grid point, seed and round."""
        return [
            self.build_row(point, seed, measures)
            for point, seed in product(self.points, self.seeds)
            for measures in measures_by_run.get((point.game, seed), ())
        ]

    def tabulate_averages(self, rows: Iterable[Row]) -> list[Row]:
        """Return one flat record for each grid point and round of `rows`, as `pandas.DataFrame` accepts.

        It has the grid values, `round`, `run_count`, and each measure's mean and `<measure>_margin`.
        """
        means, records = averages(rows), []
        for point in self.points:
            values = (point.settings.get(key) for key in self.keys)
            labels = [
                value if isinstance(value, int | float | None) else format_setting(value) for value in values
            ]
            for t in self.get_sample_rounds(point):
                if estimates := means.get((point.game, t)):
                    record: Row = dict(zip(self.key_columns, labels, strict=True))
                    record |= {"round": t, "run_count": estimates["settled"].sample_count}
                    for name, estimate in estimates.items():
                        record |= {name: estimate.mean, f"{name}_margin": estimate.margin}
                    records.append(record)
        return records

    def play(
        self,
        *,
        jobs: SupportsIndex | None = None,
        scheduler: str | None = None,
        finished: Mapping[RunKey, RunResult] | None = None,
        on_run: Callable[[Run, RunResult], None] | None = None,
    ) -> list[Row]:
        """Play the runs not in `finished`, in `jobs` processes or on `scheduler`, and return all rows."""
        job_count = resolve_job_count(jobs, scheduler)
        results = dict(finished or {})
        if runs := [run for run in self.list_runs() if run.key not in results]:
            files = {path: digest for result in results.values() for path, digest in result.files.items()}
            unload_plugins()  # Workers inherit `sys.path`, which an earlier game may have extended.
            stream = execute_runs(runs, files | self.files, self._sources, job_count, scheduler)
            with closing(stream):
                for run, result in stream:
                    results[run.key] = result
                    if on_run:
                        on_run(run, result)
        return self.build_rows({key: result.rows for key, result in results.items()})


def resolve_job_count(jobs: SupportsIndex | None, scheduler: str | None) -> int:
    """Validate `jobs` and `scheduler`, and return the number of local processes."""
    if jobs is not None and scheduler is not None:
        raise InputError(f"jobs = {jobs} and scheduler = {truncate_text(scheduler)!r} are mutually exclusive")
    if scheduler is not None and not scheduler.strip():
        raise InputError(f"scheduler = {scheduler!r} is empty: expected an address")
    if (job_count := count_available_cores() if jobs is None else parse_integer(jobs, "jobs")) < 1:
        raise InputError(f"jobs = {job_count}: expected at least one job")
    return job_count
