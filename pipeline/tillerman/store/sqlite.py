"""The store that ships: one SQLite file, or memory."""

import os
import time
from collections.abc import Sequence
from contextlib import AbstractAsyncContextManager
from dataclasses import replace
from pathlib import Path
from typing import Any

from tillerman.core.errors import ConfigError, SessionBusyError
from tillerman.core.messages import Message, StateChange, turns
from tillerman.core.records import (
    CallRecord,
    Checkpoint,
    FileChange,
    Leaf,
    Queued,
    Record,
    RunRecord,
    Scope,
    Span,
    Verdict,
)
from tillerman.core.state import net_change
from tillerman.store import changes, pages, rows, search, sessions, sweeping, waits
from tillerman.store.conversation import Conversation
from tillerman.store.database import Database, Db
from tillerman.store.locks import SessionLocks
from tillerman.store.search import Hit
from tillerman.store.sessions import SessionInfo
from tillerman.system.threads import in_thread
from tillerman.undo.copies import Copies


class SqliteStore:
    """An SQLite store for conversations, memory, and session, user and app state.

    With no path, it lives in memory until exit. No call blocks the event loop, and several
    processes may use one file.
    """

    def __init__(self, path: str | os.PathLike[str] | None = None) -> None:
        file = None
        if path not in (None, ":memory:"):
            file = Path(path or "").expanduser().resolve()
        self.database = Database(file)
        self._copies = Copies.beside(file) if file else None
        locks = file.with_name(f"{file.name}.locks") if file else None
        self._locks = SessionLocks(locks)

    async def aclose(self) -> None:
        await self.database.close()

    async def load(self, scope: Scope) -> list[Record]:
        kinds = (Message, RunRecord, CallRecord, Queued, Checkpoint)
        return await self.database.read(rows.load, scope, kinds)

    async def commit(self, scope: Scope, records: Sequence[Record]) -> None:
        await self.database.write(
            lambda db: rows.commit(db, scope, changes.kept_apart(self._copies, records))
        )

    def lock(self, scope: Scope) -> AbstractAsyncContextManager[None]:
        return self._locks.hold(scope)

    async def is_busy(self, scope: Scope) -> bool:
        try:
            async with self.lock(scope):
                return False
        except SessionBusyError:
            return True

    async def verdict_on(self, scope: Scope, key: str) -> Verdict | None:
        """The answer that has been stored for a call that waits, by any process."""
        return await self.database.read(waits.verdict_on, scope, key)

    async def messages(self, scope: Scope) -> list[Message]:
        """The current branch, oldest first."""
        return await self.database.read(_branch, scope)

    async def spans(self, scope: Scope, run: str) -> list[Span]:
        return await self.database.read(rows.of_run, scope, Span, run)

    async def file_changes(self, scope: Scope, run: str) -> list[FileChange]:
        found = await self.database.read(rows.of_run, scope, FileChange, run)
        return await in_thread(lambda: [changes.with_contents(self._copies, c) for c in found])

    async def checkpoints(self, scope: Scope) -> list[Checkpoint]:
        records = await self.database.read(rows.load, scope, [Checkpoint])
        return [record for record in records if isinstance(record, Checkpoint)]

    async def rewind(self, scope: Scope, message: str | None) -> None:
        """Continue from that message (None is the start). What followed stays as a branch."""
        async with self.lock(scope):
            if message and not await self.database.read(pages.leaf_through, scope, message):
                raise ConfigError(f"The session {scope.session!r} has no message {message!r}.")
            await self.commit(scope, [Leaf(message)])

    async def sessions(
        self,
        app: str = "tillerman",
        user: str = "default",
        *,
        archived: bool | None = None,
        limit: int | None = None,
    ) -> list[SessionInfo]:
        """List a user's sessions: pinned ones first, then the most recently updated."""
        return await self.database.read(sessions.listing, app, user, archived, limit)

    async def search(
        self, text: str, app: str = "tillerman", user: str = "default", *, limit: int = 50
    ) -> list[Hit]:
        return await self.database.read(search.find, app, user, text, limit)

    async def update(
        self,
        scope: Scope,
        *,
        title: str | None = None,
        pinned: bool | None = None,
        archived: bool | None = None,
    ) -> None:
        values = {"title": title, "pinned": pinned, "archived": archived}
        given = {name: value for name, value in values.items() if value is not None}
        if given:
            await self.database.write(sessions.update, scope, given)

    async def delete(self, scope: Scope) -> None:
        """Hide the session. `undelete` brings it back until `purge` has run."""
        async with self.lock(scope):
            await self.database.write(sessions.update, scope, {"deleted": time.time()})

    async def undelete(self, scope: Scope) -> None:
        await self.database.write(sessions.update, scope, {"deleted": None})

    async def purge(self, app: str = "tillerman", *, older_than: float = 0) -> None:
        """Remove deleted sessions from the file, the search index, the log and undo's copies."""
        if await self.database.write(sessions.erase_deleted, app, time.time() - older_than):
            await self.database.maintain(
                lambda db: db.execute_sql("PRAGMA wal_checkpoint(TRUNCATE)").fetchall()
            )
            if self._copies:
                await self.database.write(sweeping.sweep, self._copies)

    async def load_turns(self, scope: Scope) -> list[list[Message]]:
        return turns(await self.messages(scope))

    async def save_turn(self, scope: Scope, turn: Sequence[Message]) -> None:
        await self.database.write(_extend, scope, turn)

    async def load_session_state(self, scope: Scope) -> dict[str, Any]:
        return net_change(await self.messages(scope)).values

    async def change_session_state(self, scope: Scope, change: StateChange) -> None:
        async with self.lock(scope):
            await self.database.write(_extend, scope, [Message("note", state=change)])

    async def load_user_state(self, app: str, user: str) -> dict[str, Any]:
        return await self.database.read(sessions.load_state, app, Scope(app, user).user)

    async def change_user_state(self, app: str, user: str, change: StateChange) -> None:
        await self.database.write(sessions.change_state, app, Scope(app, user).user, change)

    async def load_app_state(self, app: str) -> dict[str, Any]:
        return await self.database.read(sessions.load_state, app, "")

    async def change_app_state(self, app: str, change: StateChange) -> None:
        await self.database.write(sessions.change_state, app, "", change)


def _branch(db: Db, scope: Scope) -> list[Message]:
    return Conversation(rows.load(db, scope, [Message])).branch()


def _extend(db: Db, scope: Scope, messages: Sequence[Message]) -> None:
    """Add to the branch those of the messages that the conversation does not have yet."""
    session = sessions.find_or_create(db, scope)
    head = rows.leaf(db, session).message
    for message in messages:
        if not rows.select(db, session, Message, "id = ?", message.id):
            rows.commit(db, scope, [replace(message, parent=head, run=None), Leaf(message.id)])
            head = message.id
