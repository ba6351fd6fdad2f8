"""Shows the current chat in the transcript, and remembers where in it the reader was."""

from tillerman.store.search import spellings
from tillerman_desktop.chat.welcome import Welcome
from tillerman_desktop.model.desk import Desk
from tillerman_desktop.transcript.row_builder import RowBuilder
from tillerman_desktop.transcript.rows import TextRow
from tillerman_desktop.transcript.transcript import Transcript
from tillerman_desktop.ui.tasks import Work
from tillerman_desktop.ui.words import dollars, one_line, tr
from tillerman_desktop.window import MainWindow

NEAR_THE_TOP = 30
"""In rows. From there on, earlier messages are loaded."""


class Reading:
    def __init__(
        self, window: MainWindow, desk: Desk, transcript: Transcript, welcome: Welcome
    ) -> None:
        self._window, self._desk, self._transcript, self._welcome = (
            window,
            desk,
            transcript,
            welcome,
        )
        self._rows = RowBuilder(desk.current, transcript.splice)
        self._is_loading = False
        window.body.addWidget(transcript)
        window.body.addWidget(welcome)
        desk.leaving.connect(lambda: desk.tasks.spawn(self.keep_place()))
        desk.switched.connect(self._switched)
        desk.changed.connect(self._changed)
        desk.sought.connect(self._seek)
        desk.configured.connect(lambda: None if transcript.rows else welcome.refresh())
        transcript.arranged.connect(self._look_ahead)

    def toggle(self, key: str) -> None:
        self._transcript.following = False  # What opens must not push its own fold away.
        self._rows.toggle(key)
        self._transcript.arrange(may_follow=True)

    def keep_place(self) -> Work:
        chat, transcript, place = self._desk.current.chat, self._transcript, list[object]([""])
        if not transcript.following and transcript.top < len(transcript.rows):
            row = transcript.rows[transcript.top]
            place = [row.message, row.key, transcript.offset]

        async def keep() -> None:
            if chat.exists and place != chat.settings.get("place", [""]):
                await chat.change(place=place)

        return keep()

    def _switched(self) -> None:
        chat, transcript = self._desk.current, self._transcript
        transcript.reset()
        self._rows = RowBuilder(chat, transcript.splice)
        self._changed(False)
        if len(place := chat.chat.settings.get("place", ())) == 3:
            for position in (at for at, row in enumerate(transcript.rows) if row.key == place[1]):
                transcript.go_to(position, place[2])
        if not transcript.rows:
            self._welcome.refresh()

    def _changed(self, only_at_the_end: bool) -> None:
        chat, window = self._desk.current, self._window
        self._rows.update(only_at_the_end)
        shown = self._transcript if self._transcript.rows else self._welcome
        if shown is self._welcome and window.body.currentWidget() is not shown:
            self._welcome.refresh()
        window.body.setCurrentWidget(shown)
        title = one_line(
            chat.chat.title
            or (
                chat.conversation.branch()[0].text
                if chat.conversation.leaf in chat.conversation.messages
                else ""
            ),
            80,
        )
        window.header.title.setText(title or tr("New chat"))
        window.setWindowTitle(f"{title} – Tillerman" if title else "Tillerman")
        if not only_at_the_end or (chat.run and chat.run.cost):
            unknown = any(run.unpriced for run in chat.conversation.runs.values())
            known = dollars(chat.cost) if chat.cost else ""
            window.header.cost.setText(
                (tr("over {}").format(known) if known else tr("price unknown"))
                if unknown
                else known
            )

    def _seek(self, id: str, words: str) -> None:
        transcript, message = self._transcript, self._desk.current.conversation.messages.get(id)
        sought = transcript.sought = tuple(
            spellings(message.text if message else "", words.split())
        )
        rows = [(at, row) for at, row in enumerate(transcript.rows) if row.message == id]
        texts = ((at, row.fragment.source.lower()) for at, row in rows if isinstance(row, TextRow))
        if rows:
            transcript.reveal(
                next((at for at, text in texts if sought and sought[0] in text), rows[0][0])
            )

    def _look_ahead(self) -> None:
        if (
            self._transcript.top < NEAR_THE_TOP
            and self._desk.current.has_earlier
            and not self._is_loading
        ):
            self._is_loading = True
            self._desk.tasks.spawn(self._load_earlier())

    async def _load_earlier(self) -> None:
        try:
            await self._desk.current.load_earlier()
        finally:
            self._is_loading = False
