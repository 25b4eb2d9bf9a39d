"""Switches between the views of the replay screen, and maximizes their panels."""

from textual.screen import Screen
from textual.widget import Widget

from ..model.views import VIEW_NAMES
from ..views.base import View
from ..views.registry import load_view_class

PERMANENT_PANELS = ("HeaderPanel", "CaptionPanel", "FooterPanel")


class ViewSwitcher:
    def __init__(self, screen: Screen[None], overview: View) -> None:
        self._screen, self._context = screen, overview.context
        self.name = VIEW_NAMES[0]
        self.views = {self.name: overview}
        """The views that have been displayed, by name. They keep their state while hidden."""
        self.maximized_panel: Widget | None = None

    @property
    def view(self) -> View:
        return self.views[self.name]

    def get_adjacent_name(self, step: int) -> str:
        return VIEW_NAMES[(VIEW_NAMES.index(self.name) + step) % len(VIEW_NAMES)]

    async def switch_view(self, name: str) -> None:
        self.maximize_panel(None)
        if name != self.name:
            self.view.stop_background_work()
            self.view.display = self.view.is_current = False
        if name not in self.views:
            self.views[name] = load_view_class(name)(self._context)
            await self._screen.mount(self.views[name], before=self._screen.query_one("FooterPanel"))
        self.name, self.views[name].is_current = name, True
        self.view.styles.display = None  # An inline style would override that of a collapsed widget.
        self._screen.set_focus(self.view, scroll_visible=False)

    def maximize_next_panel(self) -> None:
        """Maximize the view's next panel, or restore the layout after the last one."""
        panels = [None, *self.view.list_maximizable_panels(), None]
        index = panels.index(self.maximized_panel) if self.maximized_panel in panels else 0
        self.maximize_panel(panels[index + 1])

    def maximize_panel(self, panel: Widget | None) -> None:
        """Collapse the siblings of `panel` and of its ancestors. None restores the layout."""
        self._screen.query(".maximized, .collapsed").remove_class("maximized", "collapsed")
        self.maximized_panel = panel
        for widget in panel.ancestors_with_self if panel else ():
            if isinstance(widget, Widget) and not isinstance(widget, Screen):
                widget.add_class("maximized")
                for sibling in widget.siblings:
                    if type(sibling).__name__ not in PERMANENT_PANELS and not sibling.has_class(
                        "-textual-system"
                    ):
                        sibling.add_class("collapsed")
