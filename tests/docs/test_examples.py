"""Runs the code and the commands of docs/tutorial.md and docs/api.md, verbatim."""

import ast
import asyncio
import re
import shlex
from itertools import islice
from pathlib import Path

from support.scenario_factories import build_scenario, play_columns
from timelygen.engine import Move
from timelygen.engine.checks.case import run_check_case
from timelygen.engine.checks.suite import GAMES, build_check_suite
from timelygen.engine.counterexamples.search import DEFAULT_GAME_COUNT
from timelygen.replays import Trace
from timelygen.tui.cli.main import run_command_line

DOCS = Path(__file__).parents[2] / "docs"
CHECK_ARGUMENTS = ["--seconds", "600", "--timeout", "600"]


def execute_page(page, capfd):
    """Execute the code blocks of `page`, and return its text."""
    text, namespace = (DOCS / page).read_text(), {"__name__": "notebook"}
    for language, block in re.findall(r"```(python|console)\n(.*?)```", text, re.DOTALL):
        if language == "console":
            execute_console_block(block, capfd)
        elif file_header := re.match(r"# (\w+\.py)(?:, from (\w+) on)?\n", block):
            path = Path(file_header[1])
            prefix = path.read_text().partition(f"    def {file_header[2]}")[0] if file_header[2] else ""
            path.write_text(prefix + block)
        else:
            asyncio.run(eval(compile(block, page, "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT), namespace))
    return text


def execute_console_block(block, capfd):
    command, *expected = block.splitlines()
    arguments = shlex.split(command.removeprefix("$ timelygen "))
    if arguments[0] == "play":  # It requires a terminal; the caller inspects the trace instead.
        return
    capfd.readouterr()
    check_arguments = CHECK_ARGUMENTS if arguments[0] == "check" else []
    assert run_command_line(arguments + check_arguments) == ("FAIL" in block)
    assert "\n".join(expected) in capfd.readouterr().out


def test_documented_game_counts_are_current():
    assert f" {len(GAMES)} fixed games" in (DOCS / "tutorial.md").read_text()
    text = (DOCS / "check.md").read_text()
    assert f" {len(GAMES)} games" in text and f" {DEFAULT_GAME_COUNT} random games" in text


def test_tutorial_examples_produce_the_documented_output(capfd):
    text = execute_page("tutorial.md", capfd)
    path, t = re.search(r"\$ timelygen play (\S+) --at (\d+)", text).groups()
    expected_rows = re.findall(r"\| (\d+) \| (\d+) \| .* \| (\d+) \| (\w+) \|", text)
    with Trace(path) as trace:
        assert trace.scenario.open_at == int(t)
        rows = [(str(r.round), str(r.revealed), str(r.output), r.verdict) for r in islice(trace, 3)]
        assert rows == expected_rows


def test_api_examples_produce_the_documented_output(capfd):
    execute_page("api.md", capfd)
    with Trace("sparse-hallucination.tgtrace") as trace:
        assert trace.header.generator == "RoundRobin(Eager)"
        assert "delta" in trace.get_chunk_at(100).annotations["generator"].get_state(100)
    assert set(play_columns(build_scenario(generator="variant.py:RoundRobin", rounds=2000))["move"]) == set(
        Move
    )
    games = build_check_suite("variant.py:RoundRobin", names=["multiples-decoy", "blocks-identity"])
    outcomes = [run_check_case(game, 600).outcome for game in games.values()]
    assert outcomes == ["pass", "unjudged"]
