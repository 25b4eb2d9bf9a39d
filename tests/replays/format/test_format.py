"""The format specification is accurate, and version 1 traces remain readable. Never regenerate fixtures."""

import ast
import asyncio
import json
import re
from pathlib import Path

import numpy as np
import pytest
import zstandard

from support.scenario_factories import build_scenario, record_trace
from timelygen.engine.records.chunk import COLUMNS
from timelygen.replays import Trace, export_jsonl, verify
from timelygen.replays.format.columns import STRING_COLUMNS

FIXTURE_DIRECTORY = Path(__file__).parents[1] / "fixtures/v1"
EXPECTED_RESULTS = json.loads((FIXTURE_DIRECTORY / "expected.json").read_text("utf-8"))
SPECIFICATION = (Path(__file__).parents[3] / "docs/trace-format.md").read_text("utf-8")
[READER_SOURCE] = re.findall(r"```python\n(.*?)```", SPECIFICATION, re.DOTALL)
DOCUMENTED_TOTALS = re.findall(
    r"`(\w+)`",
    " ".join(
        re.findall(r"^\| (`.*?) \|", SPECIFICATION.split("| Totals |")[1].split("\n\n")[0], re.MULTILINE)
    ),
)


@pytest.fixture(scope="module")
def reference_reader():
    exec(READER_SOURCE, namespace := {})
    return namespace


def assert_readers_agree(reference_reader, path):
    rows = list(reference_reader["iter_rounds"](path))
    with Trace(path) as trace:
        assert len(rows) == trace.rounds > 0
        for name in ("round", *COLUMNS):
            expected = trace.strings(name) if name in STRING_COLUMNS else trace.column(name).tolist()
            assert [row[name] for row in rows] == expected


def test_reference_reader_does_not_import_timelygen():
    imports = [
        node for node in ast.walk(ast.parse(READER_SOURCE)) if isinstance(node, ast.Import | ast.ImportFrom)
    ]
    modules = {getattr(node, "module", node.names[0].name) for node in imports}
    assert modules == {"zlib", "msgpack", "numpy", "zstandard"}


@pytest.mark.parametrize("name", EXPECTED_RESULTS)
def test_reference_reader_decodes_fixtures(name, reference_reader):
    assert_readers_agree(reference_reader, FIXTURE_DIRECTORY / name)


@pytest.mark.parametrize("kind", ["blocks", "markers"])
@pytest.mark.parametrize("growth", ["exponential", "polynomial"])
def test_reference_reader_decodes_new_traces(kind, growth, reference_reader, tmp_path):
    script = {"kind": "script", "strings": [10**10 + 1, 2**41 + 2, 10**30]}
    game = build_scenario({"kind": kind, "growth": growth, "twin": growth == "exponential"}, script, "sbg")
    game = game.replace(adversary={"kind": "chain"}) if growth == "exponential" else game
    record_trace(game, tmp_path / "t", chunk_rounds=60).close()
    assert_readers_agree(reference_reader, tmp_path / "t")


def test_index_and_chunk_summaries_match_specification(reference_reader):
    path, unpack_integers = FIXTURE_DIRECTORY / "far.tgtrace", reference_reader["unpack_integers"]
    with path.open("rb") as file, Trace(path) as trace:
        _, *chunks, index = (fields for _, fields in reference_reader["iter_records"](file))
        for offset, chunk in zip(unpack_integers(*index["offsets"]), chunks, strict=True):
            assert path.read_bytes()[offset:].startswith(b"\x93\xa5chunk")
            last = chunk["first"] + chunk["count"] - 1
            assert dict(zip(DOCUMENTED_TOTALS, chunk["totals"], strict=True)) == trace.get_totals(last)
        assert unpack_integers(*index["totals"]).reshape(15, -1).T.tolist() == [
            chunk["totals"] for chunk in chunks
        ]
        assert unpack_integers(*chunks[-1]["checkpoints"]).tolist() == [
            trace.column(name)[1023] for name in DOCUMENTED_TOTALS
        ]
        spans = np.frombuffer(zstandard.decompress(index["spans"]), "<f8").reshape(-1, 3)
        assert spans.tolist() == [chunk["span"] for chunk in chunks]
        assert unpack_integers(*index["output_rounds"])[trace.column("rank")[0] - 1] == 1
        assert path.read_bytes()[int.from_bytes(path.read_bytes()[-8:], "big") :].startswith(b"\x93\xa5index")
        assert (index["ending"], index["bookmarks"][0]["round"]) == ({"kind": "finished"}, 16)


@pytest.mark.parametrize("name", EXPECTED_RESULTS)
def test_version_1_fixture_matches_expected_results(name):
    expected = EXPECTED_RESULTS[name]
    with Trace(FIXTURE_DIRECTORY / name) as trace:
        assert trace.status == expected["status"]
        assert trace.summary().as_dict().items() >= expected["summary"].items()
        rows = b"".join(export_jsonl(trace)).splitlines()
        for row in expected["rows"]:
            assert json.loads(rows[row["round"] - 1]).items() >= row.items()
        assert asyncio.run(verify(trace)).ok == (name != "cut.tgtrace")


@pytest.mark.parametrize("name", ["integers.tgtrace", "twin-integers.tgtrace"])
def test_reference_reader_decodes_version_2_fixtures(name, reference_reader):
    assert_readers_agree(reference_reader, FIXTURE_DIRECTORY.with_name("v2") / name)
