"""Waiting for something to become true."""

import asyncio
import inspect
import os
import time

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
