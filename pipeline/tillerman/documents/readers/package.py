"""The parts of a document that is a ZIP archive, and how they refer to each other.

All that reads, edits or compares such a file builds on `Package`, and so finds the same parts.
"""

import posixpath
import zipfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import IO, Any
from urllib.parse import unquote

from lxml import etree

from tillerman.documents.readers.archive import unpacked
from tillerman.documents.xml_names import links_of

LARGEST_PART = 250_000_000
"""For a part that is read whole."""
_PICTURES = (
    ".png",
    ".jpg",
    ".jpeg",
    ".gif",
    ".webp",
    ".bmp",
    ".tif",
    ".tiff",
    ".emf",
    ".wmf",
    ".svg",
)


@dataclass(frozen=True, slots=True)
class Link:
    kind: str
    """The last word of the relationship's type, such as "chart"."""
    target: str
    """A part's name, or else an address."""
    is_external: bool = False


def key_of(name: str) -> str:
    """One spelling for a part's name, which files give in either case and with or without %20."""
    plain = unquote(name).replace("\\", "/").lstrip("/").lower()
    return plain.replace("%", "%25")  # So that a key is its own key.


class Package:
    """A document's parts. Elements are found by local name: strict formats use other namespaces."""

    def __init__(self, archive: zipfile.ZipFile) -> None:
        self.archive = archive
        self._members = {key_of(each.filename): each for each in archive.infolist()}

    def __contains__(self, name: str) -> bool:
        return key_of(name) in self._members

    @cached_property
    def main(self) -> str:
        """The part that is the document, the workbook or the deck. Empty if there is none."""
        return self.part_of("", "officeDocument")

    @property
    def is_binary_workbook(self) -> bool:
        return self.main.endswith(".bin")

    @property
    def is_encrypted(self) -> bool:
        """True for an OpenDocument file with a password. An Office file with one is no ZIP."""
        return "mimetype" in self and b"encryption-data" in self.read("META-INF/manifest.xml")

    def read(self, name: str) -> bytes:
        """The part's bytes, or none if it is missing. Raises `TooLarge`."""
        member = self._members.get(key_of(name))
        if not member:
            return b""
        return unpacked(self.archive, member, LARGEST_PART)

    def open(self, name: str) -> IO[bytes]:
        """A part of any size, as the archive holds it."""
        return self.archive.open(self._members[key_of(name)])

    def xml(self, name: str) -> Any:
        """The part's root, which is an empty element if it is missing. Damage is passed over."""
        parser = etree.XMLParser(resolve_entities=False, recover=True)
        found = etree.fromstring(self.read(name) or b"<none/>", parser)
        if found is None:
            return etree.Element("none")
        return found

    def stream(self, name: str, *tags: str) -> Iterator[Any]:
        """The elements with these names, in a part of any size. Each is emptied after its turn."""
        with self.open(name) as file:
            wanted = [f"{{*}}{tag}" for tag in tags]
            for _, element in etree.iterparse(file, tag=wanted, resolve_entities=False):
                yield element
                element.clear()
                while element.getprevious() is not None:
                    del element.getparent()[0]

    def links(self, source: str) -> dict[str, Link]:
        """What a part refers to, by id. "" is the package itself."""
        folder = posixpath.dirname(source)
        listed = self.xml(links_of(source)).iter("{*}Relationship")
        return {each.get("Id"): _link(each, folder) for each in listed}

    def related(self, source: str, *kinds: str) -> dict[str, str]:
        """The parts of these kinds that a part refers to, by id."""
        links = self.links(source).items()
        return {
            id: each.target for id, each in links if each.kind in kinds and not each.is_external
        }

    def part_of(self, source: str, kind: str) -> str:
        """The first part of a kind that `source` refers to. Empty if there is none."""
        return next(iter(self.related(source, kind).values()), "")

    def addresses(self, source: str) -> dict[str, str]:
        """The web addresses and the like that a part links to, by id."""
        return {id: each.target for id, each in self.links(source).items() if each.is_external}

    def names(self) -> Iterable[str]:
        """The key of each part."""
        return self._members

    def pictures(self) -> int:
        return sum(name.endswith(_PICTURES) and "thumbnail" not in name for name in self._members)


def _link(element: Any, folder: str) -> Link:
    kind = element.get("Type", "").rpartition("/")[2]
    target = element.get("Target", "")
    if element.get("TargetMode") == "External" or kind == "hyperlink":
        return Link(kind, target, is_external=True)
    path = posixpath.join("/", folder, target.replace("\\", "/"))
    return Link(kind, posixpath.normpath(path).lstrip("/"))


def attribute(element: Any, name: str) -> str:
    return next((str(v) for k, v in element.attrib.items() if k.rpartition("}")[2] == name), "")


def one_line(pieces: Iterable[str | None]) -> str:
    return " ".join("".join(piece or "" for piece in pieces).split())
