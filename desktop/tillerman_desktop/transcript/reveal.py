"""Showing a message's icons only while the pointer or the focus is on that message."""

from PySide6.QtCore import QEvent, QObject, Qt
from PySide6.QtGui import QHoverEvent
from PySide6.QtWidgets import QApplication, QGraphicsOpacityEffect, QWidget

from tillerman_desktop.transcript.control_views import CollapsibleView
from tillerman_desktop.transcript.row_list import RowList
from tillerman_desktop.transcript.rows import IconsRow


def set_veiled(widget: QWidget, is_veiled: bool) -> None:
    """Stop or start drawing a widget. It keeps its room, its Tab stop and its accessible name."""
    veil = widget.graphicsEffect()
    if veil:
        veil.setEnabled(is_veiled)
    elif is_veiled:
        widget.setGraphicsEffect(QGraphicsOpacityEffect(widget, opacity=0))


class Revealer(QObject):
    """Veils the rows of icons, and the buttons that cancel one call, in a list's view."""

    def __init__(self, rows: RowList) -> None:
        super().__init__(rows)
        self._list = rows
        self._pointer: float | None = None
        """How far down the view the pointer is, if it is in there."""
        rows.viewport().setAttribute(Qt.WidgetAttribute.WA_Hover)
        rows.viewport().installEventFilter(self)
        rows.arranged.connect(self._update)
        application = QApplication.instance()
        assert isinstance(application, QApplication)
        application.focusChanged.connect(self._update)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if isinstance(event, QHoverEvent):
            self._pointer = event.position().y()
            if event.type() == QEvent.Type.HoverLeave:
                self._pointer = None
            self._update()
        return False

    def _update(self) -> None:
        focused = QApplication.focusWidget()
        pointer = self._pointer
        above = 0  # Where the rows begin that the next row of icons belongs to.
        for view in self._list.views.values():
            row = view.row
            box = view.geometry()
            has_focus = focused is not None and view.isAncestorOf(focused)
            if isinstance(row, IconsRow):
                is_pointed_at = pointer is not None and above <= pointer <= box.bottom()
                set_veiled(view, not (row.stays or has_focus or is_pointed_at))
                above = box.bottom() + 1
            elif isinstance(view, CollapsibleView) and row.cancels:
                is_pointed_at = pointer is not None and box.top() <= pointer <= box.bottom()
                is_helper = row.tool == "delegate"  # It works for long, and by itself.
                set_veiled(view.cancel, not (is_helper or has_focus or is_pointed_at))
