"""The rows of the opening screen."""

from dataclasses import dataclass
from enum import Enum, auto
from pathlib import Path

from .summaries import RunSummary


class EntryKind(Enum):
    HEADING = auto()
    BUILTIN = auto()
    DIRECTORY = auto()
    SWEEP = auto()
    SWEEP_ROW = auto()
    TRACE = auto()
    SCENARIO = auto()


@dataclass(eq=False, slots=True)
class Entry:
    kind: EntryKind
    label: str
    path: Path = Path()
    summary: RunSummary | None = None
    """None until it is read, which happens when the row is first displayed."""
    is_summary_stale: bool = False
    builtin_names: tuple[str, ...] = ()
    row_number: int = 0
    label_header: str = "name"
    """The title of the column of `label`."""
    scenario_path: Path | None = None
    """The scenario file with the same stem as this trace."""
    tree_prefix: str = ""
    """For a variant: the line that connects it to the run from which it derives."""
    file_version: tuple[int, int] = (0, 0)
    """The modification time and the size of `path` when it was listed."""

    @property
    def key(self) -> tuple[tuple[str, ...], Path, int]:
        """Identifies the entry across listings."""
        return self.builtin_names, self.path, self.row_number

    @property
    def is_location(self) -> bool:
        return self.kind in (EntryKind.DIRECTORY, EntryKind.SWEEP)

    @property
    def is_comparable(self) -> bool:
        """Whether the entry is exactly one run."""
        return self.kind is not EntryKind.HEADING and not self.is_location and len(self.builtin_names) < 2
