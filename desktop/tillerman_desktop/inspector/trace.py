"""A run's spans as a waterfall."""

import time
from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from PySide6.QtCore import QAbstractListModel, QModelIndex, QRectF, QSize, Qt
from PySide6.QtGui import QPainter
from PySide6.QtWidgets import QFrame, QListView, QStyle, QStyledItemDelegate, QStyleOptionViewItem

from tillerman.core.records import Span
from tillerman.host.chats.session import ChatSession
from tillerman.tools.titles import title_of
from tillerman_desktop.services import Services
from tillerman_desktop.ui import theme
from tillerman_desktop.ui.layouts import column
from tillerman_desktop.ui.sheets import choice_box
from tillerman_desktop.ui.widgets import Index, Label, fill, write
from tillerman_desktop.ui.words import amount, as_tip, dollars, dotted, duration, one_line, tr

MOST_RUNS = 50
_COLOURS = {"model": "accent", "tool": "good", "retry": "number", "compaction": "keyword"}


class _Spans(QAbstractListModel):
    def __init__(self) -> None:
        super().__init__()
        self.lines: list[tuple[Span, int]] = []
        self.start = self.end = 0.0

    def take(self, spans: Iterable[Span]) -> None:
        by_id = {span.id: span for span in spans}
        below = defaultdict(list)
        for span in sorted(by_id.values(), key=lambda span: -span.start):
            parent = span.parent if span.parent in by_id else None
            below[parent].append(span)
        self.beginResetModel()
        self.lines = []
        waiting = [(span, 0) for span in below[None]]
        while waiting:
            span, depth = waiting.pop()
            self.lines.append((span, depth))
            waiting += ((child, depth + 1) for child in below[span.id])
        self.start = min((span.start for span in by_id.values()), default=0)
        self.end = max((span.start + _seconds(span) for span in by_id.values()), default=0)
        self.endResetModel()

    def rowCount(self, parent: Index = QModelIndex()) -> int:  # noqa: B008
        if parent.isValid():
            return 0
        return len(self.lines)

    def data(self, index: Index, role: int = 0) -> Any:
        if role not in (Qt.ItemDataRole.AccessibleTextRole, Qt.ItemDataRole.ToolTipRole):
            return None
        span = self.lines[index.row()][0]
        text = dotted(f"{span.kind} {_title(span)}", _figures(span))
        if span.failed:
            text = dotted(text, tr("failed"))
        if role == Qt.ItemDataRole.ToolTipRole:
            return as_tip(text)
        return text


class _Waterfall(QStyledItemDelegate):
    def __init__(self, spans: _Spans) -> None:
        super().__init__(spans)
        self._spans = spans

    def sizeHint(self, option: QStyleOptionViewItem, index: Index) -> QSize:
        return QSize(0, theme.scaled(28))

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        span, depth = self._spans.lines[index.row()]
        box = QRectF(option.rect)
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setFont(theme.font(0.9))
        if option.state & QStyle.StateFlag.State_HasFocus:
            fill(painter, box, "soft", 4)
        scale = box.width() / max(self._spans.end - self._spans.start, 1e-6)
        left = min((span.start - self._spans.start) * scale, box.width() - 3)
        bar = QRectF(left, box.bottom() - 6, max(_seconds(span) * scale, 3), 4)
        colour = "danger" if span.failed else _COLOURS.get(span.kind, "line")
        fill(painter, bar, colour, 2)
        box.adjust(min(depth, 8) * 10, 0, 0, -6)
        figures_width = write(painter, box, _figures(span), "muted", right=True)
        box.adjust(0, 0, -8 - figures_width, 0)
        ink = "muted" if span.kind == "stage" else "text"
        write(painter, box, _name(span), ink)


def _title(span: Span) -> str:
    if span.kind == "tool":
        return title_of(span.name)
    return span.name


def _name(span: Span) -> str:
    if span.kind in ("run", "stage", "tool"):
        return _title(span)
    return f"{span.kind} {span.name}"


class TraceTab(QFrame):
    def __init__(self, services: Services) -> None:
        super().__init__()
        self.spans = _Spans()
        self._runs = choice_box(tr("Turn"), {}, "")
        self._runs.activated.connect(lambda: services.tasks.spawn(self.refresh(self._chat)))
        self._stored: tuple[object, list[Span]] = None, []
        text = tr("Nothing is traced here yet. Settings, under Limits, turns tracing on and off.")
        self._empty = Label(text, "muted", wrap=True)
        self._list = QListView(uniformItemSizes=True)
        self._list.setAccessibleName(tr("Spans"))
        self._list.setModel(self.spans)
        self._list.setItemDelegate(_Waterfall(self.spans))
        self.setLayout(column(self._runs, self._empty, self._list, margins=(16, 8, 12, 8)))

    async def refresh(self, chat: ChatSession) -> None:
        self._chat: ChatSession = chat
        run = self._selected_run()
        live = None
        if chat.live and chat.live.root == run:
            live = chat.live
        basis = (run, live or chat.history.conversation.runs.get(run))
        if self._stored[0] != basis:
            self._stored = basis, await chat.host.store.spans(chat.scope, run)
        bar = self._list.verticalScrollBar()
        place = bar.value()
        follows = live and bar.value() == bar.maximum()
        spans = list(self._stored[1])
        if live:
            spans += live.spans.values()
        self.spans.take(spans)
        self._list.doItemsLayout()
        bar.setValue(bar.maximum() if follows else place)
        self._empty.setVisible(not self.spans.lines)

    def _selected_run(self) -> str:
        """Update the list of runs, and return the id of the user's pick, or else the latest."""
        conversation = self._chat.history.conversation
        box = self._runs
        roots = (run for run in conversation.runs.values() if run.parent is None)
        runs = sorted(roots, key=lambda run: -run.created)[:MOST_RUNS]
        if [run.id for run in runs] != [box.itemData(at) for at in range(box.count())]:
            box.clear()
            for run in runs:
                request = conversation.messages.get(run.request or "")
                title = request.text if request else run.name
                box.addItem(one_line(title, 60), run.id)
        box.setVisible(bool(runs))
        return str(box.currentData())


def _seconds(span: Span) -> float:
    if span.seconds is None:
        return time.time() - span.start
    return span.seconds


def _figures(span: Span) -> str:
    figures = []
    if span.tokens:
        figures.append(amount(span.tokens))
    if span.cost:
        figures.append(dollars(span.cost))
    return dotted(*figures, duration(_seconds(span)))
