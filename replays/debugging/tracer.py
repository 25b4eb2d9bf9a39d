"""Records the lines that the generator and its black boxes run in one round."""

import dis
import linecache
import sys
import zlib
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import islice
from traceback import walk_stack, walk_tb
from types import CodeType, FrameType
from typing import Any

from timelygen.engine.common.text import sanitize_text
from timelygen.engine.game.game import Game
from timelygen.engine.game.generator_group import ActiveGenerator
from timelygen.engine.players.state import GeneratorState
from timelygen.engine.players.turn import Turn
from timelygen.engine.plugins.user_code import is_user_code

from .results import MAX_LINES, ExecutedLine, Fault, Location, RoundExecution, TracebackFrame
from .values import ValueFormatter

MAX_LINE_EVENTS = 1_000_000
"""After this many lines, the round continues untraced."""
MAX_STACK_DEPTH = 40
TRACER_STACK_DEPTH = 100
"""The tracer's own frames must not count towards the plug-in's recursion limit."""
RETURN_OPCODES = {dis.opmap.get(name) for name in ("RETURN_VALUE", "RETURN_CONST")}


def _get_module_name(frame: FrameType) -> str:
    return str(frame.f_globals.get("__name__"))


def _get_location(frame: FrameType, line: int | None = None) -> Location:
    code = frame.f_code
    path = code.co_filename.encode(errors="replace").decode()
    return Location(path, line or frame.f_lineno or code.co_firstlineno, sanitize_text(code.co_qualname))


class FrameTracer:
    """The local trace function of one call. It survives the suspensions of a generator or a coroutine."""

    def __init__(self, tracer: "LineTracer") -> None:
        self._tracer = tracer
        self.event_index = -1
        """That of the line that is running."""

    def __call__(self, frame: FrameType, event: str, argument: Any) -> "FrameTracer":
        if event == "line":
            self.event_index = self._tracer.add_line(frame, self.event_index)
        elif event == "exception":
            self._tracer.add_exception(argument[1], self.event_index)
        elif event == "return" and frame.f_code.co_code[frame.f_lasti] in RETURN_OPCODES:
            self._tracer.add_return(argument, self.event_index)
        return self


class LineTracer:
    """Traces the steps of `game` from now on. Record the first lines, and those from `tail_start` on."""

    def __init__(self, game: Game, tail_start: int = 0, use_repr: bool = False) -> None:
        self._game, self._tail_start = game, tail_start
        self._member = game.generators.main
        self._is_traceable_by_code: dict[CodeType, bool] = {}
        self._lines: dict[int, ExecutedLine] = {}
        self._line_count, self._is_complete = 0, True
        self._candidate_events: dict[int, int] = {}
        self._return_event: int | None = None
        self._exception_events: dict[int, tuple[BaseException, int]] = {}
        self.plain_formatter = ValueFormatter()
        self._formatter = ValueFormatter(use_repr=True) if use_repr else self.plain_formatter
        self.digest = 0
        game.set_step_wrapper(lambda member: partial(self._trace_step, member))

    def _trace_step(self, member: ActiveGenerator, turn: Turn) -> object:
        self._member, self._return_event, self._candidate_events = member, None, {}
        with self._enable_tracing():
            move = member.generator.step(turn)
        return self._trace_awaitable(move) if isinstance(move, Awaitable) else move

    async def _trace_awaitable(self, move: Awaitable[object]) -> object:
        with self._enable_tracing():
            return await move

    @contextmanager
    def _enable_tracing(self) -> Iterator[None]:
        sys.setrecursionlimit(sys.getrecursionlimit() + TRACER_STACK_DEPTH)
        sys.settrace(self._trace_call if self._is_complete else None)
        try:
            yield
        finally:
            # Tracing also stops if the stack overflows inside the tracer.
            self._is_complete = sys.gettrace() == self._trace_call
            sys.settrace(None)
            sys.setrecursionlimit(sys.getrecursionlimit() - TRACER_STACK_DEPTH)

    def _is_traceable(self, frame: FrameType) -> bool:
        if (code := frame.f_code) not in self._is_traceable_by_code:
            is_algorithm = _get_module_name(frame).rpartition(".")[0] == "timelygen.engine.generators"
            self._is_traceable_by_code[code] = not code.co_filename.startswith("<") and (
                is_algorithm or is_user_code(frame.f_globals, code.co_filename)
            )
        return self._is_traceable_by_code[code]

    def _trace_call(self, frame: FrameType, event: str, argument: object) -> Callable[..., Any] | None:
        if frame.f_code is GeneratorState.register_candidate.__code__:
            self._add_candidate(frame)
        if not self._is_traceable(frame):
            return None
        for caller, _ in walk_stack(frame.f_back):
            if isinstance(caller.f_trace, FrameTracer) or _get_module_name(caller).startswith(__package__):
                break
            if _get_module_name(caller).startswith("timelygen.engine."):
                return None  # The engine is calling a plug-in family.
        return frame.f_trace or FrameTracer(self)

    def _add_candidate(self, frame: FrameType) -> None:
        """Attribute the string that the engine is handing to the generator to the line that requested it."""
        for caller, _ in walk_stack(frame):
            if isinstance(caller.f_trace, FrameTracer):
                self._candidate_events[frame.f_locals["code"]] = caller.f_trace.event_index
                return

    def add_line(self, frame: FrameType, previous_index: int) -> int:
        """Count the line that `frame` is about to run, and return its event index."""
        index = self._line_count
        self._line_count += 1
        if self._line_count >= MAX_LINE_EVENTS:
            sys.settrace(None)
        self.record_line(frame, index, previous_index)
        return index

    def record_line(self, frame: FrameType, index: int, previous_index: int) -> None:
        if MAX_LINES // 2 <= index < self._tail_start or len(self._lines) >= MAX_LINES:
            return
        callers = (caller for caller, _ in walk_stack(frame) if isinstance(caller.f_trace, FrameTracer))
        stack = list(map(_get_location, islice(callers, MAX_STACK_DEPTH)))[::-1]
        variables = self.plain_formatter.format_variables(frame)
        self.digest = zlib.crc32(repr((stack, variables)).encode(), self.digest)
        if self._formatter is not self.plain_formatter:
            variables = self._formatter.format_variables(frame)
        previous = self._lines[previous_index].variables if previous_index in self._lines else variables
        changed = [name for name, text in variables.items() if previous.get(name) != text]
        role = sanitize_text(self._game.generators.describe_role(self._member))
        self._lines[index] = ExecutedLine(index, role, stack, variables, changed)

    def add_return(self, value: object, index: int) -> None:
        self._return_event = index
        if index in self._lines:
            self._lines[index].returned = self._formatter.format_value(value)

    def add_exception(self, error: BaseException, index: int) -> None:
        # The reference keeps the id unique. Only the latest exceptions can still end the round.
        self._exception_events.setdefault(id(error), (error, index))
        if len(self._exception_events) > MAX_STACK_DEPTH:
            del self._exception_events[next(iter(self._exception_events))]

    def _find_line_index(self, event_index: int | None) -> int | None:
        is_recorded = event_index in self._lines and self._is_complete
        return list(self._lines).index(event_index or 0) if is_recorded else None

    def _list_traceback_entries(self, error: BaseException) -> list[tuple[FrameType, int]]:
        return [(frame, line) for frame, line in walk_tb(error.__traceback__) if self._is_traceable(frame)]

    def _build_fault(self) -> Fault | None:
        if not (ending := self._game.ending):
            return None
        error = self._game.error
        while error and error.__cause__ and not self._list_traceback_entries(error):  # As after a timeout.
            error = error.__cause__
        entries = self._list_traceback_entries(error) if error else []
        traceback = [
            TracebackFrame(_get_location(frame, line), self._formatter.format_variables(frame))
            for frame, line in entries[-MAX_STACK_DEPTH:]
        ]
        event_index = self._return_event if self._line_count and not entries else None
        if id(error) in self._exception_events:
            event_index = self._exception_events[id(error)][1]
        return Fault(sanitize_text(ending), traceback, self._find_line_index(event_index))

    def build_execution(self, t: int) -> RoundExecution:
        """Return the result, after round `t` has been played."""
        lines, fault = list(self._lines.values()), self._build_fault()
        paths = {location.file for line in lines for location in line.stack}
        paths.update(frame.location.file for frame in (fault.traceback if fault else ()))
        sources = {
            path: [sanitize_text(text.rstrip().expandtabs()) for text in linecache.getlines(path)]
            for path in sorted(paths)
        }
        output_code = self._game.generators.main.state.output_code
        output_event = None if fault else self._candidate_events.get(output_code, self._return_event)
        count, output_index = self._line_count, self._find_line_index(output_event)
        return RoundExecution(t, lines, sources, count, self._is_complete, output_index, fault)
