"""`info --view code`: the lines that the generator ran in one round, as text and as JSON."""

from pathlib import Path
from typing import Any

from timelygen.engine.common.text import sanitize_text
from timelygen.replays import Trace
from timelygen.replays.debugging.debugger import Debugger
from timelygen.replays.debugging.results import ExecutedLine, Location, RoundExecution

from ...terminal.progress import show_progress_bar
from ..interrupts import run_interruptible


def _trace_round(trace: Trace, t: int, allow_code: bool) -> RoundExecution:
    with Debugger(trace, allow_code) as debugger, show_progress_bar("replaying", t) as update_progress:
        return run_interruptible(debugger.trace_round(t, update_progress))


def _describe_location(execution: RoundExecution, location: Location) -> dict[str, Any]:
    return {
        "file": location.file,
        "line": location.line,
        "function": location.function.rpartition(".")[2],
        "source": execution.get_source_line(location).strip(),
    }


def build_json_fields(trace: Trace, t: int, allow_code: bool) -> dict[str, Any]:
    """Return the field `lines`."""
    execution = _trace_round(trace, t, allow_code)
    fault, lines = execution.fault, execution.lines
    next_indices = [line.event_index for line in lines[1:]] + [execution.line_count]
    return {
        "lines": [
            _describe_location(execution, line.location)
            | {
                "variables": line.variables,
                "changed": line.changed,
                "stack": [location.function for location in line.stack],
                "chose_output": index == execution.output_line_index,
                "raised": bool(fault and index == fault.line_index),
                "omitted_after": next_indices[index] - line.event_index - 1,
            }
            for index, line in enumerate(lines)
        ]
    }


def _format_location(location: Location) -> str:
    return sanitize_text(f"{Path(location.file).name}  {location.function}")


def _format_source(execution: RoundExecution, location: Location) -> str:
    return f"  {location.line:6}  {execution.get_source_line(location).strip()}"


def _format_variables(variables: dict[str, str]) -> list[str]:
    return [f"{'':12}{name} = {text}" for name, text in variables.items()]


def format_text(trace: Trace, t: int, allow_code: bool) -> str:
    """Show a variable when its name first appears, and whenever its text differs from the last one shown."""
    execution = _trace_round(trace, t, allow_code)
    fault = execution.fault
    rows = [f"Code of round {execution.round:,}. New and changed variables are shown above the next line."]
    labels = {execution.output_line_index: "  ← chose the output"}
    labels |= {fault.line_index: "  ← failed"} if fault else {}
    shown: dict[str, dict[str, str]] = {}
    previous: ExecutedLine | None = None
    for index, line in enumerate(execution.lines):
        if previous and (omitted_count := line.event_index - previous.event_index - 1):
            rows.append(f"  … {omitted_count:,} lines omitted")
        heading = _format_location(line.location)
        if not previous or (heading, line.role) != (_format_location(previous.location), previous.role):
            rows.append(f"  {heading}" + ("" if line.role == "generator" else f"  in the {line.role}"))
        known = shown.setdefault(line.role, {})
        rows += _format_variables(
            {name: text for name, text in line.variables.items() if known.get(name) != text}
        )
        rows.append(_format_source(execution, line.location) + labels.get(index, ""))
        known |= line.variables
        previous = line
    rows.append(execution.describe_omission())
    if fault:
        rows.append(fault.message)
        for frame in fault.traceback:
            rows.append(f"  {_format_location(frame.location)}")
            rows += _format_variables(frame.variables)
            rows.append(_format_source(execution, frame.location))
    return "\n".join(filter(None, rows))
