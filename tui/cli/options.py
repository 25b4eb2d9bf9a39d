"""The options that several commands share."""

from pathlib import Path
from typing import Annotated

from timelygen.engine.common.errors import make_unknown_name_error

from ..viewer.model.views import VIEW_NAMES
from .arguments import Parameter

TraceArgument = Annotated[str, Parameter(help="A trace file.")]
OutputOption = Annotated[Path | None, Parameter(name="--output -o", help="The output file.")]
ForceOption = Annotated[bool, Parameter(help="Replace the output file if it exists.")]
JsonOption = Annotated[bool, Parameter(name="--json", help="Print one JSON object.")]
SettingsOption = Annotated[
    list[str] | None,
    Parameter(name="--set", help="KEY=VALUE overrides a scenario key, such as generator.kind=km."),
]
RoundsOption = Annotated[str | None, Parameter(help="The number of rounds to play.")]
SeedOption = Annotated[str | None, Parameter(help="The random seed.")]
AtRoundOption = Annotated[str | None, Parameter(help="The round to show.")]
ViewOption = Annotated[str | None, Parameter(help=f"The view to show: {', '.join(VIEW_NAMES)}.")]
TargetOption = Annotated[str | None, Parameter(help="Rescore the moves against this position or language.")]
DeadlineOption = Annotated[str | None, Parameter(help="Rescore the moves with this deadline.")]
AllowCodeOption = Annotated[
    bool, Parameter(help="Run the plug-ins that the trace names. Use it only for trusted traces.")
]
ALLOW_CODE_HINT = "; pass --allow-code if you trust it"


def validate_view(view: str | None) -> None:
    if view is not None and view not in VIEW_NAMES:
        raise make_unknown_name_error("view", view, VIEW_NAMES)


def parse_integer_option(text: str | None, option: str) -> int | None:
    """Parse `text`, such as `1e6`, as the integer value of `option`."""
    from timelygen.engine.common.integers import parse_count

    return None if text is None else int(parse_count(text, option))
