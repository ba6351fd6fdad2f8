"""Hearing from the system when a routine's folder changes, so that a quiet one costs nothing.

This only says when to look. What the system does not report, such as a change in a subfolder or
on a network drive, is found by the look in each minute.
"""

import asyncio
import os
import time
from collections.abc import Iterable
from pathlib import Path

from PySide6.QtCore import QFileSystemWatcher

from tillerman.host.routines.due import SECONDS_BETWEEN_RUNS
from tillerman.host.routines.patterns import Pattern
from tillerman.store.routines import Routine
from tillerman.system.threads import in_thread

ALERT_SECONDS = SECONDS_BETWEEN_RUNS + 10
"""How long looking goes on after a change: its file may have to wait for the next possible run."""


class WatchedFolders:
    """The folders in which files start a routine."""

    def __init__(self) -> None:
        self._folders: set[str] = set()
        self._watcher = QFileSystemWatcher()
        self._watcher.directoryChanged.connect(self.alert)
        self._alerted = asyncio.Event()
        self._alert_ends = 0.0

    def follow(self, routines: Iterable[Routine]) -> None:
        """Watch the folders of these routines, and let go of all others."""
        started_by_files = (each for each in routines if each.on_files and not each.paused)
        self._folders = set(map(_folder_of, started_by_files))
        for folder in set(self._watcher.directories()) - self._folders:
            self._watcher.removePath(folder)

    def alert(self) -> None:
        self._alert_ends = time.monotonic() + ALERT_SECONDS
        self._alerted.set()

    async def until_worth_a_look(self) -> None:
        """Wait for a change. Return at once after a recent one, or if a folder was not watched."""
        unwatched = self._folders - set(self._watcher.directories())
        if unwatched:
            # Qt would ask on the window's thread, which a drive that is gone can hang.
            for folder in await in_thread(lambda: list(filter(os.path.isdir, unwatched))):
                self._watcher.addPath(folder)
            return
        while not (self._folders and (self._alerted.is_set() or self._is_alert)):
            self._alerted.clear()
            await self._alerted.wait()
        self._alerted.clear()

    @property
    def _is_alert(self) -> bool:
        return time.monotonic() < self._alert_ends


def _folder_of(routine: Routine) -> str:
    return str(Path(routine.folder, Pattern(routine.on_files).folder))
