"""The changes between two snapshots, in an order in which they can be made, and taken back."""

import re
import stat
from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from functools import cached_property

from tillerman.core.records import Entry, FileChange
from tillerman.system import disk
from tillerman.system.finder import is_view_settings
from tillerman.undo.git import git_state
from tillerman.undo.kinds import git_folder_of
from tillerman.undo.listing import CHANGED, INODE, LINKS, MODE, MODIFIED, stamp_of
from tillerman.undo.moves import Difference, Differences, moves_by_content, moves_by_stamp
from tillerman.undo.paths import parents_of
from tillerman.undo.snapshot import REBUILDABLE, Snapshot

LATE = "it was changed after the run was interrupted"
HARD_LINK = "its other names, as it is a hard link"
_JOURNAL = re.compile(r"-(wal|shm|journal)\Z")


def compare(
    root: str, old: Snapshot, new: Snapshot, period: range | None, known: Collection[str] = ()
) -> list[FileChange]:
    """Return what has changed from `old` to `new`, except at and below the paths in `known`.

    `period` is the time of an interrupted call, in nanoseconds. A later change may be the user's,
    so it is reported as a gap and is never undone.
    """
    comparison = _Comparison(root, old, new)
    comparison.find_altered_closed_folders()
    comparison.find_differences(known)
    if period:
        comparison.take_late_ones(period)
    comparison.take_moves()
    comparison.take_uncovered_ones()
    comparison.add_git_states()
    return grouped([*comparison.in_order(), *comparison.gaps.values()])


def grouped(changes: list[FileChange]) -> list[FileChange]:
    """Group the changes in each `.git`, and those of a database and its log."""
    groups = _groups(change.path for change in changes)
    return [replace(change, group=groups.get(change.path, "")) for change in changes]


class _Comparison:
    """Starts with every path that differs, and takes the moves and the gaps out of those."""

    def __init__(self, root: str, old: Snapshot, new: Snapshot) -> None:
        self.gaps: dict[str, FileChange] = {}
        self._root = root
        self._old = old
        self._new = new
        self._differences: Differences = {}
        self._moves: list[FileChange] = []

    def find_altered_closed_folders(self) -> None:
        """Note each folder that the scan could not look into, and that files may have left.

        They would look new where they are now, and Undo would remove them.
        """
        for folder, why in _closed_folders(self._old).items():
            if self._is_altered(folder):
                self._add_gap(folder, f"changed; {why}", is_lost=True)

    def find_differences(self, known: Collection[str]) -> None:
        closed = _closed_folders(self._old) | _closed_folders(self._new)
        for path in sorted(self._candidates(), key=_top_down):
            parents: list[str] = []
            if known or closed:
                parents = list(parents_of(path))
            if path in known or any(folder in known for folder in parents):
                continue
            before = self._old.entry(path)
            after = self._new.entry(path)
            if is_view_settings(path) and all(e.kind == "file" for e in (before, after) if e):
                continue
            hidden_by = next((folder for folder in parents if folder in closed), None)
            if hidden_by:  # What cannot be seen is not taken to be absent.
                self._add_gap(hidden_by, closed[hidden_by])
            elif _differ(before, after):
                self._differences[path] = Difference(before, after)

    def take_late_ones(self, period: range) -> None:
        inodes = {found[INODE] for found in self._old.stats.values()}
        for path, difference in list(self._differences.items()):
            if difference.after and self._is_late(path, period, inodes):
                del self._differences[path]
                self._add_gap(path, LATE, difference.before)

    def take_moves(self) -> None:
        for origin, target in moves_by_stamp(self._differences, self._old, self._new):
            self._add_move(origin, target)
        in_groups = _groups(self._differences)
        for origin, target in moves_by_content(self._differences, self._old, self._new, in_groups):
            self._add_move(origin, target)

    def take_uncovered_ones(self) -> None:
        for path, difference in list(self._differences.items()):
            before = difference.before
            gap = _gap(path, self._old, before) or _gap(path, self._new, difference.after)
            if self._is_unseen_and_gone(path, difference):
                gap = self._old.gaps[path]
            if gap:
                del self._differences[path]
                named, why = gap
                verb = self._verb(named, difference)
                self._add_gap(named, f"{verb}; {why}", before, self._is_lost(path, difference))
            elif self._was_changed_through_a_link(path, difference):
                self._add_gap(path, HARD_LINK)

    def add_git_states(self) -> None:
        """Give each changed `.git` a change of its own, which holds a digest of all of it."""
        for folder in set(map(git_folder_of, self._differences)) - {""}:
            before = _with_git_state(folder, self._old)
            self._differences[folder] = Difference(before, _with_git_state(folder, self._new))

    def in_order(self) -> Iterator[FileChange]:
        """Yield the removals from the deepest up, then the rest from the top down.

        A move needs both its folders, so it comes after the new ones and before the old ones go.
        """
        removals = []
        others = []
        for path in sorted(self._differences, key=_top_down):
            before = self._differences[path].before
            after = self._differences[path].after
            if before and (after is None or after.kind != before.kind):
                removals.append(FileChange(self._root, path, old=before))
                before = None
            if after:
                others.append(FileChange(self._root, path, old=before, new=after))
        moved_out_of = {each for move in self._moves for each in parents_of(move.moved_from or "")}
        yield from (each for each in reversed(removals) if each.path not in moved_out_of)
        yield from (each for each in others if _is_folder(each.new))
        yield from self._moves
        yield from (each for each in reversed(removals) if each.path in moved_out_of)
        yield from (each for each in others if not _is_folder(each.new))

    def _is_altered(self, folder: str) -> bool:
        """True if the folder's date has changed, or one in it is newer than all that was known."""
        if not _is_folder(self._new.entry(folder)):
            return False
        if self._new.stats[folder][MODIFIED] != self._old.stats[folder][MODIFIED]:
            return True
        if folder in self._new.gaps:
            return False
        newest = max(found[MODIFIED] for found in self._old.stats.values())
        prefix = f"{folder}/"
        inside = (found for path, found in self._new.stats.items() if path.startswith(prefix))
        return any(stat.S_ISDIR(found[MODE]) and found[MODIFIED] > newest for found in inside)

    def _is_late(self, path: str, period: range, known_inodes: set[int]) -> bool:
        changed = self._last_change(path)
        if changed >= period.start:
            return changed > period.stop
        if disk.IS_WINDOWS and path in self._old.stats:
            return True  # There a file that is copied over another can bring its old times along.
        if self._new.stats[path][INODE] in known_inodes:
            return False
        # It is older than the call, so it has come with a folder, whose move left it as it was.
        return any(self._last_change(folder) > period.stop for folder in parents_of(path))

    def _last_change(self, path: str) -> int:
        found = self._new.stats[path]
        return disk.last_change(disk.joined(self._root, path), found[MODIFIED], found[CHANGED])

    def _candidates(self) -> set[str]:
        old = self._old.stats
        new = self._new.stats
        paths = {path for path, found in new.items() if old.get(path) != found}
        paths.update(self._old.doubtful)
        paths.update(old.keys() - new.keys())
        return paths

    def _add_move(self, origin: str, target: str) -> None:
        old = self._old.entry(origin)
        new = self._new.entry(target)
        assert old and new
        if not (old.content and new.content):  # It is then known by its size and date alone.
            old = replace(old, content="")
            new = replace(new, content="")
        self._moves.append(FileChange(self._root, target, moved_from=origin, old=old, new=new))
        self._differences[origin].before = None
        self._differences[target].after = None
        for path in (origin, target):
            if self._differences[path] == Difference(None, None):
                del self._differences[path]

    def _add_gap(
        self, path: str, why: str, before: Entry | None = None, is_lost: bool = False
    ) -> None:
        """A gap keeps the earlier content if there is a copy, which the user can still save."""
        has_copy = before is not None and before.kind == "file" and bool(before.content)
        gap = FileChange(self._root, path, old=before if has_copy else None, gap=why, lost=is_lost)
        self.gaps.setdefault(path, gap)

    def _verb(self, named: str, difference: Difference) -> str:
        if difference.before is None:
            return "added"
        if difference.after or named in self._new.stats:
            return "changed"
        return "deleted"

    def _is_unseen_and_gone(self, path: str, difference: Difference) -> bool:
        """True if a folder that the scan could not look into has gone, with whatever it held."""
        was_closed = _is_folder(difference.before) and path in self._old.gaps
        return was_closed and not _is_folder(difference.after)

    def _is_lost(self, path: str, difference: Difference) -> bool:
        """True if a file without a copy was deleted or cut short, and cannot be made again."""
        if self._is_unseen_and_gone(path, difference):
            return True
        before = difference.before
        if before is None or before.kind != "file" or before.content:
            return False
        if self._old.gaps[path][1] == REBUILDABLE:
            return False
        if stamp_of(self._old.stats[path]) in self._new_stamps:
            return False
        size_now = difference.after.size if difference.after else 0
        return before.size > size_now

    @cached_property
    def _new_stamps(self) -> set[tuple[int, int, int]]:
        return set(map(stamp_of, self._new.stats.values()))

    def _was_changed_through_a_link(self, path: str, difference: Difference) -> bool:
        if not (difference.before and difference.after and difference.after.kind == "file"):
            return False
        now = self._new.stats[path]
        return now[LINKS] > 1 and now[INODE] == self._old.stats[path][INODE]


def _top_down(path: str) -> list[str]:
    return path.split("/")


def _closed_folders(snapshot: Snapshot) -> dict[str, str]:
    """The folders that the scan did not look into, with the reasons."""
    gaps = snapshot.gaps.items()
    return {path: why for path, (_, why) in gaps if _is_folder(snapshot.entry(path))}


def _with_git_state(folder: str, snapshot: Snapshot) -> Entry | None:
    entry = snapshot.entry(folder)
    if entry is None or entry.kind != "folder":
        return entry
    prefix = f"{folder}/"
    files = []
    for path in snapshot.stats:
        if not path.startswith(prefix):
            continue
        inner = snapshot.entry(path)
        if inner and inner.kind == "file":
            files.append((path.removeprefix(prefix), inner.content))
    return replace(entry, content=git_state(files))


def _is_folder(entry: Entry | None) -> bool:
    return entry is not None and entry.kind == "folder"


def _differ(before: Entry | None, after: Entry | None) -> bool:
    if not (before and after and before.kind == after.kind == "file"):
        return before != after
    if before.content and after.content:
        return (before.content, before.mode) != (after.content, after.mode)
    return replace(before, content="") != replace(after, content="")


def _gap(path: str, snapshot: Snapshot, entry: Entry | None) -> tuple[str, str] | None:
    if entry is None:
        return None
    if entry.kind == "other":
        return path, "it is a socket, a pipe or a device"
    if entry.kind == "file":
        return snapshot.gaps.get(path)
    return None


def _groups(paths: Iterable[str]) -> dict[str, str]:
    """Name the group of each path that has one: a `.git` folder, or a database with its log."""
    paths = list(paths)
    databases = {_JOURNAL.sub("", path) for path in paths if _JOURNAL.search(path)}
    groups = {}
    for path in paths:
        database = _JOURNAL.sub("", path)
        if repository := git_folder_of(path):
            groups[path] = repository
        elif database in databases:
            groups[path] = database
    return groups
