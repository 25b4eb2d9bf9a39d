"""The game loop: one reveal and one output per round, stepped or in batches."""

from collections.abc import Callable, Iterable
from operator import attrgetter
from time import monotonic
from typing import Any

from ..players.batch import RevealBatch
from ..strings import Far
from .chunk_builder import ChunkBuilder
from .generator_group import ActiveGenerator, GeneratorGroup
from .reveal_source import RevealSource
from .timeouts import await_with_timeout

SLICE_SECONDS = 0.01
"""The maximum time between two yields to the event loop, unless a single step takes longer."""
MIN_BATCH_SIZE, INITIAL_BATCH_SIZE, MAX_BATCH_SIZE = 32, 256, 8192
STEPPED_BATCH_SIZE = 1024
"""The number of reveals that are planned at once for a generator that is stepped."""
STRING_TYPES = frozenset({int, Far, str})

Mover = ActiveGenerator | RevealSource | None
"""Who is moving. None stands for the scoring."""
StepWrapper = Callable[[ActiveGenerator], Callable[..., Any]]


class GameLoop:
    def __init__(
        self,
        generators: GeneratorGroup,
        reveal_source: RevealSource,
        chunk_builder: ChunkBuilder,
        timeout: float,
        use_batching: bool,
    ) -> None:
        self._generators, self._reveal_source, self._chunk_builder = generators, reveal_source, chunk_builder
        self._timeout = timeout
        self._use_batching = use_batching and generators.supports_batching
        # Planning ahead is safe only if generating and ranking a string cannot raise.
        batch_size = INITIAL_BATCH_SIZE if self._use_batching else STEPPED_BATCH_SIZE
        self._batch_size = batch_size if chunk_builder.is_vectorized else 1
        self.step_hooks: dict[int, Callable[..., Any]] = {}
        """By round, a function that is called as `hook(generator.step, turn)` instead of the step."""
        self._wrap_step: StepWrapper = attrgetter("generator.step")
        self.failed_mover: Mover = None
        """Who was moving when `play_slice` raised."""

    def set_step_wrapper(self, wrap_step: StepWrapper) -> None:
        """From now on, call `wrap_step(member)` instead of each generator's step, and play no batches."""
        self._wrap_step, self._use_batching = wrap_step, False

    async def play_slice(self, last: int) -> None:
        """Play through round `last`, or until SLICE_SECONDS or the chunk's text quota is exhausted."""
        generators, source, hooks, timeout = (
            self._generators,
            self._reveal_source,
            self.step_hooks,
            self._timeout,
        )
        main, quota, moves = generators.main, generators.quota, generators.main.state.moves
        validate_round = None if self._chunk_builder.is_vectorized else self._chunk_builder.validate_round
        members = [
            (member, member.state, member.turn, self._wrap_step(member)) for member in generators.members
        ]
        for member in generators.members:
            member.state.set_decoding(bool(hooks) or not self._use_batching)
        t, end_time = moves.round_count, monotonic() + SLICE_SECONDS
        # Built-in players finish their few planned reveals, so that none remains to prevent a fork.
        may_be_slow = bool(validate_round or hooks) or not self._use_batching
        mover: Mover = source
        reveals: Iterable[int] | None
        try:
            while t < last and quota.remaining > 0 and monotonic() < end_time:
                if t - moves.collected_count < len(source.buffer):
                    reveals = source.buffer[t - moves.collected_count : last - moves.collected_count]
                elif (reveals := source.plan_reveals(t + 1, min(self._batch_size, last - t))) is None:
                    move = source.adversary.step(source.turn)
                    if type(move) not in STRING_TYPES:
                        move = await await_with_timeout(move, timeout)
                    reveals = source.commit_reveal(move)
                elif len(reveals) == 1:
                    reveals = source.iter_single_reveals(reveals[0], last)
                elif self._can_play_batch(batch := RevealBatch(t + 1, reveals)):
                    if failure := self._play_batch(batch):
                        mover, error = failure
                        raise error
                    t, reveals = batch.last, ()
                for code in reveals:
                    t += 1
                    for mover, state, turn, step in members:
                        state.begin_round(t, code)
                        move = hooks[t](step, turn) if hooks and t in hooks and mover is main else step(turn)
                        if move is not state.candidate and type(move) not in STRING_TYPES:
                            # No timeout applies at a debugger's prompt.
                            move = await await_with_timeout(move, None if t in hooks else timeout)
                        state.commit_output(move)
                    if validate_round:
                        mover = None
                        validate_round(t, code, main.state.output_code)
                    mover = source
                    if source.needs_outputs:
                        source.observe_output(t, main.state.output_code)
                    if may_be_slow and (quota.remaining <= 0 or monotonic() >= end_time):
                        return
        except BaseException:
            self.failed_mover = mover
            raise

    def _can_play_batch(self, batch: RevealBatch) -> bool:
        has_hook = any(batch.first <= t <= batch.last for t in self.step_hooks)
        return self._use_batching and len(batch.codes) >= MIN_BATCH_SIZE and not has_hook

    def _play_batch(self, batch: RevealBatch) -> tuple[ActiveGenerator, Exception] | None:
        """Play `batch` for every generator, and return the one that raised in the earliest round, if any."""
        failure, start_time = None, monotonic()
        for member in self._generators.members:
            assert member.play_batch
            try:
                member.play_batch(member.generator, member.turn, batch)
            except Exception as error:  # its owners still play the preceding rounds
                failure, batch = (member, error), batch.truncate(member.state.moves.round_count)
            except BaseException:  # A signal handler can raise while the batch's moves are not yet in order.
                member.state.moves.truncate(batch.first - 1)
                raise
        rounds_per_slice = int(len(batch.codes) * SLICE_SECONDS / max(monotonic() - start_time, 1e-6))
        self._batch_size = max(INITIAL_BATCH_SIZE, min(rounds_per_slice, MAX_BATCH_SIZE))
        if self._reveal_source.needs_outputs:
            outputs = self._generators.main.state.moves.get_outputs(batch.first, batch.last)
            self._reveal_source.observe_outputs(batch.first, outputs)
        return failure
