"""What the user can change in a chat between runs. Each holds the session's lock."""

from collections.abc import Sequence
from dataclasses import replace

from tillerman.cancellation import uninterrupted
from tillerman.errors import ConfigError
from tillerman.host.chats.drafts import Draft
from tillerman.host.chats.session import ChatSession
from tillerman.messages import Message, Text
from tillerman.records import Queued, Record
from tillerman.threads import in_thread
from tillerman.tools.changes import Reversal, reverse


async def undo(chat: ChatSession, runs: Sequence[str], redo: bool = False) -> Reversal:
    """Reverse the file changes of these runs, which are given oldest first."""
    chat.require_idle()
    store, scope = chat.host.store, chat.scope

    async def work() -> Reversal:
        changes = [change for run in runs for change in await store.file_changes(scope, run)]
        reversal = await in_thread(reverse, changes, undo=not redo)
        await store.commit(scope, reversal.changed + reversal.withdrawn)
        for run in runs:  # The page that holds it may not be read again.
            kept = await store.file_changes(scope, run)
            chat.history.changed_files[run] = {each.path: each.undone for each in kept}
        return reversal

    async with store.lock(scope):
        reversal = await uninterrupted(work())
    await chat.refresh()
    return reversal


async def changing_runs_after(chat: ChatSession, message: str | None) -> list[str]:
    """The runs that changed files, and lie wholly between that message and the branch's end."""
    branch = (await chat.history.whole()).branch()
    cut = next((index + 1 for index, each in enumerate(branch) if each.id == message), 0)
    # A request is left out, since it names the run of its first answer, on whichever branch.
    runs = [None if each.opens_turn else each.run for each in branch]
    later = set(runs[cut:]) - set(runs[:cut])
    return [run for run in await chat.host.store.changing_runs(chat.scope) if run in later]


async def toggle_pin(chat: ChatSession, id: str) -> None:
    message = chat.history.conversation.messages[id]
    await _commit(chat, replace(message, pinned=not message.pinned))


async def edit_summary(chat: ChatSession, summary: Message, text: str) -> None:
    if not text.strip():
        raise ConfigError("A summary cannot be empty.")
    await _commit(chat, replace(summary, parts=(Text(text), *summary.parts[1:])))


async def withdraw(chat: ChatSession, id: str) -> None:
    """Take a queued message back into the draft."""
    if queued := chat.history.conversation.queued.get(id):
        if not (chat.live and chat.live.handle and await chat.live.handle.withdraw(id)):
            await _commit(chat, Queued(id=id))
        chat.drafts.give_back(Draft.of(Message("user", queued.parts)))


async def rewind(chat: ChatSession, message: str | None) -> None:
    """Go on from that message, or with None from the start. What followed stays as a branch."""
    chat.require_idle()
    await chat.host.store.rewind(chat.scope, message)
    await chat.refresh()


async def show_branch_of(chat: ChatSession, message: str) -> None:
    """Go to a branch that has the message, and load it."""
    leaf = await chat.host.store.leaf_through(chat.scope, message)
    if leaf and leaf != chat.history.conversation.leaf:
        await rewind(chat, leaf)
    await chat.history.load_back_to(message)


async def _commit(chat: ChatSession, record: Record) -> None:
    chat.require_idle()
    async with chat.host.store.lock(chat.scope):
        await chat.host.store.commit(chat.scope, [record])
    chat.history.apply([record])
    await chat.refresh()
