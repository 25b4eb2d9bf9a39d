"""Passes the current stall of a game from the recorder process to its parent, through a shared file."""

import os
from contextlib import suppress

import msgspec

from timelygen.engine.records.stall import Stall

RECORD_BYTES = 2048


def write_stall(descriptor: int, stall: Stall | None) -> None:
    with suppress(OSError, UnicodeError):  # A failed report must not end the monitor's thread.
        os.pwrite(descriptor, msgspec.json.encode(stall).ljust(RECORD_BYTES), 0)


def read_stall(descriptor: int) -> Stall | None:
    try:
        stall: Stall | None = msgspec.json.decode(os.pread(descriptor, RECORD_BYTES, 0), type=Stall | None)
    except msgspec.DecodeError:  # The file is empty, or a write is in progress.
        return None
    return stall
