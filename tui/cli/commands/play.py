"""`timelygen play`."""

from pathlib import Path
from typing import Annotated

from timelygen.engine.common.errors import InputError

from ...terminal.progress import show_progress_bar
from ..arguments import Parameter
from ..options import (
    AllowCodeOption,
    AtRoundOption,
    DeadlineOption,
    TargetOption,
    ViewOption,
    parse_integer_option,
    validate_view,
)
from ..startup import suspend_gc


def run_command(
    trace: Annotated[
        str, Parameter(help="A trace, a scenario file, a gallery name, a directory or a sweep's CSV file.")
    ],
    other: Annotated[str | None, Parameter(help="A second one, to show beside it.")] = None,
    /,
    *,
    at: AtRoundOption = None,
    view: ViewOption = None,
    target: TargetOption = None,
    deadline: DeadlineOption = None,
    allow_code: AllowCodeOption = False,
) -> int:
    validate_view(view)
    with suspend_gc():
        import asyncio

        from ...viewer.launch import open_session, require_terminal, run_viewer, wait_until_recorded
        from ...viewer.model.session import is_browsable, is_trace_source

    initial_round, rules = parse_integer_option(at, "--at"), {"target": target, "deadline": deadline}
    overrides = {key: value for key, value in rules.items() if value is not None}
    if is_browsable(trace):
        if other is not None or initial_round is not None or overrides or view:
            raise InputError(f"{trace} is a list of runs, which accepts only the option --allow-code")
        return _browse_runs(Path(trace), allow_code)
    sources = [trace] if other is None else [trace, other]
    if overrides or not all(map(is_trace_source, sources)):
        require_terminal()  # Recording and rescoring can run plug-ins.
    with open_session(allow_code) as session:
        traces = asyncio.run(session.open_sources(sources))
        for open_trace in traces if overrides else ():
            wait_until_recorded(open_trace)
            with show_progress_bar("rescoring", open_trace.round_count) as report_progress:
                open_trace.set_trace(session.rescore_trace(open_trace, overrides, report_progress))
        last_round = max(open_trace.planned_rounds for open_trace in traces)
        if initial_round is not None and not 0 <= initial_round <= last_round:
            raise InputError(f"--at must be between 0 and {last_round:,}, got {initial_round:,}")
        return run_viewer(session, traces, initial_round, view=view)


def _browse_runs(location: Path, allow_code: bool) -> int:
    from ...viewer.launch import open_session, run_viewer
    from ...viewer.model.browser.sweep_table import read_grid_keys

    if not location.is_dir():
        read_grid_keys(location)  # Rejects any other CSV file before the screen opens.
    with open_session(allow_code) as session:
        session.initial_location = location.resolve()
        return run_viewer(session, [])
