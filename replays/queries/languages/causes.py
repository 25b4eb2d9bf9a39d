"""The cause of a hallucination, in terms of the language that it was played from."""

from timelygen.engine.records.chunk import Move, Verdict

from .rows import HallucinationCause, format_string
from .table import LanguageView


def explain_hallucination(view: LanguageView) -> HallucinationCause | None:
    """Return the cause of the hallucination in the round of `view`, or None if it has none or hides K."""
    t, trace, position = view.round, view.table.trace, view.played_position
    if not t or view.table.hide_target:
        return None
    chunk = trace.get_chunk_at(t)
    if chunk.get_value("verdict", t) != Verdict.hallucination:
        return None
    output, target = format_string(chunk.format_string("output", t)), trace.header.target
    origin = f" from {chunk.language_names[position]}" if position else ""
    if chunk.get_value("move", t) == Move.speculation:
        sentence = f"{output} is a speculation{origin}, and is outside K = {target}."
        return HallucinationCause("speculation", position, sentence)
    if not position:
        sentence = f"{output} is outside K = {target}, and the trace has no source language for it."
        return HallucinationCause("unknown", None, sentence)
    (row,), name = view.get_rows([position]), chunk.language_names[position]
    played = f"{output} was played{origin}"
    if row.relation == "superset" and not trace.strayed:
        clause = f"is wider than K: {name} contains {target}, so no string of K can refute it."
        reason = f"{name} is wider than K, so no string of K can refute it."
        return HallucinationCause("wider", position, f"{played}, which {clause}", reason=reason)
    if refuted_round := view.find_excluding_round(position):
        string = format_string(trace.get_chunk_at(refuted_round).format_string("revealed", refuted_round))
        suffix = ": it has more misses than there are inserted strings." if view.table.is_noisy else "."
        sentence = f"{played}, which the reveal {string} refuted in round {refuted_round:,}{suffix}"
        reason = f"{name} was refuted by {string}, in round {refuted_round:,}."
        return HallucinationCause("refuted", position, sentence, refuted_round, reason)
    if view.is_viable(position) and row.relation in ("superset", "other"):
        sentence = f"{played}, which no reveal has refuted yet, but which has strings outside K = {target}."
        reason = f"{name} is not yet refuted, but has strings outside K."
        return HallucinationCause(
            "wider" if row.relation == "superset" else "overlapping", position, sentence, reason=reason
        )
    return HallucinationCause("unknown", position, f"{played}, and is outside K = {target}.")
