"""The folders that the user's latest chats worked in, offered to another chat."""

import asyncio
import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QPaintEvent

from tillerman.core.errors import StoreError
from tillerman.host.chats.session import ChatSession
from tillerman.system.threads import in_thread
from tillerman_desktop.ui import theme
from tillerman_desktop.ui.layouts import Item, column, frame, row
from tillerman_desktop.ui.widgets import Button, Label, Slot, smooth_painter, write
from tillerman_desktop.ui.words import as_tip, dotted, folder_name, one_line, tr

MOST_FOLDERS = 5
PATIENCE_SECONDS = 1
"""How long to look. A network drive that is gone may take minutes to say so."""
LONGEST_PATH = 48


async def recent_folders(chat: ChatSession) -> list[str]:
    """The latest folders of the chat's app and user that still exist, newest first."""
    found: list[str] = []

    def check(folders: list[str]) -> None:
        for folder in folders:
            if len(found) < MOST_FOLDERS and os.path.isabs(folder) and os.path.isdir(folder):
                found.append(folder)

    with suppress(StoreError, TimeoutError):  # A chat can do without them.
        async with asyncio.timeout(PATIENCE_SECONDS):
            folders = await chat.host.store.workspaces(chat.scope.app, chat.scope.user)
            if folders:
                await in_thread(check, folders)
    return found.copy()


def short_path(folder: str | Path) -> str:
    """A path with ~ for the home folder, and without its first parts if it is long."""
    path = Path(folder)
    home = os.path.expanduser("~")
    if path.is_relative_to(home):
        path = "~" / path.relative_to(home)
    parts = path.parts
    while len(str(path)) > LONGEST_PATH and len(parts) > 1:
        parts = parts[1:]
        path = Path("…", *parts)
    return one_line(str(path), 2 * LONGEST_PATH)


def menu_text(folder: str) -> str:
    return dotted(one_line(folder_name(folder), LONGEST_PATH), short_path(Path(folder).parent))


def folder_list(picks: Mapping[str, Slot], current: str | None) -> Item:
    """Build the empty chat's list of folders. `picks` has the slot that chooses each."""
    buttons = [_FolderButton(folder, folder == current, pick) for folder, pick in picks.items()]
    heading = row(Label(tr("Recent folders"), "muted"), margins=(12, 0, 0, 0))
    box = frame(column(heading, frame(column(*buttons, margins=4, spacing=0), "card"), spacing=6))
    box.setMaximumWidth(theme.scaled(440))
    made = row(None, box, None, spacing=0)
    made.setStretch(1, 1000)
    return made


class _FolderButton(Button):
    """A folder's name, and beside it where the folder is."""

    def __init__(self, folder: str, is_current: bool, pick: Slot) -> None:
        super().__init__(folder_name(folder), pick, "nav", "folder")
        self._place = short_path(Path(folder).parent)
        self.limit_width(theme.scaled(200))
        self.setAccessibleName(tr("Work in {}").format(folder))
        self.setToolTip(as_tip(folder))
        self.setCheckable(True)
        self.setChecked(is_current)

    def nextCheckState(self) -> None:
        """Leave the mark as it is: the list is built anew once the chat has the folder."""

    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        box = QRectF(self.rect()).adjusted(self.sizeHint().width() + 8, 0, -10, 0)
        with smooth_painter(self) as painter:
            painter.setFont(theme.font(0.9))
            metrics = painter.fontMetrics()
            side = Qt.TextElideMode.ElideLeft
            place = metrics.elidedText(self._place, side, int(box.width()) - 1)
            write(painter, box, place, "muted", right=True)
