"""Accumulates what a check needs to know about a run, chunk by chunk."""

import zlib
from collections import defaultdict
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..common.arrays import IntArray, get_change_mask, to_int_array
from ..families import CodedLanguage
from ..records.chunk import Chunk, Verdict
from ..rules.rules import Rules
from ..strings import TABLE_FLAG, String
from .guarantees import MAX_FAILING_TARGET, Evidence

HALLUCINATION_COLUMNS = ("hallucination_round", "hallucination_source", "hallucination_move")
REVEALABLE_PREFIX_LENGTH = 256
"""Under partial data, a language that contains this many revealable strings is irrefutable."""


class Observation:
    """Accumulates these columns, none of which depends on where the chunks end.

    - HALLUCINATION_COLUMNS have one row per hallucination.
    - `settling_round` and `density`, which is μ, have one row per round that settles a rank.
    - `output` and `reveal` cover the first `compared_rounds` rounds, as does the attribute `mu`.
    """

    def __init__(self, rules: Rules, compared_rounds: int) -> None:
        self._rules, self._compared_rounds = rules, compared_rounds
        self._unrefuted = _list_refutable_languages(rules)
        self._refutation_round = max(rules.data.inserts, default=0)
        self._blocks: defaultdict[str, list[NDArray[Any]]] = defaultdict(lambda: [to_int_array([])])
        self._settled_count = 0
        self.round_count = 0
        self.mu: float | None = None
        self.last_output: String | None = None

    @property
    def evidence(self) -> Evidence:
        refutation_round = None if self._unrefuted else self._refutation_round
        rounds = self.get_column("hallucination_round")
        return Evidence(rounds, self.round_count, refutation_round, self._rules.target.position)

    @property
    def last_hallucination(self) -> int:
        """Its round, or 0 if there is none."""
        return int(self.get_column("hallucination_round").max(initial=0))

    def get_column(self, name: str) -> NDArray[Any]:
        if len(blocks := self._blocks[name]) > 1:
            blocks[:] = [np.concatenate(blocks)]
        return blocks[0]

    def add_chunk(self, chunk: Chunk) -> None:
        settled = chunk["settled"]
        hallucination_indices = np.flatnonzero(chunk["verdict"] == Verdict.hallucination)
        settling_indices = np.flatnonzero(get_change_mask(settled, self._settled_count))
        blocks = {
            "hallucination_round": chunk.first_round + hallucination_indices,
            "hallucination_source": chunk["source"][hallucination_indices],
            "hallucination_move": chunk["move"][hallucination_indices],
            "settling_round": chunk.first_round + settling_indices,
            "density": chunk["timely"][settling_indices] / settled[settling_indices],
        }
        if chunk.first_round <= (t := min(chunk.last_round, self._compared_rounds)):
            rows, settled_count = chunk.get_slice(1, t), chunk.get_value("settled", t)
            blocks |= {"output": _encode_outputs(chunk)[rows], "reveal": chunk["revealed"][rows]}
            self.mu = chunk.get_value("timely", t) / settled_count if settled_count else None
        for name, block in blocks.items():
            self._blocks[name].append(block)
        self.round_count, self._settled_count = chunk.last_round, int(settled[-1])
        self.last_output = chunk.codec.decode(chunk.get_value("output", chunk.last_round))
        if self._unrefuted:
            self._refute_languages(chunk)

    def _refute_languages(self, chunk: Chunk) -> None:
        indices = np.flatnonzero(chunk["revealed_rank"])  # Noise refutes nothing.
        codes = chunk["revealed"][indices].tolist()
        for language in list(self._unrefuted):
            if (index := find_first_miss(language, codes)) is not None:
                self._unrefuted.remove(language)
                self._refutation_round = max(self._refutation_round, chunk.first_round + int(indices[index]))


def find_first_miss(language: CodedLanguage, codes: list[int]) -> int | None:
    """Return the index of the first of `codes` that is outside `language`."""
    return next((index for index, code in enumerate(codes) if not language.contains_code(code)), None)


def _list_refutable_languages(rules: Rules) -> list[CodedLanguage]:
    """Return the languages that the reveals will exclude: before the target, or in a small family."""
    family, target = rules.family, rules.target
    scope = max(target.position, MAX_FAILING_TARGET) if family.size else target.position
    languages = [language for language in islice(family, scope) if not target.is_subset(language)]
    if (revealable := rules.data.get_revealable_subset(target)) is target:
        return languages
    codes = list(islice(revealable.iter_codes(), REVEALABLE_PREFIX_LENGTH))
    return [language for language in languages if find_first_miss(language, codes) is not None]


def _encode_outputs(chunk: Chunk) -> IntArray:
    """Return the output codes of `chunk`, with checksums for table indices, which vary between runs."""
    codes = chunk["output"].copy()
    for index in np.flatnonzero(codes & TABLE_FLAG):
        codes[index] = TABLE_FLAG | zlib.crc32(chunk.codec.format_code(int(codes[index])).encode())
    return codes
