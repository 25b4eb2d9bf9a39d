import asyncio
import json
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from random import Random

import msgspec
import pytest

from support.random_scenarios import draw_scenario
from support.reference.rules import Rules
from support.replay_plugins import MULTIPLES_SOURCE
from support.scenario_factories import build_scenario, record_trace
from timelygen.engine import Game, InputError
from timelygen.replays import Trace, TraceError, record, rescore
from timelygen.replays.format import encoding
from timelygen.replays.queries.languages.causes import explain_hallucination
from timelygen.replays.queries.languages.table import LanguageTable
from timelygen.replays.recording import family_facts
from timelygen.tui.cli.main import run_command_line

PLUGIN_SOURCE = (
    MULTIPLES_SOURCE
    + """
class Multiples(Family):
    least = 1
    def __init__(self, statement="pass"):
        self.statement = statement
    def language(self, position):
        if position == 20:
            exec(self.statement)
        return Multiple(position, "M")

class Fixed(Generator):
    def __init__(self, position):
        self.position = position
    def step(self, turn):
        return turn.first_unused(turn.family[self.position]) if self.position else 10**6 * turn.round + 1
"""
)
RELATIONS = {(1, 1): "equal", (0, 1): "superset", (1, 0): "subset", (0, 0): "other"}


@pytest.fixture
def plugin(tmp_path):
    (path := tmp_path / "table_plugin.py").write_text(PLUGIN_SOURCE)
    return path


def assert_matches_brute_force(table, scenario, rng, position_count=20):
    rules = Rules(scenario)
    family, rounds = rules.family, list(table.trace)
    languages = [family.get_language(n) for n in range(1, min(family.size, position_count) + 1)]
    noise_rounds = {*rules.inserts, *rules.noise_rounds}
    reveals = [family.parse_value(row.revealed) for row in rounds]
    for t in rng.sample(range(1, len(rounds) + 1), 3):
        view, chain, viable_positions, uses = table.get_view(t), [], [], {}
        for row in rounds[:t]:
            uses.setdefault(str(row.revealed), "revealed")
            uses.setdefault(str(row.output), "output")
        rows = view.get_rows(range(1, position_count + 1))
        for position, (language, row) in enumerate(zip(languages, rows, strict=True), 1):
            miss_rounds = [s for s, string in enumerate(reveals[:t], 1) if string not in language]
            miss_count = len({reveals[s - 1] for s in miss_rounds})
            assert row.consistent == (not miss_rounds)
            assert row.refuted_round == min(miss_rounds, default=None)
            assert row.refuted_by == (str(rounds[miss_rounds[0] - 1].revealed) if miss_rounds else None)
            assert row.misses == (miss_count if noise_rounds else None)
            common = language.intersect(rules.K)
            assert row.relation == RELATIONS[common == language, common == rules.K]
            is_link = not miss_rounds and (
                not chain or chain[-1] != language == language.intersect(chain[-1])
            )
            chain += [language] * is_link
            assert row.critical == (None if noise_rounds else is_link)
            assert row.played == (rounds[t - 1].source == position)
            assert row.contains_revealed == (reveals[t - 1] in language)
            assert row.contains_output == (family.parse_value(rounds[t - 1].output) in language)
            assert view.get_grid_cells(position)[:16] == [
                uses.get(label, "unused")
                if family.parse_value(label if isinstance(reveals[0], str) else int(label)) in language
                else None
                for label in table.grid.labels[:16]
            ]
            viable_positions += [position] * (miss_count <= sum(s <= t for s in noise_rounds))
        assert view.find_consistent(1, 99, position_count).positions == viable_positions
        expected_strings = [str(family.to_value(string)) for string in islice(languages[1], 8)]
        assert view.get_details(2).first_strings == expected_strings
        assert view.is_complete


@pytest.mark.parametrize("seed", range(40))
def test_table_matches_brute_force(seed, tmp_path):
    scenario = draw_scenario(seed, 90)
    with record_trace(scenario, tmp_path / "t", chunk_rounds=13) as trace:
        assert_matches_brute_force(LanguageTable(trace), scenario, Random(seed))


@pytest.mark.parametrize("allow_code", [False, True])
@pytest.mark.parametrize("is_twin", [False, True])
@pytest.mark.parametrize("data", [{}, {"alpha": 0.5}, {"insert": [{"round": 4, "string": 7}]}])
def test_plugin_family_matches_brute_force(allow_code, is_twin, data, plugin, tmp_path):
    def build_game(kind):
        return build_scenario({"kind": kind, "twin": is_twin}, "shuffled", target=6, data=data, rounds=80)

    with record_trace(build_game(f"{plugin}:Multiples"), tmp_path / "t", chunk_rounds=30) as trace:
        if not allow_code:
            plugin.unlink()
        assert_matches_brute_force(
            LanguageTable(trace, allow_code=allow_code), build_game("multiples"), Random(1)
        )
        (row,) = LanguageTable(trace, allow_code=allow_code).get_view(80).get_rows([500])
        assert row.consistent is (False if allow_code else None)


def test_rescored_target_can_be_refuted(tmp_path):
    scenario = build_scenario("blocks", "chain", rounds=90)
    with (
        record_trace(scenario, tmp_path / "t") as trace,
        rescore(trace, tmp_path / "r", target=2) as rescored,
    ):
        assert_matches_brute_force(LanguageTable(rescored), scenario.replace(target=2), Random(0))
        assert LanguageTable(rescored).get_view(90).get_rows([2])[0].refuted_round == rescored.strayed == 17


@pytest.mark.parametrize("statement", ["1 / 0", "time.sleep(99)", "os._exit(3)", "os.write(1, b'text')"])
def test_failing_language_does_not_affect_the_run(statement, plugin, tmp_path, monkeypatch, capfd):
    monkeypatch.setattr(family_facts, "TIMEOUT_SECONDS", 1)
    family = {"kind": f"{plugin}:Multiples", "statement": statement}
    scenario = build_scenario(family, generator={"kind": f"{plugin}:Fixed", "position": 2}, target=2)
    with record_trace(scenario, tmp_path / "t") as trace:
        third, twentieth = LanguageTable(trace).get_view(9).get_rows([3, 20])
        assert (trace.complete, third.refuted_round, capfd.readouterr().out) == (True, 1, "")
        assert (twentieth.consistent is None) == ("write" not in statement)
        if statement == "1 / 0":
            with pytest.raises(InputError, match="position 20: ZeroDivisionError"):
                LanguageTable(trace, allow_code=True).get_view(9).get_rows([20])


@pytest.mark.parametrize("fields", [{"grid": b""}, {"miss_rounds": [5]}, {"scanned_round": 101}, {"name": 1}])
def test_malformed_record_is_rejected(fields, tmp_path, plugin):
    with record_trace(build_scenario(f"{plugin}:Multiples"), tmp_path / "t") as trace:
        family = {"size": None, "languages": [{"position": 1, "name": "L", "grid": bytes(8)} | fields]}
        trace.index.languages = encoding.compress_frame(msgspec.msgpack.encode(family))
        with pytest.raises(TraceError, match=r"damaged.*index\.languages"):
            LanguageTable(trace)


@pytest.mark.parametrize(
    ("family", "target", "position", "kind", "expected_text"),
    [
        ("markers", "L^1", 3, "wider", "L^2 contains L^1"),
        ("multiples", 3, 2, "refuted", "2ℕ, which the reveal 3 refuted in round 1"),
        ("punctured", 9, 500, "overlapping", "no reveal has refuted yet"),
        ("multiples", 2, 0, "unknown", "no source language"),
    ],
)
def test_hallucination_cause(family, target, position, kind, expected_text, plugin, tmp_path):
    generator = {"kind": f"{plugin}:Fixed", "position": position}
    with record_trace(build_scenario(family, generator=generator, target=target), tmp_path / "t") as trace:
        t = next(row.round for row in trace if row.verdict == "hallucination")
        cause = explain_hallucination(LanguageTable(trace).get_view(t))
        assert cause.kind == kind
        assert expected_text in cause.sentence
        hidden_view = LanguageTable(trace, hide_target=True).get_view(t)
        assert explain_hallucination(hidden_view) is None
        assert {row.relation for row in hidden_view.get_rows(range(1, 9))} == {None}


def test_staged_run_needs_few_chunks(tmp_path, monkeypatch):
    scenario = build_scenario({"kind": "blocks", "twin": True}, "chain", "sbg", rounds=3000)
    with record_trace(scenario, tmp_path / "t", chunk_rounds=50) as trace:
        loaded_indices, load_chunk = set(), trace.load_chunk
        monkeypatch.setattr(trace, "load_chunk", lambda index: loaded_indices.add(index) or load_chunk(index))
        table = LanguageTable(trace)
        rows = table.get_view(3000).get_rows([3, 5, 7])
        assert [row.refuted_round for row in rows] == [17, 513, None]
        assert len(loaded_indices) <= 4
        t = next(row.round for row in trace if (row.move, row.verdict) == ("speculation", "hallucination"))
        assert explain_hallucination(table.get_view(t)).kind == "speculation"


def test_incomplete_scan_is_unknown_and_resumes_in_threads(tmp_path):
    def cancel_scan(t):
        if t > 200:
            raise TimeoutError

    with record_trace(build_scenario("punctured", rounds=900), tmp_path / "t", chunk_rounds=50) as trace:
        table = LanguageTable(trace)
        with pytest.raises(TimeoutError):
            table.get_view(900, progress=cancel_scan).get_rows([101, 801])
        view = table.get_view(900, wait=False, scan_seconds=0)
        assert [row.consistent for row in view.get_rows([1, 101, 801])] == [True, False, None]
        assert not view.is_complete
        with ThreadPoolExecutor(3) as pool:
            results = pool.map(lambda _: table.get_view(900).get_rows([801, 802]), range(3))
            assert [[row.refuted_round for row in rows] for rows in results] == [[800, 801]] * 3


def test_table_follows_a_growing_trace(tmp_path):
    tables, statuses = [], []

    def read_status(totals):
        tables[:] = tables or [LanguageTable(Trace(tmp_path / "t"))]
        tables[0].trace.load_new_records()
        statuses.append([row.consistent for row in tables[0].get_view(totals["round"]).get_rows([1, 61])])

    game = Game(build_scenario("punctured"), chunk_rounds=25)
    asyncio.run(record(game, tmp_path / "t", progress=read_status)).close()
    tables[0].trace.close()
    assert statuses == [[True, True]] * 2 + [[True, False]] * 2


def test_info_views(tmp_path, capsys):
    record_trace(build_scenario(target=3), path := str(tmp_path / "t")).close()

    def run_info(*arguments):
        assert not run_command_line(["info", path, "--at", "5", "--view", *arguments])
        return capsys.readouterr().out

    languages = json.loads(run_info("languages", "--json"))["languages"]
    expected = {"position": 2, "name": "2ℕ", "consistent": False, "refuted_round": 1, "relation": "other"}
    assert (len(languages), languages[1] | expected) == (32, languages[1])
    assert "3ℕ: the multiples of 3." in run_info("languages")
    assert [row["round"] for row in json.loads(run_info("moves", "--json"))["moves"]] == [1, 2, 3, 4, 5]
    assert "ℕ ⊃ 3ℕ" in run_info("moves")
