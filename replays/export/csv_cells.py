"""CSV encoding that prevents formula injection in spreadsheets."""

import csv
import io
import re
from collections.abc import Iterable
from typing import Any

from timelygen.engine.common.limits import MAX_WORD_LENGTH
from timelygen.engine.common.text import sanitize_text

UNSAFE_PREFIX_PATTERN = re.compile(r"\s*[=+\-@']")


def encode_csv_rows(rows: Iterable[Iterable[Any]]) -> bytes:
    buffer = io.StringIO()
    csv.writer(buffer, lineterminator="\n").writerows(rows)
    return buffer.getvalue().encode()


def escape_csv_cell(text: str) -> str:
    """Sanitize `text`, and prefix an apostrophe if a spreadsheet could parse it as a formula."""
    text = text if text.isprintable() else sanitize_text(text, MAX_WORD_LENGTH, multiline=True)
    return f"'{text}" if UNSAFE_PREFIX_PATTERN.match(text) else text
