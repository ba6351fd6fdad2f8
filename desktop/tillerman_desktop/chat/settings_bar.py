"""The controls for what a chat runs with: its model, agent, folder, mode, tools and prompt."""

from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from urllib.parse import urlsplit

from PySide6.QtWidgets import QFileDialog

from tillerman.core.config import Effort
from tillerman.core.errors import ConfigError
from tillerman.host.chats.prompt import SYSTEM_PROMPT
from tillerman.host.chats.runners import spec_loader
from tillerman.host.chats.session import ChatSession
from tillerman.host.models import model_title
from tillerman.system.threads import import_in_thread, in_thread
from tillerman_desktop.chat.composer_search import SearchSwitch
from tillerman_desktop.chat.page import ChatPage
from tillerman_desktop.chat.recent_folders import menu_text, recent_folders, short_path
from tillerman_desktop.chat.tool_sources import tool_sources
from tillerman_desktop.chat.tools_sheet import show_tools
from tillerman_desktop.dialogs.model_options import (
    edit_model_options,
    effort_titles,
    offered_efforts,
)
from tillerman_desktop.dialogs.modes import mode_choices, modes
from tillerman_desktop.dialogs.project import edit_project
from tillerman_desktop.dialogs.provider import add_provider
from tillerman_desktop.services import Services
from tillerman_desktop.ui.picker import Option, Picker
from tillerman_desktop.ui.sheets import Sheet, choose_paths, text_area
from tillerman_desktop.ui.tasks import Tasks
from tillerman_desktop.ui.widgets import Slot, show_menu
from tillerman_desktop.ui.words import folder_name, one_line, tr


class ChatSettingsBar:
    def __init__(self, page: ChatPage, chat: ChatSession, services: Services, tasks: Tasks) -> None:
        self.page = page
        self._chat = chat
        self._tasks = tasks
        self._services = services
        self._host = services.host
        self._navigator = services.navigator
        self.search = SearchSwitch(page, chat, services, tasks)
        page.composer.model.clicked.connect(tasks.slot(self.choose_model))
        page.composer.effort.clicked.connect(lambda: self.open_effort_menu())
        page.composer.folder.clicked.connect(lambda: self.open_folder_menu())
        page.composer.mode.clicked.connect(lambda: self.open_mode_menu())
        page.composer.tools.clicked.connect(tasks.slot(self.choose_tools))
        page.header.agent.clicked.connect(tasks.slot(self.choose_agent))
        page.header.project.clicked.connect(tasks.slot(self._edit_project))

    def show(self) -> None:
        plan = self._chat.plan()
        composer = self.page.composer
        title = tr("Choose a model")
        with suppress(ConfigError):
            title = model_title(plan.label) or title
        if plan.label and plan.flags.base_url:
            title = tr("{} at {}").format(title, urlsplit(plan.expected.address).netloc)
        composer.model.set_text(title, tr("Model"))
        effort = self._chat.settings.effort or self._usual_effort()
        if effort:
            composer.effort.set_text(effort_titles()[effort], tr("Reasoning effort"))
        else:
            composer.effort.set_text(tr("Effort"))
        composer.effort.setVisible(bool(plan.label) and not plan.agent_name)
        folder = folder_name(plan.workspace) if plan.workspace else tr("Folder")
        composer.folder.set_text(folder, tr("Workspace"))
        mode, _, icon = modes()[self._chat.mode]
        composer.mode.set_text(mode, tr("Mode"))
        if self._chat.mode == "auto":
            composer.mode.set_icon(icon, "accent")
        else:
            composer.mode.set_icon(icon)
        offered = sum(source.offered for source in tool_sources(self._chat))
        composer.tools.set_text(tr("Tools {}").format(offered))
        self.search.show()
        composer.fit_buttons()
        project = self._chat.instructions.project
        if project:
            self.page.header.project.set_text(project.name, tr("Project"))
        self.page.header.project.setVisible(bool(project))
        self.page.header.agent.set_text(
            one_line(plan.agent_name, 24) or tr("Assistant"), tr("Agent")
        )

    async def choose_model(self, then: Callable[[], Awaitable[object]] | None = None) -> None:
        host = self._host
        slot = self._tasks.slot

        async def use(label: str) -> None:
            await self._chat.pick_model(label)
            await host.settings.change(["model"], label)  # New chats start on the latest pick.
            if then:
                await then()

        async def add() -> None:
            if label := await add_provider(self.page, self._services):
                await use(label)

        def options() -> list[Option]:
            known = host.models.known()
            providers = self._opener("providers")
            found = []
            for id, title in known.items():
                found.append(Option(title, slot(use, id), id.partition("/")[0]))
            current = known.get(self._chat.plan().label)
            found.sort(key=lambda each: each.title != current)  # The chat's own model comes first.
            for name, why in host.models.problems.items():
                found.append(Option(tr("{} cannot be reached").format(name), providers, why))
            label = self._chat.plan().label
            if label:
                edit = slot(edit_model_options, self.page, self._services, label)
                found.append(Option(tr("Options and price of this model…"), edit))
            found.append(Option(tr("Add a provider…"), slot(add)))
            found.append(Option(tr("Providers and sign-in…"), providers))
            return [*found, Option(tr("Built-in models…"), self._opener("models"))]

        def typed(name: str) -> list[Option]:
            labels = (f"{provider}/{name}" for provider in host.settings.now.providers)
            new = (label for label in labels if label not in host.models.known())
            return [Option(tr("Use {}").format(label), slot(use, label)) for label in new]

        picker = Picker(self.page.composer.model, tr("Choose a model"), options(), typed)
        await host.models.fetch(lambda: picker.offer(options()))

    def open_effort_menu(self) -> None:
        async def use(effort: Effort | None) -> None:
            await self._chat.stored.save(replace(self._chat.settings, effort=effort))

        titles = effort_titles()
        usual = self._usual_effort()
        slot = self._tasks.slot
        if usual:
            default = tr("As the model is set ({})").format(titles[usual])
        else:
            default = tr("The model's default")
        entries: list[tuple[str, Slot | None]] = [(tr("How hard the model thinks"), None)]
        entries.append((default, slot(use, None)))
        own = self._chat.settings.effort
        offered = offered_efforts(self._host.settings.now, self._chat.plan().label, own)
        entries += ((title, slot(use, effort)) for effort, title in offered.items())
        current = titles[own] if own else default
        show_menu(self.page.composer.effort, entries, current=current)

    def open_mode_menu(self) -> None:
        texts = mode_choices()
        entries: list[tuple[str, Slot | None]] = [(tr("What it may do in the folder"), None)]
        for mode in modes():
            entries.append((texts[mode], self._tasks.slot(self._chat.pick_mode, mode)))
        show_menu(self.page.composer.mode, entries, current=texts[self._chat.mode])

    def _usual_effort(self) -> Effort | None:
        options = self._host.settings.now.models.get(self._chat.plan().label)
        if options is None:
            return None
        return options.reasoning_effort

    async def choose_agent(self) -> None:
        await import_in_thread("tillerman.host.specs")
        from tillerman.host.specs import list_specs

        async def use(agent: str) -> None:
            chat = self._chat
            if chat.stored.exists:
                chat = await self._navigator.show()
            await chat.pick_agent(agent)

        slot = self._tasks.slot
        loader = spec_loader(self._host)
        options = [Option(tr("Assistant"), slot(use, ""), tr("with all your tools"))]
        for file in await in_thread(list_specs, self._host.paths.agents, loader):
            for id, about in file.entries.items():
                options.append(Option(id, slot(use, f"{file.name}#{id}"), about))
        options.append(Option(tr("Edit agents…"), self._opener("agents")))
        Picker(self.page.header.agent, tr("Start a chat with an agent or a workflow"), options)

    async def choose_folder(self) -> None:
        title = tr("A folder for this chat to work in")
        for path in await choose_paths(self.page, title, QFileDialog.FileMode.Directory):
            await self._chat.pick_workspace(str(path))

    def open_folder_menu(self) -> None:
        self._tasks.spawn(self._offer_folders())

    async def _offer_folders(self) -> None:
        """Open the Folder button's menu, or the dialog at once if that is all there is to offer."""
        slot = self._tasks.slot
        pick = self._chat.pick_workspace
        recent = await recent_folders(self._chat)
        current = self._chat.plan().workspace
        others = [(menu_text(each), slot(pick, each)) for each in recent if each != current]
        entries: list[tuple[str, Slot | None]] = []
        if current:
            entries.append((tr("Working in {}").format(short_path(current)), None))
            entries.append((tr("Choose another folder…"), slot(self.choose_folder)))
            entries.append((tr("Work without a folder"), slot(pick, None)))
        elif others:
            entries.append((tr("Choose a folder…"), slot(self.choose_folder)))
        if others:
            entries += [(tr("Recent folders"), None), *others]
        if not entries:
            await self.choose_folder()
        elif self.page.isVisible():
            show_menu(self.page.composer.folder, entries)

    async def choose_tools(self) -> None:
        await show_tools(self.page, self._chat, self._services, self._tasks, self.choose_folder)

    async def edit_prompt(self) -> None:
        chat = self._chat
        sheet = Sheet(self.page, self._tasks, tr("System prompt"))
        area = text_area(tr("For the assistant in this chat"), chat.settings.system_prompt, 8)
        area.setPlaceholderText(self._host.settings.now.system_prompt or SYSTEM_PROMPT)
        sheet.form.add(area)

        async def save() -> None:
            await chat.stored.save(replace(chat.settings, system_prompt=area.toPlainText().strip()))

        await sheet.ask(save)

    async def _edit_project(self) -> None:
        await edit_project(self.page, self._services, self._chat.instructions.project)

    def _opener(self, page: str) -> Slot:
        return partial(self._navigator.open_settings, page)
