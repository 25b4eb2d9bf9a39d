"""File replacement: modes, read-only files, locks and input files."""

import fcntl
import os
import stat
from pathlib import Path

import pytest

from timelygen.engine import InputError
from timelygen.replays.files import (
    FileConflictError,
    FileLockedError,
    create_locked_file,
    lock_file,
    reject_input_overwrite,
    write_atomically,
)

WRITERS = pytest.mark.parametrize("open_output", [create_locked_file, write_atomically])


@pytest.fixture
def existing_path():
    path = Path("output")
    path.write_bytes(b"old")
    return path


@pytest.fixture(autouse=True)
def _set_umask():
    previous_umask = os.umask(0o022)
    yield
    os.umask(previous_umask)


@pytest.fixture
def _emulate_nfs_locks(monkeypatch):
    """Require write access for an exclusive lock and read access for a shared one, as flock(2) on NFS."""
    original_flock = fcntl.flock

    def lock_with_access_check(file, operation):
        access_mode = fcntl.fcntl(file, fcntl.F_GETFL) & os.O_ACCMODE
        assert not (operation & fcntl.LOCK_EX and access_mode == os.O_RDONLY)
        assert not (operation & fcntl.LOCK_SH and access_mode == os.O_WRONLY)
        original_flock(file, operation)

    monkeypatch.setattr(fcntl, "flock", lock_with_access_check)


def get_mode(path):
    return stat.S_IMODE(path.stat().st_mode)


@WRITERS
@pytest.mark.parametrize("mode", [0o600, 0o640, 0o666, 0o755], ids=oct)
def test_replacement_preserves_mode(open_output, mode, existing_path):
    existing_path.chmod(mode)
    with open_output(existing_path, force=True) as file:
        assert stat.S_IMODE(os.fstat(file.fileno()).st_mode) == mode
        file.write(b"new")
    assert (existing_path.read_bytes(), get_mode(existing_path)) == (b"new", mode)
    assert list(Path().iterdir()) == [existing_path]


@WRITERS
def test_new_file_has_default_mode(open_output):
    with open_output(Path("new"), force=False):
        pass
    assert get_mode(Path("new")) == 0o644


@WRITERS
@pytest.mark.parametrize("force", [False, True])
@pytest.mark.parametrize("name", ["output", "symlink"])
def test_read_only_file_is_not_replaced(open_output, force, name, existing_path):
    Path("symlink").symlink_to(existing_path)
    existing_path.chmod(0o444)
    with pytest.raises(InputError, match=f"{name}: it is read-only"), open_output(Path(name), force):
        pass
    assert Path(name).read_bytes() == b"old"


@WRITERS
def test_existing_file_requires_force(open_output, existing_path):
    with (
        pytest.raises(FileConflictError, match=r"output: the file exists$"),
        open_output(existing_path, force=False),
    ):
        pass
    assert existing_path.read_bytes() == b"old"


@WRITERS
@pytest.mark.usefixtures("_emulate_nfs_locks")
def test_locks_exclude_writers_under_nfs_semantics(open_output, existing_path):
    with lock_file(existing_path), pytest.raises(FileLockedError), open_output(existing_path, force=True):
        pass
    assert existing_path.read_bytes() == b"old"
    with open_output(existing_path, force=True) as file:
        file.write(b"new")
    assert existing_path.read_bytes() == b"new"


def test_interrupted_atomic_write_removes_temporary_file(existing_path):
    with pytest.raises(KeyboardInterrupt), write_atomically(existing_path, force=True) as file:
        file.write(b"new")
        raise KeyboardInterrupt
    assert (list(Path().iterdir()), existing_path.read_bytes()) == ([existing_path], b"old")


@pytest.mark.parametrize("name", ["output", "directory/../output", "symlink", "hardlink"])
def test_input_file_is_rejected_as_output_under_any_name(name, existing_path):
    Path("directory").mkdir()
    Path("symlink").symlink_to(existing_path)
    Path("hardlink").hardlink_to(existing_path)
    with pytest.raises(InputError, match=f"cannot write {name}: it is the input file output"):
        reject_input_overwrite(Path(name), ["missing", "x" * 5000, "\0", existing_path])
    with pytest.raises(InputError, match=f"it is the input file {name}"):
        reject_input_overwrite(existing_path, [name])
    Path("copy").write_bytes(existing_path.read_bytes())
    reject_input_overwrite(Path("copy"), [name])
