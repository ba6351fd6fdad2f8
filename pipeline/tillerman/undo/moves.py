"""Recognising which of the differences between two snapshots are one file that has moved."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass

from tillerman.core.records import Entry
from tillerman.undo.listing import INODE, stamp_of
from tillerman.undo.paths import folded
from tillerman.undo.snapshot import Snapshot


@dataclass(slots=True)
class Difference:
    """What was at one path in the first snapshot, and what is there in the second."""

    before: Entry | None
    after: Entry | None


Differences = dict[str, Difference]


def moves_by_stamp(differences: Differences, old: Snapshot, new: Snapshot) -> list[tuple[str, str]]:
    """The moves of files that have no copy, as (origin, target), in an order that can be made.

    Files that have swapped places are left out, since no order moves them.
    """
    gone = {}
    for path, difference in differences.items():
        if _is_kind(difference.before, "file") and not _is_kind(difference.after, "folder"):
            gone[stamp_of(old.stats[path])] = path
    origins = {}
    for path, difference in differences.items():
        if not _is_kind(difference.after, "file") or _is_kind(difference.before, "folder"):
            continue
        origin = gone.pop(stamp_of(new.stats[path]), path)
        if origin != path and (origin in old.gaps or path in new.gaps):
            origins[path] = origin
    vacated = set(origins.values())
    moves = []
    for target in [path for path in origins if path not in vacated]:
        while target in origins:
            moves.append((origins[target], target))
            target = origins[target]
    return moves


def moves_by_content(
    differences: Differences, old: Snapshot, new: Snapshot, excluded: Collection[str]
) -> list[tuple[str, str]]:
    """Each deleted file that has a new file with the same content, as (origin, target)."""
    deleted: dict[str, Entry] = {}
    added: dict[str, Entry] = {}
    for path, difference in differences.items():
        entry = difference.before or difference.after
        if path in excluded or not entry or entry.kind != "file" or not entry.content:
            continue
        if difference.after is None:
            deleted[path] = entry
        elif difference.before is None:
            added[path] = entry

    # Of several equal files, the one with the same inode is the one that was moved.
    moves = []
    by_inode = {old.stats[path][INODE]: path for path in deleted}
    for target, entry in list(added.items()):
        origin = by_inode.pop(new.stats[target][INODE], "")
        if origin and _identity(deleted[origin]) == _identity(entry):
            moves.append((origin, target))
            del deleted[origin]
            del added[target]

    by_content = defaultdict(list)
    for path, entry in deleted.items():
        by_content[_identity(entry)].append(path)
    for target, entry in added.items():
        if entry.size and by_content[_identity(entry)]:
            moves.append((by_content[_identity(entry)].pop(), target))

    # Where a disk ignores letter case, such a rename works only as a removal and an addition.
    return [(origin, target) for origin, target in moves if folded(origin) != folded(target)]


def _identity(entry: Entry) -> tuple[str, int | None]:
    return entry.content, entry.mode


def _is_kind(entry: Entry | None, kind: str) -> bool:
    return entry is not None and entry.kind == kind
