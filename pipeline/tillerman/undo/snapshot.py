"""A folder at one moment, and the file that keeps that between calls."""

import json
import stat
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any, Literal

from tillerman.core.messages import new_id
from tillerman.core.records import Entry
from tillerman.system.files import write_atomically
from tillerman.undo import kinds
from tillerman.undo.listing import MODE, MODIFIED, SIZE, Stat
from tillerman.undo.paths import printable

_KINDS: dict[int, Literal["file", "folder", "link"]] = {
    stat.S_IFREG: "file",
    stat.S_IFDIR: "folder",
    stat.S_IFLNK: "link",
}
GAPS = "Undo does not cover"
REBUILDABLE = "it can be made again"
NO_DISK_SPACE = "the disk has no room for its copy"
_NAMED_ENDS = (".md", *map(str.lower, kinds.INSTRUCTION_NAMES))
_TABLES = ("stats", "contents", "gaps", "secrets")
_ROWS_PER_LINE = 2000
"""JSON holds the interpreter, and so the window, for as long as one line takes."""


@dataclass
class Snapshot:
    stats: dict[str, Stat] = field(default_factory=dict)
    contents: dict[str, str] = field(default_factory=dict)
    """The digest of each file that has a copy, and the target of each link."""
    gaps: dict[str, tuple[str, str]] = field(default_factory=dict)
    """For what has no copy: the path to name, which may be a folder above it, and the reason."""
    secrets: dict[str, int] = field(default_factory=dict)
    """The inode of each file that holds a secret, which it keeps under any other name."""
    secret_contents: list[str] = field(default_factory=list)
    """The digests of all secrets so far, by which a copy or a restored one is known."""
    doubtful: list[str] = field(default_factory=list)
    """Files that are read again next time, since a change might not show in their stamps."""
    room: int = 0
    """The bytes that its copies were allowed."""
    id: str = field(default_factory=new_id)

    def entry(self, path: str) -> Entry | None:
        found = self.stats.get(path)
        return entry_of(found, self.contents.get(path, "")) if found else None

    def digests(self) -> Iterator[str]:
        return (each for p, each in self.contents.items() if stat.S_ISREG(self.stats[p][MODE]))

    @cached_property
    def named_gaps(self) -> dict[str, str]:
        return dict(self.gaps.values())

    def gaps_warning(self, is_confined: bool) -> str:
        """What to tell the user of the gaps, and whether commands are kept from those files."""
        text = gaps_text(self.named_gaps)
        if is_confined and any(why != REBUILDABLE for why in self.named_gaps.values()):
            return f"{text} A command must ask before it changes or deletes such a file."
        return text

    @cached_property
    def protected(self) -> list[str]:
        """The paths that agents or other programs act on by themselves, such as `.git`."""
        # The first test is only there to be quick.
        likely = (p for p in self.stats if "/." in f"/{p}" or p.lower().endswith(_NAMED_ENDS))
        found = (p for p in likely if p in (kinds.runs_later(p), kinds.instructs_agents(p)))
        return [path for path in found if not kinds.is_in_library(path)]

    @cached_property
    def sockets(self) -> list[str]:
        """Sockets and pipes, which lead to programs outside."""
        return [path for path, found in self.stats.items() if found[MODE] & 0o170000 not in _KINDS]

    def save(self, file: Path) -> None:
        head = ("id", "room", "doubtful", "secret_contents")
        lines: list[Any] = [{name: getattr(self, name) for name in head}]
        for name in _TABLES:
            rows = iter(getattr(self, name).items())
            while part := dict(islice(rows, _ROWS_PER_LINE)):
                lines.append([name, part])
        write_atomically(file, "\n".join(map(json.dumps, lines)).encode())

    @classmethod
    def load(cls, file: Path) -> "Snapshot | None":
        """None if the file is missing or damaged."""
        try:
            with file.open("rb") as lines:
                snapshot = cls(**json.loads(next(lines)))
                for name, part in map(json.loads, lines):
                    if name in ("stats", "gaps"):
                        part = zip(part, map(tuple, part.values()), strict=True)
                    getattr(snapshot, name).update(part)
        except (FileNotFoundError, ValueError, TypeError, StopIteration):
            return None
        return snapshot


def entry_of(found: Stat, content: str = "") -> Entry:
    kind = _KINDS.get(stat.S_IFMT(found[MODE]), "other")
    mode = stat.S_IMODE(found[MODE])
    if kind == "file":
        return Entry("file", mode, content, found[SIZE], found[MODIFIED])
    if kind == "folder":
        return Entry("folder", mode)
    if kind == "link":
        return Entry("link", content=content)
    return Entry("other")


def gaps_text(gaps: dict[str, str], most: int = 4) -> str:
    """A sentence that names what undo does not cover, with the reasons. Empty without gaps."""
    if not gaps:
        return ""
    names = []
    for path, why in islice(gaps.items(), most):  # A folder in the cloud has very many.
        if path:
            names.append(f"{printable(path)} ({why})")
        else:
            names.append(why)
    listed = ", ".join(names)
    if len(gaps) > most:
        listed += f" and {len(gaps) - most:,} more"
    return f"{GAPS} {listed}."
