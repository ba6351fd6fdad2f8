"""An empty chat. It offers recent folders or, until there is a model, the ways to get one."""

from functools import partial

from PySide6.QtCore import Qt

from tillerman.host.chats.session import ChatSession
from tillerman.host.settings import ProviderSettings
from tillerman.providers.local import catalogue
from tillerman.providers.local.models import NO_ENGINE
from tillerman.system.files import size_label
from tillerman.system.threads import in_thread
from tillerman_desktop.chat.composer import MessageField
from tillerman_desktop.chat.first_jobs import first_jobs
from tillerman_desktop.chat.project_page import ProjectPage
from tillerman_desktop.chat.recent_folders import folder_list, recent_folders, short_path
from tillerman_desktop.dialogs.provider import add_provider
from tillerman_desktop.dialogs.sign_in import sign_in_offer
from tillerman_desktop.services import Services
from tillerman_desktop.ui import theme
from tillerman_desktop.ui.layouts import Item, Scrolled, card, entry, row
from tillerman_desktop.ui.tasks import Latest, Tasks
from tillerman_desktop.ui.widgets import Button, Label
from tillerman_desktop.ui.words import tr


class Welcome(Scrolled):
    def __init__(
        self, chat: ChatSession, services: Services, tasks: Tasks, field: MessageField
    ) -> None:
        super().__init__((16, 8, 16, 8))
        self._services = services
        self._looking = Latest(tasks)
        self._slot = tasks.slot
        self._chat = chat
        self._field = field
        self._project_page = ProjectPage(self, services, self._suggestion)

    def refresh(self, has_model: bool = False) -> None:
        self._looking.start(self._greet() if has_model else self._offer())

    async def _greet(self) -> None:
        chat = self._chat
        project = chat.instructions.project
        if project and not chat.history.conversation.leaf:
            await self._project_page.show(project, self._project_jobs)
            return
        recent = [] if chat.history.conversation.leaf else await recent_folders(chat)
        current = chat.plan().workspace
        hint = tr("Attach files, or give the chat a folder to work in.")
        if current:
            hint = tr("This chat works in {}.\nType / for skills and prompts, and @ for files.")
            hint = hint.format(short_path(current))
        title = tr("Temporary chat") if chat.is_temporary else tr("What shall we work on?")
        jobs = []
        if not recent or current:
            jobs = await first_jobs(chat)
        items = [None, _middle(title, "title"), _middle(hint, "muted")]
        if jobs:
            items += [12, *(row(None, self._suggestion(job), None) for job in jobs)]
        if recent:
            picks = {folder: self._slot(chat.pick_workspace, folder) for folder in recent}
            items += [16, folder_list(picks, current)]
        self.show_items(*items)

    async def _project_jobs(self) -> list[str]:
        if not self._chat.plan().workspace:
            return []
        return await first_jobs(self._chat)

    def _write(self, text: str) -> None:
        self._field.set_text(text)
        self._field.setFocus()

    def _suggestion(self, text: str) -> Button:
        button = Button(text, partial(self._write, text))
        button.limit_width(theme.scaled(460))
        return button

    async def _offer(self) -> None:
        host = self._services.host
        title = tr("Use a server on this computer")
        model = await in_thread(host.downloads.to_offer) or catalogue.catalogue()[-1]
        self._show_ways(model, entry(title, tr("Looking for Ollama and LM Studio…")))
        servers = [self._server(*found) for found in await host.providers.discover()]
        none = tr("Neither Ollama nor LM Studio is running.")
        self._show_ways(
            model, *servers or [entry(title, none, Button(tr("Look again"), self.refresh))]
        )

    def _server(self, server: ProviderSettings, models: list[str]) -> Item:
        async def use() -> None:
            await self._services.host.providers.save(server)
            await self._services.chats.set_default_model(f"{server.name}/{models[0]}")

        title = server.vendor().title
        if not models:
            again = Button(tr("Look again"), self.refresh)
            return entry(title, tr("It is running, but has no models yet."), again)
        button = Button(tr("Use {}").format(title), self._slot(use))
        return entry(
            tr("{} is running on this machine").format(title), ", ".join(models[:4]), button
        )

    def _show_ways(self, model: catalogue.LocalModel, *servers: Item) -> None:
        services = self._services
        title = tr("Download {}").format(size_label(model.size))
        download = Button(title, self._slot(services.use_built_in, model.id), "primary")
        others = Button(tr("Others"), lambda: services.navigator.open_settings("models"), "quiet")
        about = tr("{} fits this computer. {} It is free, and your files stay here.")
        about = about.format(model.title, model.note)
        built_in = (about, others, download) if services.host.local.has_engine else (NO_ENGINE,)
        key = Button(tr("Add a key"), self._slot(add_provider, self, services))
        vendors = tr("From OpenAI, Anthropic, Gemini and others. You pay them for what you use.")
        advice = tr("Choose where the answers come from. You can change it at any time.")
        self.show_items(
            None,
            Label(tr("Welcome to Tillerman"), "title"),
            Label(advice, "muted", wrap=True),
            8,
            card(entry(tr("Run a built-in model"), *built_in)),
            card(sign_in_offer(self, services)),
            card(entry(tr("Use an API key"), vendors, key)),
            card(*servers),
        )


def _middle(text: str, role: str) -> Item:
    label = Label(text, role, wrap=True)
    label.setAlignment(Qt.AlignmentFlag.AlignHCenter)
    return label
