"""Parses scenario files, script files and command-line values."""

import csv
import io
import json
import re
import tomllib
from collections.abc import Iterator
from itertools import count
from pathlib import Path
from typing import Any

from ..common.errors import InputError
from ..common.limits import MAX_FILE_LENGTH, MAX_NESTING_DEPTH
from ..common.text import truncate_text

COUNT_KEYS = ("rounds", "seed", "round", "open_at")
UNQUOTED_KEYS = (
    *COUNT_KEYS,
    *("deadline", "budget", "target", "kind", "alpha"),
    *("window", "first", "ratio", "limit_at", "patience", "boost", "candidates"),
)
"""The keys whose values may omit quotes. The list is fixed, as lines are repaired before `kind` is known."""
UNQUOTED_LINE = re.compile(
    rf"""(\s*(?:{"|".join(UNQUOTED_KEYS)})\s*=\s*)([^\s"'#=\[{{][^"#=]*)(#.*)?""", re.IGNORECASE
)
STRING_OR_NO_BREAK_SPACE = re.compile(r"""("(?:\\.|[^"\\])*+"?|'[^']*+'?)|\N{NO-BREAK SPACE}""")
MAX_REPAIRED_LINES = 20
DEEP_KEY = re.compile(rf"""(?<![\w"'.-])(?:[\w"'-]++\.){{{2 * MAX_NESTING_DEPTH}}}""")
"""tomllib takes time and memory quadratic in the number of components of a dotted key."""


def _read_text(path: Path, newline: str | None = None) -> str:
    try:
        with path.open(encoding="utf-8-sig", newline=newline) as file:
            text = file.read(MAX_FILE_LENGTH + 1)
    except OSError as error:
        cause = "it is a directory" if path.is_dir() else error.strerror
        raise InputError(f"cannot read {path}: {cause}") from None
    except UnicodeDecodeError:
        raise InputError(
            f"cannot read {path}: it is not UTF-8 text; if it is text, save it as UTF-8"
        ) from None
    except ValueError as error:
        raise InputError(f"cannot read {path}: {error}") from None
    if len(text) > MAX_FILE_LENGTH:
        raise InputError(f"cannot read {path}: it has more than {MAX_FILE_LENGTH:,} characters")
    return text


def _parse_toml(text: str, source_name: object) -> dict[str, Any]:
    try:
        if not DEEP_KEY.search(text):
            return tomllib.loads(text)
    except tomllib.TOMLDecodeError:
        raise
    except ValueError:
        raise InputError(f"{source_name} contains a number that is too long") from None
    except RecursionError:
        pass
    raise InputError(f"{source_name} nests more than {MAX_NESTING_DEPTH} levels deep")


def _repair_line(line: str) -> str:
    """Replace the no-break spaces outside strings in `line`, or else quote its value if its key allows."""
    if (repaired := STRING_OR_NO_BREAK_SPACE.sub(lambda match: match[1] or " ", line)) != line:
        return repaired
    if match := UNQUOTED_LINE.fullmatch(line):
        return match[1] + json.dumps(match[2].strip(), ensure_ascii=False)
    return line


def read_toml(path: Path) -> dict[str, Any]:
    """Parse the TOML file at `path`, accepting unquoted values such as `rounds = 1,000,000`."""
    lines = _read_text(path).split("\n")
    for repair_count in count():
        try:
            return _parse_toml("\n".join(lines), path)
        except tomllib.TOMLDecodeError as error:
            match = re.search(r"at line (\d+)", cause := str(error))
            index = int(match[1]) - 1 if match else len(lines) - 1
            if repair_count == MAX_REPAIRED_LINES or (repaired := _repair_line(lines[index])) == lines[index]:
                break
            lines[index] = repaired
    raise InputError(
        f"{path} is not valid TOML: {truncate_text(cause, 200)}: "
        f"{truncate_text(lines[index].strip())}".removesuffix(": ")
    )


def read_script(path: Path, keep_whitespace: bool) -> list[str]:
    """Return the non-empty lines of the file at `path`, or the single column of a `.csv` file."""
    lines = _iter_csv_column(path) if path.suffix.lower() == ".csv" else _read_text(path).split("\n")
    strings = list(filter(None, lines if keep_whitespace else map(str.strip, lines)))
    if not strings:
        raise InputError(f"the script {path} is empty")
    return strings


def _iter_csv_column(path: Path) -> Iterator[str]:
    reader = csv.reader(io.StringIO(_read_text(path, newline=""), newline=""))
    try:
        for row in reader:
            cells = [cell for cell in row if cell.strip()]
            if len(cells) > 1:
                raise InputError(
                    f"{path}, line {reader.line_num:,}: expected one string per line, got {len(cells):,}"
                )
            yield cells[0] if cells else next(filter(None, row), "")
    except csv.Error as error:
        raise InputError(f"{path} is not valid CSV: {error}") from None


def decode_argument(argument: str) -> str:
    """Decode as UTF-8 the bytes of `argument` that Python leaves undecoded in an ASCII locale."""
    return argument.encode(errors="surrogateescape").decode(errors="replace")


def parse_value(text: str) -> Any:
    """Return `text` as a TOML value if it is exactly one, and otherwise as a stripped string."""
    text = text.strip()
    if text.lower() in ("true", "false"):
        return text.lower() == "true"
    try:
        table = _parse_toml(f"value = {text}", repr(truncate_text(text)))
        if "#" in text:  # Fails if `text` ends in a comment, so that `1#2` is not read as 1.
            _parse_toml(f"value = [{text}]", repr(truncate_text(text)))
    except tomllib.TOMLDecodeError:
        return text
    return text if text in ("inf", "nan") or len(table) > 1 else table["value"]
