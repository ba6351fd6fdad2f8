"""How each run of a Word document looks, by its own formatting and by its styles."""

import re
from dataclasses import dataclass
from typing import Any

from tillerman.documents.readers.draft import W, number
from tillerman.documents.readers.stretches import PLAIN, Look, Piece, Script, spell_out
from tillerman.documents.readers.symbol_fonts import is_symbolic, shown_in
from tillerman.documents.readers.visibility import (
    BLACK,
    SMALLEST_POINTS,
    WHITE,
    Colour,
    Grounds,
    Hiding,
    blending,
)
from tillerman.documents.readers.word.grounds import Surfaces
from tillerman.documents.readers.word.markup import IS_OURS, VAL, child, is_on, new_text, value
from tillerman.documents.readers.word.styles import Styles, nearest

_SCRIPTS: dict[str | None, Script] = {"superscript": "raised", "subscript": "lowered"}
_HIGHLIGHTS: dict[str, Colour] = {
    "white": WHITE,
    "black": BLACK,
    "yellow": (255, 255, 0),
    "red": (255, 0, 0),
    "green": (0, 255, 0),
    "blue": (0, 0, 255),
    "cyan": (0, 255, 255),
    "magenta": (255, 0, 255),
}
_MATHS = "{http://schemas.openxmlformats.org/officeDocument/2006/math}"
_W14 = "{http://schemas.microsoft.com/office/word/2010/wordml}"
_NEWER_EFFECTS = (
    ("textOutline", "solidFill"),
    ("textOutline", "gradFill"),
    ("textFill", "gradFill"),
    ("shadow", "schemeClr"),
    ("glow", "schemeClr"),
)
_GAPS = (f"{W}tab", f"{W}br", f"{W}cr")
_INDEX = re.compile(r"[-+−]?\d{1,3}|[-+−]")
_LEAST_SHIFT = 2
"""In points."""
_NARROWEST = 10
"""The percentage of its width below which a letter cannot be read."""


@dataclass(frozen=True, slots=True)
class _Format:
    script: Script = ""
    hiding: Hiding | None = None
    colour: Colour | None = None
    """None if Word chooses it, or if an effect shows the letters whatever their colour."""
    grounds: Grounds = ()
    font: str = ""
    shift: Script = ""
    """Where the text was moved by hand. That is also done to line words up with a picture."""


class Looks:
    def __init__(self, styles: Styles, surfaces: Surfaces) -> None:
        self._styles = styles
        self._surfaces = surfaces
        self._formats: dict[tuple[Any, ...], _Format] = {}

    def spell_out(self, root: Any, covered: set[Any]) -> list[Hiding]:
        """Write the looks into the text. `covered` are the paragraphs under merged cells."""
        runs: dict[Any, list[Any]] = {}
        for run in root.iter(f"{W}r", f"{_MATHS}r"):
            paragraph = run.getparent()
            if paragraph.tag != f"{W}p":
                paragraph = next(run.iterancestors(f"{W}p"), paragraph)
            runs.setdefault(paragraph, []).append(run)
        found = []
        for paragraph, own in runs.items():
            found += spell_out(self._pieces(paragraph, own, paragraph in covered))
        return found

    def _pieces(
        self, paragraph: Any, runs: list[Any], is_covered: bool
    ) -> list[tuple[Piece, Look]]:
        style = self._styles.id_of(paragraph)
        surface = self._surfaces.under(paragraph)
        whole = Hiding.SET if is_covered else surface.hiding
        grounds: Grounds = ()
        pieces = []
        for run in runs:
            form = self._format(run, style, surface.has_own_colour)
            hiding = whole or form.hiding
            if form.colour and not hiding:
                grounds = grounds or self._surfaces.grounds(paragraph)
                hiding = blending(form.colour, form.grounds or grounds)
            look = PLAIN
            script = form.script
            if form.shift and _INDEX.fullmatch(run.findtext(f"{W}t", "")):
                script = script or form.shift
            if (hiding or script) and run.get(IS_OURS) is None:
                look = Look(script, hiding)
                for gap in list(run.iterchildren(*_GAPS)):
                    run.replace(gap, new_text(" "))
            for text in run.iterchildren(f"{W}t", f"{_MATHS}t"):
                if form.font and text.text and run.get(IS_OURS) is None:
                    text.text = shown_in(form.font, text.text)
                pieces.append((Piece(text), look))
        return pieces

    def _format(self, run: Any, style: str | None, has_own_colour: bool) -> _Format:
        properties = child(run, "rPr")
        settings: tuple[Any, ...] = ()
        if properties is not None:
            settings = tuple([(each.tag, *each.items()) for each in properties.iter()])
        key = (style, settings, has_own_colour)
        if key not in self._formats:
            self._formats[key] = self._resolved(run, style, has_own_colour)
        return self._formats[key]

    def _resolved(self, run: Any, style: str | None, has_own_colour: bool) -> _Format:
        of_run = self._styles.chain(value(run, "rPr", "rStyle"))
        of_paragraph = self._styles.chain(style)
        holders = [run, *of_run, *of_paragraph, self._styles.defaults]

        def setting(name: str) -> str | None:
            element = nearest(holders, "rPr", name)
            return None if element is None else str(element.get(VAL, ""))

        is_hidden = is_on(child(run, "rPr", "vanish"))
        if child(run, "rPr", "vanish") is None:  # In styles, a second one undoes the first.
            by_run = is_on(nearest(of_run, "rPr", "vanish"))
            is_hidden = by_run != is_on(nearest(holders[1 + len(of_run) :], "rPr", "vanish"))
        hiding = None
        if is_hidden:
            hiding = Hiding.SET
        elif _points(setting("sz")) < SMALLEST_POINTS or 0 < number(setting("w")) < _NARROWEST:
            hiding = Hiding.TINY
        colour = None
        colours = nearest(holders[:-1] if has_own_colour else holders, "rPr", "color")
        if colours is not None and not _has_effect(holders):
            colour = self._surfaces.colour(colours, "val")
        grounds = self._surfaces.shading(nearest(holders, "rPr", "shd"))
        highlight = setting("highlight")
        if highlight and highlight != "none":
            grounds = (_HIGHLIGHTS.get(highlight),)
        fonts = (child(each, "rPr", "rFonts") for each in holders)
        names = (
            each.get(f"{W}asciiTheme") or each.get(f"{W}ascii")
            for each in fonts
            if each is not None
        )
        font = next(filter(None, names), "")
        script = _SCRIPTS.get(setting("vertAlign"), "")
        if not is_symbolic(font):
            font = ""
        return _Format(script, hiding, colour, grounds, font, _shift(setting("position")))


def _shift(position: str | None) -> Script:
    points = _points(position or "0")
    if abs(points) < _LEAST_SHIFT:
        return ""
    return "raised" if points > 0 else "lowered"


def _points(size: str | None) -> float:
    if size and size.endswith("pt"):
        return number(size)
    return number(size, 20) / 2


def _has_effect(holders: list[Any]) -> bool:
    """True if letters have an edge, a shadow or a fill other than their colour."""
    if any(
        is_on(nearest(holders, "rPr", each)) for each in ("outline", "shadow", "emboss", "imprint")
    ):
        return True
    paths = [f"{W}rPr/{_W14}{name}/{_W14}{inner}" for name, inner in _NEWER_EFFECTS]
    present = [each for each in holders if each is not None]
    return any(holder.find(path) is not None for holder in present for path in paths)
