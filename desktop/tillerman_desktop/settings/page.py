"""What a page of the settings is."""

import asyncio
from abc import ABC, abstractmethod
from typing import TYPE_CHECKING

from PySide6.QtWidgets import QWidget

from tillerman_desktop.ui.layouts import Item
from tillerman_desktop.ui.sheets import Sheet
from tillerman_desktop.ui.widgets import Action, Label

if TYPE_CHECKING:
    from tillerman_desktop.workbench import Workbench


class Page(ABC):
    follows_changes = True
    """Off where building the page again would lose what is being typed."""

    def __init__(self, bench: "Workbench", panel: QWidget, refresh: Action) -> None:
        self.bench, self.panel, self.refresh = bench, panel, refresh
        self.desk, self.host, self.slot = bench.desk, bench.desk.host, bench.desk.tasks.slot
        self.toasts = bench.window.toasts

    @staticmethod
    @abstractmethod
    def title() -> str: ...

    @abstractmethod
    async def items(self) -> list[Item]: ...

    def sheet(self, title: str, width: int = 520) -> Sheet:
        return Sheet(self.panel, self.desk.tasks, title, width)

    async def confirm(self, action: str, consequence: str) -> bool:
        sheet = self.sheet(action, 420)
        sheet.form.items.append(hint(consequence))
        return await sheet.ask(lambda: asyncio.sleep(0), action.partition(" ")[0])


def hint(text: str) -> Label:
    return Label(text, "muted", wrap=True)


def heading(text: str) -> Label:
    label = Label(text, "strong")
    label.setContentsMargins(0, 12, 0, 0)
    return label
