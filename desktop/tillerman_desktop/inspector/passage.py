"""A cited source as rows: where it is from, and its passage marked in the text around it."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from tillerman.core.citations import address_link, place_of
from tillerman.core.errors import TillermanError
from tillerman.core.messages import Document, Source
from tillerman.documents import loading
from tillerman.system.cancellation import CancellationToken
from tillerman.tools.files.workspace import Workspace
from tillerman_desktop.plain_text import escape_controls
from tillerman_desktop.text.fragments import Kind, split
from tillerman_desktop.transcript.file_kinds import suffix_of
from tillerman_desktop.transcript.rows import ButtonRow, FileRow, Row, TextRow, text_rows
from tillerman_desktop.ui.words import dotted, tr

AROUND = 20_000
_MARKDOWN = ("md", "markdown", "docx", "doc", "odt", "rtf", "epub", "xlsx", "xls", "ods", "pptx")


def source_rows(source: Source, token: CancellationToken) -> list[Row]:
    """Build the rows that show a source. This blocks, since it reads the source's file."""
    if source.path:
        return _file_rows(source, token)
    return _web_rows(source)


def _web_rows(source: Source) -> list[Row]:
    passage = escape_controls(source.text)
    title = escape_controls(dotted(source.label, source.title))
    link = text_rows("address", "", 0, "reply", split(address_link(source.url)))
    note = tr("As it was read:") if passage else tr("Its text was not kept.")
    body = text_rows("text", "", 0, "quiet", split(passage))
    return [ButtonRow(key="head", text=title), *link, ButtonRow(key="note", text=note), *body]


def _file_rows(source: Source, token: CancellationToken) -> list[Row]:
    passage = escape_controls(source.text)
    card = FileRow(key="file", folder=source.folder, path=source.path, has_preview=False)
    text = escape_controls(_text_now(source, token))
    start = 0
    if source.page:
        start = max(text.find(f"[Page {source.page}"), 0)
    place = ButtonRow(key="head", text=dotted(source.label, escape_controls(place_of(source))))
    head: list[Row] = [card, place]
    at = text.find(passage, start)
    if at < 0:
        at = text.find(passage)
    if at < 0:
        gone = tr("The file no longer has this passage. It is shown as it was read.")
        head.append(ButtonRow(key="gone", text=gone, tone="info"))
        text = passage
        at = 0
    if not source.folder:
        head = [place]
    begin = at
    if at < 15 * AROUND:
        begin = text.rfind("\n\n", 0, max(at - AROUND, 0)) + 1
    kind: Kind = "prose" if suffix_of(source.path) in _MARKDOWN else "plain"
    rows = text_rows("text", "", 0, "reply", split(text[begin : at + len(passage) + AROUND], kind))
    return [*head, *_marked(rows, at - begin, at - begin + len(passage))]


def _text_now(source: Source, token: CancellationToken) -> str:
    if not source.folder:
        return ""
    workspace = Workspace(Path(source.folder))
    try:
        real = workspace.resolve(source.path)
        data = workspace.read(real, loading.MAX_FILE_BYTES)
        read = loading.parse(data, real.name, token, as_text=True)
    except TillermanError:
        return ""
    if isinstance(read, Document):
        return read.text
    return ""


def _marked(rows: Sequence[Row], start: int, end: int) -> list[Row]:
    marked: list[Row] = []
    for row in rows:
        if isinstance(row, TextRow):
            offset = row.fragment.start
            size = len(row.fragment.source)
            if offset < end and start < offset + size:
                row = replace(row, marked=(max(start - offset, 0), min(end - offset, size)))
        marked.append(row)
    return marked
