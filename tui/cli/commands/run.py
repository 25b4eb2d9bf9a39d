"""`timelygen run`."""

from __future__ import annotations

import shlex
import signal
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from timelygen.engine.common.errors import InputError
from timelygen.engine.common.text import sanitize_text

from ...terminal.streams import print_error
from ..arguments import Parameter
from ..options import (
    AllowCodeOption,
    ForceOption,
    JsonOption,
    OutputOption,
    RoundsOption,
    SeedOption,
    SettingsOption,
    parse_integer_option,
)

if TYPE_CHECKING:
    from timelygen.replays import Trace


def run_command(
    scenario: Annotated[str | None, Parameter(help="A TOML file, or the name of a gallery scenario.")] = None,
    /,
    *,
    output: OutputOption = None,
    rounds: RoundsOption = None,
    seed: SeedOption = None,
    settings: SettingsOption = None,
    watch: Annotated[bool, Parameter(help="Show the run live in the viewer.")] = False,
    resume: Annotated[
        Path | None,
        Parameter(help="Continue this trace, or extend it to more --rounds, instead of running a scenario."),
    ] = None,
    break_at: Annotated[
        str | None, Parameter(help="Enter pdb just before the generator's step in this round.")
    ] = None,
    as_json: JsonOption = False,
    force: ForceOption = False,
    allow_code: AllowCodeOption = False,
) -> int:
    from timelygen.replays import ReplayMismatchError

    from ..recording_runner import record_named_scenario, resume_trace

    break_round = parse_integer_option(break_at, "--break-at")
    if resume:
        options = {"SCENARIO": scenario, "-o": output, "--seed": seed, "--set": settings, "--watch": watch}
        if conflicts := [name for name, value in options.items() if value]:
            raise InputError(f"--resume cannot be combined with {conflicts[0]}")
        try:
            trace = resume_trace(resume, parse_integer_option(rounds, "--rounds"), break_round, allow_code)
        except ReplayMismatchError as error:
            print_error(str(error))
            return 1
    elif scenario is None:
        raise InputError("expected SCENARIO, as in `timelygen run sparse-hallucination`, or --resume TRACE")
    elif watch and break_round is not None:
        raise InputError("--watch cannot be combined with --break-at: both require the terminal")
    else:
        trace = record_named_scenario(
            scenario,
            settings,
            rounds=rounds,
            seed=seed,
            output=output,
            force=force,
            watch=watch,
            break_round=break_round,
        )
    with trace:
        _print_summary(trace, as_json, scenario)
        return _report_ending(trace)


def _print_summary(trace: Trace, as_json: bool, scenario_name: str | None) -> None:
    from ..reports import overview

    summary = overview.format_json(trace, trace=str(trace.path)) if as_json else overview.format_text(trace)
    print(summary, flush=True)
    print(
        sanitize_text(f"Recorded {trace.path}. {_suggest_next_command(trace, scenario_name)}"),
        file=sys.stderr,
    )


def _suggest_next_command(trace: Trace, scenario_name: str | None) -> str:
    quoted_path = shlex.quote(str(trace.path))
    trace_arguments = f"{quoted_path} --allow-code" if trace.header.scenario.list_plugins() else quoted_path
    if trace.ending is None or trace.ending.kind == "interrupted":
        return f"To continue it: timelygen run --resume {trace_arguments}"
    if trace.ending.kind == "waiting":
        arguments = shlex.quote(scenario_name) if scenario_name else trace_arguments
        return f"To enter the moves: timelygen play {arguments}"
    return f"To watch it: timelygen play {quoted_path}"


def _report_ending(trace: Trace) -> int:
    """Print the error that ended `trace`, if any, and return the exit code."""
    if trace.ending is None:
        print_error(
            f"the recording process exited after round {trace.rounds:,} without finishing {trace.path}"
        )
        return 1
    if trace.ending.kind in ("fault", "limit"):
        print_error(str(trace.ending))
        return 1
    return 128 + signal.SIGINT if trace.ending.kind == "interrupted" else 0
