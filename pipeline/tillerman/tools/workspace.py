"""The one guard that keeps file tools inside the conversation's folder."""

import os
import re
import unicodedata
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from difflib import get_close_matches
from functools import cached_property
from hashlib import sha256
from io import BufferedReader
from itertools import islice
from pathlib import Path
from typing import Literal

from tillerman.errors import ConfigError, ToolError
from tillerman.files import size_label
from tillerman.folder import kinds
from tillerman.folder.paths import parents_of, place_of, printable
from tillerman.folder.snapshot import Snapshot
from tillerman.tools.access import FolderContext
from tillerman.tools.tool import ToolContext

MOVED_SECRETS = "__secrets"
"""The key in the session's state of the paths that secrets were moved to."""
LARGEST_SECRET = 100_000
MOST_SURVEYED = 5000
_FORMS: tuple[Literal["NFC", "NFD"], ...] = ("NFC", "NFD")
_ESCAPE = re.compile(r"\\x([0-9a-f]{2})")


@dataclass(frozen=True)
class Workspace:
    """A conversation's folder, which resolves paths and refuses those that lead outside it."""

    root: Path
    off_limits: Sequence[Path] = ()
    moved_secrets: Collection[str] = ()
    context: ToolContext | None = None

    @classmethod
    def of(cls, context: ToolContext) -> "Workspace":
        if context.workspace is None or not context.workspace.is_dir():
            raise ToolError("The conversation has no workspace folder, or it no longer exists.")
        limits = [_real(path) for path in context.off_limits]
        return cls(_real(context.workspace), limits, context.state.get(MOVED_SECRETS, ()), context)

    def resolve(self, path: str) -> Path:
        """Return the real path, with every link followed. Its last part need not exist."""
        real = _real(self.locate(path))
        if not real.is_relative_to(self.root):
            raise ToolError(f"{path} is outside the workspace.")
        if self.is_off_limits(real):
            raise ToolError(f"{path} is the app's own data.")
        if any(part.is_symlink() for part in (real, *real.parents)):
            raise ToolError(f"{path} is a link that leads in a circle.")
        return real

    def resolve_link(self, path: str) -> Path:
        """Like `resolve`, but a link in the last place stands for itself."""
        whole = self.locate(path)
        if whole.is_symlink() and (parent := _real(whole.parent)).is_relative_to(self.root):
            return self.resolve(str(parent)) / whole.name
        return self.resolve(path)

    def locate(self, path: str) -> Path:
        """The path as the disk spells it, which a listing or a model may have spelled otherwise."""
        if "\0" in path:
            raise ToolError("A path cannot hold a null character.")
        path = os.path.expanduser(path) if path.startswith("~/") else path
        if path.isascii() and "\\x" not in path:
            return self.root / path
        found = self.root
        for part in Path(path).parts:
            spellings = (part, _unescaped(part), *(unicodedata.normalize(f, part) for f in _FORMS))
            found /= next((each for each in spellings if os.path.lexists(found / each)), part)
        return found

    def missing(self, path: str, kind: str = "file") -> ToolError:
        """The error for a path that is not there, with the nearest one that is."""
        names = {e.path: e.name.casefold() for e in islice(_entries(self.root), MOST_SURVEYED)}
        near = get_close_matches(Path(path).name.casefold(), names.values(), 1, 0.7)
        found = [
            Path(e) for e, name in names.items() if name in near and not self.is_off_limits(Path(e))
        ]
        hint = f"The nearest is {printable(self.name(found[0]))}." if found else "List the files."
        if path.strip("./") == self.root.name:
            hint = "That is the workspace itself, whose path is a dot."
        return ToolError(f"There is no {kind} {path}. {hint}")

    def is_off_limits(self, real: Path) -> bool:
        # Folded, because most disks on macOS and Windows ignore letter case.
        folded = Path(str(real).casefold())
        return any(folded.is_relative_to(str(path).casefold()) for path in self.off_limits)

    def name(self, real: Path) -> str:
        return real.relative_to(self.root).as_posix()

    @contextmanager
    def open(self, real: Path) -> Iterator[BufferedReader]:
        """Open a resolved file. A link that has come in its way since is not followed."""
        try:
            with place_of(str(self.root), self.name(real)) as place, place.open() as file:
                yield file
        except OSError as error:
            name = printable(self.name(real))
            if real.exists() and not real.is_file():
                raise ConfigError(f"{name} is not a file.") from error
            raise ConfigError(f"{name} cannot be read: {error.strerror}.") from error

    def read(self, real: Path, limit: int) -> bytes:
        with self.open(real) as file:
            if (
                os.fstat(file.fileno()).st_size <= limit
                and len(data := file.read(limit + 1)) <= limit
            ):
                return data
        raise ConfigError(
            f"{printable(real.name)} is larger than the limit of {size_label(limit)}."
        )

    def is_secret(self, real: Path, asked_for: str = "") -> bool:
        """Whether a file probably holds secrets: by any of its names, or by how it starts."""
        if not real.is_file():
            return False
        name = self.name(real)
        if any(map(kinds.has_secret_name, (real.as_posix(), asked_for))) or self.was_secret(name):
            return True
        if real.stat().st_ino in self._secret_inodes:
            return True
        if any(map(real.is_relative_to, self._linked(real))) or self.starts_like_secret(real):
            return True
        digests = self._snapshot.secret_contents
        with suppress(ConfigError):
            is_known = digests and sha256(self.read(real, LARGEST_SECRET)).hexdigest() in digests
            return bool(is_known) and not kinds.is_sample(name)
        return False

    def unnamed_secrets(self, folder: str) -> list[str]:
        """The known secrets in a folder whose names do not say what they are."""
        known = [*self.moved_secrets, *self._snapshot.secrets, *map(self.name, self._surveyed[1])]
        inside = (each for each in known if f"{each}/".startswith(f"{folder}/"))
        return [each for each in inside if not kinds.has_secret_name(each[len(folder) :])]

    def starts_like_secret(self, real: Path) -> bool:
        with suppress(ConfigError), self.open(real) as file:
            return kinds.has_secret_start(real.name, file.read(kinds.SNIFFED_BYTES))
        return False

    def was_secret(self, name: str) -> bool:
        return any(each in self.moved_secrets for each in (name, *parents_of(name)))

    def _linked(self, real: Path) -> Iterator[Path]:
        """Where the links with a secret's name lead, of those beside the file or above it."""
        yield from self._surveyed[1]
        for folder in () if self._surveyed[2] else real.parents:
            if folder.is_relative_to(self.root):
                for name in (".env", ".aws", ".ssh"):
                    yield from [_real(folder / name)] * (folder / name).is_symlink()

    @cached_property
    def _secret_inodes(self) -> set[int]:
        """Those of the files with a secret's name, and of the secrets in undo's last scan."""
        paths = (self.root / each for each in self._snapshot.secrets)
        return self._surveyed[0] | {each.stat().st_ino for each in paths if each.is_file()}

    @cached_property
    def _snapshot(self) -> Snapshot:
        if isinstance(self.context, FolderContext) and self.context.access:
            with suppress(ToolError):
                return self.context.access.trackers.at(self.root).last() or Snapshot()
        return Snapshot()

    @cached_property
    def _surveyed(self) -> tuple[set[int], list[Path], bool]:
        """The secrets' inodes and links' targets near the top, and whether that was all of it."""
        inodes, targets = set[int](), list[Path]()
        entries = list(islice(_entries(self.root), MOST_SURVEYED))
        for entry in (each for each in entries if kinds.has_secret_name(each.name)):
            if entry.is_symlink():
                targets += [real for real in [_real(Path(entry.path))] if self.root in real.parents]
            elif entry.is_file():
                inodes.add(entry.inode())
        return inodes, targets, len(entries) < MOST_SURVEYED


def _entries(root: Path) -> Iterator[os.DirEntry[str]]:
    queue = [str(root)]
    for folder in queue:
        with suppress(OSError), os.scandir(folder) as entries:
            for entry in entries:
                yield entry
                is_skipped = entry.name in (".git", kinds.REBUILT_FOLDER)
                queue += [entry.path] * (entry.is_dir(follow_symlinks=False) and not is_skipped)


def _unescaped(name: str) -> str:
    """The opposite of `printable`."""

    def character(escape: re.Match[str]) -> str:
        code = int(escape[1], 16)
        return escape[0] if code in (0, 0x2F, 0x2E) else chr(code + 0xDC00 * (code > 0x7F))

    return _ESCAPE.sub(character, name)


def _real(path: Path) -> Path:
    return Path(os.path.realpath(path))
