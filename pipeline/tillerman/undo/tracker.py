"""Finding out what calls change in a folder, by comparing it before and after."""

import asyncio
import hashlib
import json
import os
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Collection, Iterator, Sequence
from contextlib import asynccontextmanager, contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path

from tillerman.core.errors import ToolError
from tillerman.core.messages import new_id
from tillerman.core.records import FileChange, Scope
from tillerman.system.cancellation import CancellationToken, uninterrupted
from tillerman.system.locks import FileLock
from tillerman.system.threads import in_thread
from tillerman.undo.compare import compare
from tillerman.undo.copies import Copies
from tillerman.undo.listing import TooManyFilesError
from tillerman.undo.marker import Marker
from tillerman.undo.registry import Registry
from tillerman.undo.scan import Scanner
from tillerman.undo.snapshot import Snapshot

WAITING = "Waiting for another chat that is working in this folder…"
SHARED = "what its background command changed during a later turn's call, which that turn has"
POLL_SECONDS = 0.05
TOO_LARGE_SECONDS = 600
"""How long a folder of too many files is not counted again, which takes seconds."""


@dataclass(frozen=True, slots=True)
class FolderTask:
    """Who is using a folder: a run of a chat, with its means to stop and to show progress."""

    scope: Scope
    run: str
    token: CancellationToken
    report: Callable[[str], object] = lambda _: None
    waits: Callable[[], object] = lambda: None
    """Called again and again while another chat has the folder. It may raise, to give up."""
    is_asked: bool = False
    """True if the user was asked about the call, and no setting could have skipped that."""


class FolderTracker:
    """One folder: its lock, its latest snapshot, and the markers that are open on it.

    Each checkpoint gives the changes since the last one to an open marker. With none open they are
    the user's own.
    """

    def __init__(
        self,
        root: str,
        off_limits: Collection[str],
        copies: Copies,
        room: Callable[[], int],
        commit: Callable[[Scope, Sequence[FileChange]], Awaitable[object]],
    ) -> None:
        self.root = root
        self.off_limits = off_limits
        self._copies = copies
        self._room = room
        self._commit = commit
        self._registry = Registry(copies)
        self.files = self._registry.files_of(root)
        self.turn = asyncio.Lock()
        """Held around each checkpoint, and while a tool makes changes that it records itself."""
        self.listeners: dict[Path, Callable[[Sequence[FileChange]], object]] = {}
        """By a marker's file, who hears of its changes, whichever call's scan has found them."""
        self._too_large_until = 0.0
        self._lock: FileLock | None = None
        self._holders: list[str] = []
        self._locking = asyncio.Lock()
        self._loaded: tuple[tuple[int, int], Snapshot | None] | None = None

    @asynccontextmanager
    async def held(self, task: FolderTask) -> AsyncIterator[None]:
        """Keep other chats and processes out of the folder. The calls of one run share it."""
        entered = False

        async def enter() -> bool:
            nonlocal entered
            async with self._locking:
                if not self._holders:
                    self._lock = await in_thread(self._registry.lock, self.root)
                entered = bool(self._lock) and set(self._holders) <= {task.run}
                if entered:
                    self._holders.append(task.run)
            return entered

        try:
            while not await uninterrupted(enter()):
                task.waits()
                task.report(WAITING)
                task.token.check()
                await asyncio.sleep(POLL_SECONDS)
            task.report("")
            yield
        finally:
            task.report("")
            if entered:
                self._holders.remove(task.run)
                if self._lock and not self._holders:
                    self._lock.release()

    async def survey(self, task: FolderTask) -> tuple[Snapshot, str]:
        """What undo would not cover, and a warning if much would be copied. It needs no lock."""

        def look() -> tuple[Snapshot, str]:
            with self._scanning(task) as scanner:
                return scanner.survey(self.last())

        try:
            return await in_thread(look)
        finally:
            task.report("")

    async def open(self, task: FolderTask, is_background: bool = False) -> Marker:
        """Open a marker, which gives the task all changes from the last checkpoint on."""
        file = self.files.path / f"{new_id()}.watch"
        marker = Marker(file, task.scope, task.run, is_background, task.is_asked)
        await marker.open()
        return marker

    async def checkpoint(
        self, task: FolderTask, may_be_large: bool = True, known: Collection[str] = ()
    ) -> tuple[Snapshot, list[FileChange]]:
        """Scan the folder, and store its changes if a marker is open. The caller has both locks.

        `known` are paths whose changes have been recorded in another way.
        """
        abandoned = list[Marker]()
        others = list[Marker]()

        def scan() -> tuple[Marker | None, Snapshot | None, Snapshot, list[FileChange]]:
            self.files.add_chat(task.scope)
            markers = [Marker.read(file) for file in self.files.markers()]
            last = self.last()
            abandoned.extend(each for each in markers if each.is_abandoned())
            owner = max(markers, key=_precedence, default=None)
            period = None
            if owner and owner in abandoned:
                period = owner.period()
            with self._scanning(task) as scanner:
                now = scanner.scan(last, owner is not None, may_be_large)
            if owner is None or last is None or now is last:
                return None, last, now, []
            changes = compare(self.root, last, now, period, known)
            for marker in markers:
                if changes and marker.is_background and marker.run != owner.run:
                    others.append(marker)
            return owner, last, now, [_owned(each, owner, last) for each in changes]

        def settle() -> None:
            if now is not last:
                now.save(self.files.snapshot)
                self._loaded = self._stamp(), now
            for marker in abandoned:
                marker.remove()

        async def store() -> None:
            if owner and changes:
                await self._commit(owner.scope, changes)
                if owner.file in self.listeners:
                    self.listeners[owner.file](changes)
            for other in others:
                gap = FileChange(self.root, "", run=other.run, id=f"{other.run}:shared", gap=SHARED)
                await self._commit(other.scope, [gap])
            await in_thread(settle)

        try:  # The token ends the scan, which must not go on without the lock.
            owner, last, now, changes = await uninterrupted(in_thread(scan))
            await uninterrupted(store())
        finally:
            task.report("")
        return now, changes

    @asynccontextmanager
    async def alone(
        self, task: FolderTask, recorded: Sequence[FileChange] = ()
    ) -> AsyncIterator[None]:
        """Hold the folder while the caller makes changes that it records itself, in `recorded`.

        The folder is scanned only if a marker is open, so that it is not given those changes too.
        """
        async with self.held(task), self.turn:
            await self._catch_up(task)
            try:
                yield
            finally:
                known = set[str]()
                for change in recorded:
                    paths = (change.path, change.moved_from, *change.folders)
                    known.update(path for path in paths if path)
                await self._catch_up(replace(task, token=CancellationToken()), known)

    async def _catch_up(self, task: FolderTask, known: Collection[str] = ()) -> None:
        with suppress(OSError, ToolError):  # The marker stays, for a scan that succeeds.
            if await in_thread(self.files.markers):
                await self.checkpoint(task, known=known)

    def last(self) -> Snapshot | None:
        """The latest snapshot, whichever process took it. Blocks."""
        try:
            stamp = self._stamp()
        except FileNotFoundError:
            return None
        if self._loaded is None or self._loaded[0] != stamp:
            self._loaded = stamp, Snapshot.load(self.files.snapshot)
        return self._loaded[1]

    def _stamp(self) -> tuple[int, int]:
        found = self.files.snapshot.stat()
        return found.st_ino, found.st_mtime_ns

    @contextmanager
    def _scanning(self, task: FolderTask) -> Iterator[Scanner]:
        if not os.path.isdir(self.root):
            raise ToolError("the folder has been moved or deleted")
        if time.monotonic() < self._too_large_until:
            raise TooManyFilesError
        room = self._room()
        try:
            yield Scanner(self.root, self.off_limits, self._copies, room, task.token, task.report)
        except TooManyFilesError:
            self._too_large_until = time.monotonic() + TOO_LARGE_SECONDS
            raise


def _precedence(marker: Marker) -> tuple[bool, float]:
    """A call in the foreground goes before a background command, and a later before an earlier."""
    return not marker.is_background, marker.began


def _owned(change: FileChange, marker: Marker, since: Snapshot) -> FileChange:
    """Give a change its run, and an id that stays the same if it is found again after a crash."""
    name = json.dumps([since.id, change.path, change.new is None, change.gap])
    return replace(
        change,
        id=hashlib.sha256(name.encode()).hexdigest()[:16],
        run=marker.run,
        group=change.group and f"{since.id}:{change.group}",
        unsure=marker.is_background,
        asked=marker.is_asked,
    )
