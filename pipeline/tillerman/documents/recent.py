"""Keeping the latest results of a child's work in memory, so that it is not done twice."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable
from typing import TypeVar

T = TypeVar("T")


class Recent(OrderedDict[Hashable, T]):
    """Results that any thread may get and keep. Their sizes add up to `room` at most."""

    def __init__(self, room: int, size_of: Callable[[T], int]) -> None:
        super().__init__()
        self._room = room
        self._size_of = size_of
        self._lock = threading.Lock()

    def keep(self, key: Hashable, result: T) -> None:
        """Make this the latest, and drop the oldest for room. It stays even if it is too large."""
        with self._lock:
            self[key] = result
            self.move_to_end(key)
            size = sum(map(self._size_of, self.values()))
            while size > self._room and len(self) > 1:
                _, oldest = self.popitem(last=False)
                size -= self._size_of(oldest)
