"""Asks for the user's consent before the viewer runs plug-ins that a file names."""

import os
from pathlib import Path
from typing import Any

from textual.app import App

from timelygen.engine.scenarios.schema import Scenario

from ..model.approvals import PluginSource, list_plugin_sources
from ..model.open_trace import OpenTrace
from ..model.session import ViewerSession


async def request_consent(
    app: App[Any], session: ViewerSession, subject: OpenTrace | Scenario, purpose: str
) -> bool:
    """Return whether the plug-ins of `subject` may run. If some are not yet approved, ask in a dialog.

    `purpose` is the subject of the dialog's sentence, such as "Rescoring a.tgtrace". Consent lasts for the
    session, and sets the `allow_code` of a trace. It must be awaited in a Textual worker.
    """
    from ..dialogs import ConsentDialog

    scenario = subject.recording.scenario if isinstance(subject, OpenTrace) else subject
    is_allowed = subject.allow_code if isinstance(subject, OpenTrace) else session.allow_code
    if not (is_allowed or session.approvals.is_approved(scenario)):
        plugins = [_describe_plugin(session, source) for source in list_plugin_sources(scenario)]
        if not await app.push_screen_wait(ConsentDialog(purpose, plugins)):
            return False
        session.approvals.approve_plugins(scenario)
    if isinstance(subject, OpenTrace):
        subject.allow_code = True
    return True


def _describe_plugin(session: ViewerSession, source: PluginSource) -> tuple[str, str]:
    location, class_name = source
    if not isinstance(location, Path):
        return f"module {location}", class_name
    exists = os.path.isfile(location)  # noqa: PTH113 (Path.is_file raises on some invalid paths)
    return session.format_path(location), class_name + ("" if exists else " (the file is missing)")
