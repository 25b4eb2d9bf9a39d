"""A trace that is open in the viewer, with its caches and its unsaved bookmarks."""

import os
import shutil
from pathlib import Path
from threading import RLock
from typing import TYPE_CHECKING

import numpy as np
from cachetools import LRUCache

from timelygen.engine.common.arrays import FloatArray, IntArray
from timelygen.engine.common.errors import InputError
from timelygen.engine.common.text import sanitize_text
from timelygen.engine.profiles.profile import Profile
from timelygen.engine.records.stall import Stall
from timelygen.engine.scenarios.schema import Bookmark, Scenario
from timelygen.replays.files import FileConflictError, write_atomically
from timelygen.replays.format.rank_index import RANKS_PER_PAGE
from timelygen.replays.format.schema import TraceError
from timelygen.replays.queries.rank_outcomes import RankPage
from timelygen.replays.recording.process import Recorder
from timelygen.replays.recording.trust import require_trusted
from timelygen.replays.storage.bookmarks import save_bookmarks
from timelygen.replays.storage.state_columns import ComputedColumn
from timelygen.replays.storage.trace import Trace

if TYPE_CHECKING:
    from timelygen.replays.queries.languages.table import LanguageTable

Series = dict[str, IntArray]
"""Cumulative totals at a sequence of rounds, by name."""
CHUNKS_INDEXED_PER_UPDATE = 4
SERIES_CACHE_SIZE = 8
NAME_CACHE_SIZE = 4096
MIN_STALL_SECONDS = 2


class OpenTrace:
    """`trace` is the displayed trace: either `recording` or a rescored copy of it."""

    def __init__(
        self,
        recording: Trace,
        recorder: Recorder | None = None,
        *,
        allow_code: bool = False,
        is_temporary: bool = False,
    ) -> None:
        self.recording, self.recorder = recording, recorder
        self.path = recording.path.absolute()  # A plug-in may change the working directory.
        self.allow_code, self.is_temporary = allow_code, is_temporary
        self.bookmarks = list(recording.bookmarks)
        self.has_unsaved_bookmarks = False
        self.error_message = ""
        self.is_recording = self.recording.is_recording
        self._is_save_deferred = False  # Bookmarks can be saved only after the recording ends.
        self._lock = RLock()  # Prevents `read_updates` from reporting a concurrent save as a replaced file.
        self.watches: dict[str, ComputedColumn] = {}
        """The values of each watch expression, by its state key."""
        self.set_trace(recording)

    def register_watches(self) -> None:
        """Make `watches` state columns of the displayed trace."""
        for key, column in self.watches.items():
            self.trace.register_column(key, column)

    def set_trace(self, trace: Trace) -> None:
        """Display `trace`, and reset the caches."""
        self.profile = Profile(trace.header.scenario.deadline, trace.header.scenario.budget)
        self.trace, self.rank_index = trace, trace.read_rank_index()
        self.register_watches()
        self._valid_round_count: int | None = None
        self._reference_cache = b"", (np.zeros(0), np.zeros(0))
        self._rank_page: RankPage | None = None
        self._scored_rounds_cache: tuple[RankPage, IntArray] | None = None
        self._name_cache: LRUCache[int, str] = LRUCache(NAME_CACHE_SIZE)
        self._series_cache: dict[tuple[bytes, int], Series] = {}
        self._language_table: LanguageTable | InputError | None = None

    @property
    def round_count(self) -> int:
        """The number of readable rounds."""
        return self.trace.rounds if self._valid_round_count is None else self._valid_round_count

    @property
    def planned_rounds(self) -> int:
        return max(self.round_count, self.trace.header.scenario.rounds if self.is_recording else 0)

    @property
    def status(self) -> str:
        """The error message or the reason for an early ending, or an empty string."""
        if self.error_message or self.is_recording:
            return self.error_message
        return (self.recorder and self.recorder.error_message) or self.trace.status

    @property
    def has_pending_updates(self) -> bool:
        return self.is_recording or self._is_save_deferred or self.rank_index.last_round < self.round_count

    @property
    def has_budget(self) -> bool:
        is_defined = self.profile.deadline.is_finite or self.profile.budget_formula is not None
        return is_defined and self.trace.header.claims_budget

    @property
    def max_settled_count(self) -> int:
        """The length of the settled prefix after the last known round."""
        if self.is_recording and self.profile.deadline.is_finite:
            return self.profile.deadline.count_settled_ranks(self.planned_rounds)
        last_index = self.trace.get_boundary_totals("round").searchsorted(self.round_count)
        return int(self.trace.get_boundary_totals("settled")[last_index])

    @property
    def last_scored_rank(self) -> int:
        """The length of the settled prefix if the run reaches the scenario's last round."""
        rounds, deadline = max(self.trace.header.scenario.rounds, self.round_count), self.profile.deadline
        return deadline.count_settled_ranks(rounds) if deadline.is_finite else rounds

    def get_scored_rounds(self) -> IntArray | None:
        """Return the sorted rounds whose output has a scored rank, or None if the rank page lacks some."""
        page, last_rank = self.get_rank_page(), self.last_scored_rank
        if page.first_rank > 1 or last_rank > RANKS_PER_PAGE or page.last_indexed_round < self.round_count:
            return None
        if not self._scored_rounds_cache or self._scored_rounds_cache[0] is not page:
            self._scored_rounds_cache = page, np.sort(page.output_rounds[:last_rank])
        return self._scored_rounds_cache[1]

    def read_stall(self) -> Stall | None:
        stall = self.recorder.read_stall() if self.recorder and self.is_recording else None
        return stall if stall and stall.elapsed_seconds >= MIN_STALL_SECONDS else None

    def is_replaceable(self) -> bool:
        """Return whether this viewer recorded the file, and the file is unchanged and writable."""
        try:
            self.recording.check_unchanged()
        except TraceError:
            return False
        is_writable = os.access(self.path, os.W_OK) and self.path.stat().st_mode & 0o222
        return bool(self.recorder and is_writable)

    def read_updates(self) -> None:
        """Read newly recorded rounds, extend the rank index and run a deferred bookmark save."""
        with self._lock:
            self._read_new_rounds()
            self._extend_rank_index()
            if self._is_save_deferred and not self.is_recording:
                self._run_deferred_save()

    def _read_new_rounds(self) -> None:
        try:
            was_locked = self.recording.is_recording
            self.recording.load_new_records()
            self.is_recording = was_locked and not (self.recording.ending or self.recording.corruption)
        except TraceError as error:
            self.error_message, self.is_recording = self.error_message or str(error), False

    def _extend_rank_index(self) -> None:
        if (
            self.rank_index.last_round < self.round_count
            and self.trace.ending
            and self.rank_index.first_rank == 1
        ):
            self.rank_index = self.trace.read_rank_index()
        index = self.rank_index
        for _ in range(CHUNKS_INDEXED_PER_UPDATE):
            if index.last_round < self.round_count:
                index.add_chunk(self.trace.get_chunk_at(index.last_round + 1))

    def _run_deferred_save(self) -> None:
        try:
            self.save_bookmarks()
        except FileConflictError:
            return  # The recorder has written the index but still holds the file lock.
        except InputError as error:
            self.error_message = f"{error}; ctrl+s saves a copy with the bookmarks"
        self._is_save_deferred = False

    def truncate_at_corruption(self, error: TraceError) -> bool:
        """Limit `round_count` to the chunks before the first corrupt one, and return whether it decreased.

        If it did, `error` becomes the error message.
        """
        if (valid_round_count := self.trace.count_valid_rounds()) >= self.round_count:
            return False
        self._valid_round_count, self.error_message = valid_round_count, str(error)
        return True

    def get_trusted_scenario(self) -> Scenario:
        """Return the scenario without its bookmarks. Raise InputError if its plug-ins may not run."""
        scenario = self.recording.scenario
        require_trusted(scenario.list_plugins(), self.allow_code)
        return scenario.replace(bookmarks=(), open_at=None)

    def get_reference_curves(self, rounds: IntArray) -> tuple[FloatArray, FloatArray]:
        """Return the budget and the barrier at `rounds`. The last result is cached."""
        if self._reference_cache[0] != rounds.tobytes():
            is_finite = self.profile.deadline.is_finite
            barrier = self.profile.compute_barrier(rounds) if is_finite else np.full(len(rounds), np.nan)
            self._reference_cache = rounds.tobytes(), (self.profile.compute_budget(rounds, barrier), barrier)
        return self._reference_cache[1]

    def get_rank_page(self) -> RankPage:
        """Return an immutable copy of `rank_index`, which is cached until the index changes."""
        with self._lock:
            index, page = self.rank_index, self._rank_page
            if page is None or page.first_rank != index.first_rank:
                deadlines = self.profile.deadline.evaluate_ranks(
                    np.arange(index.first_rank, index.first_rank + RANKS_PER_PAGE)
                )
                page = RankPage.copy_index(index, deadlines)
            elif page.last_indexed_round != index.last_round:
                page = RankPage.copy_index(index, page.deadlines)
            if index is self.rank_index:  # `set_trace` may have run on another thread.
                self._rank_page = page
            return page

    def get_language_table(self) -> "LanguageTable":
        """Return the cached language table of `trace`. It never runs a plug-in."""
        from timelygen.replays.queries.languages.table import LanguageTable

        trace, table = self.trace, self._language_table
        if table is None or (isinstance(table, LanguageTable) and table.trace is not trace):
            try:
                table = LanguageTable(trace)
            except InputError as error:
                table = error
            self._language_table = table
        if isinstance(table, InputError):
            raise InputError(str(table))
        return table

    def get_language_name(self, position: int, t: int) -> str:
        """Return the name of the language at `position`, which must be the focus in round `t`."""
        if position not in self._name_cache:
            self._name_cache[position] = sanitize_text(
                self.trace.get_chunk_at(t).language_names.get(position, ""), 40
            )
        return self._name_cache[position]

    def get_series(self, rounds: IntArray, align: bool = False) -> Series:
        """Return the cached totals at the ascending `rounds`, or with `align` at nearby checkpoints."""
        key = rounds.tobytes(), self.round_count
        if key not in self._series_cache:
            if len(self._series_cache) > SERIES_CACHE_SIZE:
                self._series_cache.clear()
            rounds = np.minimum(rounds, self.round_count)
            self._series_cache[key] = self.trace.get_totals_series(
                self.trace.snap_rounds(rounds) if align else rounds
            )
        return self._series_cache[key]

    def set_bookmark(self, t: int, note: str | None) -> None:
        """Set the bookmark of round `t` to `note`, or remove it if `note` is None."""
        others = [bookmark for bookmark in self.bookmarks if bookmark.round != t]
        self.bookmarks = others if note is None else sorted([*others, Bookmark(t, note)])
        self.has_unsaved_bookmarks = True
        self._is_save_deferred = self.is_recording and not self.is_temporary

    def save_bookmarks(self) -> None:
        with self._lock:
            self.recording.check_unchanged()
            with Trace(self.path) as recording:
                self._replace_recording(save_bookmarks(recording, self.bookmarks))
            self.has_unsaved_bookmarks = False

    def save_copy(self, path: Path) -> None:
        """Copy the recording and its bookmarks to `path`, which becomes the open file."""
        if not self.recording.ending:
            raise InputError(f"cannot save a copy of {self.path.name}: its recording has not ended")
        self.recording.check_unchanged()
        with write_atomically(path) as destination, self.path.open("rb") as source:
            shutil.copyfileobj(source, destination)
        self._replace_recording(Trace(path))
        self.is_temporary = False
        if self.has_unsaved_bookmarks:
            self.save_bookmarks()

    def _replace_recording(self, recording: Trace) -> None:
        """Switch to `recording`, which must contain the same rounds."""
        if self.trace is self.recording:
            self.trace = recording
            self.register_watches()
        self.recording, self.path = recording, recording.path

    def close(self) -> None:
        self.trace.close()
        self.recording.close()
