"""The replay screen's entries in the command palette."""

from collections.abc import Callable
from functools import partial

from textual.command import DiscoveryHit, Hit, Hits, Provider

from ..bindings import ACTIONS, Action
from ..views.base import View


class ActionProvider(Provider):
    """Lists the actions of the visible view and of the screen in the command palette."""

    def _list_commands(self) -> list[tuple[Action, Callable[[], object]]]:
        view = next(view for view in self.screen.query(View) if view.is_current)
        return [
            (action, partial(self.app.run_action, action.expression, target))
            for target, actions in ((view, view.ACTIONS), (self.screen, ACTIONS))
            for action in actions
        ]

    async def discover(self) -> Hits:
        for action, callback in self._list_commands():
            yield DiscoveryHit(action.description, callback)

    async def search(self, query: str) -> Hits:
        matcher = self.matcher(query)
        for action, callback in self._list_commands():
            if score := matcher.match(action.description):
                yield Hit(
                    score, matcher.highlight(action.description), callback, help=f"key: {action.key_label}"
                )
