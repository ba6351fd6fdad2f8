"""MCP servers: adding them, and how they are doing."""

import re
from dataclasses import replace

from tillerman.core.errors import ConfigError
from tillerman.core.messages import ToolSpec
from tillerman.host.secrets import NO_KEYRING
from tillerman.stages.budget import tools_tokens
from tillerman.system.platforms import join_command, split_command
from tillerman.system.threads import in_thread
from tillerman.tools.mcp.config import McpServer, parse_servers, read_servers
from tillerman.tools.titles import in_words, title_of
from tillerman_desktop.plain_text import escape_controls
from tillerman_desktop.settings.known_servers import KnownServer, known_servers
from tillerman_desktop.settings.page import Page, heading, hint
from tillerman_desktop.ui import theme
from tillerman_desktop.ui.layouts import Item, card, column, entry, frame, row
from tillerman_desktop.ui.sheets import choose_paths, show_text, text_area
from tillerman_desktop.ui.widgets import Button, Label, Slot, Switch
from tillerman_desktop.ui.words import dotted, one_line, tokens, tr


class McpPage(Page):
    @staticmethod
    def title() -> str:
        return tr("MCP servers")

    async def items(self) -> list[Item]:
        add = Button(tr("Add a server"), self.slot(self._edit, None), "primary")
        paste = Button(tr("Paste JSON…"), self.slot(self._paste))
        from_file = Button(tr("Import a file…"), self.slot(self._import))
        intro = tr(
            "An MCP server connects the assistant to another program or service. Its tools ask "
            "before they run, until you change that under Tools."
        )
        return [
            hint(intro),
            *map(self._card, self.host.servers.configured().values()),
            row(add, paste, from_file, None),
            *await self._offers(),
        ]

    async def _offers(self) -> list[Item]:
        taken = self.host.servers.configured()
        names = {name.lower() for name in taken}
        targets = set(map(_target, taken.values()))
        offers = [
            each
            for each in known_servers()
            if each.server.name not in names and _target(each.server) not in targets
        ]
        if not offers:
            return []
        missing = await in_thread(lambda: [each.missing() for each in offers])
        warning = tr("Adding one downloads and runs a program, which can do all that you can.")
        cards = map(self._offer_card, offers, missing)
        return [heading(tr("Well-known servers")), hint(warning), *cards]

    def _offer_card(self, offer: KnownServer, missing: str) -> Item:
        title = in_words(offer.server.name)
        command = Label(_target(offer.server), wrap=True)
        command.setFont(theme.font(0.95, mono=True))
        about = offer.purpose
        if missing:
            about += " " + tr("Install {} first.").format(missing)
        detail = frame(column(hint(about.strip()), command, spacing=4))
        add = Button(tr("Add"), self.slot(self._save, offer.server)).named(title)
        return card(entry(title, detail, add))

    def _card(self, server: McpServer) -> Item:
        def button(text: str, action: Slot) -> Button:
            return Button(text, action, "quiet").named(server.name)

        def enable(on: bool) -> None:
            self.tasks.spawn(self._save(replace(server, enabled=on)))

        state = tr("Off")
        buttons = []
        switches = []
        lines = [hint(one_line(_target(server.without_secrets()[0]), 300))]
        connection = self.host.servers.connections.get(server.name)
        if connection:
            tools = connection.tools
            specs = [ToolSpec(tool.name, tool.description, tool.schema) for tool in tools]
            size = tokens(tools_tokens(specs))
            kinds = {"resources": tr("resources"), "prompts": tr("prompts")}
            more = (title for kind, title in kinds.items() if kind in connection.offers)
            ready = dotted(tr("Ready"), tr("Tools: {}").format(len(tools)), size, *more)
            states = {
                "ready": ready,
                "starting": tr("Starting…"),
                "failed": tr("Failed"),
                "reconnecting": tr("Connecting again…"),
            }
            state = states.get(connection.status, state)
            text = connection.instructions
            if text:
                title = tr("What {} tells the model").format(in_words(server.name))
                show = self.slot(show_text, self.panel, self.tasks, title, text)
                buttons.append(button(tr("Instructions"), show))
            buttons.append(button(tr("Log"), self.slot(self._show_log, server)))
            buttons.append(button(tr("Restart"), self.slot(self.host.servers.sync, server.name)))
            if connection.error:
                lines.append(Label(connection.error, "error", wrap=True))
            if tools:
                names = ", ".join(map(title_of, tools))
                lines.append(hint(one_line(names, 400)))
        if server.name in self.host.settings.now.mcp:
            buttons.append(button(tr("Edit"), self.slot(self._edit, server)))
            buttons.append(button(tr("Remove"), self.slot(self._remove, server)))
            switches.append(Switch(server.name, server.enabled, enable))
        return card(
            entry(in_words(server.name), state, *switches), *lines, row(*buttons, None, spacing=2)
        )

    async def _save(self, *servers: McpServer) -> None:
        for server in servers:
            if not await self.host.servers.save(server):
                self.toasts.complain(tr(NO_KEYRING))

    async def _remove(self, server: McpServer) -> None:
        consequence = tr("Its saved secrets are deleted too.")
        if await self.confirm(tr("Remove {}").format(server.name), consequence):
            await self.host.servers.remove(server)

    async def _show_log(self, server: McpServer) -> None:
        log = "\n".join(self.host.servers.connections[server.name].log)
        await show_text(self.panel, self.tasks, tr("Log of {}").format(server.name), log)

    async def _edit(self, known: McpServer | None) -> None:
        title = known.name if known else tr("Add a server")
        sheet = self.sheet(title, 600)
        form = sheet.form
        name_field = form.line(tr("Name"), known and known.name)
        name_field.setEnabled(known is None)
        warning = tr("A command runs on this machine with your rights.")
        written = known and _target(known)
        target = form.line(tr("Command or address"), written, "uvx mcp-server-time", warning)
        variables = {}
        if known:
            variables = known.env | known.headers
        pairs = "\n".join(f"{key}={value}" for key, value in variables.items())
        label = tr("Variables for a command, or headers for an address")
        advice = tr("One NAME=value on each line. Values that look secret move to the keyring.")
        values = form.add(text_area(label, pairs, 3, mono=True), advice)
        oauth = form.switch(tr("Sign in through the browser (OAuth)"), bool(known and known.oauth))

        async def save() -> None:
            name = name_field.text().strip()
            text = target.text().strip()
            given = _parse_pairs(values.toPlainText())
            if not known and name in self.host.servers.configured():
                raise ConfigError(tr("There is a server of that name already."))
            if re.match(r"https?://", text, re.IGNORECASE):
                sse = bool(known and known.sse)
                made = McpServer(name, url=text, headers=given, oauth=oauth.isChecked(), sse=sse)
            else:
                folder = known.cwd if known else ""
                made = McpServer(name, split_command(text), env=given, cwd=folder)
            await self._save(made)

        await sheet.ask(save, tr("Save and start"))

    async def _paste(self) -> None:
        sheet = self.sheet(tr("Paste JSON"), 600)
        found = list[McpServer]()
        label = tr("From Claude Desktop, Cursor or VS Code")
        area = sheet.form.add(text_area(label, "", 12, mono=True))

        async def read() -> None:
            found.extend(await in_thread(parse_servers, area.toPlainText()))

        if await sheet.ask(read, tr("Next")):
            await self._review(found)

    async def _import(self) -> None:
        for path in await choose_paths(self.panel, tr("Import MCP servers")):
            await self._review(await in_thread(read_servers, path))

    async def _review(self, servers: list[McpServer]) -> None:
        sheet = self.sheet(tr("Start these servers?"), 600)
        warning = tr(
            "A command runs on this machine with your rights. Those that you turn off "
            "are not added."
        )
        sheet.form.items.append(hint(warning))
        switches = []
        for server in servers:
            shown = server.without_secrets()[0]
            detail = [*(f"{key}={value}" for key, value in shown.env.items()), _target(shown)]
            if server.name in self.host.servers.configured():
                detail.append(tr("It replaces your server of this name."))
            text = escape_controls("\n".join(detail))
            switches.append(sheet.form.switch(server.name, True, text))

        async def save() -> None:
            pairs = zip(servers, switches, strict=True)
            await self._save(*(server for server, switch in pairs if switch.isChecked()))

        await sheet.ask(save, tr("Add and start"))


def _target(server: McpServer) -> str:
    return server.url or join_command(server.command)


def _parse_pairs(text: str) -> dict[str, str]:
    found = {}
    for number, line in enumerate(text.splitlines(), 1):
        pair = re.fullmatch(r"\s*([\w.-]+)\s*[=:]\s*(.*?)\s*", line)
        if pair:
            found[pair[1]] = pair[2]
        elif line.strip():
            raise ConfigError(tr("Line {} is not NAME=value.").format(number))
    return found
