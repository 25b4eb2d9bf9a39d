"""The panel that explains the current round, titled "why"."""

from ..model.frame import Frame
from ..rendering.canvas import Canvas, Span
from ..rendering.explanation import PLAYER_PREFIXES, Paragraph, explain_round
from ..rendering.wrapping import wrap_spans
from .base import Panel


def _wrap_paragraphs(paragraphs: list[Paragraph], width: int, max_height: int) -> list[list[Span]]:
    """Return the lines of `paragraphs`, omitting those that start after `max_height` is exceeded."""
    lines: list[list[Span]] = []
    for paragraph in paragraphs:
        if len(lines) <= max_height:
            lines += wrap_spans(paragraph, width)
    return lines


def _get_text(paragraph: Paragraph) -> str:
    """Return the text of `paragraph`, so that a generator's state equals the same state of a black box."""
    return "".join(text for text, _ in paragraph).removeprefix(PLAYER_PREFIXES["blackbox"])


def _compare_traces(frame: Frame, width: int, height: int) -> tuple[list[list[Span]], bool]:
    """Return the lines for two traces, and whether any is omitted. Shared values come last, and once."""
    explanations = [explain_round(trace, is_brief=height < 10) for trace in frame.traces]
    shared_texts = set.intersection(*(set(map(_get_text, paragraphs[1:])) for paragraphs in explanations))
    blocks = []
    for trace, (first, *others) in zip(frame.traces, explanations, strict=True):
        distinct = [paragraph for paragraph in others if _get_text(paragraph) not in shared_texts]
        lines = _wrap_paragraphs([first, *distinct], width - 2, height)
        blocks.append(
            [[("  " if y else f"{trace.label} ", trace.label), *line] for y, line in enumerate(lines)]
        )
    first_height = min(len(blocks[0]), max(height // 2, height - len(blocks[1])))
    shared = [[("both ", "strong"), *p] for p in explanations[0][1:] if _get_text(p) in shared_texts]
    lines = blocks[0][:first_height] + blocks[1]
    return lines + _wrap_paragraphs(shared, width, height - len(lines)), first_height < len(blocks[0])


class ExplanationPanel(Panel):
    def paint_frame(self, canvas: Canvas, frame: Frame) -> None:
        if len(frame.traces) > 1:
            lines, is_truncated = _compare_traces(frame, canvas.width, canvas.height)
        else:
            paragraphs = explain_round(frame.traces[0])
            lines, is_truncated = _wrap_paragraphs(paragraphs, canvas.width, canvas.height), False
        for y, line in enumerate(lines[: canvas.height]):
            canvas.draw_spans(0, y, line)
        hints = ["y shows it all"] if is_truncated or len(lines) > canvas.height else []
        if any(trace.cause and trace.cause.position for trace in frame.traces):
            hints.insert(0, "tab: its language")
        self.set_titles("why", " · ".join(hints))
