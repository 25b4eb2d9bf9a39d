"""Standard output carries results; standard error carries everything else."""

import os
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout

from timelygen.engine.common.text import sanitize_text

STDOUT, STDERR = 1, 2


def print_error(message: str) -> None:
    """Print `message` to standard error as one line, without control characters."""
    print(f"timelygen: {sanitize_text(message)}", file=sys.stderr)


@contextmanager
def print_warnings(category: type[Warning]) -> Iterator[None]:
    """Print each warning as one line on standard error. Filters do not apply to `category`."""
    with warnings.catch_warnings(action="always", category=category):
        warnings.showwarning = lambda message, *_, **__: print_error(f"warning: {message}")
        yield


@contextmanager
def redirect_stdout_to_stderr() -> Iterator[None]:
    """Redirect `sys.stdout` and its file descriptor to standard error, for plug-ins and their children."""
    original_stdout, saved_descriptor = sys.stdout, os.dup(STDOUT)
    original_stdout.flush()
    os.dup2(STDERR, STDOUT)
    try:
        with redirect_stdout(sys.stderr):
            yield
    finally:
        original_stdout.flush()
        os.dup2(saved_descriptor, STDOUT)
        os.close(saved_descriptor)
