"""The stories of a DOCX: its body, headers, footers, notes and text boxes."""

import re
from typing import Any

from tillerman.documents.editors.parts import Parts
from tillerman.documents.editors.text.story import (
    BREAK,
    CELL,
    NOTE,
    ROW,
    Field,
    Paragraph,
    Row,
    Story,
    as_text,
)
from tillerman.documents.editors.word_xml.styles import Roles, value
from tillerman.documents.readers.package import attribute
from tillerman.documents.readers.symbol_fonts import shown_in
from tillerman.documents.xml_names import OFF, local_name

GONE = ("del", "moveFrom")
REFERENCES = ("footnoteReference", "endnoteReference")
TICK_BOXES = "☐☒"
WRAPPERS = ("sdt", "sdtContent", "customXml")
_INLINE = (*WRAPPERS, "ins", "moveTo", "hyperlink", "smartTag", "dir", "bdo")
_CHARACTERS = {
    "tab": "\t",
    "ptab": "\t",
    "cr": BREAK,
    "noBreakHyphen": "\u2011",
    "softHyphen": "\u00ad",
    **dict.fromkeys(REFERENCES, NOTE),
}
_MOST_COLUMNS = 64


def text_parts(parts: Parts, main: str) -> list[Any]:
    """The roots of the parts that have text to edit."""
    others = parts.related(main, "header", "footer", "footnotes", "endnotes")
    return [parts.xml(name) for name in dict.fromkeys([main, *others.values()])]


def stories_of(roots: list[Any], roles: Roles) -> list[Story]:
    reader = _Reader(roles)
    margins: dict[tuple[str, str], Story] = {}
    for root in roots:
        kind = local_name(root)
        if kind == "document":
            for body in root.iterfind("{*}body"):
                reader.read(body, Story("in the body", takes_comments=True))
        elif kind in ("hdr", "ftr"):
            story = Story("in a header" if kind == "hdr" else "in a footer")
            reader.read(root, story)
            # Sections often repeat a header, which is then read once.
            first = margins.setdefault((kind, story.text), story)
            if first is not story:
                reader.stories.remove(story)
                first.twins.append(story)
        else:
            for note in root.iterchildren("{*}footnote", "{*}endnote"):
                place = "in a footnote" if kind == "footnotes" else "in an endnote"
                reader.read(note, Story(place, takes_comments=True))
    return reader.stories


def is_end_deleted(paragraph: Any) -> bool:
    return any(local_name(each) in GONE for each in paragraph.iterfind("{*}pPr/{*}rPr/*"))


def neighbour(block: Any, is_before: bool = False) -> Any:
    """The paragraph, table or control next to this one, or None."""
    kinds = ("{*}p", "{*}tbl", "{*}sdt", "{*}customXml", "{*}altChunk")
    return next(block.itersiblings(*kinds, preceding=is_before), None)


def is_paragraph(block: Any) -> bool:
    return block is not None and local_name(block) == "p"


def within(parent: Any, name: str) -> list[Any]:
    """The children of this name, also those that a content control holds."""
    found = []
    for each in parent:
        if local_name(each) == name:
            found.append(each)
        elif local_name(each) in WRAPPERS:
            found += within(each, name)
    return found


class _Reader:
    def __init__(self, roles: Roles) -> None:
        self._roles = roles
        self.stories: list[Story] = []

    def read(self, box: Any, story: Story) -> None:
        self.stories.append(story)
        for drawing in _Walk(story, self._roles, box).drawings:
            self._text_boxes(drawing)

    def _text_boxes(self, drawing: Any) -> None:
        shown = drawing
        spare = drawing.find("{*}Fallback")
        if local_name(drawing) == "AlternateContent" and len(drawing):
            shown = drawing[0]
        copies = [] if spare is None or spare is shown else _outermost_boxes(spare)
        for index, box in enumerate(_outermost_boxes(shown)):
            story = Story("in a text box")
            self.read(box, story)
            for copy in copies[index : index + 1]:
                story.twins.append(_Walk(Story(story.place), self._roles, copy).story)


def _outermost_boxes(drawing: Any) -> list[Any]:
    outer = next(drawing.iterancestors("{*}txbxContent"), None)
    boxes = drawing.iter("{*}txbxContent")
    return [box for box in boxes if next(box.iterancestors(box.tag), None) is outer]


class _Walk:
    """Fills one story from its XML."""

    def __init__(self, story: Story, roles: Roles, box: Any) -> None:
        self.story = story
        self.drawings: list[Any] = []
        self._roles = roles
        self._open: list[Field] = []
        self._in_code: list[Field] = []
        self._start = story.length
        self._blocks(box, box)

    def _blocks(self, parent: Any, box: Any) -> None:
        for each in parent:
            name = local_name(each)
            if name == "p":
                self._paragraph(each, box)
            elif name == "tbl":
                for row in within(each, "tr"):
                    if row.find("{*}trPr/{*}del") is None:
                        self._row(row)
            elif name in WRAPPERS:
                self._blocks(each, box)

    def _paragraph(self, paragraph: Any, box: Any) -> None:
        self._inline(paragraph)
        has_text = self.story.length > self._start
        following = neighbour(paragraph)
        if is_end_deleted(paragraph) and (is_paragraph(following) or not has_text):
            return
        self.story.end_paragraph(self._start, paragraph, box, self._roles.of(paragraph))
        self._start = self.story.length

    def _row(self, row: Any) -> None:
        story = self.story
        story.add(ROW)
        start = story.length
        story.add(CELL)
        cells: list[Paragraph | None] = []
        self._merged(cells, _count(value(row, "trPr", "gridBefore")))
        for cell in within(row, "tc"):
            self._start = story.length
            known = len(story.paragraphs)
            merge = cell.find("{*}tcPr/{*}vMerge")
            if merge is None or attribute(merge, "val") == "restart":
                self._blocks(cell, cell)
            story.end_cell()
            cells.append(next((x for x in story.paragraphs[known:] if x.box is cell), None))
            self._merged(cells, _count(value(cell, "tcPr", "gridSpan")) - 1)
        self._merged(cells, _count(value(row, "trPr", "gridAfter")))
        story.rows.append(Row(start, story.length, row, cells))
        story.add(ROW)
        self._start = story.length

    def _merged(self, cells: list[Paragraph | None], count: int) -> None:
        """Add the empty cells that Markdown has where cells are merged."""
        for _ in range(count):
            cells.append(None)
            self.story.add(CELL)

    def _inline(self, parent: Any) -> None:
        for each in parent:
            name = local_name(each)
            if name == "r":
                for content in each:
                    self._content(content)
            elif name == "fldSimple":
                field = Field(self.story.length, code=attribute(each, "instr"), elements=[each])
                self._open.append(field)
                self._inline(each)
                self._close(field)
            elif name in _INLINE:
                self._inline(each)

    def _content(self, element: Any) -> None:
        name = local_name(element)
        if name == "fldChar":
            self._field_mark(element)
        elif name == "rPr":
            return
        elif self._in_code:
            self._in_code[-1].code += element.text or ""
            self._in_code[-1].elements.append(element)
        elif name in ("drawing", "pict", "AlternateContent"):
            # Word keeps an emoji as a choice between a symbol and a text.
            self._add(as_text(element.findtext("{*}Fallback/{*}t")), element)
            self.drawings.append(element)
        elif name == "t":
            self._add(as_text(element.text), element)
        elif name == "sym":
            self._add(_symbol(element), element)
        elif name == "br" and attribute(element, "type") in ("", "textWrapping"):
            self._add(BREAK, element)
        else:
            self._add(_CHARACTERS.get(name, ""), element)

    def _add(self, text: str, element: Any) -> None:
        self.story.add(text, element, tuple(self._open))

    def _field_mark(self, mark: Any) -> None:
        kind = attribute(mark, "fldCharType")
        if kind == "begin":
            self._open.append(Field(self.story.length))
            self._in_code.append(self._open[-1])
        if not self._open:
            return
        field = self._open[-1]
        field.elements.append(mark)
        for box in mark.iterfind("{*}ffData/{*}checkBox"):
            self._add(TICK_BOXES[_is_ticked(box)], mark)
        if kind != "begin" and field in self._in_code:
            self._in_code.remove(field)
        if kind == "end":
            self._close(field)

    def _close(self, field: Field) -> None:
        field.end = self.story.length
        if field in self._open:
            self._open.remove(field)
        if self._in_code:
            self._in_code[-1].elements += field.elements


def _symbol(element: Any) -> str:
    """The character that a symbol is read as, or "" if it is read as none."""
    code = attribute(element, "char")
    if not re.fullmatch("[0-9A-Fa-f]{1,4}", code):
        return ""
    shown = shown_in(attribute(element, "font"), chr(int(code, 16)))
    if len(shown) != 1:
        return ""
    return as_text(shown)


def _is_ticked(box: Any) -> bool:
    states = [*box.iterfind("{*}checked"), *box.iterfind("{*}default")]
    return bool(states) and attribute(states[0], "val") not in OFF


def _count(number: str) -> int:
    if not number.isdecimal():
        return 0
    return min(int(number), _MOST_COLUMNS)
