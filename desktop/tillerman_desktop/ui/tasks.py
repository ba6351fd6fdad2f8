"""The owner of the window's background work."""

import asyncio
import logging
from collections.abc import Callable, Coroutine
from typing import Any, ParamSpec

from tillerman.core.errors import SessionBusyError, StoreError, TillermanError
from tillerman.system.cancellation import Cancelled, wait_for_all
from tillerman_desktop.ui.words import tr

P = ParamSpec("P")
Work = Coroutine[Any, Any, object]


class Tasks:
    """Owns background tasks, and gives `complain` each error that they do not handle.

    `complain` gets the error's text, and True if the error is a passing one: a later run that
    completes shows that its cause is gone.
    """

    def __init__(
        self, complain: Callable[[str, bool], object], parent: "Tasks | None" = None
    ) -> None:
        self.running: set[asyncio.Task[object]] = set()
        self._complain = complain
        self._parent = parent
        self._closed = False

    def child(self) -> "Tasks":
        """Return a subgroup of these tasks, by which a view can tell whether its own have ended."""
        return Tasks(self._complain, self)

    def spawn(self, work: Work) -> asyncio.Task[object]:
        task = self._parent.spawn(work) if self._parent else asyncio.create_task(work)
        self.running.add(task)
        task.add_done_callback(self._ended)
        if self._closed:
            task.cancel()
        return task

    def slot(
        self, function: Callable[P, Work], *args: P.args, **kwargs: P.kwargs
    ) -> Callable[[], object]:
        """Return a Qt slot that runs `function` as a background task."""
        return lambda: self.spawn(function(*args, **kwargs))

    def report(self, error: BaseException) -> None:
        if isinstance(error, TillermanError):
            self._complain(str(error), isinstance(error, StoreError | SessionBusyError))
        elif not isinstance(error, Cancelled):
            logging.getLogger("tillerman").error("Unexpected exception", exc_info=error)
            text = tr("Something went wrong: {}. The details are in tillerman.log.")
            self._complain(text.format(repr(error)[:200]), False)

    def close(self) -> None:
        """Cancel these tasks, and any that are spawned later."""
        self._closed = True
        for task in self.running:
            task.cancel()

    async def aclose(self) -> None:
        self.close()
        while self.running:
            await wait_for_all(list(self.running))
            await asyncio.sleep(0)

    def _ended(self, task: asyncio.Task[object]) -> None:
        self.running.discard(task)
        if self._parent or task.cancelled():
            return
        if error := task.exception():
            self.report(error)


class Latest:
    """Runs one task at a time: starting another cancels the one before."""

    def __init__(self, tasks: Tasks) -> None:
        self._tasks = tasks
        self._task: asyncio.Task[object] | None = None

    @property
    def is_running(self) -> bool:
        return bool(self._task and not (self._task.done() or self._task.cancelling()))

    def start(self, work: Work) -> None:
        self.cancel()
        self._task = self._tasks.spawn(work)

    def cancel(self) -> None:
        if self._task:
            self._task.cancel()
