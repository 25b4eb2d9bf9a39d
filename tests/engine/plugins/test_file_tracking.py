"""The files that code reads or can import are recorded as its inputs."""

import json
import sqlite3
import subprocess
from contextlib import closing, suppress
from pathlib import Path

import numpy as np
import pytest

from support.sweep_helpers import write_file
from timelygen.engine.plugins.dependencies import find_source_dependencies
from timelygen.engine.plugins.file_tracking import find_changed_file, track_files


def connect_to_database(name):
    with closing(sqlite3.connect(name)):
        pass


@pytest.mark.parametrize("read_file", [np.loadtxt, connect_to_database, lambda name: Path(name).read_text()])
def test_read_file_is_recorded_and_its_change_detected(tmp_path, read_file):
    write_file("data.txt", "1")
    with track_files() as tracker:
        read_file("data.txt")
    assert find_changed_file(tracker.digests) is tracker.find_modified_file() is None
    write_file("data.txt", "22")
    assert find_changed_file(tracker.digests) == tracker.find_modified_file() == tmp_path / "data.txt"


def test_creating_a_missing_input_is_a_change(tmp_path):
    with track_files() as tracker, suppress(FileNotFoundError):
        Path("optional.txt").read_text()
    write_file("optional.txt", "")
    assert find_changed_file(tracker.digests) == tmp_path / "optional.txt"


def test_outputs_temporary_files_and_libraries_are_not_inputs():
    with track_files() as tracker:
        with suppress(FileNotFoundError):
            Path("cache.txt").read_text()
        write_file("cache.part", "1")
        Path("cache.part").replace("cache.txt")
        subprocess.run(["sh", "-c", "sleep 0.02; echo 1 > temporary.txt"], check=True)
        for name in ("cache.txt", "temporary.txt", "/dev/null", json.__file__, np.__file__):
            Path(name).read_bytes()
        Path("temporary.txt").unlink()
    assert tracker.digests == {}


def test_dependencies_include_nested_relative_and_namespace_imports(tmp_path):
    sources = {
        "plugin.py": "import json\ndef step():\n    from namespace.package import module",
        "namespace/package/__init__.py": "",
        "namespace/package/module.py": "from ..sibling import name",
        "namespace/sibling.py": "import plugin",
    }
    for name, source in {**sources, "unused.py": ""}.items():
        write_file(name, source)
    paths = find_source_dependencies(
        [tmp_path / "plugin.py"], [str(tmp_path), str(Path(json.__file__).parents[1])]
    )
    assert paths == {tmp_path / name for name in sources}
