"""`timelygen diff`."""

from timelygen import replays

from ..options import JsonOption, TraceArgument


def run_command(a: TraceArgument, b: TraceArgument, /, *, as_json: JsonOption = False) -> int:
    from ..reports.diff import print_comparison

    with replays.Trace(a) as left, replays.Trace(b) as right:
        return int(print_comparison(left, right, as_json))
