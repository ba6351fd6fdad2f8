"""A copy of a document that is reworded for the converter, so that it reads as it is shown."""

import io
import re
import secrets
import zipfile
from typing import Any

from lxml import etree

from tillerman.documents.readers.package import Package, key_of
from tillerman.documents.readers.reading import TOO_LARGE, Reading, Unreadable

MOST_ELEMENTS = 2_000_000
"""In one part. The converter takes no more."""
W = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"
A = "{http://schemas.openxmlformats.org/drawingml/2006/main}"
P = "{http://schemas.openxmlformats.org/presentationml/2006/main}"
R = "{http://schemas.openxmlformats.org/officeDocument/2006/relationships}"
_MC = "{http://schemas.openxmlformats.org/markup-compatibility/2006}"
_STRICT = re.compile(rb"""(?<==["'])http://purl\.oclc\.org/ooxml/(\w+)/""")
_TRANSITIONAL = rb"http://schemas.openxmlformats.org/\1/2006/"
_NUMBER = re.compile(r"[-+]?\d{1,15}(\.\d+)?")


class Draft(Package):
    """A document's parts, with the usual namespaces. A change to a tree from `xml` is saved."""

    def __init__(self, archive: zipfile.ZipFile) -> None:
        super().__init__(archive)
        self._trees: dict[str, Any] = {}
        self._token = f"x{secrets.token_hex(6)}x"
        self._stood_for: list[tuple[str, bool]] = []

    def stored(self, name: str) -> bytes:
        """A part exactly as the file holds it."""
        return super().read(name)

    def read(self, name: str) -> bytes:
        data = self.stored(name)
        if data.count(b"<") - data.count(b"</") > MOST_ELEMENTS:
            raise Unreadable(TOO_LARGE)
        if b"purl.oclc.org" in data:
            return _STRICT.sub(_TRANSITIONAL, data)
        return data

    def xml(self, name: str) -> Any:
        key = key_of(name)
        if key not in self._trees:
            root = super().xml(name)
            etree.strip_tags(root, etree.Comment, etree.ProcessingInstruction, etree.Entity)
            _choose_alternatives(root)
            self._trees[key] = root
        return self._trees[key]

    def stand_in(self, text: str, starts_page: bool = False) -> str:
        """A word that no document can hold. `filled_in` puts the text in its place."""
        self._stood_for.append((text, starts_page))
        return f"{self._token}{len(self._stood_for) - 1}x"

    def filled_in(self, converted: str) -> Reading:
        """Converted text with what its stand-ins stand for, and where its pages start."""
        pieces = re.split(rf"{self._token}(\d+)x", converted)
        starts = []
        length = 0
        for at in range(1, len(pieces), 2):
            length += len(pieces[at - 1])
            pieces[at], starts_page = self._stood_for[int(pieces[at])]
            if starts_page:
                starts.append(length)
            length += len(pieces[at])
        return Reading("".join(pieces), page_starts=starts)

    def saved(self) -> bytes:
        """The document as it now is. Its pictures are emptied, since nothing reads them."""
        file = io.BytesIO()
        with zipfile.ZipFile(file, "w") as archive:
            for key, member in self._members.items():
                data = b""
                if key in self._trees:
                    data = etree.tostring(self._trees[key], encoding="UTF-8")
                elif key.endswith(("ml", ".rels", "mimetype")):
                    data = self.read(key)
                archive.writestr(member.filename, data)
        return file.getvalue()

    def release(self) -> None:
        """Free the trees, since the converter needs as much memory again."""
        self._trees.clear()


def number(text: str | None, default: float = 0) -> float:
    """The number that an attribute starts with, or the default if it has none."""
    found = _NUMBER.match(text or "")
    if not found:
        return default
    return float(found[0])


def remove(element: Any) -> None:
    """Take an element out of its tree, and keep the text that follows it."""
    parent = element.getparent()
    previous = element.getprevious()
    if element.tail and previous is None:
        parent.text = (parent.text or "") + element.tail
    elif element.tail:
        previous.tail = (previous.tail or "") + element.tail
    parent.remove(element)


def _choose_alternatives(root: Any) -> None:
    """Keep one form of what is stored twice: the newer, unless only the older has text."""
    for both in list(root.iter(f"{_MC}AlternateContent")):
        forms = list(both)
        with_text = (each for each in forms if each.find(".//{*}t") is not None)
        chosen = next(with_text, None)
        if chosen is None and forms:
            chosen = forms[0]
        for each in forms:
            if each is not chosen:
                both.remove(each)
    etree.strip_tags(root, f"{_MC}AlternateContent", f"{_MC}Choice", f"{_MC}Fallback")
