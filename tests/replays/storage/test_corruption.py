"""Traces that are truncated, corrupt, of another format, or modified while open."""

import os
import shutil

import msgpack
import pytest

from support.scenario_factories import build_scenario, record_trace
from timelygen.engine import InputError
from timelygen.engine.records.totals import TOTAL_NAMES
from timelygen.replays import Trace, TraceError
from timelygen.replays.format import encoding, schema

SCENARIO = build_scenario({"kind": "blocks", "twin": True}, "chain", "sbg", rounds=80)
PREAMBLE = encoding.encode_preamble(1)
HEADER_PREFIX = PREAMBLE + b"\x93\xa6header\x00"
"""The start of a trace, up to the body of a header record with checksum 0."""


@pytest.fixture(scope="module")
def original_trace(tmp_path_factory):
    with record_trace(
        SCENARIO, tmp_path_factory.mktemp("corruption") / "t.tgtrace", chunk_rounds=40
    ) as trace:
        yield trace


@pytest.fixture
def copy_path(original_trace, tmp_path):
    return shutil.copy(original_trace.path, tmp_path / "copy.tgtrace")


def overwrite_bytes(path, offset, data):
    with path.open("r+b") as file:
        os.pwrite(file.fileno(), data, offset)


class ExpectedRecords:
    def __init__(self, trace):
        self.header, self.data, self.index = trace.header, trace.path.read_bytes(), trace.index
        self.chunk_records = [trace.read_chunk_record(index) for index in range(2)]
        self.totals = self.get_boundary_rows(trace)
        self.chunk_end_offsets = [int(trace.chunk_offsets[1]), trace.index_offset]

    @staticmethod
    def get_boundary_rows(trace):
        return list(zip(*(trace.get_boundary_totals(name).tolist() for name in TOTAL_NAMES), strict=True))

    def count_readable_chunks(self, path):
        """Assert that each record at `path` equals the original or raises, and count the equal chunks."""
        chunk_count = 0
        try:
            with Trace(path) as trace:
                assert trace.header == self.header
                assert trace.index in (None, self.index)
                assert self.get_boundary_rows(trace) == self.totals[: len(trace.chunk_offsets) + 1]
                assert trace.complete == (trace.index is not None) != bool(trace.status)
                for index in range(len(trace.chunk_offsets)):
                    assert trace.read_chunk_record(index) == self.chunk_records[index]
                    chunk_count += 1
        except TraceError as error:
            assert str(path) in str(error)
            assert "\n" not in str(error)
        return chunk_count

    def count_chunks_before(self, offset):
        return sum(end_offset <= offset for end_offset in self.chunk_end_offsets)


def test_truncation_at_any_offset_preserves_preceding_chunks(original_trace, copy_path):
    expected = ExpectedRecords(original_trace)
    for size in reversed(range(len(expected.data))):
        os.truncate(copy_path, size)
        assert expected.count_readable_chunks(copy_path) == expected.count_chunks_before(size)


def test_bit_flip_at_any_offset_preserves_preceding_chunks(original_trace, copy_path):
    expected = ExpectedRecords(original_trace)
    with copy_path.open("r+b") as file:
        for offset, byte in enumerate(expected.data):
            os.pwrite(file.fileno(), bytes([byte ^ 1 << offset % 8]), offset)
            assert expected.count_readable_chunks(copy_path) == expected.count_chunks_before(offset)
            os.pwrite(file.fileno(), bytes([byte]), offset)


def test_truncated_trace_has_original_rounds_and_incomplete_status(original_trace, copy_path):
    os.truncate(copy_path, original_trace.index_offset - 1)
    with Trace(copy_path) as trace:
        assert list(trace) == list(original_trace)[:40]
        summary = trace.summary()
        assert summary.mu_low == original_trace.summary(40).mu_low
        assert trace.status == "incomplete: cut off after round 40"
        assert (summary.ending, summary.complete, summary.remarks) == (None, False, [trace.status])
        assert (trace.corruption, trace.is_recording, trace.has_valid_trailer) == ("", False, False)


def test_corrupt_chunk_error_names_its_rounds_and_earlier_rounds_are_readable(original_trace, copy_path):
    overwrite_bytes(copy_path, original_trace.index_offset - 30, b"junk")
    with Trace(copy_path) as trace:
        assert trace.summary(40) == original_trace.summary(40)
        assert trace.strings("output", 1, 40) == original_trace.strings("output", 1, 40)
        with pytest.raises(TraceError, match=r"damaged in rounds 41 to 80.*fails its checksum") as error:
            trace.summary(41)
        assert error.value.last_valid_round == trace.count_valid_rounds() == 40
        assert "--at" not in str(error.value)
    assert original_trace.count_valid_rounds() == 80


def test_corrupt_index_error_has_last_valid_round(original_trace, copy_path):
    overwrite_bytes(copy_path, original_trace.index_offset + 30, b"junk")
    with Trace(copy_path) as trace:
        assert f"byte {original_trace.index_offset:,} fails its checksum" in trace.corruption
        with pytest.raises(TraceError, match="damaged after round 80") as error:
            trace.verify_checksums()
        assert error.value.last_valid_round == trace.count_valid_rounds() == 80


def test_invalid_trailer_is_detected_and_index_is_readable(original_trace, copy_path):
    assert original_trace.has_valid_trailer
    original_trace.check_layout()
    data, trailer = copy_path.read_bytes(), encoding.encode_trailer(original_trace.index_offset)
    truncated = [data[:-size] for size in range(1, len(trailer) + 1)]
    extended = [data + suffix for suffix in (b"\0", b"junk" * 50, trailer)]
    corrupted = [data[:-index] + bytes([data[-index] ^ 1]) + data[1 - index :] for index in (2, 12)]
    for content in (*truncated, *extended, *corrupted):
        copy_path.write_bytes(content)
        with Trace(copy_path) as trace:
            assert trace.index == original_trace.index
            assert not trace.has_valid_trailer
            with pytest.raises(TraceError, match=f"trailer at byte {len(data) - len(trailer):,}"):
                trace.check_layout()


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "it is empty"),
        (b"rounds = 5\n", "not a timelygen trace: its first bytes are b'rounds ='"),
        (schema.MAGIC[:5], "format version is truncated"),
        (schema.MAGIC + b"\xcd\x01", "format version is truncated"),
        *(
            (schema.MAGIC + msgpack.packb(version), f"version {version}; upgrade")
            for version in (3, 200, 300, 70_000)
        ),
        *(
            (schema.MAGIC + msgpack.packb(version), "not a positive integer")
            for version in (0, -1, "1", True, [1])
        ),
        (PREAMBLE, "header record at byte 18 is truncated"),
        (PREAMBLE + b"\x93" * 100_000, "record at byte 18 is malformed"),
        (PREAMBLE + msgpack.packb(["header", 0, "text"]), "record at byte 18 is malformed"),
        (PREAMBLE + encoding.encode_record("chunk", b""), "kind 'header' at byte 18, got 'chunk'"),
        (HEADER_PREFIX + b"\xc4\x00", "fails its checksum: expected 0x00000000"),
        (
            HEADER_PREFIX + b"\xc6" + schema.MAX_RECORD_BYTES.to_bytes(4),
            "header record at byte 18 is truncated",
        ),
        (HEADER_PREFIX + b"\xc6\xff\xff\xff\xff", "size of 4,294,967,295 bytes; the limit is 33,554,432"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_invalid_file_error_names_path_and_cause(content, cause, tmp_path):
    (path := tmp_path / "t").write_bytes(content)
    with pytest.raises(TraceError, match=cause) as error:
        Trace(path)
    assert str(path) in str(error.value)


@pytest.mark.parametrize("excess_bytes", [1, 1000])
def test_oversized_record_with_valid_checksum_is_reported_as_oversized(excess_bytes, tmp_path, monkeypatch):
    max_size = 100_000
    (tmp_path / "t").write_bytes(PREAMBLE + encoding.encode_record("header", bytes(max_size + excess_bytes)))
    monkeypatch.setattr(encoding, "MAX_RECORD_BYTES", max_size)
    with pytest.raises(TraceError, match=f"size of {max_size + excess_bytes:,} bytes; the limit is 100,000"):
        Trace(tmp_path / "t")


def test_non_regular_file_is_rejected_without_blocking(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    for path, cause in [
        (tmp_path, "a directory"),
        (tmp_path / "pipe", "not a regular"),
        (tmp_path / "missing", "No such"),
    ]:
        with pytest.raises(InputError, match=cause):
            Trace(path)


def test_truncation_while_open_is_detected(copy_path):
    with Trace(copy_path) as trace:
        os.truncate(copy_path, 900)
        for read_file in (trace.load_new_records, trace.check_unchanged, lambda: trace.get_chunk_at(80)):
            with pytest.raises(TraceError, match="truncated to 900 bytes while open"):
                read_file()


@pytest.mark.parametrize("replace_file", [os.replace, shutil.copyfile], ids=["renamed", "overwritten"])
def test_replacement_while_open_is_detected(replace_file, copy_path, tmp_path):
    record_trace(SCENARIO.replace(rounds=900), tmp_path / "other", chunk_rounds=40).close()
    with Trace(copy_path) as trace:
        replace_file(tmp_path / "other", copy_path)
        with pytest.raises(TraceError, match="replaced or removed while open"):
            trace.load_new_records()
