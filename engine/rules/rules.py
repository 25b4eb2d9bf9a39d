"""The parts of a game that are independent of the players."""

import inspect

import msgspec

from ..common.errors import InputError
from ..families import CodedFamily, Family
from ..families.levels import ChainDeclaration, DeclaredLevels
from ..families.plugin import PluginFamily
from ..families.twin import TwinFamily, TwinLevels
from ..plugins.importer import unload_plugins
from ..profiles.profile import Profile
from ..scenarios.registry import build_component
from ..scenarios.schema import Scenario, is_plugin
from ..strings.codec import format_value
from ..strings.scalars import unwrap_scalar
from .data_model import DataModel
from .scoring import Scorer, get_max_settled_rank


class Rules:
    """The family, target, profile and data model of `scenario`. The constructor runs a plug-in family."""

    def __init__(self, scenario: Scenario) -> None:
        self.scenario = scenario
        if scenario.list_plugins():
            unload_plugins()  # No module state passes from one game to the next.
        self.profile = Profile(scenario.deadline, scenario.budget, scenario.rounds)
        options = dict(scenario.family)
        if not isinstance(is_twin := unwrap_scalar(options.pop("twin", False)), bool):
            raise InputError(f"family.twin must be true or false, got {format_value(is_twin)}")
        chain_table = None if is_plugin(options["kind"]) else options.pop("chain", None)
        family: Family = build_component("family", options, scenario.folder)
        original = family if isinstance(family, CodedFamily) else PluginFamily(family)
        self.family: CodedFamily = TwinFamily(original) if is_twin else original
        self.data = DataModel(scenario.data, self.family.codec, scenario.rounds)
        max_rank = get_max_settled_rank(scenario.rounds, self.profile.deadline, self.data)
        self.family.rank_limit = original.rank_limit = max(original.rank_limit, max_rank)
        self.target = self.family.find_language(scenario.target)
        self.family.run_spot_checks(self.target.position)
        if declaration := _read_chain_declaration(chain_table, original):
            original.levels = DeclaredLevels(original.__getitem__, declaration)
            if isinstance(self.family, TwinFamily):
                self.family.levels = TwinLevels(self.family, original.levels)

    def create_scorer(self) -> Scorer:
        return Scorer(self.family, self.target, self.profile.deadline, self.data, self.scenario.rounds)


def _read_chain_declaration(table: object, family: CodedFamily) -> ChainDeclaration | None:
    """Return the declaration in `table`, the scenario's `family.chain`, or in a plug-in's `chain`."""
    if table is None:
        # A plug-in may use the name for another purpose, so no property is evaluated.
        table = inspect.getattr_static(family.public, "chain", None)
        if not isinstance(table, ChainDeclaration):
            return None
    if family.levels:
        raise InputError("family.chain does not apply to blocks and markers, which are chains already")
    if family.size:
        raise InputError(f"family.chain requires an infinite family, got one of {family.size:,} languages")
    try:
        return msgspec.convert(table, ChainDeclaration)
    except msgspec.ValidationError as error:
        raise InputError(f"family.chain: {str(error).replace('`', '')}") from None
