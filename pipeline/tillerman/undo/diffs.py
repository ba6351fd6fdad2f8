"""Changes to files as text for people. It blocks."""

import difflib
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import takewhile

from tillerman.core.errors import ConfigError
from tillerman.core.messages import new_id
from tillerman.core.records import Entry, FileChange
from tillerman.system.decoding import decode_text
from tillerman.system.files import size_label
from tillerman.undo.changed_files import changed_files
from tillerman.undo.copies import Copies, MissingCopyError
from tillerman.undo.kinds import git_folder_of, is_git_setting
from tillerman.undo.paths import printable
from tillerman.undo.trails import is_same

LARGEST_COMPARED = 20_000_000
_MOST_COMPARED_LINES = 4000


def net_changes(changes: Sequence[FileChange]) -> list[FileChange]:
    """Return what a turn's changes come to: for each file its move, its change, or both.

    Inside a `.git` folder, only the files that git acts on are given.
    """
    net = []
    for file in changed_files(changes):
        if file.gap or git_folder_of(file.path):
            net += _by_path(file.changes)
            continue
        whole = FileChange(file.root, file.path, old=file.old, new=file.new, undone=file.is_undone)
        if file.moved_from:
            net.append(replace(whole, moved_from=file.moved_from, id=new_id()))
        if file.kind != "moved":
            net.append(whole)
    return sorted(net, key=lambda change: change.path)


def _by_path(changes: Sequence[FileChange]) -> list[FileChange]:
    """Merge the changes of each path that is a gap, or is among git's settings."""
    merged: dict[str, FileChange] = {}
    for change in changes:
        if change.gap or is_git_setting(change.path):
            merged[change.path] = replace(change, old=merged.get(change.path, change).old)
    real = [c for c in merged.values() if c.gap or c.moved_from or not is_same(c.old, c.new)]
    parents = {change.path.rpartition("/")[0] for change in real}
    # A folder that came or went is implied by the changes inside it.
    return [c for c in real if c.gap or (c.old and c.new) or c.path not in parents]


def kind_of(change: FileChange) -> str:
    """One of "added", "modified", "deleted", "moved" and "not covered"."""
    if change.gap:
        return "not covered"
    if change.moved_from:
        return "moved"
    if not change.old:
        return "added"
    if not change.new:
        return "deleted"
    return "modified"


def describe(change: FileChange, copies: Copies | None = None) -> str:
    """A unified diff, or else a line that says what has changed."""
    path = printable(change.path)
    old = change.old
    new = change.new
    if change.gap and not path:
        return change.gap
    if change.gap:
        return f"Not covered by Undo: {path} ({change.gap})"
    if change.moved_from:
        return f"{printable(change.moved_from)}  →  {path}"
    lines = []
    is_alike = old and new and old.kind == new.kind and old.content == new.content
    if old and new and None not in (old.mode, new.mode) and old.mode != new.mode:
        lines.append(f"{path}: mode {old.mode:o} → {new.mode:o}")
    if is_alike and lines:
        return lines[0]
    with suppress(ConfigError, MissingCopyError):
        before = _lines(change.before, old, copies)
        after = _lines(change.after, new, copies)
        is_new = not old and change.before is None
        is_gone = not new and change.after is None
        old_name = "(new file)" if is_new else path
        new_name = "(deleted)" if is_gone else path
        lines += [f"--- {old_name}", f"+++ {new_name}"]
        return "\n".join([*lines, *_hunks(before, after)])
    old = old or _planned(change.before)
    new = new or _planned(change.after)
    kind = kind_of(replace(change, old=old, new=new))
    states = " → ".join(_state(each) for each in (old, new) if each)
    return "\n".join([*lines, f"{path}: {kind} ({states})"])


def _planned(data: bytes | None) -> Entry | None:
    """A change that is not made yet has its contents, and no entries."""
    return None if data is None else Entry("file", size=len(data))


def _state(entry: Entry) -> str:
    if entry.kind == "link":
        return f"link to {printable(entry.content)}"
    if entry.kind == "file":
        return size_label(entry.size)
    return entry.kind


def _lines(data: bytes | None, entry: Entry | None, copies: Copies | None) -> list[str]:
    """Raises `ConfigError` for what is not text."""
    if data is None and entry:
        if copies is None or entry.kind != "file" or entry.size > LARGEST_COMPARED:
            raise ConfigError("It has no diff.")
        data = b"".join(copies.read(entry.content))
    if not data:
        return []
    return decode_text(data, "").text.splitlines(keepends=True)


def _hunks(old: list[str], new: list[str]) -> Iterator[str]:
    same = _common_prefix_length(old, new)
    same_end = _common_prefix_length(old[same:][::-1], new[same:][::-1])
    start = max(same - 3, 0)
    end = max(same_end - 3, 0)
    old = old[start : len(old) - end]
    new = new[start : len(new) - end]
    if len(old) + len(new) > _MOST_COMPARED_LINES:  # difflib is quadratic at worst.
        groups = [[("replace", 0, len(old), 0, len(new))]]
    else:
        groups = [*map(list, difflib.SequenceMatcher(None, old, new).get_grouped_opcodes())]
    for group in groups:
        yield f"@@ line {start + group[0][3] + 1} @@"
        for kind, old_from, old_to, new_from, new_to in group:
            if kind == "equal":
                lines = [" " + line for line in old[old_from:old_to]]
            else:
                lines = ["-" + line for line in old[old_from:old_to]]
                lines += ["+" + line for line in new[new_from:new_to]]
            yield from (line.rstrip("\r\n") for line in lines)


def _common_prefix_length(old: list[str], new: list[str]) -> int:
    return sum(takewhile(bool, map(str.__eq__, old, new)))
