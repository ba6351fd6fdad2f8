"""The changes between two snapshots, in an order in which they can be made, and taken back."""

import math
import re
from collections.abc import Collection, Iterator
from dataclasses import replace

from tillerman.folder.git import git_state
from tillerman.folder.kinds import git_folder_of
from tillerman.folder.listing import CHANGED, INODE, LINKS, stamp_of
from tillerman.folder.paths import parents_of
from tillerman.folder.snapshot import Snapshot
from tillerman.records import Entry, FileChange

LATE = "it was changed after the run was interrupted"
HARD_LINK = "its other names, as it is a hard link"
BEST_COMPRESSION = 10_000
_JOURNAL = re.compile(r"-(wal|shm|journal)\Z")


def compare(
    root: str, old: Snapshot, new: Snapshot, period: range | None, known: Collection[str] = ()
) -> list[FileChange]:
    """`known` is left out. `period` is the time of an interrupted call, in nanoseconds.

    What came after that may be the user's, and is only named.
    """
    paths = [path for path, found in new.stats.items() if old.stats.get(path) != found]
    paths += [path for path in old.doubtful if old.stats[path] == new.stats.get(path)]
    paths += [path for path in old.stats if path not in new.stats]
    closed = {p: s.gaps[p][1] for s in (old, new) for p in s.gaps if _is_folder(s.entry(p))}
    inodes = {found[INODE] for found in old.stats.values()} if period else set()
    gaps: dict[str, str] = {}
    pairs: dict[str, tuple[Entry | None, Entry | None]] = {}
    for path in sorted(set(paths), key=lambda path: path.split("/")):
        above = [path, *parents_of(path)] if known or closed else []
        before, after = old.entry(path), new.entry(path)
        if any(each in known for each in above):
            continue
        if hidden := next((each for each in above[1:] if each in closed), None):
            gaps[hidden] = closed[hidden]  # What cannot be seen is not taken to be absent.
        elif _differ(before, after) or (path in closed and not _is_folder(after)):
            if period and after and _is_late(path, new, period, inodes):
                gaps[path] = LATE
            else:
                pairs[path] = before, after
    moves = _take_moves(root, pairs, old, new)
    for path, (before, after) in list(pairs.items()):
        if gap := _gap(path, old, before) or _gap(path, new, after):
            del pairs[path]
            named, why = gap
            what = (
                "added" if not before else "changed" if after or named in new.stats else "deleted"
            )
            gaps.setdefault(named, f"{what}; {why}")
        elif before and after and after.kind == "file" and new.stats[path][LINKS] > 1:
            gaps |= {path: HARD_LINK} if new.stats[path][INODE] == old.stats[path][INODE] else {}
    _keep_what_is_left(pairs, gaps, old, new)
    for folder in {git for path in pairs if (git := git_folder_of(path))}:
        pairs[folder] = _with_state(folder, old), _with_state(folder, new)
    changes = [*_in_order(root, pairs, moves), *(FileChange(root, p, gap=gaps[p]) for p in gaps)]
    return grouped(changes)


def grouped(changes: list[FileChange]) -> list[FileChange]:
    """Group the changes in each `.git`, and those of a database and its log."""
    databases = {_JOURNAL.sub("", c.path) for c in changes if _JOURNAL.search(c.path)}
    return [replace(change, group=_group(change.path, databases)) for change in changes]


def _is_late(path: str, new: Snapshot, period: range, known_inodes: set[int]) -> bool:
    found = new.stats[path]
    if found[CHANGED] >= period.start or found[INODE] in known_inodes:
        return found[CHANGED] > period.stop
    # It is older than the call, so it has come with a folder, whose move left its stamp as it was.
    return any(new.stats[folder][CHANGED] > period.stop for folder in parents_of(path))


def _keep_what_is_left(
    pairs: dict[str, tuple[Entry | None, Entry | None]],
    gaps: dict[str, str],
    old: Snapshot,
    new: Snapshot,
) -> None:
    """Where a file without a copy has gone, a new one such as its archive may be all there is."""
    lost = [e for p in gaps if p not in new.stats and (e := old.entry(p)) and e.kind == "file"]
    least = min((entry.size // BEST_COMPRESSION for entry in lost), default=math.inf)
    for path, (before, after) in list(pairs.items()):
        if before is None and after and after.size > least:
            del pairs[path]
            gaps[path] = "it may be all that is left of a file that cannot be restored"


def _with_state(folder: str, snapshot: Snapshot) -> Entry | None:
    entry, start = snapshot.entry(folder), len(folder) + 1
    if entry is None or entry.kind != "folder":
        return entry
    inside = ((p, snapshot.entry(p)) for p in snapshot.stats if p.startswith(f"{folder}/"))
    files = ((path[start:], each.content) for path, each in inside if each and each.kind == "file")
    return replace(entry, content=git_state(files))


def _is_folder(entry: Entry | None) -> bool:
    return entry is not None and entry.kind == "folder"


def _differ(before: Entry | None, after: Entry | None) -> bool:
    if (
        before
        and after
        and before.kind == after.kind == "file"
        and before.content
        and after.content
    ):
        return (before.content, before.mode) != (after.content, after.mode)
    if before and after and before.kind == after.kind == "file":
        return replace(before, content="") != replace(after, content="")
    return before != after


def _gap(path: str, snapshot: Snapshot, entry: Entry | None) -> tuple[str, str] | None:
    if entry and entry.kind == "other":
        return path, "it is a socket, a pipe or a device"
    return snapshot.gaps.get(path) if entry and entry.kind == "file" else None


def _take_moves(
    root: str, pairs: dict[str, tuple[Entry | None, Entry | None]], old: Snapshot, new: Snapshot
) -> list[FileChange]:
    """Take out the files without a copy that were only moved. They can be moved back."""
    gone = {stamp_of(old.stats[p]): p for p in pairs if p in old.gaps and pairs[p][1] is None}
    moves = []
    for path, (before, after) in list(pairs.items()) if gone else ():
        is_new_file = before is None and after and after.kind == "file"
        if is_new_file and (origin := gone.pop(stamp_of(new.stats[path]), None)):
            moves.append(FileChange(root, path, moved_from=origin, old=pairs[origin][0], new=after))
            del pairs[path], pairs[origin]
    return moves


def _in_order(
    root: str, pairs: dict[str, tuple[Entry | None, Entry | None]], moves: list[FileChange]
) -> Iterator[FileChange]:
    """Removals from the deepest up, then the rest from the top down. Moves need both folders."""
    left_late = {folder for move in moves for folder in parents_of(move.moved_from or "")}
    removals, others = [], []
    for path in sorted(pairs, key=lambda path: path.split("/")):
        before, after = pairs[path]
        if before and (after is None or after.kind != before.kind):
            removals.append(FileChange(root, path, old=before))
            before = None
        if after:
            others.append(FileChange(root, path, old=before, new=after))
    yield from (each for each in reversed(removals) if each.path not in left_late)
    yield from (each for each in others if _is_folder(each.new))
    yield from moves
    yield from (each for each in reversed(removals) if each.path in left_late)
    yield from (each for each in others if not _is_folder(each.new))


def _group(path: str, databases: set[str]) -> str:
    database = _JOURNAL.sub("", path)
    return git_folder_of(path) or (database if database in databases else "")
