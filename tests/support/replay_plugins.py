"""Plug-in sources and process checks for the tests of the language table and the debugger."""

from contextlib import suppress
from pathlib import Path

import psutil

MULTIPLES_SOURCE = """
import itertools, os, time
from timelygen.engine import Family, Generator, Language

class Multiple(Language):
    def __init__(self, n, prefix):
        self.n, self.name = n, f"{prefix}{n}"
    def __contains__(self, x):
        return x % self.n == 0
    def __iter__(self):
        return itertools.count(self.n, self.n)
    def is_subset(self, other):
        return self.n % other.n == 0
"""
"""The imports and the language of a plug-in family. A test appends the family."""
HANGING_BODY = "if turn.round == 20:\n    open('pid', 'w').write(str(os.getpid()))\n    sum(range(10**15))"
"""Statements for a `step` that hangs in C code, after it has written the file `pid`."""


def read_hanging_pid():
    """Return the PID in the file `pid`, or 0 until it is written."""
    return int(Path("pid").read_text() or 0) if Path("pid").exists() else 0


def is_alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE
    return False
