"""A text field in which Enter submits."""

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QInputMethodEvent, QKeyEvent
from PySide6.QtWidgets import QPlainTextEdit

from tillerman_desktop.ui.popups import round_edit_menu
from tillerman_desktop.ui.widgets import is_enter
from tillerman_desktop.ui.words import tr


class MessageEdit(QPlainTextEdit):
    """Enter emits `entered`, unless an input method is composing. Shift+Enter breaks the line."""

    entered = Signal()

    def __init__(self, name: str) -> None:
        super().__init__(tabChangesFocus=True)
        self.setObjectName("message")
        self.setAccessibleName(name)
        self.setAccessibleDescription(tr("Enter sends, and Shift+Enter starts a new line."))
        self.is_composing = False
        round_edit_menu(self)

    def inputMethodEvent(self, event: QInputMethodEvent) -> None:
        self.is_composing = bool(event.preeditString())
        super().inputMethodEvent(event)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if not is_enter(event):
            super().keyPressEvent(event)
        elif event.modifiers() & Qt.KeyboardModifier.ShiftModifier:
            self.insertPlainText("\n")
            self.ensureCursorVisible()
        elif not self.is_composing:
            self.entered.emit()
