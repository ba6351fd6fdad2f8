"""Full-text search. Runs on the store's thread."""

import json
import re
import unicodedata
from dataclasses import dataclass

from tillerman import codec
from tillerman.messages import Message
from tillerman.store.database import Db

MAX_QUERY_WORDS = 32
_ACCENTS = re.compile("[\u0300-\u036f]")
# Scripts that are written without spaces: Thai, Lao, kana, ideographs and Hangul.
_UNSPACED = re.compile(
    "[\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af\U00020000-\U0003134f]"
)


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


def fold(text: str) -> str:
    """Return the text without letter case and accents."""
    if text.isascii():
        return text.lower()
    bare = _ACCENTS.sub("", unicodedata.normalize("NFKD", codec.well_formed(text)).casefold())
    return unicodedata.normalize("NFC", bare)


def _tokens(text: str) -> str:
    return _UNSPACED.sub(r" \g<0> ", fold(text)).replace("\0", " ")


def index(db: Db, pk: int, message: Message) -> None:
    if text := message.text:
        db.connection().execute(
            "INSERT OR REPLACE INTO search (rowid, text) VALUES (?, ?)", (pk, _tokens(text))
        )


def find(db: Db, app: str, user: str, text: str, limit: int) -> list[Hit]:
    words = [word for word in text.split() if any(map(str.isalnum, word))][:MAX_QUERY_WORDS]
    if not words:
        return []
    query = " ".join('"{}"*'.format(_tokens(word).replace('"', " ")) for word in words)
    rows = db.execute_sql(
        """SELECT s.name, s.title, (SELECT data FROM messages WHERE pk = best.pk)
        FROM (SELECT m.pk, m.session, rank FROM search
            CROSS JOIN messages m ON m.pk = search.rowid CROSS JOIN sessions s ON s.pk = m.session
            WHERE search MATCH ? AND s.app = ? AND s.user = ? AND s.deleted IS NULL
            ORDER BY rank + 0, m.pk DESC LIMIT ?) best
        JOIN sessions s ON s.pk = best.session ORDER BY best.rank, best.pk DESC""",
        (query, app, user, limit),
    )
    hits = []
    for session, title, data in rows:
        message = codec.decode(json.loads(data), lambda _: b"")
        hits.append(Hit(session, title, message.id, message.created, *snippet(message.text, words)))
    return hits


def spellings(text: str, words: list[str]) -> list[str]:
    """Return the matches of `words` as `text` spells them, in lower case and without repeats."""
    pattern, folded = _matcher(text, words)
    found = (text[slice(*match.span())].lower() for match in pattern.finditer(folded))
    return list(dict.fromkeys(filter(None, found)))


def _matcher(text: str, words: list[str]) -> tuple[re.Pattern[str], str]:
    pieces = [piece for word in words for piece in re.findall(r"\w+", fold(word))]
    pattern = re.compile("|".join(map(re.escape, sorted(pieces, key=len, reverse=True))))
    # One character for each of the text's, so that positions carry over.
    return pattern, text.translate({ord(each): fold(each)[:1] or " " for each in set(text)})


def snippet(text: str, words: list[str]) -> tuple[str, tuple[tuple[int, int], ...]]:
    """A line's worth of the text around the first of the words, and where they stand in it."""
    text = " ".join(text.split())
    pattern, folded = _matcher(text, words)
    first = pattern.search(folded)
    start = max(0, first.start() - 24) if first else 0
    lead = "…" if start else ""
    shown = lead + folded[start : start + 160]
    marks = tuple(match.span() for match in pattern.finditer(shown) if match.group())
    return lead + text[start : start + 160], marks
