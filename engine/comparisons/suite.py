"""The built-in suite of a comparison."""

from typing import Any

from ..scenarios.loader import make_scenario
from ..scenarios.schema import Scenario

ROUND_COUNT = 150_000
TWIN_BLOCKS = {"kind": "blocks", "twin": True}
CHAIN_ATTACK = {"kind": "chain", "ratio": 128}
"""Its third stage ends after ROUND_COUNT, so the run ends late in a stage, where the density is lowest."""

GAMES: dict[str, dict[str, Any]] = {
    "chain": {"family": TWIN_BLOCKS, "adversary": CHAIN_ATTACK},
    "starving": {"family": TWIN_BLOCKS, "adversary": "starving"},
    "far-target": {"family": TWIN_BLOCKS | {"limit_at": 6}, "target": 11, "adversary": CHAIN_ATTACK},
    "greedy": {"family": "multiples", "target": 2, "adversary": "greedy"},
    "shuffled": {"family": "progressions", "target": 3, "adversary": "shuffled"},
}


def build_comparison_suite() -> dict[str, Scenario]:
    """Return the built-in games by name. A comparison replaces their generator."""
    defaults = {"rounds": ROUND_COUNT, "generator": "km"}
    return {name: make_scenario(defaults | table) for name, table in GAMES.items()}
