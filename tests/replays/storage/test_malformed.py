"""Records with valid checksums and invalid content."""

import asyncio
import copy
import os
import random
import tracemalloc

import pytest
import zstandard

from support.scenario_factories import build_scenario, record_trace
from support.trace_mutation import (
    decode_text,
    encode_text,
    pack_values,
    read_all_fields,
    read_records,
    unpack_values,
    write_records,
)
from timelygen.engine import Generator, InputError
from timelygen.engine.strings import TABLE_FLAG
from timelygen.replays import Trace, TraceError, verify
from timelygen.replays.format import schema

FUZZ_CASE_COUNT = int(os.environ.get("TIMELYGEN_FUZZ", "1")) * 150


class AnnotatingGenerator(Generator):
    def step(self, turn):
        turn.note("a note")
        turn.state(count=turn.round)
        return turn.first_unused(turn.family[1])


@pytest.fixture(scope="module")
def records_by_sample(tmp_path_factory):
    script = {"kind": "script", "strings": ["2^200", 6]}
    words = {"kind": "regex", "alphabet": "ab", "languages": ["(a|b)*", "a*"]}
    scenarios = {
        "numbers": build_scenario("multiples", script, AnnotatingGenerator, rounds=60),
        "far": build_scenario({"kind": "markers", "twin": True}, "chain", "sbg", rounds=60),
        "words": build_scenario(words, "ordered", "km", rounds=60, target=2, deadline="inf"),
    }
    directory = tmp_path_factory.mktemp("records_by_sample")
    for name, game in scenarios.items():
        record_trace(game, directory / name, chunk_rounds=30).close()
    return {name: read_records(directory / name) for name in scenarios}


def make_mutation(*path, value):
    """Return a function that sets the field at `path`. None deletes it, and a callable transforms it."""

    def apply_mutation(records):
        *parent_keys, last_key = path
        container = records[parent_keys[0]][1]
        for key in parent_keys[1:]:
            container = container[key]
        if value is None:
            del container[last_key]
        else:
            container[last_key] = value(container[last_key]) if callable(value) else value

    return apply_mutation


def mutate_first_value(column, value):
    return make_mutation(
        1, "columns", column, value=lambda old: pack_values([value, *unpack_values(old)[1:]])
    )


def mutate_annotations(**fields):
    return make_mutation(
        1, "commentary", value=lambda old: encode_text(decode_text(old) | {"generator": fields})
    )


HEADER, CHUNK, INDEX = 0, 1, -1
MUTATIONS = {
    "missing column": make_mutation(CHUNK, "columns", "verdict", value=None),
    "short column": make_mutation(CHUNK, "columns", "output", value=pack_values([1, 2])),
    "column shorter than declared": make_mutation(
        CHUNK, "columns", "output", value=(30, *pack_values([1, 2])[1:])
    ),
    "invalid width": make_mutation(CHUNK, "columns", "move", 2, value=3),
    "move out of range": mutate_first_value("move", 3),
    "negative verdict": mutate_first_value("verdict", -1),
    "verdict inconsistent with totals": mutate_first_value("verdict", 2),
    "negative code": mutate_first_value("revealed", -5),
    "code below minimum string": mutate_first_value("revealed", 0),
    "more timely than settled": mutate_first_value("timely", 2),
    "negative rank": mutate_first_value("rank", -1),
    "negative count": mutate_first_value("union", -1),
    "epoch 0": mutate_first_value("epoch", 0),
    "decreasing epoch": mutate_first_value("epoch", 4),
    "credit for an unsettled rank": make_mutation(
        CHUNK, "columns", "credited", value=lambda old: pack_values([999] * old[0])
    ),
    "missing table entry": make_mutation(CHUNK, "table", value=encode_text({})),
    "uncompressed table entry": make_mutation(CHUNK, "table", value=encode_text({TABLE_FLAG: b"12"})),
    "non-numeric table entry": make_mutation(
        CHUNK, "table", value=encode_text({TABLE_FLAG: zstandard.compress(b"x")})
    ),
    "missing name": make_mutation(CHUNK, "names", value=encode_text({})),
    "missing commentary": make_mutation(CHUNK, "commentary", value=encode_text({})),
    "note without a round": mutate_annotations(notes=["a"]),
    "note outside the chunk": mutate_annotations(notes=["a"], note_rounds=[31]),
    "unexpected checkpoint": make_mutation(CHUNK, "checkpoints", value=pack_values([1] * 15)),
    "overflowing total": make_mutation(CHUNK, "totals", 4, value=2**64 - 1),
    "too few totals": make_mutation(CHUNK, "totals", value=[30]),
    "non-contiguous chunk": make_mutation(CHUNK, "first", value=2),
    "oversized chunk": make_mutation(CHUNK, "count", value=10**9),
    "NaN density": make_mutation(CHUNK, "span", 0, value=float("nan")),
    "unknown strings": make_mutation(HEADER, "strings", value={"kind": "trees"}),
    "empty alphabet": make_mutation(HEADER, "strings", value={"kind": "words", "alphabet": ""}),
    "player without a kind": make_mutation(HEADER, "scenario", "generator", value={}),
    "bytes in the scenario": make_mutation(HEADER, "scenario", "family", "x", value=b"\0"),
    "script that names a file": make_mutation(HEADER, "scenario", "adversary", "file", value="notes.txt"),
    "no segments": make_mutation(HEADER, "segments", value=[]),
    "finished before last round": make_mutation(HEADER, "scenario", "rounds", value=61),
    "short rank index": make_mutation(INDEX, "output_rounds", value=pack_values([1])),
    "rank index beyond last round": make_mutation(INDEX, "reveal_rounds", value=pack_values([61] * 65_536)),
    "ending in another round": make_mutation(INDEX, "ending", value={"kind": "fault", "round": 7}),
    "negative totals": make_mutation(INDEX, "totals", value=lambda old: pack_values(-unpack_values(old))),
    "target position 0": make_mutation(HEADER, "target_position", value=0),
}
EXPECTED_CAUSES = {
    "missing column": "column 'verdict' is missing",
    "short column": "column 'output' must have 30 values, got 2",
    "column shorter than declared": "column 'output' must decompress to 30 bytes, got 2",
    "invalid width": "Invalid enum value 3",
    "move out of range": "column 'move' must be between 0 and 2, got 3",
    "negative verdict": "column 'verdict' must be between 0 and 2, got -1",
    "verdict inconsistent with totals": "the 'hallucinations' count of column 'verdict' must be 0, got 1",
    "negative code": "column 'revealed' must have codes of at least 1, got -5",
    "code below minimum string": "column 'revealed' must have codes of at least 1, got 0",
    "more timely than settled": "column 'timely'",
    "negative rank": "column 'rank' must be between 0 and",
    "negative count": "column 'union' must be nondecreasing and at least 0",
    "epoch 0": "column 'epoch' must be nondecreasing and at least 1",
    "decreasing epoch": "column 'epoch' must be nondecreasing",
    "credit for an unsettled rank": "column 'credited' must be between 1 and 5, got 999",
    "missing table entry": f"has code {TABLE_FLAG}, which is not in chunk.table",
    "uncompressed table entry": "of chunk.table is not a valid Zstandard frame",
    "non-numeric table entry": "of chunk.table must be at most 4,000 digits",
    "missing name": "chunk.names has no entry for position 1",
    "missing commentary": "chunk.commentary has no entry for 'adversary'",
    "note without a round": "the length of commentary.notes must be 0, got 1",
    "note outside the chunk": "note_rounds must strictly increase between 1 and 30",
    "unexpected checkpoint": "chunk.checkpoints must have 0 values, got 15",
    "overflowing total": "$.totals[4]",
    "too few totals": "the length of chunk.totals must be 15, got 1",
    "non-contiguous chunk": "chunk.first must be 1, got 2",
    "oversized chunk": "$.count",
    "NaN density": "span must be between 0 and 1, got nan",
    "unknown strings": "the header is malformed",
    "empty alphabet": "alphabet",
    "player without a kind": "`kind` in the header must be a string, got NoneType",
    "bytes in the scenario": "the header is malformed",
    "script that names a file": "has the key `file`",
    "no segments": "header.segments[0].first must be 1, got None",
    "finished before last round": "the round count of a finished run must be 61, got 60",
    "short rank index": "index.output_rounds must have 65,536 values, got 1",
    "rank index beyond last round": "index.reveal_rounds must be between 0 and 60, got 61",
    "ending in another round": "index.ending.round must be 61, got 7",
    "negative totals": "each running total must be between 0 and",
    "target position 0": "$.target_position",
}


@pytest.mark.parametrize("mutation", MUTATIONS)
def test_malformed_record_error_names_file_and_cause(mutation, records_by_sample, tmp_path):
    records = copy.deepcopy(records_by_sample["numbers"])
    MUTATIONS[mutation](records)
    with pytest.raises(TraceError, match="mutated") as error:
        read_all_fields(write_records(records, tmp_path / "mutated"))
    assert EXPECTED_CAUSES[mutation] in str(error.value)


def test_invalid_checkpoint_error_identifies_its_chunk(tmp_path):
    record_trace(build_scenario(rounds=10_000), tmp_path / "t", chunk_rounds=2000).close()
    records = read_records(tmp_path / "t")
    make_mutation(3, "checkpoints", value=lambda old: pack_values([*unpack_values(old)[:-1], 1]))(records)
    with Trace(write_records(records, tmp_path / "mutated")) as trace:
        assert trace.get_checkpoints(0, 4)[:, 0].tolist() == [1024, 8192, 9216]
        with pytest.raises(TraceError, match="in rounds 4,001 to 6,000"):
            trace.get_checkpoints(0, 1, 2, 3)


def test_unknown_fields_columns_and_records_are_ignored(records_by_sample, tmp_path):
    expected = read_all_fields(write_records(records_by_sample["far"], tmp_path / "t"))
    records = [
        [kind, fields | {"unknown_key": [1]}] for kind, fields in copy.deepcopy(records_by_sample["far"])
    ]
    records[CHUNK][1]["columns"]["unknown_key"] = pack_values([1])
    records.insert(2, ["attachment", {}])
    assert read_all_fields(write_records(records, tmp_path / "t")) == expected
    with Trace(tmp_path / "t") as trace:
        assert asyncio.run(verify(trace)).ok


@pytest.mark.parametrize(
    "key_path", [("commentary",), ("table",), ("columns", "output", 3), ("checkpoints", 3)]
)
def test_decompression_bomb_is_rejected_with_bounded_memory(key_path, records_by_sample, tmp_path):
    records = copy.deepcopy(records_by_sample["numbers"])
    make_mutation(CHUNK, *key_path, value=zstandard.compress(bytes(schema.MAX_RECORD_BYTES + 1)))(records)
    path = write_records(records, tmp_path / "t")
    tracemalloc.start()
    with pytest.raises(TraceError, match="size of at most"):
        read_all_fields(path)
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak_bytes < 2 << 20


BOUNDARY_INTEGERS = [0, 1, -1, 2, 3, 29, 31, 1 << 32, 1 << 60, TABLE_FLAG, 1 << 62, 2**63 - 1, -(2**63)]
BOUNDARY_VALUES = [
    *BOUNDARY_INTEGERS,
    2**64 - 1,
    None,
    True,
    0.5,
    float("inf"),
    "",
    "a\0:b",
    b"",
    [],
    [[]],
    {},
    {"kind": 1},
]


def mutate_randomly(value, rng):
    """Return a copy of `value` with one nested element changed, including in packed or compressed data."""
    if (
        isinstance(value, list)
        and len(value) == 4
        and isinstance(value[3], bytes)
        and value[0]
        and rng.random() < 0.8
    ):
        values = unpack_values(value)
        index = rng.randrange(min(len(values), 60))
        values[index] = rng.choice([*BOUNDARY_INTEGERS, int(values[index - 1]), int(values[index]) + 1])
        return pack_values(values)
    if isinstance(value, bytes) and rng.random() < 0.8:
        try:
            return encode_text(mutate_randomly(decode_text(value), rng))
        except (ValueError, zstandard.ZstdError):
            return zstandard.compress(rng.randbytes(rng.choice([1, 48])))
    if value and isinstance(value, list | dict) and rng.random() < 0.95:
        keys = list(value) if isinstance(value, dict) else range(len(value))
        key, value = (
            "columns" if "columns" in keys and rng.random() < 0.5 else rng.choice(keys),
            value.copy(),
        )
        if rng.random() < 0.05:
            del value[key]
        else:
            value[key] = mutate_randomly(value[key], rng)
        return value
    return rng.choice(BOUNDARY_VALUES)


@pytest.mark.parametrize("sample", ["numbers", "far", "words"])
@pytest.mark.filterwarnings("error")
def test_fuzzed_record_is_read_or_raises_input_error(sample, records_by_sample, tmp_path):
    rejected_count = 0
    for seed in range(FUZZ_CASE_COUNT):
        rng, records = random.Random(f"{sample} {seed}"), list(records_by_sample[sample])
        kind, fields = records[index := rng.randrange(len(records))]
        records[index] = kind, mutate_randomly(fields, rng)
        path = write_records(
            records[:-1] if rng.random() < 0.2 else records, tmp_path / "t", preserve_offsets=kind == "index"
        )
        try:
            read_all_fields(path)
            with Trace(path) as trace:
                asyncio.run(verify(trace))
        except InputError:
            rejected_count += 1
    assert FUZZ_CASE_COUNT / 3 < rejected_count < FUZZ_CASE_COUNT
