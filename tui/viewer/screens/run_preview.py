"""Formats the preview of the entry under the opening screen's cursor."""

from textual.content import Content

from timelygen.engine.common.text import sanitize_text

from ...terminal.formatting import format_ratio
from ..model.browser.entries import Entry, EntryKind
from ..model.browser.summaries import RunSummary

BAR_WIDTH = 16
STATUS_STYLES = {"normal": "$foreground 70%", "warning": "$text-warning", "error": "$text-error"}


def build_preview(entry: Entry, is_compact: bool) -> Content:
    """Return the preview of `entry`. If `is_compact`, it has no blank lines and no bars."""
    summary = entry.summary or RunSummary()
    heading = [Content.styled(sanitize_text(summary.title or entry.label, 200), "bold $text-primary")]
    if summary.status not in ("", "finished") and entry.kind is not EntryKind.BUILTIN:
        heading.append(Content.styled(sanitize_text(summary.status), STATUS_STYLES[summary.severity]))
    description = summary.description.strip()
    description = sanitize_text(
        description.replace("\n\n", " ") if is_compact else description, multiline=True
    )
    scenario_name = entry.scenario_path.name if entry.scenario_path else ""
    name_width = min(max(map(len, [*summary.fields, "scenario"])), 20) + 2
    fields = [
        Content.assemble(
            (f"{sanitize_text(name, 40):{0 if is_compact else name_width - 1}} ", "$foreground 70%"),
            sanitize_text(value, 200),
        )
        for name, value in (summary.fields | {"scenario": scenario_name}).items()
        if value
    ]
    if is_compact:
        details = [Content(description), Content("   ").join(fields)]
        is_played = summary.round_count is not None
        return Content("\n").join(filter(None, [*heading, *(reversed(details) if is_played else details)]))
    blocks = [
        heading,
        _build_gauges(summary, name_width),
        [Content(description)] if description else [],
        fields,
    ]
    return Content("\n\n").join(Content("\n").join(block) for block in blocks if block)


def _build_gauges(summary: RunSummary, name_width: int) -> list[Content]:
    """Return bars for μ and H, both linear from 0 to 1."""
    lines = []
    for name, value, style in (
        ("μ", summary.mu, "$text-success"),
        ("H", summary.hallucination_rate, "$text-error"),
    ):
        if value is not None and 0 <= value <= 1:
            length = round(value * BAR_WIDTH)
            lines.append(
                Content.assemble(
                    (f"{name:{name_width}}", "$foreground 70%"),
                    ("━" * length, style),
                    ("╌" * (BAR_WIDTH - length), "$foreground 70%"),
                    (f" {format_ratio(value)}", "bold"),
                )
            )
    return lines
