"""What a trust in a folder covers, and which of its instructions and skills are held back."""

import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

from tillerman.store.unasked_writes import UnaskedWrite
from tillerman.tools.skills.contents import Contents, FileState, Item
from tillerman.undo.copies import Copies, MissingCopyError

MOST_KEPT = 200_000
"""The characters of a folder's texts that are kept, to show later what has changed."""
Reason = Literal["changed", "unrecorded", "unasked"]
"""Why an item is held back.

"changed": it differs from what was trusted. "unrecorded": the trust is from release 2, which kept
no record of what it covered. "unasked": a run wrote it without an approval.
"""


@dataclass(frozen=True, slots=True)
class Trusted:
    """A folder's instructions and skills when the user trusted them. It is a stored format."""

    digests: Mapping[str, str] = field(default_factory=dict)
    """By path in the folder, like `texts`."""
    texts: Mapping[str, str] = field(default_factory=dict, repr=False)
    writes: Sequence[str] = ()
    """The ids of the unasked writes that were accepted with it."""

    @classmethod
    def of(cls, contents: Contents, writes: Sequence[UnaskedWrite]) -> "Trusted":
        files = {name: each for item in contents.items for name, each in item.files.items()}
        texts = {}
        room = MOST_KEPT
        for name in sorted(files, key=lambda name: not name.lower().endswith(".md")):
            text = files[name].text
            if text is not None and len(text) <= room:
                texts[name] = text
                room -= len(text)
        digests = {name: each.digest for name, each in files.items()}
        return cls(digests, texts, [each.id for each in writes])

    def with_file(self, name: str, digest: str, text: str) -> "Trusted":
        texts = {key: each for key, each in self.texts.items() if key != name}
        if len(text) + sum(map(len, texts.values())) <= MOST_KEPT:
            texts[name] = text
        return replace(self, digests={**self.digests, name: digest}, texts=texts)

    def digests_of(self, item: Item) -> dict[str, str]:
        start = f"{item.name}/"
        return {name: each for name, each in self.digests.items() if f"{name}/".startswith(start)}

    def covers(self, item: Item) -> bool:
        return self.digests_of(item) == {name: each.digest for name, each in item.files.items()}


@dataclass(frozen=True, slots=True)
class HeldBack:
    """The items of a trusted folder that are not loaded until the user has seen them."""

    reason: Reason
    items: Sequence[Item]
    trusted: Trusted
    """What they are compared with."""


def held_as_changed(contents: Contents, trusted: Trusted | None) -> HeldBack | None:
    """Return the items that a stored trust does not cover. One from release 2 covers none."""
    reason: Reason = "changed" if trusted else "unrecorded"
    trusted = trusted or Trusted()
    items = [item for item in contents.items if not trusted.covers(item)]
    if not items:
        return None
    return HeldBack(reason, items, trusted)


def held_as_unasked(
    contents: Contents, trusted: Trusted | None, writes: Sequence[UnaskedWrite], copies: Copies
) -> HeldBack | None:
    """The items that still have something which a run wrote unasked. Blocks."""
    trusted = trusted or Trusted()
    open_writes = [each for each in writes if each.id not in trusted.writes]

    def is_planted(file: FileState) -> bool:
        places = set(_places_of(file.path))
        return any(_remains(each, file, copies) for each in open_writes if each.path in places)

    suspects = [item for item in contents.items if open_writes and not trusted.covers(item)]
    items = [item for item in suspects if any(map(is_planted, item.files.values()))]
    if not items:
        return None
    return HeldBack("unasked", items, trusted)


def places_in(contents: Contents) -> set[str]:
    """Every path at which a write could have made these contents what they are. Blocks."""
    files = (file for item in contents.items for file in item.files.values())
    return {place for file in files for place in _places_of(file.path)}


def _places_of(path: Path) -> Iterator[str]:
    """The real file, and each folder and link on the way to it."""
    real = Path(os.path.realpath(path))
    yield from map(str, (real, *real.parents))
    for each in (path, *path.parents):
        yield os.path.join(os.path.realpath(each.parent), each.name)


def _remains(write: UnaskedWrite, file: FileState, copies: Copies) -> bool:
    """True if something of the write is still in the file, or if that cannot be told."""
    if write.kind == "link":
        return os.path.islink(write.path) and os.readlink(write.path) == write.after
    if write.kind == "file" and write.path != os.path.realpath(file.path):
        return False
    if write.after == file.digest:
        return True
    if write.undone:
        return False
    if write.kind == "move" or file.text is None or not write.after:
        return True
    try:
        added = _lines(_copy(copies, write.after)) - _lines(_copy(copies, write.before))
    except MissingCopyError:
        return True
    return not added.isdisjoint(_lines(file.text))


def _copy(copies: Copies, digest: str) -> str:
    if not digest:
        return ""
    return b"".join(copies.read(digest)).decode(errors="replace")


def _lines(text: str) -> set[str]:
    return {line.strip() for line in text.splitlines() if any(map(str.isalnum, line))}
