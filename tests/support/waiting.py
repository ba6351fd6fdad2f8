"""Waiting for something to become true."""

import asyncio
import inspect
import os
import time
from contextlib import suppress

import psutil

PATIENCE = float(os.environ.get("PATIENCE", 30))


async def until(condition, seconds=PATIENCE):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"Never true: {inspect.getsource(condition).strip()}"
        await asyncio.sleep(0.005)
    return value


def alive(*pids):
    found = []
    for pid in pids:
        try:
            found += [pid] * (psutil.Process(pid).status() != psutil.STATUS_ZOMBIE)
        except psutil.NoSuchProcess:
            continue
    return found


def children_with(text, pid=None):
    """The live descendants whose command has this text. Any of them may end meanwhile.

    On Windows the command of one that is starting or ending cannot be read.
    """
    found = []
    for child in psutil.Process(pid).children(recursive=True):
        with suppress(psutil.Error, OSError):
            found += [child] * (text in " ".join(child.cmdline()))
    return found
