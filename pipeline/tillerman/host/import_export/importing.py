"""Reading an export, one conversation at a time."""

import codecs
import json
import re
import zipfile
import zlib
from collections.abc import Callable, Generator, Iterator
from contextlib import closing
from dataclasses import dataclass, field
from decimal import Decimal
from itertools import islice
from pathlib import Path, PurePosixPath
from typing import IO, Any

from tillerman.core.codec import well_formed
from tillerman.core.errors import ConfigError
from tillerman.core.messages import Image
from tillerman.documents.images import fitted
from tillerman.documents.loading import MAX_FILE_BYTES
from tillerman.host.import_export import chatgpt, claude, native
from tillerman.host.import_export.reading import text_of
from tillerman.store.app_store import AppStore
from tillerman.store.chat_data import ChatData, MergeResult
from tillerman.system.cancellation import uninterrupted
from tillerman.system.files import size_label
from tillerman.system.threads import in_thread

MAX_CONVERSATION_BYTES = 300_000_000
MAX_DEPTH = 200
_NESTING = {"start_map": 1, "start_array": 1, "end_map": -1, "end_array": -1}
_BATCH_RECORDS = 200
_SHARD = re.compile(r"conversations([-_]\d+)?\.json", re.IGNORECASE)
_MEDIA_ID = re.compile(r"file[-_][A-Za-z0-9]+")
_MALFORMED_ERRORS = (AttributeError, LookupError, TypeError, ValueError, RecursionError)


@dataclass(slots=True)
class Report:
    """The progress and the result of an import."""

    added: int = 0
    extended: int = 0
    unchanged: int = 0
    broken: list[str] = field(default_factory=list)
    """The problems found. Each names a conversation or a file, and says what is wrong with it."""
    share: float = 0.0
    """The fraction of the file that has been read."""

    def count(self, results: list[MergeResult]) -> None:
        for result in results:
            setattr(self, result, getattr(self, result) + 1)

    def __str__(self) -> str:
        counts = f"{self.added} added, {self.extended} extended, {self.unchanged} already here"
        return "\n".join([f"{counts}, {len(self.broken)} broken.", *self.broken[:50]])


async def import_file(
    store: AppStore,
    path: Path,
    app: str,
    user: str,
    progress: Callable[[Report], object] = lambda _: None,
) -> Report:
    """Import the conversations of a ChatGPT, Claude or Tillerman export.

    If it is cancelled, what has arrived stays, and a second import adds the rest.
    """
    report = Report()
    with closing(_chats(path, report)) as chats:
        while batch := await uninterrupted(in_thread(_next_batch, chats)):
            report.count(await uninterrupted(store.merge_chats(app, user, batch)))
            progress(report)
    if report.broken and not report.added + report.extended + report.unchanged:
        raise ConfigError(
            f"Nothing could be imported from {path.name}. {' '.join(report.broken[:5])}"
        )
    return report


def _next_batch(chats: Iterator[ChatData]) -> list[ChatData]:
    batch: list[ChatData] = []
    size = 0
    while size < _BATCH_RECORDS:
        chat = next(chats, None)
        if not chat:
            break
        batch.append(chat)
        size += len(chat.records) + 1
    return batch


def _chats(path: Path, report: Report) -> Generator[ChatData]:
    try:
        with path.open("rb") as file:
            if file.peek(2)[:2] == b"PK":
                with zipfile.ZipFile(file) as archive:
                    yield from _from_archive(archive, report)
            else:
                source = _Source(file, report, path.stat().st_size)
                yield from _from_json(source, path.name, report, lambda _: None)
    except (OSError, zipfile.BadZipFile, RuntimeError) as error:
        raise ConfigError(
            f"{path} cannot be read: {getattr(error, 'strerror', None) or error}."
        ) from error


def _from_archive(archive: zipfile.ZipFile, report: Report) -> Iterator[ChatData]:
    entries = sorted(archive.infolist(), key=lambda entry: entry.filename)
    names = [(PurePosixPath(entry.filename).name, entry) for entry in entries]
    shards = [entry for name, entry in names if _SHARD.fullmatch(name)]
    pictures = {}
    for name, entry in names:
        if match := _MEDIA_ID.match(name):
            pictures[match[0]] = entry
    if not shards:
        raise ConfigError("This archive has no conversations.json, so it is no export of chats.")

    def media(id: str) -> Image | None:
        if id not in pictures or pictures[id].file_size > MAX_FILE_BYTES:
            return None
        try:
            return fitted(Image("", archive.read(pictures[id])))
        except (zipfile.BadZipFile, zlib.error, ConfigError):
            return None

    for shard in shards:
        with archive.open(shard) as file:
            source = _Source(file, report, sum(entry.file_size for entry in shards))
            yield from _from_json(source, shard.filename, report, media)


class _Source:
    """A JSON file as UTF-8, counted as it is read."""

    def __init__(self, file: IO[bytes], report: Report, size: int) -> None:
        self._file = file
        self._report = report
        self._size = max(size, 1)
        self._encoding = json.detect_encoding(file.read(4))
        self.rewind()

    def rewind(self) -> None:
        self._report.share -= self._file.tell() / self._size
        self._file.seek(0)
        self.unused = 0
        self._decoder = codecs.getincrementaldecoder(self._encoding)()

    def read(self, size: int) -> bytes:
        data = self._file.read(size)
        self._report.share += len(data) / self._size
        self.unused += len(data)
        if self.unused > MAX_CONVERSATION_BYTES:
            raise ValueError(f"a conversation is larger than {size_label(MAX_CONVERSATION_BYTES)}")
        return self._decoder.decode(data).encode()


def _from_json(
    source: _Source, name: str, report: Report, media: chatgpt.Media
) -> Iterator[ChatData]:
    import ijson

    count = 0
    try:
        # A list of conversations, an object with such a list, or one conversation.
        prefixes = ["item"] if _is_list(source) else ["conversations.item", ""]
        for prefix in prefixes:
            for count, conversation in enumerate(_items(source, prefix), 1):
                if chat := _convert(conversation, count, report, media):
                    yield chat
            if count:
                break
    except (ijson.JSONError, ValueError, zipfile.BadZipFile, zlib.error, EOFError) as error:
        cause = str(error).partition("\n")[0].rstrip(".")
        report.broken.append(
            f"{name} is damaged or not JSON, after {count} conversations: {cause}."
        )


def _items(source: _Source, prefix: str) -> Iterator[Any]:
    import ijson

    def parsed(events: Iterator[tuple[str, Any]]) -> Iterator[Any]:
        source.rewind()
        for item in ijson.items(ijson.parse(_checked(events)), prefix):
            source.unused = 0
            yield item

    given = 0
    try:
        for item in parsed(ijson.basic_parse(source)):
            given += 1
            yield item
    except UnicodeDecodeError:  # Half an emoji is valid JSON, which only the slow parser reads.
        events = ijson.get_backend("python").basic_parse(source)
        mended = ((kind, well_formed(v) if isinstance(v, str) else v) for kind, v in events)
        yield from islice(parsed(mended), given, None)


def _checked(events: Iterator[tuple[str, Any]]) -> Iterator[tuple[str, Any]]:
    """Pass on parser events, limiting their depth and converting decimals to floats.

    The parser's memory grows with the square of the depth, and its `use_float` overflows.
    """
    depth = 0
    for kind, value in events:
        depth = depth + _NESTING.get(kind, 0)
        if depth > MAX_DEPTH:
            raise ValueError(f"it is nested more than {MAX_DEPTH} levels deep")
        if isinstance(value, Decimal):
            value = float(value)
        yield kind, value


def _is_list(source: _Source) -> bool:
    return source.read(4096).lstrip().startswith(b"[")


def _convert(
    conversation: Any, number: int, report: Report, media: chatgpt.Media
) -> ChatData | None:
    fields = conversation if isinstance(conversation, dict) else {}
    if fields.get("conversations") == []:
        return None
    try:
        if "tillerman" in fields:
            return native.read(fields)
        if "mapping" in fields:
            return chatgpt.read(fields, media)
        if "chat_messages" in fields:
            return claude.read(fields)
        raise ValueError("it is not a conversation from ChatGPT, Claude or Tillerman")
    except _MALFORMED_ERRORS as error:
        title = text_of(fields.get("title") or fields.get("name"))[:80] or f"Conversation {number}"
        why = str(error) if type(error) is ValueError else "its content is malformed"
        report.broken.append(f"{title}: {why}.")
        return None
