"""Truncation, sanitization and number formatting for displayed text."""

import math

CONTROL_CODE_POINTS = [*range(0x20), *range(0x7F, 0xA0), *range(0x2028, 0x202F), *range(0x2066, 0x206A)]
INVALID_CODE_POINTS = [*range(0xD800, 0xE000), 0xFFFE, 0xFFFF]
REPLACEMENT_TABLE = {
    code_point: chr(0x2400 + code_point) if code_point < 0x20 else "�"
    for code_point in CONTROL_CODE_POINTS + INVALID_CODE_POINTS
}
REPLACEMENT_TABLE[ord("\t")] = " "


def truncate_text(text: str, max_length: int = 60) -> str:
    return text if len(text) <= max_length else text[: max_length - 1] + "…"


def sanitize_text(text: object, max_length: int = 2000, multiline: bool = False) -> str:
    """Truncate `text` to `max_length` and replace its control characters with printable ones.

    Line breaks become spaces unless `multiline` is true.
    """
    if (truncated := truncate_text(str(text), max_length)).isprintable():
        return truncated
    parts = truncated.replace("\r\n", "\n").split("\n")
    return ("\n" if multiline else " ").join(part.translate(REPLACEMENT_TABLE) for part in parts)


def format_number(value: float, significant_digits: int = 3) -> str:
    """Format `value` in fixed-point notation, with `significant_digits` or all of its integer digits."""
    if not math.isfinite(value) or value == 0:
        return "0" if value == 0 else "–"
    rounded = float(f"{value:.{significant_digits}g}")
    return f"{value:,.{max(0, significant_digits - 1 - math.floor(math.log10(abs(rounded))))}f}"
