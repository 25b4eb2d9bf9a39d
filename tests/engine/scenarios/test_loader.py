"""Loading of scenario files, scripts, overrides and formulas."""

import json
import os
import random
import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import settings as hypothesis_settings
from hypothesis import strategies as st

from timelygen.engine import Game, InputError, load_scenario, make_scenario
from timelygen.engine.common.limits import MAX_FILE_LENGTH
from timelygen.engine.profiles.deadline import Deadline
from timelygen.engine.profiles.formula import Formula
from timelygen.engine.scenarios.overrides import parse_settings
from timelygen.engine.scenarios.parsing import MAX_REPAIRED_LINES

FUZZ_CASE_COUNT = int(os.environ.get("TIMELYGEN_FUZZ", "1")) * 600
CANONICAL_TOML = """title = "A game"
rounds = 1000000
deadline = "i^2"
target = 2
forks = [{ round = 2000, adversary = { kind = "shuffled", window = 1000 } }]

[family]
kind = "multiples"

[adversary]
kind = "script"
file = "script.txt"

[generator]
kind = "sbg"
blackbox = "patient-partial"

[data]
alpha = 0.5
insert = [{ round = 9, string = 7 }]
"""
SCRIPT = "4\n8\n2000\n"


@pytest.fixture
def load_text(tmp_path):
    def load_text(text=CANONICAL_TOML, script=SCRIPT, settings=()):
        (tmp_path / "s.toml").write_bytes(text if isinstance(text, bytes) else text.encode())
        (tmp_path / "script.txt").write_bytes(script.encode())
        return load_scenario(tmp_path / "s.toml", parse_settings(settings))

    return load_text


@pytest.mark.parametrize(
    ("original", "replacement"),
    [
        ("title", "\ufefftitle"),
        ("\n", "\r\n"),
        ("\n", "\r"),
        ("\n", "  \n\n\n"),
        ("1000000", "1e6"),
        ("1000000", '"1e6"'),
        ("1000000", "1,000,000"),
        ("1000000", "1,000,000  # a million"),
        ("1000000", '"1,000,000"'),
        ("1000000", "1 000 000"),
        ("1000000", "10^6"),
        ("window = 1000", 'Window = "1,000"'),
        ("round = 2000", "ROUND = 2e3"),
        ('"i^2"', "i^2"),
        ("rounds", "Rounds"),
        ("[family]", "[Family]"),
        ("kind", "KIND"),
        ('"sbg"', '"SBG"'),
        ('"sbg"', "sbg"),
        ('"sbg"', '"ｓｂｇ"'),
        ("title = ", "title =\xa0"),
        ("patient-partial", "Patient_Partial"),
        ("0.5", '"0.5"'),
        ("target = 2", "target = 2.0"),
    ],
)
def test_scenario_variant_loads_as_canonical_form(original, replacement, load_text):
    assert load_text(CANONICAL_TOML.replace(original, replacement)) == load_text()


@pytest.mark.parametrize("script", ["\ufeff4\r\n8\r\n2000\r\n", "\n 4\t\n\n8\n2000", "4\r8\r2000\r"])
def test_script_variant_loads_as_canonical_form(script, load_text):
    assert load_text(script=script) == load_text()


@pytest.mark.parametrize(
    ("original", "replacement", "message"),
    [
        ("1000000", "1.000.000", "rounds = '1.000.000' is ambiguous"),
        ("1000000", "1.5", "rounds = '1.5' is not an integer"),
        ("1000000", "1e12", "rounds: Expected `int` <= 1000000000"),
        ("1000000", "true", "rounds: Expected `int`, got `bool`"),
        ("0.5", "0,5", "data.alpha = '0,5': expected a decimal with a point"),
        ("rounds =", "ruonds =", "unknown key 'ruonds': did you mean 'rounds'"),
        ("target = 2", "Rounds = 5", "duplicate key rounds"),
        ('"A game"', "A game", r"not valid TOML.*line 1.*title = A game"),
        ('"script.txt"', '"missing.txt"', "cannot read .*missing.txt"),
        ('"script.txt"', '"script.txt"\nstrings = [4]', "either strings or a file"),
        ("[generator]", "[[generator]]", r"\[generator\] requires a kind"),
        ("target = 2", "x = " + "[" * 5000 + "]" * 5000, "nests more than"),
        ("target = 2", "x = " + "[" * 30 + "]" * 30, "x nests more than"),
        ("target = 2", "x." * 100_000 + "x = 1", "nests more than"),
        ("target = 2", "target = " + "9" * 5000, "number that is too long"),
    ],
    ids=lambda value: value[:20],
)
def test_invalid_scenario_error_names_key_and_cause(original, replacement, message, load_text):
    with pytest.raises(InputError, match=message):
        load_text(CANONICAL_TOML.replace(original, replacement))


@pytest.mark.parametrize(
    ("content", "message"),
    [(b"", "it is empty"), (CANONICAL_TOML.encode("utf-16"), "save it as UTF-8")],
    ids=["empty", "utf-16"],
)
def test_empty_or_non_utf8_file_is_rejected(content, message, load_text):
    with pytest.raises(InputError, match=message):
        load_text(content)


def test_oversized_file_is_rejected_with_bounded_memory(tmp_path):
    with (tmp_path / "huge.toml").open("wb") as file:
        file.truncate(100 * MAX_FILE_LENGTH)
    tracemalloc.start()
    with pytest.raises(InputError, match="more than 16,777,216 characters"):
        load_scenario(tmp_path / "huge.toml")
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak_bytes < 4 * MAX_FILE_LENGTH


def test_settings_override_any_key(load_text):
    changed = load_text(
        settings=["Rounds=1,000", "generator=KM", "Family.Twin=True", "data.omit=[4, 8]", "title=2027"]
    )
    assert (changed.rounds, changed.title, changed.data.omit) == (1000, "2027", (4, 8))
    assert (changed.generator, changed.family) == ({"kind": "km"}, {"kind": "multiples", "twin": True})
    assert make_scenario(changed) == changed
    with pytest.raises(InputError, match="ambiguous"):
        load_text(settings=["rounds=1.000"])


@pytest.mark.parametrize(
    ("setting", "expected"), [("title=1#2", "1#2"), ("title='a # b'", "a # b"), ("title = a b ", "a b")]
)
def test_setting_is_not_truncated_at_comment_sign(setting, expected, load_text):
    assert load_text(settings=[setting]).title == expected


def test_line_repair_preserves_no_break_space_inside_string(load_text):
    assert load_text(CANONICAL_TOML.replace(' "A game"', '\xa0"A\xa0game"')).title == "A\xa0game"


def test_error_after_too_many_repairs_quotes_the_unrepaired_line(load_text):
    bookmarks = "".join(f"[[bookmarks]]\nround = {n},000\n" for n in range(1, MAX_REPAIRED_LINES + 2))
    with pytest.raises(InputError, match=f"not valid TOML.*: round = {MAX_REPAIRED_LINES + 1},000$"):
        load_text(CANONICAL_TOML + bookmarks)


def test_only_integer_options_are_parsed_as_counts(load_text):
    settings = ["adversary=chain", "adversary.first=1e3", "adversary.ratio=10^2", "generator.boost=10^2"]
    loaded = load_text(settings=settings)
    assert repr(loaded.adversary) == repr({"kind": "chain", "first": 1000, "ratio": 100})
    assert loaded.generator["boost"] == "10^2"


def build_table_strategy(required, **optional):
    return st.fixed_dictionaries(required, optional=optional)


ROUNDS, STRINGS = st.integers(1, 10**9), st.lists(st.integers(1, 2**63 - 1) | st.just("2^70+1"), max_size=2)
ADVERSARIES = st.just("greedy") | build_table_strategy({"kind": st.just("person")}, strings=STRINGS)
TABLES = build_table_strategy(
    {
        "family": st.just("tails"),
        "adversary": ADVERSARIES,
        "generator": build_table_strategy(
            {"kind": st.just("My.py:Mine")}, blackbox=st.just("km"), topK=st.floats(0)
        ),
    },
    title=st.text(),
    budget=st.just("t^-0.25"),
    timeout=st.floats(1),
    open_at=ROUNDS,
    data=build_table_strategy({}, alpha=st.floats(0.1, 1), omit=STRINGS),
    forks=st.lists(build_table_strategy({"round": ROUNDS}, adversary=ADVERSARIES, seed=ROUNDS), max_size=2),
    bookmarks=st.lists(build_table_strategy({"round": ROUNDS}, note=st.text()), max_size=2),
)


@hypothesis_settings(derandomize=True, deadline=None, database=None, max_examples=60)
@given(TABLES)
def test_scenario_round_trips_through_json(table):
    scenario = make_scenario(table)
    assert make_scenario(json.loads(json.dumps(scenario.to_table()))) == scenario


def test_script_override_is_relative_to_working_directory(load_text, tmp_path, monkeypatch):
    (tmp_path / "working").mkdir()
    (tmp_path / "working/other.txt").write_text("12\n")
    monkeypatch.chdir(tmp_path / "working")
    assert load_text(settings=["adversary.file=other.txt"]).adversary == {"kind": "script", "strings": ["12"]}


def test_csv_script_requires_single_column(load_text, tmp_path):
    (tmp_path / "s.csv").write_text('"4",\n,\n8,\n"2000",\n')
    assert load_text(CANONICAL_TOML.replace("script.txt", "s.csv")) == load_text()
    (tmp_path / "s.csv").write_text("4\n100,200\n")
    with pytest.raises(InputError, match="line 2: expected one string per line, got 2"):
        load_text(CANONICAL_TOML.replace("script.txt", "s.csv"))


def test_plugin_option_names_preserve_case():
    table = {"family": "tails", "adversary": "ordered", "generator": {"Kind": "Mine.py:Mine", "topK": 1}}
    assert make_scenario(table, {"Generator.minP": 2}).generator == {
        "kind": "Mine.py:Mine",
        "topK": 1,
        "minP": 2,
    }


RANKS = np.arange(1, 50)


@pytest.mark.parametrize(
    ("expected", "forms"),
    [
        (RANKS**2, ["i^2", "i²", "i**2", "n^2", "I ^ 2", "i·i", "i i", "(i)(i)", "i^2.0", "ｉ＾２"]),
        (2 * RANKS, ["2i", "2 i", "2*i", "2×n", "2(i)", "i+i", "2e0i", "i/5e-1"]),
        (RANKS * (RANKS + 1) // 2, ["i(i+1)/2", "(i+1)i/2", "0.5i² + 0.5i"]),
        (
            np.floor(RANKS * np.log2(RANKS + 1)),
            ["i*log2(i+1)", "i log₂(i+1)", "i*ln(i+1)/ln(2)", "i^1 log2(i+1)"],
        ),
        (2 * RANKS + (-RANKS) % 2, ["sqrt(4*i^2) + (-i) % 2"]),
    ],
)
def test_deadline_notations_evaluate_equally(expected, forms):
    for form in forms:
        assert Deadline(form).evaluate_ranks(RANKS).tolist() == expected.tolist(), form


@pytest.mark.parametrize(
    ("formula", "cause"),
    [
        ("9^9^9^9", "too large"),
        ("i * 9**9**9**9", "too large"),
        ("i + 1/0", "undefined"),
        ("i^2/2i", "ambiguous"),
        ("2^2i", "ambiguous"),
        ("i^1,5", "comma is ambiguous"),
        ("i*n", "two variables"),
        ("i # ^2", "invalid character"),
        ("__import__('os')", "invalid character"),
        ("lg2(i)", "did you mean 'log2'"),
        ("i+" * 300 + "i", "at most 500 characters"),
        ("-" * 100 + "i", "nesting depth"),
        ("(" * 240 + "i" + ")" * 240, "invalid syntax"),
    ],
    ids=lambda value: value[:20],
)
def test_invalid_formula_error_names_key_and_cause(formula, cause):
    with pytest.raises(InputError, match=f"^deadline = .*{cause}"):
        Deadline(formula)


def generate_formula(rng, depth):
    if depth == 0 or rng.random() < 0.2:
        return rng.choice(["i", "i", "i", "0", "1", "2", "9", "0.5", "1e300", "1e-300", "99999999999"])
    a, b = generate_formula(rng, depth - 1), generate_formula(rng, depth - 1)
    expressions = [f"({a}{sign}{b})" for sign in "+-*/%^"] + [
        f"-{a}",
        f"{a}²",
        f"{a}{b}",
        f"min({a},{b})",
        f"max({a},{b})",
    ]
    return rng.choice(expressions + [f"{name}({a})" for name in ("log", "log2", "sqrt", "floor", "ceil")])


def mutate_text(text, rng, fragments):
    for _ in range(rng.randint(1, 3)):
        index = rng.randrange(len(text) + 1)
        text = text[:index] + rng.choice(fragments) + text[index + rng.choice([0, 0, 1, 4]) :]
    return text


@pytest.mark.filterwarnings("error")
def test_fuzzed_formulas_are_evaluated_or_rejected():
    rejected_count = 0
    for seed in range(FUZZ_CASE_COUNT):
        rng = random.Random(seed)
        text = generate_formula(rng, 4)
        if seed % 2:
            text = mutate_text(text, rng, [*"()^*,._ej²\0\\'\ud800", "", "if", "not ", "log", " or ", "0x"])
        try:
            formula = Formula(text, "i", "deadline")
            formula.match_power_law()
            assert not np.isnan(formula.evaluate_floor([1, 2, 4, 1000, 10**9])).any()
        except InputError as error:
            assert str(error).startswith("deadline = ")
            rejected_count += 1
    assert FUZZ_CASE_COUNT / 10 < rejected_count < 0.9 * FUZZ_CASE_COUNT


FUZZ_VALUES = [
    "0",
    "-1",
    "2",
    "1e99",
    "nan",
    "inf",
    "true",
    '""',
    '"x"',
    '"\\u0000"',
    '"km"',
    '"a:b"',
    '"\\u0000.py:X"',
]
FUZZ_VALUES += [
    "[]",
    "[1]",
    "[[]]",
    "[{}]",
    "{}",
    "{kind=1}",
    '{kind="sbg"}',
    "2027-01-01",
    "9" * 30,
    '"2^99999999"',
]
FUZZ_KEYS = [
    "title",
    "rounds",
    "seed",
    "deadline",
    "budget",
    "target",
    "timeout",
    "folder",
    "forks",
    "bookmarks",
    "data",
]
FUZZ_KEYS += [
    "family",
    "family.kind",
    "family.twin",
    "adversary",
    "adversary.file",
    "adversary.strings",
    "generator",
]
FUZZ_KEYS += [
    "generator.blackbox",
    "generator.blackbox.kind",
    "generator.boost",
    "data.omit",
    "data.insert",
    "",
    ".",
]


@pytest.mark.filterwarnings("error")
def test_fuzzed_scenarios_are_loaded_or_rejected(load_text):
    rejected_count, lines = 0, CANONICAL_TOML.split("\n")
    for seed in range(FUZZ_CASE_COUNT):
        rng, text, settings = random.Random(seed), CANONICAL_TOML, []
        if seed % 3 == 0:
            text = mutate_text(text, rng, [*"[]{}=\"'.,#\n\0²-9", "", "[[", "kind"])
        elif seed % 3 == 1:
            line = rng.choice([line for line in lines if " = " in line])
            text = text.replace(line, f"{line.split(' = ')[0]} = {rng.choice(FUZZ_VALUES)}")
        else:
            settings = [
                f"{rng.choice(FUZZ_KEYS)}={rng.choice([*FUZZ_VALUES, chr(0xDCFF)])}"
                for _ in range(rng.randint(1, 2))
            ]
        try:
            Game(load_text(text, settings=settings))
        except InputError:
            rejected_count += 1
    assert FUZZ_CASE_COUNT / 2 < rejected_count < FUZZ_CASE_COUNT
