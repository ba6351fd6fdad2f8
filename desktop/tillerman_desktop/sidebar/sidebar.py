"""The sidebar's controls."""

from PySide6.QtWidgets import QFrame

from tillerman_desktop.sidebar.chat_list import ChatList
from tillerman_desktop.ui.layouts import column
from tillerman_desktop.ui.widgets import Button, line_edit
from tillerman_desktop.ui.words import tr


class Sidebar(QFrame):
    def __init__(self) -> None:
        super().__init__()
        self.new = Button(tr("New chat"), role="nav", icon="plus")
        self.search = line_edit(tr("Search all chats"), placeholder=tr("Search"))
        self.search.setClearButtonEnabled(True)
        self.list = ChatList()
        self.archive = Button(tr("Archive"), role="nav", icon="archive")
        self.archive.setCheckable(True)
        self.user = Button(tr("User"), role="nav", icon="user")
        self.user.limit_width(150)
        self.settings = Button(tr("Settings"), role="nav", icon="settings")
        items = self.new, 6, self.search, 4, self.list, self.archive, self.user, self.settings
        self.setLayout(column(*items, margins=8, spacing=0))
        self.setObjectName("side")
