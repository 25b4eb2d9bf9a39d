"""Opens and records the viewer's traces, and releases their processes and temporary files."""

import asyncio
import os
import shutil
from collections.abc import Callable, Iterable
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp
from typing import Any

from timelygen.engine.common.errors import InputError
from timelygen.engine.scenarios.schema import Scenario
from timelygen.replays.files import find_unused_path
from timelygen.replays.format.schema import TRACE_SUFFIX
from timelygen.replays.recording.history import find_history_change
from timelygen.replays.recording.process import Recorder, SpawnedRecorder
from timelygen.replays.storage.trace import Trace

from .approvals import PluginApprovals
from .code.debuggers import DebuggerPool
from .lineage import get_root_stem, list_variant_paths
from .open_trace import OpenTrace

POLL_SECONDS = 0.03


def is_browsable(source: str) -> bool:
    """Return whether `source` names a directory or a CSV file, which the opening screen lists."""
    if not Path(source).is_dir():
        return Path(source).suffix.lower() == ".csv"
    from timelygen.replays import gallery

    return not gallery.find_builtin_file(source)


def is_trace_source(source: str) -> bool:
    """Return whether `source` names a trace file rather than a scenario."""
    path = Path(source)
    return path.suffix.lower() != ".toml" and (bool(path.suffix) or _is_local_file(source))


def _is_local_file(source: str) -> bool:
    from timelygen.replays import gallery

    return Path(source).is_file() and not gallery.find_builtin_file(source)


async def _check_history(original: OpenTrace, variant: OpenTrace, last_round: int) -> None:
    """Raise InputError unless `variant` equals `original` through `last_round`."""
    is_cancelled = False

    def raise_if_cancelled(_: int) -> None:
        if is_cancelled:
            raise InputError("the history check was cancelled")

    traces = original.recording, variant.recording
    try:
        t = await asyncio.to_thread(find_history_change, *traces, last_round, raise_if_cancelled)
    finally:
        is_cancelled = True
    if t:
        mismatch = f"The replayed moves differ from {original.path.name} in round {t:,}."
        raise InputError(variant.status if t > variant.round_count else mismatch)


class ViewerSession:
    def __init__(self, allow_code: bool = False) -> None:
        self.allow_code, self.approvals = allow_code, PluginApprovals()
        self.debuggers = DebuggerPool()
        self.output_directory = Path.cwd()
        self.initial_location = self.output_directory
        """The directory or the sweep's CSV file that the opening screen lists first."""
        self._traces: list[OpenTrace] = []
        self._recorders: list[Recorder] = []
        self._draft_paths: set[Path] = set()
        self._temporary_directory = TemporaryDirectory(prefix="timelygen-")

    def find_output_path(self, stem: str, suffix: str = TRACE_SUFFIX) -> Path:
        """Return an unused path in `output_directory` that starts with `stem` and ends with `suffix`."""
        return find_unused_path(stem, suffix, self.output_directory)

    def find_variant_path(self, original: OpenTrace, tag: str) -> Path:
        """Return an unused path, named after `original` and `tag`, in the directory of `original`."""
        stem, suffix = get_root_stem(original.path.stem), original.path.suffix or TRACE_SUFFIX
        return find_unused_path(f"{stem}-{tag}", suffix, self._get_variant_directory(original))

    def _get_variant_directory(self, original: OpenTrace) -> Path:
        return self.output_directory if original.is_temporary else original.path.parent

    def list_variants(self, open_trace: OpenTrace) -> list[Path]:
        """Return the paths of the run from which `open_trace` derives and of all its variants."""
        stem, directory = get_root_stem(open_trace.path.stem), self._get_variant_directory(open_trace)
        temporary_paths = [
            other.path
            for other in self._traces
            if other.is_temporary and other.path.stem == stem and directory == self.output_directory
        ]
        paths = [*temporary_paths[-1:], *list_variant_paths(directory, stem), open_trace.path]
        return list(dict.fromkeys(paths))

    def open_variant(self, path: Path) -> OpenTrace:
        """Return the open trace at `path` if this session recorded it, and otherwise open the file."""
        for other in reversed(self._traces):
            if other.path == path and (other.is_temporary or other.is_replaceable()):
                other.set_trace(other.recording)
                return other
        return self.open_trace_file(path)

    def format_path(self, path: Path) -> str:
        """Return `path` relative to `output_directory` if it is inside that directory."""
        is_inside = path.is_relative_to(self.output_directory)
        return str(path.relative_to(self.output_directory) if is_inside else path)

    def _create_temporary_path(self, name: str) -> Path:
        return Path(mkdtemp(dir=self._temporary_directory.name), name)

    def _add_trace(self, open_trace: OpenTrace) -> OpenTrace:
        self._traces.append(open_trace)
        return open_trace

    def open_trace_file(self, path: Path) -> OpenTrace:
        return self._add_trace(OpenTrace(Trace(path), allow_code=self.allow_code))

    async def open_sources(self, sources: Iterable[str]) -> list[OpenTrace]:
        return list(await asyncio.gather(*map(self._open_source, sources)))

    async def open_gallery_scenarios(self, names: Iterable[str]) -> list[OpenTrace]:
        from timelygen.replays import gallery

        recordings = (
            self.start_temporary_recording(gallery.load_builtin(name), name + TRACE_SUFFIX) for name in names
        )
        return list(await asyncio.gather(*recordings))

    async def _open_source(self, source: str) -> OpenTrace:
        """Open `source`, which is a trace file, a scenario file or the name of a gallery scenario.

        A scenario file is recorded into `output_directory`, and a gallery scenario into a temporary file.
        """
        path = Path(source)
        if is_trace_source(source):
            return await asyncio.to_thread(self.open_trace_file, path)  # It scans a file without an index.
        from timelygen.replays import gallery

        scenario = gallery.load(source)
        if path.is_file():
            return await self.start_recording(scenario, self.find_output_path(path.stem))
        return await self.start_temporary_recording(scenario, path.name + TRACE_SUFFIX)

    async def start_temporary_recording(self, scenario: Scenario, name: str) -> OpenTrace:
        return await self.start_recording(scenario, self._create_temporary_path(name))

    async def start_recording(self, scenario: Scenario, path: Path) -> OpenTrace:
        """Record `scenario` to `path` in a subprocess, and return the trace once it has a header."""
        return await self._open_recording(scenario, SpawnedRecorder(scenario, path))

    async def _open_recording(self, scenario: Scenario, recorder: Recorder) -> OpenTrace:
        self.approvals.approve_plugins(scenario)
        self._recorders.append(recorder)
        try:
            trace = await recorder.wait_for_trace()
        except BaseException:
            recorder.stop_recording()
            raise
        is_temporary = recorder.path.is_relative_to(self._temporary_directory.name)
        return self._add_trace(OpenTrace(trace, recorder, allow_code=True, is_temporary=is_temporary))

    async def record_variant(
        self,
        original: OpenTrace,
        scenario: Scenario,
        path: Path,
        *,
        shared_round_count: int,
        min_round_count: int,
        progress: Callable[[int], None],
    ) -> OpenTrace:
        """Record `scenario`, a variant of `original`, to `path`. It starts from a checkpoint if possible.

        Return once it has `min_round_count` rounds or has ended. Its first `shared_round_count` rounds must
        repeat `original`, or else InputError is raised. After an error or a cancellation, `path` is deleted.
        """
        debugger = self.debuggers.get_debugger(original)
        recorder = await debugger.record_variant(scenario, path, shared_round_count, progress)
        variant = await self._open_recording(scenario, recorder)
        try:
            while variant.is_recording and variant.round_count < min_round_count:
                progress(variant.round_count)
                await asyncio.sleep(POLL_SECONDS)
                await asyncio.to_thread(variant.read_updates)
            await _check_history(original, variant, shared_round_count)
        except BaseException:
            self.delete_trace(variant)
            raise
        return variant

    def rescore_trace(
        self, open_trace: OpenTrace, overrides: dict[str, Any], progress: Callable[[int], None]
    ) -> Trace:
        """Return a temporary copy of `open_trace`, scored with the `target` or `deadline` in `overrides`."""
        from timelygen.replays.recording.rescoring.process import rescore_isolated

        scenario = open_trace.trace.header.scenario
        rules: dict[str, Any] = {"target": scenario.target, "deadline": scenario.deadline} | overrides
        path = self._create_temporary_path(open_trace.path.name)
        return rescore_isolated(open_trace.recording, path, rules, open_trace.allow_code, progress)

    def save_copy(self, open_trace: OpenTrace) -> None:
        open_trace.save_copy(self.find_output_path(open_trace.path.stem))

    def delete_trace(self, open_trace: OpenTrace) -> None:
        self._close_trace(open_trace)
        open_trace.path.unlink(missing_ok=True)

    def create_draft_path(self, original: OpenTrace) -> Path:
        """Return an unused hidden path for recording a continuation of `original`. `close` deletes it."""
        self._draft_paths.add(
            path := find_unused_path(f".{original.path.stem}.{os.getpid()}", ".part", original.path.parent)
        )
        return path

    def commit_draft(self, draft: OpenTrace, original: OpenTrace, shared_round_count: int) -> OpenTrace:
        """Rename the finished recording `draft`, and reopen it with the checkpoints of `original`.

        It replaces `original` only if that is replaceable, so an input file is never overwritten.
        """
        self._close_trace(draft)
        if original.is_replaceable():
            shutil.copymode(path := original.path, draft.path)
        else:
            path = self.find_variant_path(original, "continued")
        continuation = OpenTrace(Trace(draft.path.replace(path)), draft.recorder, allow_code=True)
        self.debuggers.transfer_checkpoints(original, continuation, shared_round_count)
        return self._add_trace(continuation)

    def _close_trace(self, open_trace: OpenTrace) -> None:
        if open_trace.recorder:
            open_trace.recorder.stop_recording()
        self.debuggers.close_debugger(open_trace)
        open_trace.close()
        self._traces.remove(open_trace)

    def close(self) -> list[str]:
        """Stop all processes, save the pending bookmarks, and return the messages to print."""
        self.debuggers.close()
        for recorder in self._recorders:
            recorder.stop_recording()
        for path in self._draft_paths:
            path.unlink(missing_ok=True)
        messages = []
        for open_trace in self._traces:
            if open_trace.has_unsaved_bookmarks:
                messages += self._save_pending_bookmarks(open_trace)
            open_trace.close()
        self._temporary_directory.cleanup()
        return messages

    def _save_pending_bookmarks(self, open_trace: OpenTrace) -> list[str]:
        try:
            open_trace.recording.load_new_records()
            if open_trace.is_temporary:
                self.save_copy(open_trace)
                return [f"saved the trace and its bookmarks to {self.format_path(open_trace.path)}"]
            open_trace.save_bookmarks()
            return []
        except (InputError, OSError) as error:
            lines = [f"  round {bookmark.round:,}: {bookmark.note}" for bookmark in open_trace.bookmarks]
            return [f"cannot save these bookmarks of {open_trace.path.name}: {error}", *lines]
