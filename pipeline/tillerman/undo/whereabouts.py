"""Finding a file by its content, after the user or a later turn has moved it. It blocks."""

import stat
from collections import defaultdict
from collections.abc import Collection
from contextlib import suppress

from tillerman.core.errors import ToolError
from tillerman.core.records import Entry
from tillerman.undo.listing import MODE, MODIFIED, SIZE, list_folder
from tillerman.undo.paths import place_of
from tillerman.undo.switch import Current


class Whereabouts:
    """Lists a folder once, and reads only the files that have the size and the date sought."""

    def __init__(self, root: str, excluded: Collection[str]) -> None:
        self._root = root
        self._digests: dict[str, str] = {}
        self._paths = defaultdict[tuple[int, int], list[str]](list)
        """By size and date. Each file is also under the date 0, which stands for any."""
        with suppress(OSError, ToolError):
            listing = list_folder(root)
            for path, found in listing.stats.items():
                is_readable = stat.S_ISREG(found[MODE]) and path not in listing.closed
                if is_readable and found[SIZE] and path not in excluded:
                    self._paths[found[SIZE], found[MODIFIED]].append(path)
                    self._paths[found[SIZE], 0].append(path)

    def find(self, entry: Entry) -> str:
        """The path of that file, or "". One without a digest goes by its size and date alone."""
        for path in self._paths[entry.size, entry.modified]:
            if not entry.content or self._digest(path) == entry.content:
                return path
        return ""

    def _digest(self, path: str) -> str:
        if path not in self._digests:
            self._digests[path] = ""
            with suppress(OSError), place_of(self._root, path) as place:
                self._digests[path] = Current(place).content()
        return self._digests[path]
