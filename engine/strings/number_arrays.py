"""Decodes arrays of codes, for the numbers that need neither the table nor more than 64 bits."""

from typing import NamedTuple

import numpy as np

from ..common.arrays import BoolArray, IntArray
from .codec import PACKED_FLAG, SECOND_COPY_FLAG, TABLE_FLAG, StringCodec
from .integers import IntegerCodec
from .numbers import MAX_BLOCK, BlockNumberCodec, NumberCodec, TwinNumberCodec


class NumberArray(NamedTuple):
    """`Far(base, exponent, offset, scale)` where `is_far`, and the integer `offset` elsewhere."""

    is_far: BoolArray
    exponents: IntArray
    offsets: IntArray
    base: int = 0
    scale: int = 1


def decode_numbers(codec: StringCodec, codes: IntArray) -> NumberArray | None:
    """Return `codec.decode` of each of `codes`, or None if one is a word or a large integer."""
    if not isinstance(codec, NumberCodec) or (codes & TABLE_FLAG).any():
        return None
    if isinstance(codec, TwinNumberCodec):
        return _decode_twin_numbers(codec, codes)
    is_packed = codes >= PACKED_FLAG
    if isinstance(codec, IntegerCodec):
        return NumberArray(is_packed, codes, (codes >> 1) ^ -(codes & 1))
    if not (isinstance(codec, BlockNumberCodec) and is_packed.any()):
        return NumberArray(is_packed, codes, codes)
    blocks, offsets = codec.split_codes(codes | PACKED_FLAG)
    if codec.base:
        return NumberArray(is_packed, blocks, np.where(is_packed, offsets, codes), codec.base)
    if (blocks[is_packed] >= MAX_BLOCK // 2).any():  # twice the number could overflow
        return None
    numbers = np.where(is_packed, codec.get_block_starts(blocks) + offsets, codes)
    return NumberArray(np.zeros_like(is_packed), blocks, numbers)


def _decode_twin_numbers(codec: TwinNumberCodec, codes: IntArray) -> NumberArray | None:
    if (halves := decode_numbers(codec.inner, codes & ~SECOND_COPY_FLAG)) is None:
        return None
    numbers = halves._replace(offsets=2 * halves.offsets + (codes >= SECOND_COPY_FLAG))
    return numbers._replace(exponents=halves.exponents + 1) if halves.base == 2 else numbers._replace(scale=2)
