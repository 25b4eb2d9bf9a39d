"""`timelygen list`."""

from typing import Annotated

from ..arguments import Parameter


def run_command(
    name: Annotated[
        str | None, Parameter(help="A section or an entry. A gallery name prints its scenario file.")
    ] = None,
    /,
) -> None:
    from ..reports.catalog import format_catalog

    print(format_catalog(name), end="")
