"""Stopping or killing work at one of its steps. A step is anything that reaches the disk."""

import asyncio
import builtins
import io
import itertools
import multiprocessing
import os
import threading
from contextlib import ExitStack, asynccontextmanager, contextmanager, suppress
from unittest.mock import patch

import psutil

from tests.support.systems import IS_WINDOWS
from tillerman import CancellationToken
from tillerman.store.database import Database, Db
from tillerman.system.cancellation import Cancelled

FILE_CALLS = ("replace", "rename", "link", "unlink", "mkdir", "rmdir", "fsync")
KILLED = (15, -15) if IS_WINDOWS else (-9,)
"""The exit codes that psutil's and multiprocessing's kills give."""
PRELOADED = [
    *(f"tests.support.cuts.{name}" for name in ("cutting", "kinds")),
    *("tests.support.folder_scenario", "tillerman.host.routines.running", "cronsim"),
    *("httpcore2", "anyio._backends._asyncio", "filelock", "jsonschema", "numpy"),
    "tillerman.documents.comparison",
]


@asynccontextmanager
async def started(work):
    host = work.host()
    try:
        yield host
    finally:
        await host.aclose()


@contextmanager
def watching_steps(work, step):
    """Call `step`, in whichever thread, after each commit and each change to a file."""

    def watch(owner, name, counts=lambda *arguments, **options: True):
        real = getattr(owner, name)

        def watched(*arguments, **options):
            result = real(*arguments, **options)
            if counts(*arguments, **options):
                step()
            return result

        patches.enter_context(patch.object(owner, name, watched))

    def opens_to_write(file, mode="r", *arguments, **options):
        return "r" not in mode and not isinstance(file, int)

    with ExitStack() as patches:
        for name in FILE_CALLS:
            watch(os, name)
        for module in (builtins, io):
            watch(module, "open", opens_to_write)
        watch(Database, "_attempt", lambda _, work, transaction: transaction == "IMMEDIATE")
        if work.counts_statements:
            watch(Db, "execute_sql")
        yield


async def count_steps(work, tell):
    """Do the work without a cut."""
    steps = itertools.count()
    async with started(work) as host:
        with watching_steps(work, lambda: next(steps)):
            await work.run(host, CancellationToken(), tell)
    return next(steps)


async def stop(work, at, delay, tell):
    """Stop the work `delay` seconds after that step. Returns False if it had ended by then."""
    loop = asyncio.get_running_loop()
    steps = itertools.count(1)
    reached = asyncio.Event()
    token = CancellationToken()

    def step():
        if next(steps) == at:
            loop.call_soon_threadsafe(reached.set)

    async def stop_in_time():
        await reached.wait()
        await asyncio.sleep(delay)
        work.stop(token, running)

    async with started(work) as host:
        with watching_steps(work, step):
            running = asyncio.create_task(work.run(host, token, tell))
            stopping = asyncio.create_task(stop_in_time())
            await asyncio.wait([running])
        is_too_late = stopping.cancel()
        await asyncio.wait([stopping])
        with suppress(Cancelled, asyncio.CancelledError):
            running.result()
    return not is_too_late


async def kill(work, at, delay, tell):
    """Like `stop`, with SIGKILL."""
    process, reader = forked(_run_until_killed, work, at, delay)
    with reader, suppress(EOFError):
        while True:
            tell(reader.recv())
    process.join()
    assert process.exitcode in (0, *KILLED)
    return process.exitcode != 0


def forked(main, *arguments):
    """Fork from a process that has loaded the app. `main` is also given a pipe to write to.

    Windows cannot fork, and starts a new Python.
    """
    forks = multiprocessing.get_context("spawn" if IS_WINDOWS else "forkserver")
    forks.set_forkserver_preload(PRELOADED)
    reader, writer = forks.Pipe(duplex=False)
    with writer:
        process = forks.Process(target=main, args=(*arguments, writer))
        process.start()
    return process, reader


def _run_until_killed(work, at, delay, pipe):
    steps = itertools.count(1)
    die = psutil.Process().kill

    def step():
        if next(steps) != at:
            return
        if delay:
            threading.Timer(delay, die).start()
        else:
            die()

    async def run():
        host = work.host()
        with watching_steps(work, step):
            await work.run(host, CancellationToken(), pipe.send)
        os._exit(0)

    asyncio.run(run())
