"""Builds traces that have valid checksums and one invalid value."""

import zlib
from contextlib import closing
from dataclasses import replace

import msgpack
import msgspec
import numpy as np
import zstandard

from timelygen.replays import Trace, export_csv, export_jsonl
from timelygen.replays.format import encoding, schema
from timelygen.replays.storage.writer import TraceWriter
from timelygen.tui.cli.reports import overview


def pack_values(values):
    return msgspec.to_builtins(encoding.pack_integers(np.array(values, np.int64)), builtin_types=[bytes])


def unpack_values(column):
    return encoding.unpack_integers(schema.PackedIntegers(*column), column[0])


def encode_text(value):
    return zstandard.compress(msgpack.packb(value))


def decode_text(data):
    return msgpack.unpackb(zstandard.decompress(data), strict_map_key=False)


def read_records(path):
    """Return [kind, fields] for the header, each chunk and the index of the trace at `path`."""
    with path.open("rb") as file:
        _, *records = msgpack.Unpacker(file)
    return [[kind, msgpack.unpackb(body)] for kind, _, body in records if kind != "end"]


def write_records(records, path, preserve_offsets=False):
    data, offsets = encoding.encode_preamble(1), []
    for kind, fields in records:
        start = len(data)
        offsets += [start] * (kind == "chunk")
        if kind == "index" and not preserve_offsets:
            fields = fields | {"offsets": pack_values(offsets)}
        body = msgpack.packb(fields)
        data += msgpack.packb([kind, zlib.crc32(kind.encode() + body), body])
        data += encoding.encode_trailer(start) * (kind == "index")
    path.write_bytes(data)
    return path


def rewrite_trace(trace, path, t=None, header=None, **values):
    """Copy `trace` to `path` with the column `values` in round `t`, and recompute its summaries."""
    with closing(TraceWriter(path, msgspec.structs.replace(trace.header, **header or {}))) as writer:
        for chunk in trace.iter_chunks():
            columns = {name: column.copy() for name, column in chunk.columns.items()}
            if t and chunk.first_round <= t <= chunk.last_round:
                for name, value in values.items():
                    columns[name][t - chunk.first_round] = value
            writer.write_chunk(replace(chunk, columns=columns))
        writer.write_index(trace.ending, trace.strayed)
    return path


def read_all_fields(path):
    with Trace(path) as trace:
        trace.verify_checksums()
        for chunk in trace.iter_chunks():
            dict(chunk.columns)
            for position in {*chunk["source"].tolist(), *chunk["focus"].tolist()} - {0}:
                chunk.language_names[position]
            for annotations in chunk.annotations.values():
                annotations.get_state(chunk.last_round)
                annotations.get_note(chunk.last_round)
            chunk.format_string("proposal", chunk.last_round)
        for chunk_index in range(len(trace.chunk_offsets)):
            trace.get_checkpoints(chunk_index)
        trace.read_rank_index()
        return (
            overview.format_text(trace),
            overview.format_json(trace),
            *export_jsonl(trace),
            *export_csv(trace),
        )
