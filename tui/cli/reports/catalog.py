"""The output of `timelygen list`."""

import inspect
import shutil
import textwrap
from collections.abc import Iterator
from typing import Literal, get_args, get_origin

from timelygen import engine
from timelygen.engine.common.errors import make_unknown_name_error
from timelygen.engine.scenarios.registry import ROLES, get_option_parameters, resolve_class
from timelygen.engine.scenarios.tables import normalize_builtin_name
from timelygen.replays import gallery

SECTION_ROLES = {"families": "family", "adversaries": "adversary", "generators": "generator"}
GUARANTEE_LABELS = {"consistent": "eventually consistent", "vanishing": "vanishing hallucination"}
LEFT_MARGIN = 24


def format_catalog(name: str | None) -> str:
    """Return the section, registry entry or gallery file `name`, or all sections if it is None."""
    query = name and normalize_builtin_name(name)
    if query and (path := gallery.find_builtin_file(query)):
        return path.read_text(encoding="utf-8")
    sections = []
    if query in (None, "gallery"):
        rows = (_format_row(entry, gallery.load_builtin(entry).title) for entry in gallery.list_names())
        sections.append(["Gallery", *rows])
    for section, role in SECTION_ROLES.items():
        if query in (None, section, role):
            rows = (_format_row(kind, *_describe_entry(role, kind)) for kind in ROLES[role])
            sections.append([section.title(), *rows])
        elif query and query in ROLES[role]:
            sections.append([role.title(), _format_row(query, *_describe_entry(role, query, verbose=True))])
    if not sections:
        kinds = [kind for entries in ROLES.values() for kind in entries]
        raise make_unknown_name_error(
            "name", str(name), ["gallery", *SECTION_ROLES, *gallery.list_names(), *kinds]
        )
    return "\n\n".join(map("\n".join, sections)) + "\n"


def _format_row(name: str, *paragraphs: str) -> str:
    width = max(min(shutil.get_terminal_size().columns, 120) - LEFT_MARGIN, 30)
    lines = [line for text in paragraphs for line in textwrap.wrap(text, width, break_on_hyphens=False)]
    return f"  {name:{LEFT_MARGIN - 3}} " + f"\n{'':{LEFT_MARGIN}}".join(lines)


def _describe_entry(role: str, kind: str, verbose: bool = False) -> Iterator[str]:
    """Yield the docstring, options and guarantee of `kind`. Unless `verbose`, omit the docstring's body."""
    cls = resolve_class(role, kind)
    yield from (inspect.getdoc(cls) or "").split("\n\n")[: None if verbose else 1]
    options = [_format_option(option) for option in get_option_parameters(cls).values()]
    if role == "family" and "alphabet" not in get_option_parameters(cls):
        options.append("twin = false")
    if options:
        yield f"options: {', '.join(options)}"
    if role == "generator" and issubclass(cls, engine.Generator):
        label = GUARANTEE_LABELS.get(cls.guarantee)
        yield f"guarantee: {label}, on {' or '.join(cls.covers)} data" if label else "guarantee: none"


def _format_option(option: inspect.Parameter) -> str:
    """Format the name, default and choices of `option` in TOML syntax."""
    default = option.default
    if default is option.empty:
        return f"{option.name} (required)"
    if default is None:
        return option.name
    choices = get_args(option.annotation) if get_origin(option.annotation) is Literal else ()
    alternatives = " or ".join(f'"{choice}"' for choice in choices if choice != default)
    literal = f'"{default}"' if isinstance(default, str) else str(default).lower()
    return f"{option.name} = {literal}" + (f" (or {alternatives})" if alternatives else "")
