"""The games of `timelygen check`: every family and adversary, and the paper's attacks.

A correct generator can take about 2^d rounds to descend d links, so each target has a small position.
"""

from collections.abc import Iterable
from typing import Any

from ..common.errors import make_unknown_name_error
from ..scenarios.loader import Overrides, make_scenario
from ..scenarios.schema import Scenario

TWIN_BLOCKS = {"kind": "blocks", "growth": "polynomial", "twin": True}
TWIN_MARKERS = {"kind": "markers", "growth": "polynomial", "twin": True}
WORD_FAMILY = {"kind": "regex", "alphabet": "ab", "languages": ["(a|b)*", "a(a|b)*", "(a|b)*b", "a(a|b)*b"]}
SIGNED_FAMILY = {"kind": "sets", "universe": "integers", "languages": ["Z", "{..-1} | 2Z", "2Z", "4Z"]}
PREFIX_FAMILY = {"kind": "sets", "languages": ["2k", "2k | {2000..}"]}
UNREFUTED_FAMILY = {"kind": "sets", "languages": ["2k"], "language": "2k+1 | {..(8n^3)}"}
"""Position n + 1 survives 4n³ rounds, so even a logarithmic scope contains an unrefuted language."""
DECOY_SCRIPT = {"kind": "script", "strings": list(range(4, 260, 4))}
DECOY_STAGES = {"kind": "staged", "stages": [{"language": 4, "until": 32}, {"language": 6, "until": 64}]}
NOISY_DATA = {"insert": [{"round": 1, "string": 7}]}


def _define_game(description: str, family: Any, target: int, adversary: Any, **keys: Any) -> dict[str, Any]:
    return {"description": description, "family": family, "target": target, "adversary": adversary, **keys}


GAMES = {
    "multiples-ordered": _define_game("Larger languages stay consistent forever.", "multiples", 6, "ordered"),
    "multiples-greedy": _define_game(
        "The adversary takes each first unused string.", "multiples", 4, "greedy"
    ),
    "multiples-decoy": _define_game(
        "The first 64 reveals fit a smaller language.", "multiples", 2, DECOY_SCRIPT
    ),
    "multiples-repeating": _define_game("Every string is revealed twice.", "multiples", 3, "repeating"),
    "multiples-staged": _define_game(
        "Two smaller languages are enumerated first.", "multiples", 2, DECOY_STAGES
    ),
    "tails-greedy": _define_game("No generator exceeds timely density 1/2.", "tails", 1, "greedy"),
    "tails-reversed": _define_game("Each window of reveals descends.", "tails", 4, "reversed"),
    "tails-shuffled": _define_game("The least string of the target comes late.", "tails", 4, "shuffled"),
    "progressions-shuffled": _define_game(
        "Languages overlap without nesting.", "progressions", 5, "shuffled"
    ),
    "progressions-greedy": _define_game(
        "Outputs are withheld for increasingly long.", "progressions", 6, "greedy"
    ),
    "punctured-ordered": _define_game(
        "Infinitely many languages stay consistent.", "punctured", 4, "ordered"
    ),
    "blocks-chain": _define_game(
        "Lemma 1 on Example 1, whose strings grow like 2^t.", {"kind": "blocks", "twin": True}, 1, "chain"
    ),
    "blocks-starving": _define_game(
        "Lemma 1 on Example 1, reacting to the outputs.", TWIN_BLOCKS, 1, "starving"
    ),
    "blocks-level": _define_game("The attack of Lemma 1 stops at L^2, the target.", TWIN_BLOCKS, 5, "chain"),
    "blocks-identity": _define_game(
        "The same at Theorem 4's deadline.", TWIN_BLOCKS, 5, "chain", deadline="i"
    ),
    "markers-chain": _define_game("Lemma 1 on Example 2, in the second copy.", TWIN_MARKERS, 2, "chain"),
    "markers-starving": _define_game(
        "Lemma 1 on Example 2, reacting to the outputs.", TWIN_MARKERS, 1, "starving"
    ),
    "markers-greedy": _define_game("A sparse level of Example 2 is the target.", TWIN_MARKERS, 3, "greedy"),
    "sets-signed": _define_game("The strings are signed integers.", SIGNED_FAMILY, 3, "shuffled"),
    "sets-prefix": _define_game(
        "A wider language agrees with the target on 1,000 strings.", PREFIX_FAMILY, 1, "ordered"
    ),
    "sets-unrefuted": _define_game(
        "Ever later languages stay consistent ever longer, and none is in the target.",
        UNREFUTED_FAMILY,
        1,
        "ordered",
    ),
    "words-ordered": _define_game("The strings are words.", WORD_FAMILY, 4, "ordered"),
    "words-greedy": _define_game(
        "The strings are words, and the adversary reacts.", WORD_FAMILY, 3, "greedy"
    ),
    "partial": _define_game(
        "Half the target is never revealed.", "multiples", 2, "greedy", data={"alpha": 0.5}
    ),
    "noisy": _define_game(
        "The first reveal lies outside the target.", "multiples", 2, "ordered", data=NOISY_DATA
    ),
    "infinite-noise": _define_game(
        "Rounds 1, 4, 9, … reveal strings outside the target.",
        "multiples",
        3,
        "ordered",
        data={"insert_at": "j^2"},
    ),
}
DENSITY_GAMES = ("tails-greedy", "blocks-starving", "markers-starving")
"""The attacks on `timely_density`. K is first, since Algorithm 1 takes very long to try a later position."""
SEARCH_NAME = "search"
SEARCH_BASE = _define_game("A random game, shrunk.", {"kind": "sets", "languages": ["N"]}, 1, "ordered")
"""The search replaces its family, target, adversary and data."""


def build_check_suite(
    generator: str, options: Overrides | None = None, names: Iterable[str] = (), **keys: Any
) -> dict[str, Scenario]:
    """Return the games with a prefix in `names`, by default all. `keys` are scenario keys, such as `seed`.

    The last game, SEARCH_NAME, stands for the search.
    """
    prefixes, tables = tuple(names), GAMES | {SEARCH_NAME: SEARCH_BASE}
    overrides = {f"generator.{key}": value for key, value in (options or {}).items()}
    for prefix in prefixes:
        if not any(name.startswith(prefix) for name in tables):
            raise make_unknown_name_error("game", prefix, tables)
    return {
        name: make_scenario({"title": name, **table, "generator": generator, **keys}, overrides)
        for name, table in tables.items()
        if name.startswith(prefixes or "")
    }
