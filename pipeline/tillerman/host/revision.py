"""What the user can change in a conversation between runs. Each holds the session's lock."""

from collections.abc import Sequence
from dataclasses import replace

from tillerman.cancellation import to_the_end
from tillerman.errors import ConfigError
from tillerman.messages import Message, Text
from tillerman.records import FileChange, Queued, Scope
from tillerman.store import pages, rows, sessions
from tillerman.store.conversation import Conversation
from tillerman.store.database import Db
from tillerman.store.sqlite import SqliteStore
from tillerman.threads import in_thread
from tillerman.tools.changes import Reversal, reverse


async def undo(
    store: SqliteStore, scope: Scope, runs: Sequence[str], redo: bool = False
) -> Reversal:
    """Reverse the file changes of these runs, which are given oldest first."""

    async def work() -> Reversal:
        changes = [change for run in runs for change in await store.file_changes(scope, run)]
        reversal = await in_thread(reverse, changes, undo=not redo)
        await store.commit(scope, reversal.changed + reversal.withdrawn)
        return reversal

    async with store.lock(scope):
        return await to_the_end(work())


async def changing_runs(store: SqliteStore, scope: Scope, undone: bool = False) -> list[str]:
    """The runs that have changes to files in force, or undone ones, oldest first."""
    return await store.database.read(_changing_runs, scope, undone)


async def changing_runs_after(store: SqliteStore, scope: Scope, message: str | None) -> list[str]:
    """Those whose turn lies wholly between that message and the end of the current branch."""
    branch = await store.messages(scope)
    cut = next((index + 1 for index, each in enumerate(branch) if each.id == message), 0)
    later = {each.run for each in branch[cut:]} - {each.run for each in branch[:cut]}
    return [run for run in await changing_runs(store, scope) if run in later]


def _changing_runs(db: Db, scope: Scope, undone: bool) -> list[str]:
    table = rows.TABLES[FileChange][0]
    query = (
        f"SELECT run FROM {table} WHERE session = ? AND undone = ? GROUP BY run ORDER BY max(pk)"
    )
    return [run for (run,) in db.execute_sql(query, (sessions.find(db, scope), undone))]


async def pin(store: SqliteStore, scope: Scope, message: Message, pinned: bool) -> None:
    async with store.lock(scope):
        await store.commit(scope, [replace(message, pinned=pinned)])


async def edit_summary(store: SqliteStore, scope: Scope, summary: Message, text: str) -> Message:
    if not text.strip():
        raise ConfigError("A summary cannot be empty.")
    edited = replace(summary, parts=(Text(text), *summary.parts[1:]))
    async with store.lock(scope):
        await store.commit(scope, [edited])
    return edited


async def withdraw(store: SqliteStore, scope: Scope, queued: str) -> None:
    async with store.lock(scope):
        await store.commit(scope, [Queued(id=queued)])


async def show_branch_of(store: SqliteStore, scope: Scope, message: str) -> None:
    leaf = await store.database.read(pages.leaf_through, scope, message)
    page = await store.database.read(pages.page, scope, None, 1)
    if leaf and leaf != Conversation(page.records).leaf:
        await store.rewind(scope, leaf)
