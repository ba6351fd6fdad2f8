"""Where the rows of a sheet, or its columns, have gone after some were inserted and deleted."""

from bisect import bisect_right
from collections.abc import Iterable, Sequence
from itertools import accumulate, pairwise

from tillerman.documents.comparing.matching import Likeness, Pair


class Axis:
    """Each step is an old position and a count: inserted before it, or deleted from it on."""

    def __init__(self, steps: Iterable[Pair] = ()) -> None:
        self.inserted: list[range] = []
        """By their new positions."""
        self.deleted: list[range] = []
        """By their old positions."""
        self.filled = range(0)
        """New positions past the old end that have been filled. Nothing has moved for them."""
        self.emptied = range(0)
        """New positions past the new end that used to be filled."""
        self._starts = [0]
        self._kept_from = [0]
        self._offsets = [0]
        self._new_starts = [0]
        for position, count in steps:
            offset = self._offsets[-1]
            if count > 0:
                self.inserted.append(range(position + offset, position + offset + count))
            else:
                self.deleted.append(range(position, position - count))
            self._starts.append(position)
            self._kept_from.append(position + max(-count, 0))
            self._offsets.append(offset + count)
            self._new_starts.append(self._kept_from[-1] + offset + count)

    @classmethod
    def through(cls, anchors: Sequence[Pair], like: Likeness) -> "Axis":
        """The axis that takes each anchor's old position to its new one."""
        steps = []
        for (old_start, new_start), (old_end, new_end) in pairwise(anchors):
            count = (new_end - new_start) - (old_end - old_start)
            if count:
                olds = range(old_start + 1, old_end)
                news = range(new_start + 1, new_end)
                steps.append((olds.start + _best_split(olds, news, like), count))
        return cls(steps)

    @property
    def has_moved(self) -> bool:
        return len(self._starts) > 1

    def at(self, old: int) -> int | None:
        """The new position, or None for one that was deleted."""
        step = bisect_right(self._starts, old) - 1
        if old < self._kept_from[step]:
            return None
        return old + self._offsets[step]

    def next_from(self, old: int) -> int:
        """The new position of the first from `old` on that was not deleted."""
        step = bisect_right(self._starts, old) - 1
        return max(old, self._kept_from[step]) + self._offsets[step]

    def back(self, new: int) -> int:
        """The old position of one that was not inserted."""
        step = bisect_right(self._new_starts, new) - 1
        return new - self._offsets[step]

    def span(self, first: int, last: int) -> Pair | None:
        """What is left of a range, or None."""
        start = self.next_from(first)
        end = self.at(last) or self.next_from(last) - 1
        if end < start:
            return None
        return start, end

    def is_inserted(self, new: int) -> bool:
        index = bisect_right(self.inserted, new, key=lambda band: band.start) - 1
        return index >= 0 and new in self.inserted[index]

    def is_loose(self, one: int, other: int) -> bool:
        """True if all that lies after one of two new positions, up to the other, came or went."""
        first = min(one, other) + 1
        last = max(one, other)
        index = bisect_right(self.inserted, first, key=lambda band: band.start) - 1
        bands = (self.filled, self.emptied, *self.inserted[max(index, 0) : index + 1])
        return first > last or any(first in band and last in band for band in bands)


def _best_split(olds: range, news: range, like: Likeness) -> int:
    """How many of a gap come before the inserted or deleted ones. The latest of the best wins."""
    size = min(len(olds), len(news))
    gains = (like(olds[i], news[i]) - like(olds[i - size], news[i - size]) for i in range(size))
    totals = [0.0, *accumulate(gains)]
    return max(range(size + 1), key=lambda split: (round(totals[split], 6), split))
