"""The critical chain and its two variants."""

from dataclasses import dataclass
from typing import NamedTuple

from .languages import get_diagonal_pair


class Link(NamedTuple):
    position: int
    source: int
    """The position of the language in the family."""
    language: object


@dataclass(slots=True)
class ConsistencyState:
    language: object
    tolerance: int
    """The number of further reveals that may lie outside the language; negative once it is refuted."""
    tested_count: int = 0


class CriticalChain:
    """The first consistent language, then each consistent strict subset of the last link, up to `scope`."""

    def __init__(self, family):
        self.family, self.links, self.scope = family, [], 0
        self.reveals, self.reveal_set = [], set()
        self.states_by_position = {}

    def get_entry(self, position):
        """Return the source at `position`, and the number of reveals that may lie outside its language."""
        return position, 0

    def accepts_link(self, common, language):
        """Return whether `language` adds a link, if `common` is its intersection with the last link."""
        return common == language

    def add_reveal(self, string):
        if string not in self.reveal_set:
            self.reveal_set.add(string)
            self.reveals.append(string)

    def is_consistent(self, position):
        state = self.states_by_position[position]
        while state.tolerance >= 0 and state.tested_count < len(self.reveals):
            state.tolerance -= self.reveals[state.tested_count] not in state.language
            state.tested_count += 1
        return state.tolerance >= 0

    def remove_refuted_links(self):
        """Truncate the chain at its first inconsistent link, and return whether there is one."""
        for index, link in enumerate(self.links):
            if not self.is_consistent(link.position):
                del self.links[index:]
                return True
        return False

    def increment_scope(self):
        self.scope += 1
        source, tolerance = self.get_entry(self.scope)
        if source > self.family.size:
            return
        common = language = self.family.get_language(source)
        if self.links:
            last = self.links[-1].language
            common = last.intersect(language)
            if common is None or common == last or not self.accepts_link(common, language):
                return
        self.states_by_position.setdefault(self.scope, ConsistencyState(language, tolerance))
        if self.is_consistent(self.scope):
            self.links.append(Link(self.scope, source, common))

    def get_links(self, scope):
        """Return the links for `scope`. After a refutation the chain is rebuilt from position 1."""
        if self.remove_refuted_links():
            self.links, self.scope = [], 0
        while self.scope < scope:
            self.increment_scope()
        return self.links


class IntersectingChain(CriticalChain):
    def accepts_link(self, common, language):
        return True


class TolerantChain(IntersectingChain):
    def get_entry(self, position):
        return get_diagonal_pair(position)
