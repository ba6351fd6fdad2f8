"""The time that a run has worked."""

import asyncio
import time
from collections.abc import Iterator
from contextlib import contextmanager

from tillerman.cancellation import CancellationToken

TICK = 1.0
LONGEST_GAP = 10.0
"""A longer silence between two ticks means that the machine was asleep."""


class Clock:
    def __init__(self, seconds: float = 0.0) -> None:
        self._seconds = seconds
        self._read_at = time.monotonic()
        self._waits = 0

    @property
    def seconds(self) -> float:
        now = time.monotonic()
        gap, self._read_at = now - self._read_at, now
        if not self._waits and gap < LONGEST_GAP:
            self._seconds += gap
        return self._seconds

    @contextmanager
    def stopped(self) -> Iterator[None]:
        """While the user is being waited for."""
        self._seconds = self.seconds
        self._waits += 1
        try:
            yield
        finally:
            self._seconds = self.seconds
            self._waits -= 1

    @contextmanager
    def running(self, deadline: float | None, token: CancellationToken, why: str) -> Iterator[None]:
        """Cancel the token when the clock reads `deadline`."""
        loop = asyncio.get_running_loop()
        timer: asyncio.Handle

        def tick() -> None:
            nonlocal timer
            seconds = self.seconds
            left = TICK if deadline is None else deadline - seconds
            if left <= 0:
                token.cancel(why, status="timed_out")
            else:
                timer = loop.call_later(TICK if self._waits else min(left, TICK), tick)

        timer = loop.call_soon(tick)
        try:
            yield
        finally:
            timer.cancel()
