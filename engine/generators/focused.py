"""The base class of generators that output from the last link of a critical chain."""

from ..families import CodedFamily
from ..players.base import Generator, Guarantee
from ..players.code_set import Cursor
from ..players.turn import Turn, get_generator_state
from ..records import state_keys
from ..records.chunk import State
from ..strings import String
from .critical_chain import CriticalChain, Link

CURSOR_CACHE_SIZE = 64
"""This many of the last links keep their cursors, since the focus may return to them."""
MAX_STABLE_ROUNDS = 256
"""`update_chain` is called at least this often, which bounds the chain's pending reveals."""


class FocusedGenerator(Generator):
    """Subclass this with `update_chain`. The output is the first unused string of the focus.

    The focus is the last link. It starts as position 1, and is unchanged while the chain is empty.
    """

    guarantee: Guarantee = "consistent"
    chain_type = CriticalChain

    def start(self, turn: Turn) -> None:
        self.state = state = get_generator_state(turn)
        self.chain = self.create_chain(state.family)
        self.focus = Link(1, 1, state.family[1], state.family[1].name)
        self.unused = self.focus.unused = Cursor(state.used, self.focus.language)
        self.stable_until = 0
        """Through this round, only a reveal outside the focus can change the chain."""
        self.pending_state: State = {}
        """The state values to record with the next change of the chain."""
        turn.focus_on(1)

    def create_chain(self, family: CodedFamily) -> CriticalChain:
        return self.chain_type(family)

    def get_scope(self, t: int) -> int:
        """Return the scope of round `t`, provided that the chain does not change before then."""
        return t

    def update_chain(self, t: int) -> None:
        """Call `add_reveal` and extend the chain, for round `t`."""
        raise NotImplementedError

    def step(self, turn: Turn) -> String:
        self.update_focus()
        return self.state.register_candidate(self.unused.find_first_unused(), self.focus.source)

    def update_focus(self) -> None:
        t, code, chain = self.state.round, self.state.revealed_code, self.chain
        if t <= self.stable_until and self.focus.language.contains_code(code):
            chain.pending_reveals.append(code)
            return
        self.update_chain(t)
        if chain.has_changed:
            self.stable_until = t
            chain.has_changed, self.pending_state[state_keys.CHAIN] = False, chain.format_links()
            if chain.links:
                self.move_focus(chain.links[-1], t)
            self.state.annotations.append_state_change(t, self.pending_state)
            self.pending_state = {}
        elif chain.is_complete and chain.links:
            self.stable_until = t + MAX_STABLE_ROUNDS

    def move_focus(self, link: Link, t: int) -> None:
        if len(links := self.chain.links) > CURSOR_CACHE_SIZE:
            links[-CURSOR_CACHE_SIZE].unused = None
        self.focus = link
        self.unused = link.unused = link.unused or Cursor(self.state.used, link.language)
        self.state.annotations.set_marker(t, link.source)
        self.state.annotations.language_names[link.source] = link.source_name

    def add_reveal(self) -> bool:
        """Add e_t to the chain, and return whether it refuted a link."""
        state = self.state
        if (refuted := self.chain.add_reveal(state.revealed_code)) is None:
            return False
        state.family.evict_language(refuted.source)
        self.pending_state = {state_keys.REFUTED: refuted.source_name, state_keys.REFUTED_IN: state.round}
        return True
