"""Toast notifications. Their text is never parsed as markup."""

from typing import Any

from textual.app import App

from timelygen.engine.common.text import sanitize_text

MAX_MESSAGE_LENGTH = 500


def notify_error(app: App[Any], error: Exception | str) -> None:
    app.notify(sanitize_text(error, MAX_MESSAGE_LENGTH), severity="error", markup=False, timeout=8)


def notify_info(app: App[Any], message: str) -> None:
    """Replace the visible notifications of `app` with `message`."""
    app.clear_notifications()
    app.notify(sanitize_text(message, MAX_MESSAGE_LENGTH), markup=False, timeout=3)
