"""Checks of the recorded moves against the rules of the game: outputs, reveals and scores."""

from dataclasses import replace

import numpy as np
from pyroaring import BitMap64

from timelygen.engine.common.arrays import bitmap_to_array, get_members_in_range, to_bitmap, to_int_array
from timelygen.engine.common.text import truncate_text
from timelygen.engine.game.faults import wrap_startup_errors
from timelygen.engine.records.chunk import GAUGE_COLUMNS, SCORE_COLUMNS
from timelygen.engine.rules.inserts import iter_insert_codes
from timelygen.engine.rules.rules import Rules
from timelygen.engine.scenarios.schema import Scenario
from timelygen.engine.strings import create_codec

from ..format.schema import TraceHeader
from ..queries.diff import find_chunk_mismatch, format_mismatch
from ..recording.rescoring.rescore import iter_rescored_chunks, recode_column
from .context import VerificationContext, VerificationError


def _build_rules(scenario: Scenario, header: TraceHeader) -> Rules:
    with wrap_startup_errors(scenario):
        rules = Rules(scenario)
    if (expected := rules.family.codec.get_description()) != header.strings:
        raise VerificationError(
            f"header.strings is {truncate_text(str(header.strings))}, expected {truncate_text(str(expected))}"
        )
    return rules


def check_outputs(context: VerificationContext) -> None:
    """Check that no output repeats an earlier reveal or output."""
    codec, used_codes = create_codec(context.trace.header.strings), BitMap64()
    for chunk in context.iter_chunks():
        columns = [recode_column(chunk, name, codec) for name in ("revealed", "output")]
        interleaved_codes = np.column_stack(columns).ravel()
        unique_codes, first_indices = np.unique(interleaved_codes, return_index=True)
        chunk_codes, is_reused = to_bitmap(unique_codes), np.ones(len(interleaved_codes), bool)
        is_reused[first_indices] = np.isin(unique_codes, bitmap_to_array(chunk_codes & used_codes))
        if (is_output_reused := is_reused[1::2]).any():
            t = chunk.first_round + int(is_output_reused.argmax())
            raise VerificationError(
                f"the output {truncate_text(chunk.format_string('output', t))} was already used", t
            )
        used_codes |= chunk_codes


def check_reveals(context: VerificationContext) -> None:
    """Check that each reveal is allowed by the target and the data model, or is that round's insert."""
    rules = _build_rules(context.played_scenario, context.trace.header)
    data_model, codec = rules.data, rules.family.codec
    insert_codes = iter_insert_codes(data_model, rules.target)
    omitted_codes = to_int_array(list(data_model.omitted))
    for chunk in context.iter_chunks():
        codes = recode_column(chunk, "revealed", codec)
        # A vectorized filter accepts most rounds. The data model validates the remaining ones.
        needs_check = (rules.target.get_ranks(codes) == 0) | np.isin(codes, omitted_codes)
        needs_check |= data_model.alpha < 1
        insert_rounds = get_members_in_range(data_model.insert_rounds, chunk.first_round, chunk.last_round)
        inserts = dict(zip(insert_rounds.tolist(), insert_codes, strict=False))
        insert_indices = insert_rounds - chunk.first_round
        needs_check[insert_indices] = codes[insert_indices] != to_int_array(list(inserts.values()))
        rounds = chunk.first_round + np.flatnonzero(needs_check)
        for t, code in zip(rounds.tolist(), codes[needs_check].tolist(), strict=True):
            if t in inserts:
                actual, expected = map(truncate_text, map(codec.format_code, (code, inserts[t])))
                key = "data.insert" if t in data_model.inserts else "data.insert_at"
                raise VerificationError(f"the reveal is {actual}, expected {expected} from {key}", t)
            if reason := data_model.get_rejection_reason(rules.target, code):
                raise VerificationError(f"the reveal {reason}", t)


def check_scores(context: VerificationContext) -> None:
    """Compare the stored ranks, verdicts, gauges and `strayed` with those of a rescoring."""
    trace, header = context.trace, context.trace.header
    rules = _build_rules(trace.scenario, header)
    if header.target != rules.target.name:
        raise VerificationError(
            f"header.target is {truncate_text(header.target)}, expected {rules.target.name}"
        )
    if header.target_position not in (None, rules.target.position):
        raise VerificationError(
            f"header.target_position is {header.target_position}, expected {rules.target.position}"
        )
    # The `outside` column is relative to the target from before any rescoring.
    played_rules = _build_rules(context.played_scenario, header) if header.rescored else rules
    stage_scorer, strayed = played_rules.create_scorer(), None
    for result in iter_rescored_chunks(context.iter_chunks(), rules):
        chunk, rescored, strayed = result
        outputs = recode_column(chunk, "output", played_rules.family.codec)
        outside = stage_scorer.count_outside_stage(outputs, chunk["stage"])
        rescored = replace(rescored, columns={**rescored.columns, "outside": outside})
        if difference := find_chunk_mismatch(rescored, trace, (*SCORE_COLUMNS, *GAUGE_COLUMNS)):
            raise VerificationError(
                format_mismatch(difference, trace, rescored, "rescoring"), difference.round
            )
        if not np.array_equal(rescored["credited"], chunk["credited"]):
            raise VerificationError(
                f"the credited ranks of rounds {chunk.first_round:,} to {chunk.last_round:,} "
                "differ from computed ones",
                chunk.first_round,
            )
    if header.rescored and trace.ending and context.is_fully_readable and strayed != trace.strayed:
        raise VerificationError(f"index.strayed is {trace.strayed}, expected {strayed}", strayed)
