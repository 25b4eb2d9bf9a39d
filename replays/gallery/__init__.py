"""The built-in scenarios."""

from pathlib import Path

from timelygen.engine.common.errors import InputError, make_unknown_name_error
from timelygen.engine.scenarios.loader import Overrides, load_scenario
from timelygen.engine.scenarios.schema import Scenario
from timelygen.engine.scenarios.tables import normalize_builtin_name

DIRECTORY = Path(__file__).parent
DEMO_PAIR = ("mode-collapse", "sparse-hallucination")
FEATURED_NAMES = ("sparse-hallucination", "mode-collapse", "first-lesson")


def list_names() -> list[str]:
    """Return the names of the built-in scenarios: `FEATURED_NAMES`, then the others in alphabetical order."""
    stems = {path.stem for path in DIRECTORY.glob("*.toml")}
    return [*FEATURED_NAMES, *sorted(stems.difference(FEATURED_NAMES))]


def find_builtin_file(name: str | Path) -> Path | None:
    """Return the file of the built-in scenario `name`, or None. Case is ignored, and `_` matches `-`."""
    name = normalize_builtin_name(name)
    return DIRECTORY / f"{name}.toml" if name in list_names() else None


def load(name: str | Path, overrides: Overrides | None = None) -> Scenario:
    """Load the built-in scenario or the TOML file `name`, and apply `overrides`.

    A string that is a built-in name never selects a file, which could name plug-ins. To load a file
    with such a name, pass `./name` or a `Path`.
    """
    path = Path(name)
    if find_builtin_file(name) and not (isinstance(name, Path) and path.is_file()):
        return load_builtin(str(name), overrides)
    if path.is_file() or path.suffix:
        return load_scenario(path, overrides)
    if path.is_dir():
        raise InputError(f"cannot read {path}: it is a directory")
    raise make_unknown_name_error("file or gallery scenario", str(name), list_names())


def load_builtin(name: str, overrides: Overrides | None = None) -> Scenario:
    """Load the built-in scenario `name`, and apply `overrides`. Ignore the working directory."""
    if (path := find_builtin_file(name)) is None:
        raise make_unknown_name_error("gallery scenario", name, list_names())
    original = load_scenario(path)
    return (
        _strip_stale_metadata(load_scenario(path, overrides), original, path.stem) if overrides else original
    )


def _strip_stale_metadata(scenario: Scenario, original: Scenario, name: str) -> Scenario:
    """Remove the metadata that `scenario` inherits from `original` and that its overrides invalidate.

    Bookmarks are valid for one seed. The title and the description are valid for any seed.
    """
    game = scenario.strip_metadata().replace(rounds=original.rounds)
    if game == original.strip_metadata():
        return scenario
    replacements: dict[str, object] = {"bookmarks": ()}
    if game.replace(seed=original.seed) != original.strip_metadata():
        replacements |= {"title": f"{name}, changed", "description": ""}
    inherited_keys = [key for key in replacements if getattr(scenario, key) == getattr(original, key)]
    return scenario.replace(**{key: replacements[key] for key in inherited_keys})
