"""Parses a command's arguments according to the signature of its function.

This uses argparse because a higher-level library takes longer to import than most commands take to run.
"""

from argparse import SUPPRESS, Action, ArgumentError, ArgumentParser, Namespace
from collections.abc import Callable
from inspect import Parameter as SignatureParameter
from inspect import signature
from pathlib import Path
from typing import Any, NamedTuple, NoReturn, get_args

from timelygen.engine.common.errors import InputError

POSITIONAL_KINDS = (SignatureParameter.POSITIONAL_ONLY, SignatureParameter.VAR_POSITIONAL)


class Parameter(NamedTuple):
    """`Annotated` metadata. `name` lists the option's flags; the default flag is the parameter's name."""

    help: str
    name: str = ""


class _Parser(ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(message)

    def format_help(self) -> str:
        return super().format_help().replace("usage:", "Usage:", 1)


class _StoreOnceAction(Action):
    def __call__(self, _: ArgumentParser, namespace: Namespace, value: Any, __: str | None = None) -> None:
        if self.dest in namespace:
            previous = getattr(namespace, self.dest)
            raise ArgumentError(self, f"expected one value, got {str(previous)!r} and {str(value)!r}")
        setattr(namespace, self.dest, value)


def _get_argparse_keywords(option_type: Any) -> dict[str, Any]:
    """Return the keywords of `add_argument` for `option_type`, which may be a union with None."""
    types = (option_type, *get_args(option_type))
    if bool in types:
        return {"action": "store_true"}
    return {
        "action": "append" if list[str] in types else _StoreOnceAction,
        "type": Path if Path in types else float if float in types else str,
        "metavar": "PATH" if Path in types else "VALUE",
    }


def invoke_command(
    command: Callable[..., int | None], name: str, description: str, arguments: list[str]
) -> int | None:
    """Parse `arguments` and call `command`. Its parameters are options unless they are positional-only."""
    parameters = signature(command, eval_str=True).parameters.values()
    positionals = [parameter for parameter in parameters if parameter.kind in POSITIONAL_KINDS]
    option_parser = _Parser(add_help=False, allow_abbrev=False, argument_default=SUPPRESS)
    for parameter in parameters:
        if parameter not in positionals:
            option_type, metadata = get_args(parameter.annotation)
            flags = (metadata.name or "--" + parameter.name.replace("_", "-")).split()
            keywords = _get_argparse_keywords(option_type)
            option_parser.add_argument(*flags, dest=parameter.name, help=metadata.help, **keywords)
    parser = _Parser(
        f"timelygen {name}", description=description, allow_abbrev=False, parents=[option_parser]
    )
    for parameter in positionals:
        nargs = None if parameter.default is parameter.empty else "?"
        nargs = "+" if parameter.kind is parameter.VAR_POSITIONAL else nargs
        _, metadata = get_args(parameter.annotation)
        parser.add_argument(parameter.name, nargs=nargs, metavar=parameter.name.upper(), help=metadata.help)
    # Options are parsed first, so that they may appear between two positional arguments.
    namespace, remaining = option_parser.parse_known_args(arguments)
    try:
        namespace, unrecognized = parser.parse_known_args(remaining, namespace)
    except SystemExit:  # Raised after `--help` is printed.
        return 0
    if unrecognized:
        raise InputError(f"{name}: unrecognized arguments {' '.join(unrecognized)!r}")
    values = vars(namespace)
    positional_values: list[Any] = []
    for parameter in positionals:
        value = values.pop(parameter.name)
        positional_values += value if parameter.kind is parameter.VAR_POSITIONAL else [value]
    return command(*positional_values, **values)
