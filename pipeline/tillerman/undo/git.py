"""Telling whether a `.git` folder has changed in a way that matters. It blocks."""

import hashlib
import os
import struct
from collections.abc import Iterable

_STAT_BYTES = 24
"""Each entry of git's index starts with the file's times, device and inode."""


def git_state(files: Iterable[tuple[str, str]]) -> str:
    """One digest for the files of a `.git` folder, from each one's path in it and its digest."""
    digest = hashlib.sha256()
    for path, content in sorted(files):
        digest.update(os.fsencode(f"{path}\0{content * counts_by_content(path)}\0"))
    return digest.hexdigest()


def counts_by_content(path: str) -> bool:
    """An object is named after its content, and `git status` rewrites the index."""
    return "/objects/" not in f"/{path}" and path != "index"


def staged(index: bytes) -> object:
    """What an index stages, without what it has cached of the files on the disk."""
    try:
        _, version, count = struct.unpack_from(">4sII", index)
        entries = []
        at = 12
        for _ in range(count if version in (2, 3) else 0):
            name = at + 62 + 2 * bool(index[at + 60] & 0x40)
            end = index.index(b"\0", name)
            entries.append((index[at + _STAT_BYTES : at + _STAT_BYTES + 4], index[at + 40 : end]))
            at += (end - at + 8) // 8 * 8
    except (struct.error, ValueError, IndexError):
        return index
    return entries if version in (2, 3) else index
