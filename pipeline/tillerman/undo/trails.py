"""Following each file through a list of changes, whatever it was called on the way."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from tillerman.core.records import Entry, FileChange
from tillerman.undo.kinds import git_folder_of
from tillerman.undo.paths import parents_of


@dataclass(eq=False, slots=True)
class Trail:
    """The changes of one file or folder, oldest first. All of a `.git` is one trail."""

    path: str
    """Its last name, which the move of a folder above it changes too."""
    changes: list[FileChange] = field(default_factory=list)


def trails_of(changes: Iterable[FileChange]) -> list[Trail]:
    """Sort changes, given oldest first, by file. Those that Undo does not cover are left out.

    So is an undone change that a later turn has gone on without, since it cannot be redone.
    """
    follower = _Follower()
    for change in changes:
        if not change.gap:
            follower.add(change)
    return [trail for trail in follower.trails if trail.changes]


def is_same(one: Entry | None, other: Entry | None) -> bool:
    if one is None or other is None:
        return one is other
    has_same_mode = one.mode == other.mode or None in (one.mode, other.mode)
    return (one.kind, one.content) == (other.kind, other.content) and has_same_mode


def is_folder(change: FileChange) -> bool:
    return all(each.kind == "folder" for each in (change.old, change.new) if each)


def source_of(change: FileChange) -> str:
    """The path at which a change found its file."""
    return change.moved_from or change.path


class _Follower:
    def __init__(self) -> None:
        self.trails: list[Trail] = []
        self._at: dict[str, Trail] = {}
        """The trail of what is at each path, or was deleted there."""
        self._back_at: dict[str, Trail] = {}
        """The trails that the undoing of a move has taken back to these paths."""
        self._folders: set[str] = set()

    def add(self, change: FileChange) -> None:
        if repository := git_folder_of(change.path):
            trail = self._at.get(repository) or self._start(repository)
            trail.changes.append(change)
            return
        trail = self._continued_by(change) or self._start(source_of(change))
        trail.changes.append(change)
        if change.moved_from:
            self._take_place_of_deleted(trail, change.path)
            self._move(trail, change.path, change)
            self._move_contents(change.moved_from, change)

    def _start(self, path: str) -> Trail:
        trail = Trail(path)
        self.trails.append(trail)
        self._place(trail, path)
        return trail

    def _place(self, trail: Trail, path: str) -> None:
        trail.path = path
        self._at[path] = trail
        self._folders.update(parents_of(path))

    def _continued_by(self, change: FileChange) -> Trail | None:
        path = source_of(change)
        trail = self._at.get(path)
        if trail is None:
            return self._moved_back_to(path, change)
        last = trail.changes[-1]
        if is_folder(last) != is_folder(change):
            return None
        if not is_same(last.new, change.old):
            _drop_undone(trail, change)
        return trail

    def _moved_back_to(self, path: str, change: FileChange) -> Trail | None:
        trail = self._back_at.pop(path, None)
        if trail is None or change.old is None or trail.changes[-1].run == change.run:
            return None
        if self._at.get(trail.path) is trail:
            del self._at[trail.path]
        _drop_undone(trail, change)
        self._place(trail, path)
        return trail

    def _take_place_of_deleted(self, trail: Trail, path: str) -> None:
        """A new file that is renamed to a deleted one is that file's next version."""
        earlier = self._at.get(path)
        if earlier is None or earlier is trail or trail.changes[0].old:
            return
        last = earlier.changes[-1]
        if last.new is None and is_folder(last) == is_folder(trail.changes[0]):
            trail.changes = [*earlier.changes, *trail.changes]
            earlier.changes = []

    def _move(self, trail: Trail, path: str, move: FileChange) -> None:
        if self._at.get(trail.path) is trail:
            del self._at[trail.path]
        if move.undone:
            self._back_at[trail.path] = trail
        self._place(trail, path)

    def _move_contents(self, folder: str, move: FileChange) -> None:
        if folder not in self._folders:
            return
        inside = [trail for path, trail in self._at.items() if path.startswith(f"{folder}/")]
        for trail in inside:
            self._move(trail, move.path + trail.path.removeprefix(folder), move)


def _drop_undone(trail: Trail, later: FileChange) -> None:
    changes = trail.changes
    while changes and changes[-1].undone and changes[-1].run != later.run:
        changes.pop()
