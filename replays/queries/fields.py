"""The parts of a condition that are not arithmetic: state values, strings and language names."""

import re
from collections.abc import Callable
from contextlib import suppress

import numpy as np

from timelygen.engine.common.arrays import BoolArray, FloatArray
from timelygen.engine.common.errors import InputError, LimitReached, RuleBroken
from timelygen.engine.families.family import normalize_name
from timelygen.engine.records.chunk import Chunk
from timelygen.engine.strings import TABLE_FLAG, Far, WordCodec, create_codec

from ..storage.state_columns import STATE_PREFIX, StateValue
from ..storage.trace import Trace

Query = Callable[[Chunk], BoolArray]
"""Returns a boolean mask of the matching rounds of a chunk."""

STRING_FIELDS = ("output", "revealed")
LANGUAGE_FIELDS = ("source", "focus")
QUOTED = r"""(?:"[^"]*"|'[^']*')"""
STATE_FIELD = rf"\bstate(?:\.\w[\w.]*|\[{QUOTED}\])"
KEYWORD_VALUES: dict[str, StateValue] = {"true": True, "false": False, "none": None}
MAX_FLOAT_BITS = 1000


def unquote_text(text: str) -> str | None:
    """Return the content of `text` if it is quoted, and None otherwise."""
    return text[1:-1] if re.fullmatch(QUOTED, text) else None


def resolve_field(text: str, trace: Trace) -> str:
    """Return the column name for `text`. A state key is case-sensitive, and must exist in a stopped run."""
    if not re.fullmatch(STATE_FIELD, text, re.IGNORECASE):
        return text.lower()
    key = text[len(STATE_PREFIX) :]
    name = STATE_PREFIX + (key[1:-2] if key.endswith("]") else key)
    if not trace.is_recording:
        trace.check_state_name(name)
    return name


def make_string_query(text: str, trace: Trace, columns: tuple[str, ...] = STRING_FIELDS) -> Query:
    """Return a query for the rounds in which one of `columns` is the string `text`."""
    codec = create_codec(trace.header.strings)
    try:
        code = codec.encode(string := codec.parse_string(text))
    except (RuleBroken, LimitReached) as error:
        raise InputError(str(error)) from None

    def match_rounds(chunk: Chunk) -> BoolArray:
        played_codes, matching_codes = np.array([chunk[column] for column in columns]), [code]
        if code & TABLE_FLAG:
            table_codes = np.unique(played_codes[played_codes & TABLE_FLAG > 0]).tolist()
            matching_codes = [other for other in table_codes if chunk.codec.decode(other) == string]
        return np.asarray(np.isin(played_codes, matching_codes).any(axis=0))

    return match_rounds


def make_language_query(name: str, column: str, trace: Trace) -> Query:
    """Return a query for the rounds in which `column` is the language `name`. `6N` matches `6ℕ`."""
    # Case and whitespace are significant in a regular expression.
    normalize: Callable[[str], str] = str if trace.header.strings["kind"] == "words" else normalize_name
    expected = normalize(name)

    def match_rounds(chunk: Chunk) -> BoolArray:
        names = chunk.language_names.items()
        return np.isin(chunk[column], [position for position, other in names if normalize(other) == expected])

    return match_rounds


def parse_state_literal(text: str) -> list[StateValue]:
    """Return the values that the unquoted `text` denotes: itself, and a number or a keyword if it is one."""
    if text.lower() in KEYWORD_VALUES:
        return [text, KEYWORD_VALUES[text.lower()]]
    with suppress(ValueError):
        return [text, int(text)]
    return [text]


def _convert_string(string: int | Far | str) -> float:
    if isinstance(string, Far) and string.exponent > MAX_FLOAT_BITS:
        return np.inf
    return float(number) if (number := int(string)).bit_length() <= MAX_FLOAT_BITS else np.inf


def decode_numbers(chunk: Chunk, column: str) -> FloatArray:
    """Return the string `column` of `chunk` as floats. A number above 2^MAX_FLOAT_BITS is infinite."""
    if isinstance(chunk.codec, WordCodec):
        raise InputError(f"{column} is a word in this game: expected {column} = WORD or {column} != WORD")
    codes = chunk[column]
    numbers, is_encoded = codes.astype(np.float64), codes >= chunk.codec.identity_limit
    numbers[is_encoded] = [_convert_string(chunk.codec.decode(code)) for code in codes[is_encoded].tolist()]
    return numbers
