"""asyncio on Qt's event loop."""

import asyncio
import heapq
import math
import signal
import socket
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import Context
from typing import Any

import qasync
from PySide6.QtCore import QSocketNotifier, Qt, QTimer
from PySide6.QtWidgets import QApplication

Callback = Callable[..., object]


class _Timer(asyncio.TimerHandle):
    """A timer that lets go of its context when cancelled, since it stays queued until a sweep."""

    __slots__ = ()

    def cancel(self) -> None:
        super().cancel()
        self._context = None  # It can refer to a whole run.


class Loop(qasync.QEventLoop):  # type: ignore[misc]
    """qasync's loop, with one precise timer for all callbacks.

    qasync's own timers are coarse and outlive a cancel, and a stream cancels one for each chunk.
    """

    def __init__(self, application: QApplication) -> None:
        self._due: deque[asyncio.Handle] = deque()
        self._later: list[asyncio.TimerHandle] = []
        self._sweep_at = 100
        self._alarm = QTimer(singleShot=True, timerType=Qt.TimerType.PreciseTimer)
        self._alarm.timeout.connect(self._turn)
        super().__init__(application)

    def run_forever(self) -> object:
        """Run with asyncio's hooks, which let an async generator that is left early clean up."""
        hooks = sys.get_asyncgen_hooks()
        sys.set_asyncgen_hooks(self._asyncgen_firstiter_hook, self._asyncgen_finalizer_hook)
        try:
            return super().run_forever()
        finally:
            sys.set_asyncgen_hooks(*hooks)

    def call_soon(
        self, callback: Callback, *args: Any, context: Context | None = None
    ) -> asyncio.Handle:
        handle = asyncio.Handle(callback, args, self, context)
        self._due.append(handle)
        if len(self._due) == 1:
            self._set_alarm()
        return handle

    def call_later(
        self, delay: float, callback: Callback, *args: Any, **options: Any
    ) -> asyncio.TimerHandle:
        return self.call_at(self.time() + delay, callback, *args, **options)

    def call_at(
        self, when: float, callback: Callback, *args: Any, context: Context | None = None
    ) -> asyncio.TimerHandle:
        if len(self._later) > self._sweep_at:
            self._later = sorted(handle for handle in self._later if not handle.cancelled())
            self._sweep_at = 2 * len(self._later) + 100
        handle = _Timer(when, callback, args, self, context)
        heapq.heappush(self._later, handle)
        if self._later[0] is handle:
            self._set_alarm()
        return handle

    @contextmanager
    def handling(self, signals: Iterable[int], action: Callable[[], object]) -> Iterator[None]:
        """Call `action` on these signals. They must wake Qt, or Python would never see them."""
        reading, writing = socket.socketpair()
        with reading, writing:
            writing.setblocking(False)
            signal.set_wakeup_fd(writing.fileno())
            notifier = QSocketNotifier(reading.fileno(), QSocketNotifier.Type.Read)
            notifier.activated.connect(lambda: reading.recv(64))
            for number in signals:
                signal.signal(number, lambda *_: self.call_soon(action))
            try:
                yield
            finally:
                notifier.setEnabled(False)
                signal.set_wakeup_fd(-1)

    def _turn(self) -> None:
        # Dragging and native dialogs spin Qt's loop, possibly from inside a task.
        if self.is_running() and asyncio.current_task(self) is None:
            now = self.time()
            while self._later and self._later[0].when() <= now:
                self._due.append(heapq.heappop(self._later))
            for _ in range(len(self._due)):
                if not self._due:
                    break
                handle = self._due.popleft()
                if not handle.cancelled():
                    handle._run()
        self._set_alarm()

    def _set_alarm(self) -> None:
        while self._later and self._later[0].cancelled():
            heapq.heappop(self._later)
        if self.is_closed() or not (self._due or self._later):
            self._alarm.stop()
        elif self._due:
            self._alarm.start(0)
        else:
            delay = min(max(self._later[0].when() - self.time(), 0), 3600)
            self._alarm.start(math.ceil(delay * 1000))
