"""Reduces the viewer's import time."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def suspend_gc() -> Iterator[None]:
    """Suspend garbage collection, then freeze the new objects. Imports allocate many and free few."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()
