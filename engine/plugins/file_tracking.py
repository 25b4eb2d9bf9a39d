"""Records the user files that a block of code reads, through an audit hook."""

import hashlib
import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any

from .user_code import is_user_path

FileDigests = dict[Path, str | None]
"""The digest of each file by absolute path, or None if the file was missing."""
_active_trackers: list["FileTracker"] = []


def compute_file_digest(path: Path) -> str | None:
    """Return a digest of the contents of `path`, or None if it is not a readable regular file."""
    with suppress(OSError, ValueError):
        if path.is_file():
            with path.open("rb") as file:
                return hashlib.file_digest(file, "sha256").hexdigest()[:16]
    return None


def find_changed_file(digests: FileDigests) -> Path | None:
    """Return the first path in `digests` whose current digest differs from the recorded one."""
    return next((path for path, digest in digests.items() if compute_file_digest(path) != digest), None)


class FileTracker:
    """The input files of a block of code, each with its digest when it was first opened."""

    def __init__(self) -> None:
        self.digests: FileDigests = {}
        self._output_paths: set[Path] = set()
        self._signatures: dict[Path, tuple[int, int] | None] = {}
        self._start_time_ns = time.time_ns()

    def record_read(self, path: Path) -> None:
        if path in self._signatures or path in self._output_paths:
            return
        self._signatures[path] = _get_signature(path)  # Set first, because hashing reenters the audit hook.
        if os.path.isfile(path) or not os.path.exists(path):  # noqa: PTH110, PTH113 (these never raise)
            self.digests[path] = compute_file_digest(path)

    def record_write(self, path: Path) -> None:
        """Exclude `path` from the inputs, unless its previous contents were read."""
        if self.digests.get(path) is None:
            self.digests.pop(path, None)
            self._output_paths.add(path)

    def discard_temporary_files(self) -> None:
        """Exclude files that were both created and deleted since tracking started, as by a subprocess."""
        for path, signature in self._signatures.items():
            if signature and signature[0] >= self._start_time_ns and not _get_signature(path):
                self.digests.pop(path, None)

    def find_modified_file(self) -> Path | None:
        """Return an input file that has changed since it was first opened."""
        signatures = self._signatures
        return find_changed_file(
            {
                path: digest
                for path, digest in self.digests.items()
                if _get_signature(path) != signatures[path]
            }
        )


@contextmanager
def track_files() -> Iterator[FileTracker]:
    """Record the user files that any thread opens during the block."""
    _install_audit_hook()
    _active_trackers.append(tracker := FileTracker())
    try:
        yield tracker
    finally:
        _active_trackers.remove(tracker)
        tracker.discard_temporary_files()


@cache
def _install_audit_hook() -> None:
    sys.addaudithook(_handle_audit_event)


def _handle_audit_event(event: str, arguments: tuple[Any, ...]) -> None:
    if not _active_trackers:
        return
    match event, arguments:
        case "open", (name, _, flags):
            is_write = bool(flags & (os.O_WRONLY | os.O_TRUNC | os.O_EXCL))
        case "os.rename", (_, name, *_):
            is_write = True
        case ("import", (_, name, *_)) | ("sqlite3.connect" | "ctypes.dlopen", (name,)):
            is_write = False
        case _:
            return
    if not isinstance(name, str | bytes | os.PathLike):
        return
    with suppress(OSError, ValueError, RuntimeError):  # The audited call reports an invalid path itself.
        path = Path(os.path.abspath(os.fsdecode(name)))  # noqa: PTH100 (a symbolic link may be retargeted)
        if "__pycache__" not in path.parts and is_user_path(path):
            for tracker in _active_trackers:
                (tracker.record_write if is_write else tracker.record_read)(path)


def _get_signature(path: Path) -> tuple[int, int] | None:
    """Return the change time and the size of `path`, or None if it is missing."""
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_ctime_ns, status.st_size
