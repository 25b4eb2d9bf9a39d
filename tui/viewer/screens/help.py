"""The text pages: the help, with its definitions, legends and keys, and the full explanation of a round."""

from collections.abc import Sequence

from rich.columns import Columns
from rich.console import Group, RenderableType
from rich.table import Table
from rich.text import Text

from timelygen.engine.records.chunk import Move, Verdict
from timelygen.replays.queries.rank_outcomes import RankOutcome

from ..bindings import ACTION_GROUPS, KEY_HINTS, Action
from ..model.frame import Frame
from ..panels.caption import format_caption
from ..rendering import symbols
from ..rendering.canvas import Span
from ..rendering.components import describe_components
from ..rendering.explanation import explain_round
from ..rendering.styles import Palette
from ..rendering.symbols import MOVE_SYMBOLS, OUTCOME_SYMBOLS, VERDICT_SYMBOLS

DEFINITIONS = {
    "the game": "Each round the adversary reveals a string of a hidden language K. The generator, which "
    "knows only a list of languages, must then output a string that nobody has played.",
    "D(i)": "The deadline: the i-th string of K is on time up to round D(i). Epoch i ends in that round.",
    "μ_i": "The share of K's first i strings that the generator output on time. i is the settled prefix: "
    "the ranks whose deadline has come. Prefix allows them all until D(i); union counts both players.",
    "claim": "What the generator declares about the limit, against every adversary. A finite run can be "
    "on either side of it.",
    "chain": "In “why”: consistent languages, each a subset of the one before. The last is the focus.",
    "L^j": "Level j of a nested family. In stage j, the adversary enumerates L^j.",
    "H(t)": "The share of the first t outputs that lie outside K: the hallucinations.",
    "if K were L^j": "H, had the target been the level that the adversary is now enumerating. The "
    "generator cannot tell the two apart, so this is what its density costs.",
    "barrier": "D⁻¹(t)/t. A generator whose H falls faster than this must collapse.",
    "budget": "The scenario's bound on H(t), for a generator that claims a vanishing rate.",
}
TIMELINE_LEGEND = [
    (VERDICT_SYMBOLS[Verdict.timely], "timely"),
    (symbols.UNSCORED_SYMBOL, "timely, due after the run"),
    (VERDICT_SYMBOLS[Verdict.late], "in K, but late"),
    (VERDICT_SYMBOLS[Verdict.hallucination], "hallucination"),
    (MOVE_SYMBOLS[Move.speculation], "speculation"),
    (MOVE_SYMBOLS[Move.substitute], "substitute"),
    (("▂▅█", "hallucination"), "their rate in a column"),
    ((symbols.EPOCH, "dim"), "new epoch"),
    (("░▒", "dim"), "several epochs"),
    ((symbols.STAGE, "strong"), "new stage"),
    ((symbols.FOCUS, "accent"), "new focus"),
    (("!", "error"), "reveal outside K"),
    ((symbols.BOOKMARK, "strong"), "bookmark"),
]
MAP_LEGEND = [
    (OUTCOME_SYMBOLS[RankOutcome.TIMELY], "output on time"),
    (OUTCOME_SYMBOLS[RankOutcome.LATE], "output late"),
    (OUTCOME_SYMBOLS[RankOutcome.REVEALED], "revealed in time"),
    (OUTCOME_SYMBOLS[RankOutcome.MISSED], "missed by both"),
    ((OUTCOME_SYMBOLS[RankOutcome.OPEN][0], "dim"), "still open"),
    ((symbols.FRONTIER, "strong"), "the deadline's frontier"),
]
MOUSE_HELP = (
    "Click the timeline to seek, drag to scrub, turn the wheel to step, and with ctrl to zoom. "
    "Click a rank to go to the round that decided it."
)


def build_explanation_page(palette: Palette, frame: Frame | None) -> Text:
    """Return the caption and the explanation of each trace, without truncation."""
    paragraphs = [caption, []] if frame and (caption := format_caption(frame)) else []
    for trace in frame.traces if frame else ():
        heading = [[(trace.label, trace.label)]] if trace.label else []
        paragraphs += [*heading, *explain_round(trace), []]
    lines = (Text.assemble(*((text, palette[name]) for text, name in spans)) for spans in paragraphs)
    return Text("\n").join(lines)


def build_help_page(
    palette: Palette, frame: Frame | None, view_actions: Sequence[Action] = ()
) -> RenderableType:
    def build_table(rows: list[tuple[str, str]], term_width: int) -> Table:
        table = Table.grid(padding=(0, 2))
        table.add_column(style=palette["accent"], width=term_width)
        for term, definition in rows:
            table.add_row(Text(term), Text(definition))
        return table

    def build_legend(entries: list[tuple[Span, str]]) -> Columns:
        items = [Text.assemble((f"{glyph:3} ", palette[name]), text) for (glyph, name), text in entries]
        return Columns(items, width=30)

    def build_section(title: str, body: RenderableType) -> Group:
        return Group(Text(title, palette["strong"]), body, Text())

    def build_key_section(title: str, actions: Sequence[Action]) -> Group:
        return build_section(
            title, build_table([(action.key_label, action.description) for action in actions], 7)
        )

    key_sections = [build_key_section(name, group) for name, group in ACTION_GROUPS.items()]
    hints = "   ".join(f"{key} {description}".replace(" ", "\xa0") for key, description in KEY_HINTS[1:])
    return Group(
        *([build_key_section("In this view", view_actions)] if view_actions else []),
        build_section("First keys", Text(hints)),
        build_section("This run", build_table(describe_components(frame) if frame else [], 15)),
        build_section("The timeline", build_legend(TIMELINE_LEGEND)),
        build_section("The map of the target", build_legend(MAP_LEGEND)),
        build_section("What is measured", build_table(list(DEFINITIONS.items()), 13)),
        Columns(key_sections, width=50),
        build_section("The mouse", Text(MOUSE_HELP)),
    )
