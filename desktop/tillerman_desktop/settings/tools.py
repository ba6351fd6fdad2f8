"""The settings page for tools, and what its controls do."""

from collections.abc import Mapping
from typing import Any

from shiboken6 import isValid

from tillerman.tools.titles import title_of
from tillerman.tools.tool import Tool
from tillerman_desktop.dialogs.keyless_search import keyless_offer
from tillerman_desktop.settings.command_form import edit_command
from tillerman_desktop.settings.page import Page, heading, hint
from tillerman_desktop.settings.tool_controls import policy_of
from tillerman_desktop.settings.tool_list import ToolList
from tillerman_desktop.settings.trial import try_tool
from tillerman_desktop.settings.web_form import BACKENDS, edit_web
from tillerman_desktop.ui.layouts import Item, card, entry, row
from tillerman_desktop.ui.widgets import Button
from tillerman_desktop.ui.words import one_line, tr


class ToolsPage(Page):
    follows_changes = False

    @staticmethod
    def title() -> str:
        return tr("Tools")

    async def items(self) -> list[Item]:
        intro = tr(
            "Choose which tools the model has, and which must ask you first. "
            "A change applies from the next step."
        )
        self._list = ToolList(self.services, self)
        self._about_web = hint(self._web_summary())
        web = Button(tr("Set up"), self.slot(self._edit_web)).named(tr("Web"))
        command = Button(tr("Add a command as a tool"), self.slot(self._add_command))
        server = Button(tr("Add an MCP server"), self._open_servers)
        items: list[Item] = [
            hint(intro + self._allowed_at_launch()),
            self._list,
            heading(tr("More tools")),
            card(entry(tr("Web"), self._about_web, web)),
        ]
        if not self.host.settings.now.web.search:
            items.append(keyless_offer(self.services, self.refresh))
        items.append(row(command, server, None))
        return items

    def change(self, tools: list[Tool], fields: Mapping[str, Any]) -> None:
        self._list.writes += 1
        self.tasks.spawn(self._change(self._list, tools, fields))

    def tool_buttons(self, tool: Tool) -> list[Button]:
        buttons = [Button(tr("Try it"), self.slot(self._try, tool.name))]
        if tool.source == "command":
            buttons.append(Button(tr("Edit"), self.slot(self._edit_command, tool.name)))
        elif tool.name in ("fetch_url", "web_search"):
            buttons.append(Button(tr("Web options"), self.slot(self._edit_web)))
        return buttons

    def server_buttons(self, name: str) -> list[Button]:
        buttons = [Button(tr("Server settings"), self._open_servers)]
        if name in self.host.servers.connections:
            buttons.insert(0, Button(tr("Restart"), self.slot(self.host.servers.sync, name)))
        return buttons

    async def _change(self, shown: ToolList, tools: list[Tool], fields: Mapping[str, Any]) -> None:
        try:
            if fields.get("policy") != "allow" or await self._may_allow(tools):
                await self.host.settings.amend_tools([tool.name for tool in tools], **fields)
        finally:
            shown.writes -= 1
            if isValid(shown) and not shown.writes:
                shown.sync()  # It also takes back a change that was declined or not written.

    async def _may_allow(self, tools: list[Tool]) -> bool:
        """Ask before allowing a whole group of tools, since some may be folded out of sight."""
        chosen = self.host.settings.now.tools
        titles = [title_of(tool) for tool in tools if policy_of(tool, chosen) != "allow"]
        if len(tools) == 1 or not titles:
            return True
        consequence = tr("They will run without asking you: {}")
        listed = one_line(", ".join(titles), 400)
        return await self.confirm(tr("Allow these tools"), consequence.format(listed))

    async def _try(self, name: str) -> None:
        """Try the tool as it is now, since a change of settings or a restart makes it anew."""
        for tool in self.host.toolbox.everything():
            if tool.name == name:
                await try_tool(self, tool)
                return

    async def _add_command(self) -> None:
        if await edit_command(self, None) and isValid(self._list):
            self._list.reveal("command")

    async def _edit_command(self, name: str) -> None:
        await edit_command(self, self.host.settings.now.commands[name])

    async def _edit_web(self) -> None:
        await edit_web(self)
        if isValid(self._about_web):
            self._about_web.setText(self._web_summary())

    def _allowed_at_launch(self) -> str:
        toolbox = self.host.toolbox
        titles = [title_of(tool) for tool in toolbox.everything() if toolbox.is_allowed(tool.name)]
        if not titles:
            return ""
        text = tr("These were allowed at launch, and run without asking until you quit: {}")
        return " " + text.format(one_line(", ".join(titles), 300))

    def _web_summary(self) -> str:
        if search := self.host.settings.now.web.search:
            return tr("Searching through {}.").format(BACKENDS[search])
        return tr("Searching is off. Turn it on below, or set up SearXNG, Brave or Tavily.")

    def _open_servers(self) -> None:
        self.services.navigator.open_settings("mcp")
