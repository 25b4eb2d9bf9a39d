"""Constructs and starts a game's generator and its black boxes."""

from collections.abc import Mapping
from dataclasses import dataclass
from fractions import Fraction
from functools import partial
from inspect import iscoroutinefunction
from typing import Any, get_args

from ..common.errors import InputError, make_unknown_name_error
from ..common.text import truncate_text
from ..players.annotations import ChunkTextQuota
from ..players.base import DATA_MODELS, Generator, Guarantee
from ..players.batch import BatchPlayer
from ..players.random_stream import RandomStream
from ..players.reveal_log import RevealLog
from ..players.state import GeneratorState
from ..players.turn import BlackBox, GeneratorSpec, Turn
from ..rules.rules import Rules
from ..scenarios.registry import build_component, get_display_name, get_entry, import_engine_object
from ..scenarios.schema import ComponentSpec, Scenario

MAX_BLACKBOXES = 16


def create_player(role: str, spec: ComponentSpec, scenario: Scenario) -> Any:
    player = build_component(role, spec, scenario.folder)
    if iscoroutinefunction(player.start):
        raise InputError(f"{get_display_name(spec['kind'])}.start may not be async: await in step instead")
    return player


def get_seeds_by_round(scenario: Scenario) -> dict[int, int]:
    """Return the seed from each round on. A fork at round 1 also determines the seed of `start`."""
    return {1: scenario.seed} | {fork.round: fork.seed for fork in scenario.forks if fork.seed is not None}


def _validate_guarantee(generator: Generator, name: str) -> None:
    if generator.guarantee not in get_args(Guarantee):
        raise make_unknown_name_error(f"guarantee of {name}", str(generator.guarantee), get_args(Guarantee))
    if isinstance(generator.covers, str) or not set(generator.covers) <= set(DATA_MODELS):
        raise InputError(
            f"{name}.covers must be a tuple of members of {DATA_MODELS}, got {generator.covers!r}"
        )
    density: object = generator.timely_density
    is_number = isinstance(density, int | float | Fraction) and not isinstance(density, bool)
    if density is not None and not (is_number and 0 < (generator.timely_density or 0) <= 1):
        raise InputError(f"{name}.timely_density must be None or a number in (0, 1], got {density!r}")


@dataclass(frozen=True, eq=False)
class ActiveGenerator:
    """A started generator."""

    generator: Generator
    turn: Turn
    state: GeneratorState
    name: str
    """Its display name, followed by those of its black boxes."""
    play_batch: BatchPlayer | None


class GeneratorGroup:
    """The main generator and its black boxes. `members` is in stepping order: black boxes first."""

    def __init__(self, rules: Rules) -> None:
        self._rules, self._seed = rules, get_seeds_by_round(rules.scenario)[1]
        self._states: list[GeneratorState] = []  # in creation order: an owner before its black boxes
        self.quota = ChunkTextQuota()
        self.reveal_log = RevealLog()
        self.members: list[ActiveGenerator] = []
        self.main = self._start_generator(rules.scenario.generator)
        self.supports_batching = all(member.play_batch for member in self.members)

    def _start_generator(self, spec: ComponentSpec) -> ActiveGenerator:
        rules, name = self._rules, get_display_name(spec["kind"])
        generator: Generator = create_player("generator", spec, rules.scenario)
        # Indices follow the stepping order, so that a black box has the random stream that it has alone.
        random_stream = RandomStream(self._seed, 1 + len(self.members))
        state = GeneratorState(
            rules.family, rules.profile, random_stream, self.quota, rules.data.model, self.reveal_log
        )
        turn = Turn(state, partial(self._create_blackbox, state))
        self._states.append(state)
        generator.start(turn)
        _validate_guarantee(generator, name)
        if blackbox_names := [member.name for member in self.members if member.state in state.blackboxes]:
            name += f"({', '.join(blackbox_names)})"
        batch_path = get_entry("generator", spec["kind"]).batch_path
        play_batch = import_engine_object(batch_path) if batch_path else None
        self.members.append(ActiveGenerator(generator, turn, state, name, play_batch))
        return self.members[-1]

    def _create_blackbox(self, owner: GeneratorState, spec: GeneratorSpec) -> BlackBox:
        if len(self._states) > MAX_BLACKBOXES:
            raise InputError(f"a generator may have at most {MAX_BLACKBOXES} black boxes, nested or not")
        table = dict(spec) if isinstance(spec, Mapping) else {"kind": spec}
        if not isinstance(table.get("kind"), str | type):
            raise InputError(
                f"blackbox must be a name, a class or a table with a kind, got {truncate_text(repr(spec))}"
            )
        member = self._start_generator(table)
        owner.blackboxes.append(member.state)
        owner.set_seed(self._seed, 1 + len(self.members))
        return BlackBox(member.generator, member.state, owner)

    def get_states_by_role(self) -> dict[str, GeneratorState]:
        roles = ["generator", "blackbox", *(f"blackbox {index}" for index in range(2, len(self._states)))]
        return dict(zip(roles, self._states, strict=False))

    def describe_role(self, member: ActiveGenerator) -> str:
        """Return the name by which a fault message refers to `member`."""
        index = self._states.index(member.state)
        return f"black box{f' {index}' if index > 1 else ''} ({member.name})" if index else "generator"
