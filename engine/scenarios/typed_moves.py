"""Appends and removes the moves that a person types, which a scenario stores as the option `strings`."""

from itertools import count, filterfalse

from ..common.errors import InputError
from ..records.ending import Ending
from ..strings import StringCodec
from .insert_rounds import compute_insert_rounds
from .registry import is_interactive
from .schema import ComponentSpec, Fork, Scenario


def append_move(scenario: Scenario, ending: Ending, string: int | str) -> Scenario:
    """Return `scenario` with `string` appended to the moves of the player that `ending` waits for."""
    if ending.kind != "waiting":
        raise InputError(f"expected a run that is waiting for a move, got {ending}")
    if ending.player == "generator":
        return scenario.replace(generator=_pad_moves(scenario.generator, ending.round, string))
    if ending.player != "adversary":
        raise InputError("the generator 'person' cannot be a black box")
    first_round, spec = _get_adversary(scenario, ending.round)
    return _set_adversary(scenario, ending.round, _pad_moves(spec, ending.round + 1 - first_round, string))


def append_moves(scenario: Scenario, ending: Ending, moves: list[str], codec: StringCodec) -> Scenario:
    """Return `scenario` with `moves` appended for `ending.player`, starting at `ending.round`.

    The adversary's moves skip the rounds with an insert. `codec` validates each move.
    """
    if not moves:
        raise InputError(
            f"round {ending.round:,}: expected at least one string (ε is the empty word), got none"
        )
    insert_rounds = (
        compute_insert_rounds(scenario.data, scenario.rounds) if ending.player == "adversary" else ()
    )
    for move, t in zip(moves, filterfalse(insert_rounds.__contains__, count(ending.round)), strict=False):
        codec.encode_scenario_value(move, f"round {t:,}")
        scenario = append_move(scenario, Ending("waiting", t, ending.player), move)
    return scenario


def remove_last_move(scenario: Scenario, ending: Ending) -> tuple[Scenario, int]:
    """Return `scenario` without the last typed move that was played before `ending`, and that move's round.

    The moves that the same player has typed for later rounds are removed too.
    """
    round_count = scenario.rounds if ending.kind == "finished" else ending.round - 1
    reveal_count = round_count + (ending.player == "generator" and ending.revealed is not None)
    insert_rounds = compute_insert_rounds(scenario.data, scenario.rounds)
    for t in range(reveal_count, 0, -1):
        if t <= round_count and is_interactive(scenario.generator["kind"]):
            return scenario.replace(generator=truncate_moves(scenario.generator, t - 1)), t
        first_round, spec = _get_adversary(scenario, t)
        if t not in insert_rounds and is_interactive(spec["kind"]):
            return _set_adversary(scenario, t, truncate_moves(spec, t - first_round)), t
        if t not in insert_rounds and t <= round_count:
            break
    raise InputError("nothing to undo: the last round has no typed move")


def _find_adversary_fork(scenario: Scenario, t: int) -> Fork | None:
    """Return the fork that determines the adversary of round `t`, or None if no fork does."""
    forks = [fork for fork in scenario.forks if fork.adversary and fork.round <= t]
    return max(reversed(forks), key=lambda fork: fork.round, default=None)


def _get_adversary(scenario: Scenario, t: int) -> tuple[int, ComponentSpec]:
    """Return the first round and the spec of the adversary that plays round `t`."""
    active = _find_adversary_fork(scenario, t)
    return (active.round, active.adversary or {}) if active else (1, scenario.adversary)


def _set_adversary(scenario: Scenario, t: int, spec: ComponentSpec) -> Scenario:
    """Return `scenario` with `spec` in place of the adversary that plays round `t`."""
    if not (active := _find_adversary_fork(scenario, t)):
        return scenario.replace(adversary=spec)
    forks = (Fork(fork.round, spec, fork.seed) if fork is active else fork for fork in scenario.forks)
    return scenario.replace(forks=tuple(forks))


def truncate_moves(spec: ComponentSpec, move_count: int) -> ComponentSpec:
    """Return `spec` with only its first `move_count` typed moves. An automatic player is unchanged."""
    if not is_interactive(spec["kind"]):
        return spec
    return spec | {"strings": list(spec.get("strings") or ())[:move_count]}


def _pad_moves(spec: ComponentSpec, length: int, string: int | str) -> ComponentSpec:
    """Pad the `strings` of `spec` to `length` with `string`. Entries for insert rounds are never played."""
    strings = list(spec.get("strings") or ())
    return spec | {"strings": strings + [string] * (length - len(strings))}
