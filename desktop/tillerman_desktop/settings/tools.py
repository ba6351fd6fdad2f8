"""Every tool, with its switch, its policy and its options."""

from itertools import groupby
from typing import Any

from tillerman.errors import ConfigError
from tillerman.host.secrets import NO_KEYRING
from tillerman.host.settings import ToolSettings, WebSettings
from tillerman.tools.tool import Tool
from tillerman_desktop.settings.command_form import edit_command
from tillerman_desktop.settings.page import Page, heading, hint
from tillerman_desktop.settings.trial import try_tool
from tillerman_desktop.ui.layouts import Item, card, entry
from tillerman_desktop.ui.sheets import choice_box, number_in
from tillerman_desktop.ui.widgets import Button, Switch
from tillerman_desktop.ui.words import one_line, tr


class ToolsPage(Page):
    @staticmethod
    def title() -> str:
        return tr("Tools")

    async def items(self) -> list[Item]:
        intro = tr(
            "A change applies from the next step. File tools and the shell need a chat "
            "with a folder."
        )
        if search := self.host.settings.now.web.search:
            about_web = tr("Searching through {}.").format(search)
        else:
            about_web = tr("Searching needs SearXNG, or a Brave or Tavily key.")
        web = Button(tr("Set up"), self.slot(self._edit_web)).named(tr("Web"))
        items: list[Item] = [hint(intro), card(entry(tr("Web"), about_web, web))]
        sources = {
            "built-in": tr("Built in"),
            "command": tr("Your commands"),
            "plugin": tr("Plug-ins"),
        }
        for source, tools in groupby(self.host.toolbox.everything(), lambda tool: tool.source):
            lines = [item for tool in tools for item in (6, self._line(tool))]
            title = sources.get(source, source.replace("mcp:", "MCP: "))
            items += [heading(title), card(*lines[1:])]
        add = Button(tr("Add a command as a tool"), self.slot(edit_command, self, None))
        return [*items, 4, add]

    def _settings_of(self, tool: Tool) -> ToolSettings:
        return self.host.settings.now.tools.get(tool.name, ToolSettings())

    def _line(self, tool: Tool) -> Item:
        def change(**changes: Any) -> None:
            self.tasks.spawn(self._change(tool, **changes))

        chosen = self._settings_of(tool)
        policies = {"ask": tr("Ask"), "allow": tr("Allow"), "deny": tr("Deny")}
        current = chosen.policy or tool.policy
        policy = choice_box(tr("Policy of {}").format(tool.name), policies, current)
        policy.currentIndexChanged.connect(lambda: change(policy=policy.currentData()))
        switch = Switch(tool.name, chosen.enabled, lambda on: change(enabled=on))
        trial = Button(tr("Try it"), self.slot(try_tool, self, tool), "quiet").named(tool.name)
        label = tr("Options of {}").format(tool.name)
        options = Button(label, self.slot(self._edit, tool), icon="settings")
        return entry(tool.name, one_line(tool.description, 160), trial, options, policy, switch)

    async def _change(self, tool: Tool, **changes: Any) -> None:
        keys = ["tools", tool.name]
        await self.host.settings.amend(keys, lambda: self._settings_of(tool), **changes)

    async def _edit(self, tool: Tool) -> None:
        sheet, others = self.sheet(tool.name), []
        sheet.form.items.append(hint(tool.description[:3000]))
        seconds = self._settings_of(tool).timeout
        timeout = sheet.form.line(tr("Timeout, in seconds"), seconds, tr("As under Limits"))
        if command := self.host.settings.now.commands.get(tool.name):
            others.append(Button(tr("Edit the command"), self.slot(edit_command, self, command)))
        elif tool.name in ("fetch_url", "web_search"):
            others.append(Button(tr("Web options"), self.slot(self._edit_web)))
        for button in others:
            button.clicked.connect(sheet.reject)
        await sheet.ask(lambda: self._change(tool, timeout=number_in(timeout, float)), "", *others)

    async def _edit_web(self) -> None:
        known, sheet = self.host.settings.now.web, self.sheet(tr("Web"))
        backends = {"": tr("None"), "searxng": "SearXNG", "brave": "Brave", "tavily": "Tavily"}
        backend = sheet.form.add(choice_box(tr("Search through"), backends, known.search or ""))
        address = sheet.form.line(tr("Address"), known.search_url, tr("Needed for SearXNG"))
        about_key = tr("Needed for Brave and Tavily. Empty keeps the saved one.")
        key = sheet.form.secret(tr("API key"), about_key)
        risk = tr("This machine and your network, which a page could trick the model into reading.")
        private = sheet.form.switch(tr("Fetch from private addresses"), known.allow_private, risk)

        async def save() -> None:
            search = backend.currentData() or None
            settings = WebSettings(private.isChecked(), search, address.text().strip())
            if not await self.host.toolbox.save_web(settings, key.text().strip()):
                self.tasks.report(ConfigError(tr(NO_KEYRING)))

        await sheet.ask(save)
