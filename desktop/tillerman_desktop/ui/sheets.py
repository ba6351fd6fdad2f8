"""Forms and dialogs. They are opened and awaited, since a nested event loop breaks asyncio."""

import asyncio
import os
from collections.abc import Awaitable, Callable, Mapping
from pathlib import Path
from typing import TypeVar

from PySide6.QtCore import QStandardPaths, Qt
from PySide6.QtGui import QImage, QPixmap
from PySide6.QtWidgets import (
    QComboBox,
    QDialog,
    QFileDialog,
    QLineEdit,
    QPlainTextEdit,
    QToolButton,
    QWidget,
)

from tillerman.core.errors import ConfigError, TillermanError
from tillerman.system.threads import in_thread
from tillerman_desktop.ui import theme
from tillerman_desktop.ui.layouts import Item, Scrolled, column, entry, frame, row
from tillerman_desktop.ui.popups import round_edit_menu, style_completions
from tillerman_desktop.ui.stray_keys import ArrowGuard, ChoiceBox
from tillerman_desktop.ui.tasks import Latest, Tasks
from tillerman_desktop.ui.widgets import Button, Elided, Label, Switch, line_edit
from tillerman_desktop.ui.words import tr

Field = TypeVar("Field", bound=QWidget)
Number = TypeVar("Number", int, float)
_DIALOG_ICONS = {
    "backButton": "left",
    "forwardButton": "right",
    "toParentButton": "up",
    "newFolderButton": "plus",
}
"""By the names of the buttons in Qt's file dialog, whose black arrows are lost on a dark theme."""


def choice_box(name: str, options: Mapping[str, str], chosen: str) -> QComboBox:
    """Build a drop-down list. `options` maps each value to its visible text."""
    box = ChoiceBox()
    box.setAccessibleName(name)
    box.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
    for value, text in options.items():
        box.addItem(text, value)
    box.setCurrentIndex(max(box.findData(chosen), 0))
    return box


def text_area(name: str, text: str = "", lines: int = 4, mono: bool = False) -> QPlainTextEdit:
    area = QPlainTextEdit(text, tabChangesFocus=True)
    area.setAccessibleName(name)
    round_edit_menu(area)
    if mono:
        area.setFont(theme.font(0.95, mono=True))
    area.setFixedHeight(area.fontMetrics().lineSpacing() * lines + 24)
    return area


def number_in(edit: QLineEdit, kind: type[Number]) -> Number | None:
    """Parse the field as a number. Returns None if it is empty."""
    if not edit.text().strip():
        return None
    try:
        return kind(edit.text())
    except ValueError:
        wanted = tr("{} must be a whole number.") if kind is int else tr("{} must be a number.")
        raise ConfigError(wanted.format(edit.accessibleName())) from None


class Form:
    """Collects labelled fields, to be laid out in that order."""

    def __init__(self) -> None:
        self.items: list[Item] = []

    def add(self, field: Field, hint: str = "", beside: QWidget | None = None) -> Field:
        items: list[Item] = [Elided(field.accessibleName(), "strong")]
        if beside:
            items.append(row(field, beside))
        else:
            items.append(field)
        if hint:
            items.append(Label(hint, "muted", wrap=True))
        self.items.append(frame(column(*items, spacing=4, margins=(0, 0, 0, 6))))
        return field

    def line(
        self, name: str, value: object = "", placeholder: str = "", hint: str = ""
    ) -> QLineEdit:
        text = "" if value is None else str(value)
        return self.add(line_edit(name, text, placeholder), hint)

    def secret(self, name: str, placeholder: str = "") -> QLineEdit:
        edit = self.line(name, "", placeholder)
        edit.setEchoMode(QLineEdit.EchoMode.Password)
        return edit

    def switch(self, name: str, on: bool, hint: str = "") -> Switch:
        made = Switch(name, on)
        self.items.append(entry(name, hint, made))
        return made


class NotYet(ConfigError):
    """Keeps a sheet open for the next step. Nothing went wrong, so it is not shown as an error."""


class Sheet(QDialog):
    """A form in a dialog. If saving fails, it shows the error and keeps what was typed."""

    def __init__(self, parent: QWidget, tasks: Tasks, title: str, width: int = 520) -> None:
        super().__init__(parent.window())
        self.setWindowTitle(title)
        self.form = Form()
        self.body = Scrolled((24, 20, 24, 0))
        self.status = Label("", "muted", wrap=True)
        self.error = Label("", "error", wrap=True)
        self._work = Latest(tasks)
        self._width = theme.scaled(width)
        ArrowGuard(self)

    def button(self, text: str, work: Callable[[], Awaitable[object]], role: str = "") -> Button:
        async def attempt() -> None:
            self.error.hide()
            try:
                await work()
            except NotYet as step:
                self.status.show_text(str(step))
            except TillermanError as error:
                self.status.hide()
                self.error.show_text(str(error)[:1500])
            self.grow()

        return Button(text, lambda: self._work.start(attempt()), role)

    def grow(self) -> None:
        """Make room for what an open sheet has gained, as far as the window allows."""
        body = self.body
        content = body.widget()
        room = self.parentWidget()
        layout = self.layout()
        if not (self.isVisible() and content and room and layout):
            return
        layout.activate()
        wanted = max(content.heightForWidth(body.width()), content.minimumSizeHint().height())
        more = min(wanted - body.height(), room.height() - 24 - self.height())
        if more > 0:
            self.setGeometry(self.geometry().adjusted(0, -(more // 2), 0, more - more // 2))

    async def ask(
        self, save: Callable[[], Awaitable[object]] | None = None, verb: str = "", *others: Button
    ) -> bool:
        """Show the sheet and return whether it was saved. Without `save`, it only closes."""

        async def saving() -> None:
            assert save
            await save()
            self.accept()

        if save:
            cancel = Button(tr("Cancel"), self.reject)
            confirm = self.button(verb or tr("Save"), saving, "primary")
            confirm.setDefault(True)
            buttons = [cancel, confirm]
        else:
            buttons = [Button(verb or tr("Close"), self.reject)]
        body = self.body
        body.show_items(Elided(self.windowTitle(), "title"), 4, *self.form.items)
        actions = row(*others, None, *buttons)
        foot = column(self.status, self.error, actions, margins=(24, 8, 24, 16))
        self.setLayout(column(body, foot))
        self.error.hide()
        self.status.setVisible(bool(self.status.text()))
        self.fit()
        if others and all(isinstance(each, Label) for each in self.form.items):
            buttons[0].setFocus()  # A stray key must not press one of the others.
        try:
            return await _await_dialog(self)
        finally:
            self._work.cancel()

    async def confirm(self, verb: str, *others: Button) -> bool:
        """Show a sheet that has nothing to save, and return whether the user chose the verb."""
        return await self.ask(lambda: asyncio.sleep(0), verb, *others)

    def fit(self) -> None:
        """Take the height that the form needs, as far as the window has room for it."""
        content = self.body.widget()
        room = self.parentWidget()
        assert content and room
        width = min(self._width, room.width() - 24)
        wanted = max(content.heightForWidth(width), content.minimumSizeHint().height()) + 112
        self.resize(width, min(wanted, room.height() - 24))


async def _await_dialog(dialog: QDialog) -> bool:
    answer: asyncio.Future[int] = asyncio.get_running_loop().create_future()

    def finished(code: int) -> None:
        if not answer.done():
            answer.set_result(code)

    dialog.finished.connect(finished)
    dialog.open()
    try:
        return bool(await answer)
    finally:
        dialog.hide()
        dialog.deleteLater()


async def show_text(parent: QWidget, tasks: Tasks, title: str, text: str) -> None:
    sheet = Sheet(parent, tasks, title, 760)
    area = text_area(title, text, 22, mono=True)
    sheet.form.items.append(area)
    area.setReadOnly(True)
    await sheet.ask()


async def show_image(parent: QWidget, tasks: Tasks, image: QImage) -> None:
    sheet = Sheet(parent, tasks, tr("Picture"), 1000)
    ratio = parent.devicePixelRatioF()
    width = round((min(theme.scaled(1000), parent.window().width() - 24) - 70) * ratio)
    smooth = Qt.TransformationMode.SmoothTransformation
    fitted = QPixmap.fromImage(image.scaledToWidth(width, smooth))
    fitted.setDevicePixelRatio(ratio)
    shown = Label()
    sheet.form.items.append(shown)
    shown.setPixmap(fitted)
    await sheet.ask()


async def choose_paths(
    parent: QWidget,
    title: str,
    mode: QFileDialog.FileMode = QFileDialog.FileMode.ExistingFile,
    filter: str = "",
    new_name: str = "",
    start: str | None = None,
) -> list[Path]:
    """Ask for paths, or with `new_name` where to save. Returns none if the user cancels.

    The dialog opens in `start`, else where the last one was left, else in the user's documents.
    """
    window = parent.window()
    folder = await in_thread(_first_folder, start, window.property("last_folder"))
    dialog = QFileDialog(window, title, folder, filter)
    for name, icon in _DIALOG_ICONS.items():  # The system's own dialog has no such buttons.
        for button in dialog.findChildren(QToolButton, name):
            button.setIcon(theme.icon(icon, "text"))
    for edit in dialog.findChildren(QLineEdit):
        if completer := edit.completer():
            style_completions(completer)
    if new_name:
        dialog.setFileMode(QFileDialog.FileMode.AnyFile)
        dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
        dialog.setDefaultSuffix(Path(new_name).suffix)
        dialog.selectFile(new_name)
    else:
        dialog.setFileMode(mode)
    if not await _await_dialog(dialog):
        return []
    paths = [Path(name) for name in dialog.selectedFiles()]
    if paths:
        window.setProperty("last_folder", str(paths[0].parent))
    return paths


def _first_folder(*wanted: str | None) -> str:
    documents = QStandardPaths.writableLocation(QStandardPaths.StandardLocation.DocumentsLocation)
    for folder in (*wanted, documents):
        if folder and os.path.isdir(folder):
            return folder
    return str(Path.home())
