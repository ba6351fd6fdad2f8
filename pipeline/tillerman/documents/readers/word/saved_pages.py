"""The pages of a Word document as Word last laid them out, which it marks when it saves.

Other programs keep the marks while they change the text, and Word leaves some out. So they count
only if Word wrote the file, and if they add up to the number of pages that it states.
"""

from collections.abc import Iterable
from itertools import pairwise
from typing import Any

from tillerman.documents.readers.draft import Draft, W, number

_FASTEST = 0b110
"""The flags of the compression that Office uses. A library that rewrites a part drops them."""
_SAME_PAGE = ("continuous", "nextColumn")
Span = tuple[int, int]
"""A first and a last page. Both are 0 where they are not known."""


def saved_pages(draft: Draft) -> dict[Any, Span]:
    """The pages of each text element of the body, or none. Call it before the draft is reworded."""
    parts = [each for each in draft.archive.infolist() if each.filename.endswith(".xml")]
    if any(each.flag_bits & _FASTEST != _FASTEST for each in parts):
        return {}
    stated = draft.xml(draft.part_of("", "extended-properties")).findtext("{*}Pages")
    body = draft.xml(draft.main)
    if any(number(each.get(f"{W}num")) > 1 for each in body.iter(f"{W}cols")):
        return {}  # The top of a column is marked like that of a page.
    counter = _Counter(body)
    counter.walk(body)
    return counter.spans if counter.page == number(stated) else {}


def joined(spans: Iterable[Span]) -> Span:
    """The span that covers these."""
    pages = [page for span in spans for page in span]
    return min(pages, default=0), max(pages, default=0)


class _Counter:
    def __init__(self, body: Any) -> None:
        self.page = 1
        self.spans: dict[Any, Span] = {}
        self._is_counted = False
        """True after an explicit break, since a mark before the next text is of that same page."""
        sections = body.xpath("//*[local-name()='sectPr'][local-name(..)!='sectPrChange']")
        self._next_section = dict(pairwise(sections))

    def walk(self, parent: Any) -> None:
        for each in parent:
            if each.tag == f"{W}t":
                self.spans[each] = (self.page, self.page)
                self._is_counted = False
            elif each.tag == f"{W}lastRenderedPageBreak":
                if not self._is_counted:
                    self.page += 1
                self._is_counted = False
            elif each.tag == f"{W}br" and each.get(f"{W}type") == "page":
                self._break()
            elif each.tag == f"{W}tr":
                self._row(each)
            elif each.tag != f"{W}txbxContent":  # A text box can lie away from its anchor.
                self.walk(each)
            if each.tag == f"{W}p" and self._ends_page(each):
                self._break()

    def _break(self) -> None:
        self.page += 1
        self._is_counted = True

    def _row(self, row: Any) -> None:
        """Count a row's breaks once, though each of its cells may mark them."""
        first = self.page
        was_counted = self._is_counted
        last = first
        for cell in row:
            self.page = first
            self._is_counted = was_counted
            self.walk(cell)
            last = max(last, self.page)
        self.page = last
        self._is_counted = False
        texts = [each for each in row.iter(f"{W}t") if each in self.spans]
        if texts:  # If the whole row has moved to a new page, only its first cell may say so.
            self.spans.update(dict.fromkeys(texts, (self.spans[texts[0]][0], last)))

    def _ends_page(self, paragraph: Any) -> bool:
        following = self._next_section.get(paragraph.find(f"{W}pPr/{W}sectPr"))
        if following is None:
            return False
        kind = following.find(f"{W}type")
        return kind is None or kind.get(f"{W}val") not in _SAME_PAGE
