"""Which files of some turns cannot be undone or redone without which others."""

from collections import defaultdict
from collections.abc import Sequence

from tillerman.core.records import FileChange
from tillerman.undo.changed_files import ChangedFile
from tillerman.undo.order import ends_of
from tillerman.undo.paths import parents_of
from tillerman.undo.trails import is_folder, source_of


class Ties:
    """A file needs those that must be reversed first, to clear its path or make its folder."""

    def __init__(
        self, changes: Sequence[FileChange], files: Sequence[ChangedFile], redo: bool
    ) -> None:
        self._redo = redo
        self._needs = defaultdict[str, list[ChangedFile]](list)
        self._needed_by = defaultdict[str, list[ChangedFile]](list)
        self._last_at: dict[tuple[str, str], ChangedFile] = {}
        self._needed_below: dict[tuple[str, str], ChangedFile] = {}
        """What has to be reversed at each path before anything inside it can be."""
        self._inside = defaultdict[tuple[str, str], list[ChangedFile]](list)
        owners = {change.id: file for file in files for change in file.changes}
        first_in: dict[str, ChangedFile] = {}
        for change in changes if redo else reversed(changes):
            file = owners.get(change.id)
            if file is None or change.gap or change.undone != redo:
                continue
            for path in dict.fromkeys((source_of(change), change.path)):
                self._tie_at(path, change, file)
            if change.group:
                self._tie(file, first_in.setdefault(change.group, file))
                self._tie(first_in[change.group], file)

    def held_by(self, staying: Sequence[ChangedFile]) -> dict[str, ChangedFile]:
        """By their keys, the files that cannot go while these stay, each with the one it needs."""
        held = {file.key: file for file in staying}
        waiting = list(staying)
        while waiting:
            file = waiting.pop()
            for other in self._needed_by[file.key]:
                if other.key not in held:
                    held[other.key] = held[file.key]
                    waiting.append(other)
        return held

    def with_needed(self, files: Sequence[ChangedFile]) -> list[ChangedFile]:
        found = {file.key: file for file in files}
        waiting = list(files)
        while waiting:
            for other in self._needs[waiting.pop().key]:
                if other.key not in found:
                    found[other.key] = other
                    waiting.append(other)
        return list(found.values())

    def _tie_at(self, path: str, change: FileChange, file: ChangedFile) -> None:
        place = file.root, path
        self._tie(file, self._last_at.get(place, file))
        self._last_at[place] = file
        for folder in parents_of(path):
            self._tie(file, self._needed_below.get((file.root, folder), file))
            self._inside[file.root, folder].append(file)

        expected, wanted = ends_of(change, not self._redo)
        if change.moved_from:
            arrives = (path == change.path) == self._redo
            if arrives:
                self._empty_first(place, file)
            if arrives and is_folder(change):  # Its files are reached wherever the folder is.
                self._needed_below.pop(place, None)
            else:
                self._needed_below[place] = file
        elif is_folder(change) and not wanted:
            self._empty_first(place, file)
            self._needed_below.pop(place, None)
        elif not (expected and wanted):
            if not is_folder(change):
                self._empty_first(place, file)
            self._needed_below[place] = file

    def _empty_first(self, place: tuple[str, str], file: ChangedFile) -> None:
        for inner in self._inside.pop(place, ()):
            self._tie(file, inner)

    def _tie(self, file: ChangedFile, needed: ChangedFile) -> None:
        if file is not needed:
            self._needs[file.key].append(needed)
            self._needed_by[needed.key].append(file)
