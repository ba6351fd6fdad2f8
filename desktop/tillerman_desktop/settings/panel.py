"""The panel that shows the settings pages in place of the chat."""

from functools import partial

from PySide6.QtWidgets import QFrame, QSizePolicy

from tillerman.host.chats.session import ChatSession
from tillerman_desktop.services import Services
from tillerman_desktop.settings import (
    agents,
    appearance,
    data,
    limits,
    mcp,
    memory,
    models,
    providers,
    skills,
    tools,
)
from tillerman_desktop.settings.page import Page
from tillerman_desktop.ui.layouts import Item, Scrolled, column, frame, row
from tillerman_desktop.ui.stray_keys import ArrowGuard
from tillerman_desktop.ui.tasks import Latest
from tillerman_desktop.ui.widgets import Button, Label, Slot, exclusive
from tillerman_desktop.ui.words import tr

PAGES: dict[str, type[Page]] = {
    "providers": providers.ProvidersPage,
    "models": models.ModelsPage,
    "memory": memory.MemoryPage,
    "skills": skills.SkillsPage,
    "tools": tools.ToolsPage,
    "appearance": appearance.AppearancePage,
    "data": data.DataPage,
    "mcp": mcp.McpPage,
    "agents": agents.AgentsPage,
    "limits": limits.LimitsPage,
}
FIRST_ADVANCED = "mcp"
"""This page and those after it are listed apart, since most people never need them."""


def page_titles() -> dict[str, str]:
    return {name: page.title() for name, page in PAGES.items()}


class SettingsPanel(QFrame):
    def __init__(self, services: Services, leave: Slot) -> None:
        super().__init__()
        self._body = Scrolled()
        self._current = "providers"
        self._loading = Latest(services.tasks)
        self._pages = {name: page(services, self, self.refresh) for name, page in PAGES.items()}
        self._buttons: dict[str, Button] = {}
        for name, title in page_titles().items():
            self._buttons[name] = Button(title, partial(self.show_page, name), "nav")
        exclusive(self._buttons.values())
        back = Button(tr("Back to the chat"), leave, "nav", "back")
        advanced = Label(tr("Advanced"), "muted")
        advanced.setContentsMargins(9, 16, 0, 4)
        lines: list[Item] = [*self._buttons.values()]
        lines.insert(list(PAGES).index(FIRST_ADVANCED), advanced)
        pages = Scrolled(0)  # A magnified screen can be too low for them all.
        pages.show_items(column(*lines, spacing=2))
        side = frame(column(back, pages, margins=8, spacing=10))
        side.setObjectName("side")
        side.setMinimumWidth(184)
        pages.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Expanding)
        layout = row(side, self._body, spacing=0)
        self.setLayout(layout)
        layout.setStretch(1, 1)
        ArrowGuard(self)
        services.configured.connect(self._configured)

    def show_page(self, name: str, chat: ChatSession | None = None) -> None:
        for page in self._pages.values():
            page.chat = chat or page.chat
        self._current = name or self._current
        self._buttons[self._current].setChecked(True)
        self.setFocusProxy(self._buttons[self._current])
        if self.focusWidget() in self._buttons.values():
            self.setFocus()
        self._body.verticalScrollBar().setValue(0)
        self.refresh()

    def refresh(self) -> None:
        self._loading.start(self._fill(self._pages[self._current]))

    def _configured(self) -> None:
        if self.isVisible() and self._pages[self._current].follows_changes:
            self.refresh()

    async def _fill(self, page: Page) -> None:
        items = await page.items()
        self._body.show_items(Label(page.title(), "title"), *items)
