"""How the files of some changes stand in their folder now. It blocks, and changes nothing."""

from collections.abc import Container, Sequence
from dataclasses import dataclass

from tillerman.core.records import Entry
from tillerman.undo.changed_files import ChangedFile
from tillerman.undo.order import ends_of
from tillerman.undo.paths import place_of
from tillerman.undo.switch import Current
from tillerman.undo.versions import Version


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


def current_among(versions: Sequence[Version], path: str) -> Version | None:
    """The version that the file at this path has now, if any."""
    return next((each for each in versions if holds(each.root, path, each.entry)), None)


def displaced(files: Sequence[ChangedFile], redo: bool) -> list[ChangedFile]:
    """Those of the files whose version cannot return to its place, and would be saved beside it."""
    places = {(file.root, file.location): file for file in files}
    found = []
    for file in files:
        due = [each for each in file.changes if each.undone == redo and not each.gap]
        if not redo:
            due.reverse()
        written = [each for each in due if not (each.moved_from or each.group or each.expired)]
        if not written:
            continue
        expected, _ = ends_of(due[0], not redo)
        _, wanted = ends_of(written[-1], not redo)
        if not wanted or wanted.kind != "file" or (expected and not redo):
            continue
        path = file.location or due[0].path
        occupant = places.get((file.root, path))
        if not expected and occupant and _makes_way(occupant, places, redo):
            continue
        states = [expected, *(ends_of(each, not redo)[1] for each in due)]
        if not any(holds(file.root, path, state) for state in states):
            found.append(file)
    return found


def _makes_way(file: ChangedFile, places: Container[tuple[str, str]], redo: bool) -> bool:
    """True if the same Undo or Redo can take this file away from where it is."""
    if not holds(file.root, file.location, file.old if redo else file.new):
        return False
    if not file.moved_from:
        return True
    target = file.path if redo else file.moved_from
    return (file.root, target) in places or holds(file.root, target, None)


def holds(root: str, path: str, entry: Entry | None) -> bool:
    """True if that content is at the path. None stands for nothing that can be reached."""
    try:
        with place_of(root, path) as place:
            return Current(place).matches(entry, with_mode=False)
    except OSError:
        return entry is None
