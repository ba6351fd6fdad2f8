"""A display of our own."""

import os
import subprocess
import sys
from contextlib import contextmanager


@contextmanager
def virtual_display():
    """Gives the variables that select it."""
    if sys.platform != "linux":
        yield {}
        return
    reading, writing = os.pipe()
    command = [
        "Xvfb",
        "-displayfd",
        str(writing),
        "-screen",
        "0",
        "3200x2400x24",  # Holds the tallest test window at 200% scale.
        "-dpi",
        "96",
        "-nolisten",
        "tcp",
        "-noreset",
    ]
    with subprocess.Popen(command, pass_fds=[writing], stderr=subprocess.DEVNULL) as server:
        os.close(writing)
        try:
            with open(reading) as number:
                yield {"DISPLAY": f":{number.readline().strip()}", "QT_QPA_PLATFORM": "xcb"}
        finally:
            server.terminate()
