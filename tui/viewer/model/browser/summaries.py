"""Summaries of traces and scenarios for a list of runs. Reading one runs no plug-in."""

import os
import re
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal

from timelygen.engine.common.errors import InputError
from timelygen.engine.common.text import truncate_text
from timelygen.engine.records.totals import compute_ratio
from timelygen.engine.scenarios.loader import make_scenario
from timelygen.engine.scenarios.parsing import read_toml
from timelygen.engine.scenarios.registry import get_display_name
from timelygen.engine.scenarios.schema import ComponentSpec, Scenario
from timelygen.engine.scenarios.tables import normalize_name
from timelygen.replays.format.encoding import encode_trailer
from timelygen.replays.format.schema import MAGIC
from timelygen.replays.storage.trace import Trace

from ....terminal.formatting import format_ratio
from ..visibility import is_generator_seat_open

MAX_SCANNED_BYTES = 32 << 20
"""A larger trace without an index is not summarized, because that requires reading all of it."""
MAX_SCENARIO_BYTES = 1 << 20
Severity = Literal["normal", "warning", "error"]


@dataclass(frozen=True)
class RunSummary:
    """The table row and the preview of one entry. Its strings are not sanitized."""

    title: str = ""
    description: str = ""
    players: str = ""
    round_count: int | None = None
    """None unless the run has been played. Only a played run has gauges."""
    mu: float | None = None
    hallucination_rate: float | None = None
    status: str = ""
    severity: Severity = "normal"
    is_recording: bool = False
    fields: dict[str, str] = field(default_factory=dict)

    @property
    def short_status(self) -> str:
        """`status` with a symbol for an error, and without the name of a generator's role in a fault."""
        return "! " * (self.severity == "error") + re.sub(
            r"(?<=\d: )the generator failed: ", "", self.status, count=1
        )

    def format_line(self) -> str:
        gauges = f"μ {format_ratio(self.mu):5}  H {format_ratio(self.hallucination_rate):5}"
        return "  ".join(
            filter(None, [gauges, self.players, "" if self.status == "finished" else self.short_status])
        )


def format_option(key: str, value: Any) -> str:
    if isinstance(value, dict) and "kind" in value:
        return f"{key}={format_spec(value)}"
    text = "default" if value is None else str(value).lower() if isinstance(value, bool) else str(value)
    return f"{key}={truncate_text(text, 30)}"


def format_spec(spec: ComponentSpec) -> str:
    """Return the name of `spec` with its options, except for the moves of a script."""
    options = [format_option(key, value) for key, value in spec.items() if key not in ("kind", "strings")]
    return get_display_name(spec.get("kind")) + (f"({', '.join(options)})" if options else "")


def _format_forks(scenario: Scenario) -> str:
    changes = []
    for fork in scenario.forks:
        names = [format_spec(fork.adversary)] if fork.adversary else []
        names += [] if fork.seed is None else [f"seed {fork.seed}"]
        changes.append(f"{' and '.join(names)} from {fork.round:,}")
    return ", ".join(changes)


def summarize_scenario(scenario: Scenario) -> RunSummary:
    fields = {role: format_spec(getattr(scenario, role)) for role in ("generator", "adversary", "family")}
    fields |= {
        "forks": _format_forks(scenario),
        "deadline": f"D(i) = {scenario.deadline}",
        "rounds": f"{scenario.rounds:,}",
        "seed": str(scenario.seed),
        "plug-ins": ", ".join(scenario.list_plugins()),
    }
    opponent = fields["forks"] or get_display_name(scenario.adversary.get("kind"))
    players = f"{fields['generator']}{',' if scenario.forks else ' vs'} {opponent}"
    return RunSummary(scenario.title, scenario.description, players, fields=fields)


def summarize_error(error: Exception, path: Path) -> RunSummary:
    message = str(error).removeprefix(f"cannot read {path}: ").replace(str(path), path.name)
    return RunSummary(status=f"unreadable: {message}", severity="error")


def read_scenario_summary(path: Path) -> RunSummary:
    try:
        if (size := path.stat().st_size) > MAX_SCENARIO_BYTES:
            return RunSummary(status=f"{size / 2**20:,.0f} MiB: too large to preview")
        table = read_toml(path)
        if not {"family", "adversary", "generator"}.intersection(map(normalize_name, table)):
            return RunSummary(status="not a scenario")
        summary = summarize_scenario(make_scenario(_remove_script_files(table), None, path.parent))
    except (InputError, OSError) as error:
        return summarize_error(error, path)
    return replace(summary, status="scenario, not recorded")


def _remove_script_files(value: Any) -> Any:
    """Return `value` without its `file` keys, so that a preview opens no other file, such as a pipe."""
    if isinstance(value, list):
        return list(map(_remove_script_files, value))
    if isinstance(value, dict):
        return {
            key: _remove_script_files(item) for key, item in value.items() if normalize_name(key) != "file"
        }
    return value


def read_trace_summary(path: Path) -> RunSummary:
    try:
        if (size := path.stat().st_size) > MAX_SCANNED_BYTES and _lacks_index(path, size):
            return RunSummary(
                status=f"unfinished, {size / 2**20:,.0f} MiB: enter reads it", severity="warning"
            )
        with Trace(path) as trace:
            return _summarize_trace(trace)
    except (InputError, OSError) as error:
        return summarize_error(error, path)


def _lacks_index(path: Path, size: int) -> bool:
    """Return whether `path` starts as a trace does, and does not end with a trailer."""
    with path.open("rb") as file:
        prefix, suffix = file.read(len(MAGIC)), os.pread(file.fileno(), 64, size - 64)
    return prefix == MAGIC and not suffix.endswith(encode_trailer(int.from_bytes(suffix[-8:], "big")))


def _summarize_trace(trace: Trace) -> RunSummary:
    summary, totals = summarize_scenario(trace.header.scenario), trace.get_totals(trace.rounds)
    status, severity = _describe_outcome(trace)
    is_target_hidden = is_generator_seat_open(trace)
    return replace(
        summary,
        title="" if is_target_hidden else summary.title,
        description="" if is_target_hidden else summary.description,
        round_count=trace.rounds,
        mu=compute_ratio("mu", totals),
        hallucination_rate=compute_ratio("hallucination_rate", totals),
        status=status,
        severity=severity,
        is_recording=trace.is_recording,
        fields={"target": "hidden" if is_target_hidden else trace.header.target}
        | summary.fields
        | {"rounds": f"{trace.rounds:,}", "caveat": trace.header.caveat},
    )


def _describe_outcome(trace: Trace) -> tuple[str, Severity]:
    if trace.corruption or (trace.ending and trace.ending.kind == "fault"):
        return trace.status, "error"
    if trace.status:
        return trace.status, "warning"
    for bookmark in trace.bookmarks:  # A check bookmarks the round of a failure, and opens there.
        if bookmark.round == trace.header.scenario.open_at:
            return f"⚑ round {bookmark.round:,}: {bookmark.note}", "warning"
    return "finished", "normal"
