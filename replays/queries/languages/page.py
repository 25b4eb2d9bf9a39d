"""Everything that one screen of the language table displays, as plain data."""

from dataclasses import dataclass
from itertools import islice, takewhile
from typing import NamedTuple

from .causes import explain_hallucination
from .grid import StringUse
from .rows import HallucinationCause, LanguageDetails, LanguageRow
from .source import FIRST_POSITION_COUNT
from .table import FRAME_SCAN_SECONDS, LanguageTable, LanguageView


class PageRequest(NamedTuple):
    round: int
    row_count: int
    top_position: int = 1
    """The first row of the previous page. The page scrolls only to keep the selected row visible."""
    selected_position: int | None = None
    """None selects the language that was played in `round`."""
    filter_distance: int = 0
    """If positive, list only the viable languages that are at most this far from the selected position."""
    hide_target: bool = False
    scan_seconds: float = FRAME_SCAN_SECONDS


class PageRow(NamedTuple):
    language: LanguageRow
    is_viable: bool | None
    grid_cells: list[StringUse | None]


@dataclass(frozen=True)
class LanguagePage:
    round: int
    """The round of the latest reveal."""
    pending_reveal: str | None
    """The reveal of `round`, if a person has yet to answer it."""
    rows: list[PageRow]
    selected: PageRow | None
    details: LanguageDetails | None
    cause: HallucinationCause | None
    nearby_positions: list[int]
    """The listed positions within one page of the selected one."""
    last_examined_position: int | None
    """Under the filter, the position at which the search stopped before it filled the page."""
    last_position: int
    grid_labels: list[str]
    is_noisy: bool
    requires_code: bool
    is_complete: bool
    """If false, the same request continues the scan."""
    scanned_round: int


def compute_cursor_row(previous_row: int, row_count: int, before_count: int, after_count: int) -> int:
    """Return the cursor's row in a list with `before_count` items before it and `after_count` after it.

    `previous_row` is its row without scrolling. The list scrolls by the minimum, or centers a distant cursor.
    """
    margin = min(row_count // 4, 3)
    if -1 <= previous_row <= row_count:
        previous_row = min(max(previous_row, margin), row_count - 1 - margin)
    else:
        previous_row = row_count // 2
    return min(max(previous_row, row_count - 1 - after_count), before_count)


def _list_viable_positions(
    view: LanguageView, request: PageRequest, anchor: int
) -> tuple[list[int], int | None]:
    """Return the viable positions around `anchor`, and the last examined one if the page has room left."""
    count, distance = request.row_count + 2, request.filter_distance
    earlier = takewhile(lambda _: view.is_complete, range(anchor - 1, max(anchor - distance, 1) - 1, -1))
    before = list(islice(filter(view.is_viable, earlier), count))
    after, next_position = view.find_consistent(anchor, count, distance)
    return [*reversed(before), *after], next_position - 1 if next_position and len(after) < count else None


def read_page(table: LanguageTable, request: PageRequest) -> LanguagePage:
    """Return the page for `request`, with None for each fact that `request.scan_seconds` did not reach."""
    scanned_rounds = [0]
    table.hide_target, row_count = request.hide_target, request.row_count
    ending = table.trace.ending
    is_pending = ending and ending.kind == "waiting" and ending.round == request.round + 1
    pending_reveal = ending.revealed if ending and is_pending else None
    view = table.get_view(
        request.round,
        wait=False,
        progress=scanned_rounds.append,
        scan_seconds=request.scan_seconds,
        pending_reveal=pending_reveal,
    )
    last_position = table.last_position
    if table.requires_code and request.hide_target:  # A stored language beyond these would be K.
        last_position = min(last_position, FIRST_POSITION_COUNT)
    anchor = min(request.selected_position or view.played_position or request.top_position, last_position)
    cause, last_examined = explain_hallucination(view), None
    if request.filter_distance:
        positions, last_examined = _list_viable_positions(view, request, anchor)
    else:
        positions = list(range(max(anchor - row_count - 2, 1), anchor + row_count + 2))
    positions = [position for position in positions if position <= last_position]
    rows, selected = [], None
    if positions:
        index = min(sum(position < anchor for position in positions), len(positions) - 1)
        top_index = sum(position < request.top_position for position in positions)
        cursor_row = compute_cursor_row(index - top_index, row_count, index, len(positions) - 1 - index)
        rows = [
            PageRow(row, view.is_viable(row.position), view.get_grid_cells(row.position))
            for row in view.get_rows(positions[index - cursor_row :][:row_count])
        ]
        selected = rows[cursor_row]
    details = view.get_details(selected.language.position) if selected else None
    return LanguagePage(
        round=view.reveal_count,
        pending_reveal=pending_reveal,
        rows=rows,
        selected=selected,
        details=details,
        cause=cause,
        nearby_positions=positions,
        last_examined_position=last_examined,
        last_position=last_position,
        grid_labels=table.grid.labels,
        is_noisy=table.is_noisy,
        requires_code=table.requires_code,
        is_complete=view.is_complete,
        scanned_round=scanned_rounds[-1],
    )
