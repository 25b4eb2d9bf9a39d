"""The output of `timelygen diff`."""

import json

from timelygen.engine.common.text import sanitize_text
from timelygen.engine.records.chunk import Move, Verdict
from timelygen.replays import Trace
from timelygen.replays.queries.diff import find_first_difference

from ...terminal.formatting import format_ratio
from ...terminal.progress import show_progress_bar
from ...terminal.transliteration import transliterate_for_stdout

TableRow = tuple[str, str]
BLANK_ROW = ("", "")


def print_comparison(left: Trace, right: Trace, as_json: bool) -> bool:
    """Print the first difference between `left` and `right`, and return whether there is one."""
    common_rounds = min(left.rounds, right.rounds)
    with show_progress_bar("comparing", common_rounds) as update_progress:
        difference = find_first_difference(left, right, progress=update_progress)
    if difference:
        t, column = difference
        verdict = f"They first differ in round {t:,}, in `{column}`."
    elif left.rounds != right.rounds:
        t, column = common_rounds + 1, "rounds"
        shorter = left if left.rounds == common_rounds else right
        verdict = f"They agree for {common_rounds:,} rounds, where {sanitize_text(shorter.path)} ends."
    else:
        t, column, verdict = 0, "", f"They agree in all {common_rounds:,} rounds."
    if as_json:
        summaries = {"a": left.summary().as_dict(), "b": right.summary().as_dict()}
        print(json.dumps({"round": t or None, "column": column or None, **summaries}))
    else:
        print(verdict)
        print(_format_table(left, right, t if difference else 0), end="")
    return t > 0


def _format_table(left: Trace, right: Trace, t: int) -> str:
    # `--json` does not need rich, which is slow to import.
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table(box=None, show_header=False)
    for (label, left_cell), (_, right_cell) in zip(_build_rows(left, t), _build_rows(right, t), strict=True):
        if left_cell or right_cell or not label:
            cells = (
                transliterate_for_stdout(sanitize_text(cell, 200)) for cell in (label, left_cell, right_cell)
            )
            table.add_row(*map(Text, cells))
    console = Console()
    with console.capture() as capture:
        console.print(table)
    return capture.get()


def _build_rows(trace: Trace, t: int) -> list[TableRow]:
    """Return the labels and values for `trace`, including round `t` unless it is 0."""
    scenario = trace.header.scenario
    rows = [
        BLANK_ROW,
        ("", str(trace.path)),
        ("players", f"{trace.header.generator} vs {scenario.adversary.get('kind')}, seed {scenario.seed}"),
        ("scored by", f"K = {trace.header.target}, D(i) = {scenario.deadline}"),
        ("status", trace.status),
    ]
    if t:
        chunk = trace.get_chunk_at(t)
        rows += [BLANK_ROW, ("round", f"{t:,}")]
        rows += [(column, chunk.format_string(column, t) or "ε") for column in ("revealed", "output")]
        rows += [
            ("move", Move(chunk.get_value("move", t)).name),
            ("verdict", Verdict(chunk.get_value("verdict", t)).name),
        ]
        rows += _build_gauge_rows(trace, t)
    return [*rows, BLANK_ROW, ("last round", f"{trace.rounds:,}"), *_build_gauge_rows(trace, trace.rounds)]


def _build_gauge_rows(trace: Trace, t: int) -> list[TableRow]:
    summary = trace.summary(t)
    return [("μ", format_ratio(summary.mu)), ("H", format_ratio(summary.hallucination_rate))]
