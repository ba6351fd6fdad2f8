"""Telling the files that a routine, its Undo or its Redo has left from the user's. It blocks."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from enum import Enum, auto

from tillerman.core.records import Entry, FileChange
from tillerman.host.routines.patterns import Found, Pattern
from tillerman.store.watches import OwnChange
from tillerman.system import disk
from tillerman.undo.listing import CHANGED, MODIFIED, SIZE
from tillerman.undo.paths import Place, parents_of, printable
from tillerman.undo.scan import STAMP_NANOSECONDS
from tillerman.undo.switch import Current
from tillerman.undo.tracker import FolderTracker
from tillerman.undo.trails import source_of

_NANOSECONDS = 1_000_000_000


class Author(Enum):
    ROUTINE = auto()
    USER = auto()
    EITHER = auto()
    """It appeared while a command ran. Undo only compares the folder before and after that."""
    LIKELY_USER = auto()
    """So did this one, but it is older than the run, and is a copy of nothing in the folder."""


class Authorship:
    """`spent` are the ids of changes whose Undo no longer accounts for a file."""

    def __init__(
        self,
        tracker: FolderTracker,
        pattern: Pattern,
        found: Found,
        own: Sequence[OwnChange],
        spent: Collection[str],
    ) -> None:
        self._tracker = tracker
        self._pattern = pattern
        self._found = found
        self._is_reversing = tracker.files.undo.exists()
        """Undo changes the files first, and their records last."""
        self._left = defaultdict[str, list[tuple[Entry | None, OwnChange]]](list)
        for each in own:
            is_spent = each.change.undone and each.change.id in spent
            if each.change.workspace == tracker.root and not is_spent:
                for path, entry in self._ends(each.change):
                    self._left[printable(path)].append((entry, each))

    def of(self, path: str) -> Author:
        """Say who has left the file as it is. It is read only if a record has it at that size."""
        now = Current(Place(disk.joined(self._tracker.root, path)))
        authors = set[Author]()
        for entry, own in self._left[printable(path)]:
            if entry and entry.kind == "file" and self._holds(path, now, entry):
                authors.add(self._author(path, entry, own))
        for place in (path, *parents_of(path), ""):
            for entry, own in self._left[printable(place)]:
                if own.change.gap and self._was_written_during(path, own):
                    authors.add(Author.EITHER)
                elif entry and entry.kind == "folder" and self._came_along(path, place, own):
                    authors.add(Author.ROUTINE)
        for author in (Author.ROUTINE, Author.LIKELY_USER, Author.EITHER):
            if author in authors:
                return author
        return Author.USER

    def has_deleted(self, path: str) -> bool:
        changes = (own.change for entry, own in self._left[printable(path)] if entry is None)
        return any(not (change.gap or change.undone) for change in changes)

    def spent_by_leaving(self, path: str) -> list[str]:
        """The undone changes that had put back a file which is now gone."""
        if self._is_reversing:
            return []
        left = self._left[printable(path)]
        return [own.change.id for entry, own in left if entry and own.change.undone]

    def _ends(self, change: FileChange) -> Iterator[tuple[str, Entry | None]]:
        """Yield each path at which the change, as it stands, has left something."""
        for copy in change.beside:
            yield copy, change.old
            yield copy, change.new
        if change.gap:
            yield change.path, None
            return
        if change.undone or self._is_reversing:
            yield source_of(change), change.old
        if not change.undone or self._is_reversing:
            yield change.path, change.new

    def _holds(self, path: str, now: Current, entry: Entry) -> bool:
        if path in self._found.closed:  # To read it would fetch it from the cloud.
            return entry.size == self._found.files[path][SIZE]
        try:
            return now.matches(entry, with_mode=False)
        except OSError:  # A program holds it open.
            return entry.size == self._found.files[path][SIZE]

    def _author(self, path: str, entry: Entry, own: OwnChange) -> Author:
        change = own.change
        was_revisited = change.undone or change.redone or self._is_reversing
        # A file tool records what it is about to write, which has no date yet.
        is_from_scan = bool(entry.modified) and change.path == path
        if was_revisited or change.moved_from or not is_from_scan:
            return Author.ROUTINE
        is_older = entry.modified < own.began * _NANOSECONDS - STAMP_NANOSECONDS
        if is_older and not self._is_copy(path, entry):
            return Author.LIKELY_USER
        if change.old:
            return Author.ROUTINE
        return Author.EITHER

    def _is_copy(self, path: str, entry: Entry) -> bool:
        """True if the run could have had that content from the folder, or from Undo's copies."""
        earlier = (own.change.old for ends in self._left.values() for _, own in ends)
        if any(old and old.content == entry.content for old in earlier):
            return True
        snapshot = self._tracker.last()
        contents = snapshot.contents if snapshot else {}
        return any(digest == entry.content and at != path for at, digest in contents.items())

    def _was_written_during(self, path: str, own: OwnChange) -> bool:
        found = self._found.files[path]
        return own.began <= max(found[MODIFIED], found[CHANGED]) / _NANOSECONDS <= own.until

    def _came_along(self, path: str, folder: str, own: OwnChange) -> bool:
        """True for a file that only matches because the routine has moved a folder above it."""
        change = own.change
        if not change.moved_from:
            return False
        other = change.moved_from if folder == change.path else change.path
        if self._pattern.matches(other + path.removeprefix(folder)):
            return False  # Under its other name it was known, or else it was new already.
        parent = self._found.folders[path.rpartition("/")[0]]
        touched = max(self._found.files[path][CHANGED], parent[MODIFIED])
        return touched / _NANOSECONDS <= own.until
