"""Validates the arguments of a sweep, and expands its grid into combinations of settings."""

import json
import math
from collections.abc import Iterable, Mapping, Sequence
from itertools import product
from numbers import Integral
from typing import Any

import numpy as np

from ..common.errors import InputError
from ..common.text import truncate_text
from ..scenarios.loader import Overrides
from ..scenarios.schema import format_kind

MAX_ROWS = 10**6


def format_setting(value: Any) -> str:
    """Return the setting `value` as one line of text."""
    return format_kind(value) if isinstance(value, str | type) else json.dumps(value, default=format_kind)


def _convert_numpy_scalar(value: Any) -> Any:
    return value.item() if isinstance(value, np.generic | np.ndarray) and value.ndim == 0 else value


def parse_integer(value: Any, name: str) -> int:
    value = _convert_numpy_scalar(value)
    if not (isinstance(value, Integral) or (isinstance(value, float) and value.is_integer())):
        raise InputError(f"{name} = {truncate_text(repr(value))}: expected an integer")
    return int(value)


def list_values(values: Any) -> Sequence[Any]:
    """Return `values` as a sequence. A string, a mapping or a scalar is a single value."""
    values = values.tolist() if isinstance(values, np.ndarray) else values
    if isinstance(values, str | bytes | Mapping | type) or not isinstance(values, Iterable):
        return [values]
    return values if isinstance(values, Sequence) else list(values)


def expand_grid(grid: Mapping[str, Any] | Sequence[Overrides], rows_per_point: int) -> list[Overrides]:
    """Return the combinations of `grid`. Raise InputError unless they produce 1 to MAX_ROWS rows."""
    combinations: Iterable[Any]
    if isinstance(grid, Mapping):
        axes = list(map(list_values, grid.values()))
        point_count = math.prod(map(len, axes))
    else:
        combinations = list_values(grid) or [{}]
        point_count = len(combinations)
    if not 0 < (row_count := point_count * rows_per_point) <= MAX_ROWS:
        raise InputError(f"the sweep has {row_count:,} rows: expected from 1 to {MAX_ROWS:,}")
    if isinstance(grid, Mapping):
        combinations = (dict(zip(grid, values, strict=True)) for values in product(*axes))
    elif invalid := [settings for settings in combinations if not isinstance(settings, Mapping)]:
        raise InputError(
            f"grid contains {truncate_text(repr(invalid[0]))}: expected a mapping from keys to values"
        )
    return [
        {key: _convert_numpy_scalar(value) for key, value in settings.items()} for settings in combinations
    ]
