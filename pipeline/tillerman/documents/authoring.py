"""Making documents and decks from Markdown, and workbooks from rows. It blocks: use a thread."""

import base64
import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

from tillerman.core.codec import to_json, well_formed
from tillerman.core.errors import ConfigError
from tillerman.core.messages import Image
from tillerman.documents import loading
from tillerman.documents.recent import Recent
from tillerman.documents.tables.delimited import parse_table, unfenced
from tillerman.system import worker
from tillerman.system.cancellation import CancellationToken

DocumentKind = Literal["docx", "pdf", "html", "pptx"]
SECONDS = 120
MOST_PICTURES = 100
SHOWN_BYTES = 20_000_000
ReadPicture = Callable[[str], bytes | None]
"""Reads the file that Markdown names as a picture. If it gives None, the description is used."""


@dataclass(frozen=True, slots=True)
class Made:
    """A file that has been made."""

    data: bytes
    notes: Sequence[str] = ()
    """Sentences on how it came out, such as which slides were too full."""


_shown = Recent[Made](SHOWN_BYTES, lambda made: len(made.data))
"""What was made to be shown, by a digest of all that it was made from."""


def picture_sources(markdown: str) -> list[str]:
    from tillerman.documents.writers.content import blocks_of, pictures_of

    if "![" not in markdown:
        return []
    sources = list(dict.fromkeys(pictures_of(blocks_of(markdown))))
    if len(sources) > MOST_PICTURES:
        raise ConfigError(f"A document can have {MOST_PICTURES} pictures at most.")
    return sources


def document(
    kind: DocumentKind, markdown: str, read: ReadPicture, token: CancellationToken | None = None
) -> bytes:
    return made_from(kind, markdown, read, token).data


def made_from(
    kind: DocumentKind,
    markdown: str,
    read: ReadPicture,
    token: CancellationToken | None = None,
    template: bytes | None = None,
    is_to_show: bool = False,
) -> Made:
    """Make a document or a deck. `template` is a deck whose design the new one takes."""
    pictures = {}
    markdown = unfenced(markdown)
    for source in picture_sources(markdown):
        data = read(source)
        if data is not None:
            image = loading.parse(data, source, token, ocr=False)
            if not isinstance(image, Image):
                raise ConfigError(f"{source} is no picture of a common kind, such as PNG or JPEG.")
            pictures[source] = base64.b64encode(image.data).decode()
    request: worker.Fields = {"kind": kind, "pictures": pictures}
    if template is not None:
        request["template"] = base64.b64encode(template).decode()
    if is_to_show:
        return _make_once(request, well_formed(markdown), token)
    return _make(request, well_formed(markdown), token)


def workbook(
    rows: Sequence[Sequence[str]], token: CancellationToken | None = None, separator: str = ""
) -> bytes:
    """Make an XLSX file. `separator`, from the rows' CSV, hints at the decimal mark."""
    return _make({"kind": "xlsx", "separator": separator}, to_json(rows), token).data


def rows_of(text: str) -> list[list[str]]:
    """The cells of CSV, with any common separator, or of a Markdown table."""
    return parse_table(text).rows


def _make_once(request: worker.Fields, text: str, token: CancellationToken | None) -> Made:
    """A file holds the time of its making, so one made anew would also be laid out anew."""
    key = hashlib.sha256(to_json([request, text]).encode()).digest()
    made = _shown.get(key) or _make(request, text, token)
    _shown.keep(key, made)
    return made


def _make(request: worker.Fields, text: str, token: CancellationToken | None) -> Made:
    module = "tillerman.documents.writers.child"
    try:
        answer, made = worker.ask(module, request, text.encode(), token, SECONDS)
    except worker.WorkerError as error:
        raise ConfigError(f"The content {error}, so no document was made.") from None
    return Made(made, answer["notes"])
