"""The two generators whose scope is the round number t."""

from .focused import FocusedGenerator


class KM(FocusedGenerator):
    """After Kleinberg and Mullainathan: the focus is the last link for scope t."""

    def update_chain(self, t: int) -> None:
        self.add_reveal()
        self.chain.extend_to_scope(self.get_scope(t))


class Accurate(FocusedGenerator):
    """After Kleinberg and Wei: the focus is the last link, of the chain before e_t, that contains e_t."""

    def update_chain(self, t: int) -> None:
        self.chain.extend_to_scope(t)
        self.add_reveal()
        if not self.chain.links:
            self.chain.extend_to_scope(t)
