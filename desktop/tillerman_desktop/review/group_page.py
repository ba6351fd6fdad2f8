"""A whole group of changed files: their names, with one Undo for them all."""

from PySide6.QtGui import QTextBlockFormat, QTextCursor
from PySide6.QtWidgets import QFrame, QTextEdit

from tillerman.undo.changed_files import ChangedFile
from tillerman_desktop.review.buttons import UndoButtons
from tillerman_desktop.review.groups import Group, in_words, state_of
from tillerman_desktop.ui import theme
from tillerman_desktop.ui.layouts import column, row
from tillerman_desktop.ui.widgets import Elided
from tillerman_desktop.ui.words import dotted, files_count, tr

MOST_NAMES = 300


class GroupPage(QFrame):
    def __init__(self) -> None:
        super().__init__()
        self.buttons = UndoButtons()
        self._title = Elided("", "strong")
        self._count = Elided("", "muted")
        self._names = QTextEdit(readOnly=True, undoRedoEnabled=False)
        self._names.setObjectName("changes")
        self._names.setAccessibleName(tr("The group's files"))
        head = row(column(self._title, self._count, spacing=2), self.buttons)
        head.setStretch(0, 1)
        self.setLayout(column(head, self._names, margins=(16, 12, 12, 8)))

    def show_group(self, group: Group) -> None:
        self._title.setText(group.title)
        undone = tr("{:,} undone").format(group.undone) if group.undone else ""
        self._count.setText(dotted(files_count(len(group.files)), undone))
        self.buttons.name(tr("Undo these"), tr("Redo these"))
        self.buttons.offer(group.can_undo, group.can_redo)
        lines = [_line(file) for file in group.files[:MOST_NAMES]]
        if len(group.files) > MOST_NAMES:
            lines.append(tr("The list has {:,} more.").format(len(group.files) - MOST_NAMES))
        text = "\n".join(lines)
        if text != self._names.toPlainText():
            self._names.setPlainText(text)
            spaced = QTextBlockFormat()
            spaced.setTopMargin(theme.scaled(10))
            whole = QTextCursor(self._names.document())
            whole.select(QTextCursor.SelectionType.Document)
            whole.mergeBlockFormat(spaced)


def _line(file: ChangedFile) -> str:
    return dotted(in_words(file), file.gap, state_of(file))
