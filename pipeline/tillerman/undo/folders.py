"""What undoing only some files means for their folders, which may have moved or be empty now."""

import os
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace

from tillerman.core.records import FileChange
from tillerman.system import disk
from tillerman.undo.paths import parents_of
from tillerman.undo.switch import remove_if_empty
from tillerman.undo.trails import is_folder, source_of


class FolderMoves:
    """The moves of whole folders among some changes, apart from those that are about to switch."""

    def __init__(self, changes: Sequence[FileChange], due: Collection[str] = ()) -> None:
        self._positions = {change.id: position for position, change in enumerate(changes)}
        self._in_force = defaultdict[tuple[str, str], list[FileChange]](list)
        self._undone = defaultdict[tuple[str, str], list[FileChange]](list)
        for move in changes:
            if not (move.moved_from and is_folder(move)) or move.id in due:
                continue
            if move.undone:
                self._undone[move.workspace, move.path].append(move)
            else:
                self._in_force[move.workspace, move.moved_from].append(move)

    def now(self, path: str, change: FileChange) -> str:
        """Where a path that a change has recorded is now."""
        if not (self._in_force or self._undone):
            return path
        root = change.workspace
        position = self._positions[change.id]
        while earlier := [m for m in self._above(self._undone, root, path) if m[0] < position]:
            position, move = max(earlier)
            if move.run != change.run and os.path.lexists(disk.joined(root, move.path)):
                break  # The move was undone before that turn, which has a folder of its own.
            path = source_of(move) + path.removeprefix(move.path)
        position = self._positions[change.id]
        while later := [m for m in self._above(self._in_force, root, path) if m[0] > position]:
            position, move = min(later)
            path = move.path + path.removeprefix(source_of(move))
        return path

    def _above(
        self, moves: dict[tuple[str, str], list[FileChange]], root: str, path: str
    ) -> list[tuple[int, FileChange]]:
        found = (move for folder in parents_of(path) for move in moves.get((root, folder), ()))
        return [(self._positions[move.id], move) for move in found]


def due_where_they_are(
    changes: Sequence[FileChange], chosen: Collection[str], undo: bool
) -> list[FileChange]:
    """The chosen changes that are still to switch, at the paths that their folders have now."""
    due = [each for each in changes if each.id in chosen and each.undone != undo and not each.gap]
    moves = FolderMoves(changes, {each.id for each in due})

    def placed(change: FileChange) -> FileChange:
        path = moves.now(change.path, change)
        origin = change.moved_from and moves.now(change.moved_from, change)
        if (path, origin) == (change.path, change.moved_from):
            return change
        folders = tuple(moves.now(folder, change) for folder in change.folders)
        return replace(change, path=path, moved_from=origin, folders=folders)

    return list(map(placed, due))


def needed_again(changes: Sequence[FileChange]) -> set[str]:
    """The ids of the deletions of folders that a later change in force has used again."""
    in_use = set[tuple[str, str]]()
    found = set()
    for change in reversed(changes):
        root = change.workspace
        if not change.new and is_folder(change) and (root, change.path) in in_use:
            found.add(change.id)
        if change.new and not change.undone:
            in_use.update((root, folder) for folder in parents_of(change.path))
    return found


def remove_unneeded_folders(undone: Sequence[FileChange], changes: Collection[FileChange]) -> None:
    """Remove the folders that a tool made for one file, once the last of the others has left."""
    made = {(change.workspace, folder) for change in changes for folder in change.folders}
    made -= _there_before(changes)
    left: set[tuple[str, str]] = set()
    for change in undone:
        for path in (change.path, source_of(change)):
            left.update((change.workspace, folder) for folder in (path, *parents_of(path)))
    for root, folder in sorted(made & left, reverse=True):
        remove_if_empty(root, folder)


def _there_before(changes: Iterable[FileChange]) -> set[tuple[str, str]]:
    """The folders that a change has used before any tool made one of that name."""
    made = set[tuple[str, str]]()
    found = set[tuple[str, str]]()
    for change in changes:
        root = change.workspace
        made.update((root, folder) for folder in change.folders)
        if change.old:
            path = source_of(change)
            found |= {(root, folder) for folder in (path, *parents_of(path))} - made
    return found
