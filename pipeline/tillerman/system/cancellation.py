"""The token tree, and the ways to wait that respect it."""

import asyncio
import threading
from collections.abc import Awaitable, Callable, Collection, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar
from weakref import WeakSet

from tillerman.core.outcome import Halt, Status

T = TypeVar("T")


class Cancelled(Halt):
    """The token that guards this work was cancelled."""


class CancellationToken:
    """A signal to stop work, which also cancels its child tokens. Safe to use from any thread."""

    def __init__(self) -> None:
        self._event = threading.Event()
        self._guard = threading.RLock()
        self._cause: tuple[Status, str] | None = None
        self._children: WeakSet[CancellationToken] = WeakSet()
        self._callbacks: list[Callable[[], object]] = []
        self._parent: CancellationToken | None = None

    @property
    def cancelled(self) -> bool:
        return self._cause is not None

    def child(self) -> "CancellationToken":
        child = CancellationToken()
        child._parent = self  # Keeps the chain between a live token and the root alive.
        with self._guard:
            self._children.add(child)
            if self._cause:
                child.cancel(self._cause[1], status=self._cause[0])
        return child

    def cancel(self, reason: str = "Stopped.", *, status: Status = "cancelled") -> None:
        tokens = [self]
        callbacks = list[Callable[[], object]]()
        for token in tokens:
            with token._guard:
                if token._cause is None:
                    token._cause = (status, reason)
                    tokens += token._children
                    callbacks += token._callbacks
            token._event.set()
        for callback in reversed(callbacks):
            callback()

    def check(self) -> None:
        """Raise if cancelled."""
        if self._cause:
            raise Cancelled(*self._cause)

    def wait(self, timeout: float | None = None) -> bool:
        """Sleep in a synchronous tool. Returns True as soon as the token is cancelled."""
        return self._event.wait(timeout)

    @contextmanager
    def interrupts(self) -> Iterator[None]:
        """Let the token interrupt whatever the current task awaits within the block."""
        task = asyncio.current_task()
        loop = asyncio.get_running_loop()
        assert task is not None
        inside = True
        fired = False

        def interrupt() -> None:
            nonlocal fired
            if inside:
                fired = task.cancel()

        # Deferred even on the loop's own thread: a task that cancels itself while running
        # would get the exception at some later await, possibly outside the block.
        def schedule() -> None:
            loop.call_soon_threadsafe(interrupt)

        with self._guard:
            self.check()
            self._callbacks.append(schedule)
        try:
            yield
        except asyncio.CancelledError:
            if fired and task.cancelling() == 1:
                self.check()
            raise
        finally:
            inside = False
            if fired:
                task.uncancel()
            with self._guard:
                self._callbacks.remove(schedule)


async def wait_for_all(tasks: Collection["asyncio.Future[Any]"]) -> None:
    """Wait for all the tasks, holding back a cancellation until they have ended."""
    cancellation: asyncio.CancelledError | None = None
    while not all(task.done() for task in tasks):
        try:
            await asyncio.wait(tasks)
        except asyncio.CancelledError as error:
            cancellation = error
    if cancellation:
        for task in tasks:
            mark_retrieved(task)
        raise cancellation


async def uninterrupted(work: Awaitable[T]) -> T:
    """Await work that must not be left half done, such as a commit."""
    task = asyncio.ensure_future(work)
    await wait_for_all([task])
    return task.result()


def mark_retrieved(task: "asyncio.Future[Any]") -> None:
    """Mark the exception of a finished task as seen, where a cancellation has superseded it."""
    if not task.cancelled():
        task.exception()
