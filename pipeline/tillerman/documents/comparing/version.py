"""One version of an Office file: the parts that are in use, and how they refer to each other."""

import io
import zipfile
from collections.abc import Collection, Iterator
from dataclasses import replace
from functools import cached_property
from typing import Any
from urllib.parse import unquote

from lxml import etree

from tillerman.documents.comparison import Kind
from tillerman.documents.readers.package import Link, Package, key_of
from tillerman.documents.readers.reading import DAMAGED, Unreadable
from tillerman.documents.xml_names import local_name

PARSER = etree.XMLParser(resolve_entities=False, remove_comments=True, remove_pis=True)
SHEET_KINDS = ("worksheet", "chartsheet", "dialogsheet", "xlMacrosheet", "xlIntlMacrosheet")
_KINDS: dict[str, Kind] = {"workbook": "workbook", "document": "document", "presentation": "deck"}
_LISTED_KINDS = (*SHEET_KINDS, "slide", "header", "footer")
"""A part of these kinds is in use only if the main part names it. Scripts leave the others."""
Stamp = tuple[int, int]
"""A part's size and checksum, which tell without unpacking it whether its bytes are the same."""


class Version(Package):
    """Parts are named by their keys. XML is parsed strictly, since damage has to be noticed."""

    def __init__(self, data: bytes) -> None:
        super().__init__(zipfile.ZipFile(io.BytesIO(data)))
        self.data = data
        self._trees: dict[str, Any] = {}
        self._links: dict[str, dict[str, Link]] = {}
        root = local_name(self.xml(self.main))
        if root not in _KINDS:
            raise Unreadable(DAMAGED)
        self.kind = _KINDS[root]

    def stamp(self, part: str) -> Stamp:
        member = self._members.get(part)
        if member is None:
            return 0, 0
        return member.file_size, member.CRC

    def xml(self, name: str) -> Any:
        if name not in self._trees:
            self._trees[name] = etree.fromstring(self.read(name) or b"<none/>", PARSER)
        return self._trees[name]

    def links(self, source: str) -> dict[str, Link]:
        if source not in self._links:
            spelled = super().links(source)
            self._links[source] = {id: _in_one_spelling(link) for id, link in spelled.items()}
        return self._links[source]

    def linked(self, source: str, element: Any) -> str:
        """The part that an element of `source` names by its `r:id`. Empty if there is none."""
        id = next((value for key, value in element.items() if key.endswith("}id")), "")
        link = self.links(source).get(id)
        return link.target if link else ""

    def below(self, source: str, without: Collection[str] = ()) -> dict[str, str]:
        """The kind of each part that `source` leads to, by way of no kind in `without`."""
        found: dict[str, str] = {}
        waiting = [source]
        while waiting:
            for link in self._in_use(waiting.pop()):
                if link.kind not in without and link.target not in found:
                    found[link.target] = link.kind
                    waiting.append(link.target)
        found.pop(source, None)
        return found

    @cached_property
    def parts(self) -> dict[str, str]:
        """The kind of each part that is in use, whether or not the archive has it."""
        return self.below("")

    def _in_use(self, source: str) -> Iterator[Link]:
        for id, link in self.links(source).items():
            is_unlisted = source != self.main or id not in self._ids_in_main
            if not (link.is_external or (link.kind in _LISTED_KINDS and is_unlisted)):
                yield link

    @cached_property
    def _ids_in_main(self) -> set[str]:
        tags = ("{*}sheet", "{*}sldId", "{*}headerReference", "{*}footerReference")
        return {value for each in self.xml(self.main).iter(*tags) for value in each.values()}


def _in_one_spelling(link: Link) -> Link:
    if link.is_external:
        return replace(link, target=unquote(link.target))
    return replace(link, target=key_of(link.target))
