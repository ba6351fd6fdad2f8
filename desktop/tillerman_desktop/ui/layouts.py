"""Arranging widgets. Among the items, None stretches and a number is a gap."""

from collections.abc import Iterator
from functools import cmp_to_key
from itertools import pairwise
from typing import TypeVar

from PySide6.QtCore import Qt
from PySide6.QtWidgets import (
    QBoxLayout,
    QFrame,
    QHBoxLayout,
    QLayout,
    QScrollArea,
    QVBoxLayout,
    QWidget,
)

from tillerman_desktop.ui.widgets import Elided, Label

Item = QWidget | QLayout | int | None
Margins = int | tuple[int, int, int, int]
Box = TypeVar("Box", bound=QBoxLayout)
COLUMN = 760


def row(*items: Item, margins: Margins = 0, spacing: int = 8) -> QHBoxLayout:
    return _filled(QHBoxLayout(), items, margins, spacing)


def column(*items: Item, margins: Margins = 0, spacing: int = 8) -> QVBoxLayout:
    return _filled(QVBoxLayout(), items, margins, spacing)


def _filled(box: Box, items: tuple[Item, ...], margins: Margins, spacing: int) -> Box:
    if isinstance(margins, int):
        margins = (margins, margins, margins, margins)
    box.setContentsMargins(*margins)
    box.setSpacing(spacing)
    for item in items:
        if item is None:
            box.addStretch(1)
        elif isinstance(item, int):
            box.addSpacing(item)
        elif isinstance(item, QWidget):
            box.addWidget(item)
        else:
            box.addLayout(item)
    return box


def frame(layout: QLayout, role: str = "") -> QFrame:
    made = QFrame()
    made.setProperty("role", role)
    made.setLayout(layout)
    return made


def card(*items: Item) -> QFrame:
    return frame(column(*items, margins=(16, 12, 16, 12)), "card")


def notice(text: QWidget, *buttons: Item) -> QFrame:
    """A line of text that stands out, with buttons on the right."""
    line = row(text, *buttons, margins=(12, 6, 8, 6))
    line.setStretch(0, 1)
    return frame(line, "info")


def entry(title: str, detail: str | QWidget, *controls: Item) -> QHBoxLayout:
    """Lay out a name over its explanation, with controls on the right."""
    below: list[QWidget] = []
    if isinstance(detail, QWidget):
        below.append(detail)
    elif detail:
        below.append(Label(detail, "muted", wrap=True))
    made = row(column(Elided(title, "strong"), *below, spacing=2), *controls)
    made.setStretch(0, 1)
    return made


def centred(widget: QWidget, margins: Margins = 0) -> QHBoxLayout:
    """Centre the widget, no wider than the reading column."""
    widget.setMaximumWidth(COLUMN)
    made = row(None, widget, None, margins=margins, spacing=0)
    made.setStretch(1, 1000)
    return made


def clear(layout: QLayout) -> None:
    while item := layout.takeAt(0):
        if widget := item.widget():
            widget.hide()
            widget.deleteLater()
        elif inner := item.layout():
            clear(inner)


def set_collapsed(bar: QWidget, is_collapsed: bool) -> None:
    """Take away a bar's height, or give it back, without hiding or showing the bar."""
    bar.setMaximumHeight(0 if is_collapsed else 1000)


def scroll_to(widget: QWidget) -> None:
    """Bring a widget into view in the scroll area that holds it."""
    area = widget.parentWidget()
    while area and not isinstance(area, QScrollArea):
        area = area.parentWidget()
    if isinstance(area, QScrollArea):
        area.ensureWidgetVisible(widget)


def order_tabs(window: QWidget) -> None:
    """Make Tab follow the reading order, which the order of creation does not."""
    for first, second in pairwise(_tab_stops(window)):
        QWidget.setTabOrder(first, second)


def _tab_stops(parent: QWidget) -> Iterator[QWidget]:
    def compare(one: QWidget, other: QWidget) -> int:
        a = one.geometry()
        b = other.geometry()
        if a.bottom() < b.top() or b.bottom() < a.top():
            return a.y() - b.y()
        return a.x() - b.x()

    children = (c for c in parent.children() if isinstance(c, QWidget))
    shown = (child for child in children if child.isVisible() and not child.isWindow())
    for child in sorted(shown, key=cmp_to_key(compare)):
        if child.focusPolicy() & Qt.FocusPolicy.TabFocus and not child.focusProxy():
            yield child
        yield from _tab_stops(child)


class Scrolled(QScrollArea):
    """A scrolling column whose content can be replaced without losing the scroll position."""

    def __init__(self, margins: Margins = 24) -> None:
        super().__init__(widgetResizable=True)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self._column = column()
        content = frame(centred(frame(self._column), margins))
        self.setWidget(content)
        content.setObjectName("scrolled")

    def show_items(self, *items: Item) -> None:
        focused = self.window().focusWidget()
        name = None
        if focused and self.isAncestorOf(focused):
            name = focused.accessibleName()
            self.setFocus()  # Or it would move on, and scroll the view, as its widget goes.
        clear(self._column)
        content = frame(column(*items, None))
        self._column.addWidget(content)
        content.show()
        for widget in content.findChildren(QWidget):
            if name and widget.accessibleName() == name:
                widget.setFocus()
                break
