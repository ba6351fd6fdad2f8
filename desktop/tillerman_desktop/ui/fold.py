"""The heading of something that opens and closes."""

from PySide6.QtCore import QRect, QRectF, Qt
from PySide6.QtGui import QKeyEvent, QPaintEvent
from PySide6.QtWidgets import QAbstractButton, QSizePolicy, QWidget

from tillerman_desktop.ui import theme
from tillerman_desktop.ui.layouts import row, scroll_to
from tillerman_desktop.ui.widgets import Elided, fill, is_enter, smooth_painter


class Fold(QAbstractButton):
    """A chevron, a title and a summary on one line. It is checked while open.

    Right opens and Left closes it. Up and Down go to the next fold, past any other control.
    """

    def __init__(self, name: str, title: str, role: str = "") -> None:
        super().__init__()
        self.setAccessibleName(name)
        self.setCheckable(True)
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        self.setAttribute(Qt.WidgetAttribute.WA_Hover)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Fixed)
        self._title = Elided(title, role)
        self._summary = Elided("", "muted")
        self._summary.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        line = row(self._title, self._summary, margins=(theme.scaled(28), 7, 8, 7))
        line.setStretch(1, 1)
        self.setLayout(line)

    def summarise(self, text: str) -> None:
        self._summary.setText(text)
        self.setAccessibleDescription(text)

    def paintEvent(self, event: QPaintEvent) -> None:
        size = theme.scaled(18)
        ground = "hover" if self.underMouse() else ""
        outline = "accent" if self.hasFocus() else ""
        chevron = "down" if self.isChecked() else "right"
        with smooth_painter(self) as painter:
            fill(painter, QRectF(self.rect()), ground, 7, outline)
            box = QRect(theme.scaled(5), (self.height() - size) // 2, size, size)
            theme.icon(chevron).paint(painter, box)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        key = event.key()
        if key in (Qt.Key.Key_Left, Qt.Key.Key_Right):
            self.setChecked(key == Qt.Key.Key_Right)
        elif key == Qt.Key.Key_Up:
            self._move_focus(-1)
        elif key == Qt.Key.Key_Down:
            self._move_focus(1)
        elif is_enter(event):
            self.click()
        else:
            super().keyPressEvent(event)

    def _move_focus(self, step: int) -> None:
        folds = folds_in(self.window())
        position = folds.index(self) + step
        if 0 <= position < len(folds):
            folds[position].setFocus()
            scroll_to(folds[position])


def folds_in(area: QWidget) -> list[Fold]:
    """The folds that are visible in an area, from top to bottom."""
    shown = (fold for fold in area.findChildren(Fold) if fold.isVisible())
    return sorted(shown, key=lambda fold: fold.mapTo(area, fold.rect().topLeft()).y())
