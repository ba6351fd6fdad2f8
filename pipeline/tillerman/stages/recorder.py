"""Having undo cover one call: waiting for the folder, and comparing it before and after."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from dataclasses import replace

from tillerman.core.errors import ToolError
from tillerman.core.records import FileChange
from tillerman.runs.tree import Tree
from tillerman.system.cancellation import CancellationToken, Cancelled, wait_for_all
from tillerman.system.threads import in_thread
from tillerman.tools.access import FolderContext
from tillerman.tools.commands.confinement import UNCONFINED
from tillerman.tools.losses import CHECKING
from tillerman.tools.tool import Tool
from tillerman.undo.listing import TooManyFilesError
from tillerman.undo.recording import OwnDataError, Recording, reason_of
from tillerman.undo.scan import LargeFolderError
from tillerman.undo.snapshot import Snapshot
from tillerman.undo.tracker import FolderTask

AFTER_STOP_SECONDS = 1
"""How long Stop waits for the last scan, which then goes on by itself."""


class CallRecorder:
    """Has Undo record what one call changes in the folder.

    `confirm` asks the user whether to go on despite a warning, and raises if not.
    """

    def __init__(
        self,
        tree: Tree,
        tool: Tool,
        context: FolderContext,
        confirm: Callable[[str], Awaitable[None]],
    ) -> None:
        self.changes: list[FileChange] = []
        """What the comparison has found, once the block of `around` is left."""
        self._tree = tree
        self._tool = tool
        self._context = context
        self._confirm = confirm
        self._access = context.access if context.workspace else None
        report = self._access.report if self._access else lambda _: None
        self._task = FolderTask(tree.scope, tree.root, context.token, report)

    @property
    def reaches_outside(self) -> bool:
        """True if the call runs unconfined, and so may change files outside the folder."""
        is_confined = self._was_to_be_confined and self._context.recording is not None
        return bool(self._access) and self._tool.changes_folder and not is_confined

    @property
    def _was_to_be_confined(self) -> bool:
        return bool(self._context.approved and self._context.approved.confined)

    @property
    def _is_contained(self) -> bool:
        """True for a confined command that has asked for nothing more."""
        approved = self._context.approved
        return bool(approved and approved.confined and approved.contained)

    async def warning(self) -> str:
        """What an approval has to say about undo."""
        if not (self._access and self._context.workspace and self._tool.changes_folder):
            return ""

        def about_gaps(snapshot: Snapshot) -> str:
            """Warn of gaps, unless the command is confined: then its approval names them."""
            if self._was_to_be_confined:
                return ""
            return snapshot.gaps_warning(is_confined=False)

        return await self._access.trackers.warning(self._context.workspace, self._task, about_gaps)

    @asynccontextmanager
    async def around(self, recorded: list[FileChange]) -> AsyncIterator[None]:
        """Watch the folder during a call. The tool adds its own changes to `recorded`."""
        tool = self._tool
        if self._access and tool.changes_folder:
            async with self._compared():
                yield
        elif self._access and self._context.workspace and tool.writes_in_folder:
            tracker = await in_thread(self._access.trackers.at, self._context.workspace)
            async with tracker.alone(self._task, recorded):
                yield
        else:
            yield

    async def losses(self, token: CancellationToken) -> list[str]:
        """Tell the user what documents have lost, and return the same for the model.

        Stop ends the check and not the call, whose work is done.
        """
        if self._access is None:
            return []
        watch = self._access.losses
        if watch.has_work(self.changes):
            self._access.report(CHECKING)
            try:
                with suppress(Cancelled), token.interrupts():
                    await watch.check(self._tree.scope, self.changes, token)
            finally:
                self._access.report("")
        for notice in watch.take_notices():
            self._tree.emit(notice)
        return watch.take_notes()

    @asynccontextmanager
    async def _compared(self) -> AsyncIterator[None]:
        context = self._context
        is_unasked = context.mode == "auto" and self._is_contained
        try:
            try:
                context.recording = await self._begin(may_be_large=not is_unasked)
            except LargeFolderError as large:
                await self._confirm(str(large))
                context.recording = await self._begin(may_be_large=True)
        except _NotCovered as failure:
            await self._go_on_without(failure.args[0])
        recording = context.recording
        if recording is None:
            yield
            return
        try:
            if gaps := recording.snapshot.gaps_warning(self._was_to_be_confined):
                self._tree.notice(gaps, "not_covered")
            yield
        finally:
            await self._end(recording)

    async def _begin(self, may_be_large: bool) -> Recording:
        assert self._access and self._context.workspace
        trackers = self._access.trackers
        recording = None
        try:
            tracker = await in_thread(trackers.at, self._context.workspace)
            approved = self._context.approved
            task = replace(self._task, is_asked=bool(approved and approved.sensitive))
            recording = Recording(trackers, tracker, task)
            await recording.begin(may_be_large)
        except BaseException as error:
            await wait_for_all([recording.end()] if recording else [])
            if isinstance(error, OSError | ToolError) and not isinstance(error, LargeFolderError):
                raise _NotCovered(error) from error
            raise
        return recording

    async def _go_on_without(self, error: Exception) -> None:
        """Ask again, unless the approval has said all this, and note the gap on the turn."""
        context = self._context
        why = reason_of(error)
        text = f"Undo cannot cover this call: {why}."
        if self._was_to_be_confined:  # That needs the scan too, for the secrets that it hides.
            await self._confirm(f"{text} {UNCONFINED}")
        elif not isinstance(error, TooManyFilesError | OwnDataError):
            await self._confirm(text)
        self._tree.notice(text)
        gap = f"what commands and other programs did, as {why}"
        run = self._tree.root
        self._tree.journal.add(FileChange(str(context.workspace), "", run=run, id=run, gap=gap))

    async def _end(self, recording: Recording) -> None:
        ending = recording.end()
        timeout = AFTER_STOP_SECONDS if self._task.token.cancelled else None
        try:
            await asyncio.wait([ending], timeout=timeout)
        except asyncio.CancelledError:
            await asyncio.wait([ending], timeout=AFTER_STOP_SECONDS)
            raise
        finally:
            if not ending.done() and self._access:
                changed = self._access.changed
                ending.add_done_callback(lambda _: changed())
        if recording.problem:
            self._tree.notice(
                f"What this call changed is not recorded for Undo yet: {recording.problem}."
            )
        self.changes = ending.result() if ending.done() else []


class _NotCovered(Exception):
    """The folder could not be scanned. Its argument is the cause."""
