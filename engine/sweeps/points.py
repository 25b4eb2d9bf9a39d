"""The game of each combination of settings, with its fingerprint and the files that it depends on."""

from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path

from ..common.text import truncate_text
from ..game.faults import StartupError
from ..game.startup import find_startup_error
from ..plugins.file_tracking import FileDigests
from ..plugins.importer import unload_plugins
from ..scenarios.loader import Overrides
from ..scenarios.schema import Scenario
from ..workers.errors import TaskError, WorkerDiedError
from ..workers.pool import WorkerPool, count_available_cores
from .grid import format_setting
from .serialization import compute_game_fingerprint, serialize_scenario
from .task import ProbeResult, probe_scenario


@dataclass(frozen=True)
class GridPoint:
    """One combination of settings."""

    settings: Overrides
    scenario: Scenario
    pickled_scenario: bytes
    """A snapshot, so that later changes to a class in this process do not affect the runs."""
    files: FileDigests
    game: str
    """The fingerprint of `scenario` and `files`."""
    probe: ProbeResult | None
    """The outcome of starting the game in a worker, or None if it has no plug-ins."""

    @property
    def is_refused(self) -> bool:
        """Whether the game is rejected before round 1. A crash at startup is not a refusal."""
        error = self.probe.error if self.probe else find_startup_error(self.scenario)
        return error is not None and not isinstance(error, StartupError)

    @cached_property
    def plugin_paths(self) -> dict[str, Path]:
        return {kind: path.resolve() for kind, path in self.scenario.get_plugin_paths().items()}

    def __str__(self) -> str:
        return ", ".join(
            f"{key}={truncate_text(format_setting(value))}" for key, value in self.settings.items()
        )


def create_points(combinations: list[Overrides], scenarios: list[Scenario]) -> list[GridPoint]:
    """Return a point for each of `combinations`. Raise InputError if none of their games can start."""
    snapshots = [serialize_scenario(scenario) for scenario in scenarios]
    probes = _probe_plugins(
        {index: snapshots[index] for index, scenario in enumerate(scenarios) if scenario.list_plugins()}
    )
    errors = []
    for index, scenario in enumerate(scenarios):
        if not (error := probes[index].error if index in probes else find_startup_error(scenario)):
            break
        errors.append(error)
    else:
        raise errors[0]
    points = []
    for index, (settings, scenario) in enumerate(zip(combinations, scenarios, strict=True)):
        files = probes[index].files if index in probes else {}
        game = compute_game_fingerprint(scenario, files)
        points.append(GridPoint(settings, scenario, snapshots[index], files, game, probes.get(index)))
    return points


def _probe_plugins(snapshots: dict[int, bytes]) -> dict[int, ProbeResult]:
    """Start each pickled scenario of `snapshots` in a worker process, and return the results by key."""
    unload_plugins()
    keys, probes = list(snapshots), {}
    with WorkerPool(count_available_cores(), discard_output=True) as pool:
        for index, result in pool.run_tasks(partial(probe_scenario, snapshots[key]) for key in keys):
            if isinstance(result, TaskError):
                error = StartupError(f"the game could not start: {result}")
                result = ProbeResult(None if isinstance(result, WorkerDiedError) else error)
            probes[keys[index]] = result
    return probes
