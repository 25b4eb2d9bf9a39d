"""`timelygen info`."""

from importlib import import_module

from ...terminal.streams import redirect_stdout_to_stderr
from ..inputs import open_trace
from ..options import (
    AllowCodeOption,
    AtRoundOption,
    DeadlineOption,
    JsonOption,
    TargetOption,
    TraceArgument,
    ViewOption,
    parse_integer_option,
    validate_view,
)


def run_command(
    trace: TraceArgument,
    /,
    *,
    at: AtRoundOption = None,
    view: ViewOption = None,
    as_json: JsonOption = False,
    target: TargetOption = None,
    deadline: DeadlineOption = None,
    allow_code: AllowCodeOption = False,
) -> None:
    from ..reports import overview

    t = parse_integer_option(at, "--at")
    validate_view(view)
    with open_trace(trace, target, deadline, allow_code) as opened_trace:
        view_round = opened_trace.rounds if t is None else t
        if view == "code" and t:
            t = min(t, opened_trace.rounds)  # The round of a fault has code, but no summary.
        opened_trace.verify_checksums(t)
        if view in (None, "overview"):
            print((overview.format_json if as_json else overview.format_text)(opened_trace, t))
            return
        report = import_module(f"..reports.{view}", __package__)
        build_content = report.build_json_fields if as_json else report.format_text
        with redirect_stdout_to_stderr():  # A plug-in may print.
            content = build_content(opened_trace, view_round, allow_code)
        if as_json:
            print(overview.format_json(opened_trace, t, **content))
        else:
            print(overview.format_text(opened_trace, t), content, sep="\n\n")
