"""Maps the columns of the timeline to ranges of rounds."""

from dataclasses import dataclass

import numpy as np

from timelygen.engine.common.arrays import IntArray

CELL_ZOOM = 0
"""The zoom level with one labelled cell per round. Any other level is the number of rounds per column."""
PLAYHEAD_POSITION = 0.8
"""The horizontal position of the playhead in a scrolling timeline, as a fraction of its width."""


def list_zoom_levels(round_count: int, column_count: int) -> list[int]:
    """Return the zoom levels, up to the first that fits `round_count` rounds in `column_count` columns."""
    levels = [CELL_ZOOM, 1]
    while levels[-1] * max(column_count, 1) < round_count:
        levels.append(4 * levels[-1])  # Powers of 4 align with the trace's checkpoints.
    return levels


def compute_full_run_edges(round_count: int, column_count: int, is_logarithmic: bool) -> IntArray:
    """Return edges that distribute `round_count` rounds over `column_count` columns, at least one each."""
    indices = np.arange(column_count + 1)
    if round_count <= column_count:
        return np.minimum(indices, round_count)
    linear_edges = indices * (round_count / column_count)
    edges = np.geomspace(1, round_count + 1, column_count + 1) - 1 if is_logarithmic else linear_edges
    return np.maximum(np.rint(edges).astype(np.int64), indices)


@dataclass(frozen=True)
class Viewport:
    """The requested playhead round and timeline scale."""

    round: int
    column_count: int
    zoom: int = CELL_ZOOM
    is_logarithmic: bool = False


@dataclass(frozen=True)
class Axis:
    """Column c covers the rounds in the interval (`edges[c]`, `edges[c + 1]`]."""

    edges: IntArray
    zoom: int
    is_full_run: bool
    is_logarithmic: bool

    @classmethod
    def from_viewport(cls, viewport: Viewport, round_count: int) -> "Axis":
        column_count, is_logarithmic = viewport.column_count, viewport.is_logarithmic
        max_zoom = list_zoom_levels(round_count, column_count)[-1]
        if is_logarithmic or viewport.zoom >= max(max_zoom, 2):
            edges = compute_full_run_edges(round_count, column_count, is_logarithmic)
            return cls(edges, max_zoom, True, is_logarithmic)
        rounds_per_column = max(viewport.zoom, 1)
        first_column = (viewport.round - 1) // rounds_per_column - int(column_count * PLAYHEAD_POSITION)
        edges = (max(0, first_column) + np.arange(column_count + 1)) * rounds_per_column
        return cls(np.minimum(edges, round_count), viewport.zoom, False, False)

    @property
    def has_cells(self) -> bool:
        """Whether each round has a labelled cell."""
        return self.zoom == CELL_ZOOM and not self.is_full_run

    def find_column(self, t: int) -> int:
        return max(0, int(self.edges.searchsorted(t)) - 1)
