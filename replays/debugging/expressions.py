"""Evaluates a user's expression: once at a line, or after every step."""

import sys
from collections.abc import Callable
from functools import partial
from inspect import unwrap
from types import FrameType
from typing import Any, NoReturn

import numpy as np

from timelygen.engine.common.text import sanitize_text
from timelygen.engine.game.game import Game
from timelygen.engine.game.generator_group import ActiveGenerator
from timelygen.engine.players.turn import Turn
from timelygen.engine.plugins.tracebacks import format_exception

from .protocol import compile_expression
from .results import Evaluation, WatchSeries, WatchValue
from .tracer import LineTracer
from .values import FULL_LIMITS, RESULT_LIMITS, SHORT_LIMITS, ValueFormatter


class LineEvaluator(LineTracer):
    """Stops before the line `event_index`, and calls `finish`, which ends the process."""

    def __init__(self, game: Game, event_index: int, finish: Callable[[FrameType, Turn], NoReturn]) -> None:
        super().__init__(game)
        self._event_index, self._finish = event_index, finish

    def record_line(self, frame: FrameType, index: int, previous_index: int) -> None:
        if index == self._event_index:
            self._finish(frame, self._member.turn)


def evaluate_in_frame(expression: str, frame: FrameType, turn: Turn, is_full: bool) -> Evaluation:
    """Evaluate `expression` with the variables of `frame`, and with `turn` unless they have that name."""
    namespace = {"turn": turn, **frame.f_globals, **frame.f_locals}  # A comprehension sees only globals.
    try:
        value = eval(compile_expression(expression), namespace)
        formatter = ValueFormatter(use_repr=True, limits=FULL_LIMITS if is_full else RESULT_LIMITS)
        return Evaluation(formatter.format_value(value))
    except BaseException as error:
        return Evaluation(sanitize_text(format_exception(error)), is_error=True)


class Watcher:
    """Evaluates `expression` whenever the generator's `step` has returned, with the locals of that call."""

    def __init__(self, game: Game, expression: str) -> None:
        self._code, self._main = compile_expression(expression), game.generators.main
        self._formatter = ValueFormatter()
        self._frame: FrameType | None = None
        self._previous: object = self
        self._rounds: list[int] = []
        self._values: list[WatchValue] = []
        self._step_code = getattr(unwrap(self._main.generator.step), "__code__", None)
        game.set_step_wrapper(self._wrap_step)

    def _wrap_step(self, member: ActiveGenerator) -> Callable[[Turn], object]:
        return (
            partial(self._watch_step, member.generator.step)
            if member is self._main
            else member.generator.step
        )

    def _capture_frame(self, frame: FrameType, event: str, argument: object) -> None:
        if frame.f_code is self._step_code:
            self._frame = frame  # A referenced frame retains its locals after it returns.
            sys.settrace(None)

    def _watch_step(self, step: Callable[[Turn], object], turn: Turn) -> object:
        self._frame = None
        sys.settrace(self._capture_frame)
        move = step(turn)
        return (
            self._watch_awaitable(move, turn) if hasattr(move, "__await__") else self._add_value(move, turn)
        )

    async def _watch_awaitable(self, move: Any, turn: Turn) -> object:
        return self._add_value(await move, turn)

    def _add_value(self, move: object, turn: Turn) -> object:
        sys.settrace(None)
        namespace = {"self": self._main.generator, "turn": turn, "output": move}
        if self._frame:
            namespace = {**self._frame.f_globals, **namespace, **self._frame.f_locals}
        try:
            value = self._convert_value(eval(self._code, namespace))
        except Exception as error:
            value = sanitize_text(f"<{format_exception(error)}>")
        is_same = value == self._previous or (value != value and self._previous != self._previous)  # NaN
        if not is_same or type(value) is not type(self._previous):
            self._previous = value
            self._rounds.append(turn.round)
            self._values.append(value)
        return move

    def _convert_value(self, value: Any) -> WatchValue:
        if isinstance(value, np.generic):
            value = value.item()
        if value is None or type(value) in (bool, float) or (type(value) is int and value.bit_length() < 64):
            return value  # type: ignore[no-any-return]
        return (
            sanitize_text(value, SHORT_LIMITS.text_length)
            if type(value) is str
            else self._formatter.format_value(value)
        )

    def collect_series(self, last_round: int) -> WatchSeries:
        """Return the changes since the previous call."""
        series = WatchSeries(self._rounds, self._values, last_round)
        self._rounds, self._values = [], []
        return series
