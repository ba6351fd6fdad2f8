"""How the text of an ODT or ODP file looks, by its styles and by what lies behind it.

Where shapes lie is not compared: any on a slide, or in a document, may be behind all its text.
"""

from dataclasses import dataclass, replace
from typing import Any

from tillerman.documents.readers.draft import number
from tillerman.documents.readers.open_text.markup import (
    DRAW,
    FO,
    PARAGRAPHS,
    SHOW,
    STYLE,
    SVG,
    TABLE,
    TEXT,
    pieces_of,
)
from tillerman.documents.readers.stretches import Look, Piece, Script, spell_out
from tillerman.documents.readers.symbol_fonts import shown_in
from tillerman.documents.readers.visibility import (
    SMALLEST_POINTS,
    WHITE,
    Colour,
    Grounds,
    Hiding,
    blending,
    hex_colour,
    joined,
)

LONGEST_CHAIN = 50
_POINTS = {"pt": 1, "in": 72, "cm": 72 / 2.54, "mm": 72 / 25.4, "pc": 12, "px": 0.75}
_FAMILIES = {f"{TEXT}span": "text", f"{TEXT}a": "text", f"{DRAW}page": "drawing-page"}
_FAMILIES |= dict.fromkeys(PARAGRAPHS, "paragraph") | {f"{TEXT}section": "section"}
_FAMILIES |= {f"{TABLE}{each}": each for each in ("table", "table-row", "table-cell")}
_FAMILIES |= {f"{STYLE}master-page": "drawing-page"}
_SHAPES = ("frame", "custom-shape", "rect", "ellipse", "circle", "polygon", "path", "caption")
_SHAPE_TAGS = tuple(DRAW + each for each in _SHAPES)
_PICTURES = (f"{DRAW}image", f"{DRAW}object", f"{DRAW}object-ole")
_PICTURE = "picture"
"""Stands among a style's settings for a picture as its background."""


@dataclass(frozen=True, slots=True)
class _Format:
    script: Script = ""
    hiding: Hiding | None = None
    colour: Colour | None = None
    points: float = 12
    font: str = ""
    grounds: Grounds = ()


class Looks:
    def __init__(self, own: Any, shared: Any) -> None:
        """`own` is the part whose text is looked at, and `shared` that with the named styles."""
        self._styles = {}
        for root in (shared, own):
            for each in root.iter(f"{STYLE}style"):
                self._styles[each.get(f"{STYLE}family"), each.get(f"{STYLE}name")] = each
        self._settings: dict[Any, dict[str, str]] = {}
        self._formats: dict[Any, _Format] = {}
        self._sizes = {"width": 0.0, "height": 0.0}
        self.paper: Grounds = ()
        for each in shared.iter(f"{STYLE}page-layout-properties"):
            for side, largest in self._sizes.items():
                self._sizes[side] = max(largest, _points(each.get(f"{FO}page-{side}")))
            self.paper = joined(self.paper, _fill(_flattened([each])) or (WHITE,))

    def settings(self, element: Any) -> dict[str, str]:
        """What an element's style sets, with the styles that it is based on."""
        family = "graphic" if element.tag in _SHAPE_TAGS else _FAMILIES.get(element.tag)
        names = [name for key, name in element.items() if key.endswith("}style-name")]
        if element.get(f"{SHOW}style-name"):
            family = "presentation"
        style = self._styles.get((family, next(iter(names), None)))
        if style not in self._settings:
            chain: list[Any] = []
            each = style
            while each is not None and len(chain) < LONGEST_CHAIN:
                chain.append(each)
                each = self._styles.get((family, each.get(f"{STYLE}parent-style-name")))
            self._settings[style] = _flattened([part for each in chain[::-1] for part in each])
        return self._settings[style]

    def fill(self, element: Any) -> Grounds:
        return _fill(self.settings(element))

    def floating(self, root: Any) -> Grounds:
        """What the shapes and pictures paint that text can lie on."""
        grounds: Grounds = ()
        for shape in root.iter(*_SHAPE_TAGS):
            if shape.get(f"{TEXT}anchor-type") == "as-char" and not len(shape.findall(".//{*}p")):
                continue
            has_picture = next(shape.iterchildren(*_PICTURES), None) is not None
            grounds = joined(grounds, (None,) if has_picture else self.fill(shape))
        return grounds

    def spell_out(self, root: Any, behind: Grounds) -> list[Hiding]:
        """Write the looks into the text. `behind` is what may show where nothing else is filled."""
        found = []
        for paragraph in root.iter(*PARAGRAPHS):
            pieces: list[tuple[Piece, Look]] = []
            is_after_gap = False
            for piece in pieces_of(paragraph):
                if piece is None:
                    is_after_gap = True
                    continue
                look = self._look(piece, behind)
                if is_after_gap and pieces and look == pieces[-1][1] != Look():
                    piece.text = f" {piece.text}"  # The gap itself falls behind the stretch.
                pieces.append((piece, look))
                is_after_gap = False
            found += spell_out(pieces)
        return found

    def _look(self, piece: Piece, behind: Grounds) -> Look:
        form = self._format(piece.element.getparent() if piece.is_tail else piece.element)
        if form.font:
            piece.text = shown_in(form.font, piece.text)
        hiding = form.hiding or blending(form.colour, form.grounds or behind)
        if not hiding and form.points < SMALLEST_POINTS:
            hiding = Hiding.TINY
        return Look(form.script, hiding)

    def _format(self, element: Any) -> _Format:
        if element is None or element.tag in (f"{DRAW}page", f"{SHOW}notes"):
            return _Format()
        if element not in self._formats:
            outer = self._format(element.getparent())
            if element.tag in (*_SHAPE_TAGS, f"{TEXT}note"):  # It takes nothing from its anchor.
                outer = _Format(hiding=outer.hiding)
            self._formats[element] = self._applied(element, outer)
        return self._formats[element]

    def _applied(self, element: Any, outer: _Format) -> _Format:
        settings = self.settings(element)
        form = outer
        if "none" in (settings.get(f"{TEXT}display"), element.get(f"{TEXT}display")):
            if element.tag in _FAMILIES:
                form = replace(form, hiding=Hiding.SET)
        elif element.get(f"{DRAW}display") == "none":
            form = replace(form, hiding=Hiding.SET)
        elif element.tag in _SHAPE_TAGS and self._is_outside(element):
            form = replace(form, hiding=Hiding.OUTSIDE)
        if element.tag == f"{TABLE}table" and element.get(f"{TABLE}template-name"):
            form = replace(form, grounds=(None,))
        if not settings:
            return form
        colour = hex_colour(settings.get(f"{FO}color")) or form.colour
        has_effect = settings.get(f"{FO}text-shadow", "none") != "none"
        switches = (f"{STYLE}use-window-font-color", f"{STYLE}text-outline")
        if has_effect or any(settings.get(each) == "true" for each in switches):
            colour = None
        size = settings.get(f"{FO}font-size", "100%")
        return _Format(
            script=_script(settings.get(f"{STYLE}text-position"), form.script),
            hiding=form.hiding,
            colour=colour,
            points=form.points * number(size) / 100 if size.endswith("%") else _points(size),
            font=settings.get(f"{STYLE}font-name", form.font),
            grounds=_fill(settings) or form.grounds,
        )

    def _is_outside(self, shape: Any) -> bool:
        """True for a shape that is off its slide."""
        if shape.getparent().tag != f"{DRAW}page" or shape.get(f"{DRAW}transform"):
            return False
        for axis, side in (("x", "width"), ("y", "height")):
            start = _points(shape.get(SVG + axis))
            if 0 < self._sizes[side] < start or start + _points(shape.get(SVG + side)) < 0:
                return True
        return False


def _flattened(groups: list[Any]) -> dict[str, str]:
    """The settings of a style's groups of properties. A later one overrules an earlier."""
    settings: dict[str, str] = {}
    for group in groups:
        if f"{FO}color" in group.attrib:
            settings.pop(f"{STYLE}use-window-font-color", None)
        settings.update(group.attrib)
        if any(len(each.attrib) or len(each) for each in group.iter(f"{STYLE}background-image")):
            settings[_PICTURE] = ""
    return settings


def _fill(settings: dict[str, str]) -> Grounds:
    kind = settings.get(f"{DRAW}fill", "none")
    is_sheer = number(settings.get(f"{DRAW}opacity"), 100) < 100
    if _PICTURE in settings or kind not in ("none", "solid") or is_sheer:
        return (None,)
    if kind == "solid":
        return (hex_colour(settings.get(f"{DRAW}fill-color")),)
    colour = hex_colour(settings.get(f"{FO}background-color"))
    return (colour,) if colour else ()


def _script(position: str | None, inherited: Script) -> Script:
    if position is None:
        return inherited
    if position.startswith("super") or number(position) > 0:
        return "raised"
    return "lowered" if position.startswith("sub") or number(position) < 0 else ""


def _points(length: str | None) -> float:
    return number(length) * _POINTS.get((length or "")[-2:], 1)
