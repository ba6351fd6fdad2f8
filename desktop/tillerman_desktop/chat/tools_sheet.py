"""The composer's Tools sheet: what this chat offers the model, and what it always allows."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QFrame, QWidget

from tillerman.core.events import Event
from tillerman.host.chats.session import Changed, ChatSession
from tillerman_desktop.chat.recent_folders import short_path
from tillerman_desktop.chat.tool_group import ToolGroup
from tillerman_desktop.chat.tool_names import full_title
from tillerman_desktop.chat.tool_sources import ToolSource, tool_sources
from tillerman_desktop.plain_text import escape_controls
from tillerman_desktop.services import Services
from tillerman_desktop.ui import theme
from tillerman_desktop.ui.layouts import card, column, entry, frame, order_tabs, row
from tillerman_desktop.ui.sheets import Sheet
from tillerman_desktop.ui.tasks import Tasks, Work
from tillerman_desktop.ui.widgets import Button, Elided, Label, Slot, line_edit
from tillerman_desktop.ui.words import one_line, tr

FEW_TOOLS = 30
"""Up to this many tools are all shown at first. With more, the groups start folded."""


async def show_tools(
    parent: QWidget,
    chat: ChatSession,
    services: Services,
    tasks: Tasks,
    choose_folder: Callable[[], Work],
) -> None:
    sheet = Sheet(parent, tasks, tr("Tools in this chat"))
    tools = _ChatTools(chat, tasks, tasks.slot(choose_folder))
    sheet.form.items.append(tools)
    settings = partial(services.navigator.open_settings, "tools")
    manage = Button(tr("All tool settings"), settings, "quiet")
    manage.clicked.connect(sheet.reject)
    services.configured.connect(tools.refresh)
    unsubscribe = chat.subscribers.add(tools.chat_changed)
    try:
        await sheet.ask(None, "", manage)
    finally:
        unsubscribe()


class _ChatTools(QFrame):
    """The sheet's content. It follows the chat, the settings and the servers while it is open."""

    def __init__(self, chat: ChatSession, tasks: Tasks, choose_folder: Slot) -> None:
        super().__init__()
        self._chat = chat
        self._tasks = tasks
        self._groups: dict[str, ToolGroup] = {}
        self._column = column()
        self._summary = Label("", "muted", wrap=True)
        self._filter = line_edit(tr("Filter the tools"), placeholder=tr("Filter"))
        self._filter.setClearButtonEnabled(True)
        self._filter.textChanged.connect(self.refresh)
        self._nothing = Label(tr("No tool has that name."), "muted")
        about = Label(tr("Some tools need a folder to work in."), wrap=True)
        choose = Button(tr("Choose a folder…"), choose_folder)
        self._no_folder = frame(row(about, choose, margins=(12, 8, 8, 8)), "info")
        self._grants = self._grants_card()
        above = self._summary, self._filter, self._no_folder, self._grants
        self.setLayout(column(*above, self._column, self._nothing, None))
        self.setMinimumHeight(theme.scaled(400))  # Room for a group to open in.
        self.refresh()

    def chat_changed(self, change: Event | Changed) -> None:
        if change in (Changed.SETTINGS, Changed.INSTRUCTIONS):
            self.refresh()

    def refresh(self) -> None:
        sources = tool_sources(self._chat)
        words = self._filter.text().casefold().split()
        tools = [each for source in sources for each in source.tools]
        self._summary.setText(self._summary_of(sources))
        self._filter.setVisible(len(tools) > FEW_TOOLS or bool(self._filter.text()))
        self._no_folder.setVisible(any(each.lacks_folder for each in tools) and not words)
        self._grants.setVisible(bool(self._chat.settings.grants) and not words)
        matching = set()
        for position, source in enumerate(sources):
            if source.key not in self._groups:
                name = source.key.removeprefix("mcp:")
                restart = self._tasks.slot(self._chat.host.servers.sync, name)
                is_open = len(tools) <= FEW_TOOLS or len(sources) == 1
                group = ToolGroup(source, is_open, self._turn, restart)
                self._groups[source.key] = group
                self._column.insertWidget(position, group)
            if self._groups[source.key].show_source(source, words):
                matching.add(source.key)
        for key, group in self._groups.items():
            group.setVisible(key in matching)
        self._nothing.setVisible(not matching)

    def focusNextPrevChild(self, next: bool) -> bool:
        order_tabs(self.window())  # Lines are built in the order in which their groups open.
        return super().focusNextPrevChild(next)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Escape and self._filter.text():
            self._filter.clear()
        else:
            super().keyPressEvent(event)

    def _summary_of(self, sources: list[ToolSource]) -> str:
        offered = sum(s.offered for s in sources)
        count = sum(len(s.tools) for s in sources)
        sentences = [tr("{} of {} tools are offered to the model.").format(offered, count)]
        agent = one_line(self._chat.plan().agent_name, 40)
        if agent:
            sentences.append(tr("{} uses those of them that its file names.").format(agent))
        failed = ", ".join(source.title for source in sources if source.has_failed)
        if failed:
            sentences.append(tr("Servers that failed: {}.").format(failed))
        return " ".join(sentences)

    def _turn(self, names: Sequence[str], on: bool) -> None:
        chat = self._chat

        async def save() -> None:
            off = set(chat.settings.tools_off)
            if on:
                off.difference_update(names)
            else:
                off.update(names)
            await chat.stored.save(replace(chat.settings, tools_off=sorted(off)))

        self._tasks.spawn(save())

    def _grants_card(self) -> QFrame:
        lines = []
        for grant, label in self._chat.settings.grants.items():
            title, detail, name = self._grant_in_words(grant, label)
            button = Button(tr("Revoke")).named(name)
            line = frame(entry(title, detail and Elided(detail, "muted"), button))
            lines.append(line)
            button.clicked.connect(line.hide)
            button.clicked.connect(self._tasks.slot(self._revoke, grant))
        return card(Label(tr("Always allowed"), "muted"), *lines)

    def _grant_in_words(self, grant: str, label: str) -> tuple[str, str, str]:
        """Return the title of a grant, its detail, and the name that tells it from the others."""
        kind, _, subject = grant.partition(":")
        label = one_line(escape_controls(label))
        if kind == "tool":
            known = (tool for tool in self._chat.host.toolbox.everything() if tool.name == subject)
            title = full_title(next(known, None) or subject)
            return title, "", title
        if kind == "command":
            return full_title("shell"), label, label
        folder = ""
        if kind in ("edit", "read"):
            folder = short_path(subject)
        return label[:1].upper() + label[1:], folder, label

    async def _revoke(self, grant: str) -> None:
        settings = self._chat.settings
        grants = {key: label for key, label in settings.grants.items() if key != grant}
        await self._chat.stored.save(replace(settings, grants=grants))
