"""Which files of a folder are indexed, and reading them into passages. It blocks."""

import hashlib
import os
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from tillerman.core.errors import ConfigError, TillermanError
from tillerman.core.messages import Document
from tillerman.documents import loading
from tillerman.documents.kept_scans import KeptScans
from tillerman.documents.readers.kinds import kind_of
from tillerman.store.index_file import IndexedFile, Passage
from tillerman.system import disk
from tillerman.system.cancellation import CancellationToken
from tillerman.system.open_files import holder_of
from tillerman.tools.files.hit_places import Places
from tillerman.tools.files.walking import is_skipped, walk
from tillerman.tools.files.workspace import LARGEST_SECRET, Workspace
from tillerman.tools.index.passages import passages_of, passages_on
from tillerman.undo import kinds
from tillerman.undo.paths import printable
from tillerman.undo.secrets import RULES

MOST_FILES = 50_000
MOST_CHARACTERS = 5_000_000
"""How much of one file is indexed."""
SETTLED_SECONDS = 2
"""A file that is newer than this could change again without its times showing it."""
_DELIMITED = (".csv", ".tsv")
_TEXTS = (".txt", ".md", *_DELIMITED)
_PICTURES = (".jpg", ".jpeg", ".png", ".heic", ".heif", ".gif", ".webp", ".tif", ".tiff", ".bmp")
_OFFICE = (".docx", ".docm", ".pptx", ".pptm", ".odp", ".xlsx", ".xlsm")
Reading = tuple[IndexedFile, Sequence[Passage] | None]


@dataclass(slots=True)
class IndexListing:
    versions: dict[str, str] = field(default_factory=dict)
    """Each file's version by its path. The files that are quick to read come first."""
    secrets: set[str] = field(default_factory=set)
    """The digests of the files that are secrets by their name."""
    unopened: dict[str, str] = field(default_factory=dict)


def list_folder(workspace: Workspace, token: CancellationToken) -> IndexListing:
    """List the files to index: no links, hidden files, Office locks, packages or secrets."""
    listing = IndexListing()
    found = dict[str, str]()
    for entry in walk(workspace, workspace.root, token, None, listing.unopened, is_skipped):
        with suppress(OSError, ConfigError):
            if not entry.is_file(follow_symlinks=False):
                continue
            path = entry.path[len(str(workspace.root)) :].lstrip(os.sep).replace(os.sep, "/")
            if kinds.has_secret_name(path):
                if not disk.is_in_cloud(entry.path):
                    listing.secrets.add(_digest(workspace.read(Path(entry.path), LARGEST_SECRET)))
            elif not entry.name.startswith((".", "~$")):
                found[printable(path)] = _version(path, os.stat(entry.path))
        if len(found) > MOST_FILES:
            raise ConfigError(
                f"{workspace.root.name} has more than {MOST_FILES:,} files, which is too many to "
                "index. Choose a folder inside it."
            )
    listing.secrets.discard(_digest(b""))
    listing.versions = {path: found[path] for path in sorted(found, key=_slowness)}
    return listing


class Reader:
    """Reads files for the index. `known` has the digests of the contents that need no reading."""

    def __init__(
        self,
        workspace: Workspace,
        known: set[str],
        secrets: set[str],
        token: CancellationToken,
        scans: KeptScans,
    ) -> None:
        self.secrets = secrets
        self._workspace = workspace
        self._known = known
        self._scans = scans
        self._token = token

    def read_some(self, paths: Iterator[str], seconds: float) -> list[Reading]:
        """Read until the time is up. Empty only if there are no more paths."""
        readings = []
        late = time.monotonic() + seconds
        for path in paths:
            self._token.check()
            readings.append(self._read(path))
            if time.monotonic() > late:
                break
        return readings

    def _read(self, path: str) -> Reading:
        file = IndexedFile(path, "", f"unread {path}")
        workspace = self._workspace
        try:
            real = workspace.resolve(path)
            status = real.stat()
            if time.time() - max(status.st_mtime, status.st_ctime) > SETTLED_SECONDS:
                file = replace(file, version=_version(path, status))
            file = replace(file, digest=f"{file.digest} {file.version}")
            if disk.is_placeholder(status):
                return replace(file, problem="is only in the cloud."), []
            data = workspace.read(real, loading.MAX_FILE_BYTES)
            if _digest(data) in self.secrets or workspace.is_secret(real, path):
                return self._as_secret(file, data)
            file = replace(file, digest=content_key(path, data))
            if file.digest in self._known:
                return file, None
            parsed = loading.parse_pages(data, real.name, self._token, as_text=True, cached=False)
        except (TillermanError, OSError) as error:
            problem = error.strerror if isinstance(error, OSError) else str(error)
            name = path.rpartition("/")[2]
            if holder_of(str(workspace.root / path)):
                file = replace(file, version="")  # So that it is read again.
            return replace(file, problem=printable(str(problem)).removeprefix(f"{name} ")), []
        content = parsed.content
        assert isinstance(content, Document)
        if kinds.holds_key(path, content.text):
            return self._as_secret(replace(file, digest=f"secret {path}"), data)
        self._scans.keep(data)
        text = loading.searchable_text(content)
        left_out = []
        if content.left_out:
            left_out.append(content.left_out)
        if len(text) > MOST_CHARACTERS:
            left_out.append(f"its text after {MOST_CHARACTERS:,} characters")
        is_pdf = kind_of(data[:8192], path) == "pdf"
        is_csv = path.lower().endswith(_DELIMITED)
        indexed = text[:MOST_CHARACTERS]
        if not is_pdf and (parsed.page_starts or parsed.line_pages):
            places = Places(indexed, parsed.page_starts, line_pages=parsed.line_pages)
            passages = list(passages_on(places.stretches()))
        else:
            passages = list(passages_of(indexed, is_pdf, is_csv))
        if content.text and not text:
            file = replace(file, problem=f"has no text. {content.left_out}".strip())
        self._known.add(file.digest)
        return replace(file, left_out="; ".join(left_out)), passages

    def _as_secret(self, file: IndexedFile, data: bytes) -> Reading:
        self.secrets.add(_digest(data))
        return replace(file, problem="may hold secrets."), []


def is_current(workspace: Workspace, file: IndexedFile) -> bool:
    """Whether the file still has the content that was indexed, and is no secret."""
    try:
        real = workspace.resolve(file.path)
        if disk.is_in_cloud(real):
            return False
        if file.version != _version(file.path, real.stat()):
            data = workspace.read(real, loading.MAX_FILE_BYTES)
            if content_key(file.path, data) != file.digest:
                return False
        return not workspace.is_secret(real, file.path)
    except (TillermanError, OSError):
        return False


def content_key(path: str, data: bytes) -> str:
    """The digest with the suffix, which can decide how the bytes are read."""
    suffix = os.path.splitext(path)[1].lower()
    return _digest(data) + suffix + _edition(path)


def _edition(path: str) -> str:
    """A mark for Office files, so that an index that has them without pages reads them again."""
    return " paged" if path.lower().endswith(_OFFICE) else ""


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def _version(path: str, status: os.stat_result) -> str:
    """A file's stamp. It includes `RULES`, so that new rules on secrets have it judged again."""
    stamp = f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns} {status.st_ino}"
    if disk.is_placeholder(status):  # On Windows nothing else shows that it has been fetched.
        stamp += " in the cloud"
    return f"{RULES} {stamp}{_edition(path)}"


def _slowness(path: str) -> int:
    if path.lower().endswith(_TEXTS):
        return 0
    if path.lower().endswith(_PICTURES):
        return 2
    return 1
