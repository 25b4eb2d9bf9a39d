"""Screenshots, and the export dialog, which runs `timelygen export` in a subprocess."""

import asyncio
import shutil
import sys
from asyncio.subprocess import DEVNULL, PIPE
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp

from textual.screen import Screen

from timelygen.engine.common.errors import InputError, make_unknown_name_error
from timelygen.replays.files import check_replaceable, write_atomically
from timelygen.replays.storage.bookmarks import save_bookmarks
from timelygen.replays.storage.trace import Trace

from ..model.open_trace import OpenTrace
from ..model.replay_state import ReplayState
from ..model.session import ViewerSession
from ..model.visibility import require_visible_target
from ..rendering.screenshot import export_svg
from .consent import request_consent
from .playback import PlaybackController
from .tasks import TaskRunner

WORKER_GROUP = "export"
SCREEN_FORMATS = ("html", "gif", "cast", "svg")
TABLE_FORMATS = ("xlsx", "csv", "jsonl")
FORMATS = (*SCREEN_FORMATS, "png", "pdf", *TABLE_FORMATS)
HINT = ".html web page · .gif .cast animation · .svg screen · .png .pdf figure · .xlsx .csv .jsonl table"


@dataclass
class ExportController:
    screen: Screen[None]
    session: ViewerSession
    state: ReplayState
    playback: PlaybackController
    tasks: TaskRunner
    _is_exporting: bool = False

    async def prompt_export(self, view: str) -> None:
        require_visible_target(self.state.traces, "export")
        if self._is_exporting:
            raise InputError("an export is already running; esc cancels it")
        if self.state.is_recording:
            raise InputError("cannot export a run until its recording has ended")

        async def start_export(text: str) -> None:
            path = self.session.output_directory / Path(text.strip()).expanduser()
            file_format = path.suffix.lower().removeprefix(".")
            if view == "code" and file_format in SCREEN_FORMATS and not await self._request_consent():
                return
            options = self._build_options(file_format, view)
            check_replaceable(path, force=False)
            if not path.parent.is_dir():
                raise InputError(f"cannot write {path.name}: {path.parent} is not a directory")
            self.screen.run_worker(self._export_traces(path, options), group=WORKER_GROUP)

        default_path = self.session.find_output_path(self.state.traces[-1].path.stem, ".html")
        await self.tasks.prompt_text("export to", HINT, start_export, default_path.name)

    async def _request_consent(self) -> bool:
        for open_trace in self.state.traces:
            purpose = f"Exporting the code of {open_trace.path.name}"
            if not await request_consent(self.screen.app, self.session, open_trace, purpose):
                return False
        self.playback.request_frame()  # The Code view may now start its replay.
        return True

    async def save_screenshot(self) -> None:
        stem = f"{self.state.traces[-1].path.stem}-{self.state.playhead.round}"
        path = self.session.find_output_path(stem, ".svg")
        with write_atomically(path) as file:
            file.write(export_svg(self.screen.app).encode(errors="replace"))
        self.tasks.notify_info(f"Saved {self.session.format_path(path)}.")

    def cancel_export(self) -> None:
        self.screen.workers.cancel_group(self.screen, WORKER_GROUP)

    def _build_options(self, file_format: str, view: str) -> list[str]:
        """Return the options of `timelygen export` that reproduce the screen in `file_format`."""
        traces, t = self.state.traces, self.state.playhead.round
        if file_format not in FORMATS:
            raise make_unknown_name_error("format", file_format, FORMATS)
        if file_format in TABLE_FORMATS and len(traces) > 1:
            raise InputError(f"format {file_format} holds one trace, but {len(traces)} are open")
        options = ["--allow-code"] * all(open_trace.allow_code for open_trace in traces)
        if file_format in SCREEN_FORMATS:
            options.append(f"--view={view}")
        if file_format == "svg" or (file_format in ("png", "pdf") and t):
            options.append(f"--at={t}")
        for key in ("target", "deadline"):
            shown = [getattr(open_trace.trace.header.scenario, key) for open_trace in traces]
            if shown != [getattr(open_trace.recording.header.scenario, key) for open_trace in traces]:
                if len(set(shown)) > 1:
                    raise InputError(f"cannot export traces that are rescored with different values of {key}")
                options.append(f"--{key}={shown[0]}")
        return options

    async def _export_traces(self, path: Path, options: list[str]) -> None:
        self._is_exporting, label = True, f"exporting {path.name}"
        self.tasks.show_progress(label, 0)
        try:
            with TemporaryDirectory(prefix="timelygen-") as directory:
                inputs = [
                    await asyncio.to_thread(_prepare_input, trace, directory) for trace in self.state.traces
                ]
                messages = await self._run_command([*inputs, f"--output={path}", *options], label)
            if any(open_trace.watches for open_trace in self.state.traces):
                messages.append("It has no watches, because the trace does not store them.")
            self.tasks.notify_info(" ".join([f"Saved {self.session.format_path(path)}.", *messages]))
        except (InputError, OSError) as error:
            self.tasks.notify_error(error)
        finally:
            self._is_exporting = False
            self.tasks.show_progress("")

    async def _run_command(self, arguments: list[str], label: str) -> list[str]:
        """Run `timelygen export` with `arguments`. Return its warnings, or raise InputError if it fails."""
        command = [sys.executable, "-P", "-m", "timelygen.tui", "export", "--progress", *arguments]
        process = await asyncio.create_subprocess_exec(
            *command, stdin=DEVNULL, stdout=DEVNULL, stderr=PIPE, cwd=self.session.output_directory
        )
        assert process.stderr
        messages = []
        try:
            async for raw_line in process.stderr:
                line = raw_line.decode(errors="replace").strip()
                if line.endswith("%") and line[:-1].isdecimal():
                    self.tasks.show_progress(label, int(line[:-1]) / 100)
                else:
                    messages.append(line.removeprefix("timelygen: "))
            if exit_code := await process.wait():
                raise InputError(messages[-1] if messages else f"the export exited with code {exit_code}")
        finally:
            if process.returncode is None:
                process.terminate()  # The command removes its partial file.
                await process.wait()
        return messages


def _prepare_input(open_trace: OpenTrace, directory: str) -> str:
    """Return the path of the recording, or of a copy under `directory` if its bookmarks are unsaved."""
    open_trace.recording.check_unchanged()
    if not (open_trace.has_unsaved_bookmarks and open_trace.recording.index):
        return str(open_trace.path)
    path = shutil.copyfile(open_trace.path, Path(mkdtemp(dir=directory), open_trace.path.name))
    with Trace(path) as copy:
        save_bookmarks(copy, open_trace.bookmarks).close()
    return str(path)
