"""Marking the text of a page or a mail that its own styles hide.

No script is run and no other style sheet is fetched. What depends on either is taken as visible.
"""

import re
from contextlib import suppress
from dataclasses import dataclass, replace

import PIL.ImageColor
from bs4 import BeautifulSoup, Tag
from bs4.element import NavigableString

from tillerman.documents.readers.draft import number
from tillerman.documents.readers.page_styles import Sheets, TooComplex
from tillerman.documents.readers.reading import Reading, marked_hidden
from tillerman.documents.readers.visibility import (
    BLACK,
    SMALLEST_POINTS,
    WHITE,
    Colour,
    Hiding,
    blending,
    phrases,
)

FAR_POINTS = 700
"""What is moved further than this to the left or up is off the page."""
_USUAL_POINTS = 12
_POINTS = {"px": 0.75, "pt": 1, "rem": _USUAL_POINTS, "in": 72, "cm": 28.3, "mm": 2.83}
_LENGTH = re.compile(r"(-?(?:\d{1,9}\.?\d{0,9}|\.\d{1,9}))([a-z%]*)")
_NO_PAINT = ("", "none", "transparent", "inherit", "initial", "unset")
_NOT_SHOWN = ("head", "script", "style", "noscript", "template", "svg")


@dataclass(frozen=True, slots=True)
class _State:
    """What an element hands down to those in it."""

    colour: Colour | None = BLACK
    ground: Colour | None = WHITE
    points: float = _USUAL_POINTS
    gone: Hiding | None = None
    """Nothing inside can undo it."""
    is_invisible: bool = False
    is_clear: bool = False

    @property
    def hiding(self) -> Hiding | None:
        if self.gone:
            return self.gone
        if self.is_invisible:
            return Hiding.SET
        if self.points < SMALLEST_POINTS:
            return Hiding.TINY
        if self.is_clear and self.ground:  # Over a gradient, it is how letters are filled.
            return Hiding.CLEAR
        return blending(self.colour, (self.ground,))


def mark_hidden(page: BeautifulSoup, reading: Reading) -> None:
    try:
        found = _hidden_texts(page)
    except TooComplex:
        reading.left_out.append("which of its text is hidden (its styles are too many to check)")
        return
    marked = {id(text): _marked(text) for text, _ in found}
    parents = {id(text.parent): text.parent for text, _ in found if text.parent}
    for parent in parents.values():  # Replacing one by one would search the parent for each.
        contents = [marked.get(id(each), each) for each in parent.contents]
        parent.clear()
        parent.extend(contents)
    reading.hidden += phrases(hiding for _, hiding in found)


def _marked(text: str) -> NavigableString:
    words = text.strip()
    return NavigableString(text.replace(words, marked_hidden(" ".join(words.split())), 1))


def _hidden_texts(page: BeautifulSoup) -> list[tuple[NavigableString, Hiding]]:
    sheets = Sheets(page)
    start = _State()
    if page.select_one("link[rel~=stylesheet i]") or any(
        "@import" in (each.string or "") for each in page("style")
    ):
        start = _State(colour=None, ground=None)
    is_painted_elsewhere = start.ground is None
    found = []
    waiting = [(each, start) for each in reversed(page.contents)]
    while waiting:
        node, state = waiting.pop()
        if isinstance(node, Tag):
            if node.name not in _NOT_SHOWN:
                if is_painted_elsewhere and node.get("class"):
                    state = replace(state, colour=None, ground=None, points=_USUAL_POINTS)
                state = _inside(node, sheets.settings(node), state)
                waiting += [(each, state) for each in reversed(node.contents)]
        elif type(node) is NavigableString and state.hiding and any(map(str.isalnum, node)):
            found.append((node, state.hiding))
    return found


def _inside(element: Tag, own: dict[str, str], outer: _State) -> _State:
    settings = _from_attributes(element) | own
    if not settings:
        return outer
    state = replace(outer, gone=outer.gone or _removal(settings))
    if "visibility" in settings:
        state = replace(state, is_invisible=settings["visibility"] in ("hidden", "collapse"))
    if settings.get("font-size", "inherit") != "inherit":
        size = _points(settings["font-size"], outer.points)
        state = replace(state, points=_USUAL_POINTS if size is None else size)
    colour = settings.get("color", "inherit")
    if colour != "inherit":
        state = replace(state, colour=_colour(colour), is_clear=_is_clear(colour))
    ground = settings.get("background-color", "")
    if settings.get("background-image", "") not in _NO_PAINT:
        state = replace(state, ground=None)
    elif ground not in _NO_PAINT and not _is_clear(ground):
        state = replace(state, ground=_colour(ground))
    elif settings.get("position") in ("absolute", "fixed"):  # It may lie on a picture.
        state = replace(state, ground=None)
    if settings.get("text-shadow", "none") != "none":
        state = replace(state, ground=None)
    return state


def _from_attributes(element: Tag) -> dict[str, str]:
    """The settings that old attributes and the browser's own styles give an element."""
    settings = {}
    if element.name == "a" and element.has_attr("href"):
        settings["color"] = "blue"
    if element.name in ("button", "select", "textarea", "mark"):
        settings["background-image"] = "of the browser"
    if element.has_attr("hidden"):
        settings["display"] = "none"
    names = {"bgcolor": "background-color", "background": "background-image"}
    names |= {"font": {"color": "color"}, "body": {"text": "color"}}.get(element.name, {})
    for attribute, name in names.items():
        if element.has_attr(attribute):
            value = str(element[attribute]).strip().lower()
            settings[name] = re.sub(r"^(?=[0-9a-f]{6}$)", "#", value)
    return settings


def _removal(settings: dict[str, str]) -> Hiding | None:
    """How these settings hide all of an element, if they do."""
    if settings.get("display") == "none":
        return Hiding.SET
    if re.fullmatch(r"0*\.?0+%?|0?\.0[0-4]\d*", settings.get("opacity", "")):
        return Hiding.CLEAR
    sizes = (
        _points(settings.get(each, "")) for each in ("height", "max-height", "width", "max-width")
    )
    if settings.get("overflow") == "hidden" and any(
        each is not None and each < 1 for each in sizes
    ):
        return Hiding.TINY
    moves = ["text-indent", "margin-left", "margin-top"]
    if settings.get("position") in ("absolute", "fixed", "relative"):
        moves += ["left", "top"]
    if any((_points(settings.get(each, "")) or 0) < -FAR_POINTS for each in moves):
        return Hiding.OUTSIDE
    return None


def _points(length: str, font: float = _USUAL_POINTS) -> float | None:
    found = _LENGTH.fullmatch(length)
    if not found:
        return None
    units = _POINTS | {"em": font, "%": font / 100}
    if found[2] not in units:
        return 0 if float(found[1]) == 0 else None
    return float(found[1]) * units[found[2]]


def _colour(text: str) -> Colour | None:
    """An opaque colour, or None."""
    with suppress(ValueError):
        red, green, blue, *alpha = PIL.ImageColor.getrgb(
            re.sub(r"^rgba(.*),\s*1\)$", r"rgb\1)", text)
        )
        if alpha in ([], [255]):
            return red, green, blue
    return None


def _is_clear(text: str) -> bool:
    is_sheer = text.startswith(("rgba(", "hsla(")) and text.count(",") == 3
    return text == "transparent" or (is_sheer and number(text.rpartition(",")[2].strip(), 1) == 0)
