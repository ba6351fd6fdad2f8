"""Making documents from Markdown, and workbooks from rows. It blocks: use a thread."""

import base64
import csv
import io
import re
from collections.abc import Callable, Sequence
from typing import Literal

from tillerman import documents
from tillerman.cancellation import CancellationToken
from tillerman.codec import to_json, well_formed
from tillerman.errors import ConfigError
from tillerman.messages import Image
from tillerman.processes import worker

DocumentKind = Literal["docx", "pdf", "html"]
SECONDS = 120
MOST_PICTURES = 100
ReadPicture = Callable[[str], bytes | None]
"""Gives the file that Markdown names as a picture. With None, its description stands in."""


def picture_sources(markdown: str) -> list[str]:
    from tillerman.writers.content import blocks_of, pictures_of

    sources = list(dict.fromkeys(pictures_of(blocks_of(markdown)))) if "![" in markdown else []
    if len(sources) > MOST_PICTURES:
        raise ConfigError(f"A document can have {MOST_PICTURES} pictures at most.")
    return sources


def document(
    kind: DocumentKind, markdown: str, read: ReadPicture, token: CancellationToken | None = None
) -> bytes:
    pictures, markdown = {}, unfenced(markdown)
    for source in picture_sources(markdown):
        if (data := read(source)) is not None:
            if not isinstance(image := documents.parse(data, source, token, ocr=False), Image):
                raise ConfigError(f"{source} is no picture of a common kind, such as PNG or JPEG.")
            pictures[source] = base64.b64encode(image.data).decode()
    return _make({"kind": kind, "pictures": pictures}, well_formed(markdown), token)


def workbook(rows: Sequence[Sequence[str]], token: CancellationToken | None = None) -> bytes:
    return _make({"kind": "xlsx"}, to_json(rows), token)


def rows_of(text: str) -> list[list[str]]:
    """The cells of CSV, with commas, semicolons or tabs, or of a Markdown table."""
    text, delimiters = unfenced(text.removeprefix("\ufeff")).strip("\r\n"), "\t;,"
    if declared := re.match(r"sep=(.)[\r\n]+", text):  # Excel's own way to name it.
        text, delimiters = text[declared.end() :], declared[1]
    if text.startswith("|"):
        from tillerman.markdown import tables

        if found := tables(text):
            return [row for table in found for row in ([], *table)][1:]

    def rows(text: str, delimiter: str) -> list[list[str]]:
        lines = io.StringIO(text, newline="")
        return list(csv.reader(lines, delimiter=delimiter, skipinitialspace=delimiter != "\t"))

    def fit(delimiter: str) -> tuple[int, int]:
        """How many of the first rows have the commonest number of cells, and that number."""
        sizes = [len(row) for row in rows(text[:20_000], delimiter) if row[1:]]
        return max(((sizes.count(size), size) for size in set(sizes)), default=(0, 0))

    try:
        return rows(text, max(delimiters, key=fit))
    except csv.Error as error:
        raise ConfigError(f"This cannot be read as CSV: {error}.") from error


def unfenced(text: str) -> str:
    """Without the code fence that models like to put around a whole table or document."""
    found = re.fullmatch(r"(`{3,})(?:csv|tsv|markdown|md)\s*\n(.*)\n\1", text.strip(), re.DOTALL)
    return found[2] if found and f"\n{found[1]}" not in found[2] else text


def _make(request: worker.Fields, text: str, token: CancellationToken | None) -> bytes:
    try:
        return worker.ask("tillerman.writers.child", request, text.encode(), token, SECONDS)[1]
    except worker.WorkerError as error:
        raise ConfigError(f"The content {error}, so no document was made.") from None
