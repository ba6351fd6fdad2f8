"""A small process that runs one command, and ends its whole tree when it or the owner ends.

Arguments: the owner's process id, a file to date if the owner has died (or ""), then the command.
SIGTERM ends the tree too.
"""

import os
import signal
import subprocess
import sys
import threading
import time
from contextlib import suppress

from tillerman.system import platforms

GRACE_SECONDS = 0.2
POLL_SECONDS = 0.25
NOT_STARTED = 127
"""The exit code if the command could not be started, as in a shell."""


def main(arguments: list[str]) -> None:
    owner = int(arguments[0])
    dated = arguments[1]
    command = arguments[2:]
    over = threading.Lock()  # Not an Event, whose own lock a signal handler could find taken.
    over.acquire()

    def finish(*_: object) -> None:
        with suppress(RuntimeError):
            over.release()

    signal.signal(signal.SIGTERM, finish)
    signal.signal(signal.SIGINT, finish)
    platforms.keep_descendants()
    try:
        # On Windows a child inherits only the streams that are named.
        child = subprocess.Popen(command, stdin=0, stdout=1, stderr=2, **platforms.DETACHED)
    except OSError as error:
        print(f"{command[0]} cannot be started: {error.strerror}.", file=sys.stderr)
        sys.exit(NOT_STARTED)
    nowhere = os.open(os.devnull, os.O_RDWR)
    for stream in (0, 1):  # Or the other ends would never see them close.
        os.dup2(nowhere, stream)
    code = [128 + signal.SIGTERM]

    def wait() -> None:
        with suppress(ChildProcessError):
            code[0] = platforms.wait_for(child)
        finish()

    threading.Thread(target=wait, daemon=True).start()
    import psutil

    is_orphan = True
    with suppress(psutil.Error):
        watched = psutil.Process(owner)
        while watched.is_running() and watched.status() != psutil.STATUS_ZOMBIE:
            if over.acquire(timeout=POLL_SECONDS):
                is_orphan = False
                break
    _end_tree(child.pid)
    if dated and (is_orphan or os.getppid() != owner):
        with suppress(OSError):
            os.utime(dated)
    os._exit(code[0])


def _end_tree(leader: int) -> None:
    import psutil

    began = time.monotonic()
    asked = set()
    while time.monotonic() - began < 5:
        # Windows has no way to ask a process to end.
        force = sys.platform == "win32" or time.monotonic() - began > GRACE_SECONDS
        alive = False
        for process in psutil.Process().children(recursive=True):
            with suppress(psutil.Error):
                if process.status() == psutil.STATUS_ZOMBIE and process.num_threads() < 2:
                    process.wait(0)
                    continue
                alive = True
                if force or process not in asked:
                    asked.add(process)
                    if force:
                        process.kill()
                    elif process.name() != "bwrap":  # Its end would kill the command at once.
                        process.terminate()
        if not alive:
            break
        time.sleep(0.002)
    platforms.signal_group(leader, force=True)
