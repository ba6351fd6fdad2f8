"""The row of an approval that shows a file's change as Review does, or the file as it will look."""

from dataclasses import dataclass
from typing import TYPE_CHECKING
from weakref import WeakKeyDictionary

from PySide6.QtCore import QSize, Qt
from PySide6.QtWidgets import QWidget

from tillerman.core.errors import TillermanError
from tillerman.core.records import Proposal
from tillerman.system.cancellation import CancellationToken
from tillerman.system.threads import import_in_thread, in_stoppable_thread
from tillerman_desktop.plain_text import escape_controls
from tillerman_desktop.services import Previewer, Services
from tillerman_desktop.transcript.file_kinds import suffix_of
from tillerman_desktop.transcript.row_view import RowView, ViewContext
from tillerman_desktop.transcript.rows import ProposalRow
from tillerman_desktop.ui import layouts, theme
from tillerman_desktop.ui.sheets import Sheet
from tillerman_desktop.ui.tasks import Latest
from tillerman_desktop.ui.widgets import Button, Label
from tillerman_desktop.ui.words import one_line, tr

if TYPE_CHECKING:  # They are not loaded at launch.
    from tillerman.documents.difference import Difference
    from tillerman_desktop.changes import ChangeView

TALLEST_PREVIEW = 340
SHORTEST_PREVIEW = 160
REST_OF_CARD = 130
"""The height to leave in the view for a card's heading and buttons."""
PREVIEW_FOOT = 60
LONGEST_PLAIN = 1500


@dataclass(frozen=True, slots=True)
class _Prepared:
    """A proposal's new content, with its difference from the old if that is what is shown."""

    after: bytes
    difference: "Difference | None" = None


class ProposalView(RowView[ProposalRow]):
    def __init__(self, parent: QWidget, shared: ViewContext) -> None:
        super().__init__(parent, shared)
        assert shared.services
        self._services: Services = shared.services
        self._loading = Latest(self._services.tasks)
        self._prepared: WeakKeyDictionary[Proposal, _Prepared] = shared.prepared
        self._proposal: Proposal | None = None
        """The one that is shown, or being loaded."""
        self._changes: ChangeView | None = None
        self._previewer: Previewer | None = None
        self._status = Label("", "muted", wrap=True)
        self._paper = layouts.frame(layouts.column(margins=1), "card")
        show_whole = self._services.tasks.slot(self._show_whole)
        self._larger = Button(tr("Enlarge"), show_whole, "link")
        self._more = Button("", show_whole, "link")
        beside = layouts.row(self._paper, spacing=4)
        beside.setStretch(0, 1000)
        beside.addWidget(self._larger, 0, Qt.AlignmentFlag.AlignTop)
        beside.addStretch(1)
        self._layout = layouts.column(
            self._status, beside, layouts.row(self._more, None), spacing=0
        )
        self.setLayout(self._layout)

    @property
    def is_loading(self) -> bool:
        return self._loading.is_running or bool(self._previewer and self._previewer.is_loading)

    def show_row(self, row: ProposalRow) -> None:
        if row.proposal is self._proposal:
            return
        self.release()
        self._proposal = row.proposal
        self._paper.setVisible(row.as_it_will_look)
        self._larger.named(_name(row)).setVisible(row.as_it_will_look)
        self._larger.setEnabled(False)
        self._more.hide()
        self._status.show_text("" if row.as_it_will_look else tr("Comparing…"))
        prepared = self._prepared.get(row.proposal)
        if prepared and prepared.difference:  # At once, so that scrolling back moves nothing.
            self._show_change(row, prepared)
        else:
            self._loading.start(self._load(row))

    def release(self) -> None:
        self._loading.cancel()
        self._proposal = None
        if self._previewer:
            self._previewer.clear()
        if self._changes:
            self._changes.show_message("")
            self._changes.hide()

    def fit(self, row: ProposalRow, width: int) -> int:
        viewport = self.parentWidget()
        assert viewport
        room = viewport.height() - theme.scaled(REST_OF_CARD)
        height = min(max(room, theme.scaled(SHORTEST_PREVIEW)), theme.scaled(TALLEST_PREVIEW))
        self._paper.setFixedHeight(height)
        widest = width
        if suffix_of(row.proposal.path) in ("docx", "pdf", "pptx"):  # So that a slide fits whole.
            widest = max((height - theme.scaled(PREVIEW_FOOT)) * 16 // 9, theme.scaled(320))
        self._paper.setMaximumWidth(widest)
        changes = self._changes
        if changes and not changes.isHidden():
            changes.fit_within(QSize(width, max(room, theme.scaled(SHORTEST_PREVIEW))))
            self._offer_more(row, changes)
        self._layout.activate()  # Or the inner layouts would keep their earlier sizes.
        return super().fit(row, width)

    async def _load(self, row: ProposalRow) -> None:
        try:
            if row.as_it_will_look:
                await self._show_file(row)
            else:
                await import_in_thread("tillerman_desktop.changes")
                self._show_change(row, await self._prepare(row))
        except TillermanError as error:
            self._paper.hide()
            self._larger.hide()
            self._status.show_text(escape_controls(tr("This cannot be shown: {}").format(error)))
        self.measure_again()

    async def _show_file(self, row: ProposalRow) -> None:
        if self._previewer is None:
            self._previewer = await self._services.navigator.new_previewer()
            paper = self._paper.layout()
            assert paper and isinstance(self._previewer, QWidget)
            paper.addWidget(self._previewer)
        self._previewer.clear(tr("Making it…"))
        prepared = await self._prepare(row)
        self._previewer.show_data(prepared.after, row.proposal.path)
        self._larger.setEnabled(True)

    def _show_change(self, row: ProposalRow, prepared: _Prepared) -> None:
        from tillerman.documents.difference import Sizes
        from tillerman_desktop.changes import ChangeView

        if isinstance(prepared.difference, Sizes):
            self._status.show_text(escape_controls(_shortened(row.plain)))
            return
        if self._changes is None:
            self._changes = ChangeView(self._services.tasks, is_compact=True, is_proposed=True)
            self._changes.grown.connect(self.measure_again)
            self._layout.insertWidget(0, self._changes)
        _show_in(self._changes, row.proposal, prepared)
        self._changes.show()
        self._status.hide()
        self._offer_more(row, self._changes)

    def _offer_more(self, row: ProposalRow, changes: "ChangeView") -> None:
        label = tr("Show all of it") if changes.has_more else tr("Enlarge")
        self._more.set_text(label, _name(row))
        self._more.setVisible(changes.has_more or _has_pictures(self._prepared[row.proposal]))

    async def _prepare(self, row: ProposalRow) -> _Prepared:
        if row.proposal not in self._prepared:
            self._prepared[row.proposal] = await in_stoppable_thread(_prepare, row)
        return self._prepared[row.proposal]

    async def _show_whole(self) -> None:
        row = self.row
        prepared = self._prepared[row.proposal]
        sheet = Sheet(self, self._services.tasks, _name(row), 830)
        height = self.window().height() - theme.scaled(200)
        if prepared.difference:
            from tillerman_desktop.changes import ChangeView

            changes = ChangeView(self._services.tasks, is_proposed=True)
            changes.setFixedHeight(height)
            sheet.form.items.append(changes)
            _show_in(changes, row.proposal, prepared)
            await sheet.ask()
            return
        previewer = await self._services.navigator.new_previewer()
        assert isinstance(previewer, QWidget)
        previewer.setFixedHeight(height)
        sheet.form.items.append(previewer)
        previewer.show_data(prepared.after, row.proposal.path)
        try:
            await sheet.ask()
        finally:
            previewer.clear()


def _prepare(row: ProposalRow, token: CancellationToken) -> _Prepared:
    """Make the new content, and compare it with the old. Blocks."""
    from tillerman.documents.difference import difference

    proposal = row.proposal
    after = proposal.after()
    if row.as_it_will_look:
        return _Prepared(after)
    return _Prepared(after, difference(proposal.before, after, proposal.path, token))


def _has_pictures(prepared: _Prepared) -> bool:
    from tillerman.documents.comparison import Comparison
    from tillerman.documents.difference import Pictures

    if isinstance(prepared.difference, Comparison):
        return bool(prepared.difference.slides)
    return isinstance(prepared.difference, Pictures)


def _show_in(view: "ChangeView", proposal: Proposal, prepared: _Prepared) -> None:
    assert prepared.difference
    view.show_difference(prepared.difference, proposal.path, proposal.before, prepared.after)


def _name(row: ProposalRow) -> str:
    return one_line(escape_controls(row.proposal.path), 80)


def _shortened(text: str) -> str:
    if len(text) <= LONGEST_PLAIN:
        return text
    return "\n".join([text[:LONGEST_PLAIN], tr("There is more than can be shown here.")])
