"""What the Routines page shows of a routine, and what its buttons do."""

from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path

from PySide6.QtWidgets import QFrame, QWidget

from tillerman.core.messages import new_id
from tillerman.host.routines.patterns import Pattern
from tillerman.host.routines.routines import Routines
from tillerman.store.ledger import KEPT_APART
from tillerman.store.routine_chats import RoutineChats
from tillerman.store.routines import FAILURES, Receipt, Routine
from tillerman_desktop.dialogs.modes import modes
from tillerman_desktop.plain_text import escape_controls
from tillerman_desktop.routine_words import wording
from tillerman_desktop.routine_words.file_kinds import FileChoice
from tillerman_desktop.routine_words.timing import Timing
from tillerman_desktop.routines.editor import edit_routine
from tillerman_desktop.routines.receipts import StatusIcon
from tillerman_desktop.routines.starter import Starter
from tillerman_desktop.services import Services
from tillerman_desktop.ui.layouts import Item, card, column, entry, frame, row
from tillerman_desktop.ui.sheets import Sheet
from tillerman_desktop.ui.widgets import Button, Elided, Label, Slot
from tillerman_desktop.ui.words import dotted, folder_name, one_line, tr


@dataclass(frozen=True, slots=True)
class Summary:
    routine: Routine
    next_run: datetime | None
    latest: list[Receipt]
    """The last receipt and, if no run began for that, the last one for which a run did."""
    problem: str
    """Why its files cannot be looked at."""


async def summarise(routines: Routines, routine: Routine) -> Summary:
    upcoming = await routines.upcoming(routine)
    receipts = await routines.receipts(routine, 1)
    if receipts and receipts[0].started is None:
        earlier = await routines.receipts(routine, 2 * KEPT_APART)
        receipts += [each for each in earlier if each.started is not None][:1]
    return Summary(routine, next(iter(upcoming), None), receipts, await routines.problem(routine))


class Actions:
    def __init__(self, parent: QWidget, services: Services, starter: Starter) -> None:
        self._parent = parent
        self._services = services
        self._starter = starter
        self._slot = services.tasks.slot

    def create(self, example: Routine) -> Slot:
        return lambda: self._services.tasks.spawn(self._edit(replace(example, id=new_id())))

    def show_runs(self, routine: Routine) -> Slot:
        return self._slot(self._services.navigator.open_routines, routine.id)

    def buttons(self, summary: Summary) -> list[Button]:
        routine = summary.routine
        routines = Routines(self._services.host, self._services.user)
        run = Button(tr("Run now"), lambda: self._starter.run_now(routine))
        run.setEnabled(not any(each.status == "running" for each in summary.latest))
        if routine.paused:
            switch = Button(tr("Resume"), self._slot(routines.resume, routine))
        else:
            switch = Button(tr("Pause"), self._slot(routines.pause, routine))
        edit = Button(tr("Edit"), self._slot(self._edit, routine))
        remove = Button(tr("Remove"), self._slot(self._remove, routines, routine))
        return [button.named(routine.name) for button in (run, switch, edit, remove)]

    def send_again(self, routine: Routine, receipt: Receipt, later: set[str]) -> list[Button]:
        """Offer the files of a run that has left no change, unless `later` runs have had them."""
        files = [path for path in receipt.files if path not in later]
        has_stopped = receipt.status in (*FAILURES, "cancelled") and not receipt.changed
        is_unmade = receipt.is_undone or receipt.is_fruitless or has_stopped
        if not (files and routine.watched and is_unmade):
            return []
        again = Button(tr("Send again"), lambda: self._starter.run_now(routine, files), "link")
        again.setToolTip(tr("Start a new run with the same files"))
        return [again.named(wording.local_time(receipt.due))]

    async def _edit(self, routine: Routine) -> None:
        await edit_routine(self._parent, self._services, routine)

    async def _remove(self, routines: Routines, routine: Routine) -> None:
        title = tr("Remove {}?").format(one_line(routine.name, 40))
        sheet = Sheet(self._parent, self._services.tasks, title, 440)
        text = tr(
            "It will not run again, and its list of runs is deleted. The chats of those runs "
            "go to the archive, and your files are not touched."
        )
        sheet.form.items.append(Label(text, wrap=True))

        async def remove() -> None:
            await RoutineChats(routines.host.store, self._services.app, routines.user).archive(
                routine.id
            )
            await routines.remove(routine)

        await sheet.ask(remove, tr("Remove"))


def routine_card(summary: Summary, actions: Actions) -> QFrame:
    routine = summary.routine
    lines = column(Elided(routine.name, "strong"), *_schedule(summary), spacing=2)
    runs = Button(tr("All its runs"), actions.show_runs(routine), "link").named(routine.name)
    buttons = row(*actions.buttons(summary), None, runs, spacing=6)
    return card(lines, *map(_outcome_line, summary.latest), *_pause_notice(routine), buttons)


def details(summary: Summary, actions: Actions) -> list[Item]:
    routine = summary.routine
    request = Label(escape_controls(one_line(routine.prompt, 600)), wrap=True)
    mode, _, _ = modes()[routine.mode]
    where = dotted(folder_name(routine.folder), mode, routine.model)
    asked = column(request, Elided(where, "muted"), margins=(12, 8, 12, 8), spacing=2)
    if routine.expect:
        asked.addWidget(Label(wording.expected_in_words(routine.expect), "muted", wrap=True))
    return [
        Elided(routine.name, "title"),
        column(*_schedule(summary), spacing=2),
        frame(asked, "info"),
        *_pause_notice(routine),
        row(*actions.buttons(summary), None, spacing=6),
    ]


def empty_state(actions: Actions) -> list[Item]:
    about = tr(
        "A routine is a request that is sent for you: at set times, or when files arrive in a "
        "folder. You can review and undo every run."
    )
    items: list[Item] = [16, Label(tr("Let regular work do itself"), "title")]
    items += Label(about, "muted", wrap=True), 8
    for example in _examples():
        use = Button(tr("Set up…"), actions.create(example)).named(example.name)
        items.append(card(entry(example.name, wording.trigger_in_words(example), use)))
    hint = tr("Or do the job once in a chat, and choose “Repeat this…” below the reply.")
    return [*items, 4, Label(hint, "muted", wrap=True)]


def _examples() -> list[Routine]:
    receipts = tr(
        "Add each new receipt to Expenses.xlsx as one row, with its date, shop and amount."
    )
    summary = tr(
        "Write a one-page Word document that sums up the files changed in the last seven days."
    )
    tidy = tr("Sort the loose files into subfolders by topic. Delete nothing.")
    workbook = [tr("Expenses.xlsx")]
    scans = FileChoice(kinds=("pdf", "pictures")).glob
    friday = Timing("days", 16, days=(5,)).cron
    return [
        Routine(tr("Put receipts into a workbook"), receipts, on_files=scans, expect=workbook),
        Routine(tr("Sum up the week"), summary, at=friday, expect=["*.docx"]),
        Routine(tr("Keep a folder tidy"), tidy, at=Timing("month").cron),
    ]


def _schedule(summary: Summary) -> list[Item]:
    routine = summary.routine
    lines: list[Item] = [Label(escape_controls(wording.trigger_in_words(routine)), wrap=True)]
    if summary.next_run:
        when = wording.time_in_words(summary.next_run)
        text = tr("Next run: {}, {}").format(when, wording.zone_in_words(routine.zone))
        lines.append(Label(text, "muted", wrap=True))
    elif routine.on_files and not (routine.paused or summary.problem):
        folder = Path(folder_name(routine.folder), Pattern(routine.on_files).folder)
        lines.append(Elided(tr("Watching the folder {}").format(folder), "muted"))
    if summary.problem and not routine.paused:
        text = tr("It cannot look for files. {}").format(escape_controls(summary.problem))
        lines.append(Label(text, "error", wrap=True))
    return lines


def _outcome_line(receipt: Receipt) -> Item:
    outcome, _, _ = wording.outcome_of(receipt)
    when = wording.local_time(receipt.started or receipt.through or receipt.due)
    text = dotted(outcome, when, wording.reason_of(receipt, 160))
    line = row(StatusIcon(receipt), Label(text, wrap=True), spacing=6)
    line.setStretch(1, 1)
    return line


def _pause_notice(routine: Routine) -> list[Item]:
    if not routine.paused:
        return []
    role = "info" if routine.paused == "user" else "warning"
    return [frame(row(Label(wording.why_paused(routine), wrap=True), margins=(12, 6, 12, 6)), role)]
