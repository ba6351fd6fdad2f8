"""Adding, splitting, joining and removing the paragraphs and rows of a DOCX.

A tracked change follows Word's own model, in which a paragraph's format belongs to its end.
"""

from collections.abc import Callable
from typing import Any

from tillerman.core.errors import ConfigError
from tillerman.documents.editors.text.writer import child, children, new, place, strip
from tillerman.documents.editors.word_xml.controls import controls_around, holds_one_paragraph
from tillerman.documents.editors.word_xml.revisions import (
    END_MARKS,
    Revisions,
    clean_copy,
    end_properties,
    is_own_insertion,
)
from tillerman.documents.editors.word_xml.stories import (
    is_end_deleted,
    is_paragraph,
    neighbour,
    within,
)
from tillerman.documents.readers.package import attribute
from tillerman.documents.xml_names import local_name

_UNSEEN = ("rPr", "lastRenderedPageBreak", "commentReference", "fldChar", "instrText")
_STRUCK = ("delText", "delInstrText")
_RANGES = ("bookmarkStart", "bookmarkEnd", "permStart", "permEnd")
_ONE_LINE = "That text is in a fill-in field that holds one paragraph, so it cannot be split."
KEPT = (
    "A deleted paragraph stays as one without text, since it holds a picture, a break or the "
    "like, or is needed to end a cell or a section."
)


def _visible_content(block: Any) -> list[Any]:
    """What a reader sees in a paragraph or a row once its tracked changes are accepted."""
    contents = [*block.iterfind(".//{*}r/*"), *block.iter("{*}oMath")]
    return [
        each
        for each in contents
        if local_name(each) not in (*_UNSEEN, *_STRUCK)
        and (local_name(each) != "t" or each.text)
        and next(each.iterancestors("{*}del", "{*}moveFrom"), None) is None
    ]


def _section(paragraph: Any) -> list[Any]:
    return children(paragraph.find("{*}pPr"), "sectPr")


def _content(paragraph: Any) -> list[Any]:
    return [each for each in paragraph if local_name(each) != "pPr"]


class Blocks:
    def __init__(self, revisions: Revisions, discard: Callable[[Any], None]) -> None:
        self._revisions = revisions
        self._discard = discard

    def add(self, paragraphs: list[Any], beside: Any, is_before: bool) -> None:
        while any(map(holds_one_paragraph, controls_around(beside))):
            beside = beside.getparent()
        if local_name(beside.getparent()) in ("tr", "tbl"):
            raise ConfigError(_ONE_LINE)
        place(paragraphs, beside, is_before)
        last = paragraphs[-1]
        takes_end = not is_before and is_paragraph(beside)
        if takes_end and (_section(beside) or not is_paragraph(neighbour(last))):
            self._take_end(beside, last)
            paragraphs = [beside, *paragraphs[:-1]]
        if self._revisions.tracks:
            for each in paragraphs:
                self._revisions.mark_end(each, "ins")

    def _take_end(self, paragraph: Any, last: Any) -> None:
        """Move a paragraph's end to the last one after it, where a section or a cell needs it."""
        if self._revisions.tracks:
            wanted = clean_copy(child(last, "pPr"))
            Revisions([], tracks=False).reformat(last, paragraph.find("{*}pPr"))
            end_properties(last)[:0] = children(end_properties(paragraph), *END_MARKS)
            child(last, "pPr").extend(children(paragraph.find("{*}pPr"), "sectPr", "pPrChange"))
            self._revisions.reformat(last, wanted)
        else:
            child(last, "pPr").extend(_section(paragraph))

    def split(self, marker: Any) -> None:
        """Split a paragraph at a marker, which goes. Its element becomes the second half."""
        if any(map(holds_one_paragraph, controls_around(marker))):
            raise ConfigError(_ONE_LINE)
        edge = marker
        while not is_paragraph(edge.getparent()):
            if local_name(edge.getparent()) in ("sdtContent", "fldSimple"):
                raise ConfigError("A paragraph cannot be split within a field. Split it beside it.")
            edge = self._revisions.out_of(edge, is_before=False)
        second = edge.getparent()
        first = new(second, "p")
        second.addprevious(first)
        first.extend(clean_copy(each) for each in children(second, "pPr"))
        first.extend(_content(second)[: _content(second).index(edge) + 1])
        marker.getparent().remove(marker)
        if children(second.find("{*}pPr"), "pageBreakBefore"):
            later = clean_copy(second.find("{*}pPr"))
            strip(later, "pageBreakBefore")
            self._revisions.reformat(second, later)
        if self._revisions.tracks:
            self._revisions.mark_end(first, "ins")

    def join(self, first: Any) -> None:
        second = neighbour(first)
        while is_paragraph(second) and is_end_deleted(second) and is_paragraph(neighbour(second)):
            second = neighbour(second)
        if not is_paragraph(second) or _section(first):
            raise ConfigError(
                "Those paragraphs cannot be joined: a section break or the edge of a table or of a "
                "fill-in field is between them. Change each on its own."
            )
        self._revisions.reformat(second, first.find("{*}pPr"))
        self._remove_end(first)

    def _remove_end(self, paragraph: Any) -> None:
        """Delete a paragraph's end. What it still holds then starts the next paragraph."""
        is_own = any(map(is_own_insertion, paragraph.iterfind("{*}pPr/{*}rPr/*")))
        following = neighbour(paragraph)
        if self._revisions.tracks and not (is_own and is_paragraph(following)):
            self._revisions.mark_end(paragraph, "del")
            return
        start = len(children(following, "pPr"))
        following[start:start] = _content(paragraph)
        self._discard(paragraph)

    def remove(self, paragraph: Any) -> bool:
        """Remove a paragraph whose text is deleted. False if it has to stay."""
        if _section(paragraph) or _visible_content(paragraph):
            return False
        if not self._revisions.tracks:
            self._drop_struck(paragraph)
        following = neighbour(paragraph)
        if is_paragraph(following):
            self._remove_end(paragraph)
            return True
        previous = neighbour(paragraph, is_before=True)
        while self._revisions.tracks and is_paragraph(previous) and is_end_deleted(previous):
            previous = neighbour(previous, is_before=True)
        if is_paragraph(previous) and not self._revisions.tracks:
            previous.extend(_content(paragraph))
            self._discard(paragraph)
        elif is_paragraph(previous) and not _section(previous):
            # The last end of a cell or of the body cannot go, so the one before it does.
            self._revisions.reformat(paragraph, previous.find("{*}pPr"))
            self._remove_end(previous)
        elif following is None or (previous is not None and local_name(previous) == "tbl"):
            return False
        elif self._revisions.tracks:
            self._revisions.mark_end(paragraph, "del")
        elif paragraph.find(".//{*}r") is None:
            self._lift_ranges(paragraph)
            self._discard(paragraph)
        else:
            return False
        return True

    def _drop_struck(self, paragraph: Any) -> None:
        """Remove words that were already deleted with tracking, as their paragraph goes."""
        for each in children(paragraph, "del"):
            inner = [*each, *each.iterfind("{*}r/*")]
            if all(local_name(x) in ("r", "rPr", "delText", "tab") for x in inner):
                self._discard(each)

    def _lift_ranges(self, block: Any) -> None:
        """Move the edges of bookmarks and comments out of a block, to just before it."""
        names = (*_RANGES, "commentRangeStart", "commentRangeEnd")
        place(list(block.iter(*(f"{{*}}{name}" for name in names))), block, is_before=True)

    def add_rows(self, rows: list[Any], beside: Any, is_before: bool) -> None:
        below = beside if is_before else next(beside.itersiblings("{*}tr"), None)
        merges = [] if below is None else below.findall("{*}tc/{*}tcPr/{*}vMerge")
        if any(attribute(merge, "val") != "restart" for merge in merges):
            raise ConfigError("A new row there would part a merged cell. Add it elsewhere.")
        place(rows, beside, is_before)
        if self._revisions.tracks:
            for row in rows:
                self._mark_row(row, "ins")

    def remove_row(self, row: Any) -> None:
        """Remove a row whose text is deleted."""
        if _visible_content(row) or any(map(_is_merged, row.iter("{*}tc"))):
            raise ConfigError(
                "That row has a picture or the like, or a cell that is merged with another row's, "
                "so it cannot be deleted. Empty its cells instead."
            )
        is_own = any(map(is_own_insertion, row.iterfind("{*}trPr/*")))
        if self._revisions.tracks and not is_own:
            self._mark_row(row, "del")
            return
        if row.find(".//{*}commentReference") is not None:
            raise ConfigError("That row has a comment, which would be lost. Delete it with track.")
        table = next(row.iterancestors("{*}tbl"))
        whole = table if len(within(table, "tr")) == 1 else row
        self._lift_ranges(whole)
        self._discard(whole)

    def _mark_row(self, row: Any, name: str) -> None:
        properties = child(row, "trPr", len(children(row, "tblPrEx")))
        index = len(properties) - len(children(properties, "trPrChange"))
        properties.insert(index, self._revisions.mark(row, name))
        for paragraph in row.iter("{*}p"):
            if not is_end_deleted(paragraph):
                self._revisions.mark_end(paragraph, name)


def _is_merged(cell: Any) -> bool:
    return cell.find("{*}tcPr/{*}vMerge") is not None
