"""Taking one path from one state to another, without ever overwriting a third. It blocks."""

import hashlib
import os
import stat
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress

from tillerman.core.records import Entry
from tillerman.system import disk
from tillerman.system.finder import copy_tags
from tillerman.undo.git import counts_by_content, git_state
from tillerman.undo.listing import MODE, list_folder, stat_of
from tillerman.undo.paths import Place, parents_of, place_of
from tillerman.undo.snapshot import entry_of


class Current:
    """What is at a place now. A file is read only if its content is asked about."""

    def __init__(self, place: Place | None) -> None:
        """None stands for a place whose folder is missing."""
        self.stat = place.stat() if place else None
        self.entry = entry_of(stat_of(self.stat)) if self.stat else None
        self._place = place
        self._content = ""

    def matches(self, entry: Entry | None, with_mode: bool = True) -> bool:
        now = self.entry
        if now is None or entry is None or now.kind != entry.kind:
            return now is entry
        if with_mode and entry.mode not in (None, now.mode):
            return False
        if entry.kind == "file" and not entry.content:
            return (now.size, now.modified) == (entry.size, entry.modified)
        if entry.kind == "file" and entry.size not in (0, now.size):
            return False
        return entry.kind == "folder" or self.content() == entry.content

    def content(self) -> str:
        place = self._place
        entry = self.entry
        if place and entry and not self._content:
            if entry.kind == "link":
                self._content = os.readlink(place.name, dir_fd=place.folder)
            elif entry.kind == "file":
                with _readable(place, entry.mode or 0), place.open() as file:
                    self._content = hashlib.file_digest(file, "sha256").hexdigest()
        return self._content


def put(
    place: Place, now: Current, wanted: Entry | None, data: Iterable[bytes], temporary: str
) -> None:
    """Put `wanted` in the place, which is empty or holds something of the same kind.

    A file is written beside its place under the name `temporary`. Without a mode it keeps its own.
    """
    name, folder = place
    if wanted is None:
        if now.entry and now.entry.kind == "folder":
            disk.remove_folder(name, folder)
        else:
            disk.remove(name, folder)
    elif wanted.kind == "folder" or (wanted.kind == "file" and now.matches(wanted, False)):
        if now.entry is None:
            os.mkdir(name, 0o777 if wanted.mode is None else wanted.mode, dir_fd=folder)
        if wanted.mode is not None:
            os.chmod(name, wanted.mode, dir_fd=folder)
    else:
        spare = place.beside(temporary)
        discard(spare)
        try:
            if wanted.kind == "link":
                os.symlink(wanted.content, spare.name, dir_fd=folder)
            else:
                _write(spare, place, now, wanted, data)
            disk.replace(spare.name, name, folder)
        except BaseException:
            discard(spare)
            raise


def discard(place: Place) -> None:
    with suppress(FileNotFoundError):
        disk.remove(place.name, place.folder)


def remove_if_empty(root: str, folder: str) -> None:
    with suppress(OSError), place_of(root, folder) as place:
        disk.remove_folder(place.name, place.folder)


def _write(spare: Place, place: Place, now: Current, wanted: Entry, data: Iterable[bytes]) -> None:
    mode = wanted.mode
    if wanted.mode is None and now.entry:
        mode = now.entry.mode
    first_mode = 0o666 if mode is None else 0o600

    def opener(name: str, flags: int) -> int:
        return os.open(name, flags, first_mode, dir_fd=spare.folder)

    with open(spare.name, "xb", opener=opener) as file:
        file.writelines(data)
        file.flush()
        if now.stat:
            _keep_owner_and_attributes(place, now.stat, file.fileno())
            os.fsync(file.fileno())
    if wanted.modified and not now.stat:  # What was deleted comes back with its date.
        os.utime(spare.name, ns=(wanted.modified, wanted.modified), dir_fd=spare.folder)
    if mode is not None:
        os.chmod(spare.name, mode, dir_fd=spare.folder)


def _keep_owner_and_attributes(place: Place, found: os.stat_result, target: int) -> None:
    with suppress(OSError, AttributeError):  # Each system has only some of these.
        getattr(os, "fchown")(target, found.st_uid, found.st_gid)  # noqa: B009
    with suppress(OSError, AttributeError), place.open() as old:
        copy_tags(old.fileno(), target)
        list_names, read, write = (getattr(os, f"{verb}xattr") for verb in ("list", "get", "set"))
        for name in list_names(old.fileno()):
            write(target, name, read(old.fileno(), name))


@contextmanager
def _readable(place: Place, mode: int) -> Iterator[None]:
    if mode & stat.S_IRUSR:
        yield
        return
    os.chmod(place.name, mode | stat.S_IRUSR, dir_fd=place.folder)
    try:
        yield
    finally:
        os.chmod(place.name, mode, dir_fd=place.folder)


@contextmanager
def opened_up(root: str, *paths: str) -> Iterator[None]:
    """Give the owner all rights in the folders above these paths, for the time of the block."""
    folders = {""}
    for path in paths:
        folders.update(parents_of(path))
    with ExitStack() as stack:
        for folder in sorted(folders, key=len):
            with suppress(OSError):
                whole = os.path.join(root, folder).rstrip("/")
                mode = os.lstat(whole).st_mode
                if stat.S_ISDIR(mode) and ~mode & stat.S_IRWXU and os.path.realpath(whole) == whole:
                    os.chmod(whole, stat.S_IMODE(mode) | stat.S_IRWXU)
                    stack.callback(os.chmod, whole, stat.S_IMODE(mode))
        yield


def state_of_git(folder: str) -> str:
    """The `git_state` of a folder as it is on the disk. Empty if there is none."""
    if os.path.islink(folder) or not os.path.isdir(folder):
        return ""
    files = [path for path, found in list_folder(folder).stats.items() if stat.S_ISREG(found[MODE])]

    def content(path: str) -> str:
        if not counts_by_content(path):
            return ""
        return Current(Place(disk.joined(folder, path))).content()

    return git_state((path, content(path)) for path in files)
