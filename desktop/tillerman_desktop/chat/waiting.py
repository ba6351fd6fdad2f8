"""Bringing into view the approval or the form that waits for the user."""

from tillerman.host.chats.pending import Pending
from tillerman_desktop.transcript.input_views import ApprovalView
from tillerman_desktop.transcript.rows import ApprovalRow, FormRow, HeadingRow
from tillerman_desktop.transcript.transcript import Transcript

KEYS = "Ctrl+J"


class WaitingGuide:
    def __init__(self, pending: Pending, transcript: Transcript) -> None:
        self._pending = pending
        self._transcript = transcript
        self._shown_form: object = None
        self._shown_approval = ""
        self._heading = ""
        """The key of a card's heading that following the end must not push out of view."""
        self._holds_the_view = False
        """True if the view has stopped following the end only to show an approval."""
        transcript.arranged.connect(self._keep_heading_in_view)

    def show_what_is_new(self) -> None:
        """Show a new form, a file's change or the first of several approvals from its start.

        A reader who has scrolled away is left where they are.
        """
        pending = self._pending
        transcript = self._transcript
        form = next(iter(pending.forms.values()), None)
        if form and form is not self._shown_form and transcript.following:
            self._go_to_form()
        self._shown_form = form
        key = next(iter(pending.approvals), "")
        if key == self._shown_approval:
            return
        self._shown_approval = key
        self._heading = ""
        if self._holds_the_view:
            self._holds_the_view = False
            transcript.go_to_end()
        if key and (pending.later[key] or pending.approvals[key].preview.proposal):
            self._heading = f"{key}/head"
            self._keep_heading_in_view()

    def go(self) -> None:
        """Put the focus on the first button of the approval that waits, or else go to the form."""
        transcript = self._transcript
        heading = 0
        for position, row in enumerate(transcript.rows):
            if isinstance(row, HeadingRow):
                heading = position
            elif isinstance(row, ApprovalRow) and row.is_waiting:
                self._hold_at(heading)
                if position not in transcript.views:
                    transcript.go_to(position, -transcript.viewport().height() // 2)
                view = transcript.views.get(position)
                if isinstance(view, ApprovalView):
                    transcript.show_widget(view)
                    view.focus_first_button()
                return
        if self._go_to_form():
            transcript.setFocus()

    def _keep_heading_in_view(self) -> None:
        """Stop following the end, once, when that would leave the heading above the view."""
        transcript = self._transcript
        if not self._heading:
            return
        if not transcript.following:
            self._heading = ""
            return
        for view in transcript.views.values():
            if view.row.key == self._heading and view.y() >= 0:
                return
        keys = [row.key for row in transcript.rows]
        if self._heading in keys:
            self._hold_at(keys.index(self._heading))

    def _hold_at(self, position: int) -> None:
        self._heading = ""
        self._holds_the_view = True
        self._transcript.go_to(position)

    def _go_to_form(self) -> bool:
        for position, row in enumerate(self._transcript.rows):
            if isinstance(row, FormRow):
                self._transcript.go_to(position)
                return True
        return False
