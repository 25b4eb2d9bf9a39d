"""Derives interactive variants of a scenario: forks, generator swaps and a human generator."""

import inspect
from typing import Any

from ..common.errors import InputError
from .forks import fork
from .loader import make_scenario
from .registry import ROLES, get_option_parameters, is_interactive, resolve_class
from .schema import ComponentSpec, Scenario, is_plugin
from .tables import copy_spec

HUMAN_KIND = "person"
EXTRA_ROUNDS = 100
"""The number of rounds appended to a scenario that is forked after its last round."""


def list_automatic_players(role: str) -> list[str]:
    """Return the built-in kinds of `role` that require neither an option nor human input."""
    return [
        kind
        for kind in ROLES[role]
        if not is_interactive(kind)
        and all(
            option.default is not option.empty
            for option in get_option_parameters(resolve_class(role, kind)).values()
        )
    ]


def describe_player(role: str, kind: str) -> str:
    """Return the first line of the docstring of the built-in `kind`."""
    return (inspect.getdoc(resolve_class(role, kind)) or "").partition("\n")[0].replace("`", "")


def get_generator_options(spec: ComponentSpec) -> dict[str, Any]:
    """Return the options of `spec`. Defaults are included only for a built-in, as no plug-in is imported."""
    kind = spec["kind"]
    parameters = {} if is_plugin(kind) else get_option_parameters(resolve_class("generator", kind))
    options = {name: parameter.default for name, parameter in parameters.items()} | spec
    return {name: value for name, value in options.items() if name != "kind"}


def fork_scenario(
    scenario: Scenario, t: int, adversary_kind: str | None = None, seed: int | None = None
) -> Scenario:
    """Return a fork of `scenario` at round `t`, extended by `EXTRA_ROUNDS` if `t` is past its end."""
    if t > scenario.rounds:
        scenario = scenario.replace(rounds=scenario.rounds + EXTRA_ROUNDS)
    adversary = None if adversary_kind is None else {"kind": adversary_kind}
    return fork(scenario, t, adversary=adversary, seed=seed)


def assign_human_generator(scenario: Scenario) -> Scenario:
    """Return `scenario` with a human generator, and without forks or a title that could name K."""
    return scenario.strip_metadata().replace(generator={"kind": HUMAN_KIND}, forks=())


def swap_generator(scenario: Scenario, spec: ComponentSpec) -> Scenario:
    """Return the game of `scenario` with the generator `spec` from round 1 on.

    A generator's state depends on its own earlier outputs, so it cannot continue another one's history.
    """
    return make_scenario(scenario.strip_metadata().replace(generator=spec))


def set_options(spec: ComponentSpec, options: dict[str, Any]) -> ComponentSpec:
    """Return `spec` with the dotted keys of `options` set. Unlike an override, it imports no plug-in."""
    for key, value in options.items():
        name, _, nested_key = key.partition(".")
        if nested_key:
            table = copy_spec(spec.get(name)) if name == "blackbox" else spec.get(name, {})
            if not isinstance(table, dict):
                raise InputError(f"cannot set {key}: {name} is not a table; set {name} first")
            value = set_options(table, {nested_key: value})
        spec = spec | {name: value}
    return spec
