"""Modal dialogs. Their text is never parsed as markup."""

from collections.abc import Sequence
from typing import ClassVar, NamedTuple

from rich.console import RenderableType
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Vertical, VerticalScroll
from textual.content import Content
from textual.screen import ModalScreen
from textual.widgets import Input, Label, OptionList, Static
from textual.widgets.option_list import Option

from timelygen.engine.common.limits import MAX_WORD_LENGTH
from timelygen.engine.common.text import sanitize_text

UNDO_REQUEST = "\x1a"
"""The result of a MovesDialog after ctrl+z. No input equals it, as it is a control character."""


def format_key_hints(descriptions: dict[str, str]) -> Content:
    """Return one line with each key of `descriptions`, followed by its description."""
    return Content("   ").join(
        Content.assemble((key, "bold $text-primary"), (f" {description}", "$foreground 70%"))
        for key, description in descriptions.items()
    )


class PromptDialog(ModalScreen[str | None]):
    """A single-line text input at the bottom of the screen."""

    BINDINGS: ClassVar[list[BindingType]] = [("escape", "dismiss(None)")]

    def __init__(self, heading: str, hint: str = "", value: str = "", error_message: str = "") -> None:
        super().__init__()
        self.heading, self.hint, self.value, self.error_message = heading, hint, value, error_message

    def compose(self) -> ComposeResult:
        with Vertical() as container:
            container.border_title = Content(sanitize_text(self.heading, 200))
            value, has_error = sanitize_text(self.value, MAX_WORD_LENGTH), bool(self.error_message)
            yield Input(value, max_length=MAX_WORD_LENGTH, compact=True, select_on_focus=not has_error)
            message = Content(sanitize_text(self.error_message or self.hint, 400))
            yield Label(message, classes="error" if has_error else "hint")

    def on_input_submitted(self, event: Input.Submitted) -> None:
        self.dismiss(event.value)


class MovesDialog(PromptDialog):
    """A prompt for typed moves."""

    BINDINGS: ClassVar[list[BindingType]] = [Binding("ctrl+z", "request_undo", priority=True)]

    def action_request_undo(self) -> None:
        self.dismiss(UNDO_REQUEST)


class Choice(NamedTuple):
    label: str
    detail: str = ""
    """Displayed after `label`, in a column of its own."""
    section: str = ""
    """If not empty, the heading of a section that starts at this choice."""


class ChoiceDialog(ModalScreen[int | None]):
    """A list of options. Its result is the selected index."""

    BINDINGS: ClassVar[list[BindingType]] = [("escape,q", "dismiss(None)")]
    DEFAULT_CSS = """
    ChoiceDialog.columns OptionList { text-wrap: nowrap; text-overflow: ellipsis; }
    ChoiceDialog.columns OptionList > .option-list--option-highlighted {
        color: $foreground;
        background: $primary 20%;
    }
    ChoiceDialog OptionList > .option-list--option-disabled { color: $text-primary; }
    """

    def __init__(self, heading: str, options: Sequence[str | Choice], initial_index: int = 0) -> None:
        self.choices = [Choice(option) if isinstance(option, str) else option for option in options]
        super().__init__(classes="columns" if any(choice.detail for choice in self.choices) else "")
        self.heading, self.initial_index = heading, initial_index

    def compose(self) -> ComposeResult:
        label_width = max((len(choice.label) for choice in self.choices if choice.detail), default=0)
        options = []
        for index, (label, detail, section) in enumerate(self.choices):
            if section:
                options.append(Option(Content.styled("\n" * bool(index) + section, "bold"), disabled=True))
            padded_label = sanitize_text(f"{label:{label_width}}  " if detail else label, 300)
            text = Content.assemble(padded_label, (sanitize_text(detail, 300), "dim"))
            options.append(Option(text, id=str(index)))
        option_list = OptionList(*options)
        option_list.border_title = Content(sanitize_text(self.heading, 200))
        option_list.border_subtitle = "enter selects · esc cancels"
        yield option_list

    def on_mount(self) -> None:
        if self.choices:
            option_list = self.query_one(OptionList)
            option_list.highlighted = option_list.get_option_index(str(self.initial_index))

    def on_option_list_option_selected(self, event: OptionList.OptionSelected) -> None:
        self.dismiss(int(event.option_id or 0))


class ConsentDialog(ModalScreen[bool]):
    """Asks whether to run plug-ins. Only `y` confirms, so that a repeated enter cannot."""

    BINDINGS: ClassVar[list[BindingType]] = [("y", "dismiss(True)"), ("n,escape,q", "dismiss(False)")]
    DEFAULT_CSS = """
    ConsentDialog {
        align: center middle;

        #consent {
            width: 90%;
            max-width: 76;
            height: auto;
            max-height: 90%;
            padding: 1 2;
            border: round $warning;
            border-title-style: bold;
            background: $surface;
        }
        VerticalScroll { height: auto; max-height: 40vh; margin: 1 0; scrollbar-size-vertical: 1; }
        #keys { margin-top: 1; }
    }
    """

    def __init__(self, purpose: str, plugins: Sequence[tuple[str, str]]) -> None:
        """`plugins` has the location of each plug-in, and a remark such as its class name."""
        super().__init__()
        self.purpose, self.plugins = purpose, plugins

    def compose(self) -> ComposeResult:
        lines = [
            Content.assemble((sanitize_text(location, 5000), "bold"), (f"  {sanitize_text(remark)}", "dim"))
            for location, remark in self.plugins
        ]
        with Vertical(id="consent") as container:
            container.border_title = "Run plug-in code?"
            yield Static(Content(f"{sanitize_text(self.purpose, 200)} needs the Python code in:"))
            yield VerticalScroll(Static(Content("\n").join(lines)))
            yield Static(
                "This code, and whatever it imports, runs with your permissions. Run it only if you trust it."
            )
            yield Static(format_key_hints({"y": "allow until you quit", "n": "cancel"}), id="keys")


class TextDialog(ModalScreen[None]):
    """A scrollable read-only text."""

    BINDINGS: ClassVar[list[BindingType]] = [("escape,q,question_mark,y", "dismiss(None)")]

    def __init__(self, heading: str, body: RenderableType) -> None:
        super().__init__()
        self.heading, self.body = heading, body

    def compose(self) -> ComposeResult:
        with VerticalScroll() as container:
            container.border_title, container.border_subtitle = (
                Content(self.heading),
                "↑↓ scroll · esc closes",
            )
            yield Static(self.body, markup=False)
