"""Notices that float over the window and block nothing."""

import time

from PySide6.QtCore import QEvent, QObject, QTimer
from PySide6.QtGui import QAccessible, QAccessibleAnnouncementEvent
from PySide6.QtWidgets import QFrame, QWidget

from tillerman_desktop.ui.layouts import frame, row
from tillerman_desktop.ui.widgets import Button, Label, Slot
from tillerman_desktop.ui.words import tr

MOST = 3


def announce(widget: QWidget, text: str) -> None:
    """Have a screen reader say the text."""
    QAccessible.updateAccessibility(QAccessibleAnnouncementEvent(widget, text))


class Toasts(QObject):
    def __init__(self, window: QWidget) -> None:
        super().__init__(window)
        self.shown: dict[QFrame, str] = {}
        self._window = window
        window.installEventFilter(self)

    def say(self, text: str, button: tuple[str, Slot] | None = None, seconds: float = 6) -> None:
        self._add(text, "", button, seconds)

    def complain(self, text: str, is_passing: bool = False) -> None:
        """Show an error until it is dismissed, or a passing one until `dismiss_passing`."""
        self._add(text, "error", None, None).setProperty("since", time.time() * is_passing)

    def dismiss_passing(self, before: float) -> None:
        """Remove the passing errors that were shown before that time."""
        for toast in [each for each in self.shown if 0 < (each.property("since") or 0) < before]:
            self._remove(toast)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.Resize:
            self._place()
        return False

    def _add(
        self, text: str, role: str, button: tuple[str, Slot] | None, seconds: float | None
    ) -> QFrame:
        for other in [each for each, said in self.shown.items() if said == text and not button]:
            self._remove(other)
        if len(self.shown) == MOST:
            self._remove(next(iter(self.shown)))
        buttons = [Button(*button)] if button else []
        buttons.append(Button(tr("Dismiss"), icon="close"))
        layout = row(Label(text[:1500], role, wrap=True), *buttons, margins=(16, 8, 8, 8))
        toast = frame(layout, "overlay")
        toast.setParent(self._window)
        for each in buttons:
            each.clicked.connect(lambda: self._remove(toast))
        if seconds:
            QTimer.singleShot(int(seconds * 1000), toast, lambda: self._remove(toast))
        self.shown[toast] = text
        toast.show()
        self._place()
        announce(self._window, text)
        return toast

    def _remove(self, toast: QFrame) -> None:
        self.shown.pop(toast, None)
        toast.hide()
        toast.deleteLater()
        self._place()

    def _place(self) -> None:
        top, width = 56, min(420, self._window.width() - 32)
        left = self._window.width() - width - 16
        for toast in self.shown:
            toast.setGeometry(left, top, width, toast.heightForWidth(width))
            toast.raise_()
            top += toast.height() + 8
