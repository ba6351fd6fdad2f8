"""The last bound on quitting."""

import logging
import os
import threading

SECONDS = 15


def exit_at_the_latest(status: int) -> None:
    """End the process after `SECONDS`, should a tool, a thread or a library hold up the clean-up.

    That is as safe as a crash: the store is consistent, and the supervisors end their children.
    """

    def end() -> None:
        logging.getLogger("tillerman").warning("Quitting took over %d s, and was forced", SECONDS)
        os._exit(status)

    timer = threading.Timer(SECONDS, end)
    timer.daemon = True
    timer.start()
