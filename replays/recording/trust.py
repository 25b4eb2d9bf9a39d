"""The check that precedes running any plug-in named by a trace or a sweep's CSV file."""

from collections.abc import Sequence

from timelygen.engine.common.errors import InputError


class UntrustedCodeError(InputError):
    """An operation must run plug-ins that a file names, and `allow_code` is false."""


def require_trusted(plugins: Sequence[str], allow_code: bool) -> None:
    """Raise UntrustedCodeError if `plugins` is not empty and `allow_code` is false."""
    if plugins and not allow_code:
        raise UntrustedCodeError(f"cannot run plug-in code {', '.join(plugins)}: allow_code is false")
