"""Lists the rows of a sweep's CSV file. The modules that parse it are imported on first use."""

from collections.abc import Iterator
from itertools import takewhile
from pathlib import Path

from timelygen.engine.common.errors import InputError
from timelygen.engine.common.text import truncate_text

from .entries import Entry, EntryKind
from .summaries import RunSummary

MAX_COLUMN_WIDTH = 20
PREVIEW_COUNTS = ("settled", "timely", "late", "hallucinations", "speculations")


def _iter_entries(path: Path) -> Iterator[tuple[Entry, dict[str, str]]]:
    """Yield each row of `path` with its settings: the values of the grid, and the seed."""
    from timelygen.replays.results.sweep_rows import PARSE_ERRORS, iter_rows

    if not path.is_file():
        raise InputError(f"cannot read {path}: it is {'not a regular file' if path.exists() else 'missing'}")
    try:
        for cells in iter_rows(path):
            yield _create_entry(path, cells)
    except PARSE_ERRORS as error:
        raise InputError(f"{path} is not the CSV file of a sweep or a study: {error}") from None


def _create_entry(path: Path, cells: dict[str, str]) -> tuple[Entry, dict[str, str]]:
    grid_keys = takewhile(lambda key: key != "seed", cells)
    settings = {key: cells[key].removeprefix("'") for key in (*grid_keys, "seed")}
    error, remarks = (cells.get(name, "").removeprefix("'") for name in ("error", "remarks"))
    mu, rate = (float(cells[name]) if cells[name] else None for name in ("mu", "hallucination_rate"))
    row_number = int(cells["row"])
    summary = RunSummary(
        title=f"Row {row_number} of {path.name}",
        round_count=int(cells["round"]) if cells["settled"] else None,
        mu=mu,
        hallucination_rate=rate,
        status=error or remarks or "finished",
        severity="error" if error else "warning" if remarks else "normal",
        fields=settings | {name: cells[name] for name in PREVIEW_COUNTS},
    )
    return Entry(EntryKind.SWEEP_ROW, "", path, summary, row_number=row_number), settings


def list_sweep_rows(path: Path) -> list[Entry]:
    """Return the rows of `path`. Their labels have aligned columns: the row number and the settings."""
    if not (rows := list(_iter_entries(path))):
        return []
    table = [["row", *(key.removesuffix(".kind").rpartition(".")[2] for key in rows[0][1])]]
    table += [[str(entry.row_number), *map(_shorten_setting, settings.values())] for entry, settings in rows]
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    header, *labels = ("  ".join(map(str.ljust, cells, widths)) for cells in table)
    for (entry, _), label in zip(rows, labels, strict=True):
        entry.label, entry.label_header = label, header
    return [entry for entry, _ in rows]


def _shorten_setting(value: str) -> str:
    return truncate_text(value.rpartition(".py:")[2], MAX_COLUMN_WIDTH)


def read_grid_keys(path: Path) -> list[str]:
    """Return the keys that the sweep in `path` varies. Raise InputError if it is any other file."""
    return next((list(settings) for _, settings in _iter_entries(path)), [])
