"""The part of a routine's form that is folded away, since most routines need none of it."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from PySide6.QtWidgets import QFrame, QLineEdit

from tillerman.core.errors import ConfigError
from tillerman.host.host import Host
from tillerman.host.launch import MODEL_FLAGS
from tillerman.host.routines.due import LEAST_LATENESS
from tillerman.store.routines import Routine
from tillerman.tools.titles import server_of, title_of
from tillerman_desktop.dialogs.model_options import model_choices
from tillerman_desktop.routines.file_picker import FilePicker
from tillerman_desktop.ui.layouts import column, frame, row
from tillerman_desktop.ui.sheets import Form, Sheet, choice_box, number_in, text_area
from tillerman_desktop.ui.widgets import Label, Switch
from tillerman_desktop.ui.words import dollars, dotted, duration, tr

HOUR = 3600
WEB_TOOLS = ("fetch_url", "web_search")


class MoreSettings(QFrame):
    def __init__(
        self,
        sheet: Sheet,
        host: Host,
        routine: Routine,
        zones: Sequence[str],
        folder: Callable[[], str],
    ) -> None:
        super().__init__()
        self._routine = routine
        form = Form()
        models = model_choices(host, routine.model)
        self._model = form.add(choice_box(tr("Model"), models, routine.model))
        caps = Form()
        self._run_cap = caps.line(tr("Most for one run, in $"), f"{routine.run_cap:g}")
        self._month_cap = caps.line(tr("Most for one month, in $"), f"{routine.month_cap:g}")
        form.items.append(row(*caps.items))
        self._expect = text_area(tr("Files that it must produce"), "\n".join(routine.expect), 2)
        self._expect.setPlaceholderText(tr("One on each line, such as Report *.docx"))
        form.add(self._expect, tr("A run that does not write them has failed. * is any text."))

        timed = Form()
        self.zone = choice_box(tr("Time zone"), _zones(zones, routine.zone), routine.zone)
        timed.add(self.zone)
        late = tr("If the computer was off or asleep")
        self._lateness = choice_box(late, _latenesses(routine), str(float(routine.lateness)))
        timed.add(self._lateness)
        self._needs_files = timed.switch(
            tr("Only if files are new or changed"),
            bool(routine.if_changed),
            tr("With nothing new it does not run, and costs nothing."),
        )
        self._files = FilePicker(sheet, routine.if_changed, folder)
        self.timed = frame(column(*timed.items, self._files))
        """What only a routine that runs at set times has."""
        self._files.setVisible(bool(routine.if_changed))
        self._needs_files.toggled.connect(self._files.setVisible)
        form.items.append(self.timed)

        self._notify = form.switch(
            tr("Tell me of every run"),
            routine.notify_always,
            tr("Otherwise only of a failure, a miss, or something that waits for you."),
        )
        form.items += 4, Label(tr("It may also do this without asking"), "strong")
        self._allowed: list[tuple[Switch, list[str]]] = []
        for title, names in _allowances(host, routine.allow).items():
            switch = Switch(title, set(names) <= set(routine.allow))
            self._allowed.append((switch, names))
            line = row(Label(title, wrap=True), switch)
            line.setStretch(0, 1)
            form.items.append(line)
        warning = tr("These can send your files' words elsewhere, and Undo does not cover them.")
        form.items.append(Label(warning, "muted", wrap=True))
        self.setLayout(column(*form.items))

    @property
    def expected(self) -> list[str]:
        lines = (line.strip() for line in self._expect.toPlainText().splitlines())
        return [line for line in lines if line]

    @property
    def summary(self) -> str:
        """What should be known without unfolding: above all what the routine may do unasked."""
        allowed = ", ".join(each.accessibleName() for each, _ in self._allowed if each.isChecked())
        if allowed:
            allowed = tr("Unasked: {}").format(allowed)
        try:
            amounts = dollars(_cap(self._run_cap)), dollars(_cap(self._month_cap))
            caps = tr("up to {} a run, {} a month").format(*amounts)
        except ConfigError as error:
            caps = str(error)
        return dotted(allowed, caps, self._model.currentText())

    def applied_to(self, routine: Routine) -> Routine:
        model = self._model.currentData()
        options = routine.options
        if model != self._routine.model:  # An address from the command line was the old model's.
            options = {name: value for name, value in options.items() if name not in MODEL_FLAGS}
        if_changed = ""
        if routine.at and self._needs_files.isChecked():
            if_changed = self._files.glob()
        return replace(
            routine,
            model=model,
            options=options,
            run_cap=_cap(self._run_cap),
            month_cap=_cap(self._month_cap),
            expect=self.expected,
            zone=self.zone.currentData(),
            lateness=float(self._lateness.currentData()),
            if_changed=if_changed,
            notify_always=self._notify.isChecked(),
            allow=[name for each, names in self._allowed if each.isChecked() for name in names],
        )


def _cap(field: QLineEdit) -> float:
    amount = number_in(field, float)
    if amount is None or not 0 < amount < float("inf"):
        raise ConfigError(tr("{} must be more than 0.").format(field.accessibleName()))
    return amount


def _zones(zones: Sequence[str], chosen: str) -> dict[str, str]:
    return {zone: zone.replace("_", " ") or tr("Choose one") for zone in sorted({*zones, chosen})}


def _latenesses(routine: Routine) -> dict[str, str]:
    spans = {
        5 * 60: tr("5 minutes"),
        HOUR: tr("an hour"),
        3 * HOUR: tr("3 hours"),
        12 * HOUR: tr("12 hours"),
        24 * HOUR: tr("a day"),
        72 * HOUR: tr("3 days"),
        168 * HOUR: tr("a week"),
    }
    known = {float(routine.lateness): duration(max(routine.lateness, LEAST_LATENESS))}
    known.update({float(seconds): span for seconds, span in spans.items()})
    text = tr("Catch up once, if at most {} late")
    return {str(seconds): text.format(known[seconds]) for seconds in sorted(known)}


def _allowances(host: Host, given: Sequence[str]) -> dict[str, list[str]]:
    """The tools that each switch allows, by its title. What was given stays on offer as it is.

    Commands are not offered: allowing them by name would also let them leave the folder.
    """
    groups: dict[str, list[str]] = {}
    for tool in host.toolbox.enabled():
        if server_of(tool):
            groups.setdefault(tr("Use {}").format(server_of(tool)), []).append(tool.name)
        elif tool.name in WEB_TOOLS:
            groups[title_of(tool)] = [tool.name]
    covered = {name for names in groups.values() if set(names) <= set(given) for name in names}
    for name in given:
        if name not in covered:
            groups.setdefault(dotted(server_of(name), title_of(name)), []).append(name)
    return groups
