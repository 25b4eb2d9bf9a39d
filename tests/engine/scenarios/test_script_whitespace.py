"""Whitespace in a word is significant exactly when it is a letter of the family's alphabet."""

from itertools import count, product

import pytest

from support.scenario_factories import build_scenario, play_columns
from timelygen.engine import Family, Game, InputError, Language, fork, make_scenario
from timelygen.engine.scenarios.overrides import parse_settings


class AllWords(Language):
    name = "all words"

    def __init__(self, alphabet):
        self.letters = alphabet

    def __contains__(self, word):
        return True

    def __iter__(self):
        return ("".join(letters) for length in count() for letters in product(self.letters, repeat=length))

    def is_subset(self, other):
        return True


class AllWordsFamily(Family):
    size = 1

    def __init__(self, alphabet):
        self.alphabet = alphabet

    def language(self, position):
        return AllWords(self.alphabet)


@pytest.fixture(
    params=[{"kind": "regex", "languages": ["(?s).*"]}, {"kind": AllWordsFamily}], ids=["regex", "plug-in"]
)
def family_spec(request):
    return request.param


@pytest.mark.parametrize(
    ("alphabet", "suffix", "content", "expected"),
    [
        ("a ", "txt", "a \n a\n \n\nε\n", ["a ", " a", " ", ""]),
        ("a ", "txt", "\ufeff\ta \t\r\n\t\r\n a\xa0\r\n", ["a ", " a"]),
        ("a\t", "txt", " a\t \n  \n\t\n", ["a\t", "\t"]),
        ("a\xa0", "txt", "\xa0a \n", ["\xa0a"]),
        ("ab", "txt", " b \n \t\n\n ε \nab", ["b", "", "ab"]),
        ("a ", "csv", 'a ,\n,\n" a",\n" "\n', ["a ", " a", " "]),
        ("a\n\r", "csv", '"a\na"\r\n"a\r"\r\n', ["a\na", "a\r"]),
        ("ab", "csv", ' b , \n , \n"ab "\n', ["b", "ab"]),
    ],
)
def test_script_file_strips_only_non_letters(alphabet, suffix, content, expected, family_spec, tmp_path):
    path = tmp_path / f"script.{suffix}"
    path.write_bytes(content.encode())
    family, script = family_spec | {"alphabet": alphabet}, {"kind": "script", "file": path}
    assert play_columns(build_scenario(family, script, rounds=len(expected)))["revealed"] == expected
    forked = fork(build_scenario(family, rounds=len(expected)), 1, adversary=script)
    assert play_columns(forked)["revealed"] == expected


def test_settings_preserve_spaces_in_words(family_spec):
    settings = [
        "family.alphabet=a ",
        "adversary={kind='script', strings=['a ']}",
        "data.omit=[' ']",
        "data.insert=[{round=2, string=' a'}]",
    ]
    game = make_scenario(build_scenario(family_spec, rounds=6), parse_settings(settings))
    assert play_columns(game)["revealed"] == ["a ", " a", "", "a", "aa", "  "]


@pytest.mark.parametrize(
    ("setting", "expected"),
    [("family.alphabet= a", " a"), ("family.alphabet = ab", "ab"), ("family.alphabet = 'a ' ", "a ")],
)
def test_alphabet_setting_preserves_significant_spaces(setting, expected):
    assert parse_settings([setting]) == {"family.alphabet": expected}


def test_blank_string_is_not_read_as_empty_word(family_spec):
    with pytest.raises(InputError, match=r"data\.omit: ' '"):
        Game(build_scenario(family_spec | {"alphabet": "ab"}, data={"omit": [" "]}))
