"""The base class of the studies."""

from typing import Any, ClassVar, NamedTuple

import numpy as np

from ..common.errors import InputError, RuleBroken
from ..scenarios.loader import Overrides, make_scenario
from ..scenarios.registry import ROLES
from ..scenarios.tables import normalize_name
from ..sweeps.sweep import Sweep
from ..sweeps.task import Row
from .criteria import Criterion
from .curve import Curve
from .report import CaseResult, ControlResult, Measures, Plot, Report

BLOCKS_FAMILY = {"kind": "blocks"}
TWIN_BLOCKS_FAMILY = {"kind": "blocks", "twin": True}
MIN_SAMPLE_ROUND = 16
"""The measures are sampled at geometrically spaced rounds, from this round to the last."""


class Control(NamedTuple):
    """A generator and a game on which `criterion` must fail, or else the study tests nothing."""

    label: str
    generator: dict[str, Any]
    criterion: Criterion
    case: Overrides
    """The overrides of the study's scenario, which the user's overrides replace."""
    fixed_keys: tuple[str, ...] = ()
    """The keys of `case` that the user's overrides do not replace."""

    def build_settings(self, overrides: Overrides) -> Overrides:
        """Return the settings of this control, with those of `overrides` that do not set the generator."""
        excluded_keys = "generator", *self.fixed_keys
        game_overrides = {
            key: value for key, value in overrides.items() if key.partition(".")[0] not in excluded_keys
        }
        return _apply_overrides(self.case, game_overrides) | {"generator": self.generator}


def make_fixed_control(criterion: Criterion, case: Overrides, position: int = 1) -> Control:
    return Control(f"fixed on {position}", {"kind": "fixed", "position": position}, criterion, case)


def make_builtin_control(kind: str, criterion: Criterion, case: Overrides) -> Control:
    return Control(kind, {"kind": kind}, criterion, case)


def _normalize_key(key: str, value: Any) -> str:
    """Return `key` as the cases spell it. An option keeps its case, since it may be a plug-in's."""
    table, dot, option = key.partition(".")
    if (table := normalize_name(table)) in ROLES and not dot and not isinstance(value, dict):
        return f"{table}.kind"
    return table + dot + option


def _apply_overrides(case: Overrides, overrides: Overrides) -> dict[str, Any]:
    # `overrides` come last, so that a replaced generator drops the options that it does not accept.
    settings = {key: value for key, value in case.items() if key not in overrides} | dict(overrides)
    if "generator.kind" in case and not overrides.keys() & {"generator", "generator.kind"}:
        settings["generator.kind"] = settings.pop("generator.kind")  # the same, if `case` replaces it
    return settings


class Study:
    """`build_sweep` returns the sweep and `build_report` evaluates its rows. `run` calls both."""

    result: ClassVar[str]
    """The name of the result in the paper."""
    claim: ClassVar[str]
    scenario: ClassVar[dict[str, Any]]
    default_seed_count: ClassVar[int] = 4
    fixed_keys: ClassVar[tuple[str, ...]] = ()
    """The scenario keys that define the study and cannot be overridden."""
    samples_per_doubling: ClassVar[int] = 1

    def build_cases(self, round_count: int) -> list[dict[str, Any]]:
        """Return the overrides of `scenario` for each case, for a horizon of `round_count` rounds."""
        raise NotImplementedError

    def build_controls(self, round_count: int) -> list[Control]:
        raise NotImplementedError

    def describe_case(self, curve: Curve) -> dict[str, str]:
        """Return the table cells that identify `curve`, which is a case or a control."""
        raise NotImplementedError

    def measure_case(self, curve: Curve) -> Measures:
        """Return the table cells that `curve` measures, for a case or a control."""
        raise NotImplementedError

    def select_criteria(self, curve: Curve) -> list[Criterion]:
        """Return the criteria of the case `curve`. A study that has none is a measurement."""
        raise NotImplementedError

    def build_plots(self, curves: list[Curve], controls: dict[str, Curve]) -> list[Plot]:
        """Return the plots of the cases `curves` and of `controls`, which is keyed by label."""
        raise NotImplementedError

    def build_sweep(self, overrides: Overrides | None = None, seeds: int | None = None) -> Sweep:
        """Return a sweep over `seeds` seeds, whose points are the cases and then the controls.

        `overrides` apply to every case, and replace a varied key.
        """
        overrides = {_normalize_key(key, value): value for key, value in (overrides or {}).items()}
        for key in overrides:
            if ".".join(map(normalize_name, key.split("."))) in self.fixed_keys:
                raise InputError(
                    f"cannot override {key}, which defines this study: use a sweep for other values"
                )
        base_scenario = make_scenario(
            self.scenario, {key: overrides.pop(key) for key in ("rounds", "seed") if key in overrides}
        )
        if base_scenario.rounds < 1:
            raise InputError(f"a study requires at least one round, got rounds = {base_scenario.rounds}")
        case_settings: list[Overrides] = []
        for case in self.build_cases(base_scenario.rounds):
            if (settings := _apply_overrides(case, overrides)) not in case_settings:
                case_settings.append(settings)
        controls = self.build_controls(base_scenario.rounds)
        return Sweep(
            base_scenario,
            self.default_seed_count if seeds is None else seeds,
            case_settings + [control.build_settings(overrides) for control in controls],
            self.get_sample_rounds(base_scenario.rounds),
        )

    def get_sample_rounds(self, round_count: int) -> list[int]:
        doublings = np.arange(0, np.log2(round_count / MIN_SAMPLE_ROUND), 1 / self.samples_per_doubling)
        return [round_count, *(round(round_count / 2**k) for k in doublings.tolist())]

    def build_report(self, sweep: Sweep, rows: list[Row]) -> Report:
        for row in rows:
            if row["error"]:
                raise RuleBroken(f"a run failed, so there is no verdict: {row['error']}")
        rows_per_case = len(rows) // len(sweep.points)
        curves = [
            Curve(point.settings, point.scenario, rows[index * rows_per_case : (index + 1) * rows_per_case])
            for index, point in enumerate(sweep.points)
        ]
        controls = self.build_controls(sweep.scenario.rounds)
        cases, control_curves = curves[: -len(controls)], curves[-len(controls) :]
        curves_by_label = dict(zip((control.label for control in controls), control_curves, strict=True))
        return Report(
            list(map(self._evaluate_case, cases)),
            list(map(self._evaluate_control, controls, control_curves)),
            self.build_plots(cases, curves_by_label),
        )

    def _evaluate_case(self, curve: Curve) -> CaseResult:
        results = {description: check(curve) for description, check in self.select_criteria(curve)}
        return CaseResult(self.describe_case(curve), self.measure_case(curve), results)

    def _evaluate_control(self, control: Control, curve: Curve) -> ControlResult:
        description, check = control.criterion
        return ControlResult(
            control.label, self.describe_case(curve), self.measure_case(curve), description, check(curve)
        )

    def run(
        self, overrides: Overrides | None = None, seeds: int | None = None, **worker_options: Any
    ) -> Report:
        """Play and evaluate the study. `worker_options` is `jobs` or `scheduler`, as for `Sweep.play`."""
        sweep = self.build_sweep(overrides, seeds)
        return self.build_report(sweep, sweep.play(**worker_options))
