"""Code colours and formulas. Both are made off the GUI thread, and `ready` signals each result."""

import asyncio
import math
from collections.abc import Sequence
from xml.etree import ElementTree

from PySide6.QtCore import QObject, QRectF, Qt, Signal
from PySide6.QtGui import QImage, QPainter
from PySide6.QtSvg import QSvgRenderer

from tillerman.system import worker
from tillerman.system.cancellation import CancellationToken
from tillerman.system.threads import in_stoppable_thread, in_thread
from tillerman_desktop.text.pictures import Pictures
from tillerman_desktop.ui.tasks import Latest, Tasks

MOST_KEPT = 600
MOST_WAITING = 24
"""Blocks of code. Older ones are dropped, and a row that is still in sight asks again."""
COLOURING_SECONDS = 5
LONGEST_FORMULA = 3000
_DIFF_COLOURS = {"+": "good", "-": "danger", "@": "muted"}

_Block = tuple[str, str]
"""Code and its language."""
_Pieces = Sequence[tuple[str, str]]
"""The pieces of some code, each with a colour token."""
_Formula = tuple[str, bool, int, str, float]


class Typesetter(QObject):
    ready = Signal()

    def __init__(self, tasks: Tasks) -> None:
        super().__init__()
        self.misses = 0
        """How many requests were answered while their colours or image were still being made."""
        self.pictures = Pictures(tasks)
        self.pictures.ready.connect(self.ready)
        self._tasks = tasks
        self._coloured: dict[_Block, _Pieces] = {}
        self._wanted: list[_Block] = []
        self._colouring = Latest(tasks)
        self._formulas: dict[_Formula, QImage | None] = {}
        self._making: set[_Formula] = set()
        self._one_at_a_time = asyncio.Lock()

    def colours(self, code: str, language: str) -> _Pieces:
        """The code's pieces. It is one plain piece until a child process has coloured it."""
        if language == "diff":
            lines = code.splitlines(keepends=True)
            return [(line, _DIFF_COLOURS.get(line[0], "text")) for line in lines]
        block = code, language
        if language and block not in self._coloured:
            self.misses += 1
            if block not in self._wanted:
                self._wanted = [*self._wanted[1 - MOST_WAITING :], block]
            if not self._colouring.is_running:
                self._colouring.start(self._colour_the_wanted())
        return self._coloured.get(block, [(code, "text")])

    def formula(self, tex: str, display: bool, size: int, ink: str, ratio: float) -> QImage | None:
        formula = tex, display, size, ink, ratio
        if len(tex) <= LONGEST_FORMULA and formula not in self._formulas:
            self.misses += 1
            if formula not in self._making:
                self._making.add(formula)
                self._tasks.spawn(self._make(formula))
        return self._formulas.get(formula)

    async def _colour_the_wanted(self) -> None:
        while blocks := self._wanted:
            self._coloured |= await in_stoppable_thread(_coloured, blocks)
            self._wanted = [each for each in self._wanted if each not in blocks]
            self._coloured = dict(list(self._coloured.items())[-MOST_KEPT:])
            self.ready.emit()

    async def _make(self, formula: _Formula) -> None:
        async with self._one_at_a_time:
            try:
                self._formulas[formula] = await in_thread(_formula, *formula)
            except Exception:  # A broken formula is shown as it was written.
                self._formulas[formula] = None
        self._making.remove(formula)
        if len(self._formulas) > MOST_KEPT:
            del self._formulas[next(iter(self._formulas))]
        self.ready.emit()


def _coloured(blocks: Sequence[_Block], token: CancellationToken) -> dict[_Block, _Pieces]:
    """Colour the blocks in one child process. If that fails, they all stay plain. This blocks."""
    request = {"blocks": blocks}
    try:
        answer, _ = worker.ask(
            "tillerman.documents.colouring", request, b"", token, COLOURING_SECONDS
        )
    except (worker.WorkerError, OSError):
        return {(code, language): [(code, "text")] for code, language in blocks}
    return dict(zip(blocks, answer["blocks"], strict=True))


def _formula(tex: str, display: bool, size: int, ink: str, ratio: float) -> QImage | None:
    import ziamath

    ziamath.config.svg2 = False  # Qt misplaces symbols.
    svg = ziamath.Latex(tex, size=size, inline=not display, color=ink).svgxml()
    _, top, width, height = map(float, svg.attrib["viewBox"].split())
    if not (0 < width < 6000 and 0 < height < 3000):
        return None
    if display:
        half = height / 2
        y = 0.0
    else:
        # A line of text centres an image on its own axis, a quarter em above the baseline.
        axis = -size / 4
        half = max(axis - top, top + height - axis)
        y = half - axis + top
    pixels = math.ceil(width * ratio), math.ceil(2 * half * ratio)
    image = QImage(*pixels, QImage.Format.Format_ARGB32_Premultiplied)
    image.setDevicePixelRatio(ratio)
    image.fill(Qt.GlobalColor.transparent)
    for element in svg.iter():
        is_shape = element.tag in ("svg", "g", "path", "rect", "line", "ellipse")
        if not is_shape or "href" in str(element.attrib):
            element.clear()
    with QPainter(image) as painter:
        box = QRectF(0, y, width, height)
        QSvgRenderer(ElementTree.tostring(svg)).render(painter, box)
    return image
