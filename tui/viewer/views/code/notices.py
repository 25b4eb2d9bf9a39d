"""The messages that replace the source while there are no lines to display."""

from timelygen.engine.common.text import sanitize_text

from ...model.code.loader import RoundLoader
from ...rendering.canvas import Span

Notice = list[list[Span]]
PROGRESS_BAR_WIDTH = 40
MAX_LISTED_PLUGINS = 3


def create_notice(
    heading: str, body: str = "", key: str = "", action: str = "", style: str = "strong"
) -> Notice:
    paragraphs = [
        [(heading, style)],
        [(sanitize_text(body, 600), "text")],
        [(key, "accent"), (f" {action}", "dim")],
    ]
    return [spans for spans in paragraphs if spans[0][0]]


HIDDEN_TARGET_NOTICE = create_notice(
    "The code is not shown while you are the generator", "A replay could disclose K before the game ends."
)
START_NOTICE = create_notice("No code has run before round 1", "", "↓", "steps to the first line")


def describe_consent(plugins: list[str]) -> Notice:
    names = ", ".join(plugins[:MAX_LISTED_PLUGINS]) + ", …" * (len(plugins) > MAX_LISTED_PLUGINS)
    body = f"This view replays the run, which executes {names}."
    return create_notice(
        "This run has plug-in code", body, "enter", "lists the files and asks for your consent"
    )


def describe_replay(loader: RoundLoader) -> Notice:
    """Return why `loader` has no lines for its requested round."""
    t, listing = loader.requested_round, loader.listing
    if loader.is_loading and (loader.is_loading_slowly or not (listing or loader.error_message)):
        replayed_round = min(max(loader.replayed_round, loader.built_round), t)
        width = PROGRESS_BAR_WIDTH * replayed_round // t
        heading, hint = create_notice(f"Replaying to round {t:,}", "", "esc", "cancels")
        bar = [("━" * width, "accent"), ("─" * (PROGRESS_BAR_WIDTH - width), "faint")]
        return [heading, [*bar, (f" {replayed_round / t:4.0%}", "dim")], hint]
    if not (loader.is_current or loader.is_loading):
        return create_notice(f"The replay to round {t:,} was cancelled", "", "enter", "resumes it")
    if not listing:
        body = f"{loader.error_message[:1].upper()}{loader.error_message[1:]}"
        action = "reloads the code and tries again; e records a new run with it"
        return create_notice(
            f"The code of round {loader.loaded_round:,} cannot be shown", body, "enter", action, "error"
        )
    fault = listing.execution.fault
    return create_notice(
        f"No line of the generator ran in round {listing.round:,}", fault.message if fault else ""
    )
