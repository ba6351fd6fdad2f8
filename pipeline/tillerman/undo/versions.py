"""The versions of a file that Undo has copies of, and saving one beside the file. It blocks."""

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import count

from tillerman.core.records import Entry, FileChange
from tillerman.system import disk, platforms
from tillerman.undo.copies import Copies
from tillerman.undo.paths import make_parents, parents_of, place_of, printable
from tillerman.undo.switch import Current, put

LONGEST_STEM = 180
"""In bytes. Most disks allow 255 for a whole name."""


@dataclass(frozen=True, slots=True)
class Version:
    """One content that a file had before or after one of a chat's calls."""

    root: str
    path: str
    entry: Entry
    run: str
    is_before: bool
    change: str = ""
    """The id of the change that found or left this content."""


def versions_of(changes: Iterable[FileChange], copies: Copies) -> dict[str, list[Version]]:
    """The different contents of each changed file, oldest first. A moved file has two names."""
    found: dict[str, dict[str, Version]] = {}
    for change in changes:
        ends = (
            (change.moved_from or change.path, change.old, True),
            (change.path, change.new, False),
        )
        for path, entry, is_before in ends:
            if entry and entry.kind == "file" and entry.content and copies.has(entry.content):
                version = Version(change.workspace, path, entry, change.run, is_before, change.id)
                found.setdefault(path, {}).setdefault(entry.content, version)
    return {path: list(by_content.values()) for path, by_content in found.items()}


def save_beside(root: str, path: str, entry: Entry, note: str, copies: Copies) -> str:
    """Save a content beside the file, with `note` added to its name, and return the new path.

    Nothing is overwritten. If an earlier call has saved the same content, that copy is reused.
    """
    folder = _usable_folder(root, path)
    for name in _names(path.rpartition("/")[2], note):
        beside = f"{folder}/{name}" if folder else name
        with place_of(root, beside) as place:
            now = Current(place)
            if now.entry is None:
                temporary = f".tillerman-{entry.content[:16]}.tmp"
                put(place, now, entry, copies.read(entry.content), temporary)
                platforms.flush_to_disk([disk.joined(root, beside)])
                break
            if now.matches(entry, with_mode=False):
                break
    return beside


def with_copy_beside(change: FileChange, path: str) -> FileChange:
    """Note in a change that one of its contents has been saved at that path."""
    return replace(change, beside=tuple(dict.fromkeys((*change.beside, printable(path)))))


def _usable_folder(root: str, path: str) -> str:
    """The file's own folder, made again if need be, or else the nearest one above it."""
    for inner in (path, *parents_of(path)):
        with suppress(OSError):
            make_parents(root, inner)
            with place_of(root, inner):
                return inner.rpartition("/")[0]
    return ""


def _names(name: str, note: str) -> Iterator[str]:
    """Such as "thesis (note).txt", then "thesis (note 2).txt". The ending stays the last part."""
    stem, dot, ending = name.rpartition(".")
    if not dot or len(ending) > 20:
        stem = name
        dot = ending = ""
    while len(os.fsencode(stem)) > LONGEST_STEM:
        stem = stem[:-1]
    yield f"{stem} ({note}){dot}{ending}".lstrip()
    for number in count(2):
        yield f"{stem} ({note} {number}){dot}{ending}".lstrip()
