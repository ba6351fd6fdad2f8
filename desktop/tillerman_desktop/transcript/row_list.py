"""A scrolling list of rows. Its work depends on what is in view, not on how many there are."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Sequence
from itertools import accumulate
from typing import Any

from PySide6.QtCore import QEvent, QPoint, Qt, Signal
from PySide6.QtGui import QFocusEvent, QKeyEvent, QPaintEvent, QResizeEvent, QWheelEvent
from PySide6.QtWidgets import QAbstractScrollArea, QAbstractSlider, QFrame, QWidget

from tillerman_desktop.text.typesetter import Typesetter
from tillerman_desktop.transcript import actions, control_views, input_views, rows
from tillerman_desktop.transcript.cards import CARD_PADDING, paint_cards
from tillerman_desktop.transcript.form_view import FormView
from tillerman_desktop.transcript.graph_view import GraphView
from tillerman_desktop.transcript.picture_views import FileView, PictureView
from tillerman_desktop.transcript.proposal_view import ProposalView
from tillerman_desktop.transcript.row_view import RowView, ViewContext
from tillerman_desktop.transcript.rows import Row
from tillerman_desktop.transcript.text_view import TextView
from tillerman_desktop.ui import theme
from tillerman_desktop.ui.layouts import COLUMN

STEP = 48
FOOT = 16
_VIEWS: dict[type[Row], type[RowView[Any]]] = {
    rows.TextRow: TextView,
    rows.CodeEdgeRow: control_views.CodeEdgeView,
    rows.CollapsibleRow: control_views.CollapsibleView,
    rows.ButtonRow: control_views.ButtonRowView,
    rows.IconsRow: control_views.IconsView,
    rows.HeadingRow: input_views.HeadingView,
    rows.ProposalRow: ProposalView,
    rows.ApprovalRow: input_views.ApprovalView,
    rows.AnswerRow: input_views.AnswerView,
    rows.FormRow: FormView,
    rows.TickRow: input_views.TickView,
    rows.EditRow: input_views.EditView,
    rows.AttachmentRow: control_views.AttachmentView,
    rows.GraphRow: GraphView,
    rows.PictureRow: PictureView,
    rows.FileRow: FileView,
}


class RowList(QAbstractScrollArea):
    """A virtual list. It scrolls by row and offset, so rows can change above without a jump."""

    acted = Signal(object)
    arranged = Signal()

    def __init__(self, typesetter: Typesetter) -> None:
        super().__init__()
        self.rows: list[Row] = []
        self.views: dict[int, RowView[Any]] = {}
        """The widgets of the rows in view, by position."""
        self.top = 0
        self.offset = 0
        self.following = True
        self.shared = ViewContext(
            typesetter, self.acted.emit, self._shift, self.show_widget, self.arrange
        )
        self._in_use: dict[str, RowView[Any]] = {}
        self._spare: dict[type, list[RowView[Any]]] = defaultdict(list)
        self._starts = [0]
        self._has_cards = False
        self._ring: QFrame | None = None
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOn)
        self.viewport().setAutoFillBackground(False)
        self.verticalScrollBar().actionTriggered.connect(self._follow_scroll_bar)
        typesetter.ready.connect(self._typeset)

    def focusInEvent(self, event: QFocusEvent) -> None:
        """Show a ring if Tab has led here."""
        if event.reason() in (Qt.FocusReason.TabFocusReason, Qt.FocusReason.BacktabFocusReason):
            self._ring = QFrame(self)
            self._ring.setProperty("role", "ring")
            self._ring.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)
            self._ring.setGeometry(self.rect())
            self._ring.show()
        super().focusInEvent(event)

    def focusOutEvent(self, event: QFocusEvent) -> None:
        if self._ring:
            self._ring.deleteLater()
        self._ring = None
        super().focusOutEvent(event)

    def splice(self, start: int, new: Sequence[Row]) -> None:
        """Replace the rows from `start` on."""
        old = self.rows[start:]
        same = 0
        for one, other in zip(old, new, strict=False):
            if one is not other:
                break
            same += 1
        start += same
        old = old[same:]
        new = new[same:]
        self.rows[start:] = new
        heights = map(rows.estimated_height, new)
        self._starts[start:] = accumulate(heights, initial=self._starts[start])
        self.rows_moved(start, old)
        self.arrange()

    def rows_moved(self, start: int, old: Sequence[Row]) -> None:
        if not self.following:
            found = self.moved(self.top, start, old)
            if found is None:
                self.offset = 0
            else:
                self.top = found

    def moved(self, position: int, start: int, old: Sequence[Row]) -> int | None:
        """Return the new position of the row that stood at `position`, or None if it is gone."""
        if position < start:
            return position
        if position - start >= len(old):
            return None
        key = old[position - start].key
        for at in range(start, len(self.rows)):
            if self.rows[at].key == key:
                return at
        return None

    def scroll_by(self, pixels: int) -> None:
        if not (self.following and pixels >= 0):
            self.go_to(self.top, self.offset + pixels)

    def scroll_by_pages(self, pages: int) -> None:
        self.scroll_by(pages * max(self.viewport().height() - STEP, STEP))

    def go_to(self, position: int, offset: int = 0) -> None:
        self.top = position
        self.offset = offset
        self.following = False
        self.arrange(may_follow=True)

    def go_to_end(self) -> None:
        self.following = True
        self.arrange()

    def arrange(self, may_follow: bool = False) -> None:
        room = self.viewport().height()
        count = len(self.rows)
        self.top = min(self.top, max(count - 1, 0))
        if not self.following:
            self._normalise_offset()
            if self._content_bottom(room) <= room - FOOT:
                self.following = may_follow
                self._align_to_end(room)
        else:
            self._align_to_end(room)
        self._place(room)
        had_cards = self._has_cards
        self._has_cards = any(view.row.card for view in self.views.values())
        if had_cards or self._has_cards:
            self.viewport().update()
        self._update_scroll_bar(room)
        self.arranged.emit()

    def show_widget(self, widget: QWidget) -> None:
        top = widget.mapTo(self.viewport(), QPoint()).y() - STEP
        below = top + widget.height() + 2 * STEP - self.viewport().height()
        if top < 0:
            self.scroll_by(top)
        elif below > 0:
            self.scroll_by(below)

    def show_rows(self, first: int, last: int) -> None:
        """Scroll down to the end of row `last`, but no further than keeps `first` in view."""
        view = self.views.get(first)
        if view is None:
            return
        room = self.viewport().height()
        bottom = view.geometry().bottom() + FOOT
        for position in range(first + 1, last + 1):
            if bottom - view.y() > room:
                break
            bottom += self._height(position)
        self.scroll_by(max(min(bottom - room, view.y()), 0))

    def _align_to_end(self, room: int) -> None:
        self.top = len(self.rows)
        self.offset = min(FOOT - room, -1)
        self._normalise_offset()

    def _normalise_offset(self) -> None:
        while self.offset < 0 and self.top > 0:
            self.top -= 1
            self.offset += self._height(self.top)
        while self.top < len(self.rows) - 1:
            height = self._height(self.top)
            if self.offset < height:
                break
            self.top += 1
            self.offset -= height
        self.offset = max(self.offset, 0)

    def _content_bottom(self, room: int) -> int:
        y = -self.offset
        position = self.top
        while y < room and position < len(self.rows):
            y += self._height(position)
            position += 1
        return y

    def _left_and_width(self, row: Row) -> tuple[int, int]:
        width = min(COLUMN, self.width() - 40)
        indent = min(row.depth, 6) * theme.scaled(26)
        padding = CARD_PADDING if row.card else 0
        return (self.width() - width) // 2 + indent + padding, width - indent - 2 * padding

    def _height(self, position: int) -> int:
        row = self.rows[position]
        view = self._in_use.get(row.key)
        if view is None:
            kind = _VIEWS[type(row)]
            spare = self._spare[kind]
            view = spare.pop() if spare else kind(self.viewport(), self.shared)
            self._in_use[row.key] = view
        _, width = self._left_and_width(row)
        return theme.scaled(row.gap) + view.present(row, width)

    def _place(self, room: int) -> None:
        y = -self.offset
        position = self.top
        before = list(self.views.values())
        self.views = {}
        while y < room and position < len(self.rows):
            row = self.rows[position]
            height = self._height(position)
            x, width = self._left_and_width(row)
            gap = theme.scaled(row.gap)
            view = self._in_use[row.key]
            self.views[position] = view
            view.setGeometry(x, y + gap, width, height - gap)
            view.show()
            y += height
            position += 1
        if list(self.views.values()) != before:
            for view in self.views.values():
                view.raise_()  # A screen reader goes by the stacking order.
        shown = set(self.views.values())
        focused = self.window().focusWidget()
        for key, view in list(self._in_use.items()):
            if view not in shown:
                if focused and view.isAncestorOf(focused):
                    self.setFocus()
                view.hide()
                view.release()
                view.is_stale = True
                self._spare[type(view)].append(self._in_use.pop(key))

    def _update_scroll_bar(self, room: int) -> None:
        bar = self.verticalScrollBar()
        at_end = self._content_bottom(room) <= room - FOOT
        if bar.isSliderDown() or not self.rows:
            return
        # Correct the estimated height of a row that is much taller, or the bar would jump.
        for at, view in self.views.items():
            more = view.height() - (self._starts[at + 1] - self._starts[at])
            if more > room // 2:
                self._starts[at + 1 :] = [start + more for start in self._starts[at + 1 :]]
        low, high = self._starts[self.top : self.top + 2]
        value = low + (high - low) * self.offset // max(self._height(self.top), 1)
        if at_end:
            bar.setRange(0, value)
        else:
            bar.setRange(0, max(self._starts[-1] - room, value + 1))
        bar.setPageStep(room)
        bar.setValue(value)

    def _follow_scroll_bar(self, action: int) -> None:
        bar = self.verticalScrollBar()
        actions = QAbstractSlider.SliderAction
        value = bar.sliderPosition()
        page = self.viewport().height() - STEP
        steps = {actions.SliderPageStepAdd.value: page, actions.SliderPageStepSub.value: -page}
        if action in steps:
            self.scroll_by(steps[action])
        elif value >= bar.maximum():
            self.go_to_end()
        else:
            position = min(bisect_right(self._starts, value), len(self.rows)) - 1
            low, high = self._starts[position : position + 2]
            self.go_to(position, self._height(position) * (value - low) // (high - low))

    def _shift(self, block: str, offset: int) -> None:
        self.shared.offsets[block] = offset
        for view in self.views.values():
            if isinstance(view, TextView | control_views.CodeEdgeView):
                view.follow_offset(view.row)  # type: ignore[arg-type]

    def _typeset(self) -> None:
        for view in self.views.values():
            view.is_stale = view.is_provisional
        self.arrange()

    def paintEvent(self, event: QPaintEvent) -> None:
        if self._has_cards:
            paint_cards(self.viewport(), self.rows, self.views)

    def scrollContentsBy(self, dx: int, dy: int) -> None:
        """Do nothing: `arrange` moves the rows, and the scroll bar only reports the position."""

    def wheelEvent(self, event: QWheelEvent) -> None:
        delta = event.pixelDelta()
        if delta.isNull():
            delta = event.angleDelta() * (2 * STEP / 120)
        if event.modifiers() & Qt.KeyboardModifier.ShiftModifier and not delta.x():
            delta = delta.transposed()
        if abs(delta.x()) <= abs(delta.y()):
            self.scroll_by(-delta.y())
            return
        self._scroll_sideways(event.position().toPoint(), -delta.x())

    def _scroll_sideways(self, point: QPoint, pixels: int) -> None:
        """Scroll the code block or wide table that is under the point."""
        texts = [view for view in self.views.values() if isinstance(view, TextView)]
        blocks = {view.row.block for view in texts if view.geometry().contains(point)}
        for block in blocks - {""}:
            parts = [view for view in texts if view.row.block == block]
            most = max(view.text.width() - view.width() + 32 for view in parts)
            offset = 0
            if most > 8:
                wanted = self.shared.offsets.get(block, 0) + pixels
                offset = max(min(wanted, most), 0)
            self._shift(block, offset)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        match event.key():
            case Qt.Key.Key_Up:
                self.scroll_by(-STEP)
            case Qt.Key.Key_Down:
                self.scroll_by(STEP)
            case Qt.Key.Key_PageUp:
                self.scroll_by_pages(-1)
            case Qt.Key.Key_PageDown:
                self.scroll_by_pages(1)
            case Qt.Key.Key_End:
                self.go_to_end()
            case Qt.Key.Key_Home:
                self.acted.emit(actions.GoToStart())
            case _:
                event.ignore()

    def resizeEvent(self, event: QResizeEvent) -> None:
        if self._ring:
            self._ring.setGeometry(self.rect())
        self.arrange()

    def event(self, event: QEvent) -> bool:
        if event.type() == QEvent.Type.DevicePixelRatioChange:
            self.redraw()
        return super().event(event)

    def redraw(self) -> None:
        for view in self._in_use.values():
            view.is_stale = True
        self.arrange()
