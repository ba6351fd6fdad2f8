"""The widgets of diagrams, pages and the cards of files."""

from dataclasses import replace
from functools import partial

from PySide6.QtCore import QRectF, QSize, Qt
from PySide6.QtGui import QImage, QMouseEvent, QPainter, QPaintEvent, QPen, QPixmap
from PySide6.QtWidgets import QWidget

from tillerman_desktop.plain_text import escape_controls
from tillerman_desktop.text.pictures import Picture, Recipe
from tillerman_desktop.transcript import actions
from tillerman_desktop.transcript.file_kinds import can_be_opened, picture_kind, suffix_of
from tillerman_desktop.transcript.row_view import RowView, ViewContext
from tillerman_desktop.transcript.rows import FileRow, PictureRow
from tillerman_desktop.ui import layouts, theme
from tillerman_desktop.ui.file_icons import icon_of
from tillerman_desktop.ui.sheets import text_area
from tillerman_desktop.ui.widgets import Button, Elided, Label, fill, smooth_painter
from tillerman_desktop.ui.words import as_tip, dotted, tr

NARROW_CARD = 520
"""Below this width, a file's name needs the room of the words Show in folder."""
THUMBNAIL = 44
MARGIN = 10


class PictureView(RowView[PictureRow]):
    """Shows a picture. If it cannot be drawn, shows the reason and the picture's source."""

    def __init__(self, parent: QWidget, shared: ViewContext) -> None:
        super().__init__(parent, shared)
        self.picture: Picture | None = None
        self._box = QRectF()
        self._kept = (0, 0), QImage()
        self._status = Label("", "muted", wrap=True)
        self._source = text_area(tr("Source"), "", 8, mono=True)
        self._source.setReadOnly(True)
        self._button = Button(
            tr("Source"), lambda: shared.act(actions.ShowSource(self.row.recipe.source)), "quiet"
        )
        foot = layouts.row(self._status, self._button)
        foot.setStretch(0, 1)
        self.setLayout(layouts.column(None, foot, self._source, spacing=2))

    def show_row(self, row: PictureRow) -> None:
        is_dark = row.recipe.kind == "mermaid" and theme.colour("text").lightness() > 128
        made = self.shared.typesetter.pictures.get(replace(row.recipe, is_dark=is_dark))
        self.picture = made
        self.is_provisional = made is None
        has_failed = bool(made and made.error)
        status = ""
        tip = ""
        source = ""
        if made is None:
            status = tr("Drawing…")
        elif has_failed:
            status = tr("This cannot be drawn: {}").format(escape_controls(made.error))
            source = escape_controls(row.recipe.source)
        else:
            tip = tr("Click to enlarge")
        self._status.setText(status)
        self.setToolTip(as_tip(tip))
        self._source.setPlainText(source)
        self._source.setVisible(has_failed and bool(row.recipe.source))
        self._button.setVisible(bool(row.recipe.source) and not has_failed)
        self.setAccessibleName(tr("Picture: {}").format(row.recipe.path or row.recipe.source[:300]))

    def fit(self, row: PictureRow, width: int) -> int:
        below = super().fit(row, width)
        made = self.picture
        if made is None:
            self._box = QRectF()
            return below + theme.scaled(200)  # Room for the picture that is coming.
        if made.error:
            self._box = QRectF()
            return below
        shown = max(min(theme.scaled(made.width), width - 2 * MARGIN), 1)
        height = shown * made.image.height() / max(made.image.width(), 1)
        self._box = QRectF((width - shown) / 2, MARGIN, shown, height)
        total = round(height) + 2 * MARGIN
        if row.recipe.source:
            total += below
        return total

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if self.picture and self._box.contains(event.position()):
            self.shared.act(actions.Enlarge(self.picture.image))

    def paintEvent(self, event: QPaintEvent) -> None:
        if self.picture and not self._box.isEmpty():
            with smooth_painter(self) as painter:
                fill(painter, QRectF(0, 0, self.width(), self._box.bottom() + MARGIN), "sunken", 10)
                painter.drawImage(self._box, self._scaled(self.picture.image))

    def _scaled(self, image: QImage) -> QImage:
        """Scale the image by averaging. The painter only samples, which ruins small print."""
        width = round(self._box.width() * self.devicePixelRatio())
        key = (image.cacheKey(), width)
        if self._kept[0] != key:
            self._kept = key, image.scaledToWidth(width, Qt.TransformationMode.SmoothTransformation)
        return self._kept[1]


class FileView(RowView[FileRow]):
    def __init__(self, parent: QWidget, shared: ViewContext) -> None:
        super().__init__(parent, shared)
        self._picture = Button("", partial(self._use, "preview"), icon="file")
        self._picture.icon_size = 30
        self._name = Elided("", "strong")
        self._about = Elided("", "muted")
        self._open = Button(tr("Open"), partial(self._use, "open"), "quiet")
        self._locate = Button(tr("Show in folder"), partial(self._use, "show in folder"), "quiet")
        self._locate_icon = Button(tr("Show in folder"), self._locate.click, icon="folder")
        names = layouts.column(None, self._name, self._about, None, spacing=0)
        buttons = self._open, self._locate, self._locate_icon
        line = layouts.row(self._picture, names, *buttons, margins=6, spacing=6)
        line.setStretch(1, 1)
        self.setLayout(layouts.column(layouts.frame(line, "card")))
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        for label in (self._name, self._about):
            label.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)

    def show_row(self, row: FileRow) -> None:
        parent, _, name = escape_controls(row.path).rpartition("/")
        self._name.setText(name)
        self._about.setText(dotted(_kind_in_words(row.path), parent))
        self._picture.set_text(tr("Preview {}").format(name))
        self._open.named(name).setVisible(can_be_opened(row.path))
        self._locate.named(name)
        self._locate_icon.named(name)
        side = theme.scaled(THUMBNAIL)
        self.is_provisional = False
        self._picture.setFixedSize(side + 6, side + 6)
        self._picture.set_icon(*icon_of(row.path))
        kind = picture_kind(row.path)
        if kind:
            recipe = Recipe(kind, "", row.folder, row.path, row.version, width=4 * THUMBNAIL)
            made = self.shared.typesetter.pictures.get(recipe)
            self.is_provisional = made is None
            if made and not made.error:
                self._picture.set_icon("")
                self._picture.setIcon(_outlined(made.image))
                self._picture.setIconSize(QSize(side, side))

    def present(self, row: FileRow, width: int) -> int:
        is_narrow = width < theme.scaled(NARROW_CARD)
        self._locate.setVisible(not is_narrow)
        self._locate_icon.setVisible(is_narrow)
        return super().present(row, width)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if event.button() == Qt.MouseButton.LeftButton:
            self._use("preview")

    def _use(self, how: actions.FileUse) -> None:
        self.shared.act(actions.UseFile(how, self.row.folder, self.row.path))


def _outlined(image: QImage) -> QPixmap:
    """Draw an edge around the image, or a white page would be lost on a light card."""
    pixmap = QPixmap.fromImage(image)
    with QPainter(pixmap) as painter:
        painter.setPen(QPen(theme.colour("muted"), max(image.width(), image.height()) / THUMBNAIL))
        painter.drawRect(pixmap.rect())
    return pixmap


def _kind_in_words(path: str) -> str:
    words = {
        "kind_document": tr("Document"),
        "kind_workbook": tr("Spreadsheet"),
        "kind_deck": tr("Presentation"),
        "kind_picture": tr("Picture"),
        "kind_text": tr("Text"),
    }
    icon, _ = icon_of(path)
    return words.get(icon) or suffix_of(path).upper()[:12] or tr("File")
