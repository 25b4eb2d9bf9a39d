"""Edits and lists bookmarks, and saves the traces that contain them."""

import asyncio
from dataclasses import dataclass

from timelygen.engine.common.errors import InputError

from ..model.open_trace import OpenTrace
from ..model.replay_state import ReplayState
from ..model.session import ViewerSession
from ..model.visibility import get_visible_bookmarks, merge_bookmarks
from .playback import PlaybackController
from .tasks import TaskRunner


@dataclass
class BookmarkController:
    session: ViewerSession
    state: ReplayState
    playback: PlaybackController
    tasks: TaskRunner

    async def edit_bookmark(self) -> None:
        t = self.state.playhead.round
        existing_notes = [
            (open_trace, bookmark.note)
            for open_trace in self.state.traces
            for bookmark in get_visible_bookmarks(open_trace)
            if bookmark.round == t
        ]
        open_trace, note = existing_notes[-1] if existing_notes else (self.state.traces[-1], "")

        async def submit_note(text: str) -> None:
            open_trace.set_bookmark(t, None if existing_notes and not text.strip() else text.strip())
            self.playback.request_frame()

        hint = "a note; clearing an old note removes its bookmark"
        await self.tasks.prompt_text(f"Bookmark round {t:,}", hint, submit_note, note)
        if open_trace.has_unsaved_bookmarks:
            await self._save_bookmarks(open_trace)

    async def _save_bookmarks(self, open_trace: OpenTrace) -> None:
        if open_trace.is_recording:
            self.tasks.notify_info("The bookmark will be saved when the recording ends.")
        elif open_trace.is_temporary:
            await asyncio.to_thread(self.session.save_copy, open_trace)
            self.tasks.notify_info(f"Saved with its trace, as {self.session.format_path(open_trace.path)}.")
        else:
            try:
                await asyncio.to_thread(open_trace.save_bookmarks)
            except InputError as error:
                raise InputError(f"{error}. The bookmark is unsaved; ctrl+s saves a copy with it.") from None

    async def list_bookmarks(self) -> None:
        bookmarks = merge_bookmarks(self.state.traces)
        options = [f"{bookmark.round:>11,}  {bookmark.note}" for bookmark in bookmarks]
        if not bookmarks:
            self.tasks.notify_info("There are no bookmarks. Press m to make one.")
        elif (index := await self.tasks.prompt_choice("bookmarks", options)) is not None:
            self.playback.seek_round(bookmarks[index].round)

    async def save_copies(self) -> None:
        for open_trace in self.state.traces:
            await asyncio.to_thread(self.session.save_copy, open_trace)
        paths = [self.session.format_path(open_trace.path) for open_trace in self.state.traces]
        self.tasks.notify_info(f"Saved {' and '.join(paths)}.")
        self.playback.request_frame()
