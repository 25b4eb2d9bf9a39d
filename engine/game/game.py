"""One run of a scenario."""

import asyncio
from array import array
from bdb import BdbQuit
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import suppress
from time import monotonic

from msgspec.structs import replace

from ..common.errors import InputError, RuleBroken
from ..common.text import truncate_text
from ..players.annotations import MAX_CHUNK_TEXT
from ..plugins.tracebacks import find_user_line
from ..records.chunk import Chunk, Round
from ..records.ending import Ending
from ..records.run_info import RunInfo
from ..records.summary import Summary, SummaryBuilder
from ..rules.rules import Rules
from ..scenarios.registry import is_interactive
from ..scenarios.schema import Scenario
from .chunk_builder import ChunkBuilder
from .faults import FAULT_TYPES, create_ending, wrap_startup_errors
from .generator_group import ActiveGenerator, GeneratorGroup
from .loop import GameLoop, Mover
from .reveal_source import RevealSource
from .timeouts import count_pending_cancellations

CHUNK_ROUNDS = 32_768
CHUNK_SECONDS = 1.0
MAX_REVEAL_TEXT = 200


class Game:
    """One run of a scenario. The constructor raises InputError for a game that cannot be played.

    `async for round in game` plays it round by round, and raises RuleBroken after the last round before
    a fault. `async for chunk in game.chunks()` plays it as numpy columns, and stores a fault in `ending`.
    Without `use_batching`, every player is stepped as a plug-in is.
    """

    def __init__(
        self, scenario: Scenario, *, chunk_rounds: int = CHUNK_ROUNDS, use_batching: bool = True
    ) -> None:
        self.scenario, self._chunk_rounds = scenario, chunk_rounds
        with wrap_startup_errors(scenario):
            self.rules = Rules(scenario)
            self.generators = GeneratorGroup(self.rules)
            self._reveal_source = RevealSource(self.rules, self.generators, use_batching)
            self._builder = ChunkBuilder(self.rules, self.generators, self._reveal_source)
        self._loop = GameLoop(
            self.generators, self._reveal_source, self._builder, scenario.timeout, use_batching
        )
        self._moves = self.generators.main.state.moves
        self._unread_rounds: Iterator[Round] = iter(())
        self.step_hooks, self.set_step_wrapper = self._loop.step_hooks, self._loop.set_step_wrapper
        self.ending: Ending | None = None
        self.error: BaseException | None = None
        """The exception that caused a fault."""

    @property
    def round(self) -> int:
        """The number of rounds played."""
        return self._moves.round_count

    @property
    def has_uncollected_rounds(self) -> bool:
        return self._moves.round_count > self._moves.collected_count

    @property
    def has_planned_reveals(self) -> bool:
        """Whether the next round's reveal is determined, so that `switch_scenario` cannot change it."""
        return len(self._reveal_source.buffer) > self.round - self._moves.collected_count

    @property
    def caveat(self) -> str:
        """A remark if the data model is outside the generator's guarantee. Traces store and verify it."""
        main, model = self.generators.main, self.rules.data.model
        if main.generator.guarantee == "none" or model in main.generator.covers:
            return ""
        covers = " and ".join(main.generator.covers)
        return f"outside the guarantee of {main.name}, which covers {covers} data, not {model}"

    @property
    def run_info(self) -> RunInfo:
        target = self.rules.target
        return RunInfo(str(target.name), target.position, self.caveat, self.ending)

    async def __aiter__(self) -> AsyncIterator[Round]:
        for played in self._unread_rounds:  # left by an earlier loop that ended with `break`
            yield played
        async for chunk in self.iter_chunks():
            self._unread_rounds = iter(chunk)
            for played in self._unread_rounds:
                yield played
        self.raise_fault()

    def raise_fault(self) -> None:
        if self.error:
            raise RuleBroken(str(self.ending)) from self.error

    async def iter_chunks(self) -> AsyncIterator[Chunk]:
        """Play the game. After a cancellation, `collect` returns the rounds that were not yielded."""
        while self.ending is None:
            if chunk := await self.play_chunk(self.scenario.rounds, CHUNK_SECONDS):
                yield chunk
            if self.ending is None and self.round == self.scenario.rounds:
                self.ending = Ending("finished")

    async def play_chunk(self, last: int, max_seconds: float) -> Chunk | None:
        """Play one chunk, which ends no later than round `last` or about `max_seconds` from now."""
        quota, last = self.generators.quota, min(self._moves.collected_count + self._chunk_rounds, last)
        end_time, quota.remaining = monotonic() + max_seconds, MAX_CHUNK_TEXT
        while not self.ending and self.round < last and quota.remaining > 0 and monotonic() < end_time:
            await self._play_slice(last)
            self._run_scoring(self._builder.finish_slice)
            await asyncio.sleep(0)
        return self.collect_chunk()

    def switch_scenario(self, scenario: Scenario, read_outputs: Callable[[], "array[int]"]) -> None:
        """Between chunks, continue as `scenario`, which may differ in later forks and later human moves.

        `read_outputs` returns the codes of all outputs so far, which a new adversary observes.
        """
        with wrap_startup_errors(scenario):
            if is_interactive(scenario.generator["kind"]):
                main = self.generators.main
                main.generator.strings = scenario.generator.get("strings") or []  # type: ignore[attr-defined]
                main.generator.start(main.turn)
            self.scenario = self.rules.scenario = scenario
            self._reveal_source.switch_scenario(read_outputs)

    def collect_chunk(self) -> Chunk | None:
        """Return the completed rounds since the last chunk, scored."""
        self._run_scoring(self._builder.finish_slice)
        return self._run_scoring(self._builder.build_chunk)

    def collect_during_step(self) -> Chunk | None:
        """Return the completed rounds since the last chunk, while plug-in code is suspended on the stack."""
        if self._builder.is_building:
            return None
        with suppress(InputError):  # raised again, and recorded, when the step returns
            self._builder.validate_pending_rounds()
        return self._builder.build_chunk()

    async def _play_slice(self, last: int) -> None:
        try:
            await self._loop.play_slice(last)
        except (*FAULT_TYPES, KeyboardInterrupt) as error:
            # A CancelledError that a player raises on its own is an ordinary fault.
            is_cancelled = isinstance(error, asyncio.CancelledError) and count_pending_cancellations() > 0
            is_interrupted = is_cancelled or isinstance(error, KeyboardInterrupt)
            if not self._builder.is_vectorized:
                self._moves.truncate(self._builder.validated_count)
            self._end_game(error, self._loop.failed_mover, is_interrupted or isinstance(error, BdbQuit))
            if is_interrupted:
                raise

    def _run_scoring(self, operation: Callable[[], Chunk | None]) -> Chunk | None:
        try:
            return operation()
        except FAULT_TYPES as error:
            # After a fault of the family, a second exception is likely to be a consequence of the first.
            has_family_fault = self.ending and self.ending.player == "family"
            self._end_game(self.error if has_family_fault and self.error else error)
            return None

    def _end_game(self, error: BaseException, mover: Mover = None, is_interrupted: bool = False) -> None:
        t, role = self.round + 1, "family"
        player: object = None
        if isinstance(mover, ActiveGenerator):
            role, player = self.generators.describe_role(mover), mover.generator
        elif mover:
            role, player = "adversary", mover.adversary
        if is_interrupted:
            ending = Ending("interrupted", t, role, where=find_user_line(error))
        else:
            ending = create_ending(error, t, role, player, self.scenario)
        revealed = self._reveal_source.buffer[t - 1 - self._moves.collected_count :][:1]
        self.ending = replace(
            ending,
            revealed=truncate_text(self.rules.family.codec.format_code(revealed[0]), MAX_REVEAL_TEXT)
            if revealed
            else None,
            notes=mover.state.annotations.get_notes(t) if mover else "",
        )
        self.error = error if self.ending.kind == "fault" else None


async def play(scenario: Scenario) -> Summary:
    """Play `scenario` without recording it, and return its final summary."""
    game, gauges = Game(scenario), SummaryBuilder()
    async for chunk in game.iter_chunks():
        gauges.add_chunk(chunk)
    game.raise_fault()
    return gauges.get_summary(game.run_info)
