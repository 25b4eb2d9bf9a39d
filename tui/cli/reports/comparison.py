"""The text output of `timelygen compare`."""

from timelygen.engine.common.text import sanitize_text
from timelygen.engine.comparisons.comparison import Comparison

from ...terminal.tables import format_table


def format_comparison(comparison: Comparison) -> str:
    tables = (f"{title}\n{format_table(header, rows)}" for title, header, rows in comparison.build_tables())
    return "\n\n".join([*tables, "\n".join(map(sanitize_text, comparison.list_notes()))])
