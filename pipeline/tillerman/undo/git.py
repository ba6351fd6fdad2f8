"""Telling whether a `.git` folder has changed in a way that matters. It blocks."""

import hashlib
import os
import struct
from collections.abc import Iterable

_STAT_BYTES = 24
"""Each entry of git's index starts with the file's times, device and inode."""
_EXTENDED = 0x40
"""The flag of an index entry that has two more bytes of flags before its name."""


def git_state(files: Iterable[tuple[str, str]]) -> str:
    """One digest for the files of a `.git` folder, from each one's path in it and its digest."""
    digest = hashlib.sha256()
    for path, content in sorted(files):
        counted = content if counts_by_content(path) else ""
        digest.update(os.fsencode(f"{path}\0{counted}\0"))
    return digest.hexdigest()


def counts_by_content(path: str) -> bool:
    """False for an object, whose name says what it holds, and the index, which git rewrites."""
    return "/objects/" not in f"/{path}" and path != "index"


def staged(index: bytes) -> object:
    """Return what an index stages, leaving out its cache of the files' times and inodes."""
    try:
        _, version, count = struct.unpack_from(">4sII", index)
        if version not in (2, 3):
            return index
        entries = []
        at = 12
        for _ in range(count):
            name = at + 62
            if index[at + 60] & _EXTENDED:
                name += 2
            end = index.index(b"\0", name)
            entries.append((index[at + _STAT_BYTES : at + _STAT_BYTES + 4], index[at + 40 : end]))
            at += (end - at + 8) // 8 * 8
    except (struct.error, ValueError, IndexError):
        return index
    return entries
