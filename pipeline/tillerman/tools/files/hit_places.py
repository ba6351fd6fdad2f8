"""Where a line of a document's text is for its reader: on a page, or under a heading."""

import re
from bisect import bisect_right
from collections.abc import Sequence

LONGEST_HEADING = 60
_HEADING = re.compile(r"^#{1,6} +(.+)", re.MULTILINE)
_REMARKS = re.compile(r"\n\n\[[^\]\n]+\]\n")
"""The start of a section on the whole file, such as its comments, which follows the last page."""


class Places:
    """Labels for the stretches of a text. A text without any gives "" for each line."""

    def __init__(self, text: str = "", page_starts: Sequence[int] = (), unit: str = "") -> None:
        if page_starts:
            labels = {start: f"{unit} {number}" for number, start in enumerate(page_starts, 1)}
        else:  # A Word document has pages only once it is laid out, which takes seconds.
            headings = _HEADING.finditer(text)
            labels = {each.start(): f"under “{each[1][:LONGEST_HEADING]}”" for each in headings}
        remarks = _REMARKS.search(text, max(labels, default=len(text)))
        if remarks:
            labels[remarks.start() + 1] = ""
        self._labels = list(labels.values())
        self._first_lines = []
        line = 0
        position = 0
        for start in labels:
            line += text.count("\n", position, start)
            position = start
            self._first_lines.append(line)

    def of(self, line: int) -> str:
        """The label of a line, which counts from 0."""
        passed = bisect_right(self._first_lines, line)
        return self._labels[passed - 1] if passed else ""
