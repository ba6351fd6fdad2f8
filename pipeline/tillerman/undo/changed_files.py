"""What some changes come to for each file: one entry, from its first state to its last."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Literal

from tillerman.core.records import Entry, FileChange
from tillerman.undo.folders import FolderMoves
from tillerman.undo.kinds import git_folder_of
from tillerman.undo.paths import parents_of
from tillerman.undo.restore import with_entries
from tillerman.undo.trails import Trail, is_same, source_of, trails_of

Kind = Literal["edited", "new", "moved", "deleted", "uncovered", "unchanged"]


@dataclass(frozen=True, slots=True)
class ChangedFile:
    """A file, a link or a folder. Paths are relative to `root`; show them through `printable`."""

    root: str
    path: str
    """Its last name. A deleted file has the name that it had at first."""
    kind: Kind
    """A file that was both edited and moved is `edited`, and has `moved_from`."""
    moved_from: str = ""
    old: Entry | None = None
    new: Entry | None = None
    location: str = ""
    """Where it is now, as far as these changes say. Empty if it is not there."""
    gap: str = ""
    """Why Undo does not cover it, if it is `uncovered`."""
    changes: tuple[FileChange, ...] = field(default=(), repr=False)

    @property
    def key(self) -> str:
        """The id of its first change, which stays the same through Undo and Redo."""
        return self.changes[0].id

    @property
    def names(self) -> set[str]:
        """Every path that it has had."""
        paths = {path for change in self.changes for path in (change.path, source_of(change))}
        return paths | {self.path, self.location or self.path}

    @property
    def runs(self) -> list[str]:
        return list(dict.fromkeys(change.run for change in self.changes))

    @property
    def is_folder(self) -> bool:
        entry = self.new or self.old
        return entry is not None and entry.kind == "folder"

    @property
    def is_undone(self) -> bool:
        return all(change.undone for change in self.changes)

    @property
    def is_expired(self) -> bool:
        """True if the copies that Undo or Redo would need have been dropped to make room."""
        return all(change.expired for change in self.changes)

    @property
    def can_undo(self) -> bool:
        return any(not (each.undone or each.expired or each.gap) for each in self.changes)

    @property
    def can_redo(self) -> bool:
        """Over several turns both can be true, when only some of them are undone."""
        return any(each.undone and not each.expired for each in self.changes)

    @property
    def is_unsure(self) -> bool:
        """True if the user may have changed it, while a command ran in the background."""
        return any(change.unsure and not change.undone for change in self.changes)


def changed_files(changes: Sequence[FileChange]) -> list[ChangedFile]:
    """The files to show for these changes, which are given oldest first. It blocks.

    Left out are what is as it was, and a folder that only came or went with the files in it.
    """
    shown, _ = shown_and_hidden(changes)
    return shown


def shown_and_hidden(changes: Sequence[FileChange]) -> tuple[list[ChangedFile], list[ChangedFile]]:
    """The entries of `changed_files`, by path, and those that it leaves out."""
    files = list(_entries(changes))
    real = [file for file in files if file.kind != "unchanged"]
    parents = {folder for file in real for name in file.names for folder in parents_of(name)}
    shown = []
    hidden = []
    for file in files:
        came_or_went = file.kind in ("new", "deleted") and not git_folder_of(file.path)
        has_moved = any(change.moved_from for change in file.changes)
        is_implied = file.is_folder and came_or_went and not has_moved and file.path in parents
        if is_implied or file.kind == "unchanged":
            hidden.append(file)
        else:
            shown.append(file)
    shown.sort(key=lambda file: (file.path.casefold(), file.path))
    return shown, hidden


def _entries(changes: Sequence[FileChange]) -> Iterator[ChangedFile]:
    by_root = defaultdict[str, list[FileChange]](list)
    gaps = defaultdict[tuple[str, str], list[FileChange]](list)
    for change in changes:
        if change.gap:
            gaps[change.workspace, git_folder_of(change.path) or change.path].append(change)
        elif change.old or change.new:
            by_root[change.workspace].append(change)
        else:
            by_root[change.workspace].append(with_entries(change))
    for own in by_root.values():
        moves = FolderMoves(own)
        for trail in trails_of(own):
            yield _entry(trail, moves)
    for (root, path), own in gaps.items():
        why = own[-1].gap
        yield ChangedFile(root, path, "uncovered", old=own[0].old, gap=why, changes=tuple(own))


def _entry(trail: Trail, moves: FolderMoves) -> ChangedFile:
    """Describe what is in force of a trail or, if that is nothing, all of it."""
    changes = trail.changes
    if git_folder_of(trail.path) == trail.path:
        changes = [each for each in changes if each.path == trail.path] or changes
    in_force = [change for change in changes if not change.undone]
    location = ""
    if in_force and in_force[-1].new:
        location = moves.now(in_force[-1].path, in_force[-1])
    elif not in_force and changes[0].old:
        location = moves.now(source_of(changes[0]), changes[0])

    described = changes
    if in_force and _kind_of(in_force) != "unchanged":
        described = in_force
    first = described[0]
    last = described[-1]
    kind = _kind_of(described)
    origin = source_of(first)
    path = trail.path
    if kind == "deleted":
        path = origin
    elif in_force:
        path = location or path
    has_moved = kind in ("edited", "moved") and any(each.moved_from for each in described)
    moved_from = origin if has_moved and origin != last.path else ""
    ends = first.old, last.new
    own = tuple(trail.changes)
    return ChangedFile(first.workspace, path, kind, moved_from, *ends, location, changes=own)


def _kind_of(changes: Sequence[FileChange]) -> Kind:
    first = changes[0]
    last = changes[-1]
    if not first.old:
        return "new" if last.new else "unchanged"
    if not last.new:
        return "deleted"
    has_moved = any(change.moved_from for change in changes)
    is_only_moved = all(change.moved_from for change in changes)
    if not (is_only_moved or is_same(first.old, last.new)):
        return "edited"
    if has_moved and source_of(first) != last.path:
        return "moved"
    return "unchanged"
