"""MCP servers: adding them, and how they are doing."""

import re
from dataclasses import replace

from tillerman.errors import ConfigError
from tillerman.host.secrets import NO_KEYRING
from tillerman.processes.system import join_command, split_command
from tillerman.stages.budget import tools_tokens
from tillerman.stages.offer import specs
from tillerman.threads import in_thread
from tillerman.tools.mcp_config import McpServer, parse_servers, read_servers
from tillerman_desktop.plain_text import escape_controls
from tillerman_desktop.settings.page import Page, hint
from tillerman_desktop.ui.layouts import Item, card, entry, row
from tillerman_desktop.ui.sheets import choose_paths, show_text, text_area
from tillerman_desktop.ui.widgets import Button, Label, Switch
from tillerman_desktop.ui.words import dotted, one_line, tokens, tr


class McpPage(Page):
    @staticmethod
    def title() -> str:
        return tr("MCP servers")

    async def items(self) -> list[Item]:
        add = Button(tr("Add a server"), self.slot(self._edit, None), "primary")
        return [
            hint(tr("A server's tools ask before they run, until you change that under Tools.")),
            *map(self._card, self.host.servers.configured().values()),
            row(
                add,
                Button(tr("Paste JSON…"), self.slot(self._paste)),
                Button(tr("Import a file…"), self.slot(self._import)),
                None,
            ),
        ]

    def _card(self, server: McpServer) -> Item:
        connection, slot = self.host.servers.connections.get(server.name), self.slot
        tools = connection.tools if connection else []
        ready = dotted(
            tr("Ready"),
            tr("Tools: {}").format(len(tools)),
            tokens(tools_tokens(specs({t.name: t for t in tools}))),
        )
        state = {"ready": ready, "starting": tr("Starting…"), "failed": tr("Failed")}.get(
            connection.status if connection else "", tr("Off")
        )
        buttons = [
            Button(tr("Log"), slot(self._show_log, server), "quiet"),
            Button(tr("Restart"), slot(self.host.servers.sync, server.name), "quiet"),
        ] * bool(connection)
        switches = []
        if server.name in self.host.settings.now.mcp:
            buttons += [
                Button(tr("Edit"), slot(self._edit, server), "quiet"),
                Button(tr("Remove"), slot(self._remove, server), "quiet"),
            ]
            switches.append(
                Switch(
                    server.name,
                    server.enabled,
                    lambda on: slot(self._save, replace(server, enabled=on))(),
                )
            )
        lines = (
            [Label(connection.error, "error", wrap=True)] if connection and connection.error else []
        )
        lines += [
            hint(one_line(", ".join(tool.name.partition("__")[2] for tool in tools), 400))
        ] * bool(tools)
        target = hint(one_line(_target(server.without_secrets()[0]), 300))
        return card(
            entry(server.name, state, *switches),
            target,
            *lines,
            row(*(each.named(server.name) for each in buttons), None, spacing=2),
        )

    async def _save(self, *servers: McpServer) -> None:
        for server in servers:
            if not await self.host.servers.save(server):
                self.toasts.complain(tr(NO_KEYRING))

    async def _remove(self, server: McpServer) -> None:
        if await self.confirm(
            tr("Remove {}").format(server.name), tr("Its saved secrets are deleted too.")
        ):
            await self.host.servers.remove(server)

    async def _show_log(self, server: McpServer) -> None:
        log = "\n".join(self.host.servers.connections[server.name].log)
        await show_text(self.panel, self.tasks, tr("Log of {}").format(server.name), log)

    async def _edit(self, known: McpServer | None) -> None:
        sheet = self.sheet(known.name if known else tr("Add a server"), 600)
        name = sheet.form.line(tr("Name"), known and known.name)
        name.setEnabled(known is None)
        target = sheet.form.line(
            tr("Command or address"),
            known and _target(known),
            "uvx mcp-server-time",
            tr("A command runs on this machine with your rights."),
        )
        pairs = (
            "\n".join(f"{key}={value}" for key, value in (known.env | known.headers).items())
            if known
            else ""
        )
        advice = tr("One NAME=value on each line. Values that look secret move to the keyring.")
        values = sheet.form.add(
            text_area(
                tr("Variables for a command, or headers for an address"), pairs, 3, mono=True
            ),
            advice,
        )
        oauth = sheet.form.switch(
            tr("Sign in through the browser (OAuth)"), bool(known and known.oauth)
        )

        async def save() -> None:
            text, given = target.text().strip(), _pairs(values.toPlainText())
            if not known and name.text().strip() in self.host.servers.configured():
                raise ConfigError(tr("There is a server of that name already."))
            if re.match(r"https?://", text, re.IGNORECASE):
                made = McpServer(
                    name.text().strip(),
                    url=text,
                    headers=given,
                    oauth=oauth.isChecked(),
                    sse=bool(known and known.sse),
                )
            else:
                made = McpServer(
                    name.text().strip(),
                    split_command(text),
                    env=given,
                    cwd=known.cwd if known else "",
                )
            await self._save(made)

        await sheet.ask(save, tr("Save and start"))

    async def _paste(self) -> None:
        sheet, found = self.sheet(tr("Paste JSON"), 600), list[McpServer]()
        area = sheet.form.add(
            text_area(tr("From Claude Desktop, Cursor or VS Code"), "", 12, mono=True)
        )

        async def read() -> None:
            found.extend(await in_thread(parse_servers, area.toPlainText()))

        if await sheet.ask(read, tr("Next")):
            await self._review(found)

    async def _import(self) -> None:
        for path in await choose_paths(self.panel, tr("Import MCP servers")):
            await self._review(await in_thread(read_servers, path))

    async def _review(self, servers: list[McpServer]) -> None:
        sheet = self.sheet(tr("Start these servers?"), 600)
        sheet.form.items.append(
            hint(
                tr(
                    "A command runs on this machine with your rights. Those that you turn off "
                    "are not added."
                )
            )
        )
        switches = []
        for server in servers:
            shown = server.without_secrets()[0]
            detail = [*(f"{key}={value}" for key, value in shown.env.items()), _target(shown)]
            detail += [tr("It replaces your server of this name.")] * (
                server.name in self.host.servers.configured()
            )
            switches.append(
                sheet.form.switch(server.name, True, escape_controls("\n".join(detail)))
            )
        await sheet.ask(
            lambda: self._save(
                *(s for s, on in zip(servers, switches, strict=True) if on.isChecked())
            ),
            tr("Add and start"),
        )


def _target(server: McpServer) -> str:
    return server.url or join_command(server.command)


def _pairs(text: str) -> dict[str, str]:
    found = {}
    for number, line in enumerate(text.splitlines(), 1):
        if pair := re.fullmatch(r"\s*([\w.-]+)\s*[=:]\s*(.*?)\s*", line):
            found[pair[1]] = pair[2]
        elif line.strip():
            raise ConfigError(tr("Line {} is not NAME=value.").format(number))
    return found
