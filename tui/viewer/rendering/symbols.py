"""The symbols of moves, verdicts and rank outcomes. Each has a distinct glyph, so colour is optional."""

from timelygen.engine.records.chunk import Move, Verdict
from timelygen.replays.queries.rank_outcomes import RankOutcome

MOVE_SYMBOLS = {
    Move.regular: ("·", "faint"),
    Move.speculation: ("◆", "speculation"),
    Move.substitute: ("◇", "speculation"),
}
VERDICT_SYMBOLS = {
    Verdict.timely: ("✓", "timely"),
    Verdict.late: ("~", "late"),
    Verdict.hallucination: ("✗", "hallucination"),
}
UNSCORED_SYMBOL = ("»", "dim")
"""A timely output whose deadline is after the run's last round, so that μ never counts it."""
OUTCOME_SYMBOLS = {
    RankOutcome.OPEN: ("·", "faint"),
    RankOutcome.MISSED: ("▫", "dim"),
    RankOutcome.REVEALED: ("○", "adversary"),
    RankOutcome.LATE: ("◐", "late"),
    RankOutcome.TIMELY: ("●", "timely"),
}
EPOCH, STAGE, FOCUS, BOOKMARK, PLAYHEAD, FRONTIER = "┃", "▲", "►", "⚑", "▼", "║"
