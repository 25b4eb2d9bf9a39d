"""The blocking version of `record`."""

from collections.abc import Callable
from pathlib import Path

from timelygen.engine.game.game import Game
from timelygen.engine.game.synchronous import run_coroutine
from timelygen.engine.records.totals import Totals
from timelygen.engine.scenarios.schema import Scenario

from ..storage.trace import Trace
from .record import record


def record_sync(
    scenario: Scenario | Game,
    path: str | Path,
    *,
    force: bool = False,
    progress: Callable[[Totals], None] | None = None,
) -> Trace:
    """Record `scenario` at `path` and return the open trace. An interrupt leaves a well-formed trace."""
    return run_coroutine(record(scenario, path, force=force, progress=progress))
