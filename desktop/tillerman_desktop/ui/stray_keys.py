"""Keeping stray keys and the wheel from changing a setting."""

from PySide6.QtCore import QEvent, QObject, Qt
from PySide6.QtGui import QKeyEvent, QWheelEvent
from PySide6.QtWidgets import (
    QApplication,
    QCheckBox,
    QComboBox,
    QPushButton,
    QStyledItemDelegate,
    QWidget,
)

from tillerman_desktop.ui.popups import round_corners

_ARROWS = Qt.Key.Key_Up, Qt.Key.Key_Down, Qt.Key.Key_Left, Qt.Key.Key_Right
_STEPS = Qt.Key.Key_Up, Qt.Key.Key_Down, Qt.Key.Key_PageUp, Qt.Key.Key_PageDown


class ChoiceBox(QComboBox):
    """A drop-down list that changes only while open. Space, F4 and Alt+Down open it."""

    _is_rounded = False

    def keyPressEvent(self, event: QKeyEvent) -> None:
        key = event.key()
        has_alt = event.modifiers() & Qt.KeyboardModifier.AltModifier
        if self.isEditable() and key not in _STEPS:
            super().keyPressEvent(event)
        elif key in (Qt.Key.Key_Space, Qt.Key.Key_F4) or (has_alt and key == Qt.Key.Key_Down):
            self.showPopup()
        else:
            event.ignore()

    def showPopup(self) -> None:
        if not self._is_rounded:
            self._is_rounded = True
            self.setItemDelegate(QStyledItemDelegate(self))  # Qt's own ignores the style sheet.
            round_corners(self.view().window())
        super().showPopup()  # Qt would keep the highlight of a choice that was cancelled.
        self.view().setCurrentIndex(self.model().index(self.currentIndex(), 0))

    def wheelEvent(self, event: QWheelEvent) -> None:
        event.ignore()


class ArrowGuard(QObject):
    """While `area` shows, arrow keys on its window's buttons scroll and leave the focus alone.

    Qt would treat them as Tab, and walk into the next box or switch.
    """

    def __init__(self, area: QWidget) -> None:
        super().__init__(area)
        self._area = area
        application = QApplication.instance()
        assert isinstance(application, QApplication)
        application.focusChanged.connect(self._watch)

    def _watch(self, _: QWidget | None, focused: QWidget | None) -> None:
        is_button = isinstance(focused, QPushButton | QCheckBox) and not focused.autoExclusive()
        if focused and is_button and focused.window() is self._area.window():
            focused.installEventFilter(self)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if isinstance(event, QKeyEvent) and event.key() in _ARROWS and self._area.isVisible():
            event.ignore()
            return True
        return False
