"""Reaching paths in a folder without following a link, which a command could make at any time."""

import errno
import os
import re
import stat
import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager
from io import BufferedReader
from typing import NamedTuple

from tillerman.system import disk

HAS_DESCRIPTORS = os.open in os.supports_dir_fd
_NO_LINK = getattr(os, "O_NOFOLLOW", 0)
FOLDER_FLAGS = os.O_RDONLY | getattr(os, "O_DIRECTORY", 0) | _NO_LINK
_UNPRINTABLE = re.compile("[\\x00-\\x1f\\x7f\udc80-\udcff]")


class Place(NamedTuple):
    """A name, and the descriptor of its folder. Windows has none, and gets the whole path."""

    name: str
    folder: int | None = None

    def stat(self) -> os.stat_result | None:
        try:
            return os.stat(self.name, dir_fd=self.folder, follow_symlinks=False)
        except FileNotFoundError:
            return None

    def open(self) -> BufferedReader:
        """Open a regular file for reading. A link or a pipe raises `OSError`."""
        descriptor = disk.open_to_read(self.name, self.folder)
        if not stat.S_ISREG(os.fstat(descriptor).st_mode):
            os.close(descriptor)
            raise OSError(errno.EINVAL, "Not a file")
        return open(descriptor, "rb")

    def is_spelled_so(self) -> bool:
        """True if the folder has exactly this name. Most disks also answer to other spellings."""
        folder, name = os.path.split(self.name)
        return name in os.listdir(folder if self.folder is None else self.folder)

    def beside(self, name: str) -> "Place":
        return Place(disk.joined(os.path.dirname(self.name), name), self.folder)


@contextmanager
def place_of(root: str, path: str) -> Iterator[Place]:
    """Find a path below a real folder. Raises `OSError` if a parent is missing or is a link."""
    *parents, name = path.split("/")
    if path == ".":
        yield Place(root)
        return
    if not {"", ".", ".."}.isdisjoint((*parents, name)):
        raise OSError(errno.EINVAL, "Not a path inside the folder")
    if not HAS_DESCRIPTORS:
        parent = disk.joined(root, *parents)
        real = os.path.realpath(parent, strict=True)
        if os.path.normcase(real) != os.path.normcase(parent) or not os.path.isdir(real):
            raise NotADirectoryError(errno.ENOTDIR, "Not a folder")
        yield Place(disk.joined(parent, name))
        return
    folder = os.open(root, FOLDER_FLAGS)
    try:
        for each in parents:
            outer = folder
            folder = os.open(each, FOLDER_FLAGS, dir_fd=folder)
            os.close(outer)
        yield Place(name, folder)
    finally:
        os.close(folder)


def make_parents(root: str, path: str) -> None:
    """Make the missing folders above a path, as far as no file or link is in the way."""
    for folder in reversed(list(parents_of(path))):
        with place_of(root, folder) as place:
            found = place.stat()
            if found is None:
                os.mkdir(place.name, dir_fd=place.folder)
            elif not stat.S_ISDIR(found.st_mode):
                return


def folded(path: str) -> str:
    """Normalise a path for the disks that ignore letter case and how an accent is encoded."""
    return unicodedata.normalize("NFD", path).casefold()


def is_respelling(origin: str, target: str) -> bool:
    """True if two paths differ only in how their last name is spelled, such as in its case."""
    is_other_name = origin.rpartition("/")[2] != target.rpartition("/")[2]
    return is_other_name and folded(origin) == folded(target)


def parents_of(path: str) -> Iterator[str]:
    """The folders that a relative path lies in, innermost first."""
    while path := path.rpartition("/")[0]:
        yield path


def printable(path: str) -> str:
    r"""A path with each control character, and each byte that is not UTF-8, written as `\xNN`."""
    return _UNPRINTABLE.sub(lambda found: f"\\x{ord(found[0]) & 0xFF:02x}", path)
