"""The skills and the saved prompts."""

from pathlib import Path

from PySide6.QtCore import QUrl
from PySide6.QtGui import QDesktopServices

from tillerman.host.chats.instructions import ChatInstructions, load_instructions
from tillerman.system.threads import in_thread
from tillerman.tools.skills import editing
from tillerman.tools.skills.finding import Skipped, built_in_place, find_skills
from tillerman.tools.skills.skill import Origin, Skill
from tillerman_desktop.chat.instructions_bar import contents, held_notice
from tillerman_desktop.chat.recent_folders import short_path
from tillerman_desktop.dialogs.prompt import edit_prompt
from tillerman_desktop.settings.page import Page, heading, hint
from tillerman_desktop.ui.layouts import Item, card, entry, row
from tillerman_desktop.ui.sheets import text_area
from tillerman_desktop.ui.widgets import Button, Switch
from tillerman_desktop.ui.words import dotted, folder_name, one_line, tr

AT_ONCE = 30


class SkillsPage(Page):
    _most = AT_ONCE

    @staticmethod
    def title() -> str:
        return tr("Skills")

    async def items(self) -> list[Item]:
        user = self.services.user
        instructions = await load_instructions(self.host, user, self.chat.plan().workspace)
        skills = instructions.found.skills
        shipped = (await in_thread(find_skills, [built_in_place()])).skills
        every = [*skills.values(), *(each for name, each in shipped.items() if name not in skills)]
        intro = tr(
            "A skill is a set of instructions for one kind of job. Type / and its name, or let the "
            "assistant choose it."
        )
        items: list[Item] = [hint(intro), *self._trust(instructions)]
        for skill in every[: self._most]:
            items.append(card(self._skill(skill, instructions)))

        buttons = [Button(tr("New skill"), self.slot(self._create))]
        if len(every) > self._most:
            buttons.append(Button(tr("Show more"), self._show_more))
        buttons.append(Button(tr("Open the skills folder"), self.slot(self._open_folder), "quiet"))
        items.append(row(*buttons, None))

        if skipped := instructions.found.skipped[: self._most]:
            items.append(heading(tr("Skipped")))
            items.append(card(*map(self._skipped, skipped)))

        items.append(heading(tr("Saved prompts")))
        if prompts := instructions.profile.prompts:
            items.append(card(*(self._prompt(name, text) for name, text in prompts.items())))
        else:
            items.append(hint(tr("Any message can be saved as a prompt. Type / to use one.")))
        new_prompt = Button(tr("New prompt"), self.slot(edit_prompt, self.panel, self.services))
        items.append(row(new_prompt, None))
        return items

    def _trust(self, instructions: ChatInstructions) -> list[Item]:
        folder = instructions.folder
        if not folder.has_any:
            return []
        title = tr("Trust {}").format(folder_name(folder.path))
        user = self.services.user
        about = tr("This chat's folder has {}.").format(contents(folder))

        def trust(on: bool) -> None:
            self.tasks.spawn(self.host.profiles.trust(user, folder.path, on, folder.contents))

        items: list[Item] = [
            card(entry(title, about, Switch(title, bool(folder.is_trusted), trust)))
        ]
        if folder.held:
            items.append(held_notice(self.panel, self.tasks, self.services, folder))
        return items

    def _skill(self, skill: Skill, instructions: ChatInstructions) -> Item:
        name = skill.name.lower()
        user = self.services.user

        def use(on: bool) -> None:
            self.tasks.spawn(self.host.profiles.use_skill(user, name, on))

        origins = {
            "built-in": tr("Built in, for chats with a folder"),
            "folder": tr("This folder's"),
        }
        where = origins.get(skill.origin) or short_path(str(skill.path.parent.parent))
        only_by_name = "" if skill.is_for_model else tr("Only by /")
        notes = dotted(where, only_by_name, skill.warning)
        edit = Button(tr("Edit"), self.slot(self._edit, skill.path, skill.origin), "quiet")
        switch = Switch(skill.name, instructions.profile.uses_skill(name), use)
        lines = [one_line(skill.description, 240)]
        if skill.compatibility:
            lines.append(tr("Needs: {}").format(skill.compatibility))
        about = "\n".join([*lines, notes])
        return entry(f"/{skill.name}", about, edit.named(skill.name), switch)

    def _skipped(self, skipped: Skipped) -> Item:
        name = short_path(str(skipped.path.parent))
        reason = one_line(skipped.reason, 400)
        if skipped.origin == "built-in":
            return entry(name, reason)
        edit = Button(tr("Edit"), self.slot(self._edit, skipped.path, skipped.origin), "quiet")
        return entry(name, reason, edit.named(skipped.path.parent.name))

    def _prompt(self, name: str, text: str) -> Item:
        edit = Button(
            tr("Edit"), self.slot(edit_prompt, self.panel, self.services, text, name), "quiet"
        )
        delete = Button(tr("Delete {}").format(name), self.slot(self._delete, name), icon="trash")
        return entry(f"/{name}", one_line(text), edit.named(name), delete)

    def _show_more(self) -> None:
        self._most += 2 * AT_ONCE
        self.refresh()

    async def _delete(self, name: str) -> None:
        if await self.confirm(tr("Delete the prompt"), f"/{name}"):
            await self.host.profiles.delete_prompt(self.services.user, name)

    async def _open_folder(self) -> None:
        await in_thread(self.host.paths.skills.mkdir, parents=True, exist_ok=True)
        QDesktopServices.openUrl(QUrl.fromLocalFile(self.host.paths.skills))

    async def _create(self) -> None:
        sheet = self.sheet(tr("New skill"), 600)
        name = sheet.form.line(tr("Name"), "", "weekly-summary")
        when = tr("What it does and when to use it. The model chooses it by this.")
        description = sheet.form.line(tr("Description"), hint=when)
        body = sheet.form.add(text_area(tr("Instructions"), "", 9))

        async def save() -> None:
            texts = name.text(), description.text(), body.toPlainText()
            await in_thread(editing.create, self.host.paths.skills, *texts)
            self.host.changed()

        await sheet.ask(save, tr("Create"))

    async def _edit(self, path: Path, origin: Origin) -> None:
        sheet = self.sheet(path.parent.name, 720)
        opened = await in_thread(editing.text_of, path)
        target = path
        if origin == "built-in":
            target = self.host.paths.skills / path.parent.name / path.name
        about = str(path)
        if target != path:
            about = tr("Saving makes a copy of your own, which is used instead.")
        folder = self.chat.plan().workspace
        area = sheet.form.add(text_area("SKILL.md", opened, 18, mono=True), about)

        async def save() -> None:
            text = area.toPlainText()
            await in_thread(editing.save, target, text, opened)
            if origin == "folder" and folder and path.is_relative_to(folder):
                await self.host.profiles.trust_edit(self.services.user, folder, path, text)
            self.host.changed()

        await sheet.ask(save)
