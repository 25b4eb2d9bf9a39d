"""Conversion of numpy scalars, whose arithmetic overflows and which a trace cannot store."""

from typing import Any

import numpy as np


def unwrap_scalar(value: Any) -> Any:
    """Return the Python equivalent of a numpy scalar, and any other `value` unchanged."""
    return value.item() if isinstance(value, np.generic) else value
