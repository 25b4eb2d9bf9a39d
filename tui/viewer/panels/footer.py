"""The line of key hints and view tabs."""

from textual import events
from textual.message import Message

from ..bindings import KEY_HINTS, KeyHint
from ..model.frame import Frame
from ..model.views import VIEW_NAMES
from ..rendering.canvas import Canvas, measure_spans
from .base import Panel

MIN_WIDTH_WITH_TABS = 108
TABS_WIDTH = len("tab ") + sum(len(name) + 2 for name in VIEW_NAMES)


class ViewSelected(Message):
    def __init__(self, view_name: str) -> None:
        super().__init__()
        self.view_name = view_name


class FooterPanel(Panel):
    def __init__(self) -> None:
        super().__init__()
        self.view_name = VIEW_NAMES[0]
        self.view_hints: list[KeyHint] = []
        self._tab_columns: dict[str, range] = {}

    def get_cache_key(self, frame: Frame) -> object:
        return len(frame.traces), self.view_name, self.view_hints

    def paint_frame(self, canvas: Canvas, frame: Frame) -> None:
        hints = [*KEY_HINTS[:3], ("d", "difference"), *KEY_HINTS[3:]] if len(frame.traces) > 1 else KEY_HINTS
        hints = [hints[0], *self.view_hints, *hints[1:]]
        x, right, self._tab_columns = 0, canvas.width, {}
        if canvas.width >= MIN_WIDTH_WITH_TABS:
            self._draw_tabs(canvas)
            right -= TABS_WIDTH + 2
        else:
            hints.insert(1, ("tab", VIEW_NAMES[(VIEW_NAMES.index(self.view_name) + 1) % len(VIEW_NAMES)]))
        descriptions = dict(reversed(hints))  # The view's use of a key overrides that of the screen.
        for key in dict(hints):
            spans = [(key, "accent"), (f" {descriptions[key]}", "dim")]
            if x + measure_spans(spans) <= right:
                x = canvas.draw_spans(x, 0, spans) + 3

    def _draw_tabs(self, canvas: Canvas) -> None:
        x = canvas.draw_text(canvas.width - TABS_WIDTH, 0, "tab ", "accent")
        for name in VIEW_NAMES:
            start, x = x, canvas.draw_text(x, 0, f" {name} ", "strong*" if name == self.view_name else "dim")
            self._tab_columns[name] = range(start, x)

    def on_click(self, event: events.Click) -> None:
        for name, columns in self._tab_columns.items():
            if event.x - self.styles.padding.left in columns:
                self.post_message(ViewSelected(name))
