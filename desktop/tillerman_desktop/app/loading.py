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
    importer = threading.get_ident()

    def forget_sources(*_: object) -> None:
        if threading.get_ident() == importer:  # Another thread may be formatting a traceback.
            linecache.clearcache()

    gc.callbacks.append(forget_sources)
    try:
        importlib.import_module(module)
    finally:
        gc.callbacks.remove(forget_sources)
        linecache.clearcache()
