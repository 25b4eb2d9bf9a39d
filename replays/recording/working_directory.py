"""Resolution of relative paths against the caller's working directory after a plug-in calls `os.chdir`."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path


@contextmanager
def preserve_working_directory(restore: bool = True) -> Iterator[Path]:
    """Yield the working directory and, if `restore` is true, change back to it on exit."""
    directory = Path()
    with suppress(FileNotFoundError):  # Absolute paths still work in a deleted directory.
        directory = Path.cwd()
    try:
        yield directory
    finally:
        if restore:
            with suppress(FileNotFoundError):
                os.chdir(directory)


@contextmanager
def use_working_directory(directory: Path) -> Iterator[None]:
    """Run the block in `directory`. Unlike absolute paths, this leaves the paths in messages as typed."""
    with preserve_working_directory():
        os.chdir(directory)
        yield
