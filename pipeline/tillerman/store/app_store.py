"""The queries that only the app needs. They are kept out of the public `SqliteStore`."""

import sqlite3
import tempfile
import time
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Any

from peewee import fn

from tillerman.core.errors import ConfigError, SessionBusyError
from tillerman.core.messages import Message, StateChange, Usage
from tillerman.core.records import FileChange, Record, Scope, Verdict
from tillerman.store import (
    chat_data,
    migrations,
    pages,
    projects,
    rows,
    search,
    sessions,
    sweeping,
    titles,
    waits,
)
from tillerman.store.changes import (
    TurnChanges,
    kept_apart,
    note_copy,
    revisited,
    summaries,
    with_contents,
)
from tillerman.store.chat_data import ChatData, MergeResult
from tillerman.store.database import Db
from tillerman.store.projects import Project
from tillerman.store.sessions import SessionInfo
from tillerman.store.sqlite import SqliteStore
from tillerman.store.tables import FileChangeRow, SessionRow, StateRow
from tillerman.store.unasked_writes import UnaskedWrite, at_paths
from tillerman.system.threads import in_thread
from tillerman.undo.copies import Copies

SQLITE_VERSION = sqlite3.sqlite_version


class AppStore(SqliteStore):
    """The store of the window and the command line."""

    @property
    def path(self) -> Path | None:
        return self.database.path

    @property
    def copies(self) -> Copies:
        assert self._copies, "A store in memory keeps contents in its own tables."
        return self._copies

    @property
    def is_waiting(self) -> bool:
        """Whether work is waiting for another program's lock on the file."""
        return self.database.is_waiting

    def report_waits(self, listener: Callable[[str], object]) -> None:
        """Call `listener` with a sentence for the user when work waits for a database lock."""
        self.database.on_wait = listener

    def stop_waiting(self) -> None:
        """Fail instead of waiting for another program's lock, as when the user quits."""
        self.database.patience = 0

    async def is_held(self, scope: Scope) -> bool:
        """Like `is_busy`, but at once. It may also be true because another caller is looking."""
        try:
            async with self._locks.hold(scope, patience=0):
                return False
        except SessionBusyError:
            return True

    async def delete(self, scope: Scope) -> None:
        """Hide the chat. If it is a routine's run, its receipt takes its last state first."""

        def keep_receipt(db: Db) -> None:
            from tillerman.store import routine_runs, routine_undo

            routine_runs.keep(db, scope)
            routine_undo.keep(db, scope)

        await super().delete(scope)
        await self.database.write(keep_receipt)

    async def runs_elsewhere(self, scope: Scope, routine: str) -> bool:
        """True if that routine has a run at work in another chat than this one."""

        def read(db: Db) -> list[Scope]:
            from tillerman.store import routine_runs

            return routine_runs.others_running(db, scope, routine)

        return any([await self.is_busy(other) for other in await self.database.read(read)])

    async def describe(
        self, scope: Scope, *left_out: str
    ) -> tuple[SessionInfo, dict[str, Any]] | None:
        """Return a chat's info and its settings without the keys `left_out`. None if missing."""
        return await self.database.read(sessions.describe, scope, *left_out)

    async def change_settings(
        self, scope: Scope, changes: Mapping[str, Any], create: bool = False
    ) -> None:
        """Set some keys of a chat's settings. With `create`, a missing chat is made first."""

        def write(db: Db) -> None:
            if create:
                sessions.find_or_create(db, scope)
            sessions.change_settings(db, scope, changes)

        await self.database.write(write)

    async def wants_title(self, scope: Scope) -> bool:
        """True if the chat has had just its first reply, and nobody has given it a title."""
        return await self.database.read(titles.is_wanted, scope)

    async def keep_title(self, scope: Scope, title: str, run: str, usage: Usage) -> None:
        """Store a model's title, unless the user has given one, and count its cost in that run."""
        await self.database.write(titles.keep, scope, title, run, usage)

    async def latest_session(self, app: str, user: str) -> str | None:
        return await self.database.read(sessions.latest, app, user)

    async def users(self, app: str) -> list[str]:
        return await self.database.read(sessions.users, app)

    async def projects(self, app: str, user: str) -> list[Project]:
        return await self.database.read(projects.listing, app, user)

    async def project_chats(self, app: str, user: str) -> dict[str, list[SessionInfo]]:
        """The chats of each project, by its id."""
        return await self.database.read(projects.chats, app, user)

    async def save_project(self, app: str, user: str, project: Project) -> None:
        await self.database.write(projects.save, app, user, project)

    async def delete_project(self, app: str, user: str, id: str) -> None:
        await self.database.write(projects.delete, app, user, id)

    async def asking(self, app: str, user: str) -> set[str]:
        """The sessions that wait for the answer to a question."""
        return await self.database.read(pages.asking, app, user)

    async def paused(self, app: str, user: str, among: Sequence[str]) -> set[str]:
        """Return the sessions in `among` whose current run is paused."""
        return await self.database.read(pages.paused, app, user, among)

    async def workspaces(self, app: str, user: str) -> list[str]:
        """The folders of the latest chats, newest first. They may no longer exist."""
        return await self.database.read(sessions.workspaces, app, user)

    async def search_chats(self, text: str, app: str, user: str) -> list[search.ChatHit]:
        """Search as `search` does, but return only the best hit of each chat."""
        return await self.database.read(search.find_chats, app, user, text)

    async def revision(self) -> tuple[int, int]:
        """Counters that change with each write: by another process, and by this one."""
        return await self.database.maintain(
            lambda db: (db.pragma("data_version"), db.connection().total_changes)
        )

    async def open_waits(self, app: str, user: str) -> list[waits.Wait]:
        """All that waits for this user, oldest first. A form lasts only as long as its process."""
        found = await self.database.read(waits.of_user, app, user)
        return [wait for wait in found if wait.kind != "form" or await self.is_busy(wait.scope)]

    async def answer(self, wait: waits.Wait, verdict: Verdict) -> None:
        """Answer a wait. It needs no lock, since the run may be alive in another process."""
        await self.database.write(waits.answer, wait, verdict)

    async def page(self, scope: Scope, head: str | None, size: int) -> pages.Page:
        """At least `size` messages up to `head` (None is the leaf), from the start of a turn."""
        return await self.database.read(pages.page, scope, head, size)

    async def leaf_through(self, scope: Scope, message: str) -> str | None:
        """The end of a branch that shows the message: the current one, else the newest."""
        return await self.database.read(pages.leaf_through, scope, message)

    async def requests(self, scope: Scope, runs: Sequence[str]) -> dict[str, Message]:
        """The message that each of these runs has answered, by run."""
        return await self.database.read(pages.requests, scope, runs)

    async def cost(self, scope: Scope) -> float:
        """The cost of all runs of a chat, on every branch."""
        return await self.database.read(pages.cost, scope)

    async def changing_runs(
        self, scope: Scope, undone: bool | None = False, with_gaps: bool = False
    ) -> list[str]:
        """List the runs whose file changes are in force, undone, or (None) either. Oldest first.

        `with_gaps` adds those with nothing but what undo does not cover.
        """

        def read(db: Db) -> list[str]:
            row = FileChangeRow
            query = row.select(row.run).where(row.session == sessions.find(db, scope))
            if undone is not None:
                is_covered = fn.json_extract(row.data, "$.gap").is_null()
                has_some = fn.max(is_covered & (row.undone == undone))
                if with_gaps:
                    query = query.having(has_some | ~fn.max(is_covered))
                else:
                    query = query.having(has_some)
            query = query.group_by(row.run).order_by(fn.max(row.pk))
            return [run for (run,) in query.tuples().execute(db)]

        return await self.database.read(read)

    async def changes(self, scope: Scope, run: str) -> list[FileChange]:
        """Like `file_changes`, but the contents stay in `copies`."""
        return await self.database.read(rows.of_run, scope, FileChange, run)

    async def turn_changes(self, scope: Scope, runs: Sequence[str]) -> dict[str, TurnChanges]:
        """Summarise the file changes of these runs."""
        return await self.database.read(lambda db: summaries(db, sessions.find(db, scope), runs))

    async def revisited_runs(self, scope: Scope) -> list[str]:
        """List the runs of which the user has undone or redone something, or had a copy saved."""
        return await self.database.read(lambda db: revisited(db, sessions.find(db, scope)))

    async def note_copy(self, scope: Scope, change: str, path: str) -> None:
        """Note that a content of the change with that id has been saved beside its file."""
        await self.database.write(note_copy, scope, change, path)

    async def unasked_writes(self, paths: Collection[str]) -> list[UnaskedWrite]:
        """List the unapproved writes to these absolute paths, by any app, user or chat."""
        if not paths:
            return []
        return await self.database.read(at_paths, paths)

    async def add_changes(self, scope: Scope, found: Sequence[FileChange]) -> None:
        """Store changes, unless their chat has been deleted meanwhile."""

        def write(db: Db) -> None:
            if sessions.find(db, scope) is not None:
                rows.commit(db, scope, found)

        await self.database.write(write)

    async def sweep_copies(self, cap: int) -> bool:
        """Bring undo's copies within `cap`. False if that has to wait for a running call."""
        return await self.database.write(sweeping.sweep, self.copies, cap)

    async def read_chat(self, scope: Scope, whole: bool = False) -> ChatData | None:
        """Read a chat. With `whole`, include the file contents that undo needs."""
        chat = await self.database.read(chat_data.read, scope)
        if chat is None or not whole:
            return chat

        def filled(record: Record) -> Record:
            if isinstance(record, FileChange):
                return with_contents(self._copies, record)
            return record

        return replace(chat, records=await in_thread(lambda: list(map(filled, chat.records))))

    async def merge_chats(
        self, app: str, user: str, chats: Sequence[ChatData]
    ) -> list[MergeResult]:
        """Add what the store lacks of these chats, in one transaction."""

        def merge(db: Db, chat: ChatData) -> MergeResult:
            records = kept_apart(self._copies, chat.records)
            return chat_data.merge(db, app, user, replace(chat, records=records))

        return await self.database.write(lambda db: [merge(db, chat) for chat in chats])

    async def all_scopes(self, temporary: bool = False) -> list[Scope]:
        """List the ordinary chats of every app and user, or with `temporary` the others."""
        is_temporary = SessionRow.app == sessions.TEMPORARY
        query = SessionRow.select(SessionRow.app, SessionRow.user, SessionRow.name).tuples()
        is_wanted = is_temporary if temporary else ~is_temporary
        query = query.where(is_wanted)
        return await self.database.read(lambda db: [Scope(*row) for row in query.execute(db)])

    async def merge_state(self, other: "AppStore") -> None:
        """Add the projects, keys of user and app state, and routines that only the other has."""
        from tillerman.store import routines

        for app, user in await other.database.read(projects.owners):
            await self.database.write(projects.merge, app, user, await other.projects(app, user))
        owners = StateRow.select(StateRow.app, StateRow.user).distinct().tuples()
        for app, user in await other.database.read(lambda db: list(owners.execute(db))):
            ours = await self.database.read(sessions.load_state, app, user)
            theirs = await other.database.read(sessions.load_state, app, user)
            await self.database.write(sessions.change_state, app, user, StateChange(theirs | ours))
        for app, user in await other.database.read(routines.owners):
            for whole in await other.database.read(routines.with_receipts, app, user):
                await self.database.write(routines.merge, app, user, whole, time.time())

    async def back_up(self, target: Path) -> None:
        """Copy the database to that file, without temporary chats, and with routines paused."""

        def copy(db: Db) -> None:
            from tillerman.store import routines

            try:
                with tempfile.TemporaryDirectory(dir=target.parent) as folder:
                    migrations.copy_database(db, Path(folder, "backup"))
                    pragmas = {"foreign_keys": 1, "secure_delete": 1}
                    with closing(Db(f"{folder}/backup", pragmas=pragmas)) as made:
                        sessions.erase(made, SessionRow.app == sessions.TEMPORARY)
                        routines.pause_all(made)
                    Path(folder, "backup").replace(target)
            except OSError as error:
                raise ConfigError(f"{target} cannot be written: {error.strerror}.") from error

        if target.resolve() == self.path:
            raise ConfigError("A backup cannot replace the database itself. Choose another name.")
        await self.database.maintain(copy)

    async def check(self) -> str:
        """SQLite's verdict on the file: "ok", or what is damaged."""
        return str(await self.database.read(lambda db: db.pragma("quick_check")))
