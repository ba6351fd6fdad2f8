"""Records in and out of their tables. Runs on the store's thread.

Committing and selecting are hot paths, with fixed SQL: the query builder costs more than a step.
"""

import hashlib
import json
import textwrap
import time
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any, TypeGuard

from tillerman.core import codec
from tillerman.core.messages import Document, Image, Message
from tillerman.core.records import (
    CallRecord,
    Checkpoint,
    FileChange,
    Leaf,
    Queued,
    Record,
    RunRecord,
    Scope,
    Span,
)
from tillerman.store import search, sessions, streamed, tables
from tillerman.store.database import Db
from tillerman.undo.paths import printable

TABLES: dict[type[Record], type[tables.RecordRow]] = {
    Message: tables.MessageRow,
    RunRecord: tables.RunRow,
    CallRecord: tables.CallRow,
    Queued: tables.QueuedRow,
    Checkpoint: tables.CheckpointRow,
    Span: tables.SpanRow,
    FileChange: tables.FileChangeRow,
}
_TABLE_NAMES = {kind: table._meta.table_name for kind, table in TABLES.items()}
_COPIED_COLUMNS = {
    kind: [name for name in table._meta.fields if name not in tables.RecordRow._meta.fields]
    for kind, table in TABLES.items()
}
_UPSERTS = {
    kind: f"INSERT INTO {_TABLE_NAMES[kind]} (session, id, {', '.join((*columns, 'data'))})"
    f" VALUES ({', '.join('?' * (len(columns) + 3))}) ON CONFLICT (session, id) DO UPDATE SET "
    + ", ".join(f"{column} = excluded.{column}" for column in (*columns, "data"))
    + " RETURNING pk"
    for kind, columns in _COPIED_COLUMNS.items()
}
_WITH_CONFIG = """json_set(data, '$.config', json(
    (SELECT c.data FROM run_configs c WHERE c.session = runs.session AND c.id = runs.id)))"""


def commit(db: Db, scope: Scope, records: Iterable[Record]) -> None:
    session = sessions.find_or_create(db, scope)
    execute = db.connection().execute

    def put_blob(data: bytes) -> str:
        digest = hashlib.sha256(data).hexdigest()
        execute("INSERT OR IGNORE INTO blobs VALUES (?, ?)", (digest, data))
        execute("INSERT OR IGNORE INTO blob_uses VALUES (?, ?)", (session, digest))
        return digest

    for record in records:
        if isinstance(record, Leaf):
            execute("UPDATE sessions SET leaf = ? WHERE pk = ?", (record.message, session))
            continue
        if isinstance(record, FileChange) and record.made is False:
            row = tables.FileChangeRow
            row.delete().where(row.session == session, row.id == record.id).execute(db)
            continue
        if isinstance(record, RunRecord):
            record = _without_config(db, session, record)
        if _is_streaming(record):
            has_row = streamed.extend(db, session, record)
            record = streamed.emptied(record)
            if has_row:  # The row's indexes and the session's row are pages that need no writing.
                data = codec.to_json(codec.encode(record, put_blob))
                query = "UPDATE messages SET data = ? WHERE session = ? AND id = ?"
                execute(query, (data, session, record.id))
                continue
        elif isinstance(record, Message) and record.role == "assistant":
            streamed.forget(db, session, record)
        shown: Record = record
        if isinstance(record, FileChange):
            shown = replace(record, path=printable(record.path))
        columns = [getattr(shown, name) for name in _COPIED_COLUMNS[type(record)]]
        data = codec.to_json(codec.encode(record, put_blob))
        [(pk,)] = execute(_UPSERTS[type(record)], (session, record.id, *columns, data))
        if isinstance(record, Message) and record.role in ("user", "assistant"):
            if record.ending != "streaming":
                search.index(db, pk, record)
            execute(
                "UPDATE sessions SET updated = ?, title = iif(title = '', ?, title) WHERE pk = ?",
                (time.time(), first_words(record), session),
            )
        elif isinstance(record, Message) and record.role == "tool":
            search.index(db, pk, record)


def _without_config(db: Db, session: int, run: RunRecord) -> RunRecord:
    """Store a run's configuration if it is new, and return the run without it.

    A run is written at every step, and its configuration, which may be large, only once.
    """
    execute = db.connection().execute
    key = (session, run.id)
    if not execute("SELECT 1 FROM run_configs WHERE session = ? AND id = ?", key).fetchone():
        query = "INSERT INTO run_configs (session, id, data) VALUES (?, ?, ?)"
        execute(query, (*key, codec.to_json(run.config)))
    return replace(run, config={})


def first_words(message: Message) -> str:
    """The title that a chat gets from its first message, until it is given a better one."""
    if message.role != "user":
        return ""
    names = (part.name for part in message.parts if isinstance(part, Document | Image))
    text = codec.well_formed(message.text.strip()[:200] or next(names, ""))
    title = textwrap.shorten(text.partition("\n")[0], 60, placeholder="…")
    if title == "…":  # Not every script has spaces to cut at.
        return f"{text[:40]}…"
    return title


def decoded(db: Db, session: int, rows: Iterable[Sequence[str]]) -> list[Any]:
    blobs: dict[str, bytes] = {}

    def get_blob(digest: str) -> bytes:
        if digest not in blobs:
            blob = tables.BlobRow
            use = tables.BlobUseRow
            query = blob.select(blob.data).join(use, on=use.sha256 == blob.sha256)
            blobs[digest] = query.where(use.session == session, use.sha256 == digest).scalar(db)
        return blobs[digest]

    records = [codec.decode(json.loads(row[0]), get_blob) for row in rows]
    for position, record in enumerate(records):
        if _is_streaming(record):
            records[position] = streamed.filled(db, session, record)
    return records


def _is_streaming(record: Record) -> TypeGuard[Message]:
    return isinstance(record, Message) and record.ending == "streaming"


def select(
    db: Db, session: int, kind: type[Record], where: str = "1", *values: object
) -> list[Any]:
    data = _WITH_CONFIG if kind is RunRecord else "data"
    query = f"SELECT {data} FROM {_TABLE_NAMES[kind]} WHERE session = ? AND {where} ORDER BY +pk"
    return decoded(db, session, db.execute_sql(query, (session, *values)))


def leaf(db: Db, session: int) -> Leaf:
    row = tables.SessionRow
    return Leaf(row.select(row.leaf).where(row.pk == session).scalar(db))


def load(db: Db, scope: Scope, kinds: Iterable[type[Record]]) -> list[Record]:
    session = sessions.find(db, scope)
    if session is None:
        return []
    return [*(record for kind in kinds for record in select(db, session, kind)), leaf(db, session)]


def of_run(db: Db, scope: Scope, kind: type[Span | FileChange], run: str) -> list[Any]:
    session = sessions.find(db, scope)
    if session is None:
        return []
    return select(db, session, kind, "run = ?", run)
