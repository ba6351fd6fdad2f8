"""Drawing the outline of a card behind those of its rows that are in view."""

from collections.abc import Mapping, Sequence
from itertools import groupby

from PySide6.QtCore import QRectF
from PySide6.QtWidgets import QWidget

from tillerman_desktop.transcript.rows import Row
from tillerman_desktop.ui.widgets import fill, smooth_painter

CARD_PADDING = 12
RADIUS = 10


def paint_cards(viewport: QWidget, rows: Sequence[Row], views: Mapping[int, QWidget]) -> None:
    """Paint the cards of the rows that have views, which are given by position."""
    for card, group in groupby(views, lambda at: rows[at].card):
        if card is None:
            continue
        positions = list(group)
        first = positions[0]
        last = positions[-1]
        box = QRectF(views[first].geometry().united(views[last].geometry()))
        box.adjust(-CARD_PADDING, 0, CARD_PADDING, 0)
        if first > 0 and rows[first - 1].card == card:
            box.setTop(-2 * RADIUS)
        if last + 1 < len(rows) and rows[last + 1].card == card:
            box.setBottom(viewport.height() + 2 * RADIUS)
        with smooth_painter(viewport) as painter:
            fill(painter, box, "", RADIUS, card.ink)
