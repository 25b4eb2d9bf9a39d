"""The dialogs of the Code view: evaluating, watching, inspecting and removing expressions."""

from dataclasses import dataclass
from typing import Any

from rich.text import Text
from textual.app import App

from timelygen.engine.common.errors import InputError

from ...controllers.tasks import TaskRunner
from ...dialogs import Choice, ChoiceDialog, TextDialog
from ...model.code.expressions import (
    ExpressionList,
    add_watch,
    evaluate_at_line,
    format_query_name,
    remove_watch,
)
from ...model.code.loader import RoundLoader
from .base import CodeContent, ValueRow
from .value_panels import EXPRESSION_MARKER, WATCH_MARKER


@dataclass
class CodePrompts:
    """Operates on `content`, which is what the view displayed when the user pressed the key."""

    app: App[Any]
    tasks: TaskRunner
    loader: RoundLoader
    expressions: ExpressionList
    content: CodeContent

    async def prompt_expression(self) -> None:
        async def submit_expression(text: str) -> None:
            self.expressions.add_expression(text)

        hint = "Python, with the line's variables · it follows the selected line and never changes the run"
        await self.tasks.prompt_text("Evaluate before the selected line", hint, submit_expression)

    async def prompt_watch(self) -> None:
        open_trace = self.loader.open_trace

        def report_progress(t: int) -> None:
            self.tasks.show_progress("watching", t / max(open_trace.round_count, t, 1))

        async def submit_watch(text: str) -> None:
            report_progress(0)
            key, series = await add_watch(self.loader.debugger, open_trace, text, report_progress)
            extent = f" up to round {series.last_round:,}" * (series.last_round < open_trace.planned_rounds)
            self.tasks.notify_info(f"{format_query_name(key)} is now a state value{extent}, for / and Moves.")

        hint = "such as len(self.seen) or size = len(self.seen) · evaluated as step returns"
        await self.tasks.prompt_text("Watch in every round", hint, submit_watch)

    async def _choose_row(self, heading: str, rows: list[ValueRow]) -> ValueRow | None:
        choices = [Choice(f"{row.marker[0]} {row.name[:40]}", row.text) for row in rows]
        index = await self.app.push_screen_wait(ChoiceDialog(heading, choices))
        return None if index is None else rows[index]

    async def prompt_removal(self) -> None:
        if not (rows := self.content.expressions):
            raise InputError("There is no expression to remove.")
        texts, keys = list(self.expressions.texts), list(self.loader.open_trace.watches)
        if row := rows[0] if len(rows) == 1 else await self._choose_row("Remove which expression?", rows):
            if row.marker == EXPRESSION_MARKER:
                self.expressions.texts.remove(texts[rows.index(row)])
            else:
                remove_watch(self.loader.open_trace, keys[rows.index(row) - len(texts)])

    async def prompt_inspection(self) -> None:
        rows = [*self.content.variables, *self.content.expressions]
        if row := await self._choose_row("Show which value in full?", rows):
            await self.inspect_value(row)

    async def inspect_value(self, row: ValueRow) -> None:
        text, listing = row.text, self.content.listing
        if listing and row.marker != WATCH_MARKER:
            self.tasks.show_progress("evaluating")
            result = await evaluate_at_line(self.loader.debugger, listing, self.content.index, row.name, True)
            text = (
                f"{text}\n\nThe full value is not available: {result.text}"
                if result.is_error
                else result.text
            )
        await self.app.push_screen(TextDialog(row.name[:60], Text(text)))
