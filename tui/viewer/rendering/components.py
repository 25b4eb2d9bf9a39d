"""Describes the players and the family of a run, from the docstrings of the built-in classes."""

import inspect
import re
from collections.abc import Iterator

from timelygen.engine.common.text import sanitize_text
from timelygen.engine.scenarios.registry import ROLES, get_display_name, resolve_class
from timelygen.engine.scenarios.tables import normalize_builtin_name
from timelygen.replays.format.schema import TraceHeader

from ..model.frame import Frame


def describe_components(frame: Frame) -> list[tuple[str, str]]:
    """Return the name and the description of each distinct component. This imports no plug-in."""
    components = dict.fromkeys(item for trace in frame.traces for item in _list_components(trace.header))
    return [
        (sanitize_text(get_display_name(kind), 40), f"{role.title()}. {_describe_kind(role, kind)}")
        for role, kind in components
    ]


def _list_components(header: TraceHeader) -> Iterator[tuple[str, str]]:
    yield "generator", str(header.scenario.generator["kind"])
    for blackbox in re.findall(r"\(([\w-]+)", header.generator):
        if blackbox in ROLES["generator"]:
            yield "generator", blackbox
    for segment in header.segments:
        yield "adversary", str(segment.adversary.get("kind"))
    yield "family", str(header.scenario.family["kind"])


def _describe_kind(role: str, kind: str) -> str:
    name = normalize_builtin_name(kind)
    if name not in ROLES[role]:
        return f"Not built in: {sanitize_text(kind, 200)}"
    paragraphs = (inspect.getdoc(resolve_class(role, name)) or "").split("\n\n")[:2]
    return " ".join(" ".join(paragraphs).split())
