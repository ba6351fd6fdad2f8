"""Finding the text of a page that a person would not see.

Colours and places only raise the suspicion. The page is then drawn with and without the suspect
text, and a word is hidden if that makes no difference where it stands.
"""

import ctypes
from collections.abc import Iterator
from dataclasses import dataclass
from enum import StrEnum
from typing import Any

import pypdfium2
from pypdfium2 import raw

from tillerman.documents.readers.pdf_page.spans import Box, Span, TextObject

SMALLEST_TYPE = 2
"""In points."""
FAINT = 16
"""A difference of no more than this, out of 255, in each of red, green and blue is not seen."""
CLEAR = 60
"""Text that differs from its background by this much needs no drawing to be called visible."""
MOST_SHAPES = 300
"""With more, drawing the page is quicker than comparing each shape with each text."""
PIXELS = 1200
Colour = tuple[int, int, int, int]
_PAPER = (255, 255, 255, 255)
_UNPAINTED = (raw.FPDF_TEXTRENDERMODE_INVISIBLE, raw.FPDF_TEXTRENDERMODE_CLIP)


class Hidden(StrEnum):
    WHITE = "white text"
    COVERED = "text that is covered or has the colour of its background"
    TINY = "tiny text"
    INVISIBLE = "invisible text"
    OUTSIDE = "text beyond the edge"


@dataclass(frozen=True, slots=True)
class _Shape:
    order: int
    box: Box
    colour: Colour | None
    """None for a picture."""


class Artwork:
    """What a page draws, in order: its pictures, its filled shapes and its text objects."""

    def __init__(self, page: Any) -> None:
        self._page = page
        self._shapes: list[_Shape] = []
        self._texts: dict[bytes, tuple[int, Any]] = {}
        for order, (handle, kind, matrix) in enumerate(_objects(page.raw, None)):
            if kind == raw.FPDF_PAGEOBJ_TEXT:
                self._texts[bytes(handle)] = (order, handle)
            elif kind == raw.FPDF_PAGEOBJ_IMAGE:
                self._shapes.append(_Shape(order, _bounds(handle, matrix), None))
            elif kind == raw.FPDF_PAGEOBJ_SHADING or _is_filled(handle):
                box = _bounds(handle, matrix)
                if min(box[2] - box[0], box[3] - box[1]) > SMALLEST_TYPE:  # Not a rule.
                    self._shapes.append(_Shape(order, box, _colour(handle)))
        self._pictures = [shape for shape in self._shapes if shape.colour is None]

    def picture_shares(self) -> list[float]:
        """The share of the page that each picture covers."""
        width, height = self._page.get_size()
        boxes = [picture.box for picture in self._pictures]
        return [(box[2] - box[0]) * (box[3] - box[1]) / (width * height or 1) for box in boxes]

    def hidden(self, spans: list[Span]) -> dict[Span, Hidden]:
        objects: dict[TextObject, list[Span]] = {}
        for span in spans:
            objects.setdefault(span.source, []).append(span)
        unpainted = {each for each in objects if _is_unpainted(each.handle)}
        recognised = self._recognised(objects, unpainted)
        edges = self._page.get_bbox()
        hidden = {span: Hidden.OUTSIDE for span in spans if not _meet(span.box, edges)}
        suspects = {}
        for source, own in objects.items():
            if source in recognised:
                continue
            if source in unpainted or source.size < SMALLEST_TYPE:
                why = Hidden.INVISIBLE if source in unpainted else Hidden.TINY
                hidden.update(dict.fromkeys(own, why))
                continue
            suspicion = self._suspicion(source, _union(own))
            if suspicion:
                suspects[source] = suspicion
        if suspects:
            doubted = [span for span in spans if span.source in suspects and span not in hidden]
            trusted = {bytes(each.handle) for each in objects if each not in suspects}
            for span in self._unseen(doubted, trusted):
                hidden[span] = suspects[span.source]
        return hidden

    def _recognised(
        self, objects: dict[TextObject, list[Span]], unpainted: set[TextObject]
    ) -> set[TextObject]:
        """The text that OCR has laid over or under a scan, which is what the scan shows.

        A picture that has more ordinary text on it than such text is a background, not a scan.
        """
        recognised = set()
        for picture, share in zip(
            self._pictures[:MOST_SHAPES], self.picture_shares(), strict=False
        ):
            on_it = [each for each, own in objects.items() if _meet(own[0].box, picture.box)]
            layer = [
                each
                for each in on_it
                if each in unpainted or (share > 0.5 and self._order(each) < picture.order)
            ]
            if 2 * sum(len(objects[e]) for e in layer) > sum(len(objects[e]) for e in on_it):
                recognised.update(layer)
        return recognised

    def _order(self, source: TextObject) -> int:
        return self._texts.get(bytes(source.handle), (0, None))[0]

    def _suspicion(self, source: TextObject, box: Box) -> Hidden | None:
        colour = _colour(source.handle)
        is_pale = _contrast(colour, _PAPER) < CLEAR
        why = Hidden.WHITE if is_pale else Hidden.COVERED
        if colour[3] < CLEAR or _is_in_a_layer(source.handle):
            return Hidden.INVISIBLE
        if len(self._shapes) > MOST_SHAPES:
            return why
        order = self._order(source)
        core = _core(box, source.size)
        backgrounds: list[Colour | None] = [_PAPER]
        for shape in self._shapes:
            if not _meet(shape.box, core):
                continue
            if shape.order > order:
                return why
            if shape.box[0] <= core[0] and core[2] <= shape.box[2]:
                backgrounds.clear()
            backgrounds.append(shape.colour)
        for background in backgrounds:
            if _contrast(colour, background or _PAPER) < CLEAR:
                return why
        return None

    def _unseen(self, spans: list[Span], trusted: set[bytes]) -> Iterator[Span]:
        """Draw the page with all its text, and with only the trusted, and compare them."""
        from PIL import ImageChops

        scale = PIXELS / max(self._page.get_size())
        whole = self._page.render(scale=scale, draw_annots=False)
        # These include the copies by which some programs make type bold, which have no spans.
        others = [handle for key, (_, handle) in self._texts.items() if key not in trusted]
        for handle in others:
            raw.FPDFPageObj_SetIsActive(handle, False)
        bare = self._page.render(scale=scale, draw_annots=False)
        for handle in others:
            raw.FPDFPageObj_SetIsActive(handle, True)
        difference = ImageChops.difference(whole.to_pil(), bare.to_pil()).convert("RGB")
        edges = self._page.get_bbox()
        to_pixels = whole.get_posconv(self._page).to_bitmap
        for span in spans:
            box = _core(span.box, span.size)
            if not (span.text.isalnum() and _meet(box, edges)):  # A comma is in the margin.
                box = span.box
            lower = to_pixels(max(box[0], edges[0]), max(box[1], edges[1]))
            upper = to_pixels(min(box[2], edges[2]), min(box[3], edges[3]))
            xs, ys = zip(lower, upper, strict=True)
            place = difference.crop((min(xs), min(ys), max(xs) + 1, max(ys) + 1))
            if max(place.tobytes()) <= FAINT:
                yield span


def _objects(parent: Any, matrix: Any) -> Iterator[tuple[Any, int, Any]]:
    """Yield each object with its kind and its form's matrix. Without a matrix, it is a page."""
    count = raw.FPDFFormObj_CountObjects if matrix else raw.FPDFPage_CountObjects
    get = raw.FPDFFormObj_GetObject if matrix else raw.FPDFPage_GetObject
    for index in range(count(parent)):
        handle = get(parent, index)
        kind = raw.FPDFPageObj_GetType(handle)
        if kind != raw.FPDF_PAGEOBJ_FORM:
            yield handle, kind, matrix
            continue
        own = raw.FS_MATRIX()
        raw.FPDFPageObj_GetMatrix(handle, own)
        inner = pypdfium2.PdfMatrix.from_raw(own)
        yield from _objects(handle, inner.multiply(matrix) if matrix else inner)


def _bounds(handle: Any, matrix: Any) -> Box:
    sides = [ctypes.c_float() for _ in range(4)]
    raw.FPDFPageObj_GetBounds(handle, *sides)
    left, bottom, right, top = (side.value for side in sides)
    if matrix:
        left, bottom, right, top = matrix.on_rect(left, bottom, right, top)
    return left, bottom, right, top


def _is_filled(path: Any) -> bool:
    fill = ctypes.c_int()
    return bool(raw.FPDFPath_GetDrawMode(path, fill, ctypes.c_int()) and fill.value)


def _is_unpainted(text: Any) -> bool:
    return raw.FPDFTextObj_GetTextRenderMode(text) in _UNPAINTED


def _is_in_a_layer(handle: Any) -> bool:
    """True for optional content, which may be turned off."""
    for index in range(raw.FPDFPageObj_CountMarks(handle)):
        name = (ctypes.c_ushort * 3)()
        mark = raw.FPDFPageObj_GetMark(handle, index)
        raw.FPDFPageObjMark_GetName(mark, name, ctypes.sizeof(name), ctypes.c_ulong())
        if bytes(name) == "OC\0".encode("utf-16-le"):
            return True
    return False


def _colour(handle: Any) -> Colour:
    red, green, blue, alpha = (ctypes.c_uint() for _ in range(4))
    if not raw.FPDFPageObj_GetFillColor(handle, red, green, blue, alpha):
        return 0, 0, 0, 255
    return red.value, green.value, blue.value, alpha.value


def _contrast(one: Colour, other: Colour) -> int:
    return max(abs(one[0] - other[0]), abs(one[1] - other[1]), abs(one[2] - other[2]))


def _meet(one: Box, other: Box) -> bool:
    return one[0] <= other[2] and other[0] <= one[2] and one[1] <= other[3] and other[1] <= one[3]


def _union(spans: list[Span]) -> Box:
    lefts, bottoms, rights, tops = zip(*[span.box for span in spans], strict=True)
    return min(lefts), min(bottoms), max(rights), max(tops)


def _core(box: Box, size: float) -> Box:
    """A box without its margins, into which the neighbouring lines may reach."""
    across = min(size, box[2] - box[0]) / 4
    up = min(size, box[3] - box[1]) / 4
    return box[0] + across, box[1] + up, box[2] - across, box[3] - up
