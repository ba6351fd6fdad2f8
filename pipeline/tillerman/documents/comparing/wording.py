"""A comparison in plain lines, for the model and for someone who does not program."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby
from typing import TYPE_CHECKING

from tillerman.core.listing import listed
from tillerman.documents.tables.sheet import column_letters

if TYPE_CHECKING:
    from tillerman.documents import comparison as types

SAME = "No changes to this file."
NOTHING_ELSE = "Nothing else in this file has changed."
NOT_ALL = "Not all changes are listed."
CONTEXT = 40
"""The characters of unchanged text that are given on each side of changed words."""
MOST_BANDS = 5
MOST_ERRORS = 10
_LOSS, _HEADING, _RESULT, _DETAIL = range(4)
"""The ranks of lines. Where there is too little room, the highest go first."""


@dataclass(frozen=True, slots=True)
class _Line:
    rank: int
    text: str


def text(comparison: types.Comparison, limit: int) -> str:
    if comparison.is_same:
        return SAME[:limit]
    lines = list(_lines(comparison))
    room = limit - len(NOTHING_ELSE)
    kept = set()
    for index in sorted(range(len(lines)), key=lambda index: lines[index].rank):
        room -= len(lines[index].text) + 1
        if room < 0:
            break
        kept.add(index)
    said = [line.text for index, line in enumerate(lines) if index in kept]
    if comparison.is_cut or len(kept) < len(lines):
        said.append(NOT_ALL)
    elif comparison.is_all:
        said.append(NOTHING_ELSE)
    return "\n".join(said)[:limit]


def sheet_summary(sheet: types.SheetChange) -> str:
    said = []
    if sheet.change != "changed":
        said.append(f"sheet {sheet.change}")
    if sheet.old_name:
        said.append(f"renamed from {_one_line(sheet.old_name)}")
    if sheet.is_reordered:
        said.append("the same rows in another order")
    counts = (
        (sheet.rows_added, "row added", "rows added"),
        (sheet.rows_removed, "row removed", "rows removed"),
        (sheet.columns_added, "column added", "columns added"),
        (sheet.columns_removed, "column removed", "columns removed"),
        (sheet.typed, "cell changed", "cells changed"),
        (sheet.results, "figure recalculated", "figures recalculated"),
        (sheet.reformatted, "cell formatted differently", "cells formatted differently"),
        (sheet.unadjusted, "formula not adjusted to the move", "formulas not adjusted to the move"),
    )
    said += [_counted(count, one, many) for count, one, many in counts if count]
    if sheet.other:
        said.append(f"different {listed(sheet.other)}")
    return ", ".join(said)


def _lines(comparison: types.Comparison) -> Iterator[_Line]:
    for sheet in comparison.sheets:
        yield _Line(_HEADING, f"{_one_line(sheet.name)}: {sheet.summary}")
        yield from _sheet_details(sheet)
    if comparison.paragraph_count:
        count = _counted(comparison.paragraph_count, "paragraph differs", "paragraphs differ")
        yield _Line(_HEADING, f"{count}:")
    for paragraph in comparison.paragraphs:
        if paragraph.place != "comment":
            yield _Line(_DETAIL, f"  {_paragraph(paragraph)}")
    if comparison.comments:
        yield _Line(_HEADING, "Comments:")
    for paragraph in comparison.comments:
        yield _Line(_DETAIL, f"  {_paragraph(paragraph)}")
    if comparison.slide_count > len(comparison.slides):
        yield _Line(_LOSS, f"{comparison.slide_count:,} slides differ.")
    for slide in comparison.slides:
        yield _Line(_HEADING, _slide(slide))
        for paragraph in slide.paragraphs:
            yield _Line(_DETAIL, f"  {_paragraph(paragraph)}")
    if comparison.errors:
        yield _Line(_LOSS, _errors(comparison))
    if comparison.gains:
        yield _Line(_HEADING, f"New: {comparison.gains}.")
    if comparison.other:
        yield _Line(_HEADING, f"There are changes to the file's {listed(comparison.other)}.")
    if comparison.lost:
        yield _Line(_LOSS, f"Lost: {comparison.losses}.")


def _sheet_details(sheet: types.SheetChange) -> Iterator[_Line]:
    for band in sheet.bands[:MOST_BANDS]:
        yield _Line(_RESULT, f"  {_band(band)}")
    if len(sheet.bands) > MOST_BANDS:
        yield _Line(_RESULT, "  More rows or columns were added or removed elsewhere")
    others = [cell for cell in sheet.cells if not _keeps_value(cell)]
    for (kind, _), group in groupby(others, lambda cell: (cell.kind, cell.row)):
        cells = list(group)
        if kind == "added":
            shown = [f"{cell.address} {_content(cell.new, cell.new_formula)}" for cell in cells]
            yield _Line(_DETAIL, f"  Added: {', '.join(shown)}")
        elif kind == "removed":
            shown = [f"{cell.address} {_content(cell.old, cell.old_formula)}" for cell in cells]
            yield _Line(_DETAIL, f"  Removed: {', '.join(shown)}")
        elif kind == "typed":
            for cell in cells:
                old = _content(cell.old, cell.old_formula)
                new = _content(cell.new, cell.new_formula)
                yield _Line(_DETAIL, f"  {cell.address}: {old} → {new}")
        elif kind == "result":
            for cell in cells:
                yield _Line(_RESULT, f"  {_result(cell)}")
        elif kind == "format":
            addresses = ", ".join(cell.address for cell in cells)
            yield _Line(_DETAIL, f"  Formatted differently: {addresses}")
    unmoved = len(sheet.cells) - len(others)
    if unmoved:
        count = _counted(unmoved, "formula", "formulas")
        yield _Line(_RESULT, f"  {count} adjusted, with no change in value")


def _keeps_value(cell: types.CellChange) -> bool:
    """True for a formula of which only the references followed. One without a value may move."""
    return cell.kind == "result" and bool(cell.new) and cell.old == cell.new


def _band(band: types.Band) -> str:
    name = column_letters if band.of == "column" else str
    if band.count == 1:
        return f"{band.of.capitalize()} {name(band.first)} {band.change}"
    last = band.first + band.count - 1
    return f"{band.of.capitalize()}s {name(band.first)} to {name(last)} {band.change}"


def _content(value: str, formula: str) -> str:
    if formula and value:
        return _one_line(f"{formula} ({value})")
    return _one_line(formula or value) or "(empty)"


def _result(cell: types.CellChange) -> str:
    old = _one_line(cell.old) or "(no value)"
    new = _one_line(cell.new) or "(no value)"
    said = f"{cell.address} follows: {old} → {new}"
    if cell.new_formula != cell.old_formula and cell.new_formula:
        said += f", now {_one_line(cell.new_formula)}"
    return said


def _errors(comparison: types.Comparison) -> str:
    shown = comparison.errors[:MOST_ERRORS]
    said = [f"{each.error} in {_one_line(each.sheet)}!{each.address}" for each in shown]
    if comparison.error_count > len(shown):
        said.append(f"{comparison.error_count - len(shown):,} more")
    return f"{_counted(comparison.error_count, 'new error', 'new errors')}: {listed(said)}."


def _slide(slide: types.SlideChange) -> str:
    name = f"Slide {slide.number}"
    if slide.title:
        name += f" ({_one_line(slide.title)})"
    said = []
    if slide.is_moved:
        said.append(f"moved from place {slide.old_number}")
    if slide.other:
        said.append(f"different {listed(slide.other)}")
    return f"{name}: {', '.join(said) or slide.change}"


def _paragraph(paragraph: types.ParagraphChange) -> str:
    how = []
    if paragraph.change != "changed":
        how.append(str(paragraph.change))
    if paragraph.is_tracked:
        how.append("tracked")
    if paragraph.is_reformatted:
        how.append("formatted differently")
    where = _where(paragraph)
    if how:
        where += f" ({', '.join(how)})"
    if paragraph.change == "changed":
        words = changed_words(paragraph.words)
    else:
        words = "".join(each.text for each in paragraph.words)
    return _one_line(f"{where}: {words or '(empty)'}")


def _where(paragraph: types.ParagraphChange) -> str:
    said = []
    if paragraph.place == "comment":
        said.append(f"comment by {paragraph.label or 'someone'}")
    elif paragraph.place in ("header", "footer") and paragraph.label:
        said.append(f"{paragraph.place} of {paragraph.label}")
    elif paragraph.place not in ("body", "slide"):
        said.append(f"{paragraph.place} {paragraph.label}".strip())
    if paragraph.is_in_text_box:
        said.append("text box")
    if paragraph.cell:
        said.append("table {}, row {}, column {}".format(*paragraph.cell))
    # "Paragraph 5" would be taken for the clause with that number.
    where = ", ".join(said) or f"{_ordinal(paragraph.number)} paragraph from the top"
    return where[0].upper() + where[1:]


def _ordinal(number: int) -> str:
    if number % 100 in (11, 12, 13):
        return f"{number}th"
    ending = {1: "st", 2: "nd", 3: "rd"}.get(number % 10, "th")
    return f"{number}{ending}"


def changed_words(words: tuple[types.Words, ...]) -> str:
    """Such as "The rent is [“900” → “950”] a month"."""
    said = ""
    runs = [list(run) for _, run in groupby(words, lambda each: each.kind == "same")]
    for index, run in enumerate(runs):
        first = run[0]
        if len(run) > 1:
            said += f"[“{first.text}” → “{run[1].text}”]"
        elif first.kind != "same":
            said += f"[{first.kind} “{first.text}”]"
        elif len(first.text) <= 2 * CONTEXT:
            said += first.text
        elif index == len(runs) - 1:
            said += f"{first.text[:CONTEXT]}…"
        elif index == 0:
            said += f"…{first.text[-CONTEXT:]}"
        else:
            said += f"{first.text[:CONTEXT]}…{first.text[-CONTEXT:]}"
    return said


def _counted(count: int, one: str, many: str) -> str:
    if count == 1:
        return f"1 {one}"
    return f"{count:,} {many}"


def _one_line(text: str) -> str:
    """A file's text must not pass for a line of the comparison."""
    return " ".join(text.splitlines())
