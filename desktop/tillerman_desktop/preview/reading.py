"""Making a file into what its preview shows. It blocks, and raises `TillermanError`."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace

from PySide6.QtCore import Qt
from PySide6.QtGui import QImage

from tillerman.core.errors import ConfigError
from tillerman.core.messages import Document
from tillerman.documents import loading, previewing, viewing
from tillerman.documents.pages.layout import Layout, Part, parts_of
from tillerman.documents.previews.matching import Span, located, words_in
from tillerman.documents.previews.notes import without_notes
from tillerman.documents.readers.kinds import kind_of
from tillerman.system.cancellation import CancellationToken
from tillerman.system.decoding import plain_text
from tillerman_desktop.plain_text import escape_controls
from tillerman_desktop.preview.content import Content, Pages, Sought, Text
from tillerman_desktop.preview.tables import grid_of
from tillerman_desktop.text.fragments import Kind, split
from tillerman_desktop.text.pictures import PictureKind, Recipe, picture_of
from tillerman_desktop.transcript.file_kinds import picture_kind, suffix_of
from tillerman_desktop.transcript.rows import Row, TextRow, text_rows
from tillerman_desktop.ui.words import tr

MOST_CHARACTERS = 300_000
MOST_PIXELS = 4_000_000
"""Of one page's picture."""
PICTURE_WIDTH = 2400
_PAGED = ("docx", "docm", "dotx", "odt", "pptx", "pptm", "ppsx", "potx", "odp")
_UNSTYLED = ("pdf", "eml", "msg", "mbox", "zip")
"""The kinds that are read as plain text, where the others are read as Markdown."""
_TABLES = ("xlsx", "xlsm", "xltx", "xls", "ods", "csv", "tsv")


def content_of(
    data: bytes, name: str, sought: Sought, font: str, token: CancellationToken
) -> Content:
    """`font` is the family for the text of diagrams."""
    kind = kind_of(data[:8192], name)
    suffix = suffix_of(name)
    drawn = "image" if kind == "image" else picture_kind(name)
    if not data:
        return Text([], tr("This file is empty."))
    if kind == "pdf":
        return _pages(viewing.laid_out(data, name, token), name, sought, token)
    if drawn and drawn != "pdf":
        return _picture(data, drawn, font, token)
    if suffix in _PAGED and kind == "package":
        with suppress(ConfigError):  # Its text may still be read, or else that says what is wrong.
            return _pages(viewing.laid_out(data, name, token, revisions=True), name, sought, token)
    if suffix in _TABLES and kind != "html":
        with suppress(ConfigError):
            if sheets := previewing.sheets(data, name, token):
                return grid_of(sheets, sought)
    if kind == "text":
        styles: dict[str, Kind] = {"md": "prose", "markdown": "prose", "txt": "plain", "": "plain"}
        return text_of(plain_text(data, name), styles.get(suffix, "code"), sought, suffix)
    text = wording_of(data, name, sought, token)
    if suffix not in _UNSTYLED and text.rows and not text.remark:
        return replace(text, remark=tr("Only the text is shown, without its layout."))
    return text


def wording_of(data: bytes, name: str, sought: Sought, token: CancellationToken) -> Text:
    """The text of any file that can be read, without the notes that are meant for the model."""
    read = loading.parse(data, name, token, as_text=True)
    assert isinstance(read, Document)
    text = without_notes(read.text.removeprefix(loading.NO_TEXT))
    return text_of(text, "plain" if suffix_of(name) in _UNSTYLED else "prose", sought)


def text_of(whole: str, kind: Kind, sought: Sought, language: str = "") -> Text:
    start = whole.find(sought.passage)
    if start > MOST_CHARACTERS - len(sought.passage):
        start = whole.rfind("\n", 0, start - 2000) + 1
    else:
        start = 0
    text = escape_controls(whole[start : start + MOST_CHARACTERS])
    rows = text_rows("text", "", 0, "reply", split(text, kind, language))
    if sought.quotes:
        words = words_in(text)
        runs = located(sought.quotes, sought.passage, [word.text for word in words])
        spans = [Span(words[run.start].start, words[run.end - 1].end) for run in runs]
        rows = [_marked(row, spans) for row in rows]
    if len(whole) > MOST_CHARACTERS:
        return Text(rows, tr("This is only a part. Open the file for the rest."))
    return Text(rows)


def pages_of_sheet(data: bytes, name: str, sheet: str, token: CancellationToken) -> Pages:
    """A sheet as pictures, which have its charts."""
    layout = viewing.laid_out(data, name, token)
    numbers = (at for at, page in enumerate(layout.pages, 1) if page.title == sheet)
    parts = [part for number in numbers for part in parts_of(layout, number)]
    if not parts:
        raise ConfigError(tr("This sheet cannot be drawn here. Open the file to see it."))
    return _drawn(layout, parts, name)


def _marked(row: Row, spans: Sequence[Span]) -> Row:
    if not isinstance(row, TextRow):
        return row
    offset = row.fragment.start
    size = len(row.fragment.source)
    inside = (span for span in spans if offset < span.end and span.start < offset + size)
    marked = tuple((max(start - offset, 0), min(end - offset, size)) for start, end in inside)
    return replace(row, marked=marked)


def _pages(layout: Layout, name: str, sought: Sought, token: CancellationToken) -> Pages:
    count = len(layout.pages)
    # A document is read without pages, so only those of a PDF and of a deck can be known.
    page = sought.page if layout.unit == "slide" or not layout.is_converted else None
    marks: list[previewing.Box] = []
    if sought.quotes:
        with suppress(ConfigError):
            marks = previewing.boxes(layout.pdf, name, sought.quotes, sought.passage, page, token)
    pages = _drawn(layout, [Part(number, 0) for number in range(1, count + 1)], name)
    return replace(pages, has_text=True, marks=marks, first=min(sought.page or 1, count))


def _drawn(layout: Layout, parts: Sequence[Part], name: str) -> Pages:
    sizes = []
    for part in parts:
        page = layout.pages[part.page - 1]
        sizes.append((max(page.width * part.width, 1), max(page.height * part.height, 1)))

    def draw(wanted: Mapping[int, int], token: CancellationToken) -> list[QImage]:
        sized = []
        for at, pixels in wanted.items():
            width, height = sizes[at]
            most = int((MOST_PIXELS * width / height) ** 0.5)
            sized.append(replace(parts[at], pixels=max(min(pixels, most), 1)))
        return [QImage.fromData(each.data) for each in viewing.pictures(layout, sized, name, token)]

    return Pages(
        sizes,
        draw,
        are_slides=layout.unit == "slide",
        is_approximate=layout.is_approximate,
        lacks_linked=layout.has_links,
    )


def _picture(data: bytes, kind: PictureKind, font: str, token: CancellationToken) -> Pages:
    picture = picture_of(data, Recipe(kind, width=PICTURE_WIDTH), font, token)
    image = picture.image
    if image.isNull():
        raise ConfigError(tr("This cannot be drawn: {}").format(picture.error))

    def draw(wanted: Mapping[int, int], token: CancellationToken) -> list[QImage]:
        pixels = min(wanted[0], image.width())
        return [image.scaledToWidth(pixels, Qt.TransformationMode.SmoothTransformation)]

    return Pages([(image.width(), image.height())], draw, natural_width=max(picture.width, 1))
