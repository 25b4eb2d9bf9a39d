"""The keys of the Code view."""

from textual.binding import Binding, BindingType

from ...bindings import Action, KeyHint, create_bindings

ACTIONS = [
    Action("down", "↓", "step_line(1, 'into')", "Next line that ran"),
    Action("up", "↑", "step_line(-1, 'into')", "Previous line that ran"),
    Action("shift+down", "shift+↓", "step_line(1, 'over')", "Step over calls"),
    Action("shift+up", "shift+↑", "step_line(-1, 'over')", "Step back over calls"),
    Action("right_curly_bracket", "}", "step_line(1, 'out')", "Step out of this call"),
    Action("left_curly_bracket", "{", "step_line(-1, 'out')", "Back to the calling line"),
    Action("j", "j", "select_result", "Jump to the line that chose the output, or failed"),
    Action("J", "J", "scroll_source(1)", "Scroll the source down"),
    Action("K", "K", "scroll_source(-1)", "Scroll the source up"),
    Action("i", "i", "prompt_inspection", "Inspect a value in full"),
    Action("colon", ":", "prompt_expression", "Evaluate an expression at this line"),
    Action("W", "W", "prompt_watch", "Watch an expression in every round"),
    Action("backspace,delete", "del", "prompt_removal", "Remove an expression or a watch"),
]
BINDINGS: list[BindingType] = [
    *create_bindings(ACTIONS),
    # `check_action` passes these keys on to the screen unless they apply.
    Binding("enter", "start_replay"),
    Binding("escape", "cancel_replay"),
    Binding("left", "step_at_fault(-1)"),
    Binding("right", "step_at_fault(1)"),
]
ROUND_HINT: KeyHint = ("←→", "round")
KEY_HINTS: list[KeyHint] = [
    ("↑↓", "line"),
    ROUND_HINT,
    (":", "evaluate"),
    ("W", "watch"),
    ("i", "inspect"),
    ("⇧↑↓", "over"),
    ("{ }", "out"),
    ("j", "result"),
]
