"""The note on disk that a call or a background command may be changing a folder."""

import asyncio
import json
import os
import time
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path

from tillerman.core.records import Scope
from tillerman.system import platforms
from tillerman.system.files import write_atomically
from tillerman.system.locks import FileLock, is_locked
from tillerman.system.threads import in_thread

BEAT_SECONDS = 0.5
LEAD_SECONDS = 1.5
TICK_SECONDS = 0.02
"""How far a file's stamp may lag behind the clock."""


@dataclass(eq=False)
class Marker:
    """A file that names the run to which a folder's changes belong, for as long as it exists.

    If the app is killed, the file's date tells until when the run was at work. The app keeps that
    date a little ahead of the clock, and a command's supervisor sets it when the last process ends.
    """

    file: Path
    scope: Scope
    run: str
    is_background: bool
    is_asked: bool = False
    began: float = field(default_factory=time.time)
    process: int = field(default_factory=os.getpid)
    _lock: FileLock | None = None
    _beating: asyncio.Task[None] | None = None

    async def open(self) -> None:
        await in_thread(self._write)
        self._beating = asyncio.create_task(self._beat())

    @classmethod
    def read(cls, file: Path) -> "Marker":
        fields = json.loads(file.read_text())
        return cls(file, **fields | {"scope": Scope(**fields["scope"])})

    def is_abandoned(self) -> bool:
        return not is_locked(self.file.with_suffix(".lock"))

    def period(self) -> range:
        """Return the time of an abandoned call, in nanoseconds. Waits until that time is over."""
        began = time.monotonic()
        while (at := self.file.stat().st_mtime_ns) > time.time_ns():
            if time.monotonic() - began > LEAD_SECONDS:  # The clock has been set back.
                break
            time.sleep(0.02)
        return range(min(round((self.began - TICK_SECONDS) * 1e9), at - 1), at)

    async def stop_beating(self) -> None:
        if self._beating:
            self._beating.cancel()
            await asyncio.wait([self._beating])

    async def close(self) -> None:
        await in_thread(self.remove)

    def release(self) -> None:
        """Leave the file, if it is still there, to whoever next works in the folder."""
        if self._lock:
            self._lock.release()

    def remove(self) -> None:
        self.file.unlink(missing_ok=True)
        self.release()
        with suppress(OSError):
            self.file.with_suffix(".lock").unlink()

    def _write(self) -> None:
        fields = {
            "scope": asdict(self.scope),
            "run": self.run,
            "began": self.began,
            "is_background": self.is_background,
            "is_asked": self.is_asked,
            "process": self.process,
        }
        self._lock = FileLock(self.file.with_suffix(".lock"))
        self._lock.take()
        try:
            write_atomically(self.file, json.dumps(fields).encode())
            platforms.flush_to_disk([str(self.file.parent)])
        except OSError:
            self.remove()
            raise
        self._date_ahead()

    def _date_ahead(self) -> None:
        ahead = time.time() + LEAD_SECONDS
        with suppress(OSError):
            os.utime(self.file, (ahead, ahead))

    async def _beat(self) -> None:
        while True:
            await asyncio.sleep(BEAT_SECONDS)
            await in_thread(self._date_ahead)
