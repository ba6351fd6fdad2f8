"""Reviewing what a chat has changed: each file once, its contents, and Undo of chosen ones.

`runs` are always given oldest first, and None stands for the whole chat.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from tillerman.core.errors import ConfigError
from tillerman.core.records import Entry, FileChange
from tillerman.documents.difference import Difference, Sizes, difference
from tillerman.host.chats import edits, versions as file_versions
from tillerman.host.chats.session import ChatSession
from tillerman.host.chats.undo import changes_of
from tillerman.system.cancellation import CancellationToken
from tillerman.system.threads import in_thread
from tillerman.undo.changed_files import ChangedFile, changed_files, shown_and_hidden
from tillerman.undo.contents import content_of
from tillerman.undo.paths import printable
from tillerman.undo.present import Present, current_among, displaced, present_of
from tillerman.undo.reversal import Reversal
from tillerman.undo.versions import Version, versions_of

__all__ = ["ChangedFile", "Present", "Version"]

LARGEST_SHOWN = 100_000_000


@dataclass(frozen=True, slots=True)
class Contents:
    """None where there was no file, as before a new one, or where its content is not kept."""

    before: bytes | None
    after: bytes | None


async def turns(chat: ChatSession) -> list[str]:
    """The runs that have changed files, on any branch, oldest first. Undone ones count."""
    return await chat.host.store.changing_runs(chat.scope, undone=None)


async def files(chat: ChatSession, runs: Sequence[str] | None = None) -> list[ChangedFile]:
    """The files that these runs have changed, once each, in the order of their paths."""
    return await in_thread(changed_files, await _changes(chat, runs))


async def contents(chat: ChatSession, file: ChangedFile) -> Contents:
    before = await _content(chat, file, file.old)
    after = await _content(chat, file, file.new)
    return Contents(before, after)


async def present(chat: ChatSession, file: ChangedFile) -> Present:
    """Where a file is now, also if another turn has moved it, and whether it has changed since."""
    found = await in_thread(present_of, file, file.location)
    if file.location and (found.has_changed or not found.path):
        for whole in await in_thread(_within, await _changes(chat, None), [file]):
            if whole.location != file.location:
                return await in_thread(present_of, file, whole.location)
    return found


async def difference_of(
    chat: ChatSession, file: ChangedFile, token: CancellationToken | None = None
) -> Difference:
    """What differs between a file's first and last state. It may take seconds: cancel `token`."""
    found = await contents(chat, file)
    if (file.old and found.before is None) or (file.new and found.after is None):
        return Sizes(_size(file.old), _size(file.new))
    return await in_thread(difference, found.before, found.after, printable(file.path), token)


async def versions(chat: ChatSession, file: ChangedFile) -> list[Version]:
    """The different contents that a file has had in the whole chat, oldest first."""
    changes = await _changes(chat, None)

    def find() -> list[Version]:
        names = file.names
        for whole in _within(changes, [file]):
            names |= whole.names
        own = [each for each in changes if each.workspace == file.root and each.path in names]
        positions = {change.id: position for position, change in enumerate(own)}
        by_path = versions_of(own, chat.host.store.copies)
        found = [version for each in by_path.values() for version in each]
        found.sort(key=lambda version: (positions[version.change], not version.is_before))
        by_content: dict[str, Version] = {}
        for version in found:
            by_content.setdefault(version.entry.content, version)
        return list(by_content.values())

    return await in_thread(find)


async def current_version(versions: Sequence[Version], now: Present) -> Version | None:
    """None if the file is gone, or has a content that this chat has not seen."""
    return await in_thread(current_among, versions, now.path)


async def version_content(chat: ChatSession, version: Version) -> bytes:
    """Raises `ConfigError` if the version is no longer kept, or is too large to show."""
    data = None
    if version.entry.size <= LARGEST_SHOWN:
        data = await in_thread(content_of, version.entry, chat.host.store.copies)
    if data is None:
        raise ConfigError(f"That version of {printable(version.path)} cannot be shown.")
    return data


async def save_version(chat: ChatSession, version: Version) -> str:
    """Save a version as a copy beside its file, and return the copy's path."""
    return await file_versions.save(chat.host, chat.scope, version)


async def turns_in_the_way(
    chat: ChatSession, chosen: Collection[ChangedFile], redo: bool = False
) -> list[str]:
    """The later runs that have changed these files again, or for Redo the undone earlier ones.

    Without them Undo leaves such a file alone. Ask the user, and give them to `undo` as `also`.
    """
    changes = await _changes(chat, None)
    wanted = {each.id for file in chosen for each in file.changes if each.undone == redo}
    runs = set[str]()
    for whole in await in_thread(_within, changes, chosen):
        is_behind = False
        for change in reversed(whole.changes) if redo else whole.changes:
            if change.id in wanted:
                is_behind = True
            elif is_behind and change.undone == redo and not change.gap:
                runs.add(change.run)
    return [run for run in await turns(chat) if run in runs]


async def going_beside(
    chat: ChatSession, runs: Collection[str], chosen: Collection[ChangedFile], redo: bool = False
) -> list[ChangedFile]:
    """The chosen files of which an Undo or Redo of these runs would save a copy beside the file."""
    ordered = [run for run in await turns(chat) if run in runs]
    found = await in_thread(displaced, await files(chat, ordered), redo)
    ids = {change.id for file in found for change in file.changes}
    return [file for file in chosen if any(change.id in ids for change in file.changes)]


async def undo(
    chat: ChatSession,
    runs: Sequence[str] | None,
    chosen: Collection[ChangedFile],
    redo: bool = False,
    also: Collection[str] = (),
) -> Reversal:
    """Undo or redo what these runs, and those in `also`, did to the chosen ones of their `files`.

    A file that has been changed since is left alone, and the result says why.
    """
    wanted = {change.id for file in chosen for change in file.changes}
    ordered = [run for run in await turns(chat) if runs is None or run in runs or run in also]

    def choose(file: ChangedFile) -> bool:
        return any(change.id in wanted for change in file.changes)

    return await edits.undo(chat, ordered, redo, choose)


async def _changes(chat: ChatSession, runs: Sequence[str] | None) -> list[FileChange]:
    if runs is None:
        runs = await turns(chat)
    return await changes_of(chat.host, chat.scope, runs)


def _within(changes: Sequence[FileChange], parts: Collection[ChangedFile]) -> list[ChangedFile]:
    """The entries of the whole chat that have the changes of these entries of a turn."""
    ids = {change.id for file in parts for change in file.changes}
    shown, hidden = shown_and_hidden(changes)
    return [file for file in (*shown, *hidden) if any(change.id in ids for change in file.changes)]


async def _content(chat: ChatSession, file: ChangedFile, entry: Entry | None) -> bytes | None:
    if entry is None or entry.size > LARGEST_SHOWN:
        return None
    return await in_thread(content_of, entry, chat.host.store.copies, file.root, file.location)


def _size(entry: Entry | None) -> int | None:
    return entry.size if entry else None
