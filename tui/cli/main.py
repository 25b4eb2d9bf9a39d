"""The command-line entry point. Only the selected command is imported, so `--help` is fast."""

import gc
import os
import signal
import sys
from importlib import import_module

from timelygen.engine.common.errors import InputError, make_unknown_name_error

from ..terminal.streams import STDERR, STDOUT, print_error
from ..terminal.transliteration import ERROR_HANDLER

COMMANDS = {
    "run": "Play a scenario, record its trace and print its summary.",
    "play": "Replay one trace, or two side by side.",
    "info": "Print a trace's scenario and gauges.",
    "export": "Write a trace's rounds as a table, a web page, an animation, a screenshot or a figure.",
    "verify": "Check a trace's checksums, rules and scores, then play its scenario again and compare.",
    "diff": "Show the first round at which two traces differ, and their gauges.",
    "list": "List the gallery, families, adversaries and generators.",
    "profile": "Explain a scenario's deadline and budget before a run.",
    "check": "Test a generator, and search for the smallest game that breaks it.",
    "compare": "Rank generators by density and hallucination on a suite of games, with paired seeds.",
    "sweep": "Play seeds × a grid of settings into a CSV file, and print the means.",
    "study": "Test one of the paper's results by experiment. Exits with 1 if the measurements disagree.",
}
HELP = f"""\
Usage: timelygen [COMMAND] [OPTIONS]

Record, replay and debug the game of language generation in the limit, with deadlines.
With no command, it opens the gallery.

{"".join(f"  {name:9}{description}{os.linesep}" for name, description in COMMANDS.items())}
`timelygen COMMAND --help` lists a command's options, and `timelygen --version` the version."""


def _dispatch_arguments(arguments: list[str]) -> int | None:
    match arguments:
        case []:
            from .commands import default

            return default.run_command()
        case ["-h" | "--help", *_]:
            print(HELP)
        case ["--version", *_]:
            from importlib.metadata import version

            print(version("timelygen"))
        case [name, *command_arguments]:
            if name not in COMMANDS:
                raise make_unknown_name_error("command", name, COMMANDS)
            from .arguments import invoke_command

            module = import_module(f"{__package__}.commands.{name}")
            return invoke_command(module.run_command, name, COMMANDS[name], command_arguments)
    return 0


def _exit_if_platform_unsupported() -> None:
    try:
        import_module("timelygen.replays")
    except OSError as error:
        print_error(str(error))
        sys.exit(2)


def _discard_output() -> None:
    os.dup2(os.open(os.devnull, os.O_WRONLY), STDOUT)


def _get_usage_hint(error: InputError) -> str:
    """Return the option or command that resolves `error`, which the library cannot name, or ""."""
    from timelygen.replays.files import FileConflictError, FileLockedError
    from timelygen.replays.recording.trust import UntrustedCodeError

    from .options import ALLOW_CODE_HINT

    if isinstance(error, UntrustedCodeError):
        return ALLOW_CODE_HINT
    if isinstance(error, FileConflictError) and not isinstance(error, FileLockedError):
        return "; --force replaces it"
    if last_valid_round := getattr(error, "last_valid_round", 0):
        return f"; for the rounds before, use --at or --to with at most {last_valid_round:,}"
    return "; `timelygen run --resume` continues a run" if getattr(error, "written_round_count", 0) else ""


def run_command_line(arguments: list[str] | None = None) -> int:
    """Run the command in `arguments`, by default `sys.argv[1:]`, and return its exit code."""
    try:
        exit_code = _dispatch_arguments(sys.argv[1:] if arguments is None else arguments) or 0
        sys.stdout.flush()
        return exit_code
    except InputError as error:
        print_error(f"{error}{_get_usage_hint(error)}")
        return 2
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    except BrokenPipeError:  # The reader, such as `head`, closed the pipe.
        _discard_output()
        return 0
    except OSError as error:
        print_error(f"{error.filename}: {error.strerror}" if error.filename else str(error.strerror or error))
        return 2


def main() -> None:
    _exit_if_platform_unsupported()
    from .interrupts import handle_termination_signals  # It requires POSIX signals.

    with handle_termination_signals():
        _run_and_exit()


def _run_and_exit() -> None:
    # No command multiplies matrices, and numpy imports faster without a BLAS thread pool.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    gc.set_threshold(10_000)  # Imports and rendering allocate many objects and few reference cycles.
    sys.stdout = sys.stdout or open(os.devnull, "w")  # noqa: PTH123, SIM115 (the parent process closed it)
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(errors=ERROR_HANDLER)  # type: ignore[union-attr]
    exit_code = run_command_line()
    try:
        sys.stdout.flush()
    except OSError:  # Already reported; the interpreter would retry the flush at exit.
        _discard_output()
        sys.stdout.flush()
    # A plug-in's later output, from `atexit` or a C buffer, must not be appended to the results.
    os.dup2(STDERR, STDOUT)
    gc.freeze()  # Skips the final garbage collection.
    sys.exit(exit_code)
