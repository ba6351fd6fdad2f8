"""The form that makes and changes a routine."""

import time
import zoneinfo
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from PySide6.QtCore import QPoint, QTimer
from PySide6.QtWidgets import QFileDialog, QWidget

from tillerman.core.errors import ConfigError
from tillerman.host.routines.routines import Routines
from tillerman.host.routines.schedule import next_times, system_zone
from tillerman.store.routines import Routine
from tillerman.system.threads import in_thread
from tillerman_desktop.dialogs.modes import mode_choices
from tillerman_desktop.routine_words import wording
from tillerman_desktop.routines.file_picker import FilePicker
from tillerman_desktop.routines.more_settings import MoreSettings
from tillerman_desktop.routines.time_picker import TimePicker
from tillerman_desktop.services import Services
from tillerman_desktop.ui.fold import Fold
from tillerman_desktop.ui.sheets import Sheet, choice_box, choose_paths, text_area
from tillerman_desktop.ui.tasks import Latest
from tillerman_desktop.ui.widgets import Label, line_edit
from tillerman_desktop.ui.words import dotted, tr

RUNS_SHOWN = 3
SETTLING_MS = 20
"""Qt lays a form out only some turns of its loop after a part was shown or hidden."""


async def edit_routine(parent: QWidget, services: Services, routine: Routine) -> Routine | None:
    """Show the form filled in from a routine, stored or not. Returns it once it has been saved."""
    routines = Routines(services.host, services.user)
    is_new = all(each.id != routine.id for each in await routines.listing())
    zones, own_zone = await in_thread(_zones)
    model = routine.model or services.host.settings.now.model
    routine = replace(routine, zone=routine.zone or own_zone, model=model)
    sheet = Sheet(parent, services.tasks, tr("New routine") if is_new else tr("Routine"), 580)
    form = _RoutineForm(sheet, services, routine, zones)
    saved = None

    async def save() -> None:
        nonlocal saved
        store = routines.add if is_new else routines.save
        saved = await store(form.entered())

    try:
        await sheet.ask(save, tr("Create") if is_new else tr("Save"))
    finally:
        form.previewing.cancel()
    return saved


def _zones() -> tuple[list[str], str]:
    """The zones that are named after places, and this computer's if it has a name. Blocks."""
    known = zoneinfo.available_timezones()
    zones = [zone for zone in known if "/" in zone and not zone.startswith("Etc/")]
    own = ""
    with suppress(ConfigError):  # The form then asks for one.
        own = system_zone()
    return [*zones, "UTC"], own


class _RoutineForm:
    def __init__(
        self, sheet: Sheet, services: Services, routine: Routine, zones: Sequence[str]
    ) -> None:
        self._sheet = sheet
        self._routine = routine
        self.previewing = Latest(services.tasks)
        self._fitting = QTimer(sheet, singleShot=True, interval=SETTLING_MS)
        self._fitting.timeout.connect(self._fit)
        form = sheet.form
        self._name = form.line(tr("Name"), routine.name)
        self._name.setCursorPosition(0)
        lines = min(max(routine.prompt.count("\n") + 2, 3), 6)
        alone = tr("A run sees only this request, not any chat. Make sure that it says everything.")
        self._request = form.add(text_area(tr("Request"), routine.prompt, lines), alone)
        self._request.setPlaceholderText(
            tr("What to do each time, as you would write it in a chat")
        )
        choose = sheet.button(tr("Choose…"), self._browse).named(tr("Folder"))
        self._folder = form.add(line_edit(tr("Folder"), routine.folder), beside=choose)
        described = wording.cron_in_words(routine.at) if routine.at else ""
        self._when = form.add(TimePicker(routine.at, described, bool(routine.on_files)))
        self._files = FilePicker(sheet, routine.on_files, self._folder.text)
        self._next_runs = Label("\n", "muted", wrap=True)
        self._when.add_below(self._files, self._next_runs)
        self._mode = form.add(choice_box(tr("Mode"), mode_choices(), routine.mode))
        self._waits = Label(
            tr("Each run will stop and wait for you before it changes a file."), "muted", wrap=True
        )
        self._fold = Fold(tr("More settings"), tr("More settings"), "strong")
        self._more = MoreSettings(sheet, services.host, routine, zones, self._folder.text)
        self._more.hide()
        self._expected = Label("", wrap=True)
        form.items += self._waits, self._expected, self._fold, self._more
        self._fold.toggled.connect(self._unfold)
        self._when.changed.connect(self._follow)
        self._mode.currentIndexChanged.connect(self._follow)
        self._more.zone.currentIndexChanged.connect(self._follow)
        self._summarise(is_open=False)
        self._follow()

    def entered(self) -> Routine:
        folder = self._folder.text().strip()
        on_files = self._files.glob() if self._when.is_on_files else ""
        if not self._name.text().strip():
            raise ConfigError(tr("Give the routine a name."))
        if not self._request.toPlainText().strip():
            raise ConfigError(tr("Write the request: what is to be done each time."))
        routine = replace(
            self._routine,
            name=self._name.text(),
            prompt=self._request.toPlainText(),
            folder=folder,
            mode=self._mode.currentData(),
            at=self._when.cron(),
            on_files=on_files,
        )
        routine = self._more.applied_to(routine)
        if not folder and (on_files or routine.if_changed or routine.expect):
            raise ConfigError(tr("Choose the folder that the files are in."))
        if routine.expect and routine.mode == "read-only":
            raise ConfigError(
                tr("In this mode it cannot write the files that it must produce (More settings).")
            )
        return routine

    async def _browse(self) -> None:
        title = tr("The routine's folder")
        for path in await choose_paths(self._sheet, title, QFileDialog.FileMode.Directory):
            self._folder.setText(str(path))

    def _unfold(self, is_open: bool) -> None:
        self._more.setVisible(is_open)
        self._summarise(is_open)
        self._fitting.start()
        if is_open:
            QTimer.singleShot(2 * SETTLING_MS, self._more, self._scroll_to_more)

    def _summarise(self, is_open: bool) -> None:
        self._fold.summarise("" if is_open else self._more.summary)
        self._expected.setText(wording.expected_in_words(self._more.expected))
        self._expected.setHidden(is_open or not self._more.expected)

    def _fit(self) -> None:
        """Give the sheet the height of what it now shows, and keep it within the window."""
        sheet = self._sheet
        if not sheet.isVisible():
            return
        sheet.fit()
        window = sheet.parentWidget()
        assert window
        overhang = sheet.geometry().bottom() - (window.geometry().bottom() - 12)
        if overhang > 0:
            sheet.move(sheet.x(), sheet.y() - overhang)

    def _scroll_to_more(self) -> None:
        content = self._sheet.body.widget()
        assert content
        self._sheet.body.verticalScrollBar().setValue(self._fold.mapTo(content, QPoint()).y() - 8)

    def _follow(self) -> None:
        is_on_files = self._when.is_on_files
        self._files.setVisible(is_on_files)
        self._more.timed.setVisible(not is_on_files)
        self._waits.setVisible(self._mode.currentData() == "ask")
        self._fitting.start()
        self.previewing.start(self._show_next_runs())

    async def _show_next_runs(self) -> None:
        if self._when.is_on_files:
            self._next_runs.setText(tr("Files that are there already do not start it."))
            return
        zone = self._more.zone.currentData()
        if not zone:
            self._next_runs.setText(tr("Choose a time zone under More settings."))
            return
        try:
            times = await in_thread(next_times, self._when.cron(), zone, time.time(), RUNS_SHOWN)
        except ConfigError as error:
            self._next_runs.setText(str(error))
            return
        listed = dotted(*map(wording.time_in_words, times)) or tr("none")
        text = tr("Next runs, in {}:\n{}").format(wording.zone_in_words(zone), listed)
        self._next_runs.setText(text)
