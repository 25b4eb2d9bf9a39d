"""Distributes the runs of a sweep to workers, retries them, and rejects results of changed files."""

import os
import sys
from collections import Counter
from collections.abc import Callable, Generator, Iterable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

from ..common.errors import InputError
from ..plugins.file_tracking import FileDigests
from ..workers.cluster import ClusterPool
from ..workers.errors import TaskError, WorkerDiedError
from ..workers.pool import WorkerPool
from .remote import execute_remote_run
from .task import Run, RunKey, RunResult, execute_run

MAX_ATTEMPTS = 3
"""A run fails after its worker has died this many times."""


def execute_runs(
    runs: Sequence[Run],
    files: FileDigests,
    sources: Mapping[Path, bytes],
    job_count: int,
    scheduler: str | None,
) -> Generator[tuple[Run, RunResult], None, None]:
    """Yield each of `runs` with its result, from `job_count` local processes or the cluster at `scheduler`.

    Raise InputError if a run read a file whose digest differs from that in `files` or in an earlier run.
    A cluster receives `sources`, and the other files that its runs need.
    """
    expected_digests, death_counts = dict(files), Counter[RunKey]()
    contents = {**read_files(files), **sources} if scheduler else {}
    search_path = [os.path.abspath(entry) for entry in sys.path]  # noqa: PTH100

    def create_task(run: Run) -> Callable[[], RunResult]:
        return (
            partial(execute_remote_run, run, contents, search_path)
            if scheduler
            else partial(execute_run, run)
        )

    with ClusterPool(scheduler) if scheduler else WorkerPool(job_count) as pool:
        while runs:
            retries, sent_paths = [], set(contents)
            for index, result in pool.run_tasks(map(create_task, runs)):
                run = runs[index]
                death_counts[run.key] += isinstance(result, WorkerDiedError)
                if isinstance(result, WorkerDiedError) and death_counts[run.key] < MAX_ATTEMPTS:
                    retries.append(run)
                elif isinstance(result, TaskError):
                    yield run, RunResult(run.make_error_rows(str(result)), run.files)
                elif scheduler and (missing := _read_missing_files(result, sent_paths)):
                    contents |= missing
                    retries.append(run)
                else:
                    _validate_files(result, expected_digests)
                    yield run, result
            runs = retries


def read_files(paths: Iterable[Path]) -> dict[Path, bytes]:
    """Return the contents of the readable regular files among `paths`."""
    contents = {}
    for path in paths:
        with suppress(OSError):
            if path.is_file():
                contents[path] = path.read_bytes()
    return contents


def _read_missing_files(result: RunResult, sent_paths: set[Path]) -> dict[Path, bytes]:
    """Return the contents of the local files outside `sent_paths` that a remote run failed to open."""
    return read_files(path for path in result.files.keys() - sent_paths if not result.files[path])


def _validate_files(result: RunResult, expected_digests: FileDigests) -> None:
    """Add `result.files` to `expected_digests`. Raise InputError if a digest conflicts."""
    for path, digest in result.files.items():
        if expected_digests.setdefault(path, digest) != digest or path == result.modified_file:
            raise InputError(
                f"{path} changed after the sweep was created, or differs between workers: "
                "the sweep stopped, and all finished runs used the original contents"
            )
