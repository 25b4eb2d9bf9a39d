"""The user's expressions: those that follow the selected line, and watches over the whole run."""

import asyncio
import re
from collections.abc import Callable

import numpy as np

from timelygen.engine.common.errors import InputError
from timelygen.engine.common.text import sanitize_text
from timelygen.replays.debugging.debugger import Debugger
from timelygen.replays.debugging.protocol import compile_expression
from timelygen.replays.debugging.results import Evaluation, WatchSeries
from timelygen.replays.storage.state_columns import STATE_PREFIX, ComputedColumn, StateValue

from ..open_trace import OpenTrace
from .listing import UNTRACED_EVENT, RoundListing
from .loader import is_pending

MAX_EXPRESSIONS = 6
DEBOUNCE_SECONDS = 0.05
WATCH_PREFIX = "watch."
"""Added to a watch's key if the trace has a state value with that key."""


async def evaluate_at_line(
    debugger: Debugger, listing: RoundListing, index: int, expression: str, is_full: bool = False
) -> Evaluation:
    if listing.lines[index].event_index == UNTRACED_EVENT:
        return Evaluation("cannot evaluate at a line that was not traced", is_error=True)
    try:
        return await debugger.evaluate_expression(listing.execution, index, expression, is_full)
    except (InputError, OSError) as error:
        return Evaluation(sanitize_text(error), is_error=True)


class ExpressionList:
    """Evaluates `texts`, newest first, at the selected line. `results` never has a value of another line."""

    def __init__(self, on_change: Callable[[], None]) -> None:
        self.texts: list[str] = []
        self.results: dict[str, Evaluation] = {}
        self._on_change = on_change
        self._key: object = None
        self._task: asyncio.Task[None] | None = None

    @property
    def is_evaluating(self) -> bool:
        return is_pending(self._task)

    def add_expression(self, text: str) -> None:
        compile_expression(text := text.strip())
        self.texts = list(dict.fromkeys([text, *self.texts]))[:MAX_EXPRESSIONS]

    def select_line(self, debugger: Debugger, listing: RoundListing, index: int) -> None:
        if (key := (listing, index, tuple(self.texts))) != self._key:
            self.clear_results()
            self._key = key
            if self.texts:
                self._task = asyncio.create_task(self._evaluate_all(debugger, listing, index))

    def cancel_evaluation(self) -> None:
        if self._task:
            self._task.cancel()
        self.results = dict.fromkeys(self.texts, Evaluation("cancelled", is_error=True)) | self.results

    def clear_results(self) -> None:
        self.cancel_evaluation()
        self._key, self.results = None, {}

    async def _evaluate_all(self, debugger: Debugger, listing: RoundListing, index: int) -> None:
        await asyncio.sleep(DEBOUNCE_SECONDS)
        for text in list(self.texts):
            self.results[text] = await evaluate_at_line(debugger, listing, index, text)
            self._on_change()


def _convert_to_column(series: WatchSeries) -> ComputedColumn:
    change_rounds = np.array([*series.rounds, series.last_round + 1])
    values = np.array([None, *series.values, None], object)

    def get_values(first: int, last: int) -> list[StateValue]:
        return list(values[change_rounds.searchsorted(np.arange(first, last + 1), "right")])

    return get_values


async def add_watch(
    debugger: Debugger, open_trace: OpenTrace, text: str, progress: Callable[[int], None]
) -> tuple[str, WatchSeries]:
    """Evaluate `text`, which may start with `name =`, in every round. Return its state key and values."""
    match = re.fullmatch(r"\s*([A-Za-z_]\w*)\s*=(?!=)(.*)", text)
    key, expression = match.groups() if match else (text.strip(), text)
    series = await debugger.watch_expression(expression, progress)
    if len(series.values) == 1 and re.fullmatch(r"<\w+Error: .*>", message := str(series.values[0])):
        raise InputError(f"every round raises {message[1:-1]}")
    while key not in open_trace.watches and STATE_PREFIX + key in open_trace.trace.list_state_names():
        key = WATCH_PREFIX + key
    open_trace.watches[key] = _convert_to_column(series)
    open_trace.register_watches()
    return key, series


def remove_watch(open_trace: OpenTrace, key: str) -> None:
    del open_trace.watches[key]
    for trace in (open_trace.trace, open_trace.recording):
        trace.unregister_column(key)


def format_query_name(key: str) -> str:
    """Return the state value `key` as a query spells it."""
    quote = "'" if '"' in key else '"'
    return STATE_PREFIX + key if re.fullmatch(r"\w[\w.]*", key) else f"state[{quote}{key}{quote}]"
