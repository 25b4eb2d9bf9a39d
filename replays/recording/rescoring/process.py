"""Rescores in a worker process, which isolates the caller from a plug-in family that prints or hangs."""

import pickle
from collections.abc import Callable
from contextlib import closing
from functools import partial
from multiprocessing.connection import wait
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Any

from timelygen.engine.common.errors import InputError
from timelygen.engine.workers.pool import Worker

from ...storage.trace import Trace
from ..trust import require_trusted
from .rescore import get_scoring_plugins, rescore

POLL_SECONDS = 0.05


def rescore_isolated(
    trace: Trace, path: Path, rules: dict[str, Any], allow_code: bool, progress: Callable[[int], None]
) -> Trace:
    """Call `rescore` with the target and the deadline in `rules`, without running a plug-in in this process.

    `progress` is called even while the plug-in hangs. If it raises an exception, the worker is killed.
    """
    if not (plugins := get_scoring_plugins(trace.scenario)):
        return rescore(trace, path, **rules, progress=progress)
    require_trusted(plugins, allow_code)
    trace.check_unchanged()
    with NamedTemporaryFile() as file, closing(Worker(discard_output=True)) as worker:
        progress_path = Path(file.name)
        worker.send_task(pickle.dumps(partial(_rescore_file, trace.path, path, rules, progress_path)))
        while not wait([worker.fileno()], POLL_SECONDS):
            progress(int.from_bytes(progress_path.read_bytes()))
        if error := pickle.loads(worker.receive_response()):
            raise InputError(str(error))
    return Trace(path)


def _rescore_file(source: Path, path: Path, rules: dict[str, Any], progress_path: Path) -> str:
    """Return the error message, or "" on success. Write the last scored round to `progress_path`."""
    with progress_path.open("r+b", buffering=0) as file:

        def write_progress(t: int) -> None:
            file.seek(0)
            file.write(t.to_bytes(8))

        try:
            with Trace(source) as trace:
                rescore(trace, path, **rules, allow_code=True, progress=write_progress).close()
        except InputError as error:
            return str(error)
    return ""
