"""One writer per session. The operating system frees the lock of a process that dies."""

import asyncio
import hashlib
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from tillerman.core.codec import to_json
from tillerman.core.errors import SessionBusyError, StoreError
from tillerman.core.records import Scope
from tillerman.system.cancellation import uninterrupted
from tillerman.system.locks import FileLock
from tillerman.system.threads import in_thread


class SessionLocks:
    """The write locks of sessions, within this process and, given a folder, across processes."""

    def __init__(self, folder: Path | None) -> None:
        self._folder = folder
        self._held: dict[Scope, asyncio.Event] = {}

    @asynccontextmanager
    async def hold(self, scope: Scope, patience: float = 0.25) -> AsyncIterator[None]:
        # Merely looking whether a session is busy takes its lock too, so wait a moment.
        try:
            async with asyncio.timeout(patience):
                while scope in self._held:
                    await self._held[scope].wait()
        except TimeoutError:
            raise _busy(scope) from None
        self._held[scope] = asyncio.Event()
        try:
            async with self._hold_file(scope, patience):
                yield
        finally:
            self._held.pop(scope).set()

    @asynccontextmanager
    async def _hold_file(self, scope: Scope, patience: float) -> AsyncIterator[None]:
        if self._folder is None:
            yield
            return
        name = hashlib.sha256(to_json([scope.app, scope.user, scope.session]).encode()).hexdigest()
        lock = FileLock(self._folder / name[:32])
        try:
            try:
                is_taken = await uninterrupted(in_thread(lock.take, patience))
            except OSError as error:
                raise StoreError(
                    f"{self._folder} cannot be written: {error.strerror}. Make it writable."
                ) from error
            if not is_taken:
                raise _busy(scope)
            yield
        finally:
            lock.release()


def _busy(scope: Scope) -> SessionBusyError:
    return SessionBusyError(
        f"The session {scope.session!r} is busy with another run. Wait for it, or stop it."
    )
