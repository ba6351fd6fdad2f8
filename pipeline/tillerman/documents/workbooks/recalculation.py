"""New saved values for the formulas that an edit reaches, where the engine can be trusted.

A formula is trusted if the engine reproduces the value that it had before the edit. One without
such a value is trusted if the engine has its functions. The others, and those that read them, are
stale: they keep their old values, and are marked for Excel to calculate.
"""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Collection
from dataclasses import dataclass, field
from datetime import datetime
from itertools import groupby

from tillerman.documents.tables.formats import serial_of
from tillerman.documents.workbooks import cells, engine
from tillerman.documents.workbooks.areas import Place
from tillerman.documents.workbooks.book import Book
from tillerman.documents.workbooks.cells import Error, Value
from tillerman.documents.workbooks.dependencies import Dependencies, Inputs
from tillerman.documents.workbooks.stored_formulas import Formula, spell_out
from tillerman.documents.workbooks.trail import Trail
from tillerman.documents.workbooks.worksheet import Worksheet

MOST_CELLS = 200_000
"""In the rows that the formulas to be calculated read. The engine takes 1.5 kB for each."""
VOLATILE = {"NOW", "TODAY", "RAND", "RANDBETWEEN"}
_POSITIONAL = {"ROW", "COLUMN", "CELL", "FORMULATEXT"}
_DOUBTFUL = (None, engine.UNKNOWN_NAME, Error("#VALUE!"))
"""The engine also gives these for what it does not support."""


@dataclass(slots=True)
class Recalculation:
    values: dict[Place, Value] = field(default_factory=dict)
    """The new values of the trusted formulas."""
    stale: set[Place] = field(default_factory=set)
    doubtful: dict[Place, Value] = field(default_factory=dict)
    """The errors that the engine gave for stale formulas that have no earlier value."""
    lacking: set[str] = field(default_factory=set)
    """The functions of stale formulas that the engine does not have."""
    is_too_large: bool = False
    unsaved: set[Place] = field(default_factory=set)
    """The formulas that had no saved value."""

    def leave_stale(self, places: set[Place]) -> None:
        self.stale |= places
        self.values = {key: value for key, value in self.values.items() if key not in places}

    @property
    def has_new_values(self) -> bool:
        return not self.unsaved.isdisjoint(self.values)


def missing_values(book: Book, data: bytes, is_whole: bool = True) -> Recalculation:
    """For reading: work out the formulas without a saved value, and check those left stale.

    A workbook that is not whole lacks some rows, and none of its formulas is calculated.
    """
    graph = Dependencies(book)
    formulas = graph.formulas
    unsaved = {place for place, value in saved_values(book, formulas).items() if value is None}
    marked = set()
    if book.asks_for_calculation:
        marked = {place for place, each in formulas.items() if each.is_marked}
    if not (is_whole and (unsaved or marked)):
        return Recalculation(stale=unsaved | marked, unsaved=unsaved)
    return recalculate(book, graph, Trail(), data)


def lasting_values(data: bytes) -> dict[Place, Value]:
    """For comparing: the values that reading works out, less those that follow time or chance."""
    book = Book(data)
    graph = Dependencies(book)
    values = recalculate(book, graph, Trail(), data).values
    volatile = {place for place, each in graph.inputs.items() if VOLATILE & each.functions}
    passing = graph.reached(volatile)
    return {place: value for place, value in values.items() if place not in passing}


def with_current_values(data: bytes) -> bytes:
    """For adding up: a copy of a workbook, in which a formula has a current value or none."""
    book = Book(data)
    result = missing_values(book, data)
    if not (result.values or result.stale):
        return data
    result.unsaved |= result.stale
    save_values(book, result)
    return book.saved(compresses=False)


def recalculate(book: Book, graph: Dependencies, trail: Trail, original: bytes) -> Recalculation:
    """Work out the formulas that the trail's edits reach, and those with no current value."""
    saved = saved_values(book, graph.formulas)
    unsaved = {place for place, value in saved.items() if value is None}
    start = trail.written | unsaved
    if book.asks_for_calculation:
        start |= _unsure_of(graph, saved)
    if trail.shifts:
        start |= {place for place, inputs in graph.inputs.items() if _follows_shifts(inputs)}
    reached = graph.reached(start, trail.regions)
    if not reached:
        return Recalculation()
    live = {place for place in reached if _fills_one_cell(graph, place)}
    texts = {place: graph.formulas[place].text for place in live}
    values = _calculated(book, graph, texts)
    if values is None:
        return Recalculation(stale=reached, is_too_large=True, unsaved=unsaved)
    origins = {}
    for place in live - trail.written:
        is_volatile = not VOLATILE.isdisjoint(graph.inputs[place].functions)
        origin = trail.origin(place)
        if origin and saved[place] is not None and not is_volatile:
            origins[place] = origin
    reproduced = _reproduced(original, origins, saved)
    functions = set().union(*(graph.inputs[place].functions for place in live))
    result = Recalculation(lacking=engine.lacking(functions), unsaved=unsaved)
    untrusted = reached - live
    for place in live:
        inputs = graph.inputs[place]
        is_supported = not inputs.is_unknown and inputs.functions.isdisjoint(result.lacking)
        if place in origins:
            is_trusted = place in reproduced and values[place] is not None
        else:
            is_trusted = values[place] not in _DOUBTFUL
            if is_supported and not is_trusted:
                result.doubtful[place] = values[place]
        if not (is_supported and is_trusted):
            untrusted.add(place)
    result.stale = graph.reached(untrusted)
    result.values = {place: values[place] for place in live - result.stale}
    return result


def save_values(book: Book, result: Recalculation) -> None:
    """Write the new values into their cells, and mark the stale ones."""
    places = sorted([*result.values, *result.stale])
    for (index, number), group in groupby(places, lambda place: place[:2]):
        with book.sheets[index].editing(number) as row:
            for place in group:
                cell = row.cells[place.column]
                if place in result.stale:
                    if place in result.unsaved:  # It may be a 0 that stands for no value.
                        cells.put_result(cell, None)
                    cells.formula_in(cell).set("ca", "1")
                elif not _is_same(book.value_in(cell), result.values[place]):
                    cells.put_result(cell, result.values[place])
    if places:
        book.ask_for_calculation()


def saved_values(book: Book, formulas: dict[Place, Formula]) -> dict[Place, Value]:
    """The saved values of formulas. Programs that cannot calculate save 0, which is no value."""
    values = {place: book.value_of(each.kind, each.saved) for place, each in formulas.items()}
    are_zeros = all(value is None or cells.spelled(value) == "0" for value in values.values())
    if are_zeros and book.asks_for_calculation:
        return dict.fromkeys(values)
    return values


def _unsure_of(graph: Dependencies, saved: dict[Place, Value]) -> set[Place]:
    """The formulas that an earlier edit left stale. Excel marks volatile ones in the same way."""
    marked = {place for place in saved if graph.formulas[place].is_marked}
    return {place for place in marked if VOLATILE.isdisjoint(graph.inputs[place].functions)}


def _follows_shifts(inputs: Inputs) -> bool:
    return inputs.is_broken or not _POSITIONAL.isdisjoint(inputs.functions)


def _fills_one_cell(graph: Dependencies, place: Place) -> bool:
    formula = graph.formulas[place]
    return bool(formula.text) and (formula.fills is None or formula.fills.size == 1)


def _reproduced(
    original: bytes, origins: dict[Place, Place], saved: dict[Place, Value]
) -> set[Place]:
    """The formulas whose saved values the engine gives for the workbook before the edit."""
    if not origins:
        return set()
    book = Book(original)
    graph = Dependencies(book)
    texts = {origin: graph.formulas[origin].text for origin in origins.values()}
    values = _calculated(book, graph, texts) or {}
    return {
        place for place, origin in origins.items() if _is_same(values.get(origin), saved[place])
    }


def _is_same(one: Value, other: Value) -> bool:
    if isinstance(one, float) and isinstance(other, float):
        return math.isclose(one, other, rel_tol=1e-12, abs_tol=1e-12)
    return type(one) is type(other) and one == other


def _calculated(
    book: Book, graph: Dependencies, texts: dict[Place, str]
) -> dict[Place, Value] | None:
    """The values of these formulas, with all others held at theirs. None if it is too much."""
    spans: dict[int, set[tuple[int, int]]] = {index: set() for index in book.sheets}
    for place, text in texts.items():
        spans[place.sheet].add((place.row, place.row))
        for index, area in graph.inputs_of(text, place).regions:
            if index in spans:
                spans[index].add(area.span("row"))
    numbers = {index: _rows_in(sheet, spans[index]) for index, sheet in book.sheets.items()}
    size = sum(sum(map(book.sheets[index].cell_count, rows)) for index, rows in numbers.items())
    if size > MOST_CELLS:
        return None
    parts = {}
    for index, sheet in book.sheets.items():
        parts[sheet.part] = _held(sheet, numbers[index], texts)
    names = [book.main, *book.parts.related(book.main, "sharedStrings", "styles").values()]
    for sheet in book.sheets.values():
        names += book.parts.related(sheet.part, "table").values()
    names += book.parts.related(book.main, "chartsheet", "dialogsheet", "xlMacrosheet").values()
    names += [name for name in book.parts.names() if name.endswith(".rels")]
    parts |= {name: book.parts.read(name) for name in names if name in book.parts}
    now = serial_of(datetime.now(), book.is_1904)
    return engine.calculated(engine.packed(parts), texts, now)


def _rows_in(sheet: Worksheet, spans: Collection[tuple[int, int]]) -> list[int]:
    numbers = sheet.numbers()
    wanted: list[int] = []
    end = 0
    for top, bottom in sorted(spans):
        start = max(bisect_left(numbers, top), end)
        end = max(bisect_right(numbers, bottom), end)
        wanted += numbers[start:end]
    return wanted


def _held(sheet: Worksheet, numbers: list[int], texts: dict[Place, str]) -> bytes:
    """The sheet with these rows, in which only `texts` are formulas, and have no values."""
    with_formulas = set(sheet.formula_rows())
    rows = []
    for number in numbers:
        if number not in with_formulas:
            rows.append(sheet.text_of(number))
            continue
        row = sheet.row(number)
        for column, cell in row.cells.items():
            element = cells.formula_in(cell)
            text = texts.get(Place(sheet.index, number, column))
            if text:
                spell_out(element, text)
                cells.put_result(cell, None)
            elif element is not None:
                cell.remove(element)
        rows.append(sheet.spelled(row))
    return sheet.with_rows(rows)
