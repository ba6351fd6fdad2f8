"""What a chat runs with: its model, agent, folder, tools and system prompt."""

from collections.abc import Awaitable, Callable
from functools import partial
from pathlib import Path

from PySide6.QtWidgets import QFileDialog

from tillerman.errors import ConfigError
from tillerman.host.chat import SYSTEM_PROMPT
from tillerman.host.models import model_title
from tillerman.threads import imported, in_thread
from tillerman.tools.tool import Tool
from tillerman_desktop.model.desk import Desk
from tillerman_desktop.ui.layouts import entry, frame
from tillerman_desktop.ui.picker import Option, Picker
from tillerman_desktop.ui.sheets import Sheet, choose_paths, text_area
from tillerman_desktop.ui.widgets import Action, Button, Elided, Switch, show_menu
from tillerman_desktop.ui.words import one_line, tr
from tillerman_desktop.window import MainWindow


class Choices:
    def __init__(
        self, window: MainWindow, desk: Desk, open_settings: Callable[[str], object]
    ) -> None:
        self._window, self._desk, self._open_settings = window, desk, open_settings
        self._models = desk.host.models
        composer, slot = window.composer, desk.tasks.slot
        composer.model.clicked.connect(slot(self.choose_model))
        composer.folder.clicked.connect(self._folder_clicked)
        composer.tools.clicked.connect(slot(self.choose_tools))
        window.header.agent.clicked.connect(slot(self.choose_agent))
        desk.switched.connect(self._show)
        desk.configured.connect(self._show)

    async def choose_model(self, then: Callable[[], Awaitable[object]] | None = None) -> None:
        desk, models = self._desk, self._models

        async def use(label: str) -> None:
            await desk.use_model(label)
            if then:
                await then()

        def options() -> list[Option]:
            found = [
                Option(title, desk.tasks.slot(use, label), label.partition("/")[0])
                for label, title in models.known().items()
            ]
            failed = [
                Option(
                    tr("{} cannot be reached").format(name),
                    partial(self._open_settings, "providers"),
                    why,
                )
                for name, why in models.problems.items()
            ]
            return [
                *found,
                *failed,
                Option(tr("Add a provider…"), partial(self._open_settings, "providers")),
                Option(tr("Built-in models…"), partial(self._open_settings, "models")),
            ]

        def typed(name: str) -> list[Option]:
            labels = (f"{provider}/{name}" for provider in desk.host.settings.now.providers)
            return [
                Option(tr("Use {}").format(label), desk.tasks.slot(use, label))
                for label in labels
                if label not in models.known()
            ]

        picker = Picker(self._window.composer.model, tr("Choose a model"), options(), typed)
        await models.fetch(lambda: picker.offer(options()))

    async def choose_agent(self) -> None:
        await imported("tillerman.host.specs")
        from tillerman.host.specs import list_specs

        desk = self._desk
        files = await in_thread(list_specs, desk.host.folders.agents, desk.current.chat.loader())
        options = [
            Option(tr("Assistant"), desk.tasks.slot(self._use_agent, ""), tr("with all your tools"))
        ]
        for file in files:
            options += (
                Option(id, desk.tasks.slot(self._use_agent, f"{file.name}#{id}"), about)
                for id, about in file.entries.items()
            )
        options.append(Option(tr("Edit agents…"), partial(self._open_settings, "agents")))
        Picker(self._window.header.agent, tr("Start a chat with an agent or a workflow"), options)

    async def choose_folder(self) -> None:
        for path in await choose_paths(
            self._window, tr("A folder for this chat to work in"), QFileDialog.FileMode.Directory
        ):
            await self._change(workspace=str(path))

    async def choose_tools(self) -> None:
        chat, tasks = self._desk.current.chat, self._desk.tasks
        sheet = Sheet(self._window, tasks, tr("Tools in this chat"))

        async def turn(name: str, on: bool) -> None:
            await self._change(
                tools_off=sorted(
                    {*chat.settings.get("tools_off", ()), name} - ({name} if on else set())
                )
            )

        async def revoke(grant: str, hide: Action) -> None:
            await self._change(
                grants={
                    key: label for key, label in chat.settings["grants"].items() if key != grant
                }
            )
            hide()

        for grant, label in chat.settings.get("grants", {}).items():
            line = frame(
                entry(
                    tr("Always allowed"),
                    one_line(label),
                    button := Button(tr("Revoke")).named(one_line(label)),
                )
            )
            button.clicked.connect(tasks.slot(revoke, grant, line.hide))
            sheet.form.items.append(line)
        for tool in self._desk.host.toolbox.enabled():
            switch = Switch(
                tool.name,
                tool.name not in chat.settings.get("tools_off", ()),
                partial(lambda name, on: tasks.spawn(turn(name, on)), tool.name),
            )
            detail = one_line(tool.description) if self._is_usable(tool) else tr("Needs a folder.")
            sheet.form.items.append(entry(tool.name, Elided(detail, "muted"), switch))
        manage = Button(tr("All tool settings"), partial(self._open_settings, "tools"), "quiet")
        manage.clicked.connect(sheet.reject)
        await sheet.ask(None, "", manage)

    async def edit_prompt(self) -> None:
        sheet = Sheet(self._window, self._desk.tasks, tr("System prompt"))
        area = text_area(
            tr("For the assistant in this chat"),
            self._desk.current.chat.settings.get("system_prompt", ""),
            8,
        )
        area.setPlaceholderText(self._desk.host.settings.now.system_prompt or SYSTEM_PROMPT)
        sheet.form.add(area)
        await sheet.ask(lambda: self._change(system_prompt=area.toPlainText().strip()))

    def _folder_clicked(self) -> None:
        slot = self._desk.tasks.slot
        if folder := self._desk.current.chat.workspace:
            entries = [
                (folder, None),
                (tr("Choose another folder…"), slot(self.choose_folder)),
                (tr("Work without a folder"), slot(self._change, workspace=None)),
            ]
            show_menu(self._window.composer.folder, entries)
        else:
            slot(self.choose_folder)()

    async def _use_agent(self, agent: str) -> None:
        if self._desk.current.chat.exists:
            await self._desk.show()
        await self._change(agent=agent)

    async def _change(self, **settings: object) -> None:
        await self._desk.current.chat.change(**settings)
        self._desk.configured.emit()

    def _is_usable(self, tool: Tool) -> bool:
        return bool(self._desk.current.chat.workspace) or not tool.needs_workspace

    def _show(self) -> None:
        chat, composer = self._desk.current.chat, self._window.composer
        try:
            title = model_title(chat.choice().label)
        except ConfigError:
            title = ""
        composer.model.set_text(title or tr("Choose a model"), tr("Model"))
        composer.folder.set_text(
            Path(chat.workspace).name if chat.workspace else tr("Folder"), tr("Workspace")
        )
        count = sum(self._is_usable(tool) and tool.policy != "deny" for tool in chat.tools())
        composer.tools.set_text(tr("Tools {}").format(count))
        launch = chat.launch
        agent = (
            launch.agent
            or Path(launch.spec or "").stem
            or chat.settings.get("agent", "").partition("#")[2]
        )
        self._window.header.agent.set_text(one_line(agent, 24) or tr("Assistant"), tr("Agent"))
