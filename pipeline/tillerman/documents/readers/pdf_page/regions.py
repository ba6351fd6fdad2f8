"""A page's regions, such as its columns of prose, each of which is read from top to bottom.

Programs draw prose in the order in which it is read, so that order is kept. They draw tables in
any order: by rows, by columns, or the headings last. So what is drawn apart is put together again
wherever it is not text beside other text.
"""

from bisect import bisect_left, bisect_right
from itertools import pairwise

from tillerman.documents.readers.pdf_page.phrases import Phrase, is_prose

Row = list[Phrase]
MOST_FLOWS = 200
"""A page that jumps about more than this is a map or a drawing, and is read as it is drawn."""
NEAR = 3
"""In ems: about two lines."""
TALLEST_CELL = 12
"""In lines."""


class _Region:
    def __init__(self, phrases: list[Phrase]) -> None:
        self.phrases = sorted(phrases, key=lambda each: each.baseline)
        self._baselines = [each.baseline for each in self.phrases]

    def around(self, phrase: Phrase, ems: float) -> list[Phrase]:
        """The phrases whose baselines are within so many ems of this one's."""
        start = bisect_left(self._baselines, phrase.baseline - ems * phrase.size)
        end = bisect_right(self._baselines, phrase.baseline + ems * phrase.size)
        return self.phrases[start:end]

    def is_near(self, other: "_Region") -> bool:
        slack = NEAR * min(self.phrases[0].size, other.phrases[0].size)
        top = max(self._baselines[0], other._baselines[0])
        return top < min(self._baselines[-1], other._baselines[-1]) + slack


def regions_of(phrases: list[Phrase]) -> list[list[Row]]:
    flows = _flows(phrases)
    if len(flows) > MOST_FLOWS:
        return [rows_of(flow) for flow in flows]
    regions: list[_Region] = []
    for flow in map(_Region, flows):
        partners = _partners(flow, regions)
        if not partners:
            regions.append(flow)
            continue
        joined = [phrase for region in (*partners, flow) for phrase in region.phrases]
        regions[regions.index(partners[0])] = _Region(joined)
        regions = [region for region in regions if region not in partners]
    return [rows_of(region.phrases) for region in regions]


def rows_of(phrases: list[Phrase]) -> list[Row]:
    rows: list[Row] = []
    for phrase in sorted(phrases, key=lambda each: each.baseline):
        first = rows[-1][0] if rows else None
        if not first or phrase.baseline - first.baseline > 0.45 * min(first.size, phrase.size):
            rows.append([])
        rows[-1].append(phrase)
    return [sorted(row, key=lambda each: each.left) for row in rows]


def _flows(phrases: list[Phrase]) -> list[list[Phrase]]:
    """Split the phrases wherever the drawing jumps back up the page."""
    flows = [phrases[:1]]
    for before, phrase in pairwise(phrases):
        if before.baseline - phrase.baseline > NEAR * min(before.size, phrase.size):
            flows.append([])
        flows[-1].append(phrase)
    return flows


def _partners(flow: _Region, regions: list[_Region]) -> list[_Region]:
    """The earlier regions that a flow belongs with."""
    near = [region for region in regions if region.is_near(flow)]
    beside = [region for region in near if any(region.around(each, 0.7) for each in flow.phrases)]
    if not beside:
        return near[-1:]
    partners = [region for region in beside if _is_one_table(flow, region)]
    if not partners and near[-1] is regions[-1] and near[-1] not in beside:
        return near[-1:]
    return partners


def _is_one_table(flow: _Region, region: _Region) -> bool:
    """True if a flow and the region beside it are cells of the same rows."""
    own = [each for each in flow.phrases if region.around(each, 0.7)]
    others = [each for each in region.phrases if flow.around(each, 0.7)]
    lines = rows_of(own)
    if len(lines) <= TALLEST_CELL and _goes_on_with_a_row(own, region):
        return True
    level = [line for line in lines if region.around(line[0], 0.2)]
    if len(level) < 0.8 * len(lines) or is_prose(own) or is_prose(others):
        return False
    if len(lines) < 3:
        return all(each.text.count(" ") < 4 for each in own)
    if _are_figures(lines) or _are_figures(rows_of(others)):
        return True
    return 2 * sum(each.text.endswith(":") for each in others) > len(others)  # A form's labels.


def _are_figures(lines: list[Row]) -> bool:
    return 2 * sum(all(each.is_figure for each in line) for line in lines) > len(lines)


def _goes_on_with_a_row(own: list[Phrase], region: _Region) -> bool:
    """True if these come after a tall cell: they are under the cells of a row just above."""
    first = own[0]
    near = region.around(first, 1.2 * TALLEST_CELL)
    above = [each for each in near if each.baseline < first.baseline - first.size]
    for row in rows_of(above):
        under = [cell for cell in row if any(overlap(cell, each) for each in own)]
        if len(row) > 2 and 0 < len(under) < len(row) and any(each.is_figure for each in own):
            return True
    return False


def overlap(one: Phrase, other: Phrase) -> bool:
    return one.left < other.right and other.left < one.right
