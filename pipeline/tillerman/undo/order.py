"""The safest order in which to undo or redo a turn: things go back before any are removed."""

from collections.abc import Callable, Iterable, Sequence

from tillerman.core.records import Entry, FileChange
from tillerman.undo.paths import folded, parents_of


def ends_of(change: FileChange, undo: bool) -> tuple[Entry | None, Entry | None]:
    """What undoing or redoing a change expects to find, and what it leaves."""
    if undo:
        return change.new, change.old
    return change.old, change.new


def safest_order(changes: Sequence[FileChange], undo: bool) -> list[FileChange]:
    """Reorder changes so that those which destroy nothing come first, and removals last.

    Two changes that depend on each other, as those of a folder and a file in it do, keep their
    order.
    """

    def destroys_nothing(change: FileChange) -> bool:
        expected, _ = ends_of(change, undo)
        return expected is None or bool(change.moved_from) or _only_sets_a_mode(change)

    def removes(change: FileChange) -> bool:
        _, wanted = ends_of(change, undo)
        return wanted is None

    first, rest = _split(changes, destroys_nothing)
    last, middle = _split(reversed(rest), removes)
    return [*first, *reversed(middle), *reversed(last)]


def _split(
    changes: Iterable[FileChange], is_chosen: Callable[[FileChange], bool]
) -> tuple[list[FileChange], list[FileChange]]:
    """Return the chosen changes that can go ahead of all the others, and those others."""
    chosen = []
    others = []
    passed = _Paths()
    for change in changes:
        if is_chosen(change) and not passed.meets(change):
            chosen.append(change)
        else:
            others.append(change)
            passed.add(change)
    return chosen, others


class _Paths:
    """The paths of some changes. Names that some disks take for the same count as the same."""

    def __init__(self) -> None:
        self._paths: set[str] = set()
        self._parents: set[str] = set()

    def add(self, change: FileChange) -> None:
        for path in _paths_of(change):
            self._paths.add(path)
            self._parents.update(parents_of(path))

    def meets(self, change: FileChange) -> bool:
        """True if the change is at, above or below one of these paths."""
        for path in _paths_of(change):
            if path in self._parents or not self._paths.isdisjoint((path, *parents_of(path))):
                return True
        return False


def _paths_of(change: FileChange) -> list[str]:
    return [folded(path) for path in (change.path, change.moved_from, *change.folders) if path]


def _only_sets_a_mode(change: FileChange) -> bool:
    return bool(change.old and change.new and change.old.kind == change.new.kind == "folder")
