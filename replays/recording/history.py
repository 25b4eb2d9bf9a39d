"""Checks that a variant of a run reproduces the rounds before its fork."""

from collections.abc import Callable
from typing import Any

from timelygen.engine.scenarios.schema import Fork, Scenario
from timelygen.engine.scenarios.typed_moves import truncate_moves

from ..queries.diff import find_chunk_mismatch
from ..storage.trace import Trace

HISTORY_COLUMNS = ("revealed", "output")


def _describe_history(scenario: Scenario, last_round: int) -> dict[str, Any]:
    """Return the part of `scenario` that determines rounds 1 to `last_round`."""
    forks = tuple(
        Fork(
            fork.round,
            fork.adversary and truncate_moves(fork.adversary, last_round + 1 - fork.round),
            fork.seed,
        )
        for fork in scenario.forks
        if fork.round <= last_round
    )
    players = {
        role: truncate_moves(getattr(scenario, role), last_round) for role in ("adversary", "generator")
    }
    return scenario.strip_metadata().replace(forks=forks, open_at=None, **players).to_table()


def can_share_history(original: Trace, variant: Scenario, last_round: int) -> bool:
    """Return whether `variant` differs from `original` only in forks and human moves after `last_round`."""
    return (
        1 <= last_round <= min(original.rounds, variant.rounds)
        and not original.header.rescored
        and _describe_history(original.scenario, last_round) == _describe_history(variant, last_round)
    )


def find_history_change(
    original: Trace, variant: Trace, last_round: int, progress: Callable[[int], None] | None = None
) -> int | None:
    """Return the first round up to `last_round` that `variant` lacks or plays differently from `original`.

    If `variant` is recorded from round 1, an edited or non-deterministic player can change the history.
    """
    for chunk in variant.iter_chunks(1, min(last_round, variant.rounds)):
        if difference := find_chunk_mismatch(chunk, original, HISTORY_COLUMNS):
            return difference.round if difference.round <= last_round else None
        if progress:
            progress(chunk.last_round)
    return variant.rounds + 1 if variant.rounds < last_round else None
