"""The text of replies that are still arriving. Runs on the store's thread.

Each save adds only what is new to the table `streamed`, and the message's own row has empty parts
until the reply is whole. Rewriting the row would write a long reply hundreds of times over.
"""

from collections import defaultdict
from dataclasses import replace

from tillerman.core.codec import well_formed
from tillerman.core.messages import Message, Reasoning, Text
from tillerman.store.database import Db


def emptied(message: Message) -> Message:
    parts = []
    for part in message.parts:
        if isinstance(part, Text | Reasoning):
            part = replace(part, text="")
        parts.append(part)
    return replace(message, parts=tuple(parts))


def extend(db: Db, session: int, message: Message) -> bool:
    """Store what the message's text has gained. Returns whether some was stored before."""
    stored = _stored(db, session, message)
    texts = {
        at: part.text.encode(errors="surrogatepass")  # A pair may arrive in two halves.
        for at, part in enumerate(message.parts)
        if isinstance(part, Text | Reasoning)
    }
    if not all(texts.get(at, b"").startswith(text) for at, text in stored.items()):
        forget(db, session, message)
        stored = {}
    for at, text in texts.items():
        if new := text[len(stored.get(at, b"")) :]:
            db.execute_sql(
                "INSERT INTO streamed VALUES (?, ?, ?, ?)", (session, message.id, at, new)
            )
    return bool(stored)


def forget(db: Db, session: int, message: Message) -> None:
    query = "DELETE FROM streamed WHERE session = ? AND message = ?"
    db.connection().execute(query, (session, message.id))


def filled(db: Db, session: int, message: Message) -> Message:
    """The message with its text. A part with no streamed pieces keeps what it has."""
    parts = list(message.parts)
    for at, text in _stored(db, session, message).items():
        part = parts[at]
        if isinstance(part, Text | Reasoning):
            parts[at] = replace(part, text=well_formed(text.decode(errors="surrogatepass")))
    return replace(message, parts=tuple(parts))


def _stored(db: Db, session: int, message: Message) -> dict[int, bytes]:
    pieces = defaultdict[int, list[bytes]](list)
    query = "SELECT part, text FROM streamed WHERE session = ? AND message = ? ORDER BY rowid"
    for at, text in db.execute_sql(query, (session, message.id)):
        pieces[at].append(text)
    return {at: b"".join(each) for at, each in pieces.items()}
