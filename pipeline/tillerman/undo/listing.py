"""Listing all that is in a folder, without reading any file. It blocks."""

import os
import stat
from collections.abc import Callable, Collection
from dataclasses import dataclass, field

from tillerman.core.errors import ToolError
from tillerman.system import disk
from tillerman.undo.paths import FOLDER_FLAGS, HAS_DESCRIPTORS

MOST_ENTRIES = 500_000
Stat = tuple[int, int, int, int, int, int]
MODE, SIZE, INODE, MODIFIED, CHANGED, LINKS = range(6)
"""The positions in a `Stat`, which is a plain tuple because a scan makes one for each file."""


class TooManyFilesError(ToolError):
    def __init__(self) -> None:
        super().__init__(f"the folder has more than {MOST_ENTRIES:,} files")


@dataclass(slots=True)
class FolderListing:
    stats: dict[str, Stat] = field(default_factory=dict)
    """By relative path, each folder before what is in it."""
    closed: dict[str, str] = field(default_factory=dict)
    """Why a folder was not looked into, or a file must not be read."""


def stat_of(found: os.stat_result) -> Stat:
    return (
        disk.mode_of(found),
        found.st_size,
        found.st_ino,
        found.st_mtime_ns,
        disk.status_time(found),
        found.st_nlink,
    )


def stamp_of(found: Stat) -> tuple[int, int, int]:
    """What stays the same when a file is moved, or its mode is changed."""
    return found[INODE], found[SIZE], found[MODIFIED]


def list_folder(
    root: str,
    off_limits: Collection[str] = (),
    report: Callable[[int], object] = lambda _: None,
    enters: Callable[[str], bool] = lambda _: True,
) -> FolderListing:
    """`off_limits` are relative paths. `report` gets the count now and then, and may raise.

    A folder for which `enters` is false is listed without what is in it.
    """
    listing = FolderListing()
    top = os.stat(root)
    stats = listing.stats
    queue = [("", top.st_ino)]
    kept_out = {path.casefold() for path in off_limits}
    for folder, inode in queue:
        report(len(stats))
        try:
            entries = _entries(disk.joined(root, folder), inode)
        except OSError as error:
            if not folder:
                raise
            listing.closed[folder] = f"it cannot be opened: {error.strerror}"
            continue
        prefix = folder and f"{folder}/"
        for name, found in entries:
            path = prefix + name
            stats[path] = stat_of(found)
            if disk.HAS_PLACEHOLDERS and (why := _elsewhere(found)):
                listing.closed[path] = why
            elif stat.S_ISDIR(found.st_mode):
                if path.casefold() in kept_out:
                    del stats[path]
                elif HAS_DESCRIPTORS and found.st_dev != top.st_dev:
                    listing.closed[path] = "it is on another disk"
                elif enters(path):
                    queue.append((path, found.st_ino))
        if len(stats) > MOST_ENTRIES:
            raise TooManyFilesError
    return listing


def _entries(path: str, inode: int) -> list[tuple[str, os.stat_result]]:
    descriptor = os.open(path, FOLDER_FLAGS) if HAS_DESCRIPTORS else None
    try:
        if descriptor is not None and os.fstat(descriptor).st_ino != inode:
            raise OSError(0, "It was replaced")  # Perhaps by way of a link further up.
        found = []
        with os.scandir(path if descriptor is None else descriptor) as entries:
            for entry in entries:
                try:
                    if descriptor is None:  # On Windows the listing's own figures have no inode.
                        own = os.lstat(disk.joined(path, entry.name))
                    else:
                        own = entry.stat(follow_symlinks=False)
                except FileNotFoundError:
                    continue
                found.append((entry.name, own))
        return found
    finally:
        if descriptor is not None:
            os.close(descriptor)


def _elsewhere(found: os.stat_result) -> str:
    if disk.is_placeholder(found):
        return disk.IN_THE_CLOUD
    if disk.is_junction(found):
        return "it is a junction"
    return ""
