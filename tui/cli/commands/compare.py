"""`timelygen compare`."""

import json
from functools import partial
from typing import Annotated, Any

from timelygen.engine.common.errors import InputError
from timelygen.engine.common.text import truncate_text

from ...terminal.streams import redirect_stdout_to_stderr
from ..arguments import Parameter
from ..inputs import load_scenario_argument
from ..options import JsonOption, parse_integer_option
from ..sweep_runner import (
    CsvOutputOption,
    FigureOption,
    JobsOption,
    OverwriteOption,
    SchedulerOption,
    open_figure,
    play_with_progress,
    validate_outputs,
)


def run_command(
    *generators: Annotated[
        str, Parameter(help='A name, FILE.py:NAME, or an inline table such as {kind="sbg", boost=2}.')
    ],
    scenario: Annotated[
        list[str] | None, Parameter(help="A TOML file or gallery name to play instead of the built-in suite.")
    ] = None,
    seeds: Annotated[str | None, Parameter(help="The number of paired seeds (3).")] = None,
    rounds: Annotated[str | None, Parameter(help="The number of rounds in each run.")] = None,
    figure: FigureOption = None,
    table: Annotated[str | None, Parameter(help="Print the tables as markdown or latex.")] = None,
    as_json: JsonOption = False,
    output: CsvOutputOption = None,
    jobs: JobsOption = None,
    scheduler: SchedulerOption = None,
    force: OverwriteOption = False,
) -> int:
    from timelygen.engine.comparisons.comparison import Comparison
    from timelygen.engine.comparisons.sweep import DEFAULT_SEED_COUNT, ComparisonSweep
    from timelygen.engine.plugins.file_tracking import track_files
    from timelygen.replays.export.comparison_figure import export_comparison_figure
    from timelygen.replays.files import reject_input_overwrite
    from timelygen.replays.recording.working_directory import preserve_working_directory

    from ..reports.comparison import format_comparison

    formatters = {None: format_comparison, "markdown": Comparison.to_markdown, "latex": Comparison.to_latex}
    if table not in formatters:
        raise InputError(f"--table {truncate_text(str(table))!r}: expected markdown or latex")
    if table and as_json:
        raise InputError("--table and --json are mutually exclusive")
    validate_outputs(output, figure)
    seed_count = parse_integer_option(seeds, "--seeds")
    with preserve_working_directory(), redirect_stdout_to_stderr(), track_files() as inputs:
        sweep = ComparisonSweep(
            list(map(_parse_generator, generators)),
            {name: load_scenario_argument(name, None) for name in scenario} if scenario else None,
            DEFAULT_SEED_COUNT if seed_count is None else seed_count,
            parse_integer_option(rounds, "--rounds"),
        )
    for path in filter(None, (output, figure)):
        reject_input_overwrite(path, [*inputs.digests, *sweep.files])
    with open_figure(figure, force, output) as write_figure:
        comparison = Comparison(sweep, play_with_progress(sweep, "compare", output, force, jobs, scheduler))
        write_figure(partial(export_comparison_figure, comparison))
    print(json.dumps(comparison.as_dict()) if as_json else formatters[table](comparison))
    return int(comparison.has_failures)


def _parse_generator(argument: str) -> Any:
    from timelygen.engine.scenarios.parsing import parse_value

    if not argument.lstrip().startswith("{"):
        return argument
    if not isinstance(spec := parse_value(argument), dict):
        raise InputError(
            f'{truncate_text(argument)} is not a TOML inline table such as {{kind="sbg", boost=2}}'
        )
    return spec
