"""Reading a content that a change names. It blocks."""

from contextlib import suppress

from tillerman.core.records import Entry
from tillerman.undo.copies import Copies
from tillerman.undo.paths import place_of
from tillerman.undo.switch import Current


def content_of(entry: Entry, copies: Copies, root: str = "", path: str = "") -> bytes | None:
    """Read a file's content from Undo's copies, or else from `path` if that still holds it.

    A file that was only moved has no copy. None means that the content is in neither place.
    """
    if entry.kind != "file":
        return None
    with suppress(OSError):
        return b"".join(copies.read(entry.content))
    if path:
        with suppress(OSError), place_of(root, path) as place:
            if Current(place).matches(entry, with_mode=False):
                with place.open() as file:
                    return file.read()
    return None
