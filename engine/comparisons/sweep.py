"""The sweep of a comparison: generators × scenarios × seeds."""

import os
from collections.abc import Callable, Iterable, Mapping
from itertools import count
from typing import Any, SupportsIndex

from ..common.errors import InputError
from ..game.faults import wrap_startup_errors
from ..plugins.importer import isolate_plugins
from ..scenarios.loader import Overrides, make_scenario
from ..scenarios.registry import build_component, is_interactive, resolve_class
from ..scenarios.schema import ComponentSpec, Scenario, is_plugin_file
from ..sweeps.grid import format_setting
from ..sweeps.sweep import Sweep
from .suite import build_comparison_suite

GeneratorArgument = str | type | Mapping[str, Any]
Generators = Iterable[GeneratorArgument] | Mapping[str, GeneratorArgument]
Scenarios = Iterable[Scenario] | Mapping[str, Scenario]
DEFAULT_SEED_COUNT = 3


class ComparisonSweep(Sweep):
    """Plays each of `generators` in each of `scenarios`, by default the built-in suite, with the same seeds.

    Either argument may be a mapping whose keys are the names to report. The seeds start at that of the
    first scenario. `rounds` overrides the round count of every scenario.
    """

    def __init__(
        self,
        generators: Generators,
        scenarios: Scenarios | None = None,
        seeds: SupportsIndex = DEFAULT_SEED_COUNT,
        rounds: SupportsIndex | None = None,
    ) -> None:
        arguments = _index_by_name(generators, _format_generator)
        if len(arguments) < 2:
            raise InputError(f"expected at least two generators, got {len(arguments)}")
        self.scenarios = _prepare_scenarios(scenarios, rounds)
        first_scenario = next(iter(self.scenarios.values()))
        self.generators = {name: _load_generator(value) for name, value in arguments.items()}
        grid = {"generator": list(self.generators), "scenario_name": list(self.scenarios)}
        super().__init__(first_scenario, seeds, grid)

    def build_scenario(self, settings: Overrides) -> Scenario:
        scenario = self.scenarios[settings["scenario_name"]]
        generator = _rebase_plugin_paths(self.generators[settings["generator"]], scenario.folder)
        return make_scenario(scenario.replace(generator=generator))


def _index_by_name(values: Any, get_name: Callable[[Any], str]) -> dict[str, Any]:
    """Return the mapping `values`, or key each value by `get_name`, with a numeric suffix for a duplicate."""
    if isinstance(values, Mapping):
        return {str(name): value for name, value in values.items()}
    indexed: dict[str, Any] = {}
    for value in [values] if isinstance(values, str | type | Scenario) else values:
        base_name = get_name(value)
        names = (f"{base_name} ({number})" if number > 1 else base_name for number in count(1))
        indexed[next(name for name in names if name not in indexed)] = value
    return indexed


def _format_generator(value: Any) -> str:
    """Return a name such as `km`, `Mine` or `sbg(boost=2)`."""
    if not isinstance(value, Mapping):
        return value.__name__ if isinstance(value, type) else str(value)
    options = [
        f"{key}={_format_generator(option) if key == 'blackbox' else format_setting(option)}"
        for key, option in value.items()
        if key != "kind"
    ]
    return _format_generator(value.get("kind")) + (f"({', '.join(options)})" if options else "")


def _prepare_scenarios(scenarios: Scenarios | None, rounds: SupportsIndex | None) -> dict[str, Scenario]:
    indexed = _index_by_name(
        build_comparison_suite() if scenarios is None else scenarios,
        lambda scenario: getattr(scenario, "title", "") or "scenario",
    )
    overrides = {} if rounds is None else {"rounds": rounds}
    prepared = {name: make_scenario(scenario, overrides) for name, scenario in indexed.items()}
    if not prepared:
        raise InputError("scenarios is empty: expected at least one scenario")
    for name, scenario in prepared.items():
        if not scenario.rounds:
            raise InputError(f"{name} has rounds = 0: expected at least one round")
    return prepared


def _load_generator(value: GeneratorArgument) -> ComponentSpec:
    """Return the spec of `value`. Raise InputError for a bad kind or option, which is not a refused game."""
    scenario = make_scenario({"family": "multiples", "adversary": "ordered", "generator": value})
    with isolate_plugins(), wrap_startup_errors(scenario):
        for spec in scenario.list_specs()[2:]:  # The generator and its black boxes.
            if is_interactive(spec["kind"]):
                raise InputError(f"cannot compare the interactive generator {spec['kind']!r}")
            resolve_class("generator", spec["kind"])
        build_component("generator", scenario.generator, scenario.folder)
    return scenario.generator


def _rebase_plugin_paths(spec: ComponentSpec, directory: str) -> ComponentSpec:
    """Return `spec` with its paths relative to `directory` instead of the working directory."""
    spec = dict(spec)
    if is_plugin_file(kind := spec["kind"]):
        spec["kind"] = os.path.relpath(kind, directory)
    if isinstance(spec.get("blackbox"), dict):
        spec["blackbox"] = _rebase_plugin_paths(spec["blackbox"], directory)
    return spec
