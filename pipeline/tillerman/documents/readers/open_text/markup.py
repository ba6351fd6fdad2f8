"""The namespaces of OpenDocument, and the text of its paragraphs."""

from collections.abc import Iterator
from typing import Any

from tillerman.documents.readers.stretches import Piece

_OASIS = "urn:oasis:names:tc:opendocument:xmlns"
OFFICE = f"{{{_OASIS}:office:1.0}}"
TEXT = f"{{{_OASIS}:text:1.0}}"
STYLE = f"{{{_OASIS}:style:1.0}}"
DRAW = f"{{{_OASIS}:drawing:1.0}}"
TABLE = f"{{{_OASIS}:table:1.0}}"
SHOW = f"{{{_OASIS}:presentation:1.0}}"
FO = f"{{{_OASIS}:xsl-fo-compatible:1.0}}"
SVG = f"{{{_OASIS}:svg-compatible:1.0}}"
PARAGRAPHS = (f"{TEXT}p", f"{TEXT}h")
_GAPS = (f"{TEXT}s", f"{TEXT}tab", f"{TEXT}line-break")
_APART = (*PARAGRAPHS, f"{TEXT}note", f"{TEXT}number")


def pieces_of(element: Any) -> Iterator[Piece | None]:
    """A paragraph's own text, without that of its notes and shapes. None is a space."""
    if element.text:
        yield Piece(element)
    for inner in element:
        if inner.tag in _GAPS:
            yield None
        elif inner.tag not in _APART and not inner.tag.startswith((DRAW, OFFICE)):
            yield from pieces_of(inner)
        if inner.tail:
            yield Piece(inner, is_tail=True)
