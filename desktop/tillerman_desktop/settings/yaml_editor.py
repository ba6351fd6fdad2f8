"""A text field for YAML."""

import re

from PySide6.QtCore import QEvent, QTimer, Signal
from PySide6.QtGui import QKeyEvent, QSyntaxHighlighter, QTextCursor, QTextFormat
from PySide6.QtWidgets import QPlainTextEdit, QTextEdit

from tillerman_desktop.ui import theme
from tillerman_desktop.ui.widgets import is_enter
from tillerman_desktop.ui.words import tr

_TOKENS = re.compile(
    r"""^[ -]*(?P<name>[\w.-]+)(?=:(?: |$))|(?P<muted>(?:^|(?<= ))\#.*)"""
    r"""|(?P<string>"[^"]*"|(?<!\w)'[^']*')|(?P<keyword>\$\{[^}]*\})"""
    r"""|(?<=: )(?P<number>true|false|[\d.]+)$"""
)


class _Highlighter(QSyntaxHighlighter):
    def highlightBlock(self, text: str) -> None:
        for match in _TOKENS.finditer(text[:2000]):
            token = match.lastgroup or ""
            self.setFormat(match.start(token), len(match[token]), theme.colour(token))


class YamlEditor(QPlainTextEdit):
    paused = Signal()
    """Emitted when the user has stopped typing for a moment."""
    _highlighter: _Highlighter | None = None

    def __init__(self, text: str) -> None:
        super().__init__(text, tabChangesFocus=True)
        self.setAccessibleName(tr("YAML"))
        self.setFont(theme.font(0.95, mono=True))
        self.setMinimumHeight(360)
        self._highlighter = _Highlighter(self.document())
        timer = QTimer(self, singleShot=True, interval=250)
        timer.timeout.connect(self.paused)
        self.textChanged.connect(timer.start)

    def mark(self, lines: list[int]) -> None:
        marks = []
        for line in lines:
            mark = QTextEdit.ExtraSelection()
            marks.append(mark)
            number = min(max(line, 1), self.blockCount()) - 1
            mark.cursor = QTextCursor(self.document().findBlockByNumber(number))
            mark.format.setBackground(theme.colour("danger_soft"))
            mark.format.setProperty(QTextFormat.Property.FullWidthSelection, True)
        self.setExtraSelections(marks)

    def changeEvent(self, event: QEvent) -> None:
        super().changeEvent(event)
        if self._highlighter and event.type() == QEvent.Type.StyleChange:
            self._highlighter.rehighlight()
            self.mark([each.cursor.blockNumber() + 1 for each in self.extraSelections()])

    def keyPressEvent(self, event: QKeyEvent) -> None:
        before = self.textCursor().block().text()[: self.textCursor().positionInBlock()]
        super().keyPressEvent(event)
        if is_enter(event):
            self.insertPlainText(" " * (len(before) - len(before.lstrip(" -"))))
