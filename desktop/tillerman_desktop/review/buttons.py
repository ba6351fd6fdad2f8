"""Undo and Redo, for a file, a group or all that is listed."""

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QFrame

from tillerman_desktop.ui.layouts import row
from tillerman_desktop.ui.widgets import Button
from tillerman_desktop.ui.words import as_tip, tr


class UndoButtons(QFrame):
    pressed = Signal(bool)
    """True for Redo."""

    def __init__(self) -> None:
        super().__init__()
        self._undo = Button("", lambda: self.pressed.emit(False))
        self._redo = Button("", lambda: self.pressed.emit(True))
        self.setLayout(row(self._redo, self._undo))

    def name(self, undo: str, redo: str, subject: str = "") -> None:
        self._undo.set_text(undo, subject)
        self._redo.set_text(redo, subject)

    def offer(self, can_undo: bool, can_redo: bool) -> None:
        """Show the buttons that apply. The focus passes from one that goes to the other."""
        offers = {self._undo: can_undo, self._redo: can_redo}
        had_focus = any(button.hasFocus() and not offers[button] for button in offers)
        for button, is_offered in offers.items():
            if is_offered:
                button.show()
                if had_focus:
                    button.setFocus()
        for button, is_offered in offers.items():
            button.setVisible(is_offered)

    def set_waiting(self, is_running: bool) -> None:
        self.setEnabled(not is_running)
        self.setToolTip(as_tip(tr("Wait for the turn to end, or stop it.")) if is_running else "")
