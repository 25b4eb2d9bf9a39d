"""Algorithm 2 of the paper."""

from array import array

from ..families import CodedLanguage
from ..players.turn import Turn
from ..records import state_keys
from ..strings import String
from .critical_chain import Link
from .km import Accurate
from .timely_counter import DensityMonitor


class GCG(Accurate):
    """Algorithm 2: consistent, with upper timely density 1/2 at D(i) = i (Theorem 4).

    It appends the guesses of `accurate` to a queue, and plays the m-th entry until its timely density
    in that language is at least 1/2 − 2^−m.
    """

    def start(self, turn: Turn) -> None:
        super().start(turn)
        self.queue, self.m, self.has_advanced = array("q"), 0, False
        self.density = DensityMonitor()
        turn.state(
            **{state_keys.GUESS: self.focus.source_name, state_keys.QUEUED: 0, state_keys.QUEUE_INDEX: 0}
        )

    def should_enqueue(self, guess: CodedLanguage, previous: CodedLanguage) -> bool:
        """Return whether `guess`, which differs from `previous`, is appended to the queue."""
        return True

    def move_focus(self, link: Link, t: int) -> None:
        previous, self.focus = self.focus, link
        if link.position == previous.position:
            return
        if self.should_enqueue(link.language, previous.language):
            self.queue.append(link.position)
        self.pending_state[state_keys.GUESS] = link.source_name
        self.pending_state[state_keys.QUEUED] = len(self.queue)
        if self.m == 0:
            self.state.annotations.set_marker(t, link.position)

    def step(self, turn: Turn) -> String:
        self.update_focus()
        return self.select_output(turn)

    def select_output(self, turn: Turn) -> String:
        state, m = self.state, self.m
        t, language = state.round, state.family[self.queue[m - 1]] if m else self.focus.language
        if self.has_advanced:
            self.has_advanced = False
            turn.focus_on(language.position)
            state.annotations.append_state_change(t, {state_keys.QUEUE_INDEX: m, state_keys.PLAYING_SINCE: t})
        output = turn.first_unused(language, from_rank=t)
        self.density.outputs.append(state.candidate_code)
        if len(self.queue) > m and (m == 0 or self.density.has_reached_density(language, t, m)):
            self.m, self.has_advanced = m + 1, True
        return output


class PrintedGCG(GCG):
    """Algorithm 2 as printed. It declares the paper's guarantee, and violates it.

    It enqueues a guess only if that strictly contains the previous one, so it can stay on a superset
    of K and hallucinate forever.
    """

    def should_enqueue(self, guess: CodedLanguage, previous: CodedLanguage) -> bool:
        return previous.is_subset(guess) and not guess.is_subset(previous)
