"""A folder's instructions and skills, file by file, which is what a trust covers. It blocks."""

import hashlib
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path

from tillerman.core.errors import ConfigError
from tillerman.system.decoding import plain_text
from tillerman.tools.files.survey import entries_in
from tillerman.tools.files.workspace import Workspace
from tillerman.tools.skills import finding
from tillerman.tools.skills.finding import Found, InstructionFile
from tillerman.tools.skills.skill import MAX_FILE_BYTES, Skill
from tillerman.undo import kinds
from tillerman.undo.paths import Place, printable
from tillerman.undo.secrets import Verdict, judge

_MADE_BY_PROGRAMS = (".git", "__pycache__", ".DS_Store", "Thumbs.db")


@dataclass(frozen=True, slots=True)
class FileState:
    """One file as it is now."""

    path: Path
    """As it is reached from the folder, perhaps by way of links."""
    digest: str
    text: str | None = field(default=None, repr=False)
    """None if it is no text, too long, or a secret."""


@dataclass(frozen=True, slots=True)
class Item:
    """What is loaded or held back as a whole: the folder's instructions, or one skill."""

    name: str
    """The path in the folder of the instructions' file, or of the skill's folder."""
    files: Mapping[str, FileState]
    """By their paths in the folder."""
    skill: Skill | None = None

    @property
    def title(self) -> str:
        if self.skill:
            return f"the skill {self.skill.name}"
        return self.name


@dataclass(frozen=True, slots=True)
class Contents:
    instructions: InstructionFile | None = None
    found: Found = field(default_factory=Found)
    items: Sequence[Item] = ()


def own_places(folder: Path, user_places: Sequence[finding.Place]) -> list[finding.Place]:
    """Return the places where a folder keeps skills, except those that are the user's own."""
    users = {os.path.realpath(place) for place, _ in user_places}
    places = finding.folder_places(folder)
    return [each for each in places if os.path.realpath(each[0]) not in users]


def read_contents(
    folder: Path, off_limits: Sequence[Path], user_places: Sequence[finding.Place]
) -> Contents:
    workspace = Workspace(_real(folder), list(map(_real, off_limits)))
    instructions = finding.find_instructions(workspace)
    found = finding.find_skills(own_places(folder, user_places))
    items = []
    if instructions and instructions.text:
        version = version_of(folder / instructions.name)
        items.append(Item(instructions.name, {instructions.name: version}))
    for skill in found.skills.values():
        files = {name_in(folder, each.path): each for each in _files_of(skill, workspace.root)}
        items.append(Item(name_in(folder, skill.path.parent), files, skill))
    return Contents(instructions, found, items)


def name_in(folder: Path, path: Path) -> str:
    return printable(path.relative_to(folder).as_posix())


def version_of(path: Path) -> FileState:
    with suppress(OSError):
        status = path.stat()
        stamp = status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino
        return _read(path, stamp)
    return FileState(path, "unreadable")


def _files_of(skill: Skill, root: Path) -> Iterator[FileState]:
    """Yield a skill's files. A link out of both the skill and the folder is not followed."""
    queue = [skill.path.parent]
    entered = {skill.folder}
    for folder in queue:
        for name in sorted(entry.name for entry in entries_in(str(folder))):
            path = folder / name
            real = _real(path)
            is_near = real.is_relative_to(skill.folder) or real.is_relative_to(root)
            if name in _MADE_BY_PROGRAMS:
                continue
            if path == skill.path or (is_near and real.is_file()):
                yield version_of(path)
            elif not (is_near and real.is_dir()) or real in entered:
                yield FileState(path, f"leads to {printable(str(real))}")
            else:
                entered.add(real)
                queue.append(path)


@lru_cache(20_000)
def _read(path: Path, stamp: object) -> FileState:
    with Place(str(_real(path))).open() as file:
        digest = hashlib.file_digest(file, "sha256").hexdigest()
        size = file.tell()
        file.seek(0)
        is_package = kinds.is_in_library(path.as_posix())
        if is_package or size > MAX_FILE_BYTES or judge(path.name, file) is Verdict.SECRET:
            return FileState(path, digest)
        file.seek(0)
        with suppress(ConfigError):
            return FileState(path, digest, plain_text(file.read(), path.name))
    return FileState(path, digest)


def _real(path: Path) -> Path:
    return Path(os.path.realpath(path))
