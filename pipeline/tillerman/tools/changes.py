"""Making, showing, undoing and redoing changes to files. All of it blocks: use a thread."""

import difflib
import hashlib
import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import takewhile
from pathlib import Path

from tillerman.cancellation import CancellationToken
from tillerman.documents import decode_text
from tillerman.errors import ToolError
from tillerman.files import write_atomically
from tillerman.records import FileChange
from tillerman.tools.workspace import Workspace

NOT_COVERED = "What shell commands and MCP tools did is not undone."
_MOST_COMPARED_LINES = 4000


@dataclass(frozen=True, slots=True)
class Reversal:
    """The result of an undo or a redo."""

    changed: list[FileChange]
    left: list[str]
    """Paths that have been changed since, and so were not touched."""
    withdrawn: list[FileChange]
    """Changes that were recorded just before a crash, and never made."""


def digest_of(path: Path) -> str:
    if not path.is_file():
        return ""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def apply(changes: Sequence[FileChange], token: CancellationToken) -> None:
    """Make the changes in order, until one fails or the token is cancelled."""
    for count, change in enumerate(changes):
        token.check()
        try:
            if not _switch(change, undo=False):
                raise ToolError("it changed just now")
        except (OSError, ToolError) as error:
            _remove_folders(change)
            reason = getattr(error, "strerror", None) or error
            done = f" The {count} before it were." if count else ""
            raise ToolError(f"{change.path} was not changed: {reason}.{done}") from error


def never_made(changes: Sequence[FileChange]) -> set[str]:
    """Return the ids of a failed call's changes that left no trace in the folder."""
    unmade, changed_later = set(), set[str | None]()
    for change in reversed(changes):
        paths = {change.path, change.moved_from or change.path}
        if paths.isdisjoint(changed_later) and _is_as_before(change):
            unmade.add(change.id)
        else:
            changed_later |= paths
    return unmade


def reverse(changes: Sequence[FileChange], undo: bool) -> Reversal:
    """Undo the changes of one turn, or redo them."""
    reversal = Reversal([], [], [])
    for change in reversed(changes) if undo else changes:
        if change.undone == undo:
            continue
        is_free = change.path not in reversal.left
        if is_free and change.made is None and _is_as_before(change):
            reversal.withdrawn.append(replace(change, made=False))
            continue
        try:
            done = is_free and _switch(change, undo)
        except (OSError, ToolError):
            done = False
        if done:
            reversal.changed.append(replace(change, undone=undo, made=True))
        else:
            paths = change.path, change.moved_from
            reversal.left.extend(path for path in paths if path and path not in reversal.left)
    return reversal


def _is_as_before(change: FileChange) -> bool:
    root = Path(change.workspace)
    if change.moved_from:
        return os.path.lexists(root / change.moved_from)
    try:
        return _has_content(root / change.path, change.before)
    except OSError:
        return False


def _switch(change: FileChange, undo: bool) -> bool:
    """Put the file in its state before or after the change. False if it is in neither now."""
    workspace = Workspace(Path(change.workspace))
    path = _resolve_without_links(workspace, change.path)
    if change.moved_from:
        origin = _resolve_without_links(workspace, change.moved_from)
        source, target = (path, origin) if undo else (origin, path)
        if os.path.lexists(target):
            if os.path.lexists(source):
                return False
        elif not source.exists() or digest_of(source) != change.digest:
            return False
        else:
            target.parent.mkdir(parents=True, exist_ok=True)
            source.rename(target)
    else:
        now, wanted = (change.after, change.before) if undo else (change.before, change.after)
        if not _has_content(path, wanted):
            if not _has_content(path, now):
                return False
            path.unlink() if wanted is None else write_atomically(path, wanted)
    if undo:
        _remove_folders(change)
    return True


def _remove_folders(change: FileChange) -> None:
    for folder in reversed(change.folders):
        with suppress(OSError):  # Unless it is empty, it is in use.
            Path(change.workspace, folder).rmdir()


def _resolve_without_links(workspace: Workspace, name: str) -> Path:
    if (real := workspace.resolve(name)) != workspace.root / name:
        raise ToolError("a link has taken its place")
    return real


def _has_content(path: Path, data: bytes | None) -> bool:
    if data is None:
        return not os.path.lexists(path)
    return path.is_file() and path.stat().st_size == len(data) and path.read_bytes() == data


def describe(change: FileChange) -> str:
    """A unified diff, or the two names of a move."""
    if change.moved_from:
        return f"{change.moved_from}  →  {change.path}"
    old, new = (_lines(data, change.path) for data in (change.before, change.after))
    header = f"--- {'(new file)' if change.before is None else change.path}\n+++ {change.path}"
    same = _common_prefix_length(old, new)
    same_end = _common_prefix_length(old[same:][::-1], new[same:][::-1])
    start, end = max(same - 3, 0), max(same_end - 3, 0)
    old, new = old[start : len(old) - end], new[start : len(new) - end]
    if len(old) + len(new) > _MOST_COMPARED_LINES:  # difflib is quadratic at worst.
        groups = [[("replace", 0, len(old), 0, len(new))]]
    else:
        groups = [*map(list, difflib.SequenceMatcher(None, old, new).get_grouped_opcodes())]
    lines = [header]
    for group in groups:
        lines.append(f"@@ line {start + group[0][3] + 1} @@")
        for kind, old_from, old_to, new_from, new_to in group:
            lines += [(" " if kind == "equal" else "-") + line for line in old[old_from:old_to]]
            lines += ["+" + line for line in new[new_from:new_to] if kind != "equal"]
    return "\n".join(line.rstrip("\r\n") for line in lines)


def _common_prefix_length(old: list[str], new: list[str]) -> int:
    return sum(takewhile(bool, map(str.__eq__, old, new)))


def _lines(data: bytes | None, name: str) -> list[str]:
    return decode_text(data, name).text.splitlines(keepends=True) if data else []
