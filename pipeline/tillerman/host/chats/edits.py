"""What the user can change in a chat between runs. Each holds the session's lock."""

from collections.abc import Sequence
from dataclasses import replace

from tillerman.core.errors import ConfigError
from tillerman.core.messages import Message, Text
from tillerman.core.records import Queued, Record
from tillerman.host.chats.drafts import Draft
from tillerman.host.chats.session import ChatSession
from tillerman.store.changes import TurnChanges
from tillerman.undo.choosing import Choice
from tillerman.undo.reversal import Reversal


async def undo(
    chat: ChatSession, runs: Sequence[str], redo: bool = False, choose: Choice | None = None
) -> Reversal:
    """Stop the background commands of these runs, given oldest first, and reverse their changes."""
    chat.require_idle()
    try:
        reversal = await chat.work.undo(chat.scope, runs, redo, choose)
    except ConfigError:  # Part of it may have been done.
        await _reread_changes(chat, runs)
        raise
    await _reread_changes(chat, runs)
    return reversal


async def changing_runs_after(chat: ChatSession, message: str | None) -> list[str]:
    """List the runs that changed files and came wholly after that message on this branch."""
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


async def _reread_changes(chat: ChatSession, runs: Sequence[str]) -> None:
    found = await chat.host.store.turn_changes(chat.scope, runs)  # Their page may stay as it is.
    chat.history.changed_files |= {run: found.get(run, TurnChanges()) for run in runs}
    await chat.refresh()


async def _commit(chat: ChatSession, record: Record) -> None:
    chat.require_idle()
    async with chat.host.store.lock(chat.scope):
        await chat.host.store.commit(chat.scope, [record])
    chat.history.apply([record])
    await chat.refresh()
