"""A run that is under way, as its caller sees it."""

import asyncio
from collections.abc import AsyncIterator, Callable, Coroutine, Generator, Sequence
from typing import Any

from tillerman.core.events import Event, Outcome
from tillerman.core.messages import Part, as_parts
from tillerman.core.records import Queued
from tillerman.runs.tree import Tree, log
from tillerman.system.cancellation import CancellationToken, mark_retrieved, wait_for_all
from tillerman.system.clock import Clock


class Handle:
    """A run in progress. Await it for the outcome, or iterate over it for the events.

    The outcome is the last event. Use the handle from the event loop's thread. Only `token` may be
    used from others.
    """

    def __init__(
        self,
        work: Callable[["Handle"], Coroutine[Any, Any, Outcome]],
        token: CancellationToken,
        on_event: Callable[[Event], object] | None,
    ) -> None:
        self.token = token
        self._on_event = on_event
        self._events: asyncio.Queue[Event | None] | None = None if on_event else asyncio.Queue()
        self._tree: Tree | None = None
        self._clock: Clock | None = None
        self._opened = asyncio.Event()
        self._pausing = False
        self._iterated = False
        self._task = asyncio.create_task(work(self))
        self._task.add_done_callback(self._ended)

    def stop(self) -> None:
        self.token.cancel()

    def pause(self) -> None:
        """End the run as `paused` at the next step boundary."""
        self._pausing = True
        if self._tree:
            self._tree.pausing = True

    def unpause(self) -> None:
        """Take back a `pause` that has not taken effect yet."""
        self._pausing = False
        if self._tree:
            self._tree.pausing = False

    def cancel(self, key: str) -> None:
        """Cancel one tool call by its `key`, or one step or sub-agent by its `run`."""
        if self._tree and key in self._tree.tokens:
            self._tree.tokens[key].cancel("The user cancelled this.")

    async def steer(self, message: str | Sequence[Part]) -> bool:
        """Queue a message for the next step boundary. False if the run has already ended."""
        await self._opened.wait()
        return await self._queue(Queued(as_parts(message)))

    async def withdraw(self, queued: str) -> bool:
        return await self._queue(Queued(id=queued))

    def __await__(self) -> Generator[Any, None, Outcome]:
        if not self._iterated:
            self._events = None  # Nobody will read them.
        return self._outcome().__await__()

    async def __aiter__(self) -> AsyncIterator[Event]:
        self._iterated = True
        events = self._events = self._events or asyncio.Queue()
        try:
            while not (self._task.done() and events.empty()):
                event = await events.get()
                if not event:
                    break
                yield event
        except asyncio.CancelledError:
            self._abandon()
            await wait_for_all([self._task])
            raise
        self._task.result()

    async def _outcome(self) -> Outcome:
        try:
            return await asyncio.shield(self._task)
        except asyncio.CancelledError:
            self._abandon()
            await wait_for_all([self._task])
            mark_retrieved(self._task)
            raise

    async def _queue(self, queued: Queued) -> bool:
        if self._tree is None or self._tree.root not in self._tree.tokens:
            return False
        await self._tree.journal.commit(queued)
        return True

    def _abandon(self) -> None:
        if self._tree and not self.token.cancelled:
            self._tree.is_abandoned = True
        self.stop()

    def _attach(self, tree: Tree) -> None:
        self._tree = tree
        self._clock = tree.clock
        tree.pausing = self._pausing
        self._opened.set()

    def _emit(self, event: Event) -> None:
        if self._events:
            self._events.put_nowait(event)
        if self._on_event:
            try:
                self._on_event(event)
            except Exception:
                log.exception("An event listener failed")

    def _ended(self, _: object) -> None:
        # The tree holds a copy of the whole conversation, and refers back to this handle.
        self._tree = None
        self._opened.set()
        if self._events:
            self._events.put_nowait(None)
