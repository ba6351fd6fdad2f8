"""The trigger "On files": which files are new or changed, and have come to rest."""

import json
import os
import sys
from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from itertools import islice

from tillerman.core.errors import ConfigError
from tillerman.host.app_paths import AppPaths
from tillerman.host.routines.authorship import Author, Authorship
from tillerman.host.routines.due import Sleep
from tillerman.host.routines.known_files import differences, note_away, stamp_of
from tillerman.host.routines.patterns import Found, Pattern, find
from tillerman.store.app_store import AppStore
from tillerman.store.routine_store import RoutineStore
from tillerman.store.routines import FAILURES, WAITING, Receipt, Routine
from tillerman.store.watches import Doubt, OwnChange, Watch
from tillerman.system.threads import in_thread
from tillerman.undo.listing import MODIFIED, Stat
from tillerman.undo.paths import parents_of, printable
from tillerman.undo.recording import OwnDataError, TrackerPool
from tillerman.undo.tracker import FolderTracker

STILL_SECONDS = 5
MOST_AT_ONCE = 100
RETRY_SECONDS = (300, 3600, 3600)
"""How long the files of a run that failed before it did anything wait for each further try."""
MOST_SPENT = 1000


@dataclass(slots=True)
class Look:
    """One look at the folder. `watch` is as the look leaves it, and `stored` as it was found."""

    stored: str
    watch: Watch
    root: str = ""
    found: Found = field(default_factory=Found)
    new: dict[str, Author] = field(default_factory=dict)
    last: Receipt | None = None
    has_worked: bool = False
    """These two are of the last run."""

    @property
    def is_retried(self) -> bool:
        """True if the last run has failed so early that another cannot do anything twice."""
        if self.last is None or self.last.status == "completed":
            return False
        has_failed = self.last.status in FAILURES or self.last.id == self.watch.cut_off
        return has_failed and not self.has_worked and self.watch.retries < len(RETRY_SECONDS)

    @property
    def owed(self) -> list[str]:
        if not self.is_retried:
            return []
        return [path for path in self.watch.handed if path in self.found.files]

    def is_time_to_retry(self, now: float) -> bool:
        if not (self.last and self.owed):
            return False
        return abs(now - self.last.due) >= RETRY_SECONDS[self.watch.retries]

    def doubts(self) -> dict[str, Doubt]:
        """The files that start no run, and of which the next one has to hear."""
        watch = self.watch
        doubts = dict(watch.doubts)
        if not self.is_retried:
            for path in watch.told:
                doubts.pop(path, None)
            if self.last and self.last.status != "completed":
                doubts |= dict.fromkeys(watch.handed, "unfinished")
        return {path: why for path, why in doubts.items() if path in watch.known}


@dataclass(frozen=True, slots=True)
class Arrivals:
    """What one run is told of. Paths are relative to the folder."""

    files: Sequence[str] = ()
    later: int = 0
    """How many more are left for later runs."""
    doubts: dict[str, Doubt] = field(default_factory=dict)
    before: str = ""
    after: str = ""
    """The watch as it is stored, and as it has to be once the run is claimed."""


class FileWatch:
    """One routine's glob. All that it knows is in the store, so each process can make its own."""

    def __init__(
        self, store: AppStore, paths: AppPaths, app: str, user: str, routine: Routine
    ) -> None:
        # Not the host's, so that a look need not load that. They are only read from.
        self._trackers = TrackerPool(store.copies, paths.off_limits, lambda: 0, store.add_changes)
        self._routine = routine
        self._pattern = Pattern(routine.watched)
        self._stored = RoutineStore(store, app, user)

    async def look(self, afresh: bool = False) -> Look:
        """Look at the folder, or raise `ConfigError`. The first look makes all in it known."""
        look = await self._recall(afresh)
        if not (look.last and look.last.status in ("running", *WAITING)):
            await self._compare(look)
        return look

    async def keep(self, look: Look) -> None:
        """Store what a look has accounted for, unless another process has been faster."""
        text = await in_thread(_as_text, look.watch)
        if text != look.stored:
            await self._stored.swap_watch(self._routine, look.stored, text)

    async def is_quiet(self, now: float) -> bool:
        """True if `arrivals` would neither find nor store anything."""
        try:
            look = await self.look()
        except ConfigError as error:
            return await self.trouble(str(error)) is None
        if look.new or look.is_time_to_retry(now):
            return False
        return await in_thread(_as_text, look.watch) == look.stored

    async def arrivals(self, receipt: Receipt, sleep: Sleep) -> Arrivals:
        """Find the files for that receipt's run. If any are new, this takes five seconds.

        A date proves nothing, as a copy keeps that of its original. So a file is still only if two
        looks find it the same.
        """
        look = await self.look()
        if receipt.files:  # The user sends these again.
            again = [path for path in look.found.files if printable(path) in receipt.files]
            return await in_thread(_handed_over, look, sorted(again), receipt.id)
        is_asked = receipt.by_hand or bool(self._routine.at)
        is_retry = is_asked or look.is_time_to_retry(receipt.due)
        before = look.found.files
        if look.new or (is_retry and look.owed):
            await self.keep(look)
            await sleep(STILL_SECONDS)
            look = await self.look()
        still = await in_thread(_still, look, before)
        if not (is_retry or look.new.keys() & still):
            still = []
        if not (still or receipt.by_hand):
            await self.keep(look)
            return Arrivals()
        return await in_thread(_handed_over, look, still, receipt.id)

    async def trouble(self, problem: str) -> Arrivals | None:
        """What to store with the receipt of a failed look. None if that has one already."""
        look = await self._recall()
        if look.watch.problem == problem:
            return None
        look.watch.problem = problem
        return Arrivals(before=look.stored, after=await in_thread(_as_text, look.watch))

    async def _recall(self, afresh: bool = False) -> Look:
        stored = await self._stored.watch(self._routine.id)
        place = self._routine.folder, self._routine.watched
        watch = Watch(*place, unseen=[""])
        if stored and not afresh:
            earlier = Watch(**await in_thread(json.loads, stored))
            if (earlier.folder, earlier.glob) == place:
                watch = earlier
        last, has_worked = await self._stored.fate(self._routine.id, watch.receipt)
        return Look(stored, watch, last=last, has_worked=has_worked)

    async def _compare(self, look: Look) -> None:
        folder = self._routine.folder
        try:
            tracker = await in_thread(self._trackers.at, folder)
        except OwnDataError as error:
            raise ConfigError(f"{folder} holds the app's own data. Choose another.") from error
        look.root = tracker.root
        look.found = await in_thread(find, tracker.root, self._pattern, tracker.off_limits)
        look.watch.problem = ""
        changed, gone = await in_thread(differences, look.watch, look.found)
        if changed or gone:
            paths = {"", *gone, *changed}
            paths.update(folder for path in changed for folder in parents_of(path))
            own = await self._stored.own_changes(self._routine.id, paths)
            await in_thread(self._judge, look, tracker, changed, gone, own)

    def _judge(
        self,
        look: Look,
        tracker: FolderTracker,
        changed: list[str],
        gone: list[str],
        own: Sequence[OwnChange],
    ) -> None:
        """Sort the changed files into the new ones and those that are accounted for."""
        watch = look.watch
        authorship = Authorship(tracker, self._pattern, look.found, own, set(watch.spent))
        expected = [Pattern(glob) for glob in self._routine.expect]
        stamps = {path: watch.known.pop(path) for path in gone}
        # Linux gives a deleted file's inode to the next one, which then only looks renamed.
        left = {tuple(stamps[path]): path for path in gone if not authorship.has_deleted(path)}
        doubts = {path: watch.doubts.pop(path) for path in gone if path in watch.doubts}
        for path in changed:
            stamp = stamp_of(look.found.files[path])
            earlier = left.get(tuple(stamp))
            if earlier is not None:  # It was renamed.
                watch.known[path] = stamp
                stamps.pop(earlier, None)
                watch.handed = [path if each == earlier else each for each in watch.handed]
                if earlier in doubts:
                    watch.doubts[path] = doubts[earlier]
                continue
            author = authorship.of(path)
            if author is Author.LIKELY_USER and watch.is_echo:
                author = Author.EITHER  # Or a script that backdates its files would run for ever.
            if author in (Author.USER, Author.LIKELY_USER):
                look.new[path] = author
                watch.doubts.pop(path, None)
                continue
            watch.known[path] = stamp
            if author is Author.EITHER and not any(each.matches(path) for each in expected):
                watch.doubts[path] = "during_command"
        for path in gone:
            folder = path.rpartition("/")[0]
            has_left_alone = not folder or folder in look.found.folders
            spent = authorship.spent_by_leaving(path)
            if spent and has_left_alone:
                watch.spent += spent
                stamps.pop(path, None)
        note_away(watch, stamps)
        del watch.spent[:-MOST_SPENT]


def _handed_over(look: Look, still: list[str], receipt: str) -> Arrivals:
    """Note in the watch that the run of that receipt has the first of these files."""
    watch = look.watch
    files = still[:MOST_AT_ONCE]
    owed = look.owed
    doubts = {path: why for path, why in look.doubts().items() if path not in look.new}
    told = dict(islice(doubts.items(), MOST_AT_ONCE))
    for path in owed:
        watch.known.pop(path, None)  # One that is left out is new to the next run.
    for path in files:
        watch.known[path] = stamp_of(look.found.files[path])
    watch.retries = watch.retries + 1 if owed else 0
    watch.receipt = receipt
    watch.handed = files
    watch.doubts = doubts
    watch.told = list(told)
    watch.is_echo = {look.new.get(path) for path in files} == {Author.LIKELY_USER}
    return Arrivals(files, len(still) - len(files), told, look.stored, _as_text(watch))


def _as_text(watch: Watch) -> str:
    return json.dumps({each.name: getattr(watch, each.name) for each in fields(Watch)})


def _still(look: Look, before: dict[str, Stat]) -> list[str]:
    """The new and the owed files that are as they were at the look before, the oldest first."""
    files = look.found.files
    same = [path for path in {*look.new, *look.owed} if before.get(path) == files[path]]
    still = [path for path in same if not _is_held(look, path)]
    return sorted(still, key=lambda path: (files[path][MODIFIED], path))


def _is_held(look: Look, path: str) -> bool:
    """True while Windows copies a file, which has its full size from the first moment."""
    if sys.platform == "win32" and path not in look.found.closed:
        try:
            os.close(os.open(os.path.join(look.root, path), os.O_RDONLY))
        except OSError:
            return True
    return False
