"""An Office file while it is edited. A part that is not changed keeps its bytes."""

import copy
import io
import posixpath
import zipfile
from collections.abc import Iterable
from functools import cached_property
from itertools import count
from typing import Any

from lxml import etree

from tillerman.documents.readers.draft import Draft
from tillerman.documents.readers.package import Package, key_of
from tillerman.documents.xml_names import links_of, sibling_tag

_TYPES = "[Content_Types].xml"
_LINKS_NAMESPACE = "http://schemas.openxmlformats.org/package/2006/relationships"


def parsed(data: bytes) -> Any:
    """Parse XML strictly, since what a lenient parser drops would be lost on saving."""
    return etree.fromstring(data, etree.XMLParser(resolve_entities=False))


def serialised(root: Any) -> bytes:
    tree = root.getroottree()
    return bytes(etree.tostring(tree, xml_declaration=True, encoding="UTF-8", standalone=True))


class Parts(Package):
    """The parts of a DOCX, XLSX or PPTX file. Change a tree that `xml` gives, and it is saved."""

    def __init__(self, data: bytes) -> None:
        super().__init__(zipfile.ZipFile(io.BytesIO(data)))
        self._written: dict[str, bytes] = {}
        self._trees: dict[str, Any] = {}
        self._as_parsed: dict[str, bytes] = {}
        """Each tree serialised before any change, to tell whether it has had one."""

    @cached_property
    def draft(self) -> Draft:
        """The file before the edit, as the readers take it. Nothing of this is saved."""
        return Draft(self.archive)

    def read(self, name: str) -> bytes:
        key = key_of(name)
        if key in self._trees:
            now = serialised(self._trees[key])
            if now != self._as_parsed[key]:
                return now
        if key in self._written:
            return self._written[key]
        return super().read(name)

    def xml(self, name: str) -> Any:
        key = key_of(name)
        if key not in self._members:
            return etree.Element("none")
        if key not in self._trees:
            root = parsed(self.read(name))
            self._trees[key] = root
            self._as_parsed[key] = serialised(root)
        return self._trees[key]

    def write(self, name: str, data: bytes, content_type: str = "") -> None:
        """Replace a part or add one. A new one needs its `content_type`, unless it holds links."""
        key = key_of(name)
        self._members.setdefault(key, zipfile.ZipInfo(name))
        self._trees.pop(key, None)
        self._written[key] = data
        if content_type:
            types = self.xml(_TYPES)
            tag = sibling_tag(types, "Override")
            etree.SubElement(types, tag, PartName=f"/{name}", ContentType=content_type)

    def unused_name(self, pattern: str) -> str:
        """A free name for a part, from a pattern such as "xl/worksheets/sheet{}.xml"."""
        names = map(pattern.format, count(1))
        return next(name for name in names if name not in self)

    def link(self, source: str, kind: str, target: str) -> str:
        """Add a relationship between two parts, and return its id. `kind` is its whole URI."""
        name = links_of(source)
        if name not in self:
            self.write(name, f'<Relationships xmlns="{_LINKS_NAMESPACE}"/>'.encode())
        links = self.xml(name)
        taken = {each.get("Id") for each in links}
        id = next(f"rId{number}" for number in count(1) if f"rId{number}" not in taken)
        path = posixpath.relpath(f"/{target}", f"/{posixpath.dirname(source)}")
        etree.SubElement(links, sibling_tag(links, "Relationship"), Id=id, Type=kind, Target=path)
        return id

    def remove(self, source: str, kind: str) -> None:
        """Remove the parts of this kind that `source` refers to, with their links and types."""
        for id, name in self.related(source, kind).items():
            key = key_of(name)
            self._members.pop(key, None)
            _drop(each for each in self.xml(links_of(source)) if each.get("Id") == id)
            _drop(each for each in self.xml(_TYPES) if key_of(each.get("PartName", "")) == key)

    def saved(self, compresses: bool = True) -> bytes:
        file = io.BytesIO()
        method = zipfile.ZIP_DEFLATED if compresses else zipfile.ZIP_STORED
        with zipfile.ZipFile(file, "w") as archive:
            for key, member in self._members.items():
                archive.writestr(copy.copy(member), self.read(key), method)
        return file.getvalue()


def _drop(elements: Iterable[Any]) -> None:
    for each in list(elements):
        each.getparent().remove(each)
