"""Opens the runs that the user selects on the opening screen, and records those that have no trace."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

from textual.app import App

from timelygen.engine.common.errors import InputError
from timelygen.engine.scenarios.loader import load_scenario
from timelygen.replays.storage.trace import Trace

from ..model.browser.entries import Entry, EntryKind
from ..model.open_trace import OpenTrace
from ..model.session import ViewerSession
from .consent import request_consent
from .notifications import notify_error

if TYPE_CHECKING:
    from timelygen.replays.results.sweep_rows import StoredRow

POLL_SECONDS = 0.1
PendingRuns = Callable[[], Awaitable[list[OpenTrace]]]


@dataclass
class RunOpener:
    app: App[Any]
    session: ViewerSession

    async def open_entries(self, entries: list[Entry]) -> list[OpenTrace]:
        """Return the traces of `entries`. If the user denies consent to any of them, start none."""
        pending_runs = []
        for entry in entries:
            if not (pending := await self._prepare_entry(entry)):
                return []
            pending_runs.append(pending)
        return [open_trace for pending in pending_runs for open_trace in await pending()]

    async def _prepare_entry(self, entry: Entry) -> PendingRuns | None:
        session = self.session
        if entry.kind is EntryKind.BUILTIN:
            return partial(session.open_gallery_scenarios, entry.builtin_names)
        if entry.kind is EntryKind.TRACE:
            return partial(session.open_sources, [str(entry.path)])
        if entry.kind is EntryKind.SWEEP_ROW:
            from timelygen.replays.results.sweep_rows import read_row

            row = await asyncio.to_thread(read_row, entry.path, entry.row_number)
            purpose = f"Replaying row {row.number} of {entry.path.name}"
            is_allowed = await request_consent(self.app, session, row.scenario, purpose)
            return partial(self._replay_row, row) if is_allowed else None
        scenario = await asyncio.to_thread(load_scenario, entry.path)

        async def record_scenario() -> list[OpenTrace]:
            return [await session.start_recording(scenario, session.find_output_path(entry.path.stem))]

        is_allowed = await request_consent(self.app, session, scenario, f"Recording {entry.path.name}")
        return record_scenario if is_allowed else None

    async def _replay_row(self, row: "StoredRow") -> list[OpenTrace]:
        if warning := await asyncio.to_thread(row.check_files):
            notify_error(self.app, warning)
        replay = await self.session.start_temporary_recording(row.scenario, row.trace_name)
        self.app.run_worker(self._report_mismatch(row, replay), group="row check")
        return [replay]

    async def _report_mismatch(self, row: "StoredRow", replay: OpenTrace) -> None:
        """Wait for the recording of `replay` to end, and notify the user if it differs from `row`."""
        path = replay.path

        def find_mismatch() -> str | None:
            with Trace(path) as trace:
                return row.find_mismatch(trace)

        while replay.recorder and replay.recorder.is_running:
            await asyncio.sleep(POLL_SECONDS)
        try:
            if mismatch := await asyncio.to_thread(find_mismatch):
                notify_error(self.app, mismatch)
        except InputError as error:
            notify_error(self.app, error)
