"""Full-text search. Runs on the store's thread."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from peewee import SqliteDatabase as Db

from tillerman.core import codec
from tillerman.core.loaded_skills import skill_in
from tillerman.core.messages import Document, Message, ToolCall, ToolResult
from tillerman.store.snippets import UNSPACED, Matcher, fold, snippet
from tillerman.store.tables import BlobRow

MAX_QUERY_WORDS = 32
MOST_CHATS = 50
MOST_ATTACHED = 1_000_000
"""The characters of an attachment that are indexed."""
_FILE_TOOLS = {"read_file", "write_file", "edit_file", "append_file", "delete_file"}
_FILE_TOOLS |= {"edit_workbook", "fill_form", "restore_file", "copy_file"}
_MATCHES = """FROM search
    CROSS JOIN messages m ON m.pk = search.rowid CROSS JOIN sessions s ON s.pk = m.session
    WHERE search MATCH ? AND s.app = ? AND s.user = ? AND s.deleted IS NULL"""
_BEST_MESSAGES = f"""SELECT m.pk, m.session, rank AS score {_MATCHES}
    ORDER BY rank + 0, m.pk DESC LIMIT ?"""
# Beside min(), SQLite takes the other columns from the row that has the minimum.
_BEST_OF_EACH_CHAT = f"""SELECT m.pk, m.session, min(rank) AS score {_MATCHES}
    GROUP BY m.session ORDER BY score, m.pk DESC LIMIT ?"""

Kind = Literal["text", "files", "answer", "attachment"]


@dataclass(frozen=True, slots=True)
class Hit:
    """A message that matches a search, with a snippet of its text."""

    session: str
    title: str
    message: str
    created: float
    text: str
    marks: tuple[tuple[int, int], ...]
    """The start and end offsets of the matched words in `text`."""


@dataclass(frozen=True, slots=True)
class ChatHit:
    """The best hit in one chat."""

    hit: Hit
    kind: Kind
    """What the snippet is: a message's text, its calls' paths, an answer, or an attached file."""
    shown_in: str
    """The message of the outermost run under which a transcript shows the hit."""


def index(db: Db, pk: int, message: Message) -> None:
    pieces = message.text, *_paths(message), *_answers(message), *_attached(message)
    if text := "\n".join(pieces).strip():
        _put(db, pk, _tokens(text))


def _put(db: Db, pk: int, text: str) -> None:
    db.connection().execute("INSERT OR REPLACE INTO search (rowid, text) VALUES (?, ?)", (pk, text))


def _tokens(text: str) -> str:
    text = fold(text)
    if not text.isascii():
        text = re.sub(UNSPACED, r" \g<0> ", text)
    return text.replace("\0", " ")


def _paths(message: Message) -> Iterator[str]:
    """The files that a reply's calls read, write, edit or move. Arguments may have any shape."""
    for call in message.parts:
        if not isinstance(call, ToolCall):
            continue
        named = []
        if call.name in _FILE_TOOLS:
            named = [call.arguments.get("path")]
        paths = call.arguments.get("paths")
        if call.name == "delete_file" and isinstance(paths, list):
            named += paths
        moves = call.arguments.get("moves")
        if call.name == "move_files" and isinstance(moves, list):
            named = [m.get(end) for m in moves if isinstance(m, dict) for end in ("from", "to")]
        yield from (path for path in named if isinstance(path, str))


def _answers(message: Message) -> Iterator[str]:
    for part in message.parts:
        if isinstance(part, ToolResult) and part.name == "ask_user" and not part.is_error:
            yield part.content


def _attached(message: Message) -> Iterator[str]:
    for part in message.parts:
        if isinstance(part, Document) and not skill_in(part):
            yield f"{part.name}: {part.text[:MOST_ATTACHED]}"


def find(db: Db, app: str, user: str, text: str, limit: int) -> list[Hit]:
    """Return a hit for each matching message, best first."""
    return [hit for hit, _, _, _ in _hits(db, _BEST_MESSAGES, app, user, text, limit)]


def find_chats(db: Db, app: str, user: str, text: str) -> list[ChatHit]:
    """Return a hit for each matching chat, best first."""
    hits = _hits(db, _BEST_OF_EACH_CHAT, app, user, text, MOST_CHATS)
    return [ChatHit(hit, kind, _shown_in(db, pk, message)) for hit, kind, pk, message in hits]


def _hits(
    db: Db, best: str, app: str, user: str, text: str, limit: int
) -> Iterator[tuple[Hit, Kind, int, Message]]:
    """Yield each hit with its kind, the key of its session and its message."""
    words = [word for word in text.split() if any(map(str.isalnum, word))][:MAX_QUERY_WORDS]
    if not words:
        return
    query = " ".join('"{}"*'.format(_tokens(word).replace('"', " ")) for word in words)
    rows = db.execute_sql(
        f"""SELECT s.pk, s.name, s.title, (SELECT data FROM messages WHERE pk = best.pk)
        FROM ({best}) best JOIN sessions s ON s.pk = best.session
        ORDER BY best.score, best.pk DESC""",
        (query, app, user, limit),
    )
    matcher = Matcher(words)
    for pk, session, title, data in rows:
        message = decoded(db, data)
        kind, source = _matched_part(message, matcher)
        shown = snippet(source, matcher, kind == "text" and message.role == "assistant")
        hit = Hit(session, title, message.id, message.created, shown, matcher.all(shown))
        yield hit, kind, pk, message


def decoded(db: Db, data: str) -> Message:
    """The message with the text of its attachments, and no other bulky content."""
    stored = json.loads(data)
    wanted = {part.get("text") for part in stored.get("parts", ()) if part["type"] == "document"}

    def get_blob(digest: str) -> bytes:
        if digest not in wanted:
            return b""
        query = BlobRow.select(BlobRow.data).where(BlobRow.sha256 == digest)
        return bytes(query.scalar(db) or b"")

    message: Message = codec.decode(stored, get_blob)
    return message


def _matched_part(message: Message, matcher: Matcher) -> tuple[Kind, str]:
    if message.role == "tool":
        return "answer", " ".join(_answers(message))
    if not matcher.first(message.text):
        for text in filter(matcher.first, _attached(message)):
            return "attachment", text
    paths = list(dict.fromkeys(_paths(message)))
    matching = [path for path in paths if matcher.first(path)]
    if not message.text.strip() or (matching and not matcher.first(message.text)):
        return "files", ", ".join(matching or paths)
    return "text", message.text


def _shown_in(db: Db, session: int, message: Message) -> str:
    """Climb from a sub-agent or a step to the outermost run, and from a result to its call."""
    shown = message.id
    run = message.run
    above = """SELECT p.id, coalesce(
            (SELECT id FROM messages WHERE session = ?1
                AND id = substr(r.key, 1, instr(r.key, ':') - 1)),
            json_extract(p.data, '$.head'))
        FROM runs r CROSS JOIN runs p ON p.session = ?1 AND p.id = r.parent
        WHERE r.session = ?1 AND r.id = ?2"""
    while row := db.execute_sql(above, (session, run)).fetchone():
        run = row[0]
        shown = row[1] or shown
    before = "SELECT parent FROM messages WHERE session = ? AND id = ? AND role = 'tool'"
    while row := db.execute_sql(before, (session, shown)).fetchone():
        if not row[0]:
            break
        shown = row[0]
    return shown


def spellings(text: str, words: list[str]) -> list[str]:
    """Return the matches of `words` as `text` spells them, in lower case and without repeats.

    If it has none, the hit was in a path or an answer, and the words are returned as typed.
    """
    found = [text[start:end] for start, end in Matcher(words).all(text)]
    return list(dict.fromkeys(each.lower() for each in found or words))
