import asyncio
import shutil
from pathlib import Path

import pytest

from support.scenario_factories import build_scenario, record_trace
from support.trace_mutation import rewrite_trace
from timelygen.engine import InputError
from timelygen.engine.records.chunk import COLUMNS
from timelygen.replays import ReplayMismatchError, Trace, rescore, resume, verify
from timelygen.replays.files import lock_file
from timelygen.replays.recording.resume import repair_trailer
from timelygen.replays.recording.trust import UntrustedCodeError

FIXTURES = Path(__file__).parents[1] / "fixtures/v1"
SCENARIO = build_scenario(
    {"kind": "blocks", "twin": True},
    "chain",
    "sbg",
    rounds=300,
    forks=[{"round": 200, "seed": 3}],
    bookmarks=[{"round": 5, "note": "bookmark"}],
)


def read_columns(trace):
    return {name: trace.column(name).tolist() for name in COLUMNS}


@pytest.fixture
def trace_path(tmp_path):
    record_trace(SCENARIO, tmp_path / "t", chunk_rounds=100).close()
    return tmp_path / "t"


@pytest.mark.parametrize("chunk_count", [0, 1, 2])
@pytest.mark.parametrize("tail", [b"", bytes(50)], ids=["truncated", "zero-filled"])
def test_resumed_trace_equals_uninterrupted_run(chunk_count, tail, trace_path):
    with Trace(trace_path) as complete_trace:
        expected, size = read_columns(complete_trace), int(complete_trace.chunk_offsets[chunk_count])
    trace_path.write_bytes(trace_path.read_bytes()[:size] + tail)
    trace_path.chmod(0o600)
    with asyncio.run(resume(trace_path)) as trace:
        assert (read_columns(trace), trace.complete) == (expected, True)
        assert asyncio.run(verify(trace)).ok
    assert (list(trace_path.parent.iterdir()), trace_path.stat().st_mode & 0o777) == ([trace_path], 0o600)


def test_finished_trace_is_extended_with_its_bookmarks(trace_path, tmp_path):
    (link := tmp_path / "link").symlink_to(trace_path)
    with (
        asyncio.run(resume(link, rounds=900)) as trace,
        record_trace(SCENARIO.replace(rounds=900), tmp_path / "u") as uninterrupted,
    ):
        assert read_columns(trace) == read_columns(uninterrupted)
        assert [bookmark.note for bookmark in trace.bookmarks] == ["bookmark"]
    assert link.is_symlink()


def test_mismatch_raises_and_leaves_file_unchanged(trace_path, tmp_path):
    with Trace(trace_path) as trace:
        mutated = rewrite_trace(trace, tmp_path / "mutated", 250, revealed=2)
    original_bytes = mutated.read_bytes()
    with pytest.raises(ReplayMismatchError, match="round 250: the trace has revealed = 4"):
        asyncio.run(resume(mutated, rounds=900))
    assert mutated.read_bytes() == original_bytes
    assert set(tmp_path.iterdir()) == {mutated, trace_path}


def test_invalid_resume_error_names_cause(trace_path, tmp_path):
    with pytest.raises(InputError, match=r"at least the 300 recorded in .*, got 299"):
        asyncio.run(resume(trace_path, rounds=299))
    with lock_file(trace_path), pytest.raises(InputError, match="another run is writing"):
        asyncio.run(resume(trace_path, rounds=400))
    with Trace(trace_path) as trace:
        rescore(trace, tmp_path / "rescored", target=2).close()
    with pytest.raises(InputError, match="is rescored"):
        asyncio.run(resume(tmp_path / "rescored", rounds=400))


def test_fixed_plugin_resumes_past_fault_and_earlier_fault_is_rejected(tmp_path):
    def write_plugin(failure_round):
        step_source = (
            "    def step(self, turn):\n"
            f"        assert turn.round != {failure_round}\n"
            "        return 1000 + turn.round\n"
        )
        (tmp_path / "plugin.py").write_text(
            f"from timelygen.engine import Generator\nclass FaultyGenerator(Generator):\n{step_source}"
        )

    write_plugin(50)
    record_trace(
        build_scenario(generator="plugin.py:FaultyGenerator", folder=str(tmp_path)), tmp_path / "t"
    ).close()
    with pytest.raises(UntrustedCodeError, match=r"plugin.py:FaultyGenerator: allow_code is false$"):
        asyncio.run(resume(tmp_path / "t"))
    write_plugin(20)
    with pytest.raises(ReplayMismatchError, match="stopped early, at round 20"):
        asyncio.run(resume(tmp_path / "t", allow_code=True))
    write_plugin(0)
    with asyncio.run(resume(tmp_path / "t", allow_code=True)) as trace:
        assert (trace.rounds, trace.complete) == (100, True)


def test_every_invalid_trailer_is_repaired(trace_path):
    original_bytes = trace_path.read_bytes()
    with Trace(trace_path) as trace:
        assert not repair_trailer(trace)
    trailer_offset = original_bytes.rindex(b"\x93\xa3end")
    for size in range(trailer_offset, len(original_bytes) + 1):
        for suffix in [b"junk", bytes(50)] + [b""] * (size < len(original_bytes)):
            trace_path.write_bytes(original_bytes[:size] + suffix)
            with Trace(trace_path) as trace:
                assert repair_trailer(trace)
            assert trace_path.read_bytes() == original_bytes


def test_read_only_trace_is_not_resumed(trace_path):
    original_bytes = trace_path.read_bytes()
    trace_path.chmod(0o444)
    with pytest.raises(InputError, match="read-only"):
        asyncio.run(resume(trace_path, rounds=400))
    assert (trace_path.read_bytes(), list(trace_path.parent.iterdir())) == (original_bytes, [trace_path])


def test_mismatch_error_names_round_and_recording_release():
    fixture_path = FIXTURES / "skipped-string.tgtrace"
    copy_path = shutil.copyfile(fixture_path, Path("copy"))
    with pytest.raises(ReplayMismatchError, match=r"round 131,098: .*recorded by timelygen 0\.1\.0"):
        asyncio.run(resume(copy_path, rounds=140_000))
    assert copy_path.read_bytes() == fixture_path.read_bytes()
