"""The contents that undo needs: compressed, and stored once under their SHA-256. It all blocks.

A large file is a list of pieces that are cut by content, so that an edit adds only one or two.
"""

import hashlib
import os
import secrets
import shutil
import zlib
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from io import BufferedIOBase, BytesIO
from pathlib import Path

from tillerman.system import platforms
from tillerman.system.files import write_atomically

SMALLEST_PIECE = 1 << 16
LARGEST_PIECE = 1 << 18
RESERVED_BYTES = 300_000_000
RESERVED_SHARE = 0.1
"""The smaller of these two stays free, for the database and for other programs."""
_LIST = ".list"
_TALLY = "size"
_PLAIN = b"="
_PACKED = b"z"


class MissingCopyError(OSError):
    """A content is not in the store, or is damaged."""


class Copies:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._contents = os.path.join(folder, "contents")

    @classmethod
    def beside(cls, database: Path) -> "Copies":
        return cls(database.with_name(f"{database.name}.copies"))

    def make_folder(self) -> None:
        self.folder.mkdir(mode=0o700, exist_ok=True)

    @contextmanager
    def batch(self) -> Iterator["Batch"]:
        """Add contents. They are on the disk when the block is left, even by Stop.

        After an error of the disk they are removed instead, since they may be what has filled it.
        """
        batch = Batch(self)
        try:
            yield batch
        finally:
            try:
                batch.finish()
            finally:
                batch.discard()

    def free_space(self) -> int:
        """The bytes that copies may still take on their disk, which they must never fill."""
        usage = shutil.disk_usage(self.folder.parent)
        return usage.free - min(RESERVED_BYTES, round(usage.total * RESERVED_SHARE))

    def has(self, digest: str) -> bool:
        path = self.path_of(digest)
        return os.path.exists(path) or os.path.exists(path + _LIST)

    def read(self, digest: str) -> Iterator[bytes]:
        """Yield a content in pieces, each checked against its digest."""
        try:
            for piece in self._pieces(digest):
                with open(self.path_of(piece), "rb") as file:
                    is_packed = file.read(1) == _PACKED
                    data = file.read()
                if is_packed:
                    data = zlib.decompress(data)
                if hashlib.sha256(data).hexdigest() != piece:
                    raise MissingCopyError
                yield data
        except (FileNotFoundError, zlib.error) as error:
            raise MissingCopyError from error

    def size(self) -> int:
        """The bytes in the store, from a tally that each batch adds a line to."""
        with suppress(FileNotFoundError):
            return sum(map(int, filter(str.isdigit, (self.folder / _TALLY).read_text().split())))
        return 0

    def sizes(self, groups: Iterable[Iterable[str]]) -> Iterator[int]:
        """For each group of contents, the bytes that it takes beyond the groups before it."""
        left = {os.path.basename(path): size for path, size in self._files()}
        for group in groups:
            yield sum(left.pop(name, 0) for name in self._names(group))

    def sweep(self, wanted: Collection[str]) -> None:
        """Remove all other contents. Nobody may be adding any meanwhile."""
        names = self._names(wanted)
        files = dict(self._files())
        unwanted = [path for path in files if os.path.basename(path) not in names]
        for path in sorted(unwanted, key=lambda path: not path.endswith(_LIST)):
            os.unlink(path)
            del files[path]
        write_atomically(self.folder / _TALLY, b"%d\n" % sum(files.values()))
        shutil.rmtree(self.folder / "incoming", ignore_errors=True)

    def path_of(self, digest: str) -> str:
        if not digest.isalnum():
            raise MissingCopyError
        return os.path.join(self._contents, digest[:2], digest)

    def _pieces(self, digest: str) -> list[str]:
        with suppress(FileNotFoundError), open(self.path_of(digest) + _LIST) as file:
            return file.read().split()
        return [digest]

    def _names(self, digests: Iterable[str]) -> set[str]:
        """The names of the files that these contents may be stored in."""
        names = set()
        for digest in digests:
            names.add(digest + _LIST)
            names.update(self._pieces(digest))
        return names

    def _files(self) -> Iterator[tuple[str, int]]:
        for folder, _, names in os.walk(self._contents):
            for name in names:
                path = os.path.join(folder, name)
                with suppress(FileNotFoundError):
                    yield path, os.stat(path).st_size


class Batch:
    """Contents on their way in. Each gets its name only once it is safely on the disk."""

    def __init__(self, copies: Copies) -> None:
        self._copies = copies
        self._incoming = copies.folder / "incoming"
        self._written: dict[str, str] = {}
        self._size = 0

    def add_bytes(self, data: bytes) -> str:
        return self.add(BytesIO(data))

    def add(self, file: BufferedIOBase, check: Callable[[], object] = lambda: None) -> str:
        """Store what the file holds, and return its digest. `check` may raise between pieces."""
        whole = hashlib.sha256()
        pieces = list[str]()
        for piece in _cut(file):
            check()
            whole.update(piece)
            # The first piece is all that `whole` has seen, so it need not be hashed twice.
            hashed = hashlib.sha256(piece) if pieces else whole
            digest = hashed.hexdigest()
            pieces.append(digest)
            path = self._copies.path_of(digest)
            if self._lacks(path):
                self._write(path, _packed(piece))
        if len(pieces) > 1:
            path = self._copies.path_of(whole.hexdigest()) + _LIST
            if self._lacks(path):
                self._write(path, "\n".join(pieces).encode())
        return whole.hexdigest()

    def finish(self) -> None:
        """Flush the new contents to the disk, and then give them their names."""
        written = self._written
        if not written:
            return
        platforms.flush_to_disk(list(written.values()))
        folders = set(map(os.path.dirname, written))
        for folder in folders:
            os.makedirs(folder, exist_ok=True)
        with (self._copies.folder / _TALLY).open("a") as tally:
            tally.write(f"{self._size}\n")
        for path, temporary in written.items():
            os.replace(temporary, path)
        platforms.flush_to_disk([*folders, *set(map(os.path.dirname, folders))])
        written.clear()

    def discard(self) -> None:
        """Remove the contents that have not got their names."""
        for temporary in self._written.values():
            with suppress(FileNotFoundError):
                os.unlink(temporary)
        self._written.clear()

    def _lacks(self, path: str) -> bool:
        return path not in self._written and not os.path.exists(path)

    def _write(self, path: str, data: bytes) -> None:
        if not self._written:
            self._copies.make_folder()
            self._incoming.mkdir(exist_ok=True)
        temporary = os.path.join(self._incoming, secrets.token_hex(8))
        self._written[path] = temporary
        try:
            with open(temporary, "xb") as file:
                file.write(data)
        except BaseException:
            self.discard()
            raise
        self._size += len(data)


def _packed(piece: bytes) -> bytes:
    sample = piece[len(piece) // 2 :][:4096]
    if len(piece) > 20_000 and len(zlib.compress(sample, 1)) > 0.95 * len(sample):
        return _PLAIN + piece
    return _PACKED + zlib.compress(piece, 1)


def _cut(file: BufferedIOBase) -> Iterator[bytes]:
    """Yield a file's pieces: at least one. Each ends where a hash of eight bytes is highest."""
    data = file.read(2 * LARGEST_PIECE)
    while len(data) == 2 * LARGEST_PIECE:
        import numpy

        count = LARGEST_PIECE - SMALLEST_PIECE
        words = numpy.ndarray(count, "<u8", data, SMALLEST_PIECE, (1,))
        end = SMALLEST_PIECE + int((words * numpy.uint64(0x9E3779B97F4A7C15)).argmax())
        yield data[:end]
        data = data[end:] + file.read(end)
    yield data
