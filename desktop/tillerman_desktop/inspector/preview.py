"""A file or a cited source, shown without running or loading anything that it holds."""

from dataclasses import replace
from pathlib import Path

from tillerman.core.errors import TillermanError
from tillerman.core.markdown import MOST_COLUMNS, literal
from tillerman.core.messages import Document, Source
from tillerman.documents import authoring, loading
from tillerman.documents.readers.kinds import kind_of
from tillerman.host.chats.session import ChatSession
from tillerman.system.cancellation import CancellationToken
from tillerman.system.decoding import plain_text
from tillerman.system.threads import in_thread
from tillerman.tools.files.workspace import Workspace
from tillerman_desktop.chat.opening import open_page, use_file
from tillerman_desktop.inspector.passage import source_rows
from tillerman_desktop.plain_text import escape_controls
from tillerman_desktop.services import Services
from tillerman_desktop.text.fragments import split
from tillerman_desktop.text.pictures import Recipe
from tillerman_desktop.transcript import actions
from tillerman_desktop.transcript.file_kinds import picture_kind, suffix_of
from tillerman_desktop.transcript.rows import (
    ButtonRow,
    FileRow,
    PictureRow,
    Row,
    TextRow,
    text_rows,
)
from tillerman_desktop.transcript.text_view import TextView
from tillerman_desktop.transcript.transcript import Transcript
from tillerman_desktop.ui.sheets import show_image, show_text
from tillerman_desktop.ui.widgets import copy
from tillerman_desktop.ui.words import tr

MOST_CHARACTERS = 300_000
MOST_PAGES = 200


class PreviewTab(Transcript):
    def __init__(self, services: Services) -> None:
        super().__init__(services.typesetter)
        self.subject: tuple[str, str] | Source | None = None
        """A folder and a path in it, or a cited source."""
        self._services = services
        self._shown: object = None
        self.setAccessibleName(tr("Preview"))
        self.acted.connect(self._act)
        services.theme.changed.connect(self.redraw)

    async def refresh(self, chat: ChatSession) -> None:
        if isinstance(self.subject, Source):
            await self._show_source(self.subject)
        elif self.subject:
            await self._show_file(*self.subject)

    async def _show_source(self, source: Source) -> None:
        shown = source, await in_thread(_version, Path(source.folder, source.path))
        if shown != self._shown:
            self._shown = None
            token = CancellationToken()
            self._show([ButtonRow(key="wait", gap=8, text=tr("Reading…"))])
            try:
                rows = await in_thread(source_rows, source, token)
                self._show(rows)
            finally:
                token.cancel()
            self._shown = shown
            marked = (at for at, row in enumerate(rows) if isinstance(row, TextRow) and row.marked)
            self._bring_into_view(next(marked, 0))

    def _bring_into_view(self, position: int) -> None:
        """Scroll to the start of a marked passage, unless that is in the upper part already."""
        is_far = position not in self.views
        if is_far:
            self.go_to(position)
        view = self.views.get(position)
        if isinstance(view, TextView) and view.row.marked:
            first, _ = view.writer.map.positions(*view.row.marked)
            start = view.cursor_over(first, first)
            top = view.text.mapTo(self.viewport(), view.text.cursorRect(start).topLeft()).y()
            if is_far or top > self.viewport().height() // 2:
                self.scroll_by(top - self.viewport().height() // 5)
        self.following = False

    async def _show_file(self, folder: str, path: str) -> None:
        token = CancellationToken()
        version = await in_thread(_version, Path(folder, path))
        if (folder, path, version) == self._shown:
            return
        head = FileRow(key="file", folder=folder, path=path, has_preview=False)
        self._shown = None
        self._show([head, ButtonRow(key="wait", gap=8, text=tr("Reading…"))])
        try:
            if version is None:
                rows: list[Row] = [ButtonRow(key="gone", gap=8, text=tr("It is no longer there."))]
            elif kind := picture_kind(path):
                rows = await self._pages(Recipe(kind, "", folder, path, version))
            else:
                rows = await in_thread(_text, Workspace(Path(folder)), path, token)
        except TillermanError as error:
            rows = [ButtonRow(key="why", gap=8, text=str(error))]
        finally:
            token.cancel()
        self._show([head, *rows])
        self._shown = folder, path, version

    async def _pages(self, first: Recipe) -> list[Row]:
        count = (await self._services.typesetter.pictures.draw(first)).pages
        rows: list[Row] = []
        for number in range(min(count, MOST_PAGES)):
            rows.append(PictureRow(key=f"page {number}", gap=8, recipe=replace(first, page=number)))
        if count > MOST_PAGES:
            rows.append(_more())
        return rows

    def _show(self, rows: list[Row]) -> None:
        self.splice(0, len(self.rows), rows)
        self.go_to(0)
        self.following = False

    def _act(self, action: actions.Action) -> None:
        services = self._services
        match action:
            case actions.UseFile():
                services.tasks.spawn(use_file(services, action))
            case actions.Enlarge(image):
                services.tasks.spawn(show_image(self, services.tasks, image))
            case actions.CopyCode(block):
                copy(self.code(block))
            case actions.OpenPage(block):
                services.tasks.spawn(open_page(services, self.code(block)))
            case actions.ShowSource(text):
                services.tasks.spawn(show_text(self, services.tasks, tr("Source"), text))


def _version(path: Path) -> tuple[int, int] | None:
    try:
        found = path.stat()
    except (OSError, ValueError):
        return None
    return found.st_mtime_ns, found.st_size


def _text(workspace: Workspace, path: str, token: CancellationToken) -> list[Row]:
    """Read a table, a document or code, and build its rows. This blocks."""
    data = workspace.read(workspace.resolve(path), loading.MAX_FILE_BYTES)
    suffix = suffix_of(path)
    is_source = kind_of(data[:8192], path) in ("text", "html")
    if is_source:
        read = Document(path, plain_text(data, path))
    else:
        parsed = loading.parse(data, path, token, as_text=True)
        assert isinstance(parsed, Document)
        read = parsed
    text = escape_controls(read.text[:MOST_CHARACTERS])
    if suffix in ("csv", "tsv"):
        fragments = split(_table(authoring.rows_of(text)))
    elif is_source and suffix == "txt":
        fragments = split(text, "plain", suffix)
    elif is_source and suffix not in ("md", "markdown"):
        fragments = split(text, "code", suffix)
    else:
        fragments = split(text)
    rows = text_rows("text", "", 0, "reply", fragments)
    if len(read.text) > MOST_CHARACTERS:
        rows.append(_more())
    return rows


def _table(rows: list[list[str]]) -> str:
    """Cells as a Markdown table, in which none of their text is markup."""
    width = min(max(map(len, rows), default=0), MOST_COLUMNS)
    if not width:
        return ""

    def line(cells: list[str]) -> str:
        texts = [literal(cell[:200]).replace("\n", "<br>") for cell in cells[:width]]
        texts += [" "] * (width - len(texts))
        return "|{}|".format("|".join(texts))

    ruler = "|" + "-|" * width
    return "\n".join([line(rows[0]), ruler, *map(line, rows[1:])])


def _more() -> Row:
    return ButtonRow(
        key="more", gap=8, text=tr("This is only the start. Open the file for the rest.")
    )
