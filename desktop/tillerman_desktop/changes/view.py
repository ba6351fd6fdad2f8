"""The widget that shows one file's `Difference`."""

import math
import time
from collections.abc import Callable, Iterator
from functools import partial

from PySide6.QtCore import QEvent, QSize, Qt, QTimer, Signal
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QSizePolicy, QTextEdit

from tillerman.core.errors import TillermanError
from tillerman.documents.comparison import Comparison
from tillerman.documents.difference import Difference, Lines, Pictures, Sizes
from tillerman.system.cancellation import CancellationToken
from tillerman.system.files import size_label
from tillerman.system.threads import in_stoppable_thread
from tillerman_desktop.changes import lines, office, pairs
from tillerman_desktop.changes.writer import Writer
from tillerman_desktop.ui import theme
from tillerman_desktop.ui.tasks import Latest, Tasks
from tillerman_desktop.ui.words import tr

SLICE_SECONDS = 0.008
COMPACT_SIZE = 14
"""A compact view ends after about this many paragraphs and rows."""
LEAST_SIZE = 4


class ChangeView(QTextEdit):
    """Shows a change in the file's own words, cells or pictures.

    A full view scrolls, and is written in slices of time. A compact one shows only the first
    changes, never scrolls, and says through `heightForWidth` how tall it has to be.
    """

    grown = Signal()
    """A compact view's pictures have arrived, so it needs another height."""

    def __init__(self, tasks: Tasks, is_compact: bool = False, is_proposed: bool = False) -> None:
        super().__init__(readOnly=True, undoRedoEnabled=False, tabChangesFocus=True)
        self.has_more = False
        """True if a compact view has left out some changes."""
        self._is_compact = is_compact
        self._is_proposed = is_proposed
        self._most = COMPACT_SIZE if is_compact else 0
        self._fitted = QSize()
        self._subject: Difference | str = ""
        self._is_whole_file = False
        self._drawn = pairs.Drawn()
        self._drawing = drawing = Latest(tasks)
        self.destroyed.connect(lambda: drawing.cancel())
        self._writer = Writer(self.document(), 0, self._most)
        self._steps: Iterator[None] = iter(())
        self._place = 0
        self._slices = QTimer(self, interval=0)
        self._slices.timeout.connect(self._write_slice)
        self._rewriting = QTimer(self, singleShot=True, interval=30)
        self._rewriting.timeout.connect(self._rewrite)
        self.setObjectName("changes")
        self.setAccessibleName(tr("What has changed"))
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.document().setDocumentMargin(2)
        if is_compact:
            self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
            self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
            policy = QSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Preferred)
            policy.setHeightForWidth(True)
            self.setSizePolicy(policy)
        else:  # A bar that came and went would change the width that the grids are made for.
            self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOn)

    def show_difference(
        self,
        difference: Difference,
        name: str = "",
        before: bytes | None = None,
        after: bytes | None = None,
    ) -> None:
        """Show a change. With both contents, a deck's slides are drawn too.

        With only one, the file is new or deleted, and nothing is said of its other parts.
        """
        self._start(difference, (before is None) != (after is None))
        self.setAccessibleDescription(difference.text())  # Screen readers skip strike-outs.
        if isinstance(difference, Pictures):
            draw = pairs.of_pages if difference.kind == "pdf" else pairs.of_picture
            self._draw(partial(draw, difference.before or b"", difference.after or b"", name))
        elif isinstance(difference, Comparison) and difference.slides and before and after:
            self._draw(partial(pairs.of_slides, difference.slides, before, after, name))
        self._rewrite()

    def show_message(self, text: str) -> None:
        """Show a quiet sentence in place of a change."""
        self._start(text, False)
        self.setAccessibleDescription("")
        self._rewrite()

    def _start(self, subject: Difference | str, is_whole_file: bool) -> None:
        self._drawing.cancel()
        self._subject = subject
        self._is_whole_file = is_whole_file
        self._drawn = pairs.Drawn()
        self._fitted = QSize()
        self._place = 0
        self.verticalScrollBar().setValue(0)

    def _draw(self, draw: Callable[[CancellationToken], pairs.Drawn]) -> None:
        async def work() -> None:
            try:
                self._drawn = await in_stoppable_thread(draw)
            except TillermanError as error:
                self._drawn = pairs.Drawn(remark=str(error))
            self._rewrite()
            self.updateGeometry()
            self.grown.emit()

        self._drawn = pairs.Drawn(remark=tr("Drawing the pictures…"))
        self._drawing.start(work())

    def _rewrite(self, width: int = 0) -> None:
        self._rewriting.stop()
        self._place = self._place or self.verticalScrollBar().value()
        self.document().clear()
        self.document().setDefaultFont(theme.font(1.05))
        room = (width or self.viewport().width()) - 2 * round(self.document().documentMargin())
        self._writer = Writer(self.document(), room, self._most, self._is_proposed)
        self._steps = self._changes()
        self.has_more = False
        self._write_slice()

    def _write_slice(self) -> None:
        writer = self._writer
        ends = time.monotonic() + SLICE_SECONDS
        self._slices.stop()
        with writer.at_once():
            for _ in self._steps:
                if self._is_compact and writer.size >= self._most:
                    self.has_more = True
                    writer.line(tr("There are more changes below these."), "muted")
                    break
                if not self._is_compact and time.monotonic() > ends:
                    self._slices.start()
                    return
            self._write_ending()
        if self._place:
            self.verticalScrollBar().setValue(self._place)
            self._place = 0

    def _changes(self) -> Iterator[None]:
        """Write the changes. The writing may pause, or end, at each step."""
        match self._subject:
            case Comparison():
                yield from office.write_comparison(self._writer, self._subject, self._drawn.pairs)
            case Lines():
                yield from lines.write_lines(self._writer, self._subject)
            case Pictures():
                for pair in self._drawn.pairs.values():
                    yield
                    pairs.write_pair(self._writer, pair)

    def _write_ending(self) -> None:
        writer = self._writer
        if self._drawn.remark:
            writer.line(self._drawn.remark, "muted", 16)
        match self._subject:
            case Comparison():
                office.write_ending(writer, self._subject, not self.has_more)
            case Lines() if not self.has_more:
                lines.write_ending(writer, self._subject, self._is_whole_file)
            case Sizes():
                writer.line(_sizes_in_words(self._subject))
                unknown = tr("What is inside this file cannot be compared.")
                writer.line(self._subject.why or unknown, "muted")
            case str():
                writer.line(self._subject, "muted")

    def heightForWidth(self, width: int) -> int:
        if not self._is_compact:
            return -1
        inner = self._inner(width)
        if self._is_made_for_another(inner):
            self._rewrite(inner)
        self.document().setTextWidth(inner)
        return math.ceil(self.document().size().height()) + 2 * self.frameWidth()

    def fit_within(self, room: QSize) -> None:
        """Give a compact view its height, and leave out more changes if it would be too tall."""
        if room != self._fitted:
            self._fitted = room
            if self._most != COMPACT_SIZE:
                self._most = COMPACT_SIZE
                self._rewrite(self._inner(room.width()))
            while self.heightForWidth(room.width()) > room.height() and self._most > LEAST_SIZE:
                self._most = max(min(self._most, self._writer.size) - 1, LEAST_SIZE)
                self._rewrite(self._inner(room.width()))
        self.setFixedHeight(self.heightForWidth(room.width()))

    def _inner(self, width: int) -> int:
        return width - 2 * self.frameWidth()

    def minimumSizeHint(self) -> QSize:
        return QSize(theme.scaled(120), 0)

    def _is_made_for_another(self, width: int) -> bool:
        room = width - 2 * round(self.document().documentMargin())
        return self._writer.depends_on_width and self._writer.width != room

    def resizeEvent(self, event: QResizeEvent) -> None:
        if not self._is_compact:  # Qt can round a full-width table up by a pixel.
            self.setLineWrapMode(QTextEdit.LineWrapMode.FixedPixelWidth)
            self.setLineWrapColumnOrWidth(self.viewport().width() - 2)
        super().resizeEvent(event)
        if self._is_made_for_another(self.viewport().width()):
            self._rewriting.start()

    def changeEvent(self, event: QEvent) -> None:
        super().changeEvent(event)
        if event.type() == QEvent.Type.StyleChange and hasattr(self, "_rewriting"):
            self._rewriting.start()


def _sizes_in_words(sizes: Sizes) -> str:
    if sizes.before is None:
        return tr("A new file of {}.").format(size_label(sizes.after or 0))
    if sizes.after is None:
        return tr("The file had {}.").format(size_label(sizes.before))
    before = size_label(sizes.before)
    return tr("Its size goes from {} to {}.").format(before, size_label(sizes.after))
