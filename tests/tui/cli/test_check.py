"""`timelygen check`, and traces whose plug-in files have changed or been deleted."""

import json
from pathlib import Path

import pytest

from support.plugin_sources import EAGER_SOURCE, make_faulty_source, write_plugin
from support.scenario_factories import build_scenario, record_trace
from timelygen.engine import load_scenario
from timelygen.replays import Trace
from timelygen.replays.queries.diff import find_first_difference
from timelygen.tui.cli.main import run_command_line


def run_check(capfd, *arguments):
    exit_code = run_command_line(["check", *arguments, "--rounds", "1000", "--seconds", "600", "--json"])
    return exit_code, {game["game"]: game for game in json.loads(capfd.readouterr().out)["games"]}


def test_printed_algorithm_2_fails_and_is_saved(capfd):
    exit_code, games = run_check(capfd, "gcg-printed", "--game", "blocks-level", "--game", "tails-s")
    assert (exit_code, games["tails-shuffled"]["outcome"]) == (1, "pass")
    failure = games["blocks-level"]
    assert (failure["cause"], failure["round"]) == ("hallucination", 17)
    assert failure["mu"] < failure["peers"]["gcg"]
    with Trace(*failure["traces"]) as trace:
        assert trace.scenario.open_at == trace.bookmarks[0].round == 17
        assert trace.summary().hallucinations == failure["hallucinations"]
    assert run_command_line(["run", failure["scenario"], "-o", "again.tgtrace"]) == 0
    assert run_command_line(["verify", "again.tgtrace"]) == 0
    with Trace(*failure["traces"]) as trace, Trace("again.tgtrace") as rerun:
        assert rerun.rounds == trace.rounds and find_first_difference(trace, rerun) is None


def test_hash_order_dependence_fails_and_stdout_is_discarded(capfd, monkeypatch):
    monkeypatch.delenv("PYTHONHASHSEED", raising=False)
    source = """
        class Hashed(Generator):
            def __init__(self, after):
                self.after = after
            def step(self, turn):
                print("noise")
                shift = hash(str(turn.round)) % 2 * (turn.round > self.after)
                return turn.first_unused(turn.family[1000 + shift])
    """
    exit_code, games = run_check(
        capfd, write_plugin(".", source)("Hashed"), "--set", "after=100", "--game", "multiples-o"
    )
    (failure,) = games.values()
    assert (exit_code, failure["cause"]) == (1, "nondeterminism")
    with Trace(failure["traces"][0]) as left, Trace(failure["traces"][1]) as right:
        assert 100 < find_first_difference(left, right).round == left.scenario.open_at == failure["round"]
    assert load_scenario(failure["scenario"]).generator == {"kind": "mine.py:Hashed", "after": 100}


def test_infinite_loop_skips_remaining_games(capfd):
    kind = write_plugin(".", make_faulty_source("while True: pass"))("Wrong")
    exit_code, games = run_check(capfd, kind, "--timeout", "0.3", "-o", "failures")
    (failure,) = (game for game in games.values() if game["outcome"] != "skipped")
    assert exit_code == 1 and Path(failure["scenario"]).parent.name == "failures"
    with Trace(*failure["traces"]) as trace:
        assert (trace.rounds, trace.ending.where) == (4, "mine.py:9: while True: pass")


@pytest.mark.parametrize(
    "statement",
    [
        "sum(itertools.count())",
        "while True:\n                try: sum(x for x in itertools.count())"
        "\n                except BaseException: pass",
    ],
)
def test_uninterruptible_step_is_reported_as_a_hang(capfd, statement):
    kind = write_plugin(".", make_faulty_source(statement))("Wrong")
    exit_code, games = run_check(capfd, kind, "--timeout", "0.1", "--game", "tails-s")
    assert exit_code == 1 and "could not be interrupted" in games["tails-shuffled"]["reason"]


def test_counterexample_is_shrunk_kept_and_replayed_first(capfd):
    exit_code, games = run_check(capfd, "gcg-printed", "--game", "search", "--search-games", "64")
    (failure,) = games.values()
    assert (exit_code, failure["game"], failure["cause"]) == (1, "search", "hallucination")
    assert len(load_scenario(failure["scenario"]).family["languages"]) <= 3
    assert run_command_line(["run", failure["scenario"], "-o", "again.tgtrace"]) == 0
    with Trace(*failure["traces"]) as trace, Trace("again.tgtrace") as rerun:
        assert trace.scenario.open_at == failure["round"] and find_first_difference(trace, rerun) is None
        assert rerun.summary().hallucinations == failure["hallucinations"] > 100_000
    capfd.readouterr()
    _, games = run_check(capfd, "gcg-printed", "--game", "search", "--search-games", "1", "--seed", "1")
    assert "kept by an earlier check" in games["search"]["reason"]
    assert games["search"]["explanation"] == failure["explanation"]


def test_kept_counterexample_may_not_run_other_code(capfd):
    Path("check-km").mkdir()
    Path("other.py").write_text("open('imported', 'w').close()")
    Path("check-km/search.toml").write_text('family = "tails"\nadversary = "../other.py:A"\ngenerator = "km"')
    assert run_command_line(["check", "km", "--game", "search"]) == 2
    assert "may not name the plug-in" in capfd.readouterr().err and not Path("imported").exists()


def test_worker_exit_code_is_reported(capfd):
    exit_code, games = run_check(
        capfd, write_plugin(".", make_faulty_source("os._exit(9)"))("Wrong"), "--game", "tails-s"
    )
    assert exit_code == 1 and "exit code 9" in games["tails-shuffled"]["reason"]


def test_games_with_the_same_reason_are_each_named_with_their_trace(capfd):
    kind = write_plugin(".", make_faulty_source("1 / 0"))("Wrong")
    assert run_command_line(["check", kind, "--game", "tails", "--game", "partial"]) == 1
    heading, reason, *commands = capfd.readouterr().out.split("\n\n")[2].splitlines()
    names = ["tails-greedy", "tails-reversed", "tails-shuffled", "partial"]
    assert heading == f"FAIL {', '.join(names)}" and reason.startswith("  in each of these 4 games: round 5")
    assert commands == [f"  timelygen play check-Wrong/{name}.tgtrace" for name in names]


def test_plugin_chdir_does_not_move_saved_failures(capfd):
    Path("code").mkdir()
    kind = write_plugin("code", "os.chdir(os.path.dirname(__file__))", make_faulty_source("1 / 0"))("Wrong")
    _, games = run_check(capfd, kind, "--game", "tails-s", "-o", "failures")
    assert games["tails-shuffled"]["traces"] == ["failures/tails-shuffled.tgtrace"]
    assert Path("failures/tails-shuffled.tgtrace").exists() and not Path("code/failures").exists()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["missing.py:Mine", "--game", "tails"], "cannot read"),
        (["km", "--game", "tials"], "unknown game"),
        (["km", "--rounds", "5"], "--rounds 5"),
        (["km", "--search-games", "0"], "--search-games 0"),
        (["km", "--replay", "missing"], "cannot replay"),
        (["missing.py:Mine", "--game", "search"], "cannot read"),
        (["km", "--seconds", "0"], "positive"),
        (["km", "--set", "depth"], "KEY=VALUE"),
        (["km", "-o", ".."], "not an empty directory"),
    ],
)
def test_invalid_arguments_exit_with_2(capfd, arguments, message):
    assert run_command_line(["check", *arguments]) == 2
    assert message in capfd.readouterr().err and not list(Path().iterdir())


def test_reading_trace_does_not_import_plugin(tmp_path, capfd):
    kind = write_plugin(tmp_path, EAGER_SOURCE)("Eager")
    record_trace(build_scenario(generator={"kind": "sbg", "blackbox": kind}), "t.tgtrace").close()
    Path("mine.py").write_text("open('imported', 'w').close()")
    for command in (
        ["info"],
        ["info", "--target", "2"],
        ["export"],
        ["verify"],
        ["run", "--rounds", "200", "--resume"],
    ):
        run_command_line([*command, "t.tgtrace"])
        assert not Path("imported").exists()
    run_command_line(["verify", "t.tgtrace", "--allow-code"])
    assert Path("imported").exists()
    Path("mine.py").unlink()
    assert run_command_line(["info", "t.tgtrace"]) == 0
    with Trace("t.tgtrace") as trace:
        assert trace.get_chunk_at(50).annotations["blackbox"].get_note(50) == "language 1"
