"""A workflow's steps, each below those that it waits for."""

from collections import Counter

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QMouseEvent, QPainterPath, QPaintEvent, QPen

from tillerman_desktop.transcript.actions import Toggle
from tillerman_desktop.transcript.control_views import INKS
from tillerman_desktop.transcript.row_view import RowView
from tillerman_desktop.transcript.rows import GraphRow
from tillerman_desktop.ui import theme
from tillerman_desktop.ui.widgets import fill, smooth_painter, write
from tillerman_desktop.ui.words import dotted, tr


class GraphView(RowView[GraphRow]):
    """Draws a workflow's graph. The collapsible rows below it offer the same to the keyboard."""

    def show_row(self, row: GraphRow) -> None:
        self.setAccessibleName(tr("Workflow"))
        steps = (dotted(node.name, node.detail) for node in row.nodes)
        self.setAccessibleDescription("\n".join(steps))

    def fit(self, row: GraphRow, width: int) -> int:
        layers: list[int] = []
        for node in row.nodes:
            layers.append(max((layers[each] + 1 for each in node.after), default=0))
        counts = Counter(layers)
        placed = Counter[int]()
        height = theme.scaled(46)
        pitch = theme.scaled(66)
        self.boxes = []
        for layer in layers:
            share = min(width / counts[layer], theme.scaled(210))
            left = (width - share * counts[layer]) / 2 + share * placed[layer]
            self.boxes.append(QRectF(left + 6, 8 + pitch * layer, share - 12, height))
            placed[layer] += 1
        return pitch * max(layers) + height + 16

    def paintEvent(self, event: QPaintEvent) -> None:
        size = theme.scaled(16)
        with smooth_painter(self) as painter:
            for node, box in zip(self.row.nodes, self.boxes, strict=True):
                for above in (self.boxes[each] for each in node.after):
                    start = QPointF(above.center().x(), above.bottom())
                    end = QPointF(box.center().x(), box.top())
                    path = QPainterPath(start)
                    bend = QPointF(0, theme.scaled(14))
                    path.cubicTo(start + bend, end - bend, end)
                    painter.strokePath(path, QPen(theme.colour("edge")))
            for node, box in zip(self.row.nodes, self.boxes, strict=True):
                if node.icon == "busy":
                    fill(painter, box, "soft", 8, "accent")
                else:
                    fill(painter, box, "raised", 8, "line")
                place = QRectF(box.x() + 10, box.center().y() - size / 2, size, size)
                theme.icon(node.icon, INKS.get(node.icon, "muted")).paint(painter, place.toRect())
                line = box.adjusted(size + 18, 4, -6, -box.height() / 2)
                painter.setFont(theme.font(bold=True))
                write(painter, line, node.name)
                painter.setFont(theme.font(0.9))
                write(painter, line.translated(0, line.height()), node.detail, "muted")

    def mousePressEvent(self, event: QMouseEvent) -> None:
        for node, box in zip(self.row.nodes, self.boxes, strict=True):
            if event.button() == Qt.MouseButton.LeftButton and box.contains(event.position()):
                self.shared.act(Toggle(node.fold))
                return
