"""Resolves families and players by name, and constructs them from their options."""

import inspect
import sys
from collections.abc import Mapping
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, NamedTuple

import msgspec

from ..common.errors import InputError, make_unknown_name_error
from ..plugins.importer import load_plugin
from ..plugins.user_code import register_user_package
from .schema import ComponentSpec, format_kind, is_plugin
from .serialization import copy_plugin_option
from .tables import normalize_builtin_name


class Entry(NamedTuple):
    """A built-in class. With the defaults, it is treated exactly as a plug-in is.

    Paths are relative to `timelygen.engine`, and are imported only when a game needs them. The flags
    belong to the entry and not to the class, so that a user's subclass does not inherit them.
    """

    class_path: str
    batch_path: str = ""
    """For a generator: the BatchPlayer that plays it when the reveals are known in advance."""
    plans_reveals: bool = False
    """For a BatchAdversary: `plan_reveals` replaces `step`, and its reveals are not validated."""
    is_interactive: bool = False
    """For a player: the user types its moves."""
    is_vectorized: bool = False
    """For a family: it ranks arrays of codes, and ranking never raises."""


FOCUSED_BATCH = "generators.batching.stable_focus:play_focused_batch"
GCG_BATCH = "generators.batching.stable_focus:play_gcg_batch"
PROBING_BATCH = "generators.batching.stable_focus:play_probing_batch"
THRESHOLD_BATCH = "generators.batching.stable_focus:play_threshold_batch"

FAMILIES = {
    "multiples": Entry("families.arithmetic:Multiples", is_vectorized=True),
    "tails": Entry("families.arithmetic:Tails", is_vectorized=True),
    "progressions": Entry("families.arithmetic:Progressions", is_vectorized=True),
    "punctured": Entry("families.punctured:Punctured", is_vectorized=True),
    "blocks": Entry("families.chains:Blocks", is_vectorized=True),
    "markers": Entry("families.chains:Markers", is_vectorized=True),
    "sets": Entry("families.sets.family:SetFamily", is_vectorized=True),
    "regex": Entry("families.regular.family:RegexFamily", is_vectorized=True),
}
ADVERSARIES = {
    "ordered": Entry("adversaries.enumerating:Ordered", plans_reveals=True),
    "greedy": Entry("adversaries.enumerating:Greedy", plans_reveals=True),
    "shuffled": Entry("adversaries.enumerating:Shuffled", plans_reveals=True),
    "repeating": Entry("adversaries.enumerating:Repeating", plans_reveals=True),
    "reversed": Entry("adversaries.enumerating:Reversed", plans_reveals=True),
    "staged": Entry("adversaries.language_stages:Staged", plans_reveals=True),
    "script": Entry("adversaries.scripted:Script", plans_reveals=True),
    "chain": Entry("adversaries.staged:Chain", plans_reveals=True),
    "starving": Entry("adversaries.staged:Starving", plans_reveals=True),
    "person": Entry("adversaries.scripted:HumanAdversary", plans_reveals=True, is_interactive=True),
}
GENERATORS = {
    "km": Entry("generators.km:KM", FOCUSED_BATCH),
    "accurate": Entry("generators.km:Accurate", FOCUSED_BATCH),
    "patient": Entry("generators.patient:Patient", FOCUSED_BATCH),
    "patient-partial": Entry("generators.patient:PatientPartial", FOCUSED_BATCH),
    "patient-noisy": Entry("generators.patient:PatientNoisy", FOCUSED_BATCH),
    "gcg": Entry("generators.gcg:GCG", GCG_BATCH),
    "gcg-printed": Entry("generators.gcg:PrintedGCG", GCG_BATCH),
    "sbg": Entry("generators.sbg:SBG", "generators.batching.speculation:play_sbg_batch"),
    "intersection": Entry("generators.intersecting.intersection:Intersection", FOCUSED_BATCH),
    "threshold": Entry("generators.intersecting.threshold:Threshold", THRESHOLD_BATCH),
    "km-membership": Entry("generators.km_membership:KMMembership"),
    "fixed": Entry("generators.fixed:Fixed", "players.batch:step_batch"),
    "probing": Entry("generators.intersecting.probing:Probing", PROBING_BATCH),
    "person": Entry("generators.human:HumanGenerator", is_interactive=True),
}
ROLES = {"family": FAMILIES, "adversary": ADVERSARIES, "generator": GENERATORS}
BASE_CLASS_PATHS = {
    "family": "families:Family",
    "adversary": "players.base:Adversary",
    "generator": "players.base:Generator",
}
PLUGIN_ENTRY = Entry("")


def import_engine_object(path: str) -> Any:
    return resolve_name(f"timelygen.engine.{path}")


def get_entry(role: str, kind: object) -> Entry:
    """Return the registry entry of `kind`, or one with the default flags if `kind` is a plug-in."""
    if is_plugin(kind):
        return PLUGIN_ENTRY
    name = normalize_builtin_name(kind)
    if name.endswith(".py"):
        raise InputError(f"{role} {kind!r} lacks a class name: expected {kind}:Name")
    if name not in ROLES[role]:
        raise make_unknown_name_error(role, name, ROLES[role])
    return ROLES[role][name]


def is_interactive(kind: object) -> bool:
    """Return whether `kind` names a player whose moves the user types."""
    return any(entries.get(str(kind), PLUGIN_ENTRY).is_interactive for entries in ROLES.values())


def get_display_name(kind: object) -> str:
    """Return a built-in `kind` itself, and the class name of a plug-in."""
    return format_kind(kind).rpartition(":")[2].rpartition(".")[2]


def resolve_class(role: str, kind: Any, directory: str | Path = ".") -> type:
    """Return the class for `kind`: a built-in name, `file.py:Name`, `package.module:Name` or a class."""
    if not is_plugin(kind):
        cls: type = import_engine_object(get_entry(role, kind).class_path)
        return cls
    cls = kind if isinstance(kind, type) else load_plugin(kind, Path(directory))
    base = import_engine_object(BASE_CLASS_PATHS[role])
    if not (isinstance(cls, type) and issubclass(cls, base)):
        raise InputError(f"{format_kind(kind)} is not a subclass of timelygen.engine.{base.__name__}")
    register_user_package(cls.__module__)
    return cls


def get_option_parameters(cls: type) -> Mapping[str, inspect.Parameter]:
    """Return the parameters of `cls.__init__` after `self`."""
    initializer = cls.__init__  # type: ignore[misc]
    if initializer is object.__init__:
        return {}
    if sys.version_info >= (3, 14):  # a deferred annotation may name something that is never defined
        from annotationlib import Format

        signature = inspect.signature(initializer, annotation_format=Format.FORWARDREF)
    else:
        signature = inspect.signature(initializer)
    return dict(list(signature.parameters.items())[1:])


def build_component(role: str, spec: ComponentSpec, directory: str | Path) -> Any:
    """Return an instance of `spec["kind"]`, with the other keys of `spec` as keyword arguments."""
    options = dict(spec)
    kind = options.pop("kind")
    cls, name = resolve_class(role, kind, directory), format_kind(kind)
    parameters = get_option_parameters(cls)
    accepts_any_key = any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters.values())
    for key, value in options.items():
        if key not in parameters and not accepts_any_key:
            raise make_unknown_name_error(
                f"option of {name}", key, [*parameters, "twin"] if role == "family" else parameters
            )
        if not is_plugin(kind):
            options[key] = _convert_option(value, parameters[key].annotation, f"{role}.{key}")
        else:
            options[key] = copy_plugin_option(value, f"{role}.{key}")
    for key, parameter in parameters.items():
        is_variadic = parameter.kind in (parameter.VAR_KEYWORD, parameter.VAR_POSITIONAL)
        if parameter.default is parameter.empty and not is_variadic and key not in options:
            raise InputError(f"{role} {name} requires the option {key!r}")
    return cls(**options)


def _convert_option(value: Any, annotation: Any, key: str) -> Any:
    choices = [choice for choice in getattr(annotation, "__args__", ()) if isinstance(choice, str)]
    if choices and isinstance(value, str):
        if value.lower() not in choices:
            raise make_unknown_name_error(key, value, choices)
        return value.lower()
    try:
        return msgspec.convert(value, annotation, strict=annotation is not int)
    except msgspec.ValidationError as error:
        raise InputError(f"{key}: {str(error).replace('`', '')}") from None
