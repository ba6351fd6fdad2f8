"""An empty chat. Until there is a model, it offers the three ways to get one."""

from PySide6.QtCore import Qt

from tillerman.errors import ConfigError
from tillerman.files import size_label
from tillerman.host.settings import ProviderSettings
from tillerman.local import catalogue
from tillerman.threads import in_thread
from tillerman_desktop.model.desk import Desk
from tillerman_desktop.settings.providers import edit_provider
from tillerman_desktop.ui.layouts import Item, Scrolled, card, entry
from tillerman_desktop.ui.tasks import Latest
from tillerman_desktop.ui.widgets import Action, Button, Label
from tillerman_desktop.ui.words import tr


class Welcome(Scrolled):
    def __init__(self, desk: Desk, show_models: Action) -> None:
        super().__init__((16, 8, 16, 8))
        self._desk, self._show_models, self._looking = desk, show_models, Latest(desk.tasks)

    def refresh(self) -> None:
        try:
            has_model = bool(self._desk.current.chat.choice().label)
        except ConfigError:
            has_model = False
        self._looking.cancel()
        if has_model:
            hint = tr(
                "Attach files, or give the chat a folder to work in. Esc stops a run at any time."
            )
            self.show_items(
                None, _middle(tr("What shall we work on?"), "title"), _middle(hint, "muted")
            )
        else:
            self._looking.start(self._offer())

    async def _offer(self) -> None:
        host = self._desk.host
        model = catalogue.recommended(await in_thread(lambda: host.local.available_memory))
        self._show_ways(
            model,
            [entry(tr("Use a server on this machine"), tr("Looking for Ollama and LM Studio…"))],
        )
        servers: list[Item] = [self._server(*found) for found in await host.providers.discover()]
        again = Button(tr("Look again"), self.refresh)
        self._show_ways(
            model,
            servers
            or [
                entry(
                    tr("Use a server on this machine"),
                    tr("Neither Ollama nor LM Studio is running."),
                    again,
                )
            ],
        )

    def _server(self, server: ProviderSettings, models: list[str]) -> Item:
        async def use() -> None:
            await self._desk.host.providers.save(server)
            await self._desk.use_model(f"{server.name}/{models[0]}")

        title = server.vendor().title
        if not models:
            return entry(
                title,
                tr("It is running, but has no models yet."),
                Button(tr("Look again"), self.refresh),
            )
        button = Button(tr("Use {}").format(title), self._desk.tasks.slot(use))
        return entry(
            tr("{} is running on this machine").format(title), ", ".join(models[:4]), button
        )

    def _show_ways(self, model: catalogue.LocalModel, servers: list[Item]) -> None:
        desk = self._desk
        download = Button(
            tr("Download {}").format(size_label(model.size)),
            desk.tasks.slot(desk.use_local, model.id),
            "primary",
        )
        about = tr("{} fits this machine. {} No account, and nothing leaves it.").format(
            model.title, model.note
        )
        key = Button(tr("Add a key"), desk.tasks.slot(edit_provider, self, desk, None))
        self.show_items(
            None,
            Label(tr("Welcome to Tillerman"), "title"),
            Label(
                tr("Choose where the answers come from. You can change it at any time."),
                "muted",
                wrap=True,
            ),
            8,
            card(
                entry(
                    tr("Run a built-in model"),
                    about,
                    Button(tr("Others"), self._show_models, "quiet"),
                    download,
                )
            ),
            card(*servers),
            card(
                entry(
                    tr("Use an API key"),
                    tr(
                        "OpenAI, Anthropic, Gemini, OpenRouter and others. It is kept in your "
                        "keyring."
                    ),
                    key,
                )
            ),
        )


def _middle(text: str, role: str) -> Item:
    label = Label(text, role, wrap=True)
    label.setAlignment(Qt.AlignmentFlag.AlignHCenter)
    return label
