"""The output of `timelygen study`."""

import shutil
import textwrap

from timelygen.engine.common.text import sanitize_text
from timelygen.engine.studies import STUDIES
from timelygen.engine.studies.report import ControlResult, Outcome, Report, get_worst_outcome
from timelygen.engine.studies.study import Study
from timelygen.engine.sweeps.sweep import Sweep

from ...terminal.plots import format_plot
from ...terminal.tables import format_table

MIN_WIDTH, MAX_WIDTH = 40, 100
MAX_REASONS_PER_CRITERION = 3
CONTROL_OUTCOME_LABELS = {Outcome.DISAGREES: "fails", Outcome.AGREES: "PASSES"}
SEED_FACTOR = 4
"""This many times the seeds halve a confidence interval."""


def format_study_list() -> str:
    return "\n".join(
        _wrap_paragraph(f"{name:14} {study.result}. {study.claim}", 15) for name, study in STUDIES.items()
    )


def format_method(sweep: Sweep, settings: list[str]) -> str:
    """Return the round count and the seed count of `sweep`, followed by `settings`."""
    round_count, seed_count = sweep.scenario.rounds, len(sweep.seeds)
    return ", ".join([f"{round_count:,} rounds", f"{seed_count:,} seed{'s' * (seed_count > 1)}", *settings])


def format_study_report(study: Study, sweep: Sweep, report: Report, method: str) -> str:
    sections = [
        _wrap_paragraph(f"{study.result}. {study.claim}"),
        f"{_format_table(report)}\n{sanitize_text(method)}."
        + " ± is a 95% confidence interval." * (len(sweep.seeds) > 1),
        *(format_plot(plot, _get_width()) for plot in report.plots),
        _format_criteria(report),
        "\n".join(map(_format_control, report.control_results)),
        _wrap_paragraph(_format_verdict(report, sweep)),
    ]
    return "\n\n".join(filter(None, sections))


def _get_width() -> int:
    return min(shutil.get_terminal_size().columns, MAX_WIDTH)


def _wrap_paragraph(text: str, indent: int = 0) -> str:
    width = max(_get_width(), MIN_WIDTH)
    return textwrap.fill(sanitize_text(text), width, subsequent_indent=" " * indent, break_on_hyphens=False)


def _format_table(report: Report) -> str:
    header = [*report.case_results[0].case, *report.case_results[0].measures, "verdict"]
    rows = [[*row.case.values(), *row.measures.values(), row.verdict or "–"] for row in report.case_results]
    rows += [
        [
            *control.case.values(),
            *control.measures.values(),
            f"control {control.label}: {_format_outcome(control)}",
        ]
        for control in report.control_results
    ]
    return format_table(header, rows)


def _format_outcome(control: ControlResult) -> str:
    return CONTROL_OUTCOME_LABELS.get(control.result.outcome, control.result.outcome)


def _format_control(control: ControlResult) -> str:
    reason = f" ({control.result.reason})" if control.result.reason else ""
    requirement = f'control {control.label} must fail "{control.criterion}"'
    return _wrap_paragraph(f"{requirement}: {_format_outcome(control)}{reason}", 2)


def _format_criteria(report: Report) -> str:
    """Format each criterion of `report` with its worst outcome and the cases that have that outcome."""
    paragraphs = []
    for criterion in dict.fromkeys(criterion for row in report.case_results for criterion in row.criteria):
        cases = [
            (row.case, row.criteria[criterion]) for row in report.case_results if criterion in row.criteria
        ]
        outcome = get_worst_outcome(result.outcome for _, result in cases)
        worst_cases = [(case, result.reason) for case, result in cases if result.outcome is outcome]
        heading = f"{outcome} in {len(worst_cases)} of {len(cases)} cases: {criterion}"
        paragraphs.append(_wrap_paragraph(heading, 2))
        for case, reason in worst_cases[:MAX_REASONS_PER_CRITERION]:
            if reason:
                label = ", ".join(f"{key} = {value}" for key, value in case.items())
                paragraphs.append(_wrap_paragraph(f"  {label}: {reason}", 4))
    return "\n".join(paragraphs)


def _format_verdict(report: Report, sweep: Sweep) -> str:
    if report.has_passing_control:
        return "No verdict: a control passes, so these games do not test the claim."
    if report.is_measurement:
        return "No verdict: this study is a measurement. A delay of – was not reached within the horizon."
    if report.verdict in (Outcome.AGREES, Outcome.DISAGREES):
        return f"Verdict: {report.verdict}. A finite run is evidence, not proof."
    round_count, seed_count = max(10 * sweep.scenario.rounds, 100_000), SEED_FACTOR * len(sweep.seeds)
    advice = {
        Outcome.TOO_SHORT: f"Try a longer horizon, such as --rounds {round_count:_}.",
        Outcome.TOO_FEW_SEEDS: f"Try more seeds, such as --seeds {seed_count}.",
    }
    return " ".join(
        [f"Verdict: {report.verdict}.", *(advice[key] for key in advice if key in report.outcomes)]
    )
