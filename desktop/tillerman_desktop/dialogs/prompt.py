"""The form for a saved prompt."""

import re

from PySide6.QtWidgets import QWidget

from tillerman.core.errors import ConfigError
from tillerman.host.chats.instructions import load_instructions
from tillerman_desktop.services import Services
from tillerman_desktop.ui.sheets import Sheet, text_area
from tillerman_desktop.ui.words import tr


async def edit_prompt(parent: QWidget, services: Services, text: str = "", known: str = "") -> None:
    """Save a text as a new prompt, or change the one named `known`."""
    sheet = Sheet(parent, services.tasks, tr("Saved prompt"), 560)
    user = services.user
    suggested = "-".join(re.findall(r"\w+", text[:200].lower())[:3])[:40]
    hint = tr("Type / and this name in the composer to use it.")
    name = sheet.form.line(tr("Name"), known or suggested, hint=hint)
    name.selectAll()
    area = sheet.form.add(text_area(tr("Text"), text, 8))

    async def save() -> None:
        skills = (await load_instructions(services.host, user, None)).skills
        if "-".join(name.text().strip().lstrip("/").lower().split()) in skills:
            raise ConfigError(tr("A skill has that name. Choose another."))
        saved = await services.host.profiles.save_prompt(
            user, name.text(), area.toPlainText(), known
        )
        services.toasts.say(tr("Saved. Type /{} to use it.").format(saved))

    await sheet.ask(save)
