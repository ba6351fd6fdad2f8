"""The form that makes one of the user's programs a tool."""

import re

from PySide6.QtWidgets import QComboBox, QLineEdit

from tillerman.core.errors import ConfigError
from tillerman.host.settings import CommandSettings
from tillerman.system.platforms import join_command, split_command
from tillerman.tools.commands.shell import Parameter
from tillerman_desktop.settings.page import Page
from tillerman_desktop.ui.layouts import clear, column, frame, row
from tillerman_desktop.ui.sheets import choice_box
from tillerman_desktop.ui.widgets import Label, line_edit
from tillerman_desktop.ui.words import tr


async def edit_command(page: Page, known: CommandSettings | None) -> bool:
    """Show the form, and return whether it changed anything."""
    sheet = page.sheet(tr("A command as a tool"), 600)
    settings = page.host.settings
    name = sheet.form.line(tr("Name"), known and known.name, "count_lines")
    name.setEnabled(known is None)
    purpose = tr("What the model is told about it")
    description = sheet.form.line(tr("Description"), known and known.description, purpose)
    advice = tr(
        "Each {name} is a parameter. Its value is passed as an argument, never through a shell."
    )
    written = known and join_command(known.command)
    command = sheet.form.line(tr("Command"), written, "wc -l -- {file}", advice)
    lines = column()
    area = frame(lines)
    sheet.form.items.append(area)
    area.setMinimumHeight(120)
    parameters = {}
    if known:
        parameters = {each.name: each for each in known.parameters}
    fields: dict[str, tuple[QComboBox, QLineEdit]] = {}
    types = {
        "string": tr("Text"),
        "integer": tr("Whole number"),
        "number": tr("Number"),
        "boolean": tr("True or false"),
    }

    def typed() -> list[Parameter]:
        return [
            Parameter(key, box.currentData(), edit.text()) for key, (box, edit) in fields.items()
        ]

    def rebuild_fields() -> None:
        parameters.update({each.name: each for each in typed()})
        fields.clear()
        clear(lines)
        for slot in dict.fromkeys(re.findall(r"\{(\w+)\}", command.text())):
            each = parameters.get(slot, Parameter(slot))
            kind = choice_box(tr("Type of {}").format(slot), types, each.type)
            label = tr("Description of {}").format(slot)
            fields[slot] = kind, line_edit(label, each.description, tr("What it is"))
            lines.addLayout(row(Label(slot, "strong"), *fields[slot]))
        lines.addStretch()

    async def save() -> None:
        words = split_command(command.text())
        made = CommandSettings(name.text().strip(), words, description.text(), tuple(typed()))
        if not known and page.host.toolbox.knows(made.name):
            raise ConfigError(tr("There is a tool of that name already."))
        await settings.change(["commands", made.name], made)

    async def remove() -> None:
        await settings.change(["commands", name.text()], None)
        sheet.accept()

    command.textChanged.connect(rebuild_fields)
    rebuild_fields()
    if known:
        return await sheet.ask(save, "", sheet.button(tr("Remove"), remove))
    return await sheet.ask(save)
