"""One sheet as a grid, with its own row numbers and column letters."""

from bisect import bisect_left, bisect_right

from PySide6.QtCore import QAbstractTableModel, QItemSelectionModel, QModelIndex, QRectF, Qt
from PySide6.QtGui import QColor, QFont, QFontMetrics, QKeyEvent, QKeySequence, QPainter
from PySide6.QtWidgets import (
    QHeaderView,
    QStyle,
    QStyledItemDelegate,
    QStyleOptionViewItem,
    QTableView,
)

from tillerman.documents.previews.cells import Look, Place, ShownCell, ShownSheet
from tillerman.documents.tables.sheet import column_letters
from tillerman_desktop.plain_text import escape_controls
from tillerman_desktop.preview.content import Table
from tillerman_desktop.ui import theme
from tillerman_desktop.ui.widgets import Index, copy, fill
from tillerman_desktop.ui.words import as_tip

PADDING = 7
NARROWEST = 56
WIDEST_TEXT = 260
MOST_MEASURED = 300
"""Columns. Those after them have the usual width."""
EMPTY = Table(ShownSheet(), [], [], {}, [])
_ROOT = QModelIndex()
_BLANK = ShownCell("")
_SIDES = {
    "left": Qt.AlignmentFlag.AlignLeft,
    "center": Qt.AlignmentFlag.AlignHCenter,
    "right": Qt.AlignmentFlag.AlignRight,
}


class _Model(QAbstractTableModel):
    table = EMPTY

    def place(self, index: Index) -> Place:
        return self.table.rows[index.row()], self.table.columns[index.column()]

    def cell(self, place: Place) -> ShownCell:
        return self.table.sheet.rows.get(place[0], {}).get(place[1], _BLANK)

    def rowCount(self, parent: Index = _ROOT) -> int:
        return len(self.table.rows)

    def columnCount(self, parent: Index = _ROOT) -> int:
        return len(self.table.columns)

    def data(self, index: Index, role: int = Qt.ItemDataRole.DisplayRole) -> str | None:
        if role == Qt.ItemDataRole.DisplayRole:
            return escape_controls(self.cell(self.place(index)).text)
        if role == Qt.ItemDataRole.ToolTipRole:
            return as_tip(self.data(index) or "")
        return None

    def headerData(
        self, section: int, orientation: Qt.Orientation, role: int = Qt.ItemDataRole.DisplayRole
    ) -> str | None:
        if role != Qt.ItemDataRole.DisplayRole:
            return None
        if orientation == Qt.Orientation.Vertical:
            return str(self.table.rows[section])
        return column_letters(self.table.columns[section])


class _Delegate(QStyledItemDelegate):
    def __init__(self, model: _Model) -> None:
        super().__init__(model)
        self._model = model

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        place = self._model.place(index)
        cell = self._model.cell(place)
        ground, ink = _colours(cell.look)
        is_selected = option.state & QStyle.StateFlag.State_Selected
        if is_selected or place in self._model.table.marks:
            ground = theme.colour("selection" if is_selected else "found")
            ink = theme.colour("text")
        painter.save()
        painter.fillRect(option.rect, ground)
        if cell.text:
            box = option.rect.adjusted(PADDING, 0, -PADDING, 0)
            painter.setFont(_font(cell.look))
            text = painter.fontMetrics().elidedText(
                _line(cell), Qt.TextElideMode.ElideRight, box.width() + 2
            )
            painter.setPen(ink)
            painter.drawText(box, _SIDES[cell.look.align] | Qt.AlignmentFlag.AlignVCenter, text)
        if option.state & QStyle.StateFlag.State_HasFocus:
            fill(painter, QRectF(option.rect), "", 0, "accent")
        painter.restore()


class GridView(QTableView):
    def __init__(self) -> None:
        super().__init__()
        self._model = _Model(self)
        self.setModel(self._model)
        self.setItemDelegate(_Delegate(self._model))
        self.setObjectName("cells")
        self.setTabKeyNavigation(False)
        self.setCornerButtonEnabled(False)
        self.setSelectionMode(QTableView.SelectionMode.ContiguousSelection)
        self.setHorizontalScrollMode(QTableView.ScrollMode.ScrollPerPixel)
        self.horizontalScrollBar().setSingleStep(24)
        self.verticalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Fixed)
        self.verticalHeader().setDefaultAlignment(Qt.AlignmentFlag.AlignCenter)
        for header in (self.horizontalHeader(), self.verticalHeader()):
            # Or Qt would ask every row of a long sheet whether it is selected, at each paint.
            header.setSelectionModel(QItemSelectionModel(self._model, header))
            header.setSectionsClickable(False)

    @property
    def table(self) -> Table:
        return self._model.table

    def show_table(self, table: Table) -> None:
        self._model.beginResetModel()
        self._model.table = table
        self._model.endResetModel()
        self.lay_out()
        self.updateGeometries()
        self.horizontalScrollBar().setValue(0)
        self.scrollToTop()
        if table.marks:
            number, _ = min(table.marks)
            first = self._model.index(bisect_left(table.rows, number), 0)
            self.scrollTo(first, QTableView.ScrollHint.PositionAtCenter)

    def lay_out(self) -> None:
        """Make each column as wide as its figures, and as its text up to a limit."""
        table = self.table
        self.verticalHeader().setDefaultSectionSize(theme.scaled(26))
        self.horizontalHeader().setDefaultSectionSize(theme.scaled(96))
        for at, column in enumerate(table.columns[:MOST_MEASURED]):
            widths = [theme.scaled(NARROWEST)]
            for cell in table.widest.get(column, ()):
                most = theme.scaled(WIDEST_TEXT * 2 if cell.look.is_figure else WIDEST_TEXT)
                widths.append(min(_width(cell), most))
            self.setColumnWidth(at, max(widths))
        self._join_cells()

    def _join_cells(self) -> None:
        table = self.table
        self.clearSpans()
        joined: list[tuple[int, int, int, int]] = []
        for top, left, bottom, right in table.sheet.merged:
            row = bisect_left(table.rows, top)
            column = bisect_left(table.columns, left)
            rows = bisect_right(table.rows, bottom) - row
            joined.append((row, column, rows, bisect_right(table.columns, right) - column))
        for number, letter in table.headings:
            column = bisect_left(table.columns, letter)
            missing = _width(self._model.cell((number, letter)))
            end = column
            while missing > 0 and end < len(table.columns):
                missing -= self.columnWidth(end)
                end += 1
            joined.append((bisect_left(table.rows, number), column, 1, end - column))
        taken: set[Place] = set()
        for row, column, rows, columns in joined:
            if 1 < rows * columns < 2000:
                places = {(row + y, column + x) for y in range(rows) for x in range(columns)}
                if taken.isdisjoint(places):  # Qt cannot draw spans that overlap.
                    taken |= places
                    self.setSpan(row, column, rows, columns)

    def current_cell(self) -> str:
        """The address and the whole text of the cell at the cursor, if that is filled."""
        index = self.currentIndex()
        if not (index.isValid() and index.data()):
            return ""
        number, column = self._model.place(index)
        return f"{column_letters(column)}{number}: {_line(self._model.cell((number, column)))}"

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if not event.matches(QKeySequence.StandardKey.Copy):
            super().keyPressEvent(event)
            return
        table = self.table
        for area in self.selectionModel().selection().toList()[:1]:
            last = max(table.widest, default=0)
            columns = [at for at in table.columns[area.left() : area.right() + 1] if at <= last]
            lines = (
                "\t".join(_line(self._model.cell((number, column))) for column in columns)
                for number in table.rows[area.top() : area.bottom() + 1]
            )
            copy("\n".join(lines).rstrip("\t\n") or area.topLeft().data())


def _line(cell: ShownCell) -> str:
    return escape_controls(" ".join(cell.text.split()))


def _font(look: Look) -> QFont:
    font = theme.font(bold=look.is_bold)
    font.setItalic(look.is_italic)
    return font


def _width(cell: ShownCell) -> int:
    return QFontMetrics(_font(cell.look)).horizontalAdvance(_line(cell)[:300]) + 2 * PADDING + 3


def _colours(look: Look) -> tuple[QColor, QColor]:
    """A cell's ground and ink: the file's own, as far as they can be read in this theme."""
    ground = QColor(look.fill)
    ink = QColor(look.ink)
    if not ground.isValid() or ground.lightness() == 255:
        ground = theme.colour("page")
        usual = theme.colour("text")
        if ink.isValid() and ground.lightness() < 128 and ink.saturation() > 150:
            ink = QColor.fromHsl(ink.hslHue(), 200, 180)
    elif ground.lightness() > 210 and theme.colour("page").lightness() < 128:
        ground = QColor.fromHsl(ground.hslHue(), ground.hslSaturation() // 4, 52)  # Or it glares.
        usual = theme.colour("text")
    else:
        usual = QColor("black" if _luminance(ground) > 0.18 else "white")
    if not ink.isValid():
        return ground, usual
    for shade in (ink, ink.darker(130), ink.darker(170)):
        darker, lighter = sorted((_luminance(ground), _luminance(shade)))
        if (lighter + 0.05) / (darker + 0.05) >= 4.5:
            return ground, shade
    return ground, usual


def _luminance(colour: QColor) -> float:
    shares = (colour.redF(), colour.greenF(), colour.blueF())
    return sum(
        weight * pow(each, 2.2) for weight, each in zip((0.21, 0.72, 0.07), shares, strict=True)
    )
