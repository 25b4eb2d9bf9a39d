"""The scenario: every input that determines a game."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct, field

from ..common.errors import InputError
from ..common.limits import MAX_NESTING_DEPTH, MAX_ROUNDS
from .serialization import INT64_RANGE, decode_option, encode_option

ComponentSpec = dict[str, Any]
"""The `kind` and the options of a family or a player."""
RoundNumber = Annotated[int, Meta(ge=1, le=MAX_ROUNDS)]
Seed = Annotated[int, Meta(ge=0, le=2**63 - 1)]
FORK_SPEC_DEPTH = 3
"""The nesting depth of `forks[i].adversary`. A top-level spec has depth 1."""


class Insert(Struct, frozen=True):
    round: RoundNumber
    string: int | str


class Data(Struct, frozen=True, omit_defaults=True):
    alpha: Annotated[float, Meta(gt=0, le=1)] = 1.0
    omit: tuple[int | str, ...] = ()
    insert: tuple[Insert, ...] = ()
    insert_at: str | None = None
    """A formula in j for the rounds that reveal the least unrevealed string outside the target."""


class Fork(Struct, frozen=True, omit_defaults=True):
    """Replaces the adversary, the seed or both, starting at `round`."""

    round: RoundNumber
    adversary: ComponentSpec | None = None
    seed: Seed | None = None


class Bookmark(Struct, frozen=True, order=True):
    round: Annotated[int, Meta(ge=0, le=MAX_ROUNDS)]
    note: str = ""


class Scenario(Struct, frozen=True, kw_only=True):
    title: str = ""
    description: str = ""
    rounds: Annotated[int, Meta(ge=0, le=MAX_ROUNDS)] = 10_000
    seed: Seed = 0
    deadline: str = "i^2"
    budget: str | None = None
    target: int | str = 1
    timeout: Annotated[float, Meta(gt=0)] = 60.0
    """The timeout of an `async` step, in seconds."""
    family: ComponentSpec
    adversary: ComponentSpec
    generator: ComponentSpec
    data: Data = field(default_factory=Data)
    forks: tuple[Fork, ...] = ()
    bookmarks: tuple[Bookmark, ...] = ()
    open_at: RoundNumber | None = None
    """The viewer's initial round."""
    folder: str = "."
    """The base directory of plug-in paths."""

    def __eq__(self, other: object) -> bool:
        """Compare the options in encoded form, as `==` is not reflexive for NaN and for arrays."""
        return (
            isinstance(other, Scenario)
            and self.to_table() == other.to_table()
            and [spec.get("kind") for spec in self.list_specs()]
            == [spec.get("kind") for spec in other.list_specs()]
        )

    def __ne__(self, other: object) -> bool:  # Struct's `!=` does not call `__eq__`.
        return not self == other

    def replace(self, **changes: Any) -> "Scenario":
        return msgspec.structs.replace(self, **changes)

    def strip_metadata(self) -> "Scenario":
        """Return a copy without the title, description and bookmarks."""
        return self.replace(title="", description="", bookmarks=())

    def to_table(self) -> dict[str, Any]:
        """Return plain data that `make_scenario` reads back. A class as a `kind` becomes `module:Name`."""
        return dict(_convert_field(self._map_specs(_encode_spec)))

    def to_stored(self, directory: Path) -> "Scenario":
        """Return the form that is stored in `directory`, with encoded options and relative plug-in paths.

        Its `folder` is the directory of the first plug-in file, relative to `directory` or to `~`.
        """
        stored = msgspec.convert(self.to_table() | {"folder": "."}, Scenario)
        specs = [spec for spec in stored.list_specs() if is_plugin_file(spec.get("kind"))]
        if not specs:
            return stored
        paths = [Path(os.path.normpath(Path(self.folder).resolve() / spec["kind"])) for spec in specs]
        base_directory, home, directory = paths[0].parent, Path.home().resolve(), directory.resolve()
        for spec, path in zip(specs, paths, strict=True):
            spec["kind"] = os.path.relpath(path, base_directory)
        if base_directory.is_relative_to(home) and not directory.is_relative_to(home):
            return stored.replace(folder=str("~" / base_directory.relative_to(home)))
        return stored.replace(folder=os.path.relpath(base_directory, directory))

    def resolve_stored(self, directory: Path) -> "Scenario":
        """Invert `to_stored` for a scenario that was stored in `directory`."""
        if self.folder.partition("/")[0] == "~":
            base_directory = Path.home().joinpath(*Path(self.folder).parts[1:])
        else:
            base_directory = directory / self.folder
        return self._map_specs(_decode_spec).replace(folder=os.path.normpath(base_directory))

    def list_specs(self) -> list[ComponentSpec]:
        """Return the specs of the family and of every player, including black boxes."""
        specs = [self.family, self.adversary, *(fork.adversary for fork in self.forks if fork.adversary)]
        generator: Any = self.generator
        while generator:
            specs.append(generator if isinstance(generator, dict) else {"kind": generator})
            generator = specs[-1].get("blackbox")
        return specs

    def list_plugins(self) -> list[str]:
        """Return the `kind` of each plug-in that the scenario names."""
        return [format_kind(spec.get("kind")) for spec in self.list_specs() if is_plugin(spec.get("kind"))]

    def get_plugin_paths(self) -> dict[str, Path]:
        """Return the path of the file of each `file.py:Name` kind."""
        kinds = filter(is_plugin_file, self.list_plugins())
        return {kind: Path(self.folder, kind.rpartition(":")[0]) for kind in kinds}

    def _map_specs(self, convert_spec: Callable[[ComponentSpec, str, int], ComponentSpec]) -> "Scenario":
        """Return a copy in which each spec is replaced by `convert_spec(spec, role, depth)`."""
        forks = tuple(
            Fork(fork.round, convert_spec(fork.adversary, "adversary", FORK_SPEC_DEPTH), fork.seed)
            if fork.adversary
            else fork
            for fork in self.forks
        )
        roles = ("family", "adversary", "generator")
        return self.replace(
            forks=forks, **{role: convert_spec(getattr(self, role), role, 1) for role in roles}
        )


def is_plugin(kind: object) -> bool:
    return isinstance(kind, type) or ":" in str(kind)


def is_plugin_file(kind: object) -> bool:
    """Return whether `kind` has the form `file.py:Name`."""
    return ".py:" in str(kind)


def format_kind(kind: object) -> str:
    return f"{kind.__module__}:{kind.__qualname__}" if isinstance(kind, type) else str(kind)


def _encode_spec(spec: ComponentSpec, role: str, depth: int) -> ComponentSpec:
    encoded: ComponentSpec = {}
    for key, value in spec.items():
        if key == "kind" or (key == "blackbox" and isinstance(value, type)):
            encoded[key] = format_kind(value)
        elif key == "blackbox":  # Readers treat any table under this key as a spec, so None is not encoded.
            encoded[key] = _encode_spec(value, role, depth + 1) if isinstance(value, dict) else value
        else:
            encoded[key] = encode_option(value, depth + 1)
    return encoded


def _decode_spec(spec: ComponentSpec, role: str, depth: int) -> ComponentSpec:
    return {
        key: _decode_spec(value, f"{role}.{key}", depth + 1)
        if key == "blackbox" and isinstance(value, dict)
        else decode_option(value, f"{role}.{key}", depth + 1)
        for key, value in spec.items()
    }


def _convert_field(value: Any) -> Any:
    """Return a field as plain data. Specs must be encoded already; a large integer becomes its digits."""
    match value:
        case Struct():
            fields = msgspec.structs.asdict(value).items()
            return {name: _convert_field(entry) for name, entry in fields if entry is not None}
        case list() | tuple() | range():
            return [_convert_field(entry) for entry in value]
        case _ if hasattr(value, "tolist"):
            return _convert_field(value.tolist())
        case int():
            return value if int(value) in INT64_RANGE else str(value)
        case float() | dict():
            return value
    return str(value)


def validate_plain_data(value: Any, key: str, depth: int = 0) -> None:
    """Raise InputError unless `value` has only tables, lists and scalars, within the nesting limit."""
    if depth > MAX_NESTING_DEPTH:
        raise InputError(f"{key} nests more than {MAX_NESTING_DEPTH} levels deep")
    if isinstance(value, dict) and all(type(name) is str for name in value):
        value = list(value.values())
    if not isinstance(value, list):
        raise InputError(
            f"{key}: expected a string, a number, a list or a table with string keys, "
            f"got {type(value).__name__}"
        )
    for entry in value:
        if type(entry) not in (str, int, float, bool, type(None)):
            validate_plain_data(entry, key, depth + 1)
