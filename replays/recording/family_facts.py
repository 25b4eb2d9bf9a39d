"""Collects the facts about a plug-in family that the language table shows without running it.

They require calls that the game never made, which may raise, print, crash or not return. A forked process
therefore makes them after the last round, and sends each result as soon as it has it.
"""

import os
import select
import signal
import warnings
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from time import monotonic, process_time
from typing import NoReturn

import msgpack
import msgspec
import numpy as np

from timelygen.engine.common.errors import InputError
from timelygen.engine.common.limits import SATURATED
from timelygen.engine.common.text import sanitize_text
from timelygen.engine.rules.rules import Rules

from ..format import encoding
from ..queries.languages.live import LiveLanguages
from ..queries.languages.recorded import (
    MAX_FAMILY_BYTES,
    MEMBERSHIP_ROUNDS,
    FamilyRecord,
    LanguageRecord,
    pack_bits,
)
from ..queries.languages.source import FIRST_POSITION_COUNT
from ..storage.trace import Trace

TIMEOUT_SECONDS = 2
SCAN_CPU_SECONDS = 0.5


def _iter_records(trace: Trace, rules: Rules, positions: Iterable[int]) -> Iterator[LanguageRecord]:
    """Yield each language's record whenever it gains a field, the most important fields first."""
    source, records = LiveLanguages(trace, rules), dict[int, LanguageRecord]()
    prefix_round_count = min(trace.rounds, MEMBERSHIP_ROUNDS)
    chunks = list(trace.iter_chunks(1, prefix_round_count))

    def scan_misses(record: LanguageRecord, last_round: int, deadline: float = np.inf) -> None:
        source.scan_misses([record.position], last_round, lambda _: process_time() < deadline)
        log = source.get_miss_log(record.position)
        record.scanned_round, record.miss_rounds = log.scanned_round, log.rounds

    for position in positions:
        with suppress(InputError):
            name, members = source.get_name(position), source.get_grid_members(position)
            records[position] = record = LanguageRecord(position, sanitize_text(name), pack_bits(members))
            scan_misses(record, prefix_round_count)
            for other in records.values():
                for left, right in ((record, other), (other, record)):
                    if (is_subset := source.is_subset(left.position, right.position)) is not None:
                        left.subset_of[right.position] = is_subset
        yield from records.values() if position in records else ()
    deadline = process_time() + SCAN_CPU_SECONDS
    for record in records.values():
        with suppress(InputError):
            scan_misses(record, trace.rounds, deadline)
        yield record
    for record in records.values():
        for column in ("revealed", "output") if chunks else ():
            with suppress(InputError):
                masks = [
                    source.get_membership(record.position, chunk, column, 1, prefix_round_count)
                    for chunk in chunks
                ]
                setattr(record, column, pack_bits(np.concatenate(masks)))
        yield record
    for record in records.values():
        with suppress(InputError):
            record.first_strings = source.get_first_strings(record.position)
        yield record


def _run_child(descriptor: int, path: Path, rules: Rules, positions: Iterable[int]) -> NoReturn:
    try:
        signal.signal(signal.SIGALRM, signal.SIG_DFL)
        signal.alarm(TIMEOUT_SECONDS + 1)  # Terminates this process even if the parent was killed.
        null_descriptor = os.open(os.devnull, os.O_RDWR)
        for standard_descriptor in {0, 1, 2} - {descriptor}:
            os.dup2(null_descriptor, standard_descriptor)
        with os.fdopen(descriptor, "wb") as pipe:
            for record in _iter_records(Trace(path), rules, positions):
                pipe.write(msgspec.msgpack.encode(record))
                pipe.flush()
    finally:
        os._exit(0)


def _receive_records(descriptor: int) -> list[object]:
    """Return the latest record of each position that arrives on `descriptor` within TIMEOUT_SECONDS."""
    unpacker, deadline = msgpack.Unpacker(strict_map_key=False), monotonic() + TIMEOUT_SECONDS
    records, poller = {}, select.poll()
    poller.register(descriptor, select.POLLIN)
    while (remaining := deadline - monotonic()) > 0 and poller.poll(1000 * remaining):
        if not (data := os.read(descriptor, 1 << 16)):
            break
        unpacker.feed(data)
        records.update({record["position"]: record for record in unpacker})
    return list(records.values())


def _collect_records(path: Path, rules: Rules, positions: Iterable[int]) -> list[object]:
    read_descriptor, write_descriptor = os.pipe()
    with os.fdopen(read_descriptor, "rb"):
        with os.fdopen(write_descriptor, "wb"), warnings.catch_warnings():
            warnings.simplefilter("ignore", DeprecationWarning)  # The timeout covers a deadlock after fork.
            if (pid := os.fork()) == 0:
                _run_child(write_descriptor, path, rules, positions)
        try:
            return _receive_records(read_descriptor)
        finally:
            with suppress(OSError):
                os.kill(pid, signal.SIGKILL)
                os.waitpid(pid, 0)


def collect_family_facts(path: Path, rules: Rules, played_positions: Iterable[int]) -> bytes | None:
    """Return `index.languages` for the unfinished trace at `path`, or None if it cannot be collected."""
    size = rules.family.size
    first_positions = range(1, min(size or FIRST_POSITION_COUNT, FIRST_POSITION_COUNT) + 1)
    positions = dict.fromkeys([rules.target.position, *played_positions, *first_positions])
    with suppress(Exception):  # The facts are optional, so no failure may affect the run.
        fields = {
            "size": size and min(size, SATURATED),
            "languages": _collect_records(path, rules, positions),
        }
        data = encoding.encode_msgpack(msgspec.convert(fields, FamilyRecord))
        if len(data) <= MAX_FAMILY_BYTES:
            return encoding.compress_frame(data)
    return None
