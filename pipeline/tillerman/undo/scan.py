"""Taking a snapshot: listing a folder, and copying the files that have changed. It blocks."""

import os
import stat
import time
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass

from tillerman.core.errors import ToolError
from tillerman.system import disk
from tillerman.system.cancellation import CancellationToken
from tillerman.system.files import size_label
from tillerman.system.open_files import holder_of, is_owner_file
from tillerman.undo import kinds
from tillerman.undo.copies import Batch, Copies
from tillerman.undo.listing import (
    CHANGED,
    INODE,
    MODE,
    MODIFIED,
    SIZE,
    FolderListing,
    Stat,
    list_folder,
    stamp_of,
    stat_of,
)
from tillerman.undo.paths import Place, parents_of
from tillerman.undo.secrets import find_secrets
from tillerman.undo.snapshot import NO_DISK_SPACE, REBUILDABLE, Snapshot

LARGEST_FILE = 100_000_000
LARGE_FOLDER = 100_000, 2_000_000_000
"""Copying more files or bytes than this at once needs the user's consent."""
SMALL_CACHE = 1000, 20_000_000
"""A folder that can be made again is copied all the same, up to this many files and bytes."""
STAMP_NANOSECONDS = 2_000_000_000
"""The coarsest step of a file system's timestamps."""
BLOCK_BYTES = 8192
"""What a disk may take for a copy beyond its bytes."""
KEEPS_CHANGING = "it kept changing"


class LargeFolderError(ToolError):
    """The scan would copy so much that the user should be asked first."""


@dataclass(frozen=True, slots=True)
class Scanner:
    root: str
    off_limits: Collection[str]
    copies: Copies
    room: int
    """The most bytes of this folder that are kept. The smallest files go first."""
    token: CancellationToken
    report: Callable[[str], object]

    def survey(self, last: Snapshot | None) -> tuple[Snapshot, str]:
        """Return a snapshot's gaps, and a warning if it would copy much. Reads no file."""
        now, wanted = self._plan(self._list(), last or Snapshot(), False)
        return now, _large_copy_text(now, wanted)

    def scan(self, last: Snapshot | None, is_after: bool, may_be_large: bool = True) -> Snapshot:
        """Return the folder as it is, which is `last` itself if nothing has changed.

        `is_after` is true after a call. Files that can be rebuilt are then copied too, for Redo.
        """
        began = time.time_ns()
        listing = self._list()
        if last and last.stats == listing.stats and self._is_settled(last, listing):
            return last
        last = last or Snapshot()
        now, wanted = self._plan(listing, last, is_after)
        if not may_be_large and (warning := _large_copy_text(now, wanted)):
            raise LargeFolderError(warning)
        secrets = set[str]()
        with self.copies.batch() as batch:
            for count, path in enumerate(wanted):
                if count % 50 == 0:
                    self.report(f"Keeping copies for Undo: {count:,} of {len(wanted):,} files")
                if self._copy(path, now, last, batch):
                    secrets.add(path)
                found = now.stats[path]
                recent = range(began - STAMP_NANOSECONDS, time.time_ns() + STAMP_NANOSECONDS)
                if found[MODIFIED] in recent or found[CHANGED] in recent:
                    now.doubtful.append(path)
        find_secrets(self.root, now, last, secrets)
        tables = (now.stats, now.contents, now.gaps, now.doubtful, now.room)
        is_same = tables == (last.stats, last.contents, last.gaps, last.doubtful, last.room)
        if is_same:
            return last
        return now

    def _is_settled(self, last: Snapshot, listing: FolderListing) -> bool:
        """True if a new scan of the same files would copy nothing more."""
        waits_for_space = NO_DISK_SPACE in last.named_gaps.values()
        # On Windows no stamp shows that a file has been fetched.
        in_cloud = {path for path, why in last.named_gaps.items() if why == disk.IN_THE_CLOUD}
        was_fetched = not in_cloud <= listing.closed.keys()
        return last.room == self.room and not (last.doubtful or waits_for_space or was_fetched)

    def _list(self) -> FolderListing:
        def report(count: int) -> None:
            self.token.check()
            self.report(f"Looking through the folder: {count:,} files")

        listing = list_folder(self.root, self.off_limits, report)
        for path in [each for each in listing.stats if "~" in each]:
            found = listing.stats[path]
            if is_owner_file(path.rpartition("/")[2], found[MODE], found[SIZE]):
                del listing.stats[path]  # It comes and goes as the user opens a document.
                listing.closed.pop(path, None)
        listing.stats["."] = os.stat(self.root).st_mode, 0, 0, 0, 0, 0  # Only its mode is kept.
        return listing

    def _plan(
        self, listing: FolderListing, last: Snapshot, is_after: bool
    ) -> tuple[Snapshot, list[str]]:
        """Take over from `last` what has not changed, and choose which other files to copy."""
        now = Snapshot(listing.stats, room=self.room)
        now.gaps = {path: (path, why) for path, why in listing.closed.items()}
        doubtful = set(last.doubtful)
        uncopied = {stamp_of(last.stats[path]): gap for path, gap in last.gaps.items()}
        candidates = []
        for path, found in now.stats.items():
            is_same = last.stats.get(path) == found and path not in doubtful
            if is_same and path in last.contents:
                now.contents[path] = last.contents[path]
            elif stat.S_ISLNK(found[MODE]):
                with suppress(OSError):
                    now.contents[path] = os.readlink(disk.joined(self.root, path))
            elif stat.S_ISREG(found[MODE]) and path not in now.gaps:
                gap = uncopied.get(stamp_of(found))
                if not (is_after and gap) or path in doubtful:
                    candidates.append(path)
                elif is_same:
                    now.gaps[path] = gap
                else:
                    now.gaps[path] = path, gap[1]
                    now.doubtful.append(path)  # So that its new place is judged.
        if not is_after:
            _leave_out_caches(candidates, now, last, uncopied)
        candidates = [path for path in candidates if path not in now.gaps]
        return now, self._within_limits(candidates, now, last, is_after)

    def _within_limits(
        self, candidates: list[str], now: Snapshot, last: Snapshot, is_after: bool
    ) -> list[str]:
        """Choose the files to copy, smallest first, and note a gap for each of the others.

        Before a call the folder may take half of the room, so that its changes have room too.
        """
        used = sum(now.stats[path][SIZE] for path in now.contents)
        space = self.copies.free_space()
        if is_after:
            room = self.room * 2
        else:
            room = self.room
            space = (space - used) // 2
        copied = {stamp_of(last.stats[path]) for path in last.contents}
        wanted = []
        for path in sorted(candidates, key=lambda path: now.stats[path][SIZE]):
            size = now.stats[path][SIZE]
            is_copied = stamp_of(now.stats[path]) in copied
            needed = 0 if is_copied else size + BLOCK_BYTES
            replaces_copy = is_after and path in last.contents
            if size > LARGEST_FILE and not (replaces_copy or is_copied):
                limit = size_label(LARGEST_FILE)
                now.gaps[path] = path, f"{size_label(size)}, over the limit of {limit}"
            elif used + size > room:
                now.gaps[path] = path, "the copies' size limit leaves no room"
            elif needed > max(space, 0):
                now.gaps[path] = path, NO_DISK_SPACE
            else:
                used += size
                space -= needed
                wanted.append(path)
        return wanted

    def _copy(self, path: str, now: Snapshot, last: Snapshot, batch: Batch) -> bool:
        """Copy one file, or note why not. Returns whether it starts like a secret."""
        for _ in range(3):
            try:
                file = Place(disk.joined(self.root, path)).open()
            except OSError as error:
                stamp = stamp_of(now.stats[path])
                if path in last.contents and stamp_of(last.stats[path]) == stamp:
                    now.contents[path] = last.contents[path]  # Only its mode has changed.
                elif holder := holder_of(disk.joined(self.root, path)):
                    now.gaps[path] = path, f"it is open in {holder.program}"
                else:
                    now.gaps[path] = path, f"it cannot be read: {error.strerror}"
                return False
            with file:
                before = stat_of(os.fstat(file.fileno()))
                if before[INODE] != now.stats[path][INODE]:
                    break  # It was replaced, perhaps by way of a link further up.
                start = file.peek(1)
                digest = batch.add(file, self.token.check)
                if stat_of(os.fstat(file.fileno())) == before:
                    # It may have been written since it was listed.
                    now.stats[path] = before
                    now.contents[path] = digest
                    return kinds.has_secret_start(path, start)
        now.gaps[path] = path, KEEPS_CHANGING
        now.doubtful.append(path)
        return False


def _leave_out_caches(
    candidates: list[str],
    now: Snapshot,
    last: Snapshot,
    uncopied: dict[tuple[int, int, int], tuple[str, str]],
) -> None:
    """Note a gap for each candidate in a large cache. `uncopied` has the last gaps, by stamp."""
    for path, folder in _in_large_caches(now.stats, candidates).items():
        # A file of the user's does not become worthless by being moved into a cache.
        _, why = uncopied.get(stamp_of(now.stats[path]), ("", REBUILDABLE))
        if path not in last.contents and why == REBUILDABLE:
            now.gaps[path] = folder, REBUILDABLE


def _large_copy_text(now: Snapshot, wanted: list[str]) -> str:
    size = sum(now.stats[path][SIZE] for path in wanted)
    if len(wanted) > LARGE_FOLDER[0] or size > LARGE_FOLDER[1]:
        return f"For Undo, {len(wanted):,} files ({size_label(size)}) are copied first."
    return ""


def _caches(stats: dict[str, Stat]) -> Iterator[str]:
    """The folders that can be made again."""
    for path in stats:
        if path.endswith((kinds.REBUILT_FOLDER, *kinds.REBUILT_MARKS)):
            folder, _, name = path.rpartition("/")
            if name == kinds.REBUILT_FOLDER:
                yield path
            elif folder and name in kinds.REBUILT_MARKS:
                yield folder


def _in_large_caches(stats: dict[str, Stat], files: list[str]) -> dict[str, str]:
    """Map each file that lies in a large cache to the folder of that cache."""
    caches = set(_caches(stats))
    if not caches:
        return {}
    found = dict[str, str]()
    counts = Counter[str]()
    sizes = Counter[str]()
    for path in files:
        above = [folder for folder in parents_of(path) if folder in caches]
        if above:
            outermost = above[-1]
            found[path] = outermost
            counts[outermost] += 1
            sizes[outermost] += stats[path][SIZE]
    most_files, most_bytes = SMALL_CACHE
    large = {each for each in counts if counts[each] > most_files or sizes[each] > most_bytes}
    return {path: folder for path, folder in found.items() if folder in large}
