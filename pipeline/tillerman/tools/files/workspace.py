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

from tillerman.core.errors import ConfigError, ToolError
from tillerman.documents.readers import iwork
from tillerman.system import disk
from tillerman.system.cancellation import CancellationToken
from tillerman.system.files import size_label
from tillerman.system.finder import why_unreadable
from tillerman.system.open_files import holder_of
from tillerman.tools.access import FolderContext
from tillerman.tools.files.survey import Survey, entries_below, entries_in
from tillerman.tools.tool import ToolContext
from tillerman.undo import kinds
from tillerman.undo.paths import folded, parents_of, place_of, printable
from tillerman.undo.secrets import RULES, Verdict, judge
from tillerman.undo.snapshot import Snapshot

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

    @property
    def token(self) -> CancellationToken:
        return self.context.token if self.context else CancellationToken()

    def resolve(self, path: str) -> Path:
        """Return the real path, with every link followed. Its last part need not exist."""
        real = _real(self.locate(path))
        if not real.is_relative_to(self.root):
            raise ToolError(f"{path} is outside the workspace.")
        if self.is_off_limits(real):
            raise ToolError(f"{path} is the app's own data.")
        if disk.is_too_long(real):
            raise ToolError(f"{path} cannot be used: {disk.TOO_LONG}. Shorten a name in it.")
        if any(part.is_symlink() for part in (real, *real.parents)):
            raise ToolError(f"{path} is a link that leads in a circle.")
        return real

    def resolve_link(self, path: str) -> Path:
        """Like `resolve`, but a link in the last place stands for itself."""
        whole = self.locate(path)
        if whole.is_symlink():
            parent = _real(whole.parent)
            if parent.is_relative_to(self.root):
                return self.resolve(str(parent)) / whole.name
        return self.resolve(path)

    def locate(self, path: str) -> Path:
        """The path as the disk spells it, which a listing or a model may have spelled otherwise."""
        if "\0" in path:
            raise ToolError("A path cannot hold a null character.")
        if problem := disk.name_problem(path):
            raise ToolError(f"{path} cannot be used: {problem}. Choose another name.")
        if disk.is_on_another_share(path, self.root):
            raise ToolError(f"{path} is outside the workspace.")
        if path.startswith("~/"):
            path = os.path.expanduser(path)
        if path.isascii() and "\\x" not in path:
            return self.root / path
        found = self.root
        for part in Path(path).parts:
            spellings = (part, _unescaped(part), *(unicodedata.normalize(f, part) for f in _FORMS))
            found /= next((each for each in spellings if os.path.lexists(found / each)), part)
        return found

    def respelled(self, path: str, to: str) -> tuple[Path, Path] | None:
        """A file's real path and its new one, if this disk takes `to` for a spelling of `path`."""
        source = self.resolve(path)
        target = self.resolve(to)
        name = Path(to).name
        if source == self.root or folded(source.name) != folded(name):
            return None
        if not (source.exists() and target.exists() and source.parent.samefile(target.parent)):
            return None
        alike = [each for each in os.listdir(source.parent) if folded(each) == folded(name)]
        if len(alike) != 1 or alike == [name]:
            return None
        return source.with_name(alike[0]), source.with_name(name)

    def missing(self, path: str, kind: str = "file") -> ToolError:
        """The error for a path that is not there, with the nearest one that is."""
        surveyed = islice(entries_below(self.root), MOST_SURVEYED)
        names = {entry.path: entry.name.casefold() for entry in surveyed}
        near = get_close_matches(Path(path).name.casefold(), names.values(), 1, 0.7)
        similar = [Path(each) for each, name in names.items() if name in near]
        found = [each for each in similar if not self.is_off_limits(each)]
        if path.strip("./") == self.root.name:
            hint = "That is the workspace itself, whose path is a dot."
        elif found:
            hint = f"The nearest is {printable(self.name(found[0]))}."
        else:
            hint = "List the files."
        return ToolError(f"There is no {kind} {path}. {hint}")

    def is_off_limits(self, real: Path) -> bool:
        # Folded, because most disks on macOS and Windows take several spellings of a name.
        plain = Path(folded(str(real)))
        return any(plain.is_relative_to(folded(str(path))) for path in self.off_limits)

    def name(self, real: Path) -> str:
        return real.relative_to(self.root).as_posix()

    @contextmanager
    def open(self, real: Path) -> Iterator[BufferedReader]:
        """Open a resolved file. A link that has come in its way since is not followed."""
        if disk.is_too_long(real):  # It could be opened, but not judged for secrets.
            raise ConfigError(f"{printable(self.name(real))} cannot be read: {disk.TOO_LONG}.")
        try:
            with place_of(str(self.root), self.name(real)) as place, place.open() as file:
                yield file
        except OSError as error:
            name = printable(self.name(real))
            if real.is_dir() and iwork.refusal(name):
                raise ConfigError(f"{name} {iwork.refusal(name)}.") from error
            if real.exists() and not real.is_file():
                raise ConfigError(f"{name} is not a file.") from error
            holder = holder_of(str(real))
            if holder and holder.is_locked:
                raise ConfigError(
                    f"{name} is open in {holder.program}, and cannot be read until it is closed."
                ) from error
            raise ConfigError(f"{name} cannot be read: {why_unreadable(error)}.") from error

    def read(self, real: Path, limit: int) -> bytes:
        with self.open(real) as file:
            if os.fstat(file.fileno()).st_size <= limit:
                data = file.read(limit + 1)
                if len(data) <= limit:  # It may have grown meanwhile.
                    return data
        raise ConfigError(
            f"{printable(real.name)} is larger than the limit of {size_label(limit)}."
        )

    def is_secret(self, real: Path, asked_for: str = "") -> bool:
        """True if a file probably holds secrets: by any of its names, its content, or as a copy."""
        if not real.is_file():
            return False
        if any(map(kinds.has_secret_name, (real.as_posix(), asked_for))):
            return True
        may_hold_key = kinds.has_key_name(asked_for) or kinds.is_git_config(asked_for)
        if may_hold_key and not self.locate(asked_for).exists():
            return True  # It is in an archive, where its content cannot be judged.
        verdict = self._judge(real)
        if verdict is not Verdict.OPEN:
            return verdict is Verdict.SECRET
        if kinds.has_key_name(asked_for) or self.was_secret(self.name(real)):
            return True
        if real.stat().st_ino in self._scanned_inodes:
            return True
        surveys = self._surveys_for(real)
        if any(each.has_other_name_for(real) for each in surveys):
            return True
        return self._is_copy(real, surveys)

    def unnamed_secrets(self, folder: str) -> list[str]:
        """The known secrets in a folder whose names do not say what they are."""
        linked = map(self.name, self._survey.targets)
        known = [*self.moved_secrets, *self._snapshot.secrets, *linked]
        inside = (each for each in known if f"{each}/".startswith(f"{folder}/"))
        return [each for each in inside if not kinds.has_secret_name(each[len(folder) :])]

    def was_secret(self, name: str) -> bool:
        return any(each in self.moved_secrets for each in (name, *parents_of(name)))

    def _judge(self, real: Path) -> Verdict:
        with suppress(ConfigError), self.open(real) as file:
            return judge(self.name(real), file)
        if kinds.has_key_name(real.name):
            return Verdict.SECRET
        return Verdict.OPEN

    def _is_copy(self, real: Path, surveys: Sequence[Survey]) -> bool:
        """True if the file has the very content of a secret that a scan or a survey has found."""
        if kinds.is_sample(self.name(real)):
            return False
        size = real.stat().st_size
        originals = [path for each in surveys for path in each.by_size.get(size, ())]
        digests = self._scanned_digests
        if not (originals or digests):
            return False
        with suppress(ConfigError):
            data = self.read(real, LARGEST_SECRET)
            return sha256(data).hexdigest() in digests or data in map(self._content, originals)
        return False

    def _content(self, real: Path) -> bytes | None:
        if disk.is_in_cloud(real):
            return None
        with suppress(ConfigError):
            return self.read(real, LARGEST_SECRET)
        return None

    def _surveys_for(self, real: Path) -> list[Survey]:
        """Return the folder's survey and, if that is partial, one of each folder above the file."""
        surveys = [self._survey]
        if not self._survey.is_whole:
            for folder in real.parents:
                if folder.is_relative_to(self.root):
                    if folder not in self._nearby:
                        self._nearby[folder] = Survey.of(self.root, entries_in(str(folder)))
                    surveys.append(self._nearby[folder])
        return surveys

    @cached_property
    def _nearby(self) -> dict[Path, Survey]:
        return {}

    @cached_property
    def _survey(self) -> Survey:
        entries = list(islice(entries_below(self.root), MOST_SURVEYED))
        return Survey.of(self.root, entries, is_whole=len(entries) < MOST_SURVEYED)

    @cached_property
    def _scanned_inodes(self) -> set[int]:
        """The inodes of the secrets in undo's last scan."""
        paths = (self.root / each for each in self._snapshot.secrets)
        return {each.stat().st_ino for each in paths if each.is_file()}

    @cached_property
    def _scanned_digests(self) -> set[str]:
        return set(self._snapshot.secret_contents) - {RULES}

    @cached_property
    def _snapshot(self) -> Snapshot:
        if isinstance(self.context, FolderContext) and self.context.access:
            with suppress(ToolError):
                return self.context.access.trackers.at(self.root).last() or Snapshot()
        return Snapshot()


def _unescaped(name: str) -> str:
    """The opposite of `printable`."""

    def character(escape: re.Match[str]) -> str:
        code = int(escape[1], 16)
        if code in (0, ord("/"), ord(".")):
            return escape[0]
        if code > 0x7F:
            return chr(0xDC00 + code)  # How Python holds a byte of a name that is not UTF-8.
        return chr(code)

    return _ESCAPE.sub(character, name)


def _real(path: Path) -> Path:
    return Path(os.path.realpath(path))
