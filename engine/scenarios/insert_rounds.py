"""The rounds in which an insert replaces the adversary's reveal."""

import numpy as np
from pyroaring import BitMap64

from ..common.arrays import to_bitmap
from ..common.errors import InputError
from ..profiles.formula import Formula
from .schema import Data

INITIAL_BLOCK_SIZE = 64
MAX_BLOCK_SIZE = 1 << 20


def compute_insert_rounds(data: Data, round_count: int) -> BitMap64:
    """Return the rounds of `data.insert`, and those of `data.insert_at` up to `round_count`."""
    listed_rounds = BitMap64(insert.round for insert in data.insert)
    if data.insert_at is None:
        return listed_rounds
    noise_rounds = _evaluate_rounds(Formula(data.insert_at, "j", "data.insert_at"), round_count)
    if conflicts := listed_rounds & noise_rounds:
        raise InputError(f"data.insert and data.insert_at both have round {conflicts.min():,}")
    return listed_rounds | noise_rounds


def _evaluate_rounds(formula: Formula, round_count: int) -> BitMap64:
    """Return ⌊`formula`(j)⌋ for j = 1, 2, …, up to `round_count`."""
    rounds, first_j, previous, block_size = BitMap64(), 1, 0.0, INITIAL_BLOCK_SIZE
    while previous <= round_count:
        values = formula.evaluate_floor(np.arange(first_j, first_j + block_size))
        predecessors = np.append(previous, values[:-1])
        is_needed = np.maximum.accumulate(predecessors) <= round_count
        if (is_invalid := is_needed & (values <= predecessors)).any():
            index = int(is_invalid.argmax())
            raise formula.make_error(
                f"the rounds must increase strictly: expected more than {predecessors[index]:,.0f} "
                f"at j = {first_j + index:,}, got {values[index]:,.0f}"
            )
        rounds |= to_bitmap(values[is_needed & (values <= round_count)].astype(np.int64))
        first_j, previous = first_j + block_size, values.max()
        block_size = min(2 * block_size, MAX_BLOCK_SIZE)
    return rounds
