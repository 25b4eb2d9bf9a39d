"""`timelygen study`."""

from functools import partial
from typing import Annotated

from timelygen.engine.common.errors import RuleBroken
from timelygen.replays.files import reject_input_overwrite
from timelygen.replays.recording.working_directory import preserve_working_directory

from ...terminal.streams import print_error, redirect_stdout_to_stderr
from ..arguments import Parameter
from ..options import SettingsOption, parse_integer_option
from ..sweep_runner import (
    CsvOutputOption,
    FigureOption,
    JobsOption,
    OverwriteOption,
    SchedulerOption,
    SeedsOption,
    open_figure,
    play_with_progress,
    report_failures,
    validate_outputs,
)


def run_command(
    name: Annotated[str | None, Parameter(help="The study's name. Omit it to list the studies.")] = None,
    /,
    *,
    rounds: Annotated[str | None, Parameter(help="The horizon: the number of rounds in each run.")] = None,
    seeds: SeedsOption = None,
    settings: SettingsOption = None,
    output: CsvOutputOption = None,
    figure: FigureOption = None,
    jobs: JobsOption = None,
    scheduler: SchedulerOption = None,
    force: OverwriteOption = False,
) -> int:
    from timelygen.engine.scenarios.overrides import parse_settings
    from timelygen.engine.studies import find_study
    from timelygen.engine.studies.report import Outcome
    from timelygen.replays.export.study_figure import export_study_figure
    from timelygen.replays.recording.input_files import iter_input_files

    from ..reports.study import format_method, format_study_list, format_study_report

    if name is None:
        print(format_study_list())
        return 0
    study = find_study(name)
    validate_outputs(output, figure)
    overrides = parse_settings(settings or ()) | ({} if rounds is None else {"rounds": rounds})
    with preserve_working_directory(), redirect_stdout_to_stderr():
        sweep = study.build_sweep(overrides, parse_integer_option(seeds, "--seeds"))
    for path in filter(None, (output, figure)):
        # A study has no scenario file, and `overrides` apply to every point.
        reject_input_overwrite(path, iter_input_files("", overrides, sweep.points[0].scenario))
    method = format_method(sweep, settings or [])
    try:
        with open_figure(figure, force, output) as write_figure:
            rows = play_with_progress(sweep, name, output, force, jobs, scheduler)
            report = study.build_report(sweep, rows)
            title = f"{study.result}: {report.verdict} ({method})"
            write_figure(partial(export_study_figure, report.plots, title))
    except RuleBroken:
        report_failures(sweep, rows)
        print_error("no verdict: at least one run failed")
        return 1
    print(format_study_report(study, sweep, report, method))
    return int(report.verdict is Outcome.DISAGREES or report.has_passing_control)
