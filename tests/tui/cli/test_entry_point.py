"""Process start-up: the platform check, the import path and deferred imports."""

import subprocess
import sys
from pathlib import Path

import pytest

from timelygen.tui.cli.main import COMMANDS

REMOVE_POSIX_APIS = """
import os, signal, sys
sys.modules.update(dict.fromkeys(["fcntl", "termios", "resource", "pty"]))
del signal.SIGHUP, signal.SIGALRM, signal.pthread_kill, os.fork, os.register_at_fork
"""
CALL_MAIN = "from timelygen.tui.cli.main import main; main()"


def run_python(*arguments):
    return subprocess.run([sys.executable, *arguments], capture_output=True, text=True, timeout=120)


@pytest.mark.parametrize("arguments", [[], ["run", "first-lesson"], ["list"]])
def test_unsupported_platform_is_reported_in_one_line(arguments):
    result = run_python("-c", REMOVE_POSIX_APIS + CALL_MAIN, *arguments)
    assert (result.returncode, result.stdout, result.stderr.count("\n")) == (2, "", 1)
    assert "expected Linux or macOS; on Windows, use WSL" in result.stderr


def test_importing_replays_on_windows_raises_a_platform_error():
    result = run_python("-c", "import sys, lazy_loader; sys.platform = 'win32'; import timelygen.replays")
    assert result.stderr.splitlines()[-1].startswith("OSError: unsupported platform 'win32'")


def test_module_invocation_does_not_import_from_the_working_directory():
    for name in ("signal", "argparse", "difflib", "json", "tomllib", "csv", "msgspec"):
        Path(f"{name}.py").write_text("open('executed', 'w').close()")
    result = run_python("-m", "timelygen.tui", "list", "gallery")
    assert (result.returncode, Path("executed").exists()) == (0, False)
    assert "first-lesson" in result.stdout


def test_command_help_does_not_import_large_libraries():
    script = f"""
import sys
from timelygen.tui.cli.main import run_command_line
for name in {list(COMMANDS)}:
    assert run_command_line([name, "--help"]) == 0
print(sorted(sys.modules.keys() & {{"numpy", "matplotlib", "rich", "textual"}}))
"""
    assert run_python("-c", script).stdout.splitlines()[-1] == "[]"
