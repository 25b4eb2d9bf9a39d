"""Column-wise formatting, tested against formatting each value on its own."""

import csv
import io
import json
import random

import msgspec
import numpy as np
import pytest

from support.scenario_factories import build_scenario, record_trace
from timelygen.engine import Generator
from timelygen.engine.strings import PACKED_FLAG, SECOND_COPY_FLAG, create_codec
from timelygen.engine.strings.number_arrays import decode_numbers
from timelygen.replays.export import row_text, text_columns
from timelygen.replays.export.csv_cells import escape_csv_cell
from timelygen.replays.export.rounds import export_csv, export_jsonl
from timelygen.replays.export.text_columns import format_integers, format_numbers, iter_row_blocks

TEXTS = ["", "plain", 'a,"b"', "=1+1", " -2", "two\nlines\r", "\0nul\0", "\x7f\u2028é", "\\", "x" * 1500]
VALUES = [*TEXTS, 1, 1.0, True, 0.0, -0.0, -3, 1e-7, 1e22, None]
CODEC_DESCRIPTIONS = [
    {"kind": "numbers", "least": 0},
    {"kind": "integers"},
    *({"kind": k, "growth": g} for k in ("blocks", "markers") for g in ("exponential", "polynomial")),
]
FAMILIES = {
    "far": {"kind": "markers", "twin": True},
    "signed": {"kind": "sets", "universe": "integers", "languages": ["3k", "6k"]},
    "words": {"kind": "regex", "alphabet": "aé", "languages": [".*"]},
    "long words": {"kind": "regex", "alphabet": "ab", "languages": ["(ab)*"]},
    "special letters": {"kind": "regex", "alphabet": '=,"\n\0', "languages": ["(?s).*"]},
}


class Annotating(Generator):
    def step(self, turn):
        if turn.rng.random() < 0.5:
            turn.note(turn.rng.choice(TEXTS))
        if turn.round > 3 and turn.rng.random() < 0.5:
            turn.state(**{'a,"key"': turn.rng.choice(VALUES)})
        if turn.round % 7:
            return turn.first_unused(turn.family[1])
        return turn.speculate(1, from_rank=turn.round)


def split_cells(part, row_count):
    return b"".join(iter_row_blocks([part, b"\n"], row_count)).decode().splitlines()


def test_integers_match_str():
    values = [sign * (10**n + step) for n in range(19) for step in (-1, 0, 1) for sign in (1, -1)]
    for sample in (values, values[:30], [0, 0], [-7], [2**63 - 1, 10_000_0001]):
        assert split_cells(format_integers(np.array(sample)), len(sample)) == list(map(str, sample))


@pytest.mark.parametrize("twin", [False, True])
@pytest.mark.parametrize("description", CODEC_DESCRIPTIONS, ids=str)
def test_number_arrays_match_decode(description, twin):
    codec, rng = create_codec(description | {"twin": twin}), random.Random(1)
    codes = [0, 1, PACKED_FLAG - 1, *(rng.getrandbits(bits) for bits in range(1, 60))]
    if "growth" in description:
        codes += [PACKED_FLAG | offset << 32 | m for offset in (0, 1, 2**24 - 1) for m in (40, 2**30 - 1)]
    codes += [code | SECOND_COPY_FLAG for code in codes if twin]
    cells = split_cells(format_numbers(decode_numbers(codec, np.array(codes))), len(codes))
    assert cells == list(map(codec.format_code, codes))
    assert decode_numbers(codec, np.array([1, codec.encode(7 * 10**40)])) is None


@pytest.mark.parametrize("ratios", [[0.0, 1.0, 1e-4, 1 / 3], [0.0, 9.9e-5, 0.5], [1e-9, 1 / 3e5]])
def test_csv_ratios_match_repr(ratios):
    assert row_text.CSV.encode_ratios(np.array(ratios)) == [repr(ratio).encode() for ratio in ratios]


@pytest.mark.parametrize("name", FAMILIES)
def test_exports_match_row_encoders(tmp_path, monkeypatch, name):
    monkeypatch.setattr(row_text, "BATCH_BYTES", 200_000)
    monkeypatch.setattr(text_columns, "BLOCK_BYTES", 20_000)
    scenario = build_scenario(FAMILIES[name], generator=Annotating, rounds=200, deadline="3*i")
    with record_trace(scenario, tmp_path / "rows.tgtrace") as trace:
        assert trace.complete, trace.status
        lines = b"".join(export_jsonl(trace, state=True)).splitlines()
        rows = list(map(json.loads, lines))
        for line, row in zip(lines, rows, strict=True):
            expected = msgspec.json.encode(row).decode().replace("\x7f\u2028", r"\u007f\u2028")
            assert line.decode() == expected
        for field in ("revealed", "output"):
            assert [row[field] for row in rows] == list(map(str, trace.strings(field)))
        for field in ("round", "epoch", "settled", "timely"):
            assert [row[field] for row in rows] == trace.column(field).tolist()
        annotations = trace.get_chunk_at(1).annotations["generator"]
        notes = {row["round"]: row["note"] for row in rows if row["note"] is not None}
        assert notes.items() >= set(zip(annotations.note_rounds, annotations.notes, strict=True))
        assert [row["mu"] is None for row in rows] == [t < 3 for t in range(1, 201)]
        assert b"".join(export_jsonl(trace, 77, 150, state=True)).splitlines() == lines[76:150]

        buffer = io.StringIO()
        for row in rows:
            state = row.pop("state")
            numbers = () if trace.scenario.family["kind"] == "regex" else ("revealed", "output")
            csv.writer(buffer, lineterminator="\n").writerow(
                escape_csv_cell(cell) if type(cell) is str and key not in numbers else cell
                for key, cell in (row | state).items()
            )
        assert b"".join(export_csv(trace, state=True)).decode().partition("\n")[2] == buffer.getvalue()
