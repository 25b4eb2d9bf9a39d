"""The Overview: the map of the target and the explanation of the current round."""

from textual.app import ComposeResult
from textual.widget import Widget

from ..model.frame import Frame
from ..panels.base import Panel
from ..panels.explanation import ExplanationPanel
from ..panels.target_map import TargetMapPanel
from .base import View, ViewContext


class OverviewView(View):
    def __init__(self, context: ViewContext, target_map: TargetMapPanel, gauges: list[Widget]) -> None:
        super().__init__(context)
        self.target_map, self.explanation, self._gauges = target_map, ExplanationPanel(), gauges
        self.panels = [self.target_map, self.explanation]

    def compose(self) -> ComposeResult:
        yield from self.panels

    async def show_frame(self, frame: Frame, shared_panels: list[Panel]) -> None:
        self.frame = frame
        for panel in (*self.panels, *shared_panels):  # The frame has all of their data.
            panel.show_frame(frame)

    def list_maximizable_panels(self) -> list[Widget]:
        return [*self.panels, *self._gauges]
