"""Locks across processes. The system frees the lock of a process that dies. It blocks."""

from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from filelock import BaseFileLock


class FileLock:
    """The lock of one file. Any thread may take or release it, and only taking it blocks."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._lock: BaseFileLock | None = None

    def take(self, patience: float = 0) -> bool:
        """Return False if another holder still has it after `patience` seconds."""
        import filelock  # It is slow to load.

        self._lock = filelock.FileLock(self._path, mode=0o600, thread_local=False)
        try:
            self._lock.acquire(timeout=patience, poll_interval=0.005)
        except filelock.Timeout:
            return False
        return True

    def release(self) -> None:
        """Does nothing unless it is held."""
        if self._lock:
            self._lock.release()


def is_locked(path: Path) -> bool:
    lock = FileLock(path)
    is_free = lock.take()
    lock.release()
    return not is_free
