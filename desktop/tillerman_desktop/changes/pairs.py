"""Pictures of a photo, a page or a slide, before and after. A child process draws them."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from PySide6.QtCore import QSize, Qt, QUrl
from PySide6.QtGui import QGuiApplication, QImage, QPainter, QTextDocument, QTextImageFormat

from tillerman.core.errors import ConfigError
from tillerman.documents import viewing
from tillerman.documents.comparison import SlideChange
from tillerman.documents.pages.layout import Part
from tillerman.system.cancellation import CancellationToken
from tillerman_desktop.changes.writer import Writer
from tillerman_desktop.text.pictures import Recipe, picture_of
from tillerman_desktop.ui import theme
from tillerman_desktop.ui.words import tr

PIXELS = 900
MOST_PAGES = 20
COMPACT_HEIGHT = 160


@dataclass(frozen=True, slots=True)
class Pair:
    before: QImage | None
    after: QImage | None
    title: str = ""


@dataclass(frozen=True, slots=True)
class Drawn:
    pairs: dict[int, Pair] = field(default_factory=dict)
    remark: str = ""


def of_picture(before: bytes, after: bytes, name: str, token: CancellationToken) -> Drawn:
    """This blocks, like the other functions that draw, and raises `ConfigError`."""
    return Drawn({0: Pair(_picture(before, name, token), _picture(after, name, token))})


def of_pages(before: bytes, after: bytes, name: str, token: CancellationToken) -> Drawn:
    """Draw the first pages of two PDFs, and keep those that look different."""
    numbers = range(1, MOST_PAGES + 1)
    old, old_count = _pages(before, name, numbers, token)
    new, new_count = _pages(after, name, numbers, token)
    pairs = {}
    for number in numbers:
        if old.get(number) != new.get(number):
            title = tr("Page {}").format(number)
            pairs[number] = Pair(old.get(number), new.get(number), title)
    if max(old_count, new_count) > MOST_PAGES:
        return Drawn(pairs, tr("Only the first {} pages were looked at.").format(MOST_PAGES))
    if not pairs:
        return Drawn(pairs, tr("The file has changed, but its pages look the same."))
    if len(pairs) < max(old_count, new_count):
        return Drawn(pairs, tr("The other pages look the same."))
    return Drawn(pairs)


def of_slides(
    slides: Sequence[SlideChange], before: bytes, after: bytes, name: str, token: CancellationToken
) -> Drawn:
    """Draw the first changed slides. The pairs are by position in `slides`."""
    places = [_places(slide) for slide in slides[:MOST_PAGES]]
    old, _ = _pages(before, name, [was for was, _ in places], token)
    new, _ = _pages(after, name, [now for _, now in places], token)
    return Drawn({at: Pair(old.get(was), new.get(now)) for at, (was, now) in enumerate(places)})


def _places(slide: SlideChange) -> tuple[int, int]:
    """The slide's number before and after, with 0 for none."""
    if slide.change == "added":
        return 0, slide.number
    if slide.change == "removed":
        return slide.number, 0
    return slide.old_number or slide.number, slide.number


def _pages(
    data: bytes, name: str, numbers: Sequence[int], token: CancellationToken
) -> tuple[dict[int, QImage], int]:
    """Draw those of the pages that exist, and count all."""
    if not (data and any(numbers)):
        return {}, 0
    layout = viewing.laid_out(data, name, token)
    parts = [Part(number, PIXELS) for number in numbers if 0 < number <= len(layout.pages)]
    drawn = zip(parts, viewing.pictures(layout, parts, name, token), strict=True)
    return {part.page: QImage.fromData(image.data) for part, image in drawn}, len(layout.pages)


def _picture(data: bytes, name: str, token: CancellationToken) -> QImage | None:
    if not data:
        return None
    recipe = Recipe("svg" if name.lower().endswith(".svg") else "image", width=PIXELS)
    picture = picture_of(data, recipe, "", token)
    if picture.error:
        raise ConfigError(tr("This cannot be drawn: {}").format(picture.error))
    return picture.image


def write_pair(writer: Writer, pair: Pair) -> None:
    """Write the pictures side by side, each below its caption."""
    captioned = ((tr("Before"), pair.before), (tr("After"), pair.after))
    sides = [(caption, image) for caption, image in captioned if image is not None]
    if not sides:
        return
    if pair.title:
        writer.heading(pair.title)
    room = QSize(writer.width // len(sides) - theme.scaled(12), PIXELS)
    if writer.is_compact:
        room.setHeight(theme.scaled(COMPACT_HEIGHT))
    table = writer.table(2, len(sides), has_lines=False)
    for across, (caption, image) in enumerate(sides):
        writer.put(table.cellAt(0, across).firstCursorPosition(), caption, "small")
        size = image.size().scaled(room.boundedTo(image.size()), Qt.AspectRatioMode.KeepAspectRatio)
        size = size.expandedTo(QSize(1, 1))
        form = QTextImageFormat()
        form.setName(f"picture:{image.cacheKey()}")
        form.setWidth(size.width())
        form.setHeight(size.height())
        kind = QTextDocument.ResourceType.ImageResource
        writer.document.addResource(kind, QUrl(form.name()), _framed(image, size))
        table.cellAt(1, across).firstCursorPosition().insertImage(form)


def _framed(image: QImage, size: QSize) -> QImage:
    """Scale the picture, which a document would do coarsely, and draw a line round it."""
    ratio = QGuiApplication.primaryScreen().devicePixelRatio()
    smooth = Qt.TransformationMode.SmoothTransformation
    scaled = image.scaled(size * ratio, Qt.AspectRatioMode.IgnoreAspectRatio, smooth)
    scaled = scaled.convertToFormat(QImage.Format.Format_ARGB32_Premultiplied)
    with QPainter(scaled) as painter:
        painter.setPen(theme.colour("line"))
        painter.drawRect(scaled.rect().adjusted(0, 0, -1, -1))
    return scaled
