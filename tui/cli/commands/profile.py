"""`timelygen profile`."""

import json
from typing import Annotated

from ...terminal.streams import redirect_stdout_to_stderr
from ..arguments import Parameter
from ..inputs import load_scenario_argument
from ..options import JsonOption, SettingsOption


def run_command(
    scenario: Annotated[str, Parameter(help="A TOML file, or the name of a gallery scenario.")],
    /,
    *,
    settings: SettingsOption = None,
    as_json: JsonOption = False,
) -> None:
    from ..reports.profile import build_profile_report, format_profile_report

    with redirect_stdout_to_stderr():
        report = build_profile_report(load_scenario_argument(scenario, settings))
    print(json.dumps(report) if as_json else format_profile_report(report))
