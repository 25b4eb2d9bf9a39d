"""`export` and `study` write to the requested path, and never to one of their inputs."""

import os
from pathlib import Path

import pytest

from support.scenario_factories import build_scenario, record_trace
from timelygen.tui.cli.main import run_command_line

PLUGIN = """
from timelygen.engine import SBG
from timelygen.engine.families.arithmetic import Multiples

class CustomFamily(Multiples): pass

class CustomGenerator(SBG):
    def __init__(self, table=None):
        super().__init__()
"""
CHANGE_DIRECTORY = "import os\nos.chdir(os.path.dirname(__file__))\n"
STUDY = "study upper --rounds 20 --seeds 1 --jobs 1 --force"


@pytest.fixture(autouse=True)
def _create_inputs(_use_temporary_directory):
    Path("code").mkdir()
    Path("code/plugin.py").write_text(PLUGIN)
    Path("script.csv").write_text("2\n4\n")
    Path("table.svg").write_text("data")
    record_trace(build_scenario("code/plugin.py:CustomFamily"), "run.tgtrace").close()
    Path("symlink.csv").symlink_to("run.tgtrace")
    os.link("code/plugin.py", "hardlink.csv")


def read_files():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    "command_line",
    [
        "export run.tgtrace --force -o symlink.csv",
        "export run.tgtrace --force -o code/../run.tgtrace --format csv --deadline i --allow-code",
        "export run.tgtrace --force -o code/plugin.py --format csv --target 1 --allow-code",
        "export run.tgtrace --force -o hardlink.csv",
        f"{STUDY} --set generator=code/plugin.py:CustomGenerator -o code/plugin.py",
        f"{STUDY} --set generator=code/plugin.py:CustomGenerator -o hardlink.csv",
        f"{STUDY} --set generator=code/plugin.py:CustomGenerator --set generator.table=table.svg"
        " --figure table.svg",
        f"{STUDY} --set adversary=script --set adversary.file=script.csv -o script.csv",
        f"{STUDY} --set adversary={{kind='script',file='script.csv'}} -o script.csv",
    ],
)
def test_output_that_is_an_input_is_rejected(command_line, capsys):
    original_files = read_files()
    assert run_command_line(command_line.split()) == 2
    assert "it is the input file" in capsys.readouterr().err
    assert read_files() == original_files


@pytest.mark.parametrize(("output", "message"), [("plot.png", "--figure"), ("rows.csv", "the same file")])
def test_study_rejects_equal_output_and_figure(output, message, capsys):
    Path("rows.csv").symlink_to("plot.png")
    assert run_command_line([*STUDY.split(), "-o", output, "--figure", "plot.png"]) == 2
    assert message in capsys.readouterr().err
    assert not Path("plot.png").exists()


@pytest.mark.parametrize(
    ("command_line", "outputs"),
    [
        ("export run.tgtrace --target 1 --allow-code -o rows.csv", ["rows.csv"]),
        (
            f"{STUDY} --set generator=code/plugin.py:CustomGenerator -o rows.csv --figure plot.svg",
            ["rows.csv", "plot.svg"],
        ),
    ],
)
def test_plugin_chdir_does_not_move_the_output(command_line, outputs, tmp_path):
    Path("code/plugin.py").write_text(CHANGE_DIRECTORY + PLUGIN)
    assert run_command_line(command_line.split()) == 0
    assert all((tmp_path / name).stat().st_size for name in outputs)
