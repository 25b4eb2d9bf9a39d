"""The strings of a game: numbers, far numbers and words, and their 64-bit codes."""

from collections.abc import Mapping
from typing import Any

from ..common.text import truncate_text
from .codec import PACKED_FLAG, SECOND_COPY_FLAG, TABLE_FLAG, InvalidStringError, String, StringCodec
from .far import Far
from .integers import IntegerCodec, create_twin_codec
from .numbers import BlockNumberCodec, NumberCodec, TwinNumberCodec
from .words import WordCodec

__all__ = [
    "PACKED_FLAG",
    "SECOND_COPY_FLAG",
    "TABLE_FLAG",
    "BlockNumberCodec",
    "Far",
    "IntegerCodec",
    "InvalidStringError",
    "NumberCodec",
    "String",
    "StringCodec",
    "TwinNumberCodec",
    "WordCodec",
    "create_codec",
    "create_twin_codec",
]


def create_codec(description: Mapping[str, Any]) -> StringCodec:
    """Return the codec for `description`, a result of `StringCodec.get_description`."""
    match description:
        case {"kind": "words", "alphabet": str(alphabet)}:
            return WordCodec(alphabet)
        case {"kind": "numbers", "least": int(least)}:
            codec = NumberCodec(least)
        case {"kind": "integers"}:
            codec = IntegerCodec()
        case {"kind": "blocks" | "markers" as kind, "growth": "exponential" | "polynomial" as growth}:
            codec = BlockNumberCodec(kind, growth)
        case _:
            raise ValueError(f"unknown string codec description {truncate_text(repr(description))}")
    return create_twin_codec(codec) if description.get("twin") else codec
