"""The field for a provider's model, which suggests from the provider's list."""

from collections.abc import Sequence

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QCompleter

from tillerman_desktop.ui.popups import style_completions
from tillerman_desktop.ui.sheets import NotYet, Sheet
from tillerman_desktop.ui.stray_keys import ChoiceBox
from tillerman_desktop.ui.tasks import Tasks
from tillerman_desktop.ui.widgets import Label
from tillerman_desktop.ui.words import one_line, tr


class ModelBox(ChoiceBox):
    def __init__(self) -> None:
        super().__init__()
        self._listed: Sequence[str] = ()
        self.setAccessibleName(tr("Model"))
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setEditable(True)
        self.setInsertPolicy(ChoiceBox.InsertPolicy.NoInsert)
        completer = QCompleter(self.model(), self)
        completer.setFilterMode(Qt.MatchFlag.MatchContains)
        completer.setCaseSensitivity(Qt.CaseSensitivity.CaseInsensitive)
        self.setCompleter(completer)
        style_completions(completer)

    def name(self) -> str:
        return self.currentText().strip()

    def offer(self, models: Sequence[str], usual: str = "") -> None:
        """Show a list. An empty field gets its only model, or the one named like `usual`."""
        typed = self.currentText()
        self._listed = models
        self.clear()
        self.addItems(models)
        if len(models) > 1:
            models = [each for each in models if each.split("/")[-1] == usual.split("/")[-1]]
        if not typed and len(models) == 1:
            typed = models[0]
        self.setEditText(typed)

    def complete(self) -> None:
        """Take the listed model that alone has the typed text in its name."""
        matches = [each for each in self._listed if self.name().lower() in each.lower()]
        if self.name() and len(matches) == 1:
            self.setEditText(matches[0])

    async def confirm_unlisted(self, tasks: Tasks) -> None:
        """Ask about a name that the provider's list lacks. Raises `NotYet` if the answer is no."""
        if not (self.name() and self._listed) or self.name() in self._listed:
            return
        sheet = Sheet(self, tasks, tr("Use a model that is not listed?"))
        text = tr("This provider lists no model called “{}”. Its full name may be longer.")
        sheet.form.items.append(Label(text.format(one_line(self.name(), 80)), wrap=True))
        if not await sheet.confirm(tr("Use it anyway")):
            self.setFocus()
            raise NotYet(tr("Choose a model from the list."))
