"""Construction of a trace's header."""

from functools import cache
from importlib.metadata import version
from pathlib import Path

from timelygen.engine.common.text import truncate_text
from timelygen.engine.game.game import Game
from timelygen.engine.scenarios.schema import ComponentSpec, Scenario

from ..format import schema


@cache
def get_release() -> str:
    return f"timelygen {version('timelygen')}"


def append_release_note(message: str, header: schema.TraceHeader) -> str:
    """Return `message`, followed by the release in `header` if that differs from the running one."""
    if header.program == get_release():
        return message
    return f"{message} (recorded by {truncate_text(header.program)}; this is {get_release()})"


def _omit_script(spec: ComponentSpec) -> ComponentSpec:
    return {key: value for key, value in spec.items() if key != "strings"}


def build_segments(scenario: Scenario) -> list[schema.Segment]:
    """Return the players and the seed from round 1 and from each fork on. Scripts are omitted for size."""
    generator = _omit_script(scenario.generator)
    segments = [schema.Segment(1, _omit_script(scenario.adversary), generator, scenario.seed)]
    for fork in sorted(scenario.forks, key=lambda fork: fork.round):
        previous = segments[-1]
        adversary = _omit_script(fork.adversary or previous.adversary)
        seed = previous.seed if fork.seed is None else fork.seed
        segments.append(schema.Segment(fork.round, adversary, generator, seed))
    return segments


def get_timely_density(game: Game) -> float | None:
    density = game.generators.main.generator.timely_density
    return None if density is None else float(density)


def build_header(game: Game, path: Path) -> schema.TraceHeader:
    """Return the header for a trace of `game` that is stored at `path`."""
    scenario, main_generator = game.scenario.to_stored(path.parent), game.generators.main
    return schema.TraceHeader(
        program=get_release(),
        scenario=scenario,
        segments=build_segments(scenario),
        played=schema.PlayedRules(scenario.target, scenario.deadline),
        strings=game.rules.family.codec.get_description(),
        target=str(game.rules.target.name),
        generator=main_generator.name,
        guarantee=str(main_generator.generator.guarantee),
        caveat=game.caveat,
        target_position=game.rules.target.position,
        timely_density=get_timely_density(game),
    )
