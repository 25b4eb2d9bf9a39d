"""Recorded traces satisfy the limits of the reader and contain no local paths."""

import asyncio
import random
from contextlib import closing
from pathlib import Path

import pytest

from support.scenario_factories import build_scenario, play_chunks, record_trace
from timelygen.engine import Game, Generator, InputError
from timelygen.engine.records.chunk import COLUMNS
from timelygen.replays import Trace, record, rescore, verify
from timelygen.replays.format import encoding, schema
from timelygen.replays.recording.header import build_header
from timelygen.replays.storage import writer

PLUGIN_SOURCE = """
from timelygen.engine import Generator

class FileReader(Generator):
    def step(self, turn):
        if turn.round == 3:
            open(__file__ + ".weights")
        return turn.first_unused(turn.family[1])
"""


class VerboseGenerator(Generator):
    def step(self, turn):
        turn.note(random.Random(turn.round).randbytes(100).hex())
        turn.state(tens=turn.round // 10, constant="value")
        return turn.first_unused(turn.family[1 + turn.round % 3])


def passes_verification(trace):
    return asyncio.run(verify(trace, allow_code=True)).ok


@pytest.mark.parametrize("deadline", ["i^2", "inf"])
def test_large_notes_split_chunk_without_data_loss(deadline, tmp_path, monkeypatch):
    verbose_scenario = build_scenario(generator=VerboseGenerator, rounds=200, deadline=deadline)
    [unsplit_chunk] = play_chunks(Game(verbose_scenario))
    monkeypatch.setattr(writer, "MAX_CHUNK_TEXT_BYTES", 5000)
    monkeypatch.setattr(encoding, "MAX_RECORD_BYTES", 20_000)
    with record_trace(verbose_scenario, tmp_path / "t") as trace:
        assert len(trace.chunk_offsets) > 8
        for name in COLUMNS:
            assert trace.column(name).tolist() == unsplit_chunk[name].tolist()
        credited_ranks = [rank for chunk in trace.iter_chunks() for rank in chunk["credited"]]
        assert credited_ranks == unsplit_chunk["credited"].tolist()
        expected = unsplit_chunk.annotations["generator"]
        for t in range(1, 201):
            actual = trace.get_chunk_at(t).annotations["generator"]
            assert (actual.get_note(t), actual.get_state(t)) == (expected.get_note(t), expected.get_state(t))


def test_long_strings_split_chunk(tmp_path, monkeypatch):
    numbers = [random.Random(seed).getrandbits(3000) for seed in range(40)]
    monkeypatch.setattr(writer, "MAX_CHUNK_TEXT_BYTES", 3000)
    with record_trace(
        build_scenario(adversary={"kind": "script", "strings": numbers}, rounds=40), tmp_path / "t"
    ) as trace:
        assert len(trace.chunk_offsets) > 4
        assert trace.strings("revealed") == numbers
        assert passes_verification(trace)


def test_chunk_above_round_limit_is_split(tmp_path):
    round_count = schema.MAX_CHUNK_ROUNDS + 1
    long_scenario = build_scenario("blocks", "chain", "patient", rounds=round_count)
    with record_trace(long_scenario, tmp_path / "t", chunk_rounds=round_count) as trace:
        assert trace.column("round")[-1] == round_count
        assert trace.complete


def test_oversized_scenario_is_rejected_before_replacing_output(tmp_path):
    (tmp_path / "t").write_text("original")
    with pytest.raises(InputError, match=r"cannot be recorded.*limit"):
        asyncio.run(
            record(build_scenario().replace(title="x" * schema.MAX_RECORD_BYTES), tmp_path / "t", force=True)
        )
    assert (tmp_path / "t").read_text() == "original"


def test_locked_trace_rejects_second_writer_and_stays_readable(tmp_path):
    path, game = tmp_path / "t", Game(build_scenario())
    with closing(writer.TraceWriter(path, build_header(game, path))) as first_writer:
        for force in (False, True):
            with pytest.raises(InputError, match="another run is writing"):
                asyncio.run(record(build_scenario(), path, force=force))
        with Trace(path) as open_trace:
            assert (open_trace.rounds, open_trace.status) == (0, "still being recorded")
            first_writer.write_chunk(play_chunks(game)[0])
            open_trace.load_new_records()
            assert (open_trace.rounds, open_trace.complete) == (100, False)
            first_writer.write_index(game.ending)
            open_trace.load_new_records()
            assert open_trace.complete


@pytest.mark.parametrize("trace_directory", ["home/ada/project", "home/ada/traces", "other"])
def test_trace_contains_no_local_paths(trace_directory, tmp_path, monkeypatch):
    project, path = tmp_path / "home/ada/project", tmp_path / trace_directory / "t"
    for directory in (project, path.parent):
        directory.mkdir(parents=True, exist_ok=True)
    monkeypatch.setenv("HOME", str(project.parent))
    (project / "plugin.py").write_text(PLUGIN_SOURCE)
    with record_trace(build_scenario(generator=f"{project}/plugin.py:FileReader"), path) as trace:
        assert "'plugin.py.weights'" in trace.ending.message
        assert b"ada" not in encoding.encode_msgpack([trace.header, trace.ending])
        assert Path(trace.scenario.folder) == project
        assert passes_verification(trace)


def test_infinite_timeout_round_trips(tmp_path):
    with record_trace(build_scenario(timeout=float("inf")), tmp_path / "t") as trace:
        assert trace.scenario.timeout == float("inf")


def test_documented_keyword_names_are_accepted():
    for force in (False, True):
        asyncio.run(record(scenario=build_scenario(target=2), path="t", force=force)).close()
    with Trace("t") as trace, rescore(trace=trace, path="rescored", target=1, deadline="2i") as rescored:
        assert (rescored.scenario.target, rescored.scenario.deadline) == (1, "2i")
        assert asyncio.run(verify(trace=rescored)).ok


@pytest.mark.parametrize("name", ["plugin.py", "sibling.py", "link"])
def test_plugin_file_is_not_overwritten(name):
    for filename in ("plugin.py", "sibling.py"):
        Path(filename).write_text(PLUGIN_SOURCE)
    Path("link").hardlink_to("plugin.py")
    with pytest.raises(InputError, match=f"cannot write {name}: it is the input file"):
        asyncio.run(record(build_scenario(generator="plugin.py:FileReader"), name, force=True))
    assert Path(name).read_text() == PLUGIN_SOURCE
