"""The actions of the replay screen. The key bindings, help page and command palette derive from them."""

from typing import NamedTuple

from textual.binding import Binding, BindingType


class Action(NamedTuple):
    keys: str
    key_label: str
    expression: str
    description: str


KeyHint = tuple[str, str]
"""The label of a key and a short description, for the footer."""


def create_bindings(actions: list[Action]) -> list[BindingType]:
    return [Binding(action.keys, action.expression, action.description) for action in actions]


def _create_event_actions(key: str, event_names: str, label: str) -> list[Action]:
    return [
        Action(key, key, f"seek_event('{event_names}', True)", f"Next {label}"),
        Action(key.upper(), key.upper(), f"seek_event('{event_names}', False)", f"Previous {label}"),
    ]


ACTION_GROUPS = {
    "Play": [
        Action("space", "space", "toggle_playback", "Play or pause"),
        Action("r", "r", "reverse_playback", "Reverse"),
        Action("less_than_sign,comma", "<", "change_speed(False)", "Slower"),
        Action("greater_than_sign,full_stop", ">", "change_speed(True)", "Faster"),
        Action("a", "a", "reset_speed_and_zoom", "Automatic speed and zoom"),
        Action("p", "p", "toggle_bookmark_pauses", "Pause at bookmarks, or not"),
    ],
    "Move": [
        Action("left", "←", "step_columns(-1)", "Back one column"),
        Action("right", "→", "step_columns(1)", "On one column"),
        Action("shift+left,pageup", "shift+←", "step_columns(-10)", "Back ten columns"),
        Action("shift+right,pagedown", "shift+→", "step_columns(10)", "On ten columns"),
        Action("home", "Home", "seek_decile(0)", "To the start (0–9: tenths of the run)"),
        Action("end", "End", "seek_end", "To the end, and follow a live run"),
        Action("left_square_bracket", "[", "step_epoch(False)", "Previous epoch"),
        Action("right_square_bracket", "]", "step_epoch(True)", "Next epoch"),
        Action("g", "g", "prompt_round", "Go to a round or an epoch"),
        Action("k", "k", "prompt_rank", "Go to the round that decided a rank"),
    ],
    "Find": [
        *_create_event_actions("s", "speculations", "speculation"),
        *_create_event_actions("h", "hallucinations", "hallucination"),
        *_create_event_actions("l", "late", "late output"),
        *_create_event_actions("f", "focus_changes stage_changes", "change of focus or stage"),
        Action("slash", "/", "prompt_query", "Find a string, a note or a condition"),
        Action("n", "n", "repeat_query(True)", "Find the next"),
        Action("N", "N", "repeat_query(False)", "Find the previous"),
        Action("b", "b", "prompt_break_condition", "Pause on a condition during play"),
        Action("d", "d", "seek_difference", "First difference of two traces"),
    ],
    "Look": [
        Action("tab", "tab", "cycle_view(1)", "Next view: languages, moves, code"),
        Action("shift+tab", "⇧tab", "cycle_view(-1)", "Previous view"),
        Action("z", "z", "maximize_panel", "Maximize each panel in turn"),
        Action("o", "o", "select_other_trace", "Show the other trace in this view"),
        Action("plus,equals_sign", "+", "change_zoom(True)", "Zoom in"),
        Action("minus", "-", "change_zoom(False)", "Zoom out"),
        Action("x", "x", "toggle_axis", "Logarithmic time axis, or linear"),
        Action("y", "y", "show_explanation", "Why, in full"),
        Action("t", "t", "prompt_rescore('target')", "Rescore against another target"),
        Action("T", "T", "prompt_rescore('deadline')", "Rescore by another deadline"),
    ],
    "Try": [
        Action("e", "e", "rerun_scenario", "Reload the code, run again and compare"),
        Action("w", "w", "prompt_fork", "What if: fork, swap a player, take a seat"),
        Action("v", "v", "prompt_variant", "Switch to another variant of this run"),
        Action("enter", "enter", "prompt_moves", "Give your move, in a seat you hold"),
        Action("u,ctrl+z", "u", "undo_move", "Undo your last move"),
    ],
    "Keep": [
        Action("m", "m", "edit_bookmark", "Bookmark this round, with a note"),
        Action("apostrophe", "'", "list_bookmarks", "List the bookmarks"),
        Action("E", "E", "prompt_export", "Export: web page, GIF, figure, table"),
        Action("c", "c", "save_screenshot", "Save the screen as an SVG"),
        Action("ctrl+s", "ctrl+s", "save_copies", "Save a copy of the trace here"),
    ],
    "App": [
        Action("question_mark", "?", "show_help", "Help, legend and definitions"),
        Action("escape", "esc", "cancel_or_close", "Cancel a scan, or go to the gallery"),
        Action("q", "q", "app.quit", "Quit (ctrl+p: the command palette)"),
    ],
}
ACTIONS = [action for group in ACTION_GROUPS.values() for action in group]
BINDINGS = create_bindings(ACTIONS)
BINDINGS += [Binding(str(digit), f"seek_decile({digit})") for digit in range(10)]

KEY_HINTS = [  # For the footer, in descending order of priority.
    ("?", "help"),
    ("space", "play"),
    ("←→", "step"),
    ("h", "hallucination"),
    ("+ -", "zoom"),
    ("/", "find"),
    ("q", "quit"),
    ("s", "speculation"),
    ("[ ]", "epoch"),
    ("m", "bookmark"),
    ("w", "what if"),
    ("t", "rescore"),
    ("esc", "gallery"),
]
