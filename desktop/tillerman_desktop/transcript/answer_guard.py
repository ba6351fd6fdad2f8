"""Keeps a click or a key that was meant for one question from answering the next."""

import time
from dataclasses import dataclass
from typing import Any

from PySide6.QtCore import QEvent, QObject, Qt, QTimer
from PySide6.QtGui import QCursor, QKeyEvent
from PySide6.QtWidgets import QApplication, QWidget

from tillerman_desktop.transcript.proposal_view import ProposalView
from tillerman_desktop.transcript.row_list import RowList
from tillerman_desktop.transcript.row_view import RowView
from tillerman_desktop.transcript.rows import Row
from tillerman_desktop.ui.widgets import is_enter
from tillerman_desktop.ui.words import tr

LONGEST_PREVIEW_SECONDS = 10
"""A preview that takes longer no longer holds up Allow."""
_PRESSES = (QEvent.Type.MouseButtonPress, QEvent.Type.MouseButtonDblClick)


def settling_seconds() -> float:
    """How long buttons take no press after they appear: longer than the user's double-click."""
    return max(QApplication.doubleClickInterval() / 1000, 0.5) + 0.2


@dataclass(slots=True)
class _Sighting:
    row: Row
    top: int
    appeared: float
    disturbed: float
    """When the row last appeared, moved under the pointer, or was pressed too early."""


class AnswerGuard(QObject):
    """Holds the buttons that answer for a moment, and those that allow until the preview is there.

    A held button looks disabled but is not, so that it can take and keep the focus.
    """

    def __init__(self, rows: RowList) -> None:
        super().__init__(rows)
        self._rows = rows
        self._seen: dict[RowView[Any], _Sighting] = {}
        self._timer = QTimer(self, interval=50, singleShot=True)
        self._timer.timeout.connect(self._mark)
        rows.arranged.connect(self._look)
        rows.installEventFilter(self)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.Show and watched is self._rows:  # After another chat.
            self._seen = {}
            self._look()
        is_press = event.type() in _PRESSES
        if isinstance(event, QKeyEvent) and event.type() == QEvent.Type.KeyPress:
            is_press = is_enter(event) or event.key() == Qt.Key.Key_Space
        if not (is_press and watched.property("held")):
            return False
        for view, sighting in self._seen.items():
            if watched in view.answers:
                sighting.disturbed = time.monotonic()  # Or a run of clicks would get through.
        return True

    def _look(self) -> None:
        now = time.monotonic()
        seen = {}
        for view in self._rows.views.values():
            if not view.answers:
                continue
            sighting = self._seen.get(view)
            if sighting is None or sighting.row != view.row:
                sighting = _Sighting(view.row, view.y(), now, now)
            elif sighting.top != view.y():
                sighting.top = view.y()
                if view.rect().contains(view.mapFromGlobal(QCursor.pos())):
                    sighting.disturbed = now
            seen[view] = sighting
            for button in view.answers:
                button.installEventFilter(self)
        self._seen = seen
        self._mark()

    def _mark(self) -> None:
        now = time.monotonic()
        for view, sighting in self._seen.items():
            is_settling = now < sighting.disturbed + settling_seconds()
            is_unseen = now < sighting.appeared + LONGEST_PREVIEW_SECONDS and self._is_loading(view)
            for button, allows in view.answers.items():
                _hold(button, is_settling or (allows and is_unseen))
            if is_settling or is_unseen:
                self._timer.start()

    def _is_loading(self, asking: RowView[Any]) -> bool:
        """True if the row's card has no preview yet. A row without a card answers all of them."""
        return any(
            view.is_loading and asking.row.card in (None, view.row.card)
            for view in self._rows.views.values()
            if isinstance(view, ProposalView)
        )


def _hold(button: QWidget, is_held: bool) -> None:
    if bool(button.property("held")) != is_held:
        button.setProperty("held", is_held)
        button.setAccessibleDescription(tr("Ready in a moment") if is_held else "")
        button.style().polish(button)
        button.update()
