"""What kind of paragraph each one of a DOCX is, by its style and its numbering."""

import re
from collections.abc import Iterator
from typing import Any

from tillerman.documents.editors.parts import Parts
from tillerman.documents.editors.text.markup import BULLET
from tillerman.documents.editors.text.story import Role
from tillerman.documents.readers.package import attribute

_SHAPES = {"lowerLetter": "a", "lowerRoman": "a", "upperLetter": "A", "upperRoman": "A"}


def value(parent: Any, *path: str) -> str:
    """The `val` of the element at this path, or ""."""
    if parent is None:
        return ""
    found = parent.find("/".join(f"{{*}}{name}" for name in path))
    if found is None:
        return ""
    return attribute(found, "val")


class Styles:
    def __init__(self, parts: Parts, main: str) -> None:
        styles = _related(parts, main, "styles").findall("{*}style")
        self._styles = {attribute(each, "styleId"): each for each in styles}
        self.ids = {value(each, "name").lower(): id for id, each in self._styles.items()}
        """The id of each style, by its name in lower case, which is English in every language."""
        self._default = self.ids.get("normal", "")
        numbering = _related(parts, main, "numbering")
        kinds = {attribute(x, "abstractNumId"): x for x in numbering.iter("{*}abstractNum")}
        self._lists = {
            attribute(each, "numId"): kinds.get(value(each, "abstractNumId"))
            for each in numbering.iter("{*}num")
        }
        self._roles: dict[tuple[str, str, str], Role] = {}

    def role(self, paragraph: Any) -> Role:
        own = paragraph.find("{*}pPr")
        key = value(own, "pStyle"), value(own, "numPr", "numId"), value(own, "numPr", "ilvl")
        if key not in self._roles:
            self._roles[key] = self._role(*key)
        return self._roles[key]

    def _role(self, style: str, list_id: str, level: str) -> Role:
        heading = 0
        for each in self._lineage(style):
            list_id = list_id or value(each, "pPr", "numPr", "numId")
            level = level or value(each, "pPr", "numPr", "ilvl")
            named = re.fullmatch(r"heading (\d)", value(each, "name").lower())
            outline = value(each, "pPr", "outlineLvl")
            if named:
                heading = heading or int(named[1])
            elif outline.isdecimal() and outline != "9":
                heading = heading or int(outline) + 1
        depth = int(level) if level.isdecimal() else 0
        following: str | None = value(self._styles.get(style), "next")
        if following in ("", style):
            following = "" if heading else None
        elif following == self._default:
            following = ""
        if style == self._default:
            style = ""
        return Role(style, heading, self._label(list_id, depth), list_id, depth, following)

    def _lineage(self, style: str) -> Iterator[Any]:
        seen = set()
        while style in self._styles and style not in seen:
            seen.add(style)
            yield self._styles[style]
            style = value(self._styles[style], "basedOn")

    def _label(self, list_id: str, level: int) -> str:
        kind = self._lists.get(list_id)
        if kind is None:
            return ""
        levels = {attribute(each, "ilvl"): each for each in kind.iterfind("{*}lvl")}
        own = levels.get(str(level))
        if own is None or value(own, "numFmt") == "bullet":
            return BULLET

        def shape(number: re.Match[str]) -> str:
            return _SHAPES.get(value(levels.get(str(int(number[1]) - 1)), "numFmt"), "0")

        return re.sub(r"%(\d)", shape, value(own, "lvlText")).strip()


def _related(parts: Parts, main: str, kind: str) -> Any:
    return parts.xml(parts.part_of(main, kind))
