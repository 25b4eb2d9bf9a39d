"""Regular families, tested against the `re` module."""

import random
import re
import tracemalloc
import warnings
from itertools import islice, product

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from support.scenario_factories import build_scenario, play_columns, record_trace
from timelygen.engine import InputError
from timelygen.engine.common.limits import MAX_WORD_LENGTH, SATURATED
from timelygen.engine.families.regular import syntax
from timelygen.engine.families.regular.family import RegexFamily
from timelygen.engine.strings import WordCodec

WORDS = ["".join(letters) for n in range(8) for letters in product("ba", repeat=n)]
PATTERNS = st.recursive(
    st.sampled_from(["a", "b", "ab", ".", "[ab]", "[^a]", "[a-z]"]),
    lambda inner: (
        st.builds("({}){}".format, inner, st.sampled_from(["*", "+", "?", "{2}", "{1,2}", "{2,}"]))
        | st.builds("({}|{})".format, inner, inner)
        | st.builds("{}{}".format, inner, inner)
    ),
    max_leaves=3,
)
INFINITE_PATTERNS = st.builds("{}({})*{}".format, PATTERNS | st.just(""), PATTERNS, PATTERNS | st.just(""))


def build_language(pattern, alphabet="ab"):
    return RegexFamily(alphabet, [pattern])[1]


def make_family_spec(*languages):
    return {"kind": "regex", "alphabet": "ab", "languages": list(languages)}


@settings(max_examples=60, derandomize=True, deadline=None, database=None)
@given(INFINITE_PATTERNS, INFINITE_PATTERNS)
def test_order_rank_and_intersection_agree_with_re(first, second):
    left, right = build_language(first, "ba"), build_language(second, "ba")
    members = [word for word in WORDS if re.fullmatch(first, word)]
    assert list(islice(left, len(members))) == members
    assert [word for word in WORDS if word in left] == members
    assert [left.rank(word) for word in members] == list(range(1, len(members) + 1))
    common_members = [word for word in members if re.fullmatch(second, word)]
    assert common_members == members or not left.is_subset(right)
    if intersection := left.intersection(right):
        assert [word for word in WORDS if word in intersection] == common_members


SYNTAX_ALPHABET = "aA1٣é \n]{-\\"
ATOMS = [
    *"aaA1٣é \n]{-.",
    *(rf"\{letter}" for letter in "dDsSwWn]{-\\ "),
    *[r"\x41", r"\u00e9", r"\U00000061", r"\N{DIGIT ONE}", r"\101", r"\012", "{a", "{1", "()"],
    *[r"[\S]", r"[^\W\d]", r"[a\]]", "[]a]", "[^]a]", "[a-]", "[--1]", r"[\x41-a]", r"[\b1]", "[[a]", "[^^]"],
    *["[a&|(]", r"[\\]", "[^a]", "[.*$]", r"[\D\n]"],
]
QUANTIFIERS = ["*", "+", "?", "{0}", "{2}", "{,2}", "{1,2}", "{2,}", "{,}", "{0,0}", "{01}"]
GROUP_OPENERS = ["(", "(?:", "(?P<name>", "(?i:", "(?s:", "(?a:", "(?-i:", "(?s-i:", "(?u:"]
MUTATIONS = [*"()[]{}|*+?\\$,1", r"\1", r"\b", "(?=a)", "(?#a)", r"(?#\))", "(?i)", "(?"]


def generate_pattern(rng, depth):
    if depth == 0:
        return rng.choice(ATOMS)
    left, right = generate_pattern(rng, depth - 1), generate_pattern(rng, rng.randrange(depth))
    quantifier = rng.choice(QUANTIFIERS) + rng.choice(["", "", "?"])
    group = f"{rng.choice(GROUP_OPENERS)}{left})"
    return rng.choice(
        [left + right, f"{left}|{right}", f"{left}|", group, group + quantifier, left + quantifier]
    )


def compare_with_re(case_count):
    """Return the number of accepted random patterns, and those whose language differs from `re`'s."""
    words = ["".join(letters) for length in range(4) for letters in product(SYNTAX_ALPHABET, repeat=length)]
    accepted_count, mismatches = 0, []
    for seed in range(case_count):
        rng = random.Random(seed)
        pattern = generate_pattern(rng, rng.randrange(4))
        if is_mutated := seed % 3 == 0:
            index = rng.randrange(len(pattern) + 1)
            pattern = pattern[:index] + rng.choice(MUTATIONS) + pattern[index:]
        flags = rng.choice(["", "", "(?i)", "(?s)", "(?a)", "(?ms)"])
        pattern = f"{flags}{pattern}|1111+"  # The last alternative makes the language infinite.
        try:
            with warnings.catch_warnings(action="ignore"):
                compiled = re.compile(pattern)
        except re.error:
            compiled = None
        try:
            language = build_language(pattern, SYNTAX_ALPHABET)
        except InputError as error:
            assert compiled is None or is_mutated or "possessive" in str(error), error
            continue
        assert compiled, pattern
        if not is_mutated or set(pattern).isdisjoint("&^"):  # A mutation can turn these into operators.
            accepted_count += 1
            expected = list(filter(compiled.fullmatch, words))
            *actual, next_word = islice(language, len(expected) + 1)
            if actual != expected or len(next_word) < 4:
                mismatches.append(pattern)
    return accepted_count, mismatches


def test_accepted_patterns_agree_with_re():
    accepted_count, mismatches = compare_with_re(600)
    assert mismatches == []
    assert accepted_count > 350


def test_comparison_with_re_detects_wrong_quantifier_bounds(monkeypatch):
    monkeypatch.setitem(syntax.QUANTIFIER_BOUNDS, "?", (1, 1))
    assert compare_with_re(150)[1]


@pytest.mark.parametrize(
    ("alphabet", "pattern", "expected"),
    [
        ("aS1", r"[\S]+", ["a", "S", "1"]),
        ("ab]", r"[a\]]+", ["a", "]", "aa"]),
        ("ab]", "[]a]+", ["a", "]", "aa"]),
        ("\na", ".+", ["a", "aa"]),
        ("\na", "(?s).+", ["\n", "a"]),
        ("-é", r"\w+", ["é", "éé"]),
        ("ab", "a+?b", ["ab", "aab"]),
        ("ab", "(a*b)?", ["", "b", "ab"]),
        ("ab", "(a*b)*", ["", "b", "ab", "bb"]),
        ("a{}", "a{}+", ["a{}", "a{}}"]),
        ("ab", "(ε|a)b+", ["b", "ab", "bb"]),
        ("aε", "εa*", ["ε", "εa"]),
        ("&^$", r"\&\^\$+", ["&^$", "&^$$"]),
        ("ab", "a+|b+&b*", ["b", "bb"]),
        ("ab", "b+&b*|a+", ["a", "b"]),
        ("ab", "(" * 240 + "a+" + ")" * 240, ["a", "aa"]),
        ("ab", "^".join(["a+", "b+"] * 3), ["aaabbb", "aababb"]),
        ("ab", "(a{510})*", ["", "a" * 510]),
    ],
    ids=lambda value: ascii(value)[:20],
)
def test_pattern_enumerates_expected_words(alphabet, pattern, expected):
    assert list(islice(build_language(pattern, alphabet), len(expected))) == expected


def iter_splits(word):
    """Yield each partition of `word` into two subsequences."""
    for sides in product((0, 1), repeat=len(word)):
        yield ["".join(x for x, side in zip(word, sides, strict=True) if side == part) for part in (0, 1)]


@settings(max_examples=30, derandomize=True, deadline=None, database=None)
@given(PATTERNS, PATTERNS)
def test_intersection_and_shuffle_operators_match_their_definitions(first, second):
    words = [word for word in WORDS if len(word) <= 5]
    left, right = ({word for word in words if re.fullmatch(pattern, word)} for pattern in (first, second))
    shuffle = {word for word in words if any(x in left and y in right for x, y in iter_splits(word))}
    for operator, expected in [("&", left & right), ("^", shuffle)]:
        language = build_language(f"{first}{operator}{second}|a{{6,}}")
        assert {word for word in words if word in language} == expected


def test_subset_and_finite_intersection():
    all_words, starts_with_a, pairs, b_runs = RegexFamily("ab", [".*", "a.*", "(ab)+", "b*|a"])
    assert pairs.is_subset(starts_with_a) and starts_with_a.is_subset(all_words)
    assert not starts_with_a.is_subset(pairs)
    assert starts_with_a.intersection(b_runs) is None


def test_long_words_have_exact_ranks_that_saturate():
    assert build_language("(ab)*").rank("ab" * 20_000) == 20_001
    sorted_words = build_language("a*b*")
    rank = 3000 * 3001 // 2 + 1000 + 1
    assert sorted_words.rank("a" * 2000 + "b" * 1000) == rank
    assert sorted_words.codec.decode(sorted_words.get_code(rank)) == "a" * 2000 + "b" * 1000
    assert build_language(".*").rank("b" * 60) == 2**61 - 1
    assert build_language(".*").rank("b" * 200) == SATURATED


@pytest.mark.parametrize(
    ("languages", "message"),
    [
        (["a*", "ab|ba"], r"'ab\|ba' \(position 2\): it is finite"),
        (["a*&b+"], "finite"),
        ([""], "finite"),
        (["(ab)*a", "b*", "a(ba)*"], r"'a\(ba\)\*' \(position 3\).*same language as '\(ab\)\*a'"),
        (["(a|c)*"], "'c' is not in the alphabet"),
        (["(a | b)*"], "' ' is not in the alphabet"),
        (["a{0}b*", "b*"], "same language"),
        ([r"\x63*"], "x63' is not in the alphabet"),
        (["a*" + "b" * 499], "at most 500 characters, got 501"),
        ([], "at least one"),
        *(
            ([pattern], "not a regular expression")
            for pattern in [
                "(a*",
                "a*)",
                "*a",
                "a**",
                "a{2}{3}",
                "a{3,1}",
                "[]",
                "[b-a]*",
                r"\q",
                "a(?i)",
                "\\",
            ]
        ),
        *(([pattern], "anchor") for pattern in ["^a*", "a*$", "(^a)*", "a|^b*", "a*^", "(?i)^a*", r"\Aa*"]),
        *(([pattern], "anchor") for pattern in [r"a*\Z", r"\ba*", r"a*\B"]),
        *(([pattern], "backreference") for pattern in [r"(a*)\1", "(?P<x>a*)(?P=x)"]),
        *(([f"(?{prefix}a)b*"], "lookaround") for prefix in ["=", "!", "<=", "<!"]),
        *(([f"a{quantifier}+b*"], "possessive") for quantifier in ["*", "+", "?", "{1,2}"]),
        (["(?>a*)"], "atomic group"),
        (["(a)?(?(1)a|b)*"], "conditional group"),
        *(([pattern], "flag 'x'") for pattern in ["(?x)a*", "(?x:a*)"]),
        *(([pattern], "'&' is intersection") for pattern in ["a*&", "&a*", "a*&&a*"]),
    ],
)
def test_invalid_language_error_names_pattern_and_cause(languages, message):
    with pytest.raises(InputError, match=message):
        RegexFamily("ab", languages)


@pytest.mark.parametrize(
    "pattern",
    [
        ".*a.{40}",
        "a{999999999}a*",
        "((a{99}){99}){99}a*",
        "^".join(["(ab)*"] * 12),
        "(a{600})*",
        "(a?){2000}b*",
        "(){999999999}",
    ],
)
def test_oversized_automaton_is_rejected_with_bounded_memory(pattern):
    tracemalloc.start()
    with pytest.raises(InputError, match="too large"):
        build_language(pattern)
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak_bytes < 20e6


def test_sparse_language_runs_for_ten_thousand_rounds():
    columns = play_columns(build_scenario(make_family_spec("(a|b)*", "(ab)*"), target="(ab)*", rounds=10_000))
    assert columns["revealed"][-1] == "ab" * 9_999
    assert (columns["output"][-1], columns["rank"][-1]) == ("ab" * 10_000, 10_001)


def test_long_words_are_stored_compressed():
    words = WordCodec("ab")
    tracemalloc.start()
    for n in range(500):
        words.encode("ab" * (20_000 + n))
    retained_bytes = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert retained_bytes < 5e6  # The words total 20 million letters.


def test_run_ends_with_limit_status_at_max_word_length(tmp_path):
    with record_trace(
        build_scenario(make_family_spec("(a{256})*"), rounds=1000), tmp_path / "long.tgtrace"
    ) as trace:
        assert (trace.ending.kind, trace.rounds) == ("limit", 256)
        assert f"{MAX_WORD_LENGTH:,} letters" in trace.status
        assert trace.strings("output", 256) == ["a" * MAX_WORD_LENGTH]
