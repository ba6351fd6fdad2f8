"""The list above the composer: skills and prompts after `/`, and the folder's files after `@`."""

import asyncio
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from itertools import islice
from pathlib import Path

from PySide6.QtCore import QEvent, QObject, QPoint, Qt
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QFrame, QListWidget, QListWidgetItem

from tillerman.core.errors import TillermanError
from tillerman.host.chats.session import ChatSession
from tillerman.host.host import Host
from tillerman.system.cancellation import CancellationToken
from tillerman.system.threads import in_stoppable_thread
from tillerman.tools.files.browsing import is_litter
from tillerman.tools.files.walking import is_skipped, walk
from tillerman.undo.paths import folded, printable
from tillerman_desktop.chat.attach_menu import AttachMenu
from tillerman_desktop.chat.opening import workspace_at
from tillerman_desktop.chat.page import ChatPage
from tillerman_desktop.ui import theme
from tillerman_desktop.ui.file_icons import file_icon
from tillerman_desktop.ui.layouts import column
from tillerman_desktop.ui.picker import DETAIL, Option, OptionDelegate
from tillerman_desktop.ui.tasks import Latest, Tasks
from tillerman_desktop.ui.toasts import announce
from tillerman_desktop.ui.widgets import is_enter
from tillerman_desktop.ui.words import dotted, one_line, tr

MOST_FILES = 20_000
MOST_SHOWN = 50
ROWS = 7
_WORD = re.compile(r"(?:\A(/)|(?<!\S)(@))(\S*)\Z")


class Suggestions(QFrame):
    """A list that takes Up, Down, Tab, Enter and Esc, while the composer keeps the focus."""

    def __init__(
        self, page: ChatPage, chat: ChatSession, servers: AttachMenu, tasks: Tasks
    ) -> None:
        super().__init__(page)
        self._page = page
        self._field = page.composer.field
        self._chat = chat
        self._servers = servers
        self._loading = Latest(tasks)
        self._sign = ""
        self._typed = ""
        self._options: Sequence[Option] = []
        self._shown: list[Option] = []
        self._is_dismissed = False
        self.list = QListWidget()
        self.list.setAccessibleName(tr("Suggestions"))
        self.list.setItemDelegate(OptionDelegate(self))
        self.list.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.list.itemClicked.connect(lambda item: self._choose(self.list.row(item)))
        self.setProperty("role", "overlay")
        self.setLayout(column(self.list, margins=6))
        self.hide()
        self._field.cursorPositionChanged.connect(self._follow)
        self._field.textChanged.connect(self._follow)
        self._field.installEventFilter(self)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.FocusOut:
            self.hide()
        elif event.type() == QEvent.Type.Resize and self.isVisible():
            self._place()
        if isinstance(event, QKeyEvent) and event.type() == QEvent.Type.KeyPress:
            return self.isVisible() and self._take(event)
        return False

    def _take(self, event: QKeyEvent) -> bool:
        if event.key() in (Qt.Key.Key_Up, Qt.Key.Key_Down):
            self.list.keyPressEvent(event)
            announce(self, self._shown[self.list.currentRow()].title)
        elif event.key() == Qt.Key.Key_Escape:
            self._is_dismissed = True
            self.hide()
        elif event.key() == Qt.Key.Key_Tab or (is_enter(event) and self._enter_chooses(event)):
            self._choose(self.list.currentRow())
        else:
            return False
        return True

    def _enter_chooses(self, event: QKeyEvent) -> bool:
        """True if Enter picks a suggestion. After a skill's full name, it sends the message."""
        if event.modifiers() & Qt.KeyboardModifier.ShiftModifier or self._field.is_composing:
            return False
        is_whole = self._sign == "/" and self._typed.lower() in self._chat.instructions.skills
        return not is_whole or self.list.currentRow() != 0

    def _follow(self) -> None:
        cursor = self._field.textCursor()
        before = cursor.block().text().encode("utf-16-le", "surrogatepass")
        start = before[: 2 * cursor.positionInBlock()].decode("utf-16-le", "ignore")
        if cursor.blockNumber() > 0:
            start = "\n" + start  # A slash counts only at the very start of the message.
        sign = ""
        self._typed = ""
        found = _WORD.search(start[-300:])
        if found:
            sign = found[1] or found[2]
            self._typed = found[3]
        if sign != self._sign:
            self._sign = sign
            self._options = []
            self._is_dismissed = False
            self._loading.cancel()
            if sign == "/":
                self._loading.start(self._commands())
            elif sign == "@":
                self._loading.start(self._files())
        self._filter()

    async def _commands(self) -> None:
        instructions = await self._chat.read_instructions()
        options = [
            Option(f"/{skill.name}", self._filler(f"/{skill.name} "), one_line(skill.description))
            for skill in instructions.skills.values()
        ]
        options += (
            Option(f"/{name}", self._filler(text), dotted(tr("Prompt"), one_line(text)))
            for name, text in instructions.profile.prompts.items()
        )
        self._offer(options)

        def use(action: Callable[[], object]) -> None:
            self._fill("")
            action()

        def add(prompts: Sequence[Option]) -> None:
            offered = list(options)
            for prompt in prompts:
                name = "-".join(prompt.title.lower().split())
                offered.append(Option(f"/{name}", partial(use, prompt.action), prompt.detail))
            self._offer(offered)

        await self._servers.list_offers("prompts", add, is_quiet=True)

    async def _files(self) -> None:
        folder = self._chat.plan().workspace
        if folder:
            paths = await in_stoppable_thread(_paths, self._chat.host, folder)
            options: list[Option] = []
            for start in range(0, len(paths), 2000):
                for name in paths[start : start + 2000]:
                    text = f'"{name}" ' if " " in name else f"{name} "
                    options.append(Option(name, self._filler(text)))
                await asyncio.sleep(0)
            self._offer(options)

    def _offer(self, options: Sequence[Option]) -> None:
        self._options = options
        self._filter()

    def _filter(self) -> None:
        """List the names that contain the typed text. After a slash, it must start a word."""
        typed = folded(self._typed)
        found = [each for each in self._options if typed in folded(each.title)]
        if self._sign == "/":
            found = [each for each in found if f"-{typed}" in f"-{folded(each.title[1:])}"]
        if typed:
            found.sort(key=lambda each: (not _name(each).startswith(typed), len(each.title)))
        self._shown = found[:MOST_SHOWN]
        self.list.clear()
        for option in self._shown:
            item = QListWidgetItem(option.title, self.list)
            item.setData(DETAIL, option.detail)
            if self._sign == "@":
                item.setIcon(file_icon(option.title))
        self.list.setCurrentRow(0)
        was_visible = self.isVisible()
        self.setVisible(bool(found) and not self._is_dismissed and self._field.hasFocus())
        if self.isVisible():
            self._place()
            if not was_visible:
                announce(
                    self, tr("{} suggestions. Tab takes {}.").format(len(found), found[0].title)
                )

    def _place(self) -> None:
        composer = self._page.composer
        height = theme.scaled(32) * min(len(self._shown), ROWS) + 14
        corner = composer.mapTo(self._page, QPoint())
        self.setGeometry(corner.x(), max(corner.y() - height - 4, 0), composer.width(), height)
        self.raise_()

    def _choose(self, position: int) -> None:
        self._shown[position].action()
        self._field.setFocus()

    def _filler(self, text: str) -> Callable[[], None]:
        return partial(self._fill, text)

    def _fill(self, text: str) -> None:
        cursor = self._field.textCursor()
        length = len(f"{self._sign}{self._typed}".encode("utf-16-le")) // 2
        cursor.setPosition(cursor.position() - length, cursor.MoveMode.KeepAnchor)
        cursor.insertText(text)
        self._field.setTextCursor(cursor)


def _name(option: Option) -> str:
    return folded(option.title).rpartition("/")[2]


def _paths(host: Host, folder: str, token: CancellationToken) -> list[str]:
    workspace = workspace_at(host, folder)
    found = []
    with suppress(OSError, TillermanError):
        for entry in islice(walk(workspace, workspace.root, token, skips=is_skipped), MOST_FILES):
            if not (is_litter(entry.name) or entry.is_dir()):
                found.append(printable(workspace.name(Path(entry.path))))
    return found
