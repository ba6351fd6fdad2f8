"""What the edits of one call have done so far."""

from collections import Counter
from dataclasses import dataclass, field

from tillerman.documents.workbooks.areas import Area, Place, Shift
from tillerman.documents.workbooks.dependencies import Region


@dataclass(slots=True)
class Trail:
    """Its places are those of the workbook as it now is."""

    written: set[Place] = field(default_factory=set)
    regions: list[Region] = field(default_factory=list)
    """The lines beside which others were deleted, and those that were inserted."""
    shifts: list[Shift] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    hints: list[str] = field(default_factory=list)
    removed: Counter[str] = field(default_factory=Counter)
    """The features that went with overwritten cells and deleted lines."""

    def note(self, sentence: str) -> None:
        if sentence not in self.notes:
            self.notes.append(sentence)

    def hint(self, sentence: str) -> None:
        """Note something for the model alone."""
        if sentence not in self.hints:
            self.hints.append(sentence)

    def shift(self, shift: Shift) -> None:
        self.shifts.append(shift)
        self.written = {place for place in map(shift.place, self.written) if place}
        regions = []
        for sheet, area in self.regions:
            moved = shift.area(area) if sheet == shift.sheet else area
            if moved:
                regions.append((sheet, moved))
        band = shift.band
        if shift.count < 0:  # A range that has shrunk ends at the seam, or crosses it.
            band = band.with_span(shift.axis, max(shift.at - 1, 1), shift.at)
        self.regions = [*regions, (shift.sheet, band)]

    def origin(self, place: Place) -> Place | None:
        """Where a cell was before all edits. None if it was inserted."""
        earlier: Place | None = place
        for shift in reversed(self.shifts):
            earlier = earlier and shift.reversed().place(earlier)
        return earlier

    def touches(self, sheet: int, area: Area) -> bool:
        if any(index == sheet and area.overlaps(each) for index, each in self.regions):
            return True
        return any(each.sheet == sheet and area.holds(*each[1:]) for each in self.written)
