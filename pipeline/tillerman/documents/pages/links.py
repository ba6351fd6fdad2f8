"""Cutting a copy's links to other files and addresses, which LibreOffice might follow.

Its own settings stop most, but not the pictures that an SVG picture names. Links to click on stay.
"""

import base64
import posixpath
import zlib
from collections.abc import Callable
from contextlib import suppress
from typing import Any
from urllib.parse import unquote

from lxml import etree

from tillerman.documents import images
from tillerman.documents.editors.parts import Parts, parsed
from tillerman.documents.readers.reading import TOO_LARGE, Unreadable
from tillerman.documents.xml_names import local_name

DEEPEST = 3
LARGEST_SVG = 20_000_000
_GZIP = b"\x1f\x8b"


def cut_links(parts: Parts, depth: int = 0) -> bool:
    """Cut the links of a package, and of those inside it. True if one was to a picture."""
    is_open_document = "META-INF/manifest.xml" in parts or "mimetype" in parts
    were_pictures: list[bool] = []
    for name in list(parts.names()):
        data = parts.read(name)
        safe = _without_links(data, depth)
        if safe != data:
            parts.write(name, safe)
        if name.endswith(".rels"):
            were_pictures += map(_cut_relationship, parts.xml(name).iter("{*}Relationship"))
        elif is_open_document and name.endswith(("content.xml", "styles.xml")):
            were_pictures.append(_cut_open_document(parts, name, depth))
    return any(were_pictures)


def _without_links(data: bytes, depth: int) -> bytes:
    """A part made safe if it is a package or an SVG picture, whatever its name. Else the same."""
    if data.startswith(b"PK\3\4"):
        if depth == DEEPEST:
            raise Unreadable(TOO_LARGE)
        inner = Parts(data)
        cut_links(inner, depth + 1)
        return inner.saved(compresses=False)
    text = data
    if data.startswith(_GZIP):
        with suppress(zlib.error):
            text = zlib.decompressobj(wbits=31).decompress(data, LARGEST_SVG)
    if images.is_image(data) or b"<svg" not in text[:8192]:
        return data
    try:
        root = parsed(text)
    except etree.XMLSyntaxError:
        return b""
    drawings = list(root.iter("{*}svg"))
    for drawing in drawings:
        _cut_addresses(drawing, _is_in_the_drawing)
    return bytes(etree.tostring(root)) if drawings else data


def _cut_relationship(link: Any) -> bool:
    kind = link.get("Type", "").rpartition("/")[2]
    if link.get("TargetMode", "Internal") == "Internal" or kind == "hyperlink":
        return False
    link.set("Target", "left-out")
    return bool(kind == "image")


def _cut_open_document(parts: Parts, name: str, depth: int) -> bool:
    def is_inside(address: str) -> bool:
        path = posixpath.normpath(posixpath.join(posixpath.dirname(name), unquote(address)))
        return ":" not in path and "\\" not in path and not path.startswith(("/", ".."))

    root = parts.xml(name)
    for inline in root.iter("{*}binary-data"):
        data = base64.b64decode("".join(inline.itertext()))
        inline.clear(keep_tail=True)
        inline.text = base64.b64encode(_without_links(data, depth)).decode()
    return _cut_addresses(root, is_inside)


def _is_in_the_drawing(address: str) -> bool:
    head, _, content = address.partition(",")
    if head.startswith("data:") and head.endswith(";base64"):
        with suppress(ValueError):
            return images.is_image(base64.b64decode(content))
    return address.startswith("#")


def _cut_addresses(root: Any, may_stay: Callable[[str], bool]) -> bool:
    """Remove each `href` that leads elsewhere. True if one was a picture's."""
    was_picture = False
    for element in root.iter("{*}*"):
        for name, address in element.items():
            is_link = name.rpartition("}")[2] == "href" and local_name(element) != "a"
            if is_link and address and not may_stay(address):
                del element.attrib[name]
                was_picture = was_picture or local_name(element) == "image"
    return was_picture
