"""The text of a file, shown without running or loading anything that it names."""

from tillerman_desktop.chat.opening import open_page
from tillerman_desktop.preview.content import Text
from tillerman_desktop.services import Services
from tillerman_desktop.transcript import actions
from tillerman_desktop.transcript.rows import TextRow
from tillerman_desktop.transcript.text_view import TextView
from tillerman_desktop.transcript.transcript import Transcript
from tillerman_desktop.ui.sheets import show_image, show_text
from tillerman_desktop.ui.widgets import copy
from tillerman_desktop.ui.words import tr


class TextPane(Transcript):
    def __init__(self, services: Services) -> None:
        super().__init__(services.typesetter)
        self._services = services
        self.acted.connect(self._act)
        services.theme.changed.connect(self.redraw)

    def show_text(self, text: Text) -> None:
        self.splice(0, text.rows)
        self.go_to(0)
        marked = (at for at, row in enumerate(text.rows) if isinstance(row, TextRow) and row.marked)
        self._bring_into_view(next(marked, 0))
        self.following = False

    def show_marks(self) -> None:
        super().show_marks()
        self._latest.hide()  # A file has no latest message.

    def _bring_into_view(self, position: int) -> None:
        """Scroll to the start of a marked passage, unless that is in the upper part already."""
        is_far = position not in self.views
        if is_far:
            self.go_to(position)
        view = self.views.get(position)
        if isinstance(view, TextView) and view.row.marked:
            first, _ = view.writer.map.positions(*view.row.marked[0])
            start = view.cursor_over(first, first)
            top = view.text.mapTo(self.viewport(), view.text.cursorRect(start).topLeft()).y()
            if is_far or top > self.viewport().height() // 2:
                self.scroll_by(top - self.viewport().height() // 5)

    def _act(self, action: actions.Action) -> None:
        services = self._services
        match action:
            case actions.Enlarge(image):
                services.tasks.spawn(show_image(self, services.tasks, image))
            case actions.CopyCode(block):
                copy(self.code(block))
            case actions.OpenPage(block):
                services.tasks.spawn(open_page(services, self.code(block)))
            case actions.ShowSource(text):
                services.tasks.spawn(show_text(self, services.tasks, tr("Source"), text))
