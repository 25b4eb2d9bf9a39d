"""The family `sets` against Python's sets, and the preference orders of plug-ins."""

import re
from contextlib import suppress
from itertools import count, islice, product
from random import Random

import numpy as np
import pytest

from support.scenario_factories import build_scenario, play_chunks, play_columns, record_trace
from timelygen.engine import Family, Game, Generator, InputError, Language
from timelygen.engine.families import CodedFamily, CodedLanguage, FamilyError
from timelygen.engine.families.plugin import PluginFamily
from timelygen.engine.families.samples import Sample
from timelygen.engine.families.sets.bounds import evaluate_bounds
from timelygen.engine.families.sets.family import SetFamily
from timelygen.engine.families.sets.language import SetLanguage, SetSample
from timelygen.engine.families.sets.parser import parse_expression

UNIVERSES = {"naturals": list(range(1, 201)), "integers": sorted(range(-200, 201), key=lambda x: (abs(x), x))}


def draw_expression(rng, universe, depth):
    """Return an expression and its members, which are exact within the numbers of `universe`."""
    if depth:
        operands = [draw_expression(rng, universe, rng.randrange(depth)) for _ in range(3)]
        template = "({}) " + rng.choice("||&-") + " ({}) " + rng.choice("||&-") + " ({})"
        members = eval(template.format(*"abc"), dict(zip("abc", (s for _, s in operands), strict=True)))
        return template.format(*(text for text, _ in operands)), members
    a, b, step = rng.randint(-20, 20), rng.randint(-20, 20), rng.choice([-3, -2, 0, 1, 2, 3, 4, 5, 6])
    forms = {
        f"{step}k{a:+}": (step * k + a for k in range(300)),
        f"{a}{step:+}k": (step * k + a for k in range(300)),
        f"{step}N{a:+}": (step * k + a for k in range(1, 300)),
        f"{{{a}..{b}, {step}}}": [*range(a, b + 1), step],
        f"{{{a}.., {b}}}": [*range(a, 300), b],
        f"{{..{a}}}": range(-300, a + 1),
    }
    if universe == "integers":
        forms[f"{step}Z{a:+}"] = (step * k + a for k in range(-300, 300))
    text = rng.choice(list(forms))
    return text, set(forms[text]) & set(UNIVERSES[universe])


@pytest.mark.parametrize(("universe", "seed"), list(product(UNIVERSES, range(8))))
def test_operations_match_brute_force(universe, seed):
    rng, numbers, members_by_text = Random(seed), UNIVERSES[universe], {}
    while len(members_by_text) < 10:
        text, members = draw_expression(rng, universe, rng.randrange(3))
        if all(abs(x) < 50 for x in members):
            with pytest.raises(InputError, match="is finite"):
                SetFamily([text], universe=universe)
        elif members in members_by_text.values():
            with pytest.raises(InputError, match="the same language"):
                SetFamily([*members_by_text, text], universe=universe)
        else:
            members_by_text[text] = members
    family = SetFamily(list(members_by_text), universe=universe)
    pairs = list(zip(family, members_by_text.values(), strict=True))
    for language, members in pairs:
        ordered = [x for x in numbers if x in members]
        ranks = [ordered.index(x) + 1 if x in members else 0 for x in numbers]
        assert list(islice(language, len(ordered))) == ordered
        assert [language.rank(x) for x in numbers] == ranks
        assert language.get_ranks(np.array(list(map(family.codec.encode, numbers)))).tolist() == ranks
        assert family.find_language(language.name) is language
        sample, revealed = family.create_sample(), set()
        for reveals in (ordered[:12], ordered[20:], rng.sample(numbers, 1)):
            sample.add_codes(list(map(family.codec.encode, reveals)))
            revealed.update(reveals)
            assert [sample.is_consistent(a.position) for a, _ in pairs] == [revealed <= s for _, s in pairs]
    for (left, a), (right, b) in product(pairs, pairs):
        assert left.is_subset(right) == (a <= b)
        if (common := left.intersection(right)) is None:
            assert all(abs(x) < 50 for x in a & b)
        else:
            assert set(islice(common, len(a & b))) == a & b


@pytest.mark.parametrize(
    ("text", "name", "prefix"),
    [
        ("N - {n}", "ℕ − {3}", [1, 2, 4]),
        ("2k - 4k", "2ℕ − 4ℕ", [2, 6, 10]),
        ("k - 1+3k", "ℕ − (3k+1)", [2, 3, 5]),
        ("3k-1 - 2k", "(3k-1) − 2ℕ", [5, 11, 17]),
        ("nk+(n-1) ∪ {1}", "3k+2 ∪ {1}", [1, 2, 5]),
        ("{(3^(n+30))..}", f"{{{3**33}..}}", [3**33, 3**33 + 1]),
        ("(10^18)k", f"{10**18}ℕ", [10**18, 2 * 10**18, 3 * 10**18]),
    ],
)
def test_template_names_and_members(text, name, prefix):
    language = SetFamily(language=text)[3]
    assert (language.name, list(islice(language, len(prefix)))) == (name, prefix)
    assert language.rank(prefix[-1]) == len(prefix)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("2k |", "at character 5: expected a set"),
        ("N - 1", "at character 6: expected k, N or Z"),
        ("{n..}", "at character 2: n is defined only"),
        ("3Z", "at character 2: Z requires"),
        ("(2k", "at character 1: '(' has no matching"),
        ("(" * 30 + "N" + ")" * 30, "nest more than 24"),
        ("{" + "1," * 500 + "1..}", "at most 500 items"),
        ("N - 999983k", "the limit is 4,096"),
        ("9999999967k & 9999999943k", "the limit is 10^18"),
        ("(9^99)k", "the limit of 10^18"),
    ],
)
def test_invalid_expression_names_the_cause(text, message):
    with pytest.raises(InputError, match=re.escape(message)):
        SetFamily([text])


def test_fuzzed_expression_is_refused_or_equals_its_name():
    rng, accepted_count = Random(0), 0
    tokens = [*"kkNZn(){},|&--+*^/0123 ²#$:", "..", "2k", "{1..}", "(n-2)", "(1/(n-1))", "log", "9" * 18]
    for _ in range(6000):
        family, text = None, "".join(rng.choices(tokens, k=rng.randint(1, 6)))
        with suppress(InputError):
            family = SetFamily(language=text, universe=rng.choice(list(UNIVERSES)))
        if family is not None:
            accepted_count += 1
            assert SetFamily([family[1].name], universe=family.universe)[1].members.is_equal(
                family[1].members
            )
    assert accepted_count > 100


def test_limit_at_a_later_n_ends_the_run():
    play_chunks(
        game := Game(build_scenario({"kind": "sets", "language": "N - {(2^n)}"}, "repeating", "intersection"))
    )
    assert game.ending.kind == "limit"
    assert "n = 60" in game.ending.message


@pytest.mark.parametrize("generator", ["km", "accurate", "patient", "patient-partial", "gcg"])
@pytest.mark.parametrize(
    "template", ["{(-n)..n} | N", "Z - {(2n+1)..}", "{(-2n)..} | 3Z", "Z - {n}", "{(n%7)..}", "2Z - {..n}"]
)
def test_sample_and_cursor_shortcuts_change_no_move(generator, template, monkeypatch):
    family = {"kind": "sets", "universe": "integers", "languages": ["Z", "{..9} | 2Z"], "language": template}
    scenarios = [
        build_scenario(family, {"kind": "shuffled", "window": 4}, generator, target=target, rounds=50)
        for target in (1, 12)
    ]
    actual = list(map(play_columns, scenarios))
    monkeypatch.setattr(SetFamily, "create_sample", CodedFamily.create_sample)
    monkeypatch.setattr(SetLanguage, "iter_runs", CodedLanguage.iter_runs)
    assert actual == list(map(play_columns, scenarios))


def draw_template(rng, universe, depth):
    if depth:
        left, right = (draw_template(rng, universe, rng.randrange(depth)) for _ in range(2))
        return f"({left}) {rng.choice('|&-')} ({right})"
    a, b = rng.choices(["2", "3", "n", "(2n)", "(n-4)", "(9-n)", "(n%3+1)", "(sqrt(n))"], k=2)
    forms = [f"{a}k+{b}", f"-{a}k-{b}", f"{a}N", f"{{{a}}}", f"{{{a}..{b}}}", f"{{{a}..}}", f"{{..-{a}}}"]
    return rng.choice(forms + [f"{a}Z+{b}"] * (universe == "integers"))


@pytest.mark.parametrize("universe", UNIVERSES)
def test_bounds_enclose_every_later_language(universe):
    rng, is_signed, tight_count = Random(0), universe == "integers", 0
    for _ in range(300):
        text, n = draw_template(rng, universe, rng.randrange(3)), rng.randint(1, 6)
        expression = parse_expression(text, True, is_signed)
        lower, upper, *values = (
            set(filter(members.contains_number, range(60)))
            for members in (
                *evaluate_bounds(expression, n, is_signed),
                *(expression.evaluate_set(m, is_signed)[0] for m in range(n, n + 12)),
            )
        )
        assert all(lower <= value <= upper for value in values), (text, n)
        tight_count += len(upper - lower) < 50
    assert tight_count > 100


@pytest.mark.parametrize("is_twin", [False, True])
@pytest.mark.parametrize(
    ("template", "generator"),
    [
        *product(
            ["2k & {(2n)..}", "nk", "nk+1", "{n} | 2k", "{n..(2n)} | 3k"], ["km", "patient", "intersection"]
        ),
        ("2k+1 | {..(8n^3)}", "km"),
    ],
)
def test_scan_stops_at_the_bounds_and_changes_no_move(template, generator, is_twin, monkeypatch):
    family = {"kind": "sets", "languages": ["N", "2k"], "language": template, "twin": is_twin}
    adversary, positions, get_language = {"kind": "shuffled", "window": 4}, [], SetFamily.language
    target = 41 if "n^3" not in template else 2 + is_twin
    scenario = build_scenario(family, adversary, generator, target=target, rounds=400)
    monkeypatch.setattr(SetFamily, "language", lambda self, n: positions.append(n) or get_language(self, n))
    actual, max_position = play_columns(scenario), max(positions)
    monkeypatch.setattr(SetSample, "may_narrow", Sample.may_narrow)
    assert actual == play_columns(scenario)
    assert max_position < 150


@pytest.mark.parametrize("template", ["{1..n} | 2k", "{n..}", "N - {n}", "{(n%9)..} - 3k"])
def test_proxy_prefix_has_no_greater_ranks(template):
    language = SetFamily(language=template)[100]
    proxy, length = language.get_proxy_prefix(200)
    assert length > 90
    assert all(rank <= language.rank(x) <= 200 for rank, x in enumerate(islice(proxy, length), 1))


class Swapped(Language):
    """Defines no `is_subset`."""

    def __contains__(self, number):
        return number % 3 > 0

    def __iter__(self):
        return filter(self.__contains__, (index ^ 3 for index in count()))


class SwappedFamily(Family):
    def language(self, position):
        return Swapped()

    def index_to_string(self, index):
        return index ^ 3

    string_to_index = index_to_string


class FirstUnused(Generator):
    def step(self, turn):
        return turn.first_unused(turn.family[1])


def test_plugin_order_determines_ranks_and_the_trace_stores_strings(tmp_path):
    scenario = build_scenario({"kind": SwappedFamily}, generator={"kind": FirstUnused}, rounds=4)
    assert play_columns(scenario)["revealed_rank"] == [1, 2, 3, 4]
    with record_trace(scenario, tmp_path / "t") as trace:
        assert trace.strings("revealed") == [2, 1, 7, 5]


@pytest.mark.parametrize(
    ("index_to_string", "string_to_index", "message"),
    [
        (
            lambda i: i // 2,
            lambda x: 2 * x,
            "index_to_string(1) returned 0, but string_to_index(0) returned 0",
        ),
        (
            lambda i: 2 * i,
            lambda x: x // 2,
            "string_to_index(1) returned 0, but index_to_string(0) returned 0",
        ),
        (lambda i: -i, abs, "-1 is not a string of this game"),
        (lambda i: i, lambda x: x, "yields 1 after 2; expected strictly ascending order of string_to_index"),
    ],
)
def test_contradictory_order_has_a_witness(index_to_string, string_to_index, message):
    family = SwappedFamily()
    family.index_to_string, family.string_to_index = index_to_string, string_to_index
    with pytest.raises(FamilyError, match=re.escape(message)):
        PluginFamily(family)[1].get_code(5)


class Negatives(Language):
    def __contains__(self, number):
        return number < 0

    def __iter__(self):
        return count(-1, -1)


class SignedFamily(Family):
    universe = "integers"

    def language(self, position):
        return Negatives()


def test_plugins_receive_signed_strings():
    columns = play_columns(build_scenario({"kind": SignedFamily}, generator={"kind": FirstUnused}, rounds=3))
    assert (columns["revealed"], columns["output"], columns["rank"]) == (
        [-1, -2, -3],
        [-2, -3, -4],
        [2, 3, 4],
    )


def test_finite_language_at_a_later_n_ends_the_run():
    play_chunks(game := Game(build_scenario({"kind": "sets", "language": "(max(0, 20-n))k+1"}, target=19)))
    assert (game.ending.kind, game.ending.round) == ("fault", 20)
    assert "(n = 20): 0k+1 is finite" in game.ending.message
