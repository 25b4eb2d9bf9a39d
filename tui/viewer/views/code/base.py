"""What the panels of the Code view display, and their base class."""

from dataclasses import dataclass, field
from typing import NamedTuple

from textual.message import Message

from timelygen.replays.debugging.results import Location

from ...model.code.listing import RoundListing
from ...model.frame import Frame
from ...panels.base import Panel
from ...rendering.canvas import Canvas, Span, measure_spans
from ...rendering.wrapping import wrap_spans

CURSOR, CALLER = "▶", "▷"
MAX_NOTICE_WIDTH = 72


class ValueRow(NamedTuple):
    name: str
    text: str
    style_name: str = "text"
    marker: Span = (" ", "text")
    remark: str = ""
    priority: int = 0
    """If the rows do not fit, those with the lowest priority are omitted."""


@dataclass(frozen=True)
class CodeContent:
    listing: RoundListing | None = None
    """If it is None, `notice` replaces the source. Otherwise it has a line at `index`."""
    index: int = 0
    notice: list[list[Span]] = field(default_factory=list)
    """Paragraphs, of which the first is the heading."""
    trace_label: str = ""
    status: str = ""
    warning: str = ""
    fault_message: str = ""
    is_unscored: bool = False
    """Whether the output is due after the last round."""
    variables: list[ValueRow] = field(default_factory=list)
    expressions: list[ValueRow] = field(default_factory=list)


class LineSelected(Message):
    def __init__(self, index: int) -> None:
        super().__init__()
        self.index = index


class CodePanel(Panel):
    content = CodeContent()

    def get_cache_key(self, frame: object) -> object:
        return self.content

    def paint_listing(self, canvas: Canvas, listing: RoundListing) -> None:
        raise NotImplementedError

    def paint_frame(self, canvas: Canvas, frame: Frame) -> None:
        if self.content.listing:
            self.paint_listing(canvas, self.content.listing)
            return
        self.set_titles(f"{self.content.trace_label} code".strip())
        width = min(canvas.width, MAX_NOTICE_WIDTH)
        rows = [row for spans in self.content.notice for row in (*wrap_spans(spans, width), [])]
        x = (canvas.width - max(map(measure_spans, rows), default=0)) // 2
        for y, row in enumerate(rows, max((canvas.height - len(rows) + 1) // 2, 0)):
            canvas.draw_spans(x, y, row)

    def select_line(self, index: int | None) -> None:
        if index is not None:
            self.post_message(LineSelected(index))


def get_function_name(location: Location) -> str:
    return location.function.rpartition(".")[2]
