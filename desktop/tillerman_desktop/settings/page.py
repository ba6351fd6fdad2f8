"""The base class of the settings pages."""

from abc import ABC, abstractmethod

from PySide6.QtWidgets import QWidget

from tillerman.host.chats.session import ChatSession
from tillerman_desktop.services import Services
from tillerman_desktop.ui.layouts import Item
from tillerman_desktop.ui.sheets import Sheet
from tillerman_desktop.ui.widgets import Label, Slot


class Page(ABC):
    follows_changes = True
    """Whether a change of settings rebuilds the page. Off where it updates in place."""
    chat: ChatSession
    """The chat that the settings were opened from."""

    def __init__(self, services: Services, panel: QWidget, refresh: Slot) -> None:
        self.services = services
        self.panel = panel
        self.refresh = refresh
        self.host = services.host
        self.toasts = services.toasts
        self.tasks = services.tasks
        self.slot = services.tasks.slot

    @staticmethod
    @abstractmethod
    def title() -> str: ...

    @abstractmethod
    async def items(self) -> list[Item]: ...

    def sheet(self, title: str, width: int = 520) -> Sheet:
        return Sheet(self.panel, self.tasks, title, width)

    async def confirm(self, action: str, consequence: str) -> bool:
        sheet = self.sheet(action, 420)
        sheet.form.items.append(hint(consequence))
        return await sheet.confirm(action.partition(" ")[0])


def hint(text: str) -> Label:
    return Label(text, "muted", wrap=True)


def heading(text: str) -> Label:
    label = Label(text, "strong")
    label.setContentsMargins(0, 12, 0, 0)
    return label
