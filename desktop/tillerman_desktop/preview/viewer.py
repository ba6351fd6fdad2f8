"""The view that fits a preview's content, and below it the line that says where the reader is."""

from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFrame, QStackedLayout, QTabBar, QWidget

from tillerman_desktop.plain_text import escape_controls
from tillerman_desktop.preview.content import Content, Grid, Pages, Text
from tillerman_desktop.preview.grid_view import EMPTY, GridView
from tillerman_desktop.preview.pages_view import ZOOMS, PagesView
from tillerman_desktop.preview.text_pane import TextPane
from tillerman_desktop.services import Services
from tillerman_desktop.ui import theme
from tillerman_desktop.ui.layouts import column, frame, row
from tillerman_desktop.ui.widgets import Button, Elided, Label
from tillerman_desktop.ui.words import as_caption, as_tip, dotted, one_line, tr


class Viewer(QFrame):
    def __init__(self, services: Services) -> None:
        super().__init__()
        self.content: Content | None = None
        self.pages = PagesView(services.tasks)
        self.grid = GridView()
        self.text = TextPane(services)
        self.tabs = QTabBar(expanding=False, drawBase=False)
        self.tabs.setObjectName("sheets")
        self.tabs.setAccessibleName(tr("Sheets"))
        self.tabs.setElideMode(Qt.TextElideMode.ElideNone)
        self.tabs.setUsesScrollButtons(True)
        self.other = Button("", role="quiet")
        """Leads to another view of the same file. Its owner names it."""
        self._message = Label("", "muted", wrap=True)
        self._message.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self._message.setMargin(24)
        self._status = Elided("", "muted")
        self._out = Button(tr("Smaller"), partial(self.pages.zoom_by, -1), icon="minus")
        self._in = Button(tr("Larger"), partial(self.pages.zoom_by, 1), icon="plus")
        self._stack = QStackedLayout()
        for view in (self._message, self.pages, self.grid, self.text):
            self._stack.addWidget(view)
        controls = self.tabs, 6, self._status, self.other, self._out, self._in
        line = row(*controls, margins=(6, 3, 6, 3), spacing=2)
        line.setStretchFactor(self._status, 1)
        self._foot = frame(line)
        self._foot.setObjectName("foot")
        self._foot.hide()
        body = frame(self._stack)
        layout = column(body, self._foot, spacing=0)
        layout.setStretchFactor(body, 1)
        self.setLayout(layout)
        self.pages.moved.connect(self._show_status)
        self.grid.selectionModel().currentChanged.connect(self._show_status)
        self.tabs.currentChanged.connect(self._show_sheet)
        services.theme.changed.connect(self.grid.lay_out)

    def say(self, message: str) -> None:
        """Show a sentence in place of any content."""
        self._empty()
        self._message.setText(escape_controls(message))
        self._foot.hide()
        self._stack.setCurrentWidget(self._message)

    def show_content(self, content: Content, name: str, sheet: str = "") -> None:
        """`sheet` names the one to open at, if none has marks."""
        if isinstance(content, Text) and not content.rows:
            self.say(content.remark or tr("This file has no text."))
            self._foot.setVisible(not self.other.isHidden())
            return
        self._empty()
        self.content = content
        has_sheets = isinstance(content, Grid) and bool(content.tables[0].sheet.name)
        self.tabs.setVisible(has_sheets)
        self._out.setVisible(isinstance(content, Pages))
        self._in.setVisible(isinstance(content, Pages))
        self._foot.show()
        if isinstance(content, Pages):
            self._bring_forward(self.pages, name)
            self.pages.show_pages(content)
        elif isinstance(content, Grid):
            self._bring_forward(self.grid, name)
            self._show_tabs(content, sheet)
        else:
            self._foot.setVisible(bool(content.remark) or not self.other.isHidden())
            self._bring_forward(self.text, name)
            self.text.show_text(content)
        self._show_status()

    def _empty(self) -> None:
        self.content = None
        for control in (self.tabs, self._out, self._in):
            control.hide()
        self._status.setText("")
        self.pages.show_pages(Pages([], lambda wanted, token: []))
        self.grid.show_table(EMPTY)
        self.text.show_text(Text([]))

    def _bring_forward(self, view: QWidget, name: str) -> None:
        """Show a view, and give it its size at once, since it is about to scroll to a mark."""
        view.setAccessibleName(tr("Preview of {}").format(escape_controls(name)))
        self._stack.setCurrentWidget(view)
        self.setFocusProxy(view)
        for layout in (self.layout(), self._stack):
            if layout:
                layout.activate()

    def _show_tabs(self, grid: Grid, sheet: str) -> None:
        tabs = self.tabs
        tabs.blockSignals(True)
        while tabs.count():
            tabs.removeTab(tabs.count() - 1)
        for table in grid.tables:
            tabs.addTab(as_caption(one_line(escape_controls(table.sheet.name), 40)))
        marked = [at for at, table in enumerate(grid.tables) if table.marks]
        named = [at for at, table in enumerate(grid.tables) if table.sheet.name == sheet]
        tabs.setCurrentIndex([*named, *marked, 0][0])
        tabs.blockSignals(False)
        tabs.currentChanged.emit(tabs.currentIndex())

    def _show_sheet(self, position: int) -> None:
        if isinstance(self.content, Grid):
            self.grid.show_table(self.content.tables[position])
            self._show_status()

    def _show_status(self) -> None:
        content = self.content
        status = ""
        tip = ""
        if isinstance(content, Pages):
            status, tip = self._about_pages(content)
            self._out.setEnabled(self.pages.zoom > 0)
            self._in.setEnabled(self.pages.zoom < len(ZOOMS) - 1)
        elif isinstance(content, Grid):
            status = self.grid.current_cell() or self._about_sheet()
        elif content:
            status = content.remark
        self._status.setText(one_line(status, 300))
        self._status.setMinimumWidth(theme.scaled(140) if status and self.tabs.isVisible() else 0)
        self._status.setToolTip(as_tip(tip or status))

    def _about_pages(self, pages: Pages) -> tuple[str, str]:
        """The status, and its explanation if it has one."""
        pieces = []
        tip = ""
        if pages.has_text or len(pages.sizes) > 1:
            place = tr("Slide {} of {}") if pages.are_slides else tr("Page {} of {}")
            pieces.append(place.format(self.pages.current, len(pages.sizes)))
        if pages.is_approximate:
            pieces.append(tr("Approximate layout"))
            tip = tr("Shapes and charts may be missing. With LibreOffice installed, it is closer.")
        if pages.lacks_linked:
            pieces.append(tr("Without linked pictures"))
        return dotted(*pieces), tip

    def _about_sheet(self) -> str:
        sheet = self.grid.table.sheet
        if sheet.is_cut:
            return tr("Only the first {:,} rows").format(max(sheet.rows, default=0))
        if not sheet.name:
            return tr("1 row") if len(sheet.rows) == 1 else tr("{:,} rows").format(len(sheet.rows))
        return ""
