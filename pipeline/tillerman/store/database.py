"""One connection, owned by one worker thread."""

import asyncio
import logging
import os
import sqlite3
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Concatenate, ParamSpec, TypeVar

import peewee

from tillerman.core.errors import StoreError
from tillerman.store import migrations

P = ParamSpec("P")
T = TypeVar("T")
Db = peewee.SqliteDatabase

BUSY_SECONDS = 30
QUIET_SECONDS = 1
"""How long work may wait for another program's lock before the wait is reported."""
WAITING = "Waiting for another program, which is keeping the database locked."
_ADVICE = {
    "SQLITE_FULL": "the disk is full. Free some space, then continue",
    "SQLITE_IOERR": "the disk could not be read or written. Check that it has free space",
    "SQLITE_READONLY": "it is read-only. Make the file and its folder writable",
    "SQLITE_CANTOPEN": "it cannot be opened. Check that the file and its folder are writable",
    "SQLITE_BUSY": "another program is keeping it locked. Try again when that has finished",
    "SQLITE_NOTADB": "it is damaged, or not a database. {}",
    "SQLITE_CORRUPT": "it is damaged. {}",
}


class Database:
    """An SQLite file that opens on first use. Work runs in the order in which it was submitted."""

    advice = "Move it away, then restore a backup"
    """What to do when the file is damaged."""

    def __init__(self, path: Path | None) -> None:
        self.path = path
        self.on_wait: Callable[[str], object] = logging.getLogger("tillerman").warning
        """Called on the loop, with a sentence for the user, when work waits for a lock."""
        self.is_waiting = False
        self.patience: float = BUSY_SECONDS
        """How long work waits for a lock. Lowering it also ends a wait that is under way."""
        self._db = Db(
            str(path or ":memory:"), timeout=QUIET_SECONDS, thread_safe=False, autoconnect=False
        )
        self._worker = ThreadPoolExecutor(1, thread_name_prefix="store")

    async def read(
        self, work: Callable[Concatenate[Db, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        return await self._submit(lambda db: work(db, *args, **kwargs), "DEFERRED")

    async def write(
        self, work: Callable[Concatenate[Db, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        return await self._submit(lambda db: work(db, *args, **kwargs), "IMMEDIATE")

    async def maintain(self, work: Callable[[Db], T]) -> T:
        """Run work that cannot be inside a transaction."""
        return await self._submit(work, None)

    async def close(self) -> None:
        await asyncio.wrap_future(self._worker.submit(self._db.close))

    async def _submit(self, work: Callable[[Db], T], transaction: str | None) -> T:
        loop = asyncio.get_running_loop()
        return await asyncio.wrap_future(self._worker.submit(self._run, work, transaction, loop))

    def _run(
        self, work: Callable[[Db], T], transaction: str | None, loop: asyncio.AbstractEventLoop
    ) -> T:
        """Do the work, and start it again for as long as another program holds the lock."""
        began = time.monotonic()
        try:
            while True:
                try:
                    return self._attempt(work, transaction)
                except (peewee.PeeweeException, sqlite3.Error, OSError) as error:
                    waited = time.monotonic() - began
                    if _error_name(error) != "SQLITE_BUSY" or waited >= self.patience:
                        advice = _ADVICE.get(_error_name(error), "").format(self.advice) or error
                        text = f"The database {self._db.database} cannot be used: {advice}."
                        raise StoreError(text) from error
                if waited >= QUIET_SECONDS and not self.is_waiting:
                    self.is_waiting = True
                    loop.call_soon_threadsafe(self.on_wait, WAITING)
                time.sleep(0.01)  # The switch to WAL fails at once, whatever the busy timeout.
        finally:
            self.is_waiting = False

    def _attempt(self, work: Callable[[Db], T], transaction: str | None) -> T:
        if self._db.is_closed():
            self._open()
        if transaction is None:
            return work(self._db)
        # Not `atomic()`: on a full disk SQLite has already rolled back, and the failure of
        # a second rollback would hide the cause. The driver's own is a no-op then.
        with self._db.connection():
            self._db.begin(transaction)
            return work(self._db)

    def _open(self) -> None:
        if self.path and not self.path.exists():
            self.path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
            os.close(os.open(self.path, os.O_CREAT | os.O_WRONLY, 0o600))
        if self.path and not os.access(self.path, os.W_OK):
            # SQLite would leave read-only -wal and -shm files, which block every later write.
            raise PermissionError(_ADVICE["SQLITE_READONLY"])
        self._db.connect()
        try:
            self._prepare()
        except BaseException:
            self._db.close()
            raise

    def _prepare(self) -> None:
        """Set up a new connection, and the tables."""
        migrations.version_of(self._db)  # Before anything below can change the file.
        self._db.connection().execute("PRAGMA journal_mode = WAL")
        self._db.pragma("synchronous", 2)
        self._db.pragma("secure_delete", 1)
        self._db.pragma("wal_autocheckpoint", 4000)  # Each one copies streamed pieces again.
        migrations.migrate(self._db)
        self._db.pragma("foreign_keys", 1)
        self._db.pragma("temp_store", 2)  # Or sorts and statement journals put text in /var/tmp.

    @staticmethod
    def is_damage(error: StoreError) -> bool:
        """Whether the error says that the file itself is damaged."""
        cause = error.__cause__
        if not isinstance(cause, Exception):
            return False
        return _error_name(cause) in ("SQLITE_NOTADB", "SQLITE_CORRUPT")


def _error_name(error: Exception) -> str:
    """SQLite's name for the error, without its extension."""
    name = getattr(getattr(error, "orig", error), "sqlite_errorname", "")
    return "_".join(name.split("_")[:2])
