"""Every action by name: for the palette, the shortcuts and the chat's menu."""

from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtGui import QKeySequence, QShortcut

from tillerman_desktop.inspector.inspector import tab_titles
from tillerman_desktop.settings.appearance import theme_titles
from tillerman_desktop.settings.panel import page_titles
from tillerman_desktop.transcript.rows import ButtonRow
from tillerman_desktop.ui.picker import Option, Picker
from tillerman_desktop.ui.widgets import Action, show_menu
from tillerman_desktop.ui.window_state import ZOOMS
from tillerman_desktop.ui.words import tr

if TYPE_CHECKING:
    from tillerman_desktop.workbench import Workbench


class Commands:
    def __init__(self, bench: "Workbench") -> None:
        self._bench, slot = bench, bench.desk.tasks.slot
        for _, action, keys in [*self._general(), ("", slot(self.open_palette), "Ctrl+K")]:
            if keys:
                shortcut = QShortcut(bench.window)
                shortcut.setKeys([QKeySequence(each) for each in keys.split()])
                shortcut.activated.connect(action)
        bench.window.header.more.clicked.connect(slot(self._open_menu))

    async def open_palette(self) -> None:
        bench, native = self._bench, QKeySequence.SequenceFormat.NativeText
        options = [Option(title, action) for title, action in self._in_the_latest_turn()]
        options += (
            Option(title, action, QKeySequence(keys.partition(" ")[0]).toString(native))
            for title, action, keys in self._general()
        )
        options += (
            Option(title, action, tr("this chat"))
            for title, action in await bench.chats.actions(bench.desk.current.scope.session)
        )
        options += (
            Option(e.title, bench.desk.tasks.slot(bench.desk.show, e.session), tr("open"))
            for e in bench.window.sidebar.list.entries
            if e.session
        )
        Picker(bench.window, tr("Type a command"), options)

    async def _open_menu(self) -> None:
        bench = self._bench
        entries = [
            (tr("System prompt…"), bench.desk.tasks.slot(bench.choices.edit_prompt)),
            (tr("Find in this chat"), self._find),
        ]
        entries += await bench.chats.actions(bench.desk.current.scope.session)
        show_menu(
            bench.window.header.more,
            [*entries, (tr("All commands…"), bench.desk.tasks.slot(self.open_palette))],
        )

    def _general(self) -> Iterator[tuple[str, Action, str]]:
        bench = self._bench
        desk, slot, choices, transfers = (
            bench.desk,
            bench.desk.tasks.slot,
            bench.choices,
            bench.transfers,
        )
        yield tr("New chat"), slot(desk.show), "Ctrl+N"
        yield tr("Search all chats"), self._search, "Ctrl+Shift+F"
        yield tr("Find in this chat"), self._find, "Ctrl+F"
        yield tr("Choose a model"), slot(choices.choose_model), "Ctrl+Shift+M"
        yield tr("Choose an agent or a workflow"), slot(choices.choose_agent), ""
        yield tr("Choose a folder"), slot(choices.choose_folder), ""
        yield tr("Choose this chat's tools"), slot(choices.choose_tools), ""
        yield tr("Edit the system prompt"), slot(choices.edit_prompt), ""
        yield tr("Attach files"), slot(bench.drafting.choose_files), "Ctrl+O"
        yield tr("Stop the run"), lambda: desk.current.stop(), "Ctrl+."
        yield tr("Pause the run"), lambda: desk.current.pause(), ""
        yield tr("Show or hide the chats"), bench.window.toggle_sidebar, "Ctrl+B"
        yield tr("Show or hide the inspector"), bench.toggle_inspector, "Ctrl+I"
        for tab, title in tab_titles().items():
            yield tr("Inspector: {}").format(title), partial(bench.open_inspector, tab), ""
        yield tr("Settings"), lambda: bench.open_settings(), "Ctrl+,"
        for page, title in page_titles().items():
            yield tr("Settings: {}").format(title), partial(bench.open_settings, page), ""
        for theme, title in theme_titles().items():
            yield tr("Theme: {}").format(title), partial(bench.app.set_look, theme), ""
        yield tr("Zoom in"), partial(self._zoom, 1), "Ctrl++ Ctrl+="
        yield tr("Zoom out"), partial(self._zoom, -1), "Ctrl+-"
        yield tr("Actual size"), partial(bench.app.set_look, zoom=100), "Ctrl+0"
        yield tr("Switch user"), slot(bench.chats.choose_user), ""
        yield tr("Show or hide the archive"), bench.window.sidebar.archive.toggle, ""
        yield tr("Import chats"), slot(transfers.import_chats), ""
        yield tr("Export all chats as Markdown"), slot(transfers.export, "markdown"), ""
        yield tr("Export all chats as JSON"), slot(transfers.export, "json"), ""
        yield tr("Back up"), slot(transfers.back_up), ""
        yield tr("Restore a backup"), slot(transfers.restore), ""
        yield tr("Quit"), bench.window.close, "Ctrl+Q"

    def _in_the_latest_turn(self) -> Iterator[tuple[str, Action]]:
        transcript, seen = self._bench.transcript, {""}
        for row in reversed(transcript.rows):
            for intent in row.intents if isinstance(row, ButtonRow) else ():
                if intent.verb and intent.label not in seen:
                    seen.add(intent.label)
                    yield intent.label, partial(transcript.intended.emit, intent, "")
                if intent.verb == "edit":
                    return

    def _search(self) -> None:
        window = self._bench.window
        self._bench.show_chat()
        if window.sidebar.isHidden():
            window.toggle_sidebar()
        window.sidebar.search.setFocus()
        window.sidebar.search.selectAll()

    def _find(self) -> None:
        self._bench.show_chat()
        self._bench.find_bar.open()

    def _zoom(self, direction: int) -> None:
        now = self._bench.app.preferences.zoom
        self._bench.app.set_look(
            zoom=next((z for z in ZOOMS[::direction] if (z - now) * direction > 0), now)
        )
