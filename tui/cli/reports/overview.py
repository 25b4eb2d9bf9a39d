"""A trace's scenario and gauges, as text and as JSON."""

import json
from typing import Any

import numpy as np

from timelygen.engine.common.text import sanitize_text
from timelygen.engine.records.totals import compute_ratio_series
from timelygen.replays import Trace

from ...terminal.formatting import format_ratio, format_sparkline
from ...terminal.transliteration import transliterate_for_stdout

SPARKLINE_WIDTH = 40


def _format_component(spec: dict[str, Any]) -> str:
    """Format the family or player `spec`, such as `blocks (twin)` or `chain (first = 4)`."""
    options = [
        key if value is True else f"{len(value):,} {key}" if isinstance(value, list) else f"{key} = {value}"
        for key, value in spec.items()
        if key not in ("kind", "blackbox")
    ]
    return f"{spec.get('kind')} ({', '.join(options)})" if options else str(spec.get("kind"))


def format_json(trace: Trace, t: int | None = None, /, **extra_fields: Any) -> str:
    return json.dumps(trace.summary(t).as_dict() | extra_fields)


def format_text(trace: Trace, t: int | None = None) -> str:
    header, scenario, summary = trace.header, trace.scenario, trace.summary(t)
    rounds = np.geomspace(1, max(summary.round, 1), SPARKLINE_WIDTH + 1).round().astype(np.int64)
    history = trace.get_totals_series(trace.snap_rounds(rounds.clip(max=summary.round))[1:])
    mu, rate = (compute_ratio_series(name, history) for name in ("mu", "hallucination_rate"))
    generator = _format_component(scenario.generator | {"kind": header.generator})
    budget = f", budget H(t) = {scenario.budget}" if scenario.budget else ""
    rows = [
        ("players", f"{generator} vs {_format_component(scenario.adversary)}, seed {scenario.seed}"),
        *(
            ("fork", f"from round {fork.first:,}: {_format_component(fork.adversary)}, seed {fork.seed}")
            for fork in header.segments[1:]
        ),
        ("target", f"K = {header.target} in {_format_component(scenario.family)}"),
        ("deadline", f"D(i) = {scenario.deadline}{budget}"),
        ("data", ", ".join(_describe_data_model(trace))),
        ("round", f"{summary.round:,} of {summary.rounds:,}, in epoch {summary.epoch:,}"),
        ("μ", f"{format_ratio(summary.mu):7} {format_sparkline(mu)}  "
              f"{summary.timely:,} of {summary.settled:,} ranks on time"),
        ("", f"low {format_ratio(summary.mu_low)}, high {format_ratio(summary.mu_high)}, "
             f"prefix {format_ratio(summary.mu_prefix)}, union {format_ratio(summary.mu_union)}"),
        ("H", f"{format_ratio(summary.hallucination_rate):7} {format_sparkline(rate)}  "
              f"{summary.hallucinations:,} hallucinations"),
        ("", f"{format_ratio(summary.stage_hallucination_rate)} if K were L^{summary.stage}"
             if summary.stage else ""),
        ("moves", f"{summary.speculations:,} speculations, {summary.substitutes:,} substitutes, "
                  f"{summary.late:,} late"),
        *(("note", remark) for remark in summary.remarks),
    ]  # fmt: skip
    lines = [f"  {transliterate_for_stdout(label):9} {sanitize_text(text)}" for label, text in rows if text]
    return "\n".join([sanitize_text(scenario.title or trace.path.name, 200), *lines])


def _describe_data_model(trace: Trace) -> list[str]:
    data = trace.header.scenario.data
    terms = {
        f"alpha = {data.alpha}": data.alpha < 1,
        f"{len(data.omit):,} omitted": data.omit,
        f"{len(data.insert):,} inserted": data.insert,
        f"insert_at = {data.insert_at}": data.insert_at,
    }
    return [term for term, applies in terms.items() if applies]
