"""Telling the model and the user what a command has made a workbook, document or deck lose.

Both versions are among Undo's copies. A call that has changed no such file costs nothing here.
"""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress

from tillerman.core.errors import StoreError
from tillerman.core.events import Notice
from tillerman.core.listing import capped, listed
from tillerman.core.records import FileChange, Scope
from tillerman.documents import versions
from tillerman.documents.comparing.features import phrases
from tillerman.documents.readers.kinds import is_comparable
from tillerman.documents.versions import Loss
from tillerman.system.cancellation import CancellationToken, Cancelled
from tillerman.system.threads import in_thread
from tillerman.undo.copies import Copies
from tillerman.undo.paths import printable
from tillerman.undo.recording import TrackerPool

MOST_FILES = 500
MOST_BYTES = 150_000_000
"""Of the files that one call has changed, in both versions together."""
MOST_NAMED = 5
CHECKING = "Checking the changed documents…"
FOR_THE_USER = "If you did not ask for that, Undo takes back this turn's changes."
FOR_THE_MODEL = "Unless the user asked for that, tell them so, and that Undo takes the turn back."
BETTER_TOOLS = "edit_workbook and edit_file change such files and keep everything else."
IN_THE_BACKGROUND = "While a command ran in the background: "
Found = list[tuple[FileChange, Loss]]


class LossWatch:
    """Checks one chat's rewritten documents for losses.

    What it finds waits until it is taken, once for the model and once for the user.
    `changes_of` gives the stored changes of a run. `changed` is called when a check that began in
    the background has ended.
    """

    def __init__(
        self,
        trackers: TrackerPool,
        changes_of: Callable[[Scope, str], Awaitable[Sequence[FileChange]]],
        changed: Callable[[], object],
    ) -> None:
        self._trackers = trackers
        self._changes_of = changes_of
        self._changed = changed
        self._checks: set[asyncio.Task[None]] = set()
        self._notes: list[str] = []
        self._notices: list[Notice] = []

    def has_work(self, changes: Sequence[FileChange]) -> bool:
        return bool(self._checks) or any(map(_is_rewritten, changes))

    async def check(
        self, scope: Scope, changes: Sequence[FileChange], token: CancellationToken
    ) -> None:
        """Check the changes of a call, and wait for the checks that run in the background."""
        await self._check(scope, changes, token)
        if self._checks:
            await asyncio.wait(self._checks)

    def hear(self, scope: Scope, changes: Sequence[FileChange]) -> None:
        """Begin to check what a scan has found that a background command has changed."""

        async def check() -> None:
            with suppress(Cancelled):
                await self._check(scope, changes, self._trackers.token, IN_THE_BACKGROUND)
                self._changed()

        if any(map(_is_rewritten, changes)):
            task = self._trackers.spawn(check())
            self._checks.add(task)
            task.add_done_callback(self._checks.discard)

    def take_notes(self) -> list[str]:
        """What the model has not been told."""
        notes = self._notes
        self._notes = []
        return notes

    def take_notices(self) -> list[Notice]:
        """What the user has not been told."""
        notices = self._notices
        self._notices = []
        return notices

    async def _check(
        self, scope: Scope, changes: Sequence[FileChange], token: CancellationToken, when: str = ""
    ) -> None:
        rewritten = list(filter(_is_rewritten, changes))
        if not rewritten:
            return
        found = await in_thread(_losses, rewritten, self._trackers.copies, token)
        if not found:
            return
        run = rewritten[0].run
        drafts = await self._made_by(scope, run)
        # The user never had what a file of this turn has lost, and Undo would not bring it back.
        theirs = [(change, loss) for change, loss in found if change.path not in drafts]
        note = when + _sentences(found)
        if theirs:
            notice = when + _sentences(theirs)
            if _has_harm(theirs):
                notice += f" {FOR_THE_USER}"
                note += f" {FOR_THE_MODEL}"
            self._notices.append(Notice(notice, "lost", run=run))
        self._notes.append(f"[{note} {BETTER_TOOLS}]")

    async def _made_by(self, scope: Scope, run: str) -> set[str]:
        """The files that did not exist before a run, under the names that they have had in it."""
        is_new: dict[str, bool] = {}
        with suppress(StoreError):  # The run itself says what is wrong with the store.
            for change in await self._changes_of(scope, run):
                if change.moved_from:
                    is_new[change.path] = is_new.get(change.moved_from, False)
                elif not change.gap and change.made is not False:
                    is_new.setdefault(change.path, change.old is None and change.before is None)
        return {path for path in is_new if is_new[path]}


def _is_rewritten(change: FileChange) -> bool:
    """True if a document was there before and is now, with other content."""
    old = change.old
    new = change.new
    if not (old and new and old.kind == new.kind == "file" and is_comparable(change.path)):
        return False
    return old.content != new.content and not change.moved_from


def _losses(changes: Sequence[FileChange], copies: Copies, token: CancellationToken) -> Found:
    """The files that have lost something, and those that could not be checked. Blocks."""
    contents: dict[FileChange, tuple[bytes, bytes]] = {}
    room = MOST_BYTES
    for change in changes:
        assert change.old and change.new
        token.check()
        size = change.old.size + change.new.size
        if size <= room and len(contents) < MOST_FILES:
            with suppress(OSError):
                before = b"".join(copies.read(change.old.content))
                contents[change] = before, b"".join(copies.read(change.new.content))
                room -= size
    losses = dict(zip(contents, versions.losses(list(contents.values()), token), strict=True))
    found = [(change, losses.get(change, Loss(is_checked=False))) for change in changes]
    return [(change, loss) for change, loss in found if loss != Loss()]


def _has_harm(found: Found) -> bool:
    return any(loss.is_checked for _, loss in found)


def _sentences(found: Found) -> str:
    harmed = [(change, loss) for change, loss in found if loss.is_checked]
    harmed.sort(key=lambda each: not each[1].is_damaged)
    said = []
    for change, loss in harmed[:MOST_NAMED]:
        if loss.is_damaged:
            said.append(f"{printable(change.path)} is now damaged, or locked by a password.")
        else:
            said.append(f"{printable(change.path)} lost {listed(phrases(loss.lost))}.")
    more = len(harmed) - MOST_NAMED
    if more == 1:
        said.append("1 more file was harmed too.")
    elif more > 1:
        said.append(f"{more:,} more files were harmed too.")
    unchecked = [printable(change.path) for change, loss in found if not loss.is_checked]
    if unchecked:
        names = listed(capped(unchecked, MOST_NAMED))
        said.append(f"Whether {names} lost anything could not be checked.")
    return " ".join(said)
