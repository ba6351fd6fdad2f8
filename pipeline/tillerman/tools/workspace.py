"""The one guard that keeps file tools inside the conversation's folder."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fnmatch import fnmatch
from pathlib import Path
from typing import Any

from tillerman.errors import ToolError
from tillerman.tools.tool import ToolContext

_SECRETS = (
    ".env",
    ".env.*",
    "*.env",
    "id_rsa",
    "id_dsa",
    "id_ecdsa*",
    "id_ed25519*",
    "*.pem",
    "*.key",
)
_MORE_SECRETS = ("*.p12", "*.pfx", "*.kdbx", ".netrc", ".npmrc", ".pypirc", ".git-credentials")
_SECRET_FOLDERS = {".ssh", ".gnupg", ".aws"}
_NON_SECRET_SUFFIXES = (".example", ".sample", ".template", ".pub")


@dataclass(frozen=True, slots=True)
class Workspace:
    """A conversation's folder, which resolves paths and refuses those that lead outside it."""

    root: Path
    off_limits: Sequence[Path] = ()

    @classmethod
    def of(cls, context: ToolContext) -> "Workspace":
        if context.workspace is None or not context.workspace.is_dir():
            raise ToolError("The conversation has no workspace folder, or it no longer exists.")
        return cls(_real(context.workspace), [_real(path) for path in context.off_limits])

    def resolve(self, path: str) -> Path:
        """Return the real path, with every link followed. Its last part need not exist."""
        if "\0" in path:
            raise ToolError("A path cannot hold a null character.")
        real = _real(self.root / (os.path.expanduser(path) if path.startswith("~/") else path))
        if not real.is_relative_to(self.root):
            raise ToolError(f"{path} is outside the workspace.")
        if self.is_off_limits(real):
            raise ToolError(f"{path} is the app's own data.")
        if any(part.is_symlink() for part in (real, *real.parents)):
            raise ToolError(f"{path} is a link that leads in a circle.")
        return real

    def is_off_limits(self, real: Path) -> bool:
        # Folded, because most disks on macOS and Windows ignore letter case.
        folded = Path(str(real).casefold())
        return any(folded.is_relative_to(str(path).casefold()) for path in self.off_limits)

    def name(self, real: Path) -> str:
        return real.relative_to(self.root).as_posix()

    def walk(
        self, start: Path, context: ToolContext, depth: int = 100
    ) -> Iterator[os.DirEntry[str]]:
        """Yield entries folder by folder, without what git ignores.

        Links are listed and never followed.
        """
        above = [folder for folder in reversed(start.parents) if folder.is_relative_to(self.root)]
        queue = [(start, [rule for folder in above for rule in _ignore_rules(folder)], 1)]
        for folder, rules, level in queue:
            context.token.check()
            rules = rules + _ignore_rules(folder)
            try:
                with os.scandir(folder) as scan:
                    entries = sorted(scan, key=lambda entry: entry.name)
            except OSError:
                if folder == start:
                    raise
                continue
            for entry in entries:
                path, is_folder = Path(entry.path), entry.is_dir(follow_symlinks=False)
                if entry.name == ".git" or _is_ignored(path, is_folder, rules):
                    continue
                if not self.is_off_limits(path):
                    yield entry
                    if is_folder and level < depth:
                        queue.append((path, rules, level + 1))


def is_secret(path: Path) -> bool:
    name = path.name.lower()
    if name.endswith(_NON_SECRET_SUFFIXES) or not path.is_file():
        return False
    if _SECRET_FOLDERS & set(path.parts) or any(fnmatch(name, p) for p in _SECRETS + _MORE_SECRETS):
        return True
    with path.open("rb") as file:
        return b"PRIVATE KEY-----" in file.read(400)


def _real(path: Path) -> Path:
    return Path(os.path.realpath(path))


def _ignore_rules(folder: Path) -> list[tuple[Path, Any]]:
    from pathspec import GitIgnoreSpec

    file = folder / ".gitignore"
    try:
        if file.is_file() and not file.is_symlink():
            lines = file.read_text("utf-8-sig", "replace").splitlines()
            return [(folder, GitIgnoreSpec.from_lines(lines))]
    except (OSError, ValueError):
        pass
    return []


def _is_ignored(path: Path, is_folder: bool, rules: list[tuple[Path, Any]]) -> bool:
    for folder, spec in reversed(rules):
        verdict = spec.check_file(path.relative_to(folder).as_posix() + "/" * is_folder).include
        if verdict is not None:
            return bool(verdict)
    return False
