"""One tool's line in the settings, which opens to its details."""

from collections.abc import Mapping
from typing import Any, Protocol

from PySide6.QtWidgets import QFrame, QLineEdit, QWidget

from tillerman.core.errors import ConfigError
from tillerman.tools.titles import title_of
from tillerman.tools.tool import Tool
from tillerman_desktop.chat.tool_names import full_title
from tillerman_desktop.settings.page import hint
from tillerman_desktop.settings.tool_controls import Chosen, ToolControls, settings_of
from tillerman_desktop.ui import theme
from tillerman_desktop.ui.fold import Fold
from tillerman_desktop.ui.layouts import clear, column, frame, row
from tillerman_desktop.ui.sheets import number_in
from tillerman_desktop.ui.widgets import Button, Label, line_edit
from tillerman_desktop.ui.words import one_line, tr

MOST_DESCRIBED = 3000


class ToolActions(Protocol):
    """What the rows and groups ask of their page."""

    def change(self, tools: list[Tool], fields: Mapping[str, Any]) -> None: ...

    def tool_buttons(self, tool: Tool) -> list[Button]: ...

    def server_buttons(self, name: str) -> list[Button]: ...


class ToolRow(QFrame):
    def __init__(self, tool: Tool, actions: ToolActions) -> None:
        super().__init__()
        self._tool = tool
        self._actions = actions
        name = full_title(tool)
        self._chosen: Chosen = {}
        self._fold = Fold(tr("Details of {}").format(name), title_of(tool))
        self._fold.toggled.connect(self._show_details)
        self._controls = ToolControls(name)
        self._controls.changed.connect(self._change)
        self._details = column()
        self.setLayout(column(row(self._fold, self._controls), self._details, spacing=0))

    def display(self, tool: Tool, chosen: Chosen) -> None:
        before = self._tool
        self._tool = tool
        self._chosen = chosen
        self._summarise()
        self._controls.display([tool], chosen)
        if (before.description, before.schema) != (tool.description, tool.schema):
            self._show_details(self._fold.isChecked())

    def _summarise(self) -> None:
        # The title of a built-in tool says enough, and an open row shows the whole description.
        if self._fold.isChecked() or self._tool.source == "built-in":
            self._fold.summarise("")
        else:
            self._fold.summarise(one_line(self._tool.description, 160))

    def _change(self, fields: Mapping[str, Any]) -> None:
        self._actions.change([self._tool], fields)

    def _show_details(self, is_open: bool) -> None:
        self._summarise()
        clear(self._details)
        if is_open:
            self._details.addLayout(row(self._make_details(), margins=(theme.scaled(28), 2, 0, 8)))

    def _make_details(self) -> QWidget:
        tool = self._tool
        name = full_title(self._tool)
        facts = [tr("The model knows it as {}.").format(tool.name)]
        parameters = tool.schema.get("properties")
        if isinstance(parameters, Mapping) and parameters:
            facts.append(tr("Its inputs: {}.").format(one_line(", ".join(parameters), 300)))
        if tool.needs_workspace:
            facts.append(tr("It needs a chat with a folder."))
        seconds = settings_of(tool, self._chosen).timeout
        label = tr("Timeout of {}").format(name)
        written = f"{seconds:.10g}" if seconds else ""
        timeout = line_edit(label, written, tr("As in Limits"))
        timeout.setFixedWidth(theme.scaled(104))
        error = Label("", "error", wrap=True)
        error.hide()
        timeout.editingFinished.connect(lambda: self._enter_timeout(timeout, error))
        buttons = (button.named(name) for button in self._actions.tool_buttons(tool))
        foot = row(*buttons, None, Label(tr("Timeout (s)"), "muted"), timeout)
        about = Label(tool.description.strip()[:MOST_DESCRIBED], wrap=True)
        return frame(column(about, hint(" ".join(facts)), foot, error, margins=12), "info")

    def _enter_timeout(self, field: QLineEdit, error: Label) -> None:
        try:
            seconds = number_in(field, float)
            is_valid = seconds is None or 0 < seconds < float("inf")
        except ConfigError:
            is_valid = False
        if is_valid:
            error.show_text("")
            self._change({"timeout": seconds})
        else:
            error.show_text(tr("The timeout must be a number above zero."))
