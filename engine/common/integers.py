"""Parsing of integers, and the diagonal enumeration of integer pairs."""

import math
import re
from decimal import Decimal
from typing import Any

from .errors import InputError
from .text import truncate_text


def unpair_index(position: int) -> tuple[int, int]:
    """Return the pair (a ≥ 1, k ≥ 0) at `position`, ordered by a+k and then k: (1,0) (2,0) (1,1) (3,0) …"""
    diagonal_sum = (math.isqrt(8 * position - 7) + 1) // 2
    k = position - 1 - diagonal_sum * (diagonal_sum - 1) // 2
    return diagonal_sum - k, k


def parse_count(value: Any, key: str) -> Any:
    """Parse `value`, such as `1e6`, `10^6`, `1,000,000` or `1_000_000`, as an integer.

    Return any type but str and float unchanged. Error messages name `key`.
    """
    if not isinstance(value, str | float):
        return value
    text = str(value).strip()
    if re.fullmatch(r"-?[1-9]\d{0,2}([,\s]\d{3})+", text):
        text = re.sub(r"[,\s]", "", text)
    if isinstance(value, str) and re.fullmatch(r"[1-9]\d{0,2}(\.\d{3})+", text):
        raise InputError(
            f"{key} = {truncate_text(text)!r} is ambiguous: a dot is not a valid thousands separator"
        )
    if power := re.fullmatch(r"(\d{1,2})(?:\^|\*\*)(\d{1,2})", text):
        return int(power[1]) ** int(power[2])
    if re.fullmatch(r"[-+]?\d[\d_]{0,30}(\.\d{0,30})?([eE]\+?\d{1,2})?", text):
        number = Decimal(text.replace("_", ""))
        if number == number.to_integral_value():
            return int(number)
    raise InputError(f"{key} = {truncate_text(text)!r} is not an integer")
