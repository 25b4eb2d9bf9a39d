"""File modes, locks and write errors."""

import errno
import fcntl
import pickle
import stat
import struct
from contextlib import closing

import pytest

from support.scenario_factories import build_scenario, play_chunks, record_trace
from timelygen.engine import Game, InputError
from timelygen.engine.scenarios.schema import Bookmark
from timelygen.replays import Trace
from timelygen.replays.recording.record import build_header
from timelygen.replays.storage.bookmarks import save_bookmarks
from timelygen.replays.storage.writer import TraceWriteError, TraceWriter

BOOKMARKS = [Bookmark(7, "note")]


@pytest.fixture
def writer(tmp_path):
    with closing(TraceWriter(tmp_path / "t", build_header(Game(build_scenario()), tmp_path / "t"))) as writer:
        yield writer


@pytest.mark.parametrize("mode", [0o600, 0o640, 0o664])
def test_saving_bookmarks_preserves_file_mode(mode, tmp_path):
    with record_trace(build_scenario(), tmp_path / "t") as trace:
        trace.path.chmod(mode)
        with save_bookmarks(trace, BOOKMARKS) as saved_trace:
            assert saved_trace.bookmarks == BOOKMARKS
            assert saved_trace.has_valid_trailer
    assert stat.S_IMODE(trace.path.stat().st_mode) == mode


def test_saving_bookmarks_rejects_read_only_file(tmp_path):
    with record_trace(build_scenario(), tmp_path / "t") as trace:
        original_data = trace.path.read_bytes()
        trace.path.chmod(0o444)
        with pytest.raises(InputError, match="read-only"):
            save_bookmarks(trace, BOOKMARKS)
    assert trace.path.read_bytes() == original_data


def test_saving_bookmarks_rejects_trace_without_index(writer):
    with Trace(writer.path) as trace, pytest.raises(InputError, match=r"no index \(still being recorded\)"):
        save_bookmarks(trace, BOOKMARKS)


def emulate_nfs_flock(file, operation):
    """Acquire a byte-range lock on all of `file`, as the NFS client does for flock."""
    lock_types = {fcntl.LOCK_EX: fcntl.F_WRLCK, fcntl.LOCK_SH: fcntl.F_RDLCK, fcntl.LOCK_UN: fcntl.F_UNLCK}
    command = fcntl.F_OFD_SETLK if operation & fcntl.LOCK_NB else fcntl.F_OFD_SETLKW
    fcntl.fcntl(file, command, struct.pack("hhqqi4x", lock_types[operation & ~fcntl.LOCK_NB], 0, 0, 0, 0))


@pytest.mark.skipif(not hasattr(fcntl, "F_OFD_SETLK"), reason="requires open file description locks")
def test_is_recording_follows_writer_lock_with_nfs_semantics(tmp_path, monkeypatch):
    monkeypatch.setattr(fcntl, "flock", emulate_nfs_flock)
    path = tmp_path / "t"
    with (
        closing(TraceWriter(path, build_header(Game(build_scenario()), path))) as writer,
        Trace(path) as trace,
    ):
        assert trace.is_recording
        writer.close()
        assert not trace.is_recording
        with path.open("r+b") as file:  # This raises if the reader did not release its lock.
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)


@pytest.mark.parametrize(
    ("error_number", "expected"),
    [(errno.EAGAIN, True), (errno.EACCES, True), (errno.ENOLCK, False), (errno.ENOSYS, False)],
)
def test_is_recording_distinguishes_lock_conflict_from_unsupported_locks(
    error_number, expected, writer, monkeypatch
):
    def raise_lock_error(file, operation):
        raise OSError(error_number, "mock error")

    monkeypatch.setattr(fcntl, "flock", raise_lock_error)
    with Trace(writer.path) as trace:
        assert trace.is_recording is expected


def test_write_error_has_written_round_count(writer, monkeypatch):
    def raise_disk_full(data):
        raise OSError(errno.ENOSPC, "No space left on device")

    first_chunk, second_chunk = play_chunks(Game(build_scenario(), chunk_rounds=50))
    writer.write_chunk(first_chunk)
    monkeypatch.setattr(writer._file, "write", raise_disk_full)
    with pytest.raises(TraceWriteError, match=r"No space left on device after round 50$") as error:
        writer.write_chunk(second_chunk)
    assert pickle.loads(pickle.dumps(error.value)).written_round_count == 50
