"""The state of the opening screen: its location, listing, filter and sort order."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from timelygen.engine.common.errors import InputError

from .entries import Entry, EntryKind
from .listing import list_gallery, list_location
from .summaries import RunSummary

SORT_KEYS: dict[str, Callable[[RunSummary], float]] = {
    "": lambda summary: 0,
    "lowest μ first": lambda summary: 2 if summary.mu is None else summary.mu,
    "highest H first": lambda summary: -(summary.hallucination_rate or 0),
    "faults first": lambda summary: summary.severity != "error",
}


class Listing(NamedTuple):
    entries: list[Entry]
    error_message: str = ""
    file_version: tuple[int, int] | None = None
    """For a CSV file: its modification time and size."""


class BrowserState:
    def __init__(self, home: Path, location: Path) -> None:
        self.home = home
        """The working directory, which is listed after the gallery."""
        self._gallery = list_gallery()
        self.set_location(location)

    def set_location(self, location: Path) -> None:
        self.location, self.filter_text, self.order = location, "", ""
        self._listing: Listing | None = None

    @property
    def entries(self) -> list[Entry]:
        return self._listing.entries if self._listing else []

    @property
    def is_home(self) -> bool:
        return self.location == self.home

    @property
    def is_sweep(self) -> bool:
        return bool(self.entries) and self.entries[0].kind is EntryKind.SWEEP_ROW

    def read_listing(self) -> Listing:
        """Return the current listing of `location`, or the previous object if nothing has changed.

        It blocks, and does not modify the state.
        """
        location, previous, version = self.location, self._listing, None
        try:
            if not location.is_dir():
                version = location.stat().st_mtime_ns, location.stat().st_size
                if previous and previous.file_version == version:
                    return previous
            entries = list_location(location)
        except (InputError, OSError) as error:
            return Listing([], str(error).replace(str(location), location.name), version)
        if previous and not version:
            _reuse_summaries(previous.entries, entries)
        return Listing(entries, "", version)

    def set_listing(self, listing: Listing) -> bool:
        """Replace the listing, and return whether it has changed."""
        previous, self._listing = self._listing, listing
        return listing is not previous

    def cycle_order(self) -> None:
        orders = list(SORT_KEYS)
        self.order = orders[(orders.index(self.order) + 1) % len(orders)]

    def list_displayed_entries(self) -> list[Entry]:
        entries = self._filter_entries(self.entries)
        if self.order:
            entries.sort(key=lambda entry: SORT_KEYS[self.order](entry.summary or RunSummary()))
        if not (self.is_home and (gallery := self._filter_entries(self._gallery))):
            return entries
        return [*gallery, Entry(EntryKind.HEADING, "in this directory"), *entries] if entries else gallery

    def _filter_entries(self, entries: list[Entry]) -> list[Entry]:
        words = self.filter_text.casefold().split()
        return [entry for entry in entries if all(word in entry.label.casefold() for word in words)]

    def describe_empty_listing(self) -> str:
        if not self._listing:
            return "reading…"
        return self._listing.error_message or ("no name matches" if self.filter_text else "no runs here")

    def format_title(self) -> str:
        if self.is_home:
            return "gallery"
        return str(
            self.location.relative_to(self.home) if self.location.is_relative_to(self.home) else self.location
        )

    def format_counts(self, displayed: list[Entry], cursor_index: int) -> str:
        """Return the filter, the sort order and the position of the cursor in `displayed`."""
        heading_indices = [
            i
            for i, entry in enumerate(displayed[: len(self._gallery) + 1])
            if entry.kind is EntryKind.HEADING
        ]
        number = cursor_index + 1 - sum(index < cursor_index for index in heading_indices)
        position = f"{number:,} of {len(displayed) - len(heading_indices):,}" if displayed else ""
        return " · ".join(filter(None, [self.filter_text and f"/{self.filter_text}", self.order, position]))


def _reuse_summaries(previous_entries: list[Entry], entries: list[Entry]) -> None:
    """Copy the summaries that have been read. One that may be outdated is displayed until it is reread."""
    previous_by_path = {entry.path: entry for entry in previous_entries if entry.summary}
    for entry in entries:
        if (previous := previous_by_path.get(entry.path)) and previous.summary:
            entry.summary = previous.summary
            is_modified = previous.file_version != entry.file_version
            entry.is_summary_stale = is_modified or previous.is_summary_stale or previous.summary.is_recording
