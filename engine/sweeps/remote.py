"""Plays a run on a cluster's worker, which may lack the client's files."""

import sys
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from msgspec import structs

from ..plugins.user_code import is_user_path
from .task import VERSION, Run, RunResult, execute_run


def execute_remote_run(run: Run, contents: Mapping[Path, bytes], search_path: list[str]) -> RunResult:
    """Play `run` on a machine that may lack the client's files, whose bytes are in `contents`.

    `search_path` is the client's `sys.path`.
    """
    if run.version != VERSION:
        return RunResult(run.make_error_rows(f"expected timelygen {run.version}, the worker has {VERSION}"))
    with suppress(OSError):
        if run.working_directory.is_dir() and all(path.read_bytes() == contents[path] for path in contents):
            sys.path[:0] = [entry for entry in search_path if entry not in sys.path and is_user_path(entry)]
            return execute_run(run)
    with TemporaryDirectory(prefix="timelygen-") as directory:
        return _execute_in_mirror(run, contents, search_path, Path(directory).resolve())


def _execute_in_mirror(
    run: Run, contents: Mapping[Path, bytes], search_path: list[str], root: Path
) -> RunResult:
    """Play `run` on a copy of the client's directory tree under `root`."""

    def map_to_mirror(path: str | Path) -> Path:
        return root.joinpath(*Path(path).parts[1:])

    def map_to_client(path: Path) -> Path:
        return "/" / path.relative_to(root) if path.is_relative_to(root) else path

    for path, content in contents.items():
        map_to_mirror(path).parent.mkdir(parents=True, exist_ok=True)
        map_to_mirror(path).write_bytes(content)
    map_to_mirror(run.working_directory).mkdir(parents=True, exist_ok=True)
    sys.path[:0] = [str(map_to_mirror(entry)) for entry in search_path]
    mirrored_run = structs.replace(
        run,
        files={map_to_mirror(path): digest for path, digest in run.files.items()},
        working_directory=map_to_mirror(run.working_directory),
    )
    result = execute_run(mirrored_run, root)
    files = {map_to_client(path): digest for path, digest in result.files.items()}
    return RunResult(result.rows, files, result.modified_file and map_to_client(result.modified_file))
