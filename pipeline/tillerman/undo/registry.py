"""The folders that chats have worked in, and their locks across processes. It blocks."""

import hashlib
import json
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import astuple, dataclass
from pathlib import Path

from tillerman.core.records import Scope
from tillerman.system.locks import FileLock, is_locked
from tillerman.undo.copies import Copies


@dataclass(frozen=True, slots=True)
class FolderFiles:
    """Where the app keeps what it knows of one folder."""

    path: Path

    @property
    def snapshot(self) -> Path:
        return self.path / "snapshot"

    @property
    def undo(self) -> Path:
        """The file that names an undo or redo for as long as it is under way."""
        return self.path / "undo"

    def root(self) -> str:
        with suppress(FileNotFoundError):
            return os.fsdecode((self.path / "root").read_bytes())
        return ""

    def markers(self) -> list[Path]:
        return list(self.path.glob("*.watch"))

    def chats(self) -> list[Scope]:
        found = (file.read_text() for file in self.path.glob("*.chat"))
        return [Scope(*json.loads(text)) for text in found if text]

    def chat(self, scope: Scope) -> Path:
        return self.path / f"{_name(json.dumps(astuple(scope)))}.chat"

    def add_chat(self, scope: Scope) -> None:
        file = self.chat(scope)
        if not file.exists():
            file.write_text(json.dumps(astuple(scope)))

    def remove(self) -> None:
        shutil.rmtree(self.path, ignore_errors=True)


class Registry:
    def __init__(self, copies: Copies) -> None:
        self._copies = copies
        self._folder = copies.folder / "folders"

    def files_of(self, root: str) -> FolderFiles:
        return FolderFiles(self._folder / _name(root))

    def all(self) -> list[FolderFiles]:
        # The Finder leaves a file of its own in each folder that it has shown.
        return [FolderFiles(path) for path in self._folder.glob("*/")]

    def lock(self, root: str) -> FileLock | None:
        """Return the folder's lock, held. None if it, or a folder above or below it, is in use."""
        self._copies.make_folder()
        with self._gate() as is_open:
            if not is_open:
                return None
            own = self.files_of(root)
            wanted = Path(root.casefold())
            for other in self.all():
                path = Path(other.root().casefold())
                is_nested = path.is_relative_to(wanted) or wanted.is_relative_to(path)
                if other != own and is_nested and is_locked(other.path / "lock"):
                    return None
            if own.root() != root:
                own.path.mkdir(parents=True, exist_ok=True)
                (own.path / "root").write_bytes(os.fsencode(root))
            lock = FileLock(own.path / "lock")
            return lock if lock.take() else None

    @contextmanager
    def lock_all(self) -> Iterator[bool]:
        """Keep every folder from being used, if none is in use. Yields whether that is so."""
        with self._gate(patience=1) as is_open:
            yield is_open and not any(is_locked(each.path / "lock") for each in self.all())

    @contextmanager
    def _gate(self, patience: float = 0.05) -> Iterator[bool]:
        """Folders' locks are only taken, or looked at, while this one is held."""
        gate = FileLock(self._copies.folder / "lock")
        try:
            yield gate.take(patience)
        finally:
            gate.release()


def _name(text: str) -> str:
    return hashlib.sha256(os.fsencode(text)).hexdigest()[:32]
