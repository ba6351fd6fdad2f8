"""The note on disk that a call or a background command may be changing a folder."""

import asyncio
import json
import os
import time
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from tillerman.core.records import Scope
from tillerman.system import platforms
from tillerman.system.files import write_atomically
from tillerman.system.threads import in_thread
from tillerman.undo.registry import is_locked, try_lock

BEAT_SECONDS = 0.5
LEAD_SECONDS = 1.5
TICK_SECONDS = 0.02
"""How far a file's stamp may lag behind the clock."""


@dataclass(eq=False)
class Marker:
    """Says whose changes those in a folder are, for as long as its file exists.

    The file's date tells how long that went on if the app is killed: the app keeps it a little
    ahead, and a command's supervisor sets it when the last process has ended.
    """

    file: Path
    scope: Scope
    run: str
    is_background: bool
    is_asked: bool = False
    began: float = field(default_factory=time.time)
    process: int = field(default_factory=os.getpid)
    _lock: Any = None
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
        """When an abandoned call made its changes, in nanoseconds. Waits until they have ended."""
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
        fields = {"scope": asdict(self.scope), "run": self.run, "began": self.began}
        fields |= {"is_background": self.is_background, "is_asked": self.is_asked}
        self._lock = try_lock(self.file.with_suffix(".lock"))
        try:
            text = json.dumps(fields | {"process": self.process})
            write_atomically(self.file, text.encode())
            platforms.flush_to_disk([str(self.file.parent)])
        except OSError:
            self.remove()
            raise
        self._date_ahead()

    def _date_ahead(self) -> None:
        with suppress(OSError):
            os.utime(self.file, (ahead := time.time() + LEAD_SECONDS, ahead))

    async def _beat(self) -> None:
        while True:
            await asyncio.sleep(BEAT_SECONDS)
            await in_thread(self._date_ahead)
