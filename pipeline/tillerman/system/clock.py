"""Time limits that do not count while the machine sleeps."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager

TICK = 1.0
LONGEST_GAP = 10.0
"""The longest gap between two ticks, in seconds. A longer one means that the machine slept."""


class Clock:
    """Counts seconds of work. It must be read about every `TICK`, which `running` does."""

    def __init__(self, seconds: float = 0.0) -> None:
        self._seconds = seconds
        self._read_at = time.monotonic()
        self._waits = 0

    @property
    def seconds(self) -> float:
        now = time.monotonic()
        gap = now - self._read_at
        self._read_at = now
        if not self._waits and gap < LONGEST_GAP:
            self._seconds += gap
        return self._seconds

    @contextmanager
    def stopped(self) -> Iterator[None]:
        """Do not count the time within the block, as while the user is being waited for."""
        self._seconds = self.seconds
        self._waits += 1
        try:
            yield
        finally:
            self._seconds = self.seconds
            self._waits -= 1

    @contextmanager
    def running(self, deadline: float | None, expire: Callable[[], object]) -> Iterator[None]:
        """Call `expire` if the clock reaches `deadline` within the block."""
        alarm = _Alarm(self, deadline, expire)
        try:
            yield
        finally:
            alarm.timer.cancel()


class _Alarm:
    """Reads a clock until its deadline.

    A closure that names itself would be a cycle, and keep the run that `expire` refers to.
    """

    def __init__(self, clock: Clock, deadline: float | None, expire: Callable[[], object]) -> None:
        self._clock = clock
        self._deadline = deadline
        self._expire = expire
        self.timer = asyncio.get_running_loop().call_soon(self._tick)

    def _tick(self) -> None:
        seconds = self._clock.seconds
        left = TICK if self._deadline is None else self._deadline - seconds
        if left <= 0:
            self._expire()
            return
        delay = TICK if self._clock._waits else min(left, TICK)
        self.timer = asyncio.get_running_loop().call_later(delay, self._tick)


@asynccontextmanager
async def awake_timeout(seconds: float) -> AsyncIterator[None]:
    """Like `asyncio.timeout`, without the time that the machine sleeps."""
    async with asyncio.timeout(None) as timeout:
        with Clock().running(seconds, lambda: timeout.reschedule(0)):
            yield
