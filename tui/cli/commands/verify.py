"""`timelygen verify`."""

from timelygen import replays

from ...terminal.progress import show_percentage_bar
from ...terminal.streams import print_error, redirect_stdout_to_stderr
from ..interrupts import run_interruptible
from ..options import AllowCodeOption, JsonOption, TraceArgument


def run_command(
    trace: TraceArgument, /, *, allow_code: AllowCodeOption = False, as_json: JsonOption = False
) -> int:
    from ..reports.verification import add_usage_hints, format_verification_json, format_verification_text

    with replays.Trace(trace) as opened_trace:
        with redirect_stdout_to_stderr(), show_percentage_bar("verifying") as set_progress:
            coroutine = replays.verify(opened_trace, allow_code=allow_code, progress=set_progress)
            verification = add_usage_hints(run_interruptible(coroutine))
        print((format_verification_json if as_json else format_verification_text)(opened_trace, verification))
    if (failure := verification.first_failure) is None:
        return 0
    print_error(f"{failure.check}: {failure}")
    return 2 if failure.outcome == "damaged" else 1
