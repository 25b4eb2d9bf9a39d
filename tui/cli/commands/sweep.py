"""`timelygen sweep`."""

import re
import shlex
import sys
from pathlib import Path
from typing import Annotated, Any

from timelygen.engine.common.errors import InputError
from timelygen.engine.common.text import sanitize_text, truncate_text

from ...terminal.streams import print_error, redirect_stdout_to_stderr
from ..arguments import Parameter
from ..inputs import load_scenario_argument
from ..options import OutputOption, RoundsOption, SettingsOption, parse_integer_option
from ..sweep_runner import (
    JobsOption,
    OverwriteOption,
    SchedulerOption,
    SeedsOption,
    play_with_progress,
    report_failures,
)

DEFAULT_SEED_COUNT = 10


def run_command(
    scenario: Annotated[str, Parameter(help="A TOML file or a gallery name; with --replay, a CSV file.")],
    /,
    *,
    seeds: SeedsOption = None,
    grid: Annotated[
        list[str] | None, Parameter(help="KEY=A,B,… tries each of these values of a key.")
    ] = None,
    settings: SettingsOption = None,
    rounds: RoundsOption = None,
    at: Annotated[list[str] | None, Parameter(help="A row at each of these rounds, as in 1e3,1e4.")] = None,
    output: OutputOption = None,
    jobs: JobsOption = None,
    scheduler: SchedulerOption = None,
    force: OverwriteOption = False,
    replay: Annotated[
        str | None, Parameter(help="Open this row of a CSV file in the viewer, or with -o record it.")
    ] = None,
    allow_code: Annotated[
        bool, Parameter(help="With --replay, run the plug-ins that the row names.")
    ] = False,
) -> int:
    from timelygen.engine.plugins.file_tracking import track_files
    from timelygen.engine.sweeps.sweep import Sweep
    from timelygen.replays.files import reject_input_overwrite

    from ..reports.sweep import format_sweep_report

    if (row_number := parse_integer_option(replay, "--replay")) is not None:
        if any(option is not None for option in (seeds, grid, settings, rounds, at, jobs, scheduler)):
            raise InputError("--replay accepts only the options -o, --force and --allow-code")
        return _replay_row(Path(scenario), row_number, output, force, allow_code)
    if scenario.lower().endswith(".csv"):
        raise InputError(
            f"{scenario} is a CSV file: add --replay ROW to open a row, or repeat the command to resume"
        )
    seed_count = DEFAULT_SEED_COUNT if seeds is None else parse_integer_option(seeds, "--seeds") or 0
    with redirect_stdout_to_stderr(), track_files() as inputs:
        base = load_scenario_argument(scenario, settings, rounds=rounds)
        axes = _parse_grid(grid or [])
        sweep = Sweep(base, seed_count, axes, _parse_sample_rounds(at or []))
    path = output or Path(f"{Path(scenario).stem}-{sweep.fingerprint}.csv")
    reject_input_overwrite(path, inputs.digests)
    rows = play_with_progress(sweep, path.name, path, force, jobs, scheduler)
    print(format_sweep_report(sweep, rows))
    return int(report_failures(sweep, rows))


def split_values(text: str) -> list[str]:
    """Split `text` at commas, except inside brackets or quotes."""
    values, depth = [""], 0
    for token in re.findall(r""""(?:\\.|[^"\\])*"|'[^']*'|.""", text, re.DOTALL):
        depth += (token in ("(", "[", "{")) - (token in (")", "]", "}"))
        if token == "," and depth == 0:
            values.append("")
        else:
            values[-1] += token
    return [value.strip() for value in values]


def _parse_grid(axes: list[str]) -> dict[str, list[Any]]:
    from timelygen.engine.scenarios.parsing import parse_value

    grid = {}
    for axis in axes:
        key, _, text = map(str.strip, axis.partition("="))
        if not key or not all(values := split_values(text)):
            raise InputError(f"--grid {truncate_text(axis)!r}: expected KEY=A,B with no empty value")
        if key in grid:
            raise InputError(
                f"--grid has the key {truncate_text(key)!r} twice: list all its values in one option"
            )
        if key == "seed":
            raise InputError("'seed' is not a valid --grid key: use --seeds N")
        if key == "rounds":
            _reject_thousands_separator(values, "--grid rounds")
        grid[key] = [parse_value(value) for value in dict.fromkeys(values)]
    return grid


def _parse_sample_rounds(arguments: list[str]) -> list[int]:
    from timelygen.engine.common.integers import parse_count

    values = [value for text in arguments for value in split_values(text)]
    _reject_thousands_separator(values, "--at")
    return [parse_count(value, "--at") for value in values]


def _reject_thousands_separator(values: list[str], option: str) -> None:
    if any(re.fullmatch(r"0\d\d", value) for value in values):
        raise InputError(
            f"{option} {truncate_text(','.join(values))}: a comma separates values, "
            "so write 10,000 as 10_000 or 1e4"
        )


def _replay_row(csv_path: Path, row_number: int, output: Path | None, force: bool, allow_code: bool) -> int:
    from tempfile import TemporaryDirectory

    from timelygen.replays.files import reject_input_overwrite
    from timelygen.replays.recording.trust import require_trusted
    from timelygen.replays.results.sweep_rows import read_row

    from ..recording_runner import record_with_progress

    row = read_row(csv_path, row_number)
    require_trusted(row.scenario.list_plugins(), allow_code)
    if output is None and not (sys.stdin.isatty() and sys.stdout.isatty()):
        raise InputError("the viewer requires a terminal: add -o FILE.tgtrace to record the row's trace")
    if output:
        reject_input_overwrite(output, [csv_path, *(row.files or ())])
    if warning := row.check_files():
        print_error(warning)
    with TemporaryDirectory() as directory:
        path = output.absolute() if output else Path(directory, row.trace_name)
        with record_with_progress(row.scenario, path, force) as trace:
            if mismatch := row.find_mismatch(trace):
                print_error(mismatch)
        if output:
            play_command = shlex.join(["timelygen", "play", str(output)])
            print(sanitize_text(f"Recorded {output}. To watch it: {play_command}"), file=sys.stderr)
            return int(bool(mismatch))
        from . import play

        return play.run_command(str(path))
