"""The widgets of rows that take input: an approval's card, an answer, a tick box, an editor."""

from dataclasses import replace
from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtGui import QKeyEvent, QTextCursor
from PySide6.QtWidgets import QLayout, QLineEdit, QWidget

from tillerman_desktop.transcript import actions
from tillerman_desktop.transcript.cards import CARD_PADDING
from tillerman_desktop.transcript.control_views import ButtonRowView, icon_picture
from tillerman_desktop.transcript.row_view import RowView, ViewContext
from tillerman_desktop.transcript.rows import (
    AnswerRow,
    ApprovalRow,
    ButtonRow,
    EditRow,
    HeadingRow,
    TickRow,
)
from tillerman_desktop.ui import layouts, theme
from tillerman_desktop.ui.message_edit import MessageEdit
from tillerman_desktop.ui.widgets import Button, Elided, Label, TickBox, line_edit
from tillerman_desktop.ui.words import tr

NARROW = 470
"""Below this width, an approval's buttons take two lines."""


class HeadingView(RowView[HeadingRow]):
    def __init__(self, parent: QWidget, shared: ViewContext) -> None:
        super().__init__(parent, shared)
        self._icon = Label()
        self._title = Elided("", "strong")
        self._subject = Label(wrap=True)
        self._asker = Elided("", "muted")
        line = layouts.row()
        line.addWidget(self._icon, 0, Qt.AlignmentFlag.AlignTop)
        line.addWidget(self._title, 0, Qt.AlignmentFlag.AlignTop)
        line.addWidget(self._subject, 1)
        self.setLayout(
            layouts.column(self._asker, line, margins=(2, CARD_PADDING, 0, 0), spacing=4)
        )

    def show_row(self, row: HeadingRow) -> None:
        self._icon.setPixmap(icon_picture(self, *row.icon))
        self._asker.setText(row.asker)
        self._asker.setVisible(bool(row.asker))
        self._title.setText(row.title)
        self._subject.setText(row.subject)


class ApprovalView(ButtonRowView):
    _is_narrow = False

    def fit(self, row: ButtonRow, width: int) -> int:
        is_narrow = width < theme.scaled(NARROW)
        if is_narrow != self._is_narrow:
            self._is_narrow = is_narrow
            self.show_row(row)
        return super().fit(row, width)

    def arrange(self, row: ButtonRow, buttons: list[QWidget]) -> QLayout:
        assert isinstance(row, ApprovalRow)
        items: list[layouts.Item] = []
        if row.subject:
            items.append(Elided(row.subject, "strong"))
        if row.text:
            items.append(self._warning(row))
        pairs = list(zip(row.buttons, buttons, strict=True))
        lasting = [button for shown, button in pairs if shown.is_quiet and row.is_waiting]
        line = layouts.row(*(button for button in buttons if button not in lasting))
        items.append(line)
        if row.is_waiting:
            line.addWidget(self._reason_field(row), 1)
        else:
            line.addStretch(1)
        if len(buttons) > 3 or self._is_narrow:  # Then Always gets a line of its own.
            for button in lasting:
                assert isinstance(button, Button)
                button.limit_width(theme.scaled(280 if self._is_narrow else 480))
            items.append(layouts.row(*lasting, None))
        elif lasting:
            line.addWidget(lasting[0])
        below = CARD_PADDING if row.card else 0
        return layouts.column(*items, margins=(0, 0, 0, below))

    def focus_first_button(self) -> None:
        for button in self.findChildren(Button):
            if button.isVisible():
                button.setFocus(Qt.FocusReason.ShortcutFocusReason)
                return

    def _warning(self, row: ApprovalRow) -> QLayout:
        is_calm = row.icon != "alert"
        icon = Label()
        icon.setPixmap(icon_picture(self, row.icon, "good" if is_calm else "danger"))
        line = layouts.row(margins=(2, 0, 0, 2))
        line.addWidget(icon, 0, Qt.AlignmentFlag.AlignTop)
        line.addWidget(Label(row.text, "muted" if is_calm else "", wrap=True), 1)
        return line

    def _reason_field(self, row: ApprovalRow) -> QLineEdit:
        prompt = tr("Why not?")
        reason = line_edit(tr("Reason for denying"), self.shared.typed.get(row.key, ""), prompt)
        reason.textChanged.connect(partial(self.shared.typed.__setitem__, row.key))
        for button in row.buttons:
            if isinstance(button.action, actions.Deny):
                reason.returnPressed.connect(partial(self.act, button.action))
        return reason

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Escape and isinstance(self.focusWidget(), QLineEdit):
            self.shared.act(actions.LeaveField())
        else:
            event.ignore()

    def act(self, action: actions.Action) -> None:
        if isinstance(action, actions.Deny):
            action = replace(action, reason=self.shared.typed.get(f"{action.key}/ask", ""))
        self.shared.act(action)


class AnswerView(RowView[AnswerRow]):
    def __init__(self, parent: QWidget, shared: ViewContext) -> None:
        super().__init__(parent, shared)
        self.field = line_edit(tr("Answer"), "")
        self.field.textChanged.connect(self._typed)
        self.field.returnPressed.connect(self._send)
        self._button = Button(tr("Answer"), self._send)
        layout = layouts.row(self.field, self._button)
        layout.setStretch(0, 1)
        self.setLayout(layout)

    def show_row(self, row: AnswerRow) -> None:
        self.row = row
        prompt = tr("Your answer to {}").format(row.asker)
        self.field.setAccessibleName(prompt)
        self.field.setPlaceholderText(prompt)
        self.field.setText(self.shared.typed.get(row.key, ""))
        self._button.named(row.asker)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Escape:
            self.shared.act(actions.LeaveField())
        else:
            event.ignore()

    def _typed(self, text: str) -> None:
        self.shared.typed[self.row.key] = text

    def _send(self) -> None:
        if text := self.field.text().strip():
            self.shared.act(actions.Answer(self.row.question, text))


class TickView(RowView[TickRow]):
    def __init__(self, parent: QWidget, shared: ViewContext) -> None:
        super().__init__(parent, shared)
        self._box = TickBox("", True)
        self._text = Label(wrap=True)
        self._box.clicked.connect(lambda: shared.act(self.row.action))
        layout = layouts.row(self._box, self._text, margins=2, spacing=0)
        self.setLayout(layout)
        layout.setStretch(1, 1)

    def show_row(self, row: TickRow) -> None:
        self._box.setChecked(row.is_ticked)
        self._box.setAccessibleName(row.text)
        self._text.setText(row.text)


class EditView(RowView[EditRow]):
    """A sent message, open for editing where it stands."""

    def __init__(self, parent: QWidget, shared: ViewContext) -> None:
        super().__init__(parent, shared)
        self.field = MessageEdit(tr("Edited message"))
        self._files = layouts.column(spacing=2)
        self.field.entered.connect(lambda: shared.act(actions.SendEdit()))
        self.field.textChanged.connect(self._typed)
        cancel = Button(tr("Cancel"), partial(shared.act, actions.StopEditing()))
        send = Button(tr("Send"), self.field.entered.emit, "primary")
        note = Label(
            tr("Sending makes a new branch. What tools did stays done."), "muted", wrap=True
        )
        foot = layouts.row(note, cancel.named(tr("Edit")), send.named(tr("Edit")))
        foot.setStretch(0, 1)
        box = layouts.frame(layouts.column(self._files, self.field, foot, margins=12), "composer")
        self.setLayout(layouts.column(box))

    def show_row(self, row: EditRow) -> None:
        self.row = row
        text = row.drafts.editing.text if row.drafts.editing else ""
        lines = len(text) // 80 + text.count("\n")
        self.field.setFixedHeight(theme.scaled(20) * min(max(lines, 3), 10))
        if text != self.field.toPlainText():
            self.field.setPlainText(text)
            self.field.moveCursor(QTextCursor.MoveOperation.End)
        layouts.clear(self._files)
        for position, name in enumerate(row.attached):
            drop = partial(self.shared.act, actions.DetachFromEdit(position))
            remove = Button(tr("Remove {}").format(name), drop, icon="close")
            self._files.addLayout(layouts.row(Elided(name), remove, None))

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Escape:
            self.row.drafts.close_edit()
            self.shared.act(actions.LeaveField())
        else:
            event.ignore()

    def _typed(self) -> None:
        drafts = self.row.drafts
        text = self.field.toPlainText()
        if drafts.editing and drafts.editing.text != text:
            drafts.edit(replace(drafts.editing, text=text))
