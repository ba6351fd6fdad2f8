"""Our own JSON, which imports back whole.

It leaves out what belongs to one machine or would give a file from elsewhere any power:
approvals, the workspace, launch options, memories, and the copies of files that undo keeps.
"""

import base64
import hashlib
from dataclasses import asdict, replace
from functools import cache
from typing import Any

from tillerman.core import codec
from tillerman.core.messages import Message
from tillerman.core.records import CallRecord, FileChange, Record, RunRecord, Scope
from tillerman.core.state import FACTS, LEFT_OUT
from tillerman.host.import_export.reading import check_trees
from tillerman.store import old_formats
from tillerman.store.chat_data import ChatData
from tillerman.store.sessions import SessionInfo

VERSION = 2
_PORTABLE = ("model", "system_prompt", "agent")


def write(chat: ChatData) -> dict[str, Any]:
    blobs: dict[str, str] = {}

    def put_blob(data: bytes) -> str:
        digest = hashlib.sha256(data).hexdigest()
        blobs[digest] = base64.b64encode(data).decode()
        return digest

    chat = _portable(chat)
    records = [codec.encode(record, put_blob) for record in chat.records]
    details = {"settings": chat.settings, "records": records, "blobs": blobs}
    return {"tillerman": VERSION, **asdict(chat.info), **details}


def read(conversation: dict[str, Any]) -> ChatData:
    if conversation["tillerman"] > VERSION:
        raise ValueError("it was exported by a newer Tillerman")
    blobs = conversation["blobs"]

    def get_blob(digest: str) -> bytes:
        return base64.b64decode(blobs[digest])

    if conversation["tillerman"] == 1:
        for record in conversation["records"]:
            old_formats.type_message(record, lambda digest: get_blob(digest).decode())
    records = [codec.decode(record, get_blob) for record in conversation["records"]]
    info = SessionInfo(**{name: conversation[name] for name in SessionInfo.__match_args__})
    _validator().validate_python((info, records))
    check_trees(records)
    Scope(session=info.session)
    return _portable(ChatData(info, records, conversation["settings"]))


def _portable(chat: ChatData) -> ChatData:
    records = [_portable_record(each) for each in chat.records if not isinstance(each, FileChange)]
    settings = {}
    for key in _PORTABLE:
        value = chat.settings.get(key)
        if value and isinstance(value, str):
            settings[key] = value
    return ChatData(chat.info, records, settings)


def _portable_record(record: Record) -> Record:
    if isinstance(record, RunRecord):
        return replace(record, config={k: v for k, v in record.config.items() if k != "metadata"})
    if isinstance(record, CallRecord):
        return replace(record, preview=None, form=None, verdict=None)
    if isinstance(record, Message) and record.sources:
        record = replace(record, sources=tuple(replace(s, folder="") for s in record.sources))
    if isinstance(record, Message) and record.state:
        values = {k: v for k, v in record.state.values.items() if k not in (FACTS, LEFT_OUT)}
        if not values and not record.state.removed:
            return replace(record, state=None)
        return replace(record, state=replace(record.state, values=values))
    return record


@cache
def _validator() -> Any:
    from pydantic import ConfigDict, TypeAdapter

    config = ConfigDict(strict=True, revalidate_instances="always")
    return TypeAdapter(tuple[SessionInfo, list[Record]], config=config)
