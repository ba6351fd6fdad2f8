"""Telling a file's kind: by how it starts, and for kinds that are text by its name too."""

import re
from typing import Literal

from tillerman.documents import images

Kind = Literal["text", "image", "pdf", "package", "old office", "rtf", "html", "mail", "notebook"]
START_BYTES = 4096
WRITTEN_AS_TEXT = ("html", "notebook", "rtf", "mail")
"""The kinds whose source can be read and edited too."""
_HEADERS = re.compile(rb"(From [^\n]*\n)?([!-9;-~]+:[^\n]*\n([ \t][^\n]*\n)*)+")
_MAIL_HEADER = re.compile(rb"^(MIME-Version|Message-ID|Received|Return-Path):", re.M | re.I)
_COMPARABLE = re.compile(r"\.(xls|xlt|doc|dot|ppt|pot|pps)[xm]\Z", re.IGNORECASE)


def is_comparable(name: str) -> bool:
    """True for a workbook, a document or a deck whose versions can be compared."""
    return bool(_COMPARABLE.search(name))


def kind_of(start: bytes, name: str) -> Kind:
    suffix = name.lower().rpartition(".")[2]
    text = start.removeprefix(b"\xef\xbb\xbf").lstrip()
    if images.is_image(start):
        return "image"
    if text.startswith(b"%PDF-") or (suffix == "pdf" and b"%PDF-" in start[:1024]):
        return "pdf"
    if start.startswith((b"PK\3\4", b"PK\5\6")):
        return "package"
    if start.startswith(b"\xd0\xcf\x11\xe0"):
        return "old office"
    if text.startswith(b"{\\rtf"):
        return "rtf"
    headers = _HEADERS.match(re.sub(rb"\r\n?", b"\n", text[:START_BYTES]))
    if headers and (suffix in ("eml", "mht", "mhtml", "mbox") or _MAIL_HEADER.search(headers[0])):
        return "mail"
    # Many programs export a table as HTML under the name of a workbook or a letter.
    is_page = suffix in ("xls", "doc") and text.startswith(b"<") and b"<table" in text.lower()
    if is_page or suffix in ("html", "htm", "xhtml"):
        return "html"
    if suffix == "ipynb" and text.startswith(b"{"):
        return "notebook"
    return "text"
