"""The printed words that label a PDF form's fields, whose own names often mean nothing."""

import math
from collections import Counter
from collections.abc import Iterable
from typing import Any, NamedTuple

from tillerman.documents.readers.pdf_fields import Field, Kind, box_of, marks_of, quoted
from tillerman.documents.readers.pdf_page.phrases import Phrase
from tillerman.documents.readers.pdf_page.spans import Box

FARTHEST_LABEL = 150
"""In points."""


class Label(NamedTuple):
    distance: float
    where: str
    """Where the field is, seen from the words: "after", "beside" or "under"."""
    phrase: Phrase

    @property
    def words(self) -> str:
        return self.phrase.text.strip("._ ")[:100]

    def shown(self) -> str:
        return f"{self.where} {quoted(self.words)}"


def printed_labels(
    document: Any, fields: Iterable[Field], printed: dict[int, list[Phrase]]
) -> dict[Field, Label]:
    """The label of each field that has one. `printed` has the pages' text, by their numbers."""
    pages = {id(mark): number for number, mark in marks_of(document)}
    by_page: dict[int, dict[Field, list[Label]]] = {}
    for field in fields:
        if field.widgets and field.kind is not Kind.BUTTON:
            page = pages.get(id(field.widgets[0]), 0)
            near = labels_near(field, field.widgets[0], printed.get(page, []))
            if near:
                by_page.setdefault(page, {})[field] = near
    return {field: label for page in by_page.values() for field, label in _chosen(page).items()}


def labels_near(field: Field, widget: Any, phrases: list[Phrase]) -> list[Label]:
    """The phrases that may label one place of a field, the nearest first."""
    if not phrases:
        return []
    is_box = field.kind in (Kind.BOX, Kind.RADIO)
    box = box_of(widget)
    worded = [phrase for phrase in phrases if any(map(str.isalnum, phrase.text))]
    found = [Label(*_distance(phrase, box, is_box), phrase) for phrase in worded]
    near = [each for each in found if each.distance <= FARTHEST_LABEL]
    return sorted(near, key=lambda each: each.distance)


def _chosen(near: dict[Field, list[Label]]) -> dict[Field, Label]:
    """The nearest words, except that a title above a field yields to free words on its left.

    That holds unless the page's other fields mostly have their labels above them.
    """
    chosen = {field: labels[0] for field, labels in near.items()}
    places = Counter(label.where for label in chosen.values())
    if places["after"] < places["under"] - 1:
        return chosen
    taken = {id(label.phrase) for label in chosen.values()}
    for field, labels in near.items():
        left = next((each for each in labels if each.where == "after"), None)
        if labels[0].where == "under" and left and id(left.phrase) not in taken:
            chosen[field] = left
    return chosen


def _distance(phrase: Phrase, box: Box, is_box: bool) -> tuple[float, str]:
    """How far a field is from a phrase, and where. An unusual place for a label counts as far."""
    left, bottom, right, top = box
    height = -phrase.baseline + phrase.size / 4
    if bottom - phrase.size / 4 < height < top:
        if phrase.left < left:
            gap = max(left - phrase.right, 0)
            return gap + 2 * phrase.size if is_box else gap, "after"
        if is_box or phrase.left < right:
            return max(phrase.left - right, 0), "beside"
    is_above = 0 < height - top < 2 * phrase.size and phrase.left < right and left < phrase.right
    if is_box or not is_above:
        return math.inf, ""
    is_flush = abs(phrase.left - left) < phrase.size
    return height - top + (3 if is_flush else 10) * phrase.size, "under"
