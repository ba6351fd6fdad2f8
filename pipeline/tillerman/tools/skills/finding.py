"""Finding skills where clients keep them, and a folder's instructions. It blocks."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache
from importlib.resources import files
from pathlib import Path

from tillerman.core.errors import ConfigError, TillermanError
from tillerman.system.decoding import plain_text
from tillerman.tools.files.workspace import Workspace
from tillerman.tools.skills.skill import MAX_FILE_BYTES, Origin, Skill, read_skill

MOST_SKILLS = 500
INSTRUCTIONS = ("AGENTS.md", "CLAUDE.md")
_SHARED_PLACES = (".agents/skills", ".claude/skills")
Place = tuple[Path, Origin]


@dataclass(frozen=True, slots=True)
class Skipped:
    path: Path
    origin: Origin
    reason: str


@dataclass(frozen=True, slots=True)
class Found:
    skills: dict[str, Skill] = field(default_factory=dict)
    skipped: list[Skipped] = field(default_factory=list)


@dataclass(frozen=True, slots=True)
class InstructionFile:
    """A folder's `AGENTS.md`, or why it cannot be used."""

    name: str
    text: str = field(default="", repr=False)
    problem: str = ""


def folder_places(folder: Path) -> list[Place]:
    return [(folder / each, "folder") for each in (".tillerman/skills", *_SHARED_PLACES)]


def user_places(own: Path, home: Path | None) -> list[Place]:
    folders = [own]
    if home:
        folders += [home / each for each in _SHARED_PLACES]
    return [(folder, "user") for folder in folders]


def built_in_place() -> Place:
    return Path(str(files("tillerman_resources") / "skills")), "built-in"


def find_skills(
    places: Sequence[Place], accepts: Callable[[Skill], bool] = lambda _: True
) -> Found:
    """The accepted skills by name. Of two with one name, that of the earlier place is used."""
    found = Found()
    seen = set[str]()
    paths = ((path, origin) for place, origin in places for path in _files(place))
    for path, origin in paths:
        real = os.path.realpath(path)
        if real in seen:  # Clients link their folders to each other.
            continue
        seen.add(real)
        try:
            if len(found.skills) == MOST_SKILLS:
                raise ConfigError(f"There are more than {MOST_SKILLS} skills.")
            skill = _read(path, origin, _version(path))
            if first := found.skills.get(skill.name.lower()):
                raise ConfigError(f"{first.path} has the same name, and is used instead.")
            if accepts(skill):
                found.skills[skill.name.lower()] = skill
        except ConfigError as error:
            found.skipped.append(Skipped(path, origin, str(error)))
    return found


def find_instructions(workspace: Workspace) -> InstructionFile | None:
    with suppress(OSError):
        for wanted in INSTRUCTIONS:
            name = _spelled(workspace.root, wanted)
            if not name:
                continue
            try:
                if text := _instructions(workspace, name):
                    return InstructionFile(name, text)
            except TillermanError as error:
                return InstructionFile(name, problem=str(error))
    return None


def _instructions(workspace: Workspace, name: str) -> str:
    real = workspace.resolve(name)
    if workspace.is_secret(real):
        raise ConfigError(f"{name} may hold secrets.")
    return plain_text(workspace.read(real, MAX_FILE_BYTES), name).strip()


def _files(place: Path) -> Iterator[Path]:
    with suppress(OSError):
        for folder in sorted(place.iterdir()):
            with suppress(OSError):
                is_hidden = folder.name.startswith(".")
                name = "" if is_hidden else _spelled(folder, "SKILL.md")
                if name:
                    yield folder / name
                    continue
            if folder.is_symlink() and not folder.exists():
                yield folder / "SKILL.md"


def _spelled(folder: Path, name: str) -> str:
    """The name as the folder has it, in whatever letter case. Empty if it is not there."""
    if os.path.lexists(folder / name):
        return name
    return next((each for each in os.listdir(folder) if each.lower() == name.lower()), "")


def _version(path: Path) -> object:
    if not path.is_file():
        raise ConfigError("It is not a file, or a link that leads nowhere.")
    status = path.stat()
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino


@lru_cache(2 * MOST_SKILLS)
def _read(path: Path, origin: Origin, version: object) -> Skill:
    return read_skill(path, origin)
