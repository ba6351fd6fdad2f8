"""What the user can change in a conversation between runs. Each holds the session's lock."""

from collections.abc import Sequence
from dataclasses import replace

from tillerman.cancellation import to_the_end
from tillerman.errors import ConfigError
from tillerman.messages import Message, Text
from tillerman.records import Queued, Scope
from tillerman.store.app_store import AppStore
from tillerman.store.conversation import Conversation
from tillerman.threads import in_thread
from tillerman.tools.changes import Reversal, reverse


async def undo(store: AppStore, scope: Scope, runs: Sequence[str], redo: bool = False) -> Reversal:
    """Reverse the file changes of these runs, which are given oldest first."""

    async def work() -> Reversal:
        changes = [change for run in runs for change in await store.file_changes(scope, run)]
        reversal = await in_thread(reverse, changes, undo=not redo)
        await store.commit(scope, reversal.changed + reversal.withdrawn)
        return reversal

    async with store.lock(scope):
        return await to_the_end(work())


async def changing_runs_after(store: AppStore, scope: Scope, message: str | None) -> list[str]:
    """Those whose turn lies wholly between that message and the end of the current branch."""
    branch = await store.messages(scope)
    cut = next((index + 1 for index, each in enumerate(branch) if each.id == message), 0)
    later = {each.run for each in branch[cut:]} - {each.run for each in branch[:cut]}
    return [run for run in await store.changing_runs(scope) if run in later]


async def pin(store: AppStore, scope: Scope, message: Message, pinned: bool) -> None:
    async with store.lock(scope):
        await store.commit(scope, [replace(message, pinned=pinned)])


async def edit_summary(store: AppStore, scope: Scope, summary: Message, text: str) -> Message:
    if not text.strip():
        raise ConfigError("A summary cannot be empty.")
    edited = replace(summary, parts=(Text(text), *summary.parts[1:]))
    async with store.lock(scope):
        await store.commit(scope, [edited])
    return edited


async def withdraw(store: AppStore, scope: Scope, queued: str) -> None:
    async with store.lock(scope):
        await store.commit(scope, [Queued(id=queued)])


async def show_branch_of(store: AppStore, scope: Scope, message: str) -> None:
    leaf = await store.leaf_through(scope, message)
    page = await store.page(scope, None, 1)
    if leaf and leaf != Conversation(page.records).leaf:
        await store.rewind(scope, leaf)
