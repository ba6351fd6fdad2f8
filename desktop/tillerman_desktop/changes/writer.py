"""Writing changes into a Qt document. What a file says goes in as text, never as markup."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from PySide6.QtCore import Qt
from PySide6.QtGui import (
    QFont,
    QTextBlockFormat,
    QTextCharFormat,
    QTextCursor,
    QTextDocument,
    QTextFrameFormat,
    QTextTable,
    QTextTableFormat,
)

from tillerman.documents.comparison import Words
from tillerman_desktop.plain_text import escape_controls
from tillerman_desktop.ui import theme
from tillerman_desktop.ui.words import tr

LINE_HEIGHT = 125
"""In percent."""
_PROPORTIONAL = QTextBlockFormat.LineHeightTypes.ProportionalHeight.value


class Writer:
    """Adds to the end of a document that is `width` pixels wide."""

    def __init__(
        self, document: QTextDocument, width: int, most: int = 0, is_proposed: bool = False
    ) -> None:
        self.document = document
        self._is_proposed = is_proposed
        self.width = width
        self.most = most
        """If not 0, the writing ends after about so many paragraphs and rows."""
        self.is_compact = most > 0
        self.depends_on_width = False
        """True once something is written that would be arranged otherwise at another width."""
        self.size = 0
        """How much has been written, in paragraphs and rows."""
        self.styles = _styles()
        self._cursor = QTextCursor(document)
        self._has_empty_block = True

    @contextmanager
    def at_once(self) -> Iterator[None]:
        """Have the document laid out once for all that is written meanwhile."""
        self._cursor.beginEditBlock()
        try:
            yield
        finally:
            self._cursor.endEditBlock()

    def heading(self, title: str, detail: str = "") -> None:
        self._begin(16)
        self.put(self._cursor, title, "strong")
        if detail:
            self.put(self._cursor, f": {detail}")

    def line(self, text: str, style: str = "same", gap: int = 8) -> None:
        self._begin(gap)
        self.put(self._cursor, text, style)

    def add(self, text: str, style: str) -> None:
        """Go on in the same line."""
        self.put(self._cursor, text, style)

    def words(self, words: Iterable[Words], gap: int = 2) -> None:
        self._begin(gap)
        self.put_words(self._cursor, words)

    def put(self, cursor: QTextCursor, text: str, style: str = "same") -> None:
        shown = escape_controls(text).replace("\n", "\N{LINE SEPARATOR}")
        cursor.insertText(shown, self.styles[style])

    def put_words(self, cursor: QTextCursor, words: Iterable[Words]) -> None:
        """Write removed words struck out, and added ones underlined."""
        last = ""
        for each in words:
            if last == "removed" and each.kind == "added":
                self.put(cursor, " ")
            self.put(cursor, each.text, each.kind)
            last = each.kind

    def nothing_else(self) -> None:
        if self._is_proposed:
            self.line(tr("Nothing else in this file will change."), "muted", 16)
        else:
            self.line(tr("Nothing else in this file has changed."), "muted", 16)

    def table(self, rows: int, columns: int, has_lines: bool = True) -> QTextTable:
        form = QTextTableFormat()
        form.setCellSpacing(0)
        form.setCellPadding(theme.scaled(4))
        form.setTopMargin(theme.scaled(6))
        form.setBottomMargin(theme.scaled(12))
        form.setRightMargin(4)  # Or the last line of a full-width grid would make the view scroll.
        form.setBorder(0)
        if has_lines:
            form.setBorder(1)
            form.setBorderCollapse(True)
            form.setBorderStyle(QTextFrameFormat.BorderStyle.BorderStyle_Solid)
            form.setBorderBrush(theme.colour("line"))
        table = self._cursor.insertTable(rows, columns, form)
        self._cursor.movePosition(QTextCursor.MoveOperation.End)
        self._has_empty_block = True
        self.depends_on_width = True
        self.size += rows
        return table

    def _begin(self, gap: int) -> None:
        form = QTextBlockFormat()
        form.setLineHeight(LINE_HEIGHT, _PROPORTIONAL)
        form.setAlignment(Qt.AlignmentFlag.AlignLeft)
        if self.size:
            form.setTopMargin(theme.scaled(gap))
        if self._has_empty_block:
            self._cursor.setBlockFormat(form)
        else:
            self._cursor.insertBlock(form)
        self._has_empty_block = False
        self.size += 1


def _styles() -> dict[str, QTextCharFormat]:
    styles = {
        "same": _style("text"),
        "strong": _style("text"),
        "muted": _style("muted"),
        "small": _style("muted"),
        "warning": _style("danger"),
        "removed": _style("danger", "danger_soft"),
        "added": _style("good", "good_soft"),
    }
    styles["strong"].setFontWeight(QFont.Weight.DemiBold)
    styles["warning"].setFontWeight(QFont.Weight.DemiBold)
    styles["small"].setFontPointSize(theme.font(0.9).pointSizeF())
    styles["removed"].setFontStrikeOut(True)
    styles["added"].setFontUnderline(True)
    return styles


def _style(ink: str, ground: str = "") -> QTextCharFormat:
    style = QTextCharFormat()
    style.setForeground(theme.colour(ink))
    if ground:
        style.setBackground(theme.colour(ground))
    return style
