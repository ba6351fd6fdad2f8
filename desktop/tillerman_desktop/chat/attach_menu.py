"""The composer's Attach button: files, and the resources and prompts of MCP servers."""

import asyncio
from collections.abc import Callable, Sequence

from tillerman.core.errors import ConfigError, TillermanError
from tillerman.core.messages import Text
from tillerman.host.chats.drafts import Draft
from tillerman.host.chats.session import ChatSession
from tillerman.tools.mcp.connection import McpConnection
from tillerman.tools.mcp.offers import Offer, OfferKind, fetch_offer, list_offers
from tillerman.tools.titles import in_words
from tillerman_desktop.chat.composer import Composer
from tillerman_desktop.chat.composer_controller import ComposerController
from tillerman_desktop.ui.picker import Option, Picker
from tillerman_desktop.ui.sheets import Sheet
from tillerman_desktop.ui.tasks import Tasks
from tillerman_desktop.ui.widgets import Label, Slot, show_menu
from tillerman_desktop.ui.words import dotted, one_line, tr

ANSWER_SECONDS = 60


class AttachMenu:
    def __init__(
        self, composer: Composer, controller: ComposerController, chat: ChatSession, tasks: Tasks
    ) -> None:
        self._composer = composer
        self._controller = controller
        self._chat = chat
        self._tasks = tasks
        composer.attach.clicked.connect(lambda: self._open())

    def entries(self) -> list[tuple[str, Slot]]:
        """The menu entries for picking a resource or a prompt, if some server has any."""
        titles: dict[OfferKind, str] = {
            "resources": tr("Attach a server's resource…"),
            "prompts": tr("Use a server's prompt…"),
        }
        slot = self._tasks.slot
        return [
            (title, slot(self._choose, kind))
            for kind, title in titles.items()
            if self._servers(kind)
        ]

    def _open(self) -> None:
        files = self._tasks.slot(self._controller.choose_files)
        entries = self.entries()
        if entries:
            show_menu(self._composer.attach, [(tr("Attach files…"), files), *entries])
        else:
            files()

    def _servers(self, kind: OfferKind) -> list[McpConnection]:
        connections = self._chat.host.servers.connections.values()
        return [each for each in connections if kind in each.offers]

    async def list_offers(
        self, kind: OfferKind, show: Callable[[Sequence[Option]], object], is_quiet: bool = False
    ) -> None:
        """Call `show` with all offers so far, as each server answers."""
        options: list[Option] = []

        async def ask(server: McpConnection) -> None:
            name = in_words(server.server.name)
            try:
                async with asyncio.timeout(ANSWER_SECONDS):
                    offers = await list_offers(server, kind)
            except (TillermanError, TimeoutError) as error:
                why = str(error) or tr("It does not answer.")
                offers = []
                if not is_quiet:
                    self._controller.complain(tr("{} cannot be listed. {}").format(name, why))
            for offer in offers:
                use = self._tasks.slot(self._use, server, offer)
                about = one_line(offer.description)
                options.append(Option(one_line(offer.title), use, dotted(name, about)))
            show(options)

        await asyncio.gather(*map(ask, self._servers(kind)))

    async def _choose(self, kind: OfferKind) -> None:
        prompt = tr("Choose a resource") if kind == "resources" else tr("Choose a prompt")
        picker = Picker(self._composer.window(), prompt, [])
        picker.is_incomplete = True
        await self.list_offers(kind, picker.offer)

    async def _use(self, server: McpConnection, offer: Offer) -> None:
        if not offer.arguments:
            await self._insert(server, offer, {})
            return
        sheet = Sheet(self._composer, self._tasks, one_line(offer.title))
        about = dotted(in_words(server.server.name), one_line(offer.description, 600))
        sheet.form.items.append(Label(about, "muted", wrap=True))
        fields = {}
        for each in offer.arguments:
            optional = "" if each.is_required else tr("Optional")
            hint = one_line(each.description, 400)
            fields[each] = sheet.form.line(one_line(each.name), "", optional, hint)

        async def insert() -> None:
            given = {}
            for argument, field in fields.items():
                text = field.text().strip()
                if text:
                    given[argument.name] = text
            for argument in fields:
                if argument.is_required and argument.name not in given:
                    raise ConfigError(tr("{} is needed.").format(argument.name))
            await self._insert(server, offer, given)

        verb = tr("Attach") if offer.kind == "resources" else tr("Use")
        await sheet.ask(insert, verb)
        self._composer.field.setFocus()

    async def _insert(self, server: McpConnection, offer: Offer, arguments: dict[str, str]) -> None:
        """Fetch the offer into the draft, where the user can read and change it before sending."""
        try:
            async with asyncio.timeout(ANSWER_SECONDS):
                parts = await fetch_offer(server, offer, arguments)
        except TimeoutError:
            raise ConfigError(tr("The server did not send {}.").format(offer.title)) from None
        drafts = self._chat.drafts
        text = "\n\n".join(p.text for p in parts if isinstance(p, Text))
        drafts.set(drafts.current.before(Draft(text)))
        for part in parts:
            if not isinstance(part, Text):
                self._controller.attach(part)
        self._composer.field.setFocus()
