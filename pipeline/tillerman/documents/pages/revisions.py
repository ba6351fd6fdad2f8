"""Making a copy of a document show its tracked changes, or read as if they were accepted."""

import re

from lxml import etree

from tillerman.documents.editors.parts import Parts
from tillerman.documents.pages.redline import draw_changes
from tillerman.documents.readers.reading import Unreadable

_IN_DOCX = re.compile(rb"<(?:\w+:)?(?:ins|del|moveFrom|moveTo|[rp]PrChange)\s")
_STORIES = ("header", "footer", "footnotes", "endnotes")
_ODF_PARTS = ("content.xml", "styles.xml")
_ODF_MARKS = ("{*}tracked-changes", "{*}change", "{*}change-start", "{*}change-end")


def has_revisions(data: bytes, kind: str) -> bool:
    if kind == "odt":
        return any(b"changed-region" in Parts(data).read(name) for name in _ODF_PARTS)
    if kind != "docx":
        return False
    parts = Parts(data)
    return any(_IN_DOCX.search(parts.read(name)) for name in _stories(parts))


def _stories(parts: Parts) -> list[str]:
    """The names of a DOCX file's parts with text, the main one first."""
    return [parts.main, *parts.related(parts.main, *_STORIES).values()]


def shown(data: bytes, kind: str) -> bytes:
    """A DOCX or ODT file that shows its tracked changes, whatever its settings."""
    parts = Parts(data)
    if kind == "docx":
        for name in parts.related(parts.main, "settings").values():
            etree.strip_elements(parts.xml(name), "{*}revisionView")
        draw_changes([parts.xml(name) for name in _stories(parts)])
    for setting in parts.xml("settings.xml").iter("{*}config-item"):
        if "ShowRedlineChanges" in setting.values():
            setting.text = "true"
    return parts.saved(compresses=False)


def accepted(data: bytes, kind: str) -> bytes:
    """A DOCX or ODT file with its tracked changes accepted."""
    if kind == "odt":  # It keeps what was deleted apart from its text.
        parts = Parts(data)
        for name in _ODF_PARTS:
            etree.strip_elements(parts.xml(name), *_ODF_MARKS, with_tail=False)
        return parts.saved(compresses=False)
    import rdocx

    try:
        document = rdocx.Document.from_bytes(data)
        document.accept_all()
        clean = bytes(document.to_bytes())
    except rdocx.RdocxError:
        clean = data
    if has_revisions(clean, kind):
        raise Unreadable("has tracked changes that can only be shown marked. Set revisions")
    return clean
