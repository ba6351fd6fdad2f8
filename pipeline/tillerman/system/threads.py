"""Blocking work, kept off the event loop."""

import asyncio
import importlib
import inspect
import sys
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any, ParamSpec, TypeVar, TypeVarTuple

from tillerman.system.cancellation import CancellationToken

P = ParamSpec("P")
T = TypeVar("T")
Ts = TypeVarTuple("Ts")


async def in_thread(function: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
    """Like `asyncio.to_thread`, on a daemon thread, so that abandoned work never holds up exit."""
    future: Future[T] = Future()

    def work() -> None:
        if future.set_running_or_notify_cancel():
            try:
                future.set_result(function(*args, **kwargs))
            except (StopIteration, SystemExit) as error:  # These would hang or stop the loop.
                future.set_exception(RuntimeError(repr(error)))
            except BaseException as error:
                future.set_exception(error)

    threading.Thread(target=work, daemon=True).start()
    return await asyncio.wrap_future(future)


async def in_stoppable_thread(function: Callable[[*Ts, CancellationToken], T], *args: *Ts) -> T:
    """Like `in_thread`, with a token as the last argument. Cancelling the wait cancels that."""
    token = CancellationToken()
    try:
        return await in_thread(lambda: function(*args, token))
    finally:
        token.cancel()


async def call(function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    """Call a user's function: an async one on the loop, any other on a thread."""
    if inspect.iscoroutinefunction(function):
        return await function(*args, **kwargs)
    result = await in_thread(lambda: function(*args, **kwargs))
    if inspect.isawaitable(result):
        return await result
    return result


async def import_in_thread(module: str) -> None:
    """Load a slow module without holding up the loop."""
    if not is_imported(module):
        await in_thread(importlib.import_module, module)


def is_imported(module: str) -> bool:
    """False also while another thread is still loading the module."""
    if module not in sys.modules:
        return False
    return not getattr(sys.modules[module].__spec__, "_initializing", False)
