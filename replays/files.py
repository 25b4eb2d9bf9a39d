"""File creation and replacement: locks, atomic writes and the checks that prevent data loss."""

import fcntl
import os
import stat
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from itertools import count
from pathlib import Path
from typing import BinaryIO

from timelygen.engine.common.errors import InputError


class FileConflictError(InputError):
    """The output file exists, and `force` is required to replace it."""


class FileLockedError(FileConflictError):
    """Another run holds the lock on the output file, so `force` cannot replace it."""


@contextmanager
def wrap_write_errors(path: Path) -> Iterator[None]:
    """Convert an OSError into an InputError that names `path`."""
    try:
        yield
    except FileExistsError:
        raise FileConflictError(f"cannot write {path}: the file exists") from None
    except BlockingIOError:
        raise FileLockedError(f"cannot lock {path}: another run is writing it") from None
    except BrokenPipeError:
        raise
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from None


def reject_input_overwrite(output_path: Path, input_paths: Iterable[str | Path]) -> None:
    """Raise InputError if `output_path` is one of `input_paths`, or a symbolic or hard link to one.

    `input_paths` is consumed only if `output_path` is an existing regular file.
    """
    if not os.path.isfile(output_path):  # noqa: PTH113 (Path.is_file raises on some invalid paths)
        return
    for input_path in input_paths:
        if os.path.isfile(input_path) and output_path.samefile(input_path):  # noqa: PTH113
            raise InputError(f"cannot write {output_path}: it is the input file {input_path}")


def _acquire_lock(file: BinaryIO, path: Path, blocking: bool) -> None:
    """Lock `file` exclusively. On NFS, this requires that `file` is open for writing."""
    fcntl.flock(file, fcntl.LOCK_EX if blocking else fcntl.LOCK_EX | fcntl.LOCK_NB)
    if not os.path.samestat(os.fstat(file.fileno()), path.stat()):
        raise BlockingIOError  # `path` was replaced between open and flock.


@contextmanager
def lock_file(path: Path) -> Iterator[None]:
    """Hold the exclusive lock on the existing file `path`. Raise if it is read-only or already locked."""
    with ExitStack() as stack:
        with wrap_write_errors(path):
            # os.access alone is always true for root.
            if not (path.stat().st_mode & 0o222 and os.access(path, os.W_OK)):
                raise InputError(f"cannot write {path}: it is read-only")
            _acquire_lock(stack.enter_context(path.open("r+b")), path, blocking=False)
        yield


def _get_mode(path: Path) -> int:
    return stat.S_IMODE(path.stat().st_mode)


def _create_with_mode(path: Path, mode: int | None) -> BinaryIO:
    """Create `path` unbuffered, with the permission bits `mode`, or the default ones if that is None."""

    def open_descriptor(name: str, flags: int) -> int:
        return os.open(name, flags, 0o666 if mode is None else mode)

    with ExitStack() as stack:
        file = stack.enter_context(open(path, "xb", buffering=0, opener=open_descriptor))
        if mode is not None and mode != _get_mode(path):  # The umask has cleared some bits.
            os.fchmod(file.fileno(), mode)
        stack.pop_all()
        return file


def check_replaceable(path: Path, force: bool) -> None:
    """Raise InputError unless `path` is unused, or is a writable, unlocked file and `force` is true."""
    with wrap_write_errors(path):
        if path.is_file():
            with lock_file(path):
                if not force:
                    raise FileExistsError
        elif path.is_dir():
            raise InputError(f"cannot write {path}: it is a directory")
        elif os.path.lexists(path):
            raise InputError(f"cannot write {path}: it is not a regular file")


def create_locked_file(path: Path, force: bool) -> BinaryIO:
    """Create `path` and return it unbuffered and locked. With `force`, replace a file and preserve its mode.

    The lock excludes other writers, and indicates to readers that the file is being written.
    """
    with wrap_write_errors(path), ExitStack() as stack:
        mode = None
        if force and path.is_file():
            with lock_file(path):
                mode = _get_mode(path)
                path.unlink()
        else:
            check_replaceable(path, force)
        file = stack.enter_context(_create_with_mode(path, mode))
        _acquire_lock(file, path, blocking=True)  # A reader may briefly hold a shared lock.
        stack.pop_all()
        return file


@contextmanager
def prepare_replacement(path: Path) -> Iterator[tuple[Path, Path]]:
    """Yield an empty temporary file and the resolved `path`, to which the caller renames that file.

    If `path` exists, it is locked and the temporary file has its mode. The temporary path is removed on exit.
    """
    with ExitStack() as stack:
        with wrap_write_errors(path):
            mode = None
            if path.exists():
                stack.enter_context(lock_file(path))
                mode = _get_mode(path)
            destination = path.resolve()
            temporary_path = destination.with_name(f".{destination.name[:50]}.{os.urandom(4).hex()}.part")
            stack.callback(_remove_if_present, temporary_path)
            _create_with_mode(temporary_path, mode).close()
        yield temporary_path, destination


def _remove_if_present(path: Path) -> None:
    # On a read-only file system, unlink fails with EROFS even if `path` does not exist.
    if path.exists():
        path.unlink()


@contextmanager
def write_atomically(path: Path, force: bool = False) -> Iterator[BinaryIO]:
    """Yield a file that is renamed to `path` on success. A device or a pipe is written directly.

    With `force`, replace an existing file and preserve its mode.
    """
    with wrap_write_errors(path):
        if path.exists() and not (path.is_file() or path.is_dir()):
            with path.open("wb") as file:
                yield file
            return
        if path.exists():
            check_replaceable(path, force)
        with prepare_replacement(path) as (temporary_path, destination):
            with temporary_path.open("wb") as file:
                yield file
            temporary_path.replace(destination)


def find_unused_path(stem: str, suffix: str, directory: Path = Path()) -> Path:
    """Return the first unused path in `directory` among `stem`, `stem-2`, `stem-3`, …, each with `suffix`."""
    paths = (directory / f"{stem}{f'-{number}' if number > 1 else ''}{suffix}" for number in count(1))
    return next(path for path in paths if not os.path.lexists(path))
