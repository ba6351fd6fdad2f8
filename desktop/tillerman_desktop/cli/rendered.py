"""A reply as Markdown on a terminal, while it streams."""

from markdown_it import MarkdownIt
from rich.console import Console
from rich.live import Live
from rich.markdown import Markdown
from rich.text import Text

from tillerman_desktop.plain_text import escape_controls

LIVE_CHARACTERS = 3000


class Rendered:
    """Shows the end of the text so far, and in its place at last the whole, rendered."""

    def __init__(self) -> None:
        self._console = Console(markup=False, highlight=False, emoji=False)
        self._pieces: list[str] = []
        self._live: Live | None = None

    def add(self, text: str) -> None:
        self._pieces.append(text)
        if self._live is None:
            self._live = Live(console=self._console, transient=True, get_renderable=self._end)
            self._live.start()

    def drop(self) -> None:
        if self._live:
            self._live.stop()
        self._pieces = []
        self._live = None

    def finish(self) -> None:
        text = escape_controls("".join(self._pieces))
        self.drop()
        if text.strip():
            self._console.print(Printable(text))

    def _end(self) -> Text:
        text = escape_controls("".join(self._pieces[-LIVE_CHARACTERS:])[-LIVE_CHARACTERS:])
        lines = Text(text).wrap(self._console, self._console.width)
        return Text("\n").join(lines[-max(self._console.height - 2, 1) :])


class Printable(Markdown):
    """Markdown that keeps HTML as text, and in which no entity becomes a control character."""

    def __init__(self, text: str) -> None:
        super().__init__("", hyperlinks=False)
        self.parsed = (
            MarkdownIt("commonmark", {"html": False}).enable(["strikethrough", "table"]).parse(text)
        )
        for token in (child for block in self.parsed for child in block.children or ()):
            token.content = escape_controls(token.content)
