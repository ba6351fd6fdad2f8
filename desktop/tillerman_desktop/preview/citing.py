"""A cited source: its file, with the sentences marked that support the reply. It blocks."""

from dataclasses import dataclass, replace

from tillerman.core.citations import address_link, place_of
from tillerman.core.errors import TillermanError
from tillerman.core.messages import Document, Source
from tillerman.documents import loading
from tillerman.documents.previews.matching import claims_in, supporting
from tillerman.documents.previews.notes import without_notes
from tillerman.system.cancellation import CancellationToken
from tillerman_desktop.preview.content import Content, Sought, Text
from tillerman_desktop.preview.reading import content_of, text_of
from tillerman_desktop.text.fragments import Kind, split
from tillerman_desktop.transcript.file_kinds import suffix_of
from tillerman_desktop.transcript.rows import text_rows
from tillerman_desktop.ui.words import dotted, one_line, tr

NEARLY_ALL = 0.7
"""A passage that is this share of its file is not worth marking."""
_MARKDOWN = ("md", "markdown", "docx", "doc", "odt", "rtf", "epub", "xlsx", "xls", "ods", "pptx")


@dataclass(frozen=True, slots=True)
class Cited:
    content: Content
    remark: str


def cited(source: Source, reply: str, data: bytes, font: str, token: CancellationToken) -> Cited:
    """`data` is the source's file as it is now, and empty if there is none."""
    passage = without_notes(source.text, keeps_hidden=True)
    spans = supporting(passage, claims_in(reply, source.label))
    sought = Sought([passage[start:end] for start, end in spans], passage, source.page)
    if not source.path:
        return _web_page(source, sought)
    whole = _text(data, source.path, token)
    if source.text not in whole:
        kind: Kind = "prose" if suffix_of(source.path) in _MARKDOWN else "plain"
        remark = tr("The file no longer has this passage. It is shown as it was read.")
        if not source.folder:
            remark = dotted(one_line(place_of(source)), tr("As it was read:"))
        return Cited(text_of(passage, kind, sought), remark)
    if spans:
        remark = tr("Marked: what comes closest to the reply.")
    elif len(passage) < NEARLY_ALL * len(without_notes(whole, keeps_hidden=True)):
        sought = replace(sought, quotes=[passage])
        remark = tr("Marked: the passage that the assistant was given.")
    else:
        remark = tr("The assistant was given this file. No one sentence matches the reply.")
    content = content_of(data, source.path, sought, font, token)
    if sought.quotes and not content.is_marked:  # It is a scan, a note or hidden text.
        remark = tr("The assistant read: “{}”").format(one_line(" … ".join(sought.quotes), 400))
    return Cited(content, remark)


def _web_page(source: Source, sought: Sought) -> Cited:
    link = text_rows("address", "", 0, "reply", split(address_link(source.url)))
    text = text_of(sought.passage, "prose", sought)
    remark = tr("As it was read:") if sought.passage else tr("Its text was not kept.")
    return Cited(Text([*link, *text.rows], text.remark), remark)


def _text(data: bytes, name: str, token: CancellationToken) -> str:
    try:
        read = loading.parse(data, name.rpartition("/")[2], token, as_text=True) if data else None
    except TillermanError:
        return ""
    return read.text if isinstance(read, Document) else ""
