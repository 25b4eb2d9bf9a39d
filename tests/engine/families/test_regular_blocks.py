"""Blocks of word codes, tested against `re` and against the rank of each single word."""

import re
from itertools import count, islice, product

import numpy as np
import pytest

from support.scenario_factories import build_scenario, decode_columns, play_chunks
from timelygen.engine import Game
from timelygen.engine.families.regular.family import RegexFamily
from timelygen.engine.scenarios.registry import FAMILIES
from timelygen.engine.strings import PACKED_FLAG, WordCodec, words

WIDE_ALPHABET = "ab" + "".join(map(chr, range(0x100, 0x1FE)))
LANGUAGES = [
    ("a", "(aaa)*"),
    ("ab", ".*"),
    ("ba", "a.*b"),
    ("ab", "a*b*"),
    ("ab", "(ab)+"),
    ("cab", "(.*ab.)?"),
    ("abcdefghijklmnopq", "[^c]*a"),
    (WIDE_ALPHABET, "[^a]b*"),
]


def list_words(alphabet):
    all_words = ("".join(letters) for n in count() for letters in product(alphabet, repeat=n))
    return list(islice(all_words, 1500 if len(alphabet) > 1 else 61))


@pytest.mark.parametrize(("alphabet", "pattern"), LANGUAGES, ids=[pattern for _, pattern in LANGUAGES])
def test_first_codes_match_re(alphabet, pattern):
    language, all_words = RegexFamily(alphabet, [pattern])[1], list_words(alphabet)
    codes, is_member = range(len(all_words)), [bool(re.fullmatch(pattern, word)) for word in all_words]
    expected_ranks, members = (np.cumsum(is_member) * is_member).tolist(), np.flatnonzero(is_member).tolist()
    assert list(map(language.codec.decode, codes)) == all_words
    assert list(map(language.contains_code, codes)) == is_member
    assert list(map(language.get_rank, codes)) == expected_ranks
    assert language.get_ranks(np.array(codes[::-1])).tolist() == expected_ranks[::-1]
    assert language.get_ranks(np.array([], np.int64)).tolist() == []
    for start in (0, 1, len(members) // 2):
        assert list(islice(language.iter_codes(start + 1), len(members) - start)) == members[start:]


@pytest.mark.parametrize("alphabet", ["ab", "abc", WIDE_ALPHABET], ids=len)
def test_enumeration_continues_from_blocks_into_table(alphabet):
    language, codec = RegexFamily(alphabet, [".*"])[1], WordCodec(alphabet)
    ranks = range(PACKED_FLAG - 600, PACKED_FLAG + 20)
    codes = list(islice(language.iter_codes(ranks[0]), len(ranks)))
    strings = list(map(language.codec.decode, codes))
    digits = {letter: digit for digit, letter in enumerate(alphabet, 1)}
    indices = [sum(digits[x] * len(alphabet) ** i for i, x in enumerate(word[::-1])) for word in strings]
    assert indices == [rank - 1 for rank in ranks]
    assert codes == list(map(codec.encode, strings))
    assert language.get_ranks(np.array(codes)).tolist() == list(ranks)


@pytest.mark.parametrize("generator", ["km", "sbg", "gcg", "patient-noisy", "threshold", "probing"])
@pytest.mark.parametrize("adversary", ["ordered", "greedy", "shuffled", "reversed", "repeating"])
def test_batches_reach_word_limit_in_same_round_as_steps(monkeypatch, adversary, generator):
    monkeypatch.setattr(words, "MAX_WORD_LENGTH", 150)
    family = {"kind": "regex", "alphabet": "ab", "languages": ["a*b?", "a*", "b*"]}
    scenario = build_scenario(family, adversary, generator, target=2, rounds=1000, deadline="i^2")
    outcomes = []
    for is_vectorized in (True, False):
        monkeypatch.setitem(FAMILIES, "regex", FAMILIES["regex"]._replace(is_vectorized=is_vectorized))
        game = Game(scenario)
        outcomes.append((decode_columns(play_chunks(game)), game.round, game.ending))
    assert outcomes[0] == outcomes[1]
    assert game.ending.kind == "limit"
