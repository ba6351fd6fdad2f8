"""`read_file` for some pages, slides or sheets of a file: as text, or as pictures."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from tillerman.core.errors import ConfigError, ToolError
from tillerman.core.messages import Document
from tillerman.core.page_units import PAGES, SHEETS, SLIDES, unit_of
from tillerman.documents import loading, viewing
from tillerman.documents.pages.layout import Layout, Part, Unit, parts_of
from tillerman.documents.readers.kinds import Kind
from tillerman.system.cancellation import CancellationToken
from tillerman.tools.tool import ToolOutput

MOST_PICTURES = 6
MOST_NAMED = 30
APPROXIMATE = (
    "The pictures are approximate, as they were made without LibreOffice: shapes, charts, text "
    "boxes and colours may be missing or out of place. Do not change the file on their word alone."
)
BY_LIBREOFFICE = "LibreOffice laid it out. Microsoft Office may differ in fonts and page breaks."
RECALCULATED = "LibreOffice worked out the formulas. One that it lacks shows as an error."
ACCEPTED = "It has tracked changes, which are shown as accepted. Set revisions to see them."
MARKED = "Tracked changes are in colour: insertions underlined, and deletions struck out."
LINKS = "Pictures that it only links to are left out."
_RANGE = re.compile(r"\s*([0-9]{1,6})\s*(?:([-–])\s*([0-9]{1,6})?\s*)?")
AS_SAVED = (
    "These are the pages that Word saved, in whole paragraphs and rows. Footnotes, headers and "
    "comments come with the last page. Pictures from view may break the pages elsewhere."
)


@dataclass(frozen=True, slots=True)
class PagedFile:
    data: bytes
    name: str
    member: str
    token: CancellationToken
    revisions: bool
    formulas: bool

    def has_pages(self, kind: Kind) -> bool:
        """True if the file may have pages. Of a member of an archive only the name is known."""
        if self.member:
            return self._suffix in (*SLIDES, *SHEETS, *PAGES)
        return kind in ("pdf", "package", "old office", "rtf")

    def text(self, pages: str) -> tuple[Document, str]:
        """The text of these pages, and a note on which they are."""
        options = {"member": self.member, "revisions": self.revisions, "formulas": self.formulas}
        parsed = loading.parse_pages(self.data, self.name, self.token, cached=True, **options)
        content = parsed.content
        starts = parsed.page_starts
        if not isinstance(content, Document):
            raise ToolError(f"{self.name} is an image. Read it without pages.")
        unit = unit_of(self.member or self.name)
        notes = []
        if content.left_out:
            notes.append(f"Left out of the whole file: {content.left_out}.")
        warnings = [loading.HIDDEN_NOTE.format(content.hidden)] if content.hidden else []
        if parsed.line_pages:
            count = parsed.line_pages[-1][1]
            chosen = numbers_of(pages, count, unit)
            text = _saved_pages(content.text, parsed.line_pages, chosen)
            note = " ".join([f"{_label(chosen, unit)} of {count:,}.", AS_SAVED, *notes, *warnings])
            return replace(content, text=text or "(No text.)", left_out=""), f"[{note}]"
        if not starts and (unit == "sheet" or self.revisions):
            return content, f"[This text cannot be divided into {unit}s, so it is all of the file.]"
        if not starts:  # A document has pages only once it is laid out.
            try:
                layout = self._layout()
            except ConfigError as error:
                return content, f"[This is all of the file, not some {unit}s: {error}]"
            parsed = loading.parse_pages(layout.pdf, "pages.pdf", self.token, ocr=False)
            content = parsed.content
            starts = parsed.page_starts
            assert isinstance(content, Document)
            notes = ["This is the text as it is laid out, without comments."]
            notes.append("Microsoft Office may break the pages elsewhere.")
            if layout.is_approximate:
                notes.append("The layout is approximate, and may lack text boxes.")
            if layout.has_revisions:
                notes.append(ACCEPTED)
        chosen = numbers_of(pages, len(starts), unit)
        ends = [*starts[1:], len(content.text)]
        text = content.text[starts[chosen[0] - 1] : ends[chosen[-1] - 1]].strip("\n")
        if chosen[-1] < len(starts):
            notes.append(f"Remarks on the whole file, such as comments, follow the last {unit}.")
        note = " ".join([f"{_label(chosen, unit)} of {len(starts):,}.", *notes, *warnings])
        return replace(content, text=text or "(No text.)", left_out=""), f"[{note}]"

    def pictures(self, pages: str, part: int) -> ToolOutput:
        """Pictures of these pages, or of all, as far as one call goes. They begin at `part`."""
        layout = self._layout()
        chosen = numbers_of(pages or "1-", len(layout.pages), layout.unit)
        count = len(parts_of(layout, chosen[0]))
        if part > max(count, 1):
            label = _label(chosen[:1], layout.unit)
            raise ToolError(f"{label} has no part {part}. The last is {max(count, 1)}.")
        shown: list[Part] = []
        lines = []
        for number in chosen:
            parts = parts_of(layout, number)
            first = part - 1 if number == chosen[0] else 0
            taken = parts[first : first + MOST_PICTURES - len(shown)]
            if taken or not parts:
                lines.append(_described(layout, number, range(first, first + len(taken)), shown))
            shown += taken
            if first + len(taken) < len(parts):
                lines.append(_how_to_go_on(range(number, chosen.stop), first + len(taken) + 1))
                break
        name = self.member or self.name
        lines = [f"{name} has {_contents(layout)}.", *lines, *self._remarks(layout)]
        images = viewing.pictures(layout, shown, name, self.token)
        return ToolOutput("\n".join(lines), tuple(images))

    @property
    def _suffix(self) -> str:
        return (self.member or self.name).lower().rpartition(".")[2]

    def _layout(self) -> Layout:
        return viewing.laid_out(
            self.data, self.name, self.token, revisions=self.revisions, member=self.member
        )

    def _remarks(self, layout: Layout) -> list[str]:
        remarks = []
        if layout.is_approximate:
            remarks.append(APPROXIMATE)
        elif layout.is_converted:
            remarks.append(BY_LIBREOFFICE)
        if layout.is_recalculated:
            remarks.append(RECALCULATED)
        if layout.has_revisions:
            remarks.append(MARKED if self.revisions else ACCEPTED)
        if layout.has_links:
            remarks.append(LINKS)
        return remarks


def _saved_pages(text: str, spans: Sequence[tuple[int, int]], chosen: range) -> str:
    """The lines that lie on these pages, wholly or in part. The last page has all that follows."""
    lines = text.split("\n")
    on_them = [
        at for at, (first, last) in enumerate(spans) if first <= chosen[-1] and last >= chosen[0]
    ]
    if not on_them:
        return ""
    start = 0 if chosen[0] == 1 else on_them[0]
    end = len(lines) if on_them[-1] == len(spans) - 1 else on_them[-1] + 1
    return "\n".join(lines[start:end]).strip("\n")


def numbers_of(pages: str, count: int, unit: Unit) -> range:
    """The numbers that "3", "3-5" or "3-" stands for, as far as there are such pages."""
    found = _RANGE.fullmatch(pages)
    if not found:
        raise ToolError('pages must be a number or a range, such as "3" or "3-5".')
    first = int(found[1])
    last = int(found[3] or max(count, first)) if found[2] else first
    if not 1 <= first <= last:
        raise ToolError(f'The {unit}s count from 1, and a range goes upwards, such as "3-5".')
    if first > count:
        raise ToolError(f"There is no {unit} {first}. The last is {count}.")
    return range(first, min(last, count) + 1)


def _label(numbers: range, unit: Unit) -> str:
    if len(numbers) == 1:
        return f"{unit.title()} {numbers[0]}"
    return f"{unit.title()}s {numbers[0]}–{numbers[-1]}"


def _contents(layout: Layout) -> str:
    count = len(layout.pages)
    text = f"1 {layout.unit}" if count == 1 else f"{count:,} {layout.unit}s"
    if layout.unit != "sheet":
        return text
    names = [f"{number} “{page.title}”" for number, page in enumerate(layout.pages, 1)]
    if count > MOST_NAMED:
        names[MOST_NAMED:] = ["and more"]
    return f"{text}: {', '.join(names)}"


def _described(layout: Layout, number: int, taken: range, earlier: Sequence[Part]) -> str:
    """A line on the pictures of one page. `taken` has their positions among its parts."""
    page = layout.pages[number - 1]
    line = f"{layout.unit.title()} {number}"
    if not taken:
        if page.is_hidden:
            return f"{line} is hidden, and has no picture."
        if page.is_cut:
            return f"{line} has nothing in the rows that can be drawn. Read it as text."
        return f"{line} is empty, and has no picture."
    if len(taken) == 1:
        line += f": picture {len(earlier) + 1}"
    else:
        line += f": pictures {len(earlier) + 1}–{len(earlier) + len(taken)}"
    count = len(parts_of(layout, number))
    if count > 1:
        which = f"parts {taken[0] + 1}–{taken[-1] + 1} of"
        if len(taken) == count:
            which = "all of"
        elif len(taken) == 1:
            which = f"part {taken[0] + 1} of"
        line += f", showing {which} its {count:,} overlapping parts, across then down"
    if page.is_hidden:
        line += ", hidden in the show"
    if page.is_cut:
        line += ". The sheet goes on beyond its pictures: read the rest as text"
    return f"{line}."


def _how_to_go_on(numbers: range, part: int) -> str:
    pages = f"{numbers[0]}" if len(numbers) == 1 else f"{numbers[0]}-{numbers[-1]}"
    how = f'pages "{pages}"'
    if part > 1:
        how += f" and part {part}"
    return f"A call gives {MOST_PICTURES} pictures at most. To go on, view with {how}."
