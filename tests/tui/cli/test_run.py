"""`run`, `info`, `verify` and the default command, through the command-line interface."""

import asyncio
import json
import os
import shutil
from pathlib import Path

import pytest

from support.plugin_sources import EAGER_SOURCE, MULTIPLES_SOURCE, write_plugin
from support.scenario_factories import build_scenario
from support.trace_mutation import rewrite_trace
from support.viewer_driver import open_viewer, record_trace_file
from timelygen.replays import Trace
from timelygen.replays.files import lock_file
from timelygen.tui.cli.main import COMMANDS, run_command_line

SUMMARY_FIELDS = {
    *("rounds", "complete", "round", "settled", "timely", "prefix", "union", "hallucinations"),
    *("speculations", "mu", "mu_prefix", "mu_union", "mu_low", "mu_high", "hallucination_rate"),
    "stage_hallucination_rate",
}
SHORT_RUN = ["run", "sparse-hallucination", "--rounds", "200"]
PRINTER_SOURCE = """
import os, subprocess, sys
from timelygen.engine import Generator

print("at import")

class Printer(Generator):
    def __init__(self, failure_round=0):
        self.failure_round = failure_round

    def step(self, turn):
        if turn.round == 2:
            print("from a step")
            os.write(1, b"from the descriptor")
            subprocess.run(["echo", "from a child"])
        if turn.round == self.failure_round:
            raise ValueError("\\x1b[2Jinvalid state")
        return turn.first_unused(turn.family[1])
"""
SCENARIO_WITH_FILES = """
rounds = 3
family = "multiples"
adversary = { kind = "script", File = "script.txt" }
generator = { kind = "plugin.py:Weighted", weights = "weights.txt" }
forks = [{ round = 3, adversary = { kind = "script", file = "fork.txt" } }]
"""


@pytest.fixture
def run_cli(capfd):
    """Return a function that runs a command, asserts its exit `code`, and returns its output."""

    def run_command(*arguments, code=0):
        exit_code = run_command_line(list(arguments))
        stdout, stderr = capfd.readouterr()
        assert exit_code == code, stderr
        if code == 2 and arguments[0] != "verify":
            assert (stdout, stderr.count("\n")) == ("", 1)
        return json.loads(stdout) if "--json" in arguments else stdout + stderr

    return run_command


def test_flagship_pair_reproduces_density_and_hallucination_rates(run_cli):
    flagship, collapse = (
        run_cli("run", name, "--json") for name in ("sparse-hallucination", "mode-collapse")
    )
    assert flagship.keys() >= SUMMARY_FIELDS
    assert (flagship["rounds"], flagship["complete"], flagship["stage"]) == (500_000, True, 4)
    assert flagship["mu"] >= 0.85
    assert 0 < flagship["hallucination_rate"] < 0.04
    assert flagship["stage_hallucination_rate"] == pytest.approx(0.037, abs=0.002)
    assert collapse["mu"] <= 0.25
    assert collapse["hallucination_rate"] == 0
    assert Path(flagship["trace"]).stat().st_size < 0.3 * flagship["rounds"]


def test_default_command_prints_flagship_pair_without_terminal(run_cli):
    output = run_cli()
    assert output.count("500,000 of 500,000") == 2
    assert "sbg(patient) vs chain" in output
    assert list(Path().iterdir()) == []


def test_info_matches_run_summary_at_each_round(run_cli):
    long_summary, short_summary = (
        run_cli(*SHORT_RUN, "--json", "-o", "t"),
        run_cli(*SHORT_RUN[:2], "--rounds", "1e2", "--json"),
    )
    assert run_cli("info", "t", "--json") | {"trace": "t"} == long_summary
    intermediate_summary = run_cli("info", "t", "--at", "100", "--json")
    assert all(intermediate_summary[name] == short_summary[name] for name in SUMMARY_FIELDS - {"rounds"})
    assert run_cli("info", "t", "--at", "0", "--json")["mu"] is None
    assert "200 of 200" in run_cli("info", "t")
    assert "no round 201" in run_cli("info", "t", "--at", "201", code=2)


def test_info_rescores_with_target_and_deadline(run_cli):
    original = run_cli(*SHORT_RUN, "--json", "-o", "t")
    rescored = run_cli("info", "t", "--target", "2", "--deadline", "2i", "--json")
    assert rescored["hallucinations"] == 200 - original["hallucinations"]
    assert (rescored["settled"], rescored["strayed"]) == (100, 1)


def test_existing_output_requires_force(run_cli):
    Path("t").write_text("original")
    assert "--force" in run_cli(*SHORT_RUN, "-o", "t", code=2)
    run_cli(*SHORT_RUN, "-o", "t", "--force", "--set", "generator=nonsense", code=2)
    assert Path("t").read_text() == "original"
    assert run_cli(*SHORT_RUN, "-o", "t", "--force", "--json")["complete"]


def test_default_output_path_is_unused(run_cli):
    Path("sparse-hallucination-2.tgtrace").symlink_to("missing")
    names = [run_cli(*SHORT_RUN, "--json", "--force")["trace"] for _ in range(2)]
    assert names == ["sparse-hallucination.tgtrace", "sparse-hallucination-3.tgtrace"]


def test_settings_override_scenario_keys(run_cli):
    run_cli(*SHORT_RUN, "--set", "generator.kind=km", "--set", "deadline=3i", "--seed", "7", "-o", "t")
    with Trace("t") as trace:
        assert (trace.header.generator, trace.scenario.seed, trace.summary().settled) == ("km", 7, 66)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["run"], "expected SCENARIO"),
        (["run", "sparse-halucination"], "did you mean 'sparse-hallucination'"),
        (["run", "missing.toml"], "cannot read missing.toml"),
        (["run", "t.tgtrace"], "is a trace"),
        ([*SHORT_RUN, "--set", "round=5"], "did you mean 'rounds'"),
        ([*SHORT_RUN, "--set", "seed"], "KEY=VALUE"),
        ([*SHORT_RUN, "--set", "deadline=9^9^9^9"], "too large"),
        ([*SHORT_RUN, "--seed", "many"], "not an integer"),
        ([*SHORT_RUN, "--break-at", "201"], "from 1 to 200"),
        ([*SHORT_RUN, "-o", "."], "it is a directory"),
        ([*SHORT_RUN, "-o", "no/such/t"], "cannot write no/such/t"),
        ([*SHORT_RUN, "--resume", "t"], "cannot be combined with SCENARIO"),
        ([*SHORT_RUN, "--colour"], "--colour"),
        ([*SHORT_RUN, "--seed", "1", "--seed", "2"], "--seed: expected one value, got '1' and '2'"),
        ([*SHORT_RUN, "-o", "--force"], "expected one argument"),
        ([*SHORT_RUN, "--forc"], "unrecognized arguments '--forc'"),
        (["check", "km", "--seconds", "soon"], "--seconds"),
        (["play", "one.tgtrace", "--at", "5", "two.tgtrace"], "cannot read one.tgtrace"),
        (["info", "--allow-code", "--", "-odd.tgtrace"], "cannot read -odd.tgtrace"),
        (["rnu"], "did you mean 'run'"),
        (["info"], "TRACE"),
        (["info", "a", "b"], "info: unrecognized arguments 'b'"),
        (["info", "."], "it is a directory"),
        (["export", "missing"], "cannot read missing"),
        (["run", "--resume", __file__], "not a timelygen trace"),
    ],
)
def test_invalid_arguments_print_one_line_and_exit_with_2(arguments, message, run_cli):
    assert message in run_cli(*arguments, code=2)
    assert list(Path().iterdir()) == []


@pytest.mark.parametrize("name", COMMANDS)
def test_help_lists_command_and_prints_usage(name, run_cli):
    assert f"  {name} " in run_cli("--help")
    assert f"Usage: timelygen {name} " in run_cli(name, "--help")


def test_plugin_output_is_excluded_from_json(run_cli):
    Path("printer.py").write_text(PRINTER_SOURCE)
    assert run_cli(*SHORT_RUN, "--set", "generator=printer.py:Printer", "--json", "-o", "t")["complete"]
    Path("printer.py").write_text(PRINTER_SOURCE + "\n")
    assert run_cli("verify", "t", "--allow-code", "--json")["ok"]


def test_fault_exits_with_1_and_preserves_trace(run_cli):
    Path("printer.py").write_text(PRINTER_SOURCE)
    output = run_cli(
        *SHORT_RUN,
        "--set",
        "generator=printer.py:Printer",
        "--set",
        "generator.failure_round=9",
        "-o",
        "t",
        code=1,
    )
    for expected_text in (
        "at import",
        "from a step",
        "from the descriptor",
        "from a child",
        "round 9",
        "printer.py:17",
    ):
        assert expected_text in output
    assert "\x1b" not in output
    summary = run_cli("info", "t", "--json")
    assert (summary["rounds"], summary["complete"], summary["ending"]["kind"]) == (8, False, "fault")


def test_waiting_run_suggests_play_command(run_cli):
    Path("my game.toml").write_text('family = "tails"\nadversary = "person"\ngenerator = "km"\n')
    assert "timelygen play 'my game.toml'" in run_cli("run", "my game.toml")


def test_control_characters_in_title_are_escaped(run_cli):
    output = run_cli(*SHORT_RUN, "--set", "title=\x1b]0;x\x07[red]\x9b2J\u202e", "-o", "t")
    output += run_cli("info", "t")
    assert "[red]" in output
    assert not set(output) & set("\x1b\x07\x9b\u202e")


def test_resume_extends_trace_and_rejects_mutated_trace(run_cli):
    run_cli(*SHORT_RUN, "-o", "t")
    assert "is complete" in run_cli("run", "--resume", "t")
    with Trace("t") as trace:
        rewrite_trace(trace, Path("mutated"), 77, source=1, focus=1, proposal=1)
    assert "round 77" in run_cli("run", "--resume", "mutated", "--rounds", "400", code=1)
    assert "round 77" in run_cli("verify", "mutated", code=1)
    assert run_cli("verify", "mutated", "--json", code=1)["first_bad_round"] == 77
    resumed = run_cli("run", "--resume", "t", "--rounds", "400", "--json")
    assert resumed == run_cli(*SHORT_RUN[:2], "--rounds", "400", "--json", "-o", "t", "--force")


def test_corruption_exits_with_2_and_earlier_rounds_stay_readable(run_cli):
    run_cli(*SHORT_RUN[:2], "--rounds", "40,000", "-o", "t")
    with Trace("t") as trace:
        offset, last_valid_round = (
            int(trace.chunk_offsets[-1]) + 100,
            str(trace.get_boundary_totals("round")[-2]),
        )
    with Path("t").open("r+b") as file:
        os.pwrite(file.fileno(), b"junk", offset)
    os.truncate(shutil.copy("t", "unindexed"), Path("t").stat().st_size - 100)
    for name in ("t", "unindexed"):
        assert "damaged" in run_cli("info", name, code=2)
        assert "DAMAGED" in run_cli("verify", name, code=2)
        assert "damaged" in run_cli("export", name, "--from", last_valid_round, "-o", "rows.csv", code=2)
        assert run_cli("info", name, "--at", last_valid_round, "--json")["round"] == int(last_valid_round)
        assert f'"round":{last_valid_round}' in run_cli("export", name, "--at", last_valid_round)
    assert {path.name for path in Path().iterdir()} == {"t", "unindexed"}


@pytest.mark.parametrize("role", ["generator", "family"])
async def test_plugin_in_trace_is_imported_only_with_allow_code(role, run_cli):
    source_path = Path("plugin.py")
    get_kind = write_plugin(
        ".", EAGER_SOURCE, MULTIPLES_SOURCE, "\nopen('imported', 'w').close()\n", name=source_path.name
    )
    components = (
        {"generator": get_kind("Eager")} if role == "generator" else {"family": get_kind("Multiples")}
    )
    await record_trace_file(build_scenario(**components), "t")
    Path("imported").unlink()
    source_path.write_text(source_path.read_text() + "\n")  # An edit forces a reload.

    rescore_exit_code = 2 if role == "family" else 0
    for arguments, code in [
        ("info t", 0),
        ("info t --target 2", rescore_exit_code),
        ("export t", 0),
        ("export t -o t.svg", 0),
        ("export t -o t.png", 0),
        ("diff t t", 0),
        ("verify t", 0),
        ("run --resume t --rounds 200", 2),
    ]:
        await asyncio.to_thread(run_cli, *arguments.split(), code=code)
    async with open_viewer("t", at=5) as driver:
        for key in ("e", "w"):
            await driver.press_keys(key)
            assert driver.app.screen is not driver.replay_screen  # The dialog that asks for consent.
            await driver.press_keys("n")
        if role == "family":
            await driver.press_keys("t", "n")
        else:
            await driver.submit_text("t", "2")
    assert not Path("imported").exists()

    await asyncio.to_thread(run_cli, "verify", "t", "--allow-code")
    assert Path("imported").exists()


def test_errors_name_the_option_that_resolves_them(run_cli):
    run_cli(*SHORT_RUN, "--set", f"generator={write_plugin('.', EAGER_SOURCE)('Eager')}", "-o", "t")
    assert "--allow-code" in run_cli("run", "--resume", "t", "--rounds", "300", code=2)
    assert "--allow-code" in run_cli("verify", "t")
    assert "--allow-code" in run_cli("verify", "t", "--json")["findings"][-1]["message"]
    with lock_file(Path("t")):
        assert "--force" not in run_cli(*SHORT_RUN, "-o", "t", code=2)
    os.truncate("t", Path("t").stat().st_size - 100)
    assert "run --resume" in run_cli("verify", "t", code=1)


def test_limit_exits_with_1(run_cli):
    family = "{ kind = 'regex', alphabet = 'ab', languages = ['(a{400})*'] }"
    Path("game.toml").write_text(f"adversary = 'ordered'\ngenerator = 'km'\nfamily = {family}\n")
    assert run_cli("run", "game.toml", "--json", code=1)["ending"]["kind"] == "limit"


@pytest.mark.parametrize(
    "output_name",
    [
        "game.toml",
        "symlink",
        "hardlink",
        "script.txt",
        "fork.txt",
        "plugin.py",
        "weights.txt",
        "override.txt",
    ],
)
def test_input_file_is_not_overwritten(output_name, run_cli):
    Path("inputs").mkdir()
    write_plugin(
        "inputs",
        EAGER_SOURCE,
        "class Weighted(Eager):\n    def __init__(self, weights): pass\n",
        name="plugin.py",
    )
    for name in ("script.txt", "fork.txt", "weights.txt", "override.txt"):
        Path("inputs", name).write_text("1\n2\n3\n")
    Path("inputs/game.toml").write_text(SCENARIO_WITH_FILES)
    Path("inputs/symlink").symlink_to("game.toml")
    Path("inputs/hardlink").hardlink_to("inputs/script.txt")
    output_path = Path("inputs", output_name)
    original_bytes = output_path.read_bytes()
    arguments = ["run", "inputs/game.toml", "--force"]
    if output_name == "override.txt":
        arguments += ["--set", f"adversary.file={output_path}"]
    assert "it is the input file" in run_cli(*arguments, "-o", str(output_path), code=2)
    assert output_path.read_bytes() == original_bytes
    Path("inputs/unrelated.txt").touch()
    assert run_cli(*arguments, "-o", "inputs/unrelated.txt", "--json")["complete"]


@pytest.mark.parametrize("removed_count", [0, 1, 8, 20, 100])
@pytest.mark.parametrize("suffix", [b"", b"junk"])
def test_resume_repairs_end_of_file(removed_count, suffix, run_cli):
    expected = run_cli(*SHORT_RUN, "-o", "t", "--json")
    data = Path("t").read_bytes()
    Path("t").write_bytes(data[: len(data) - removed_count] + suffix)
    Path("t").chmod(0o600)
    assert run_cli("run", "--resume", "t", "--json") == expected
    assert run_cli("verify", "t", "--json")["ok"]
    assert Path("t").stat().st_mode & 0o777 == 0o600


def test_plugin_chdir_does_not_move_output(run_cli, tmp_path):
    Path("plugins").mkdir()
    get_kind = write_plugin(
        "plugins", EAGER_SOURCE, "\nos.chdir(os.path.dirname(__file__))\n", name="plugin.py"
    )
    arguments = [*SHORT_RUN, "--set", f"generator={get_kind('Eager')}", "--json"]
    for command, expected_name in [
        (arguments, "sparse-hallucination.tgtrace"),
        (arguments, "sparse-hallucination-2.tgtrace"),
        ([*arguments, "-o", "t"], "t"),
        (["run", "--resume", "t", "--rounds", "300", "--allow-code", "--json"], "t"),
    ]:
        with Path("plugins/plugin.py").open("a") as file:
            file.write("\n")  # An edit forces a reload.
        summary = run_cli(*command)
        with Trace(tmp_path / expected_name) as trace:
            assert (summary["trace"], summary["rounds"]) == (expected_name, trace.rounds)
        assert not (tmp_path / "plugins" / expected_name).exists()
