"""The SQLite file of one folder's index. All of it can be rebuilt, so it is never migrated.

A file points to its content, a content to its passages, and a passage to its text. So a moved or
copied file is not read again, and a text is embedded once, wherever it stands.
"""

import hashlib
import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath

from tillerman.store.database import Database, Db
from tillerman.store.snippets import UNSPACED, fold

MOST_TERMS = 40
MOST_RANKED = 10_000
"""How many matches BM25 is worked out for. The commonest words of a query are left out past it."""
_WORD = re.compile(rf"(?P<unspaced>{UNSPACED}+)|(?:(?!{UNSPACED})[^\W_]|[ऀ-෿])+")
_FTS = "fts5 (text, tokenize = \"porter unicode61 remove_diacritics 0 categories 'L* N* Co M*'\")"
_SCHEMA = [
    "TABLE contents (pk INTEGER PRIMARY KEY, digest TEXT UNIQUE, problem TEXT, left_out TEXT)",
    "TABLE files (pk INTEGER PRIMARY KEY, path TEXT UNIQUE, version TEXT, content INTEGER)",
    "INDEX files_by_content ON files (content)",
    "TABLE passages (pk INTEGER PRIMARY KEY, content INTEGER, page INTEGER, text INTEGER)",
    "INDEX passages_by_content ON passages (content)",
    "INDEX passages_by_text ON passages (text)",
    "TABLE texts (pk INTEGER PRIMARY KEY AUTOINCREMENT, digest BLOB UNIQUE, header, body)",
    "TABLE unembedded (text INTEGER PRIMARY KEY)",
    "TABLE vectors (pk INTEGER PRIMARY KEY AUTOINCREMENT, text INTEGER UNIQUE, vector BLOB)",
    "TABLE secrets (digest TEXT PRIMARY KEY)",
    f"VIRTUAL TABLE words USING {_FTS}",
    f"VIRTUAL TABLE names USING {_FTS}",
    """TRIGGER file_gone AFTER DELETE ON files BEGIN DELETE FROM names WHERE rowid = old.pk; END""",
    """TRIGGER content_gone AFTER DELETE ON contents
        BEGIN DELETE FROM passages WHERE content = old.pk; END""",
    """TRIGGER passage_gone AFTER DELETE ON passages
        WHEN NOT EXISTS (SELECT 1 FROM passages WHERE text = old.text) BEGIN
        DELETE FROM texts WHERE pk = old.text; DELETE FROM words WHERE rowid = old.text;
        DELETE FROM vectors WHERE text = old.text; DELETE FROM unembedded WHERE text = old.text;
        END""",
]


@dataclass(frozen=True, slots=True)
class Passage:
    text: str
    page: int | None = None
    header: str = ""
    """The first row of the table that the text continues."""

    @property
    def whole(self) -> str:
        return f"{self.header}\n{self.text}" if self.header else self.text


@dataclass(frozen=True, slots=True)
class IndexedFile:
    path: str
    version: str
    """Differs whenever the file may. Empty if the file was too new for that to hold."""
    digest: str
    problem: str = ""
    """Why it could not be read."""
    left_out: str = ""


@dataclass(frozen=True, slots=True)
class Counts:
    files: int = 0
    texts: int = 0
    unembedded: int = 0


class IndexFile(Database):
    advice = "Delete the index in the settings, under Data"

    def _prepare(self) -> None:
        self._db.connection().execute("PRAGMA journal_mode = WAL")
        self._db.pragma("synchronous", 1)
        self._db.pragma("secure_delete", 1)
        if not self._db.pragma("user_version"):
            with self._db.atomic("IMMEDIATE"):
                for statement in _SCHEMA:
                    guarded = re.sub(
                        "TABLE|INDEX|TRIGGER", r"\g<0> IF NOT EXISTS", statement, count=1
                    )
                    self._db.execute_sql(f"CREATE {guarded}")
                self._db.pragma("user_version", 1)


def terms(text: str) -> list[str]:
    """The words of a text. A script without spaces gives each pair of neighbouring characters."""
    found: list[str] = []
    for word in _WORD.finditer(fold(text)):
        run = word["unspaced"]
        if run:
            found += (run[at : at + 2] for at in range(max(len(run) - 1, 1)))
        else:
            found.append(word[0])
    return found


def versions(db: Db) -> dict[str, str]:
    return dict(db.execute_sql("SELECT path, version FROM files"))


def digests(db: Db) -> tuple[set[str], set[str]]:
    """Return the digests of the indexed contents, and those of the secrets seen so far."""
    contents = {digest for (digest,) in db.execute_sql("SELECT digest FROM contents")}
    secrets = {digest for (digest,) in db.execute_sql("SELECT digest FROM secrets")}
    return contents, secrets


def counts(db: Db) -> Counts:
    query = """SELECT (SELECT count(*) FROM files), (SELECT count(*) FROM texts),
        (SELECT count(*) FROM unembedded)"""
    return Counts(*db.execute_sql(query).fetchone())


def problems(db: Db) -> dict[str, str]:
    query = "SELECT path, problem FROM files JOIN contents c ON c.pk = content WHERE problem != ''"
    return dict(sorted(db.execute_sql(query)))


def remove_files(db: Db, paths: Iterable[str]) -> None:
    db.connection().executemany("DELETE FROM files WHERE path = ?", ([each] for each in paths))


def remove_problems(db: Db) -> None:
    """Forget the files that were not read, or not wholly, so that they are tried again."""
    which = "contents WHERE problem != '' OR left_out LIKE '%OCR%'"
    db.execute_sql(f"DELETE FROM files WHERE content IN (SELECT pk FROM {which})")
    db.execute_sql(f"DELETE FROM {which}")


def remove_unused(db: Db) -> None:
    db.execute_sql("DELETE FROM contents WHERE pk NOT IN (SELECT content FROM files)")


def add_secrets(db: Db, found: Iterable[str]) -> None:
    """Remember these contents as secrets, and drop the files that have them."""
    db.connection().executemany("INSERT OR IGNORE INTO secrets VALUES (?)", ([d] for d in found))
    db.execute_sql(
        """DELETE FROM files WHERE content IN
        (SELECT pk FROM contents WHERE substr(digest, 1, 64) IN secrets)"""
    )


def add_files(db: Db, files: Iterable[tuple[IndexedFile, Sequence[Passage] | None]]) -> None:
    """Passages are None for a content that is indexed already."""
    execute = db.connection().execute
    for file, passages in files:
        execute("DELETE FROM files WHERE path = ?", (file.path,))
        row = execute("SELECT pk FROM contents WHERE digest = ?", (file.digest,)).fetchone()
        if row is None and passages is not None:
            query = "INSERT INTO contents VALUES (NULL, ?, ?, ?) RETURNING pk"
            [row] = execute(query, (file.digest, file.problem, file.left_out))
            for passage in passages:
                values = row[0], passage.page, _text_key(db, passage)
                execute("INSERT INTO passages VALUES (NULL, ?, ?, ?)", values)
        if row:  # Another process may have removed it. The next scan then finds the file anew.
            query = "INSERT INTO files VALUES (NULL, ?, ?, ?)"
            pk = execute(query, (file.path, file.version, row[0])).lastrowid
            name = " ".join(terms(PurePosixPath(file.path).stem))
            execute("INSERT INTO names (rowid, text) VALUES (?, ?)", (pk, name))


def _text_key(db: Db, passage: Passage) -> int:
    execute = db.connection().execute
    digest = hashlib.sha256(f"{passage.header}\0{passage.text}".encode()).digest()[:16]
    if row := execute("SELECT pk FROM texts WHERE digest = ?", (digest,)).fetchone():
        return int(row[0])
    query = "INSERT INTO texts VALUES (NULL, ?, ?, ?)"
    pk = execute(query, (digest, passage.header, passage.text)).lastrowid
    execute("INSERT INTO words (rowid, text) VALUES (?, ?)", (pk, " ".join(terms(passage.whole))))
    execute("INSERT INTO unembedded VALUES (?)", (pk,))
    return int(pk)


def unembedded(db: Db, count: int) -> dict[int, str]:
    """The newest texts that have no vector, since those are what the user has just changed."""
    query = """SELECT pk, header, body FROM unembedded CROSS JOIN texts ON pk = text
        ORDER BY text DESC LIMIT ?"""
    rows = db.execute_sql(query, (count,))
    return {pk: Passage(body, None, header).whole for pk, header, body in rows}


def add_vectors(db: Db, vectors: Iterable[tuple[int, bytes]]) -> None:
    execute = db.connection().execute
    for text, vector in vectors:
        if execute("DELETE FROM unembedded WHERE text = ?", (text,)).rowcount:
            execute("INSERT INTO vectors VALUES (NULL, ?, ?)", (text, vector))


def vectors_after(db: Db, pk: int, count: int) -> list[tuple[int, int, bytes]]:
    query = "SELECT pk, text, vector FROM vectors WHERE pk > ? ORDER BY pk LIMIT ?"
    return list(db.execute_sql(query, (pk, count)))


def word_scores(db: Db, query: str, total: int, limit: int) -> dict[int, float]:
    """The best texts by BM25, as a share of what a text with all the query's words would get.

    So a question in another language, of which few words match, has little to say by its words.
    A text also gains by the words of its file's name, and a file's first text stands for the name.
    """
    execute = db.connection().execute
    counting = "SELECT count(*) FROM (SELECT 1 FROM words WHERE words MATCH ? LIMIT ?)"
    asked = [f'"{term}"' for term in dict.fromkeys(terms(query))][:MOST_TERMS]
    matches = {term: execute(counting, (term, MOST_RANKED)).fetchone()[0] for term in asked}
    weights = {t: max(math.log((total - n + 0.5) / (n + 0.5)), 1e-6) for t, n in matches.items()}
    rarest = list[str]()
    ranked = 0
    for term in sorted(filter(matches.get, asked), key=matches.__getitem__):
        ranked = ranked + matches[term]
        if ranked <= MOST_RANKED or not rarest:
            rarest.append(term)
    ranking = "SELECT rowid, -rank FROM words WHERE words MATCH ? ORDER BY rank LIMIT ?"
    scores = dict(execute(ranking, (" OR ".join(rarest), limit))) if rarest else {}
    naming = """SELECT content FROM names CROSS JOIN files ON pk = names.rowid
        WHERE names MATCH ? LIMIT ?"""
    for term in asked:
        named = execute(naming, (term, limit)).fetchall()
        if len(named) < limit:
            for content in set(named):
                query = "SELECT text FROM passages WHERE content = ? ORDER BY pk LIMIT 2000"
                own = [text for (text,) in execute(query, content)]
                for text in {*own[:1], *filter(scores.__contains__, own)}:
                    scores[text] = scores.get(text, 0) + weights[term] / (1 + len(named))
    whole = sum(weights.values())
    return {text: score / whole for text, score in scores.items()}


def places_of(db: Db, texts: Iterable[int], each: int) -> list[tuple[IndexedFile, Passage]]:
    """Find the files and passages that hold these texts, at most `each` files for a text."""
    query = """SELECT path, version, c.digest, problem, left_out, body, min(page), header
        FROM texts t CROSS JOIN passages p ON p.text = t.pk
        CROSS JOIN contents c ON c.pk = p.content CROSS JOIN files f ON f.content = c.pk
        WHERE t.pk = ? GROUP BY path LIMIT ?"""
    rows = (row for text in texts for row in db.execute_sql(query, (text, each)).fetchall())
    return [(IndexedFile(*row[:5]), Passage(*row[5:])) for row in rows]
