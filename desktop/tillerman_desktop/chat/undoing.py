"""Undo and Redo in the window: asking where that is needed, and saying what came of it."""

import asyncio
from collections.abc import Sequence

from PySide6.QtWidgets import QWidget

from tillerman.host.chats import edits
from tillerman.host.chats.session import ChatSession
from tillerman.host.chats.undo import needless, paths_of
from tillerman.undo.paths import printable
from tillerman.undo.reversal import Reversal
from tillerman.undo.snapshot import gaps_text
from tillerman_desktop.services import Services
from tillerman_desktop.ui.sheets import Sheet, show_text, text_area
from tillerman_desktop.ui.widgets import Label
from tillerman_desktop.ui.words import files_count, tr

MANY_FILES = 500
MOST_NAMED = 5


async def undo(
    parent: QWidget, services: Services, chat: ChatSession, runs: Sequence[str], redo: bool = False
) -> None:
    """Undo or redo the file changes of these runs."""
    chat.require_idle()
    await chat.access.jobs.stop(chat.access.jobs.running(runs))
    toasts = services.toasts
    turns = (await chat.host.store.turn_changes(chat.scope, runs)).values()
    if not redo:
        unsure = list(dict.fromkeys(path for turn in turns for path in turn.unsure))
        if unsure and not await _confirm(parent, services, unsure):
            return
    if sum(len(turn.files) for turn in turns) > MANY_FILES:
        toasts.say(tr("Redoing…") if redo else tr("Undoing…"), seconds=2)
    reversal = await edits.undo(chat, runs, redo)
    await _report(parent, services, reversal, redo)


async def _report(parent: QWidget, services: Services, reversal: Reversal, redo: bool) -> None:
    toasts = services.toasts
    if count := len(paths_of(reversal.changed)):
        template = tr("Redone: {}.") if redo else tr("Undone: {}.")
        text = template.format(files_count(count))
        toasts.say(f"{text} {gaps_text(reversal.gaps, 2)}".strip())
    elif reversal.withdrawn:
        toasts.say(tr("The run was interrupted before it changed anything."))
    elif not (reversal.left or reversal.already):
        toasts.say(tr("There was nothing to change."))
    reasons = reversal.left | needless(reversal, redo)
    lines = [f"{printable(path)}: {why}." for path, why in sorted(reasons.items())]
    title = tr("Redo has left alone:") if redo else tr("Undo has left alone:")
    is_long = len(lines) > MOST_NAMED
    if reversal.left:
        lines.append(tr("For an earlier version of a file, choose Show, then Earlier versions."))
    if is_long:
        await show_text(parent, services.tasks, title, "\n".join(lines))
    elif lines:
        toasts.complain("\n".join([title, *lines]), is_passing=True)


async def _confirm(parent: QWidget, services: Services, paths: list[str]) -> bool:
    sheet = Sheet(parent, services.tasks, tr("Undo these too?"))
    text = tr(
        "These changed while a command ran in the background, so some of the changes may be "
        "your own. Redo brings them all back."
    )
    area = text_area(tr("Files"), "\n".join(paths[:2000]), min(len(paths) + 1, 12))
    area.setReadOnly(True)
    sheet.form.items += [Label(text, wrap=True), area]
    return await sheet.ask(lambda: asyncio.sleep(0), tr("Undo"))
