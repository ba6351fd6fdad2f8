"""Code colours and formulas. Slow work runs on a thread, and `ready` signals each result."""

import asyncio
import math
import re
import time
from collections.abc import Callable, Hashable, Iterator
from contextlib import suppress
from functools import partial
from typing import Any
from xml.etree import ElementTree

from PySide6.QtCore import QObject, QRectF, Qt, Signal
from PySide6.QtGui import QImage, QPainter
from PySide6.QtSvg import QSvgRenderer

from tillerman.system.threads import in_thread
from tillerman_desktop.text.pictures import Pictures
from tillerman_desktop.ui.tasks import Tasks

MOST_KEPT = 600
COLOURING_SECONDS = 0.1
LONGEST_FORMULA = 3000
_COLOURS = {
    "Comment": "muted",
    "Keyword": "keyword",
    "Operator.Word": "keyword",
    "Literal.String": "string",
    "Literal": "number",
    "Name.Function": "name",
    "Name.Class": "name",
    "Name.Builtin": "name",
    "Name.Tag": "name",
    "Name.Decorator": "number",
    "Name.Attribute": "number",
}
_DIFF_COLOURS = {"+": "good", "-": "danger", "@": "muted"}


class Typesetter(QObject):
    ready = Signal()

    def __init__(self, tasks: Tasks) -> None:
        super().__init__()
        self.misses = 0
        """How many requests were answered while their lexer or image was still being made."""
        self.pictures = Pictures(tasks)
        self.pictures.ready.connect(self.ready)
        self._tasks = tasks
        self._made: dict[Hashable, Any] = {}
        self._making: set[Hashable] = set()
        self._one_at_a_time = asyncio.Lock()

    def colours(self, code: str, language: str) -> Iterator[tuple[str, str]]:
        """Yield the pieces of the code, each with a colour token."""
        if language == "diff":
            for line in code.splitlines(keepends=True):
                yield line, _DIFF_COLOURS.get(line[0], "text")
            return
        lexer = None
        if language:
            lexer = self._get(_lexer, language.lower())
        if not lexer:
            yield code, "text"
            return
        shown = 0
        late = time.monotonic() + COLOURING_SECONDS
        with suppress(Exception):  # What a lexer is slow on, or fails on, stays plain.
            for _, kind, text in lexer.get_tokens_unprocessed(code + "\n"):
                if time.monotonic() > late:
                    break
                text = text[: len(code) - shown]
                if code.startswith(text, shown):
                    shown += len(text)
                    yield text, _colour_of(str(kind).removeprefix("Token."))
        yield code[shown:], "text"

    def formula(self, tex: str, display: bool, size: int, ink: str, ratio: float) -> QImage | None:
        if len(tex) > LONGEST_FORMULA:
            return None
        image: QImage | None = self._get(_formula, tex, display, size, ink, ratio)
        return image

    def _get(self, make: Callable[..., Any], *arguments: Hashable) -> Any:
        if arguments not in self._made:
            self.misses += 1
            if arguments not in self._making:
                self._making.add(arguments)
                self._tasks.spawn(self._make(make, arguments))
        return self._made.get(arguments)

    async def _make(self, make: Callable[..., Any], arguments: tuple[Hashable, ...]) -> None:
        async with self._one_at_a_time:
            try:
                self._made[arguments] = await in_thread(make, *arguments)
            except Exception:  # An unknown language or a broken formula is shown as it was written.
                self._made[arguments] = None
        self._making.remove(arguments)
        if len(self._made) > MOST_KEPT:
            del self._made[next(iter(self._made))]
        self.ready.emit()


def _colour_of(kind: str) -> str:
    for prefix, colour in _COLOURS.items():
        if kind.startswith(prefix):
            return colour
    return "text"


def _lexer(language: str) -> Any:
    import regex
    from pygments.lexer import RegexLexerMeta
    from pygments.lexers import get_lexer_by_name

    def bounded(lexer: Any, pattern: Any, flags: int, state: str) -> Any:
        """Compile a lexer's rule with `regex`, which unlike `re` takes a time limit."""
        if not isinstance(pattern, str):
            pattern = pattern.get()
        same_flags = sum(getattr(regex, flag.name or "") for flag in re.RegexFlag(flags))
        return partial(regex.compile(pattern, same_flags).match, timeout=COLOURING_SECONDS / 4)

    setattr(RegexLexerMeta, "_process_regex", bounded)  # noqa: B010
    return get_lexer_by_name(language)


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
