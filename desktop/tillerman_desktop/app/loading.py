"""Loading the rest of the app behind the window, without keeping its source text in memory.

PySide6 reads the source of every module that is imported after it, through `linecache`, which keeps
it. Python would not give that memory back afterwards, so the cache is emptied along the way.
"""

import gc
import importlib
import linecache
import threading

from tillerman.system.threads import in_thread, is_imported


async def load_behind_window(module: str) -> None:
    if not is_imported(module):
        await in_thread(_import, module)


def _import(module: str) -> None:
    """Import the module, and empty the cache at each garbage collection until it has loaded."""
    importer = threading.get_ident()

    def forget_sources(*_: object) -> None:
        # A collection on another thread could come in the middle of its look-up in the cache.
        if threading.get_ident() == importer:
            linecache.clearcache()

    gc.callbacks.append(forget_sources)
    try:
        importlib.import_module(module)
    finally:
        gc.callbacks.remove(forget_sources)
        linecache.clearcache()
