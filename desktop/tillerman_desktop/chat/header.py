"""The line above a chat."""

from PySide6.QtWidgets import QFrame

from tillerman_desktop.ui.layouts import row
from tillerman_desktop.ui.widgets import Button, Elided, Label
from tillerman_desktop.ui.words import tr


class Header(QFrame):
    def __init__(self) -> None:
        super().__init__()
        self.sidebar = Button(tr("Show or hide the chats"), icon="sidebar")
        self.title = Elided(tr("New chat"), "strong")
        self.cost = Label("", "muted")
        self.agent = Button(tr("Assistant"), role="quiet", icon="agent")
        self.more = Button(tr("More for this chat"), icon="more")
        self.inspector = Button(tr("Show or hide the inspector"), icon="inspector")
        items = self.sidebar, self.title, self.cost, self.agent, self.more, self.inspector
        self.setLayout(layout := row(*items, margins=8, spacing=4))
        layout.setStretch(1, 1)
