"""The folded card of one source's tools."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QFrame

from tillerman.tools.mcp.connection import Status
from tillerman.tools.titles import title_of
from tillerman.tools.tool import Tool
from tillerman_desktop.chat.tool_names import source_title, tool_count
from tillerman_desktop.settings.tool_controls import Chosen, ToolControls, settings_of
from tillerman_desktop.settings.tool_row import ToolActions, ToolRow
from tillerman_desktop.ui import theme
from tillerman_desktop.ui.fold import Fold
from tillerman_desktop.ui.layouts import clear, column, frame, row
from tillerman_desktop.ui.widgets import Label
from tillerman_desktop.ui.words import dotted, server_problem, tr

ROWS_AT_ONCE = 6
"""How many rows are built between two events, so that a long list never holds up typing."""


@dataclass(slots=True)
class ToolSection:
    """The tools of one source and, if that is an MCP server, its status."""

    tools: list[Tool] = field(default_factory=list)
    status: Status = "ready"
    error: str = ""


class ToolGroup(QFrame):
    """A source's heading and rows. Its switch and policy act on the tools that pass the filter."""

    needs_rows = Signal()

    def __init__(self, key: str, actions: ToolActions) -> None:
        super().__init__()
        self.setProperty("role", "card")
        self._key = key
        self._title = source_title(key)
        self._actions = actions
        self._source = ToolSection()
        self._matching = list[Tool]()
        self._chosen: Chosen = {}
        self._explained: object = None
        self._words: list[str] = []
        self._were_off: set[str] = set()
        self._was_open = False
        self._is_open_for_failure = False
        self._rows: dict[str, ToolRow] = {}
        self.fold = Fold(tr("Tools: {}").format(self._title), self._title, "strong")
        self.fold.toggled.connect(self._show_rows)
        self._controls = ToolControls(tr("All tools: {}").format(self._title), key == "built-in")
        self._controls.changed.connect(self._change)
        self._reason_lines = column(margins=(theme.scaled(28), 0, 0, 4))
        self._lines = column(margins=(12, 4, 0, 0), spacing=2)
        self._reason = frame(self._reason_lines)
        self._body = frame(self._lines)
        head = row(self.fold, self._controls)
        self.setLayout(column(head, self._reason, self._body, margins=(8, 8, 12, 8), spacing=0))

    def display(self, source: ToolSection, chosen: Chosen, words: list[str]) -> bool:
        """Show the tools that have all the words. Returns whether there is anything to show."""
        before = self._source
        self._source = source
        self._chosen = chosen
        if [tool.name for tool in before.tools] != [tool.name for tool in source.tools]:
            self._rows.clear()
            clear(self._lines)
        self._matching = [tool for tool in source.tools if self._has(words, tool)]
        state = (source.status, source.error, bool(source.tools))
        if state != self._explained:
            self._explained = state
            self._explain()
        self._follow_filter(words)
        self.fold.summarise(self._summary())
        self._controls.setVisible(bool(self._matching))
        self._controls.display(self._matching, chosen)
        self._show_rows()
        return bool(self._matching) or self._has(words)

    def build_rows(self) -> bool:
        """Build the next few rows that should show. Returns False if none was missing."""
        missing = self._missing()
        names = [tool.name for tool in self._source.tools]
        for tool in missing[:ROWS_AT_ONCE]:
            position = sum(name in self._rows for name in names[: names.index(tool.name)])
            line = ToolRow(tool, self._actions)
            self._rows[tool.name] = line
            line.display(tool, self._chosen)
            self._lines.insertWidget(position, line)
        return bool(missing)

    def _has(self, words: list[str], tool: Tool | None = None) -> bool:
        if not words:
            return True
        text = self._title
        if tool:
            text += f" {title_of(tool)} {tool.name} {tool.description}"
        text = text.casefold()
        return all(word in text for word in words)

    def _follow_filter(self, words: list[str]) -> None:
        """Open for a filter, and fold as before when it is cleared."""
        if words != self._words:
            if not self._words:
                self._was_open = self.fold.isChecked()
            self._words = words
            self.fold.setChecked(bool(words) or self._was_open)

    def _summary(self) -> str:
        states = {
            "starting": tr("Starting…"),
            "failed": tr("Failed"),
            "stopped": tr("Turned off"),
            "reconnecting": tr("Connecting again…"),
        }
        if self._source.status in states:
            return states[self._source.status]
        total = len(self._source.tools)
        shown = len(self._matching)
        count = tool_count(total)
        if shown < total:
            count = tr("{} of {} tools").format(shown, total)
        off = sum(not settings_of(tool, self._chosen).enabled for tool in self._matching)
        if not off:
            return count
        if off == shown:
            return dotted(count, tr("all off"))
        return dotted(count, tr("{} off").format(off))

    def _explain(self) -> None:
        """Say why a server has no tools. A failure opens its group, so that it is seen."""
        source = self._source
        name = self._key.removeprefix("mcp:")
        if self._reason.isAncestorOf(self.window().focusWidget() or self):
            self.fold.setFocus()
        clear(self._reason_lines)
        if source.status == "failed" or self._is_open_for_failure:
            self._is_open_for_failure = source.status == "failed"
            self.fold.setChecked(self._is_open_for_failure)
        if source.tools:
            return
        texts = {
            "failed": server_problem(source.error, 300),
            "starting": tr("Its tools show here when it is ready."),
            "reconnecting": tr("Its tools show here when it is ready."),
            "stopped": tr("Turn the server on to use its tools."),
            "ready": tr("The server offers no tools."),
        }
        role = "error" if source.status == "failed" else "muted"
        buttons = self._actions.server_buttons(name)
        self._reason_lines.addWidget(Label(texts[source.status], role, wrap=True))
        self._reason_lines.addLayout(row(*(each.named(self._title) for each in buttons), None))

    def _change(self, fields: Mapping[str, Any]) -> None:
        tools = self._matching
        if fields.get("enabled"):  # Off and on again leaves off what was off before.
            tools = [tool for tool in tools if tool.name not in self._were_off] or tools
        elif "enabled" in fields:
            self._were_off = {t.name for t in tools if not settings_of(t, self._chosen).enabled}
        self._actions.change(tools, fields)

    def _missing(self) -> list[Tool]:
        if not self.fold.isChecked():
            return []
        return [tool for tool in self._matching if tool.name not in self._rows]

    def _show_rows(self) -> None:
        is_open = self.fold.isChecked() and bool(self._matching)
        if is_open:
            matching = {tool.name: tool for tool in self._matching}
            for name, line in self._rows.items():
                if name in matching:
                    line.display(matching[name], self._chosen)
                line.setVisible(name in matching)
        self._body.setVisible(is_open)
        self._reason.setVisible(self.fold.isChecked() and not self._source.tools)
        if self._missing():
            self.needs_rows.emit()
