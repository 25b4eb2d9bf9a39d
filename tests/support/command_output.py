"""Runs a command in this process."""

from timelygen.tui.cli.main import run_command_line


def get_output(capsys, *arguments):
    """Return the standard output of a successful command, with its whitespace collapsed."""
    assert run_command_line(list(arguments)) == 0
    return " ".join(capsys.readouterr().out.split())
