"""Undo and Redo in the window: asking where that is needed, and saying what came of it."""

from collections.abc import Sequence

from PySide6.QtWidgets import QWidget

from tillerman.core.listing import first_few
from tillerman.core.messages import Message
from tillerman.core.state import UNCONFINED_RUN
from tillerman.host.chats import edits, review
from tillerman.host.chats.session import ChatSession
from tillerman.host.chats.undo import OUTSIDE, count_changed, needless
from tillerman.system.threads import in_thread
from tillerman.tools.titles import BUILT_IN
from tillerman.undo.changed_files import ChangedFile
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
    """Undo or redo all the file changes of these runs."""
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
    files = await review.files(chat, runs)
    wanted = await _ask_about_copies(parent, services, chat, runs, files, redo)
    if len(wanted) == len(files):
        reversal = await edits.undo(chat, runs, redo)
    elif wanted:
        reversal = await review.undo(chat, runs, wanted, redo)
    else:
        return
    await _report(parent, services, reversal, redo, _has_reached_out(chat, runs))


async def undo_files(
    parent: QWidget,
    services: Services,
    chat: ChatSession,
    runs: Sequence[str],
    files: Sequence[ChangedFile],
    redo: bool,
) -> None:
    """Undo or redo what these runs did to some of their files."""
    chat.require_idle()
    if not redo:
        unsure = [printable(file.path) for file in files if file.is_unsure]
        if unsure and not await _confirm(parent, services, unsure):
            return
    others = await review.turns_in_the_way(chat, files, redo)
    if others and not await _confirm_others(parent, services, files, redo):
        return
    files = await _ask_about_copies(parent, services, chat, [*runs, *others], files, redo)
    if not files:
        return
    if len(files) > MANY_FILES:
        services.toasts.say(tr("Redoing…") if redo else tr("Undoing…"), seconds=2)
    reversal = await review.undo(chat, runs, files, redo, others)
    has_reached_out = _has_reached_out(chat, runs)
    has_remarks = reversal.left or reversal.already or reversal.gaps or has_reached_out
    if has_remarks or not reversal.changed:  # Otherwise the list says it all.
        await _report(parent, services, reversal, redo, has_reached_out)


def _has_reached_out(chat: ChatSession, runs: Sequence[str]) -> bool:
    """True if one of these runs, as far as it is loaded, may have acted outside the folder."""
    conversation = chat.history.conversation
    records = [conversation.runs[run] for run in runs if run in conversation.runs]
    # A workflow's step has a thread of its own, which is not looked into.
    if any("steps" in record.config for record in records):
        return True
    helpers = {run.id for run in conversation.runs.values() if run.parent in runs}
    ours = helpers.union(runs)
    return any(_may_reach_out(each) for each in conversation.messages.values() if each.run in ours)


def _may_reach_out(message: Message) -> bool:
    """True if the message ran an unconfined command, or calls a tool that is not built in."""
    if message.state and UNCONFINED_RUN in message.state.values:
        return True
    return any(call.name not in BUILT_IN for call in message.calls)


async def _report(
    parent: QWidget, services: Services, reversal: Reversal, redo: bool, has_reached_out: bool
) -> None:
    toasts = services.toasts
    if count := await in_thread(count_changed, reversal, redo):
        template = tr("Redone: {}.") if redo else tr("Undone: {}.")
        text = template.format(files_count(count))
        if has_reached_out and not redo:
            text = f"{text} {tr(OUTSIDE)}"
        toasts.say(f"{text} {gaps_text(reversal.gaps, 2)}".strip())
    elif reversal.withdrawn:
        toasts.say(tr("The run was interrupted before it changed anything."))
    elif not (reversal.left or reversal.already):
        toasts.say(tr("There was nothing to change."))
    copies = {change.path: change.beside[-1] for change in reversal.beside}
    if copies:
        toasts.say(_saved_beside(copies), seconds=15)
    left = {path: why for path, why in reversal.left.items() if path not in copies}
    reasons = left | needless(reversal, redo)
    lines = [f"{printable(path)}: {why}." for path, why in sorted(reasons.items())]
    title = tr("Redo has left alone:") if redo else tr("Undo has left alone:")
    is_long = len(lines) > MOST_NAMED
    if left:
        lines.append(tr("For an earlier version of a file, choose Review, then Versions."))
    if is_long:
        await show_text(parent, services.tasks, title, "\n".join(lines))
    elif lines:
        toasts.complain("\n".join([title, *lines]), is_passing=True)


def _saved_beside(copies: dict[str, str]) -> str:
    if len(copies) > MOST_NAMED:
        text = tr("{} stay as they are. The other version of each is saved beside it.")
        return text.format(files_count(len(copies)))
    text = tr("{} stays as it is. The other version is saved beside it, as {}.")
    return "\n".join(text.format(printable(path), copy) for path, copy in copies.items())


async def _ask_about_copies(
    parent: QWidget,
    services: Services,
    chat: ChatSession,
    runs: Sequence[str],
    files: Sequence[ChangedFile],
    redo: bool,
) -> Sequence[ChangedFile]:
    """Ask before a version is saved beside its file. Return the files to go on with, if any."""
    blocked = await review.going_beside(chat, runs, files, redo)
    if not blocked:
        return files
    names = first_few([printable(file.path) for file in blocked], MOST_NAMED)
    if redo:
        why = tr("Redo would overwrite what has changed since in {}.")
        offer = tr("The version that the assistant made can be saved beside it, as a copy.")
    else:
        why = tr("Another file has taken the place of {}.")
        offer = tr("The deleted file can come back beside it, under another name.")
    text = " ".join([why.format(names), offer, tr("What is there now stays as it is.")])
    sheet = Sheet(parent, services.tasks, tr("Save a copy instead?"))
    sheet.form.items.append(Label(text, wrap=True))
    keys = {file.key for file in blocked}
    rest = [file for file in files if file.key not in keys]
    if not any(file.can_redo if redo else file.can_undo for file in rest):
        is_wanted = await sheet.confirm(tr("Save a copy"))
        return files if is_wanted else []
    with_copy = sheet.form.switch(tr("Save a copy"), True)
    verb = tr("Redo the other files") if redo else tr("Undo the other files")
    if not await sheet.confirm(verb):
        return []
    return files if with_copy.isChecked() else rest


async def _confirm(parent: QWidget, services: Services, paths: list[str]) -> bool:
    sheet = Sheet(parent, services.tasks, tr("Undo these too?"))
    text = tr(
        "These changed while a command ran in the background, so some of the changes may be "
        "your own. Redo brings them all back."
    )
    area = text_area(tr("Files"), "\n".join(paths[:2000]), min(len(paths) + 1, 12))
    area.setReadOnly(True)
    sheet.form.items += [Label(text, wrap=True), area]
    return await sheet.confirm(tr("Undo"))


async def _confirm_others(
    parent: QWidget, services: Services, files: Sequence[ChangedFile], redo: bool
) -> bool:
    subject = printable(files[0].path) if len(files) == 1 else tr("some of these files")
    if redo:
        title = tr("Redo the earlier changes too?")
        text = tr("An earlier turn's changes to {} are undone, and these build on them.")
    else:
        title = tr("Undo the later changes too?")
        text = tr("A later turn has changed {} again. Its changes there have to go first.")
    sheet = Sheet(parent, services.tasks, title)
    sheet.form.items.append(Label(text.format(subject), wrap=True))
    return await sheet.confirm(tr("Redo both") if redo else tr("Undo both"))
