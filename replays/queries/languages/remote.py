"""Reads pages of the language table in a worker process, where a plug-in family may print, hang or exit."""

import multiprocessing
import pickle
from functools import partial
from multiprocessing.connection import Connection, wait
from pathlib import Path
from time import monotonic

from timelygen.engine.common.errors import InputError
from timelygen.engine.workers.pool import Worker

from ...storage.trace import Trace
from .page import LanguagePage, PageRequest, read_page
from .table import LanguageTable

TIMEOUT_SECONDS = 10.0
"""For one page. A long scan spans many pages, so only a call that does not return exceeds it."""


def _serve_pages(path: Path, descriptor: int) -> str:
    """Answer the requests on `descriptor` until an InputError occurs, and return its message."""
    connection = Connection(descriptor)
    try:
        table = LanguageTable(Trace(path), allow_code=True)
        while True:
            request: PageRequest = connection.recv()
            if request.round > table.trace.rounds:
                table.trace.load_new_records()
            connection.send(read_page(table, request))
    except InputError as error:
        return str(error)


class RemoteLanguageTable:
    """Runs the family of the trace at `path`. The process ends on `close`, or when this process dies."""

    def __init__(self, path: Path) -> None:
        self._connection, server_connection = multiprocessing.Pipe()
        with server_connection:
            descriptor = server_connection.fileno()
            self._worker = Worker(discard_output=True, pass_fds=[descriptor])
        self._worker.send_task(pickle.dumps(partial(_serve_pages, path, descriptor)))
        self._pending_request: PageRequest | None = None
        self._deadline = 0.0

    def poll_page(self, request: PageRequest) -> LanguagePage | None:
        """Return the page for `request` if it is ready. Raise InputError on a failure or a timeout."""
        try:
            if self._pending_request and self._connection.poll():
                page: LanguagePage = self._connection.recv()
                answered_request, self._pending_request = self._pending_request, None
                if answered_request[:-1] == request[:-1]:  # `scan_seconds` may differ.
                    return page
            if not self._pending_request:
                self._connection.send(request)
                self._pending_request, self._deadline = request, monotonic() + TIMEOUT_SECONDS
        except (EOFError, OSError):
            raise InputError("the family's process died") from None
        if wait([self._worker.fileno()], 0):
            raise InputError(str(pickle.loads(self._worker.receive_response())))
        if monotonic() > self._deadline:
            raise InputError(f"the family did not respond within {TIMEOUT_SECONDS:g} s")
        return None

    def close(self) -> None:
        self._worker.close()
        self._connection.close()
