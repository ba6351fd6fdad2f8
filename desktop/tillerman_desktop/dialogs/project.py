"""The forms that make, change and delete a project."""

from dataclasses import replace

from PySide6.QtWidgets import QFileDialog, QWidget

from tillerman.host.chats import projects
from tillerman.store.projects import Project
from tillerman.tools.titles import in_words, title_of
from tillerman_desktop.dialogs.model_options import model_choices
from tillerman_desktop.dialogs.modes import mode_choices
from tillerman_desktop.services import Services
from tillerman_desktop.ui.layouts import column, entry, frame
from tillerman_desktop.ui.sheets import Sheet, choice_box, choose_paths, text_area
from tillerman_desktop.ui.widgets import Button, Label, Switch, line_edit
from tillerman_desktop.ui.words import one_line, tr


async def edit_project(parent: QWidget, services: Services, known: Project | None = None) -> None:
    """Show the form for a known project, or for a new one, which then opens in an empty chat."""
    project = known or Project("")
    heading = tr("Project") if known else tr("New project")
    sheet = Sheet(parent, services.tasks, heading, 560)
    form = sheet.form

    async def browse() -> None:
        for path in await choose_paths(
            sheet, tr("The project's folder"), QFileDialog.FileMode.Directory
        ):
            folder.setText(str(path))
            name.setText(name.text() or path.name)

    name = form.line(tr("Name"), project.name)
    about = tr("Its documents are indexed on this machine, so that chats can answer from them.")
    choose = sheet.button(tr("Choose…"), browse).named(tr("Folder"))
    folder = form.add(line_edit(tr("Folder"), project.folder, tr("Optional")), about, choose)
    instructions = form.add(text_area(tr("Instructions"), project.instructions, 4))
    instructions.setPlaceholderText(tr("What the assistant should know and do in all its chats"))
    models = model_choices(services.host, "", project.model)
    model = form.add(choice_box(tr("Model of new chats"), models, project.model))
    mode = form.add(choice_box(tr("Mode of new chats"), mode_choices(), project.mode))
    tools_off = set(project.tools_off)
    form.items.append(
        sheet.button(tr("Tools of new chats…"), lambda: _tools(sheet, services, tools_off))
    )

    async def save() -> None:
        texts = Project(name.text(), folder.text(), instructions.toPlainText(), id=project.id)
        defaults = {"model": model.currentData(), "mode": mode.currentData()}
        changed = replace(texts, **defaults, tools_off=sorted(tools_off))
        await projects.save(services.chats, services.user, changed)

    if known:
        if await sheet.ask(save):
            await services.navigator.refresh()
    elif await sheet.ask(save, tr("Create")):
        await services.navigator.start(project.id)


async def _tools(parent: QWidget, services: Services, off: set[str]) -> None:
    """Show a switch for each of the app's own tools and for each server. Saving updates `off`."""
    groups: dict[str, list[str]] = {}
    for tool in services.host.toolbox.enabled():
        server = tool.source.startswith("mcp:") and in_words(tool.source.removeprefix("mcp:"))
        title = tr("The {} server").format(server) if server else title_of(tool)
        groups.setdefault(title, []).append(tool.name)
    sheet = Sheet(parent, services.tasks, tr("Tools of new chats"), 420)
    switches = {title: Switch(title, not off.issuperset(groups[title])) for title in groups}
    lines = (entry(title, "", switch) for title, switch in switches.items())
    sheet.form.items.append(frame(column(*lines)))

    async def save() -> None:
        for title, names in groups.items():
            if switches[title].isChecked():
                off.difference_update(names)
            else:
                off.update(names)

    await sheet.ask(save, tr("Done"))


async def delete_project(parent: QWidget, services: Services, project: Project) -> None:
    chats = await services.host.store.project_chats(services.app, services.user)
    count = len(chats.get(project.id, ()))
    title = tr("Delete {}?").format(one_line(project.name, 40))
    sheet = Sheet(parent, services.tasks, title, 480)
    text = tr("Its instructions and defaults are deleted. Its folder is not touched.")
    sheet.form.items.append(Label(text, wrap=True))

    async def delete(with_chats: bool) -> None:
        await projects.delete(services.chats, services.user, project, with_chats)
        sheet.accept()

    others: list[Button] = []
    verb = tr("Delete")
    if count:
        verb = tr("Keep the chats")
        text = tr("What becomes of its chats ({})? Deleting them cannot be undone.").format(count)
        sheet.form.items.append(Label(text, wrap=True))
        others.append(sheet.button(tr("Delete the chats too"), lambda: delete(True)))
    await sheet.ask(lambda: delete(False), verb, *others)
    await services.navigator.refresh()
