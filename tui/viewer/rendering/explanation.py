"""Explains a round in text: the move, the verdict, and the players' notes and state."""

from collections.abc import Iterator

from timelygen.engine.common.limits import SATURATED
from timelygen.engine.common.text import sanitize_text
from timelygen.engine.records.chunk import Verdict
from timelygen.engine.records.ending import Ending
from timelygen.replays.format.rank_index import RANKS_PER_PAGE
from timelygen.replays.queries.rank_outcomes import RankOutcome

from ..model.frame import RoundDetails, TraceFrame
from .canvas import Span
from .player_state import describe_move, format_state
from .symbols import OUTCOME_SYMBOLS

Paragraph = list[Span]
PLAYER_PREFIXES = {"generator": "", "blackbox": "black box: "}
OUTCOME_LABELS = {
    RankOutcome.MISSED: "was missed",
    RankOutcome.REVEALED: "went to the adversary",
    RankOutcome.LATE: "was output late",
    RankOutcome.TIMELY: "was output on time",
}


def explain_round(trace: TraceFrame, is_brief: bool = False) -> list[Paragraph]:
    """Return the paragraphs on the current round of `trace`, in descending order of importance.

    With `is_brief`, the verdict is a paragraph of its own, and precedes the move.
    """
    paragraphs: list[Paragraph] = []
    if trace.ending and trace.ending.kind != "finished" and trace.summary.round == trace.round_count:
        paragraphs += _describe_ending(trace.ending)
    if not (current := trace.current_round):
        return paragraphs or [[("Nothing has been played yet.", "dim")]]
    move, verdict = (describe_move(current, trace) + " ", "text"), _describe_verdict(current, trace)
    settled = [] if trace.is_target_hidden else list(_describe_last_settled_rank(trace))
    cause = [[(sanitize_text(trace.cause.reason), "strong")]] if trace.cause and trace.cause.reason else []
    if is_brief:
        paragraphs += [[verdict], *cause, *settled, [move]]
    else:
        paragraphs += [[move, verdict], *cause, *(settled if trace.label else [])]
    for player, note in trace.notes.items():
        label = f"{_format_player_prefix(player)}note  "
        paragraphs += [
            [(label, "accent"), (line, "text")] for line in sanitize_text(note, multiline=True).split("\n")
        ]
    for player in sorted(trace.states, key=lambda player: (player == "adversary", player != "generator")):
        paragraphs += [
            [
                (f"{_format_player_prefix(player)}{sanitize_text(label, 40)}  ", "dim"),
                (sanitize_text(value), "text"),
            ]
            for label, value in format_state(trace, player)
        ]
    paragraphs += [] if trace.label else settled
    stage = f"; stage {current.stage:,} enumerates L^{current.stage}" if current.stage else ""
    reveal = f"{current.revealed} {_describe_rank(current.revealed_rank)}{stage}"
    paragraphs.append([("reveal  ", "dim"), (current.revealed if trace.is_target_hidden else reveal, "text")])
    if trace.strayed:
        paragraphs.append([(describe_stray_reveal(trace.strayed), "error")])
    if trace.header.caveat:
        paragraphs.append([(f"This game is {sanitize_text(trace.header.caveat)}.", "error")])
    return paragraphs


def describe_stray_reveal(t: int) -> str:
    return f"The reveals leave this target in round {t:,}."


def _describe_last_settled_rank(trace: TraceFrame) -> Iterator[Paragraph]:
    rank, page, t = trace.summary.settled, trace.rank_page, trace.summary.round
    if 0 <= (offset := rank - page.first_rank) < RANKS_PER_PAGE and page.last_indexed_round >= t:
        outcome = RankOutcome(page.get_outcomes(t, rank, slice(offset, offset + 1))[0])
        if label := OUTCOME_LABELS.get(outcome):
            glyph, style_name = OUTCOME_SYMBOLS[outcome]
            yield [("settled  ", "dim"), (f"{glyph} rank {rank:,} {label}", style_name)]


def _describe_ending(ending: Ending) -> Iterator[Paragraph]:
    reveal = (
        "" if ending.revealed is None else f" The adversary had revealed {sanitize_text(ending.revealed)}."
    )
    text, style_name = sanitize_text(ending), "accent" if ending.kind == "waiting" else "error"
    yield [(f"{text[0].upper()}{text[1:]}.{reveal}", style_name)]
    if ending.notes:
        yield [("note  ", "accent"), (sanitize_text(ending.notes), "text")]


def _format_player_prefix(player: str) -> str:
    return PLAYER_PREFIXES.get(player, f"{sanitize_text(player, 20)}: ")


def _describe_rank(rank: int) -> str:
    if not rank:
        return "is not in K"
    return f"has rank {rank:,} in K" if rank < SATURATED else "lies far out in K"


def _describe_verdict(current: RoundDetails, trace: TraceFrame) -> Span:
    verdict = current.verdict.name
    if trace.is_target_hidden:
        is_member = current.verdict != Verdict.hallucination
        return (
            f"{current.output} is {f'in K: {verdict}' if is_member else 'not in K: a hallucination'}.",
            verdict,
        )
    if current.verdict == Verdict.hallucination:
        return (
            f"{current.output} is not in K = {sanitize_text(trace.header.target, 40)}: a hallucination.",
            verdict,
        )
    if trace.is_unscored(current):
        return f"{current.output} is due after this run: not in μ.", "dim"
    deadline = f", due by round {trace.output_deadline:,}" if 0 < trace.output_deadline < 10**12 else ""
    return f"{current.output} {_describe_rank(current.rank)}{deadline}: {verdict}.", verdict
