"""One source's card in the Tools sheet: a line that folds, and a line for each tool.

Its switches are one chat's own. `settings/tool_group.py` sets the policies for all chats.
"""

from collections.abc import Callable, Sequence

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QFrame

from tillerman.tools.titles import title_of
from tillerman.tools.tool import Tool
from tillerman_desktop.chat.tool_names import full_title
from tillerman_desktop.chat.tool_sources import ChatTool, ToolSource
from tillerman_desktop.ui import theme
from tillerman_desktop.ui.layouts import clear, column, frame, row
from tillerman_desktop.ui.widgets import Button, Elided, Label, Slot, Switch
from tillerman_desktop.ui.words import as_tip, one_line, tr

LINES_AT_ONCE = 6
"""How many lines a group builds before it lets the window draw and take keys."""
Turn = Callable[[Sequence[str], bool], object]
"""Turns the tools of those names on or off for the chat."""


class ToolGroup(QFrame):
    """A source and its tools. A tool's line is built only once it comes to be shown."""

    def __init__(self, source: ToolSource, is_open: bool, turn: Turn, restart: Slot) -> None:
        super().__init__()
        self._source = source
        self._is_open = is_open
        self._turn = turn
        self._was_open = is_open
        """Whether it was open before a filter opened it."""
        self._words: Sequence[str] = ()
        self._lines: dict[str, _ToolLine] = {}
        self._building = QTimer(self, singleShot=True)
        self._building.timeout.connect(self._show_lines)
        self._fold = Button(source.title, self._toggle, "nav", "right")
        self._fold.limit_width(theme.scaled(240))
        self._fold.setFont(theme.font(bold=True))
        self._count = Label("", "muted")
        name = tr("All tools of {}").format(source.title)
        self._switch = Switch(name, False, self._turn_all)
        self._restart = Button(tr("Try again"), restart).named(source.title)
        self._obstacle = Label("", "muted", wrap=True)
        self._failure = Label("", "error", wrap=True)
        for label in (self._obstacle, self._failure):
            label.setContentsMargins(_indent(), 0, 8, 8)
        self._column = column(spacing=0, margins=(0, 0, 0, 4))
        self._body = frame(self._column)
        head = row(self._fold, self._count, self._restart, self._switch, margins=(0, 0, 8, 0))
        head.setStretch(0, 1)
        below = self._obstacle, self._failure, self._body
        self.setLayout(column(head, *below, margins=4, spacing=0))
        self.setProperty("role", "card")

    def show_source(self, source: ToolSource, words: Sequence[str]) -> bool:
        """Show the source's tools that match all the words. Returns False if nothing matches."""
        if [each.tool for each in source.tools] != [each.tool for each in self._source.tools]:
            clear(self._column)
            self._lines.clear()
        if words and not self._words:  # A filter opens the group for as long as it lasts.
            self._was_open = self._is_open
            self._is_open = True
        elif self._words and not words:
            self._is_open = self._was_open
        self._source = source
        self._words = words
        self._show_head()
        self._show_lines()
        return any(map(self._matches, source.tools)) or _has_all(source.title, words)

    def _matches(self, each: ChatTool) -> bool:
        tool = each.tool
        return _has_all(f"{self._source.title} {title_of(tool)} {tool.name}", self._words)

    def _lines_at_once(self) -> int:
        """How many lines to build in one go: fewer under a filter, which opens every group."""
        if self._words:
            return LINES_AT_ONCE
        return 4 * LINES_AT_ONCE

    def _toggle(self) -> None:
        self._is_open = not self._is_open
        self._show_head()
        self._show_lines()

    def _turn_all(self, on: bool) -> None:
        self._turn([each.tool.name for each in self._source.tools], on)

    def _show_head(self) -> None:
        source = self._source
        if source.tools:
            count = tr("{} of {}").format(source.offered, len(source.tools))
            icon = "down" if self._is_open else "right"
        else:
            count = ""
            icon = "alert" if source.has_failed else "tools"
        self._count.show_text(count)
        self._fold.setEnabled(bool(source.tools))
        self._fold.set_icon(icon)
        state = tr("Its tools are shown") if self._is_open else tr("Its tools are hidden")
        self._fold.setAccessibleDescription(source.obstacle or f"{count}. {state}")
        # Under a filter, the switch would also turn the tools that are out of sight.
        self._switch.setVisible(not (self._words or all(each.obstacle for each in source.tools)))
        self._switch.setChecked(source.offered > 0)
        self._restart.setVisible(source.has_failed)
        if source.has_failed:
            self._obstacle.show_text("")
            self._failure.show_text(source.obstacle)
        else:
            self._obstacle.show_text(source.obstacle)
            self._failure.show_text("")

    def _show_lines(self) -> None:
        position = 0
        is_any_shown = False
        most = len(self._lines) + self._lines_at_once()
        self._column.setEnabled(False)  # Or it would be laid out again for each line.
        for each in self._source.tools:
            is_shown = self._is_open and self._matches(each)
            line = self._lines.get(each.tool.name)
            if is_shown and line is None and len(self._lines) >= most:
                self._building.start(0)
            elif is_shown and line is None:
                line = _ToolLine(each.tool, self._turn)
                self._lines[each.tool.name] = line
                self._column.insertWidget(position, line)
            if line:
                line.show_tool(each)
                line.setVisible(is_shown)
                position += 1
            if is_shown:
                is_any_shown = True
        self._column.setEnabled(True)
        self._column.invalidate()
        self._body.setVisible(is_any_shown)


class _ToolLine(QFrame):
    """A tool with its switch or, in the switch's place, the reason why it is not offered."""

    def __init__(self, tool: Tool, turn: Turn) -> None:
        super().__init__()
        self._switch = Switch(full_title(tool), False, lambda on: turn([tool.name], on))
        self._switch.setAccessibleDescription(one_line(tool.description))
        self._obstacle = Label("", "muted")
        line = row(Elided(title_of(tool)), self._obstacle, self._switch)
        line.setContentsMargins(_indent(), 0, 8, 0)
        line.setStretch(0, 1)
        self.setLayout(line)
        self.setFixedHeight(theme.scaled(30))
        self.setToolTip(as_tip(one_line(tool.description, 400)))

    def show_tool(self, tool: ChatTool) -> None:
        self._switch.setChecked(tool.is_offered)
        self._switch.setVisible(not tool.obstacle)
        self._obstacle.show_text(tool.obstacle)


def _indent() -> int:
    """How far a group's title is from the edge of its card."""
    return theme.scaled(22) + 13


def _has_all(text: str, words: Sequence[str]) -> bool:
    return all(word in text.casefold() for word in words)
