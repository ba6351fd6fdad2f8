"""The user's standing instructions, and what the assistant remembers of them."""

import json
from typing import Any

from tillerman.core.errors import ConfigError
from tillerman_desktop.settings.page import Page, heading, hint
from tillerman_desktop.ui.layouts import Item, card, entry, row
from tillerman_desktop.ui.sheets import text_area
from tillerman_desktop.ui.widgets import Button, Switch
from tillerman_desktop.ui.words import one_line, tr


class MemoryPage(Page):
    @staticmethod
    def title() -> str:
        return tr("Memory")

    async def items(self) -> list[Item]:
        user = self.services.user
        profiles = self.host.profiles
        profile = await profiles.load(user)
        none = tr("How you want to be answered, in every chat. For example: be brief, use euros.")
        edit = Button(tr("Edit"), self.slot(self._edit_instructions, profile.instructions))
        own = tr("Your instructions")
        title = tr("Use memory")
        about = tr(
            "The assistant is told what is below, and asks before it adds or removes a fact."
        )
        switch = Switch(
            title, profile.uses_memory, lambda on: self.tasks.spawn(profiles.use_memory(user, on))
        )
        buttons = [Button(tr("Add a fact"), self.slot(self._edit, "", ""))]
        remembered: Item
        if memories := profile.memories:
            buttons.append(Button(tr("Forget all…"), self.slot(self._forget_all, list(memories))))
            remembered = card(*(self._line(key, value) for key, value in memories.items()))
        else:
            remembered = hint(tr("Nothing yet."))
        return [
            card(entry(own, one_line(profile.instructions, 400) or none, edit.named(own))),
            card(entry(title, about, switch)),
            heading(tr("What the assistant remembers")),
            remembered,
            row(*buttons, None),
            hint(tr("A temporary chat follows your instructions, but reads and writes no memory.")),
        ]

    def _line(self, key: str, value: Any) -> Item:
        forget = self.slot(self.host.profiles.forget, self.services.user, key)
        edit = Button(tr("Edit"), self.slot(self._edit, key, value), "quiet").named(key)
        remove = Button(tr("Forget {}").format(key), forget, icon="trash")
        return entry(one_line(key), one_line(_as_text(value), 400), edit, remove)

    async def _edit_instructions(self, text: str) -> None:
        sheet = self.sheet(tr("Your instructions"))
        save = self.host.profiles.set_instructions
        area = sheet.form.add(text_area(tr("For the assistant, in every chat"), text, 8))
        await sheet.ask(lambda: save(self.services.user, area.toPlainText()))

    async def _edit(self, key: str, value: Any) -> None:
        sheet = self.sheet(tr("A fact"))
        user = self.services.user
        profiles = self.host.profiles
        name = sheet.form.line(tr("Name"), key, tr("Such as home town"))
        area = sheet.form.add(text_area(tr("Fact"), _as_text(value)))

        async def save() -> None:
            text = area.toPlainText().strip()
            new_key = name.text().strip()
            if not text:
                raise ConfigError(tr("The fact is empty."))
            if new_key != key and new_key in (await profiles.load(user)).memories:
                raise ConfigError(tr("There is a fact of that name already."))
            # A fact that was not edited keeps its type, such as a number or a list.
            new_value = value if text == _as_text(value) else text
            await profiles.remember(user, new_key, new_value, key)

        await sheet.ask(save)

    async def _forget_all(self, keys: list[str]) -> None:
        if await self.confirm(tr("Forget everything"), tr("Your chats stay as they are.")):
            await self.host.profiles.forget(self.services.user, *keys)


def _as_text(value: Any) -> str:
    if isinstance(value, str):
        return value
    return json.dumps(value, ensure_ascii=False)
