"""How the files of some changes stand in their folder now. It blocks, and changes nothing."""

from dataclasses import dataclass

from tillerman.core.records import Entry
from tillerman.undo.changed_files import ChangedFile
from tillerman.undo.paths import place_of
from tillerman.undo.switch import Current


@dataclass(frozen=True, slots=True)
class Present:
    path: str
    """Where the file is. Empty if it is not in the folder."""
    has_changed: bool
    """Whether its content is another than the changes, or their Undo, have left."""


def present_of(file: ChangedFile, location: str) -> Present:
    """Look for the file at `location`, which is its own unless a later turn has moved it."""
    if not location or holds(file.root, location, None):
        return Present("", False)
    left = file.old if file.is_undone else file.new
    return Present(location, not holds(file.root, location, left))


def holds(root: str, path: str, entry: Entry | None) -> bool:
    """True if that content is at the path. None stands for nothing that can be reached."""
    try:
        with place_of(root, path) as place:
            return Current(place).matches(entry, with_mode=False)
    except OSError:
        return entry is None
