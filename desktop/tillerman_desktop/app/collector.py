"""When Python's garbage collector runs, so that it neither stalls the window nor lets it grow."""

import gc
from functools import cache

RUNS_BETWEEN = 10


@cache
def shorten_collections() -> None:
    """Keep the garbage collector from stalling the window. It acts once in a process."""
    gc.freeze()  # Or each full collection would walk all loaded code.
    gc.set_threshold(4000, 2, 150)  # Young generations fit in a frame, and full ones stay rare.


class Collector:
    """Makes a full collection every few runs.

    Each run has its own copy of its chat. That is freed as the run ends, unless an exception was
    raised in it: a traceback is a cycle, and holds the copy until a full collection.
    """

    def __init__(self) -> None:
        self._runs = 0

    def count_run(self, is_idle: bool) -> None:
        """Note that a run has ended. The collection waits until no other is under way."""
        self._runs += 1
        if is_idle and self._runs >= RUNS_BETWEEN:
            self._runs = 0
            gc.collect()
