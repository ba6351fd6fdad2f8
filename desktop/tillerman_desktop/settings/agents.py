"""The spec files in the settings folder, and the examples."""

import re
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QFileSystemWatcher, QUrl
from PySide6.QtGui import QDesktopServices

from tillerman.core.errors import ConfigError
from tillerman.host.chats.runners import spec_loader
from tillerman.system.files import write_atomically
from tillerman.system.threads import import_in_thread, in_thread
from tillerman.tools.titles import title_of
from tillerman_desktop.chat.tool_names import full_title, source_title
from tillerman_desktop.settings.page import Page, heading, hint
from tillerman_desktop.settings.yaml_editor import YamlEditor
from tillerman_desktop.ui.layouts import Item, card, entry, row
from tillerman_desktop.ui.sheets import Form, number_in, text_area
from tillerman_desktop.ui.tasks import Latest
from tillerman_desktop.ui.widgets import Button, Elided, Label, Switch
from tillerman_desktop.ui.words import tr

if TYPE_CHECKING:
    from tillerman.agents.spec.loader import Spec
    from tillerman.host.specs import SpecFile

_START = "agents:\n  - id: helper\n    system_prompt: You are a helpful assistant.\n"


class AgentsPage(Page):
    _watcher: QFileSystemWatcher | None = None

    @staticmethod
    def title() -> str:
        return tr("Agents")

    async def items(self) -> list[Item]:
        # It is slow to load, and most people never need it.
        await import_in_thread("tillerman.host.specs")
        from tillerman.host.specs import EXAMPLE, list_specs

        folder = self.host.paths.agents
        await in_thread(folder.mkdir, parents=True, exist_ok=True)
        files = await in_thread(list_specs, folder, spec_loader(self.host))
        own = [file for file in files if not file.name.startswith(EXAMPLE)]
        self._watch([folder, *(folder / file.name for file in own)])
        new = Button(tr("New agent"), self.slot(self._edit_agent, "", "", None), "primary")
        new_file = Button(tr("New YAML file"), self.slot(self._edit_text, "", _START))
        intro = tr(
            "An agent is an assistant with its own instructions and tools. Start a chat with one "
            "from the top of the window."
        )
        url = QUrl.fromLocalFile(folder)
        browse = Button(
            tr("Open the agents folder"), partial(QDesktopServices.openUrl, url), "quiet"
        )
        items = [hint(intro), *map(self._card, own), row(new, new_file, browse, None)]
        items.append(heading(tr("Examples")))
        for file in files[len(own) :]:
            if_broken = file.name.removeprefix(EXAMPLE), file.error
            name, about = next(iter(file.entries.items()), if_broken)
            copy = Button(tr("Make a copy"), self.slot(self._edit_text, "", file.text, name))
            items.append(card(entry(name, about, copy.named(name))))
        return items

    def _watch(self, paths: list[Path]) -> None:
        if self._watcher is None:
            self._watcher = QFileSystemWatcher(self.panel)
            self._watcher.directoryChanged.connect(self.services.configured)
            self._watcher.fileChanged.connect(self.services.configured)
        for path in paths:
            self._watcher.addPath(str(path))

    def _card(self, file: "SpecFile") -> Item:
        name = file.name
        edit = Button(tr("Edit as YAML"), self.slot(self._edit_text, name, file.text)).named(name)
        edit.setEnabled(bool(file.text) or not file.error)
        delete = Button(tr("Delete {}").format(name), self.slot(self._delete, name), icon="trash")
        items: list[Item] = [entry(name, "", edit, delete)]
        if file.error:
            error = file.error.replace(str(self.host.paths.agents / name), name)
            items.append(Label(error, "error", wrap=True))
        for id, about in list(file.entries.items())[:30]:
            open_form = self.slot(self._edit_agent, name, file.text, id)
            buttons = []
            if id in file.agents:
                buttons.append(Button(tr("Edit"), open_form, "quiet").named(id))
            items.append(entry(id, about, *buttons))
        return card(*items)

    async def _load(self, text: str, name: str = "") -> "Spec":
        """Load the text as if it were the named file in the agents folder, or a new one."""
        path = self.host.paths.agents / (name or "new.yaml")
        return await in_thread(spec_loader(self.host).from_string, text, path)

    async def _delete(self, name: str) -> None:
        consequence = tr("The file is deleted for good. Its chats stay.")
        if await self.confirm(tr("Delete {}").format(name), consequence):
            await in_thread((self.host.paths.agents / name).unlink, missing_ok=True)
            self.refresh()

    async def _edit_text(self, name: str, text: str, stem: str = "agents") -> None:
        sheet = self.sheet(name or tr("New YAML file"), 760)
        checking = Latest(self.tasks)
        editor = YamlEditor(text)
        sheet.form.items.append(editor)

        async def check() -> None:
            from tillerman.agents.spec.nodes import SpecError

            try:
                problems = (await self._load(editor.toPlainText())).warnings
            except SpecError as error:
                problems = [error]
            editor.mark([each.line for each in problems])
            lines = [tr("Line {}: {}").format(each.line, each.cause) for each in problems[:3]]
            sheet.status.show_text("\n".join(lines) or tr("No errors."))

        editor.paused.connect(lambda: checking.start(check()))
        checking.start(check())
        try:
            await sheet.ask(lambda: in_thread(self._write, name, stem, text, editor.toPlainText()))
        finally:
            checking.cancel()
        self.refresh()

    async def _edit_agent(self, name: str, text: str, id: str | None) -> None:
        from tillerman.agents.spec.editing import with_agent
        from tillerman.agents.spec.parsing import parse_spec

        known = None
        system_prompt = ""
        has = []
        if id:
            known = (await in_thread(parse_spec, text)).agents[id]
            system_prompt = known.system_prompt
            has = [node.word() for node in known.tools]
        sheet = self.sheet(id or tr("New agent"), 600)
        form = sheet.form
        usual = tr("The chat's own")
        field = form.line(tr("Name"), id, "researcher")
        description = form.line(tr("Description"), known and known.description)
        prompt = form.add(text_area(tr("System prompt"), system_prompt, 5))
        provider_name = known and known.provider and known.provider.word()
        provider = form.line(tr("Provider"), provider_name, usual)
        model = form.line(tr("Model"), known and known.model, usual)
        steps = form.line(tr("Most model calls"), known and known.max_iterations, "10")
        tools = self._tool_switches(form, has)

        async def save() -> None:
            new_id = field.text().strip()
            if not new_id:
                raise ConfigError(tr("The agent needs a name."))
            values = {
                "id": new_id,
                "description": description.text(),
                "system_prompt": prompt.toPlainText(),
                "provider": provider.text().strip(),
                "model": model.text().strip(),
                "max_iterations": number_in(steps, int),
                "tools": [tool for tool, on in tools.items() if on.isChecked()],
            }
            changed = await in_thread(with_agent, text, id, values)
            await self._load(changed, name)
            await in_thread(self._write, name, new_id, text, changed)

        await sheet.ask(save)
        self.refresh()

    def _tool_switches(self, form: Form, has: list[str]) -> dict[str, Switch]:
        """Add a switch for each tool, by source. The agent's own come first in the result."""
        available = self.host.toolbox.everything()
        switches = {}
        for source, tools in groupby(available, lambda tool: tool.source):
            form.items.append(heading(tr("Tools: {}").format(source_title(source))))
            for tool in tools:
                switches[tool.name] = Switch(full_title(tool), tool.name in has)
                form.items.append(row(Elided(title_of(tool)), None, switches[tool.name]))
        others = [name for name in dict.fromkeys(has) if name not in switches]
        if others:
            form.items.append(heading(tr("Other tools that the file names")))
            switches |= {name: form.switch(name, True) for name in others}
        return {name: switches[name] for name in [*has, *switches]}

    def _write(self, name: str, stem: str, before: str, text: str) -> None:
        """Save over the file `name` if it still holds `before`, or else to a new `stem`.yaml."""
        from tillerman.host.specs import read_spec

        folder = self.host.paths.agents
        path = folder / name if name else _unused_path(folder, stem)
        if path.exists() and read_spec(path) != before:
            problem = tr("{} has been changed elsewhere. Copy your text, and open it again.")
            raise ConfigError(problem.format(name))
        try:
            write_atomically(path.resolve(), text.encode())
        except OSError as error:
            problem = tr("{} cannot be written: {}.")
            raise ConfigError(problem.format(path, error.strerror)) from error


def _unused_path(folder: Path, words: str) -> Path:
    """A path for a new spec file, named after the words and numbered if that name is taken."""
    stem = "-".join(re.findall(r"\w+", words))[:60] or "agent"
    path = folder / f"{stem}.yaml"
    number = 1
    while path.exists():
        number += 1
        path = folder / f"{stem}-{number}.yaml"
    return path
