"""The output of `timelygen profile`."""

from collections.abc import Callable, Iterator
from typing import Any

from timelygen.engine import Game, InputError, Scenario
from timelygen.engine.common.text import sanitize_text
from timelygen.engine.profiles.report import summarize_dilation, summarize_feasibility, summarize_schedule
from timelygen.engine.rules.rules import Rules
from timelygen.engine.scenarios.registry import build_component

from ...terminal.formatting import format_ratio
from ...terminal.transliteration import transliterate_for_stdout

Fields = dict[str, Any]
SCHEDULE_OPTIONS = ("boost", "candidates", "dilate")
EPOCH_COLUMN_WIDTHS = {"epoch m": 9, "last round": 14, "C(m)": 8, "δ_m": 8, "speculations": 14, "t·H(t)": 14}


def build_profile_report(scenario: Scenario) -> Fields:
    """Return the fields that `--json` prints for `scenario`."""
    # The scenario's players could reject the profile; `ordered` and `km` accept any.
    rules = Game(scenario.replace(adversary={"kind": "ordered"}, generator={"kind": "km"}, forks=())).rules
    return {
        "deadline": scenario.deadline,
        "budget": scenario.budget,
        **summarize_feasibility(rules.profile),
        "sbg": _build_section(lambda: _summarize_sbg(scenario.generator, rules)),
        "dilation": _build_section(lambda: summarize_dilation(rules.profile)),
    }


def _build_section(compute_fields: Callable[[], Fields]) -> Fields:
    try:
        return compute_fields()
    except InputError as error:
        return {"refusal": str(error)}


def _summarize_sbg(generator_spec: Fields, rules: Rules) -> Fields:
    options = {key: value for key, value in generator_spec.items() if key in SCHEDULE_OPTIONS}
    sbg = build_component("generator", {"kind": "sbg", **options}, ".")
    return {
        "options": {key: getattr(sbg, key) for key in SCHEDULE_OPTIONS},
        "target": rules.target.name,
        **summarize_schedule(sbg.create_schedule(rules.profile), rules.target.position),
    }


def format_profile_report(report: Fields) -> str:
    lines = [f"D(i) = {report['deadline']}, H(t) = {report['budget'] or '√(D⁻¹(t)/t), the default'}", ""]
    lines += _format_feasibility(report)
    for title, section, format_section in (
        ("Algorithm 1", report["sbg"], _format_sbg),
        ("Lemma 2", report["dilation"], _format_dilation),
    ):
        body = [section["refusal"]] if "refusal" in section else format_section(section)
        lines += ["", title, *(f"  {line}" for line in body)]
    return "\n".join(map(sanitize_text, lines))


def _format_feasibility(report: Fields) -> Iterator[str]:
    verdict = "Feasible" if report["feasible"] else "Not feasible"
    yield f"{verdict} (Definition 2; {'exact' if report['exact'] else 'a numeric estimate, not a proof'})"
    for condition, is_satisfied in report["conditions"].items():
        yield f"  {'yes' if is_satisfied else 'no':4} {condition}"
    yield f"  {report['basis']}"
    if not report["feasible"]:
        yield "  The game can still be played, but Theorem 3 promises nothing for it."


def _format_sbg(sbg: Fields) -> Iterator[str]:
    options = (key if value is True else f"{key} = {value}" for key, value in sbg["options"].items() if value)
    yield f"sbg with {', '.join(options) or 'boost = 0'}, worked out through round {sbg['horizon']:,}"
    yield " ".join(transliterate_for_stdout(name).rjust(width) for name, width in EPOCH_COLUMN_WIDTHS.items())
    for row in sbg["epochs"]:
        counts = f"{row['epoch']:9,} {row['last_round']:14,} {row['candidates']:8,}"
        yield f"{counts} {format_ratio(row['delta']):>8} {row['speculations']:14,.0f} {row['budget']:14,.0f}"
    if not (below_one := sbg["first_below_one"]):
        yield "δ is stuck at 1 throughout: every move is a speculation."
    elif below_one["epoch"] > 1:
        last_epoch, last_round = below_one["epoch"] - 1, below_one["first_round"] - 1
        yield f"δ is stuck at 1 through epoch {last_epoch:,} (round {last_round:,})."
    else:
        yield "δ is below 1 from the start."
    target = f"K = {sbg['target']}, at position {sbg['position']:,},"
    if epoch := sbg["first_with_target"]:
        yield f"{target} is a candidate from epoch {epoch['epoch']:,} (round {epoch['first_round']:,})."
    else:
        yield f"{target} is not a candidate by then."
    if first_round := sbg["within_budget_from"]:
        yield f"The expected speculations fit the budget from round {first_round:,} on."
    else:
        yield "The expected speculations still exceed the budget by then."


def _format_dilation(dilation: Fields) -> Iterator[str]:
    yield f"D_pfx(i) = {dilation['deadline']}, H_pfx(t) = {dilation['budget']}"
    for name, samples in (("r", dilation["r"]), ("τ", dilation["tau"])):
        yield ", ".join(f"{name}({argument:,}) = {value:,}" for argument, value in samples.items())
