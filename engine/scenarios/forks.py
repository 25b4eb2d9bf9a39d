"""Derives scenarios that share the history of another scenario up to a round."""

from collections.abc import Mapping
from typing import Any

from ..common.errors import InputError
from .loader import make_scenario
from .schema import Fork, Scenario
from .typed_moves import truncate_moves


def fork(
    scenario: Scenario,
    round: int,
    *,
    adversary: str | Mapping[str, Any] | type | None = None,
    seed: int | None = None,
) -> Scenario:
    """Return `scenario` with `adversary`, `seed` or both replaced from `round` on. Drop later forks."""
    if adversary is None and seed is None:
        raise InputError("a fork requires an adversary or a seed, got neither")
    # `make_scenario` validates and normalizes the arguments like the keys of a scenario file.
    fork_table = {"round": round, "seed": seed} | ({"adversary": adversary} if adversary else {})
    (new_fork,) = make_scenario(scenario.replace(forks=()), {"forks": [fork_table]}).forks
    for existing in scenario.forks:
        if existing.round == new_fork.round:
            merged_seed = existing.seed if seed is None else new_fork.seed
            new_fork = Fork(new_fork.round, new_fork.adversary or existing.adversary, merged_seed)
    earlier_forks = [existing for existing in scenario.forks if existing.round < new_fork.round]
    return scenario.replace(
        forks=(*earlier_forks, new_fork),
        rounds=max(scenario.rounds, new_fork.round),
        # An interactive generator's later outputs responded to reveals that the fork replaces.
        generator=truncate_moves(scenario.generator, new_fork.round - 1),
    )
