"""What kind of paragraph each one of a DOCX is, by its style and its numbering."""

import re
from typing import Any

from tillerman.documents.editors.text.markup import BULLET
from tillerman.documents.editors.text.story import Role
from tillerman.documents.readers.draft import Draft, number
from tillerman.documents.readers.package import attribute
from tillerman.documents.readers.word.numbering import WordList, depth_in, lists_in
from tillerman.documents.readers.word.styles import Styles

_SHAPES = {"lowerLetter": "a", "lowerRoman": "a", "upperLetter": "A", "upperRoman": "A"}


def value(parent: Any, *path: str) -> str:
    """The `val` of the element at this path, or ""."""
    if parent is None:
        return ""
    found = parent.find("/".join(f"{{*}}{name}" for name in path))
    if found is None:
        return ""
    return attribute(found, "val")


class Roles:
    """Knows styles and lists as a reading does, so that its numbers are those that are quoted."""

    def __init__(self, draft: Draft) -> None:
        self._styles = Styles(draft.xml(draft.part_of(draft.main, "styles")))
        self._lists = lists_in(draft.xml(draft.part_of(draft.main, "numbering")))
        named = self._styles.by_id.items()
        self.style_ids = {value(each, "name").lower(): id for id, each in named}
        """The id of each style, by its name in lower case, which is English in every language."""
        self._default = self.style_ids.get("normal", "")
        self._roles: dict[tuple[str, str, str], Role] = {}

    def of(self, paragraph: Any) -> Role:
        own = paragraph.find("{*}pPr")
        key = value(own, "pStyle"), value(own, "numPr", "numId"), value(own, "numPr", "ilvl")
        if key not in self._roles:
            self._roles[key] = self._role(*key)
        return self._roles[key]

    def _role(self, style: str, list_id: str, level: str) -> Role:
        heading = 0
        chain = self._styles.chain(style)
        for each in chain:
            list_id = list_id or value(each, "pPr", "numPr", "numId")
            named = re.fullmatch(r"heading (\d)", value(each, "name").lower())
            outline = value(each, "pPr", "outlineLvl")
            if named:
                heading = heading or int(named[1])
            elif outline.isdecimal() and outline != "9":
                heading = heading or int(outline) + 1
        depth = 0
        label = ""
        items = self._lists.get(number(list_id))
        if items:
            depth = int(level) if level.isdecimal() else depth_in(chain, items)
            label = _label(items, depth)
        following: str | None = value(self._styles.by_id.get(style), "next")
        if following in ("", style):
            following = "" if heading else None
        elif following == self._default:
            following = ""
        if style == self._default:
            style = ""
        return Role(style, heading, label, list_id, depth, following)


def _label(items: WordList, depth: int) -> str:
    own = items.levels.get(depth)
    if own is None or own.form == "bullet":
        return BULLET
    shapes = {str(at + 1): _SHAPES.get(each.form, "0") for at, each in items.levels.items()}
    return re.sub(r"%(\d)", lambda found: shapes.get(found[1], "0"), own.pattern).strip()
