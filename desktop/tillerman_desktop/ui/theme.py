"""Colours, fonts and icons. All of them follow from the application's palette and font."""

import tomllib
from functools import cache, lru_cache
from pathlib import Path
from string import Template
from typing import Any

from PySide6.QtCore import QObject, Qt, Signal
from PySide6.QtGui import QColor, QFont, QFontDatabase, QIcon, QPainter, QPalette, QPixmap
from PySide6.QtSvg import QSvgRenderer
from PySide6.QtWidgets import QApplication

import tillerman_resources

RESOURCES = Path(tillerman_resources.__file__).parent
_ROLES = {
    "Window": "page",
    "Base": "raised",
    "AlternateBase": "sunken",
    "Button": "raised",
    "WindowText": "text",
    "Text": "text",
    "ButtonText": "text",
    "PlaceholderText": "muted",
    "Highlight": "selection",
    "HighlightedText": "text",
    "Link": "accent",
    "Accent": "accent",
}


@cache
def table(name: str) -> dict[str, Any]:
    return tomllib.loads((RESOURCES / f"{name}.toml").read_text("utf-8"))


def colour(token: str) -> QColor:
    is_dark = QApplication.palette().window().color().lightness() < 128
    light, dark = table("colours")[token]
    return QColor(dark if is_dark else light)


def font(scale: float = 1, *, mono: bool = False, bold: bool = False) -> QFont:
    usual = QApplication.font()
    made = QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont) if mono else QFont(usual)
    made.setPointSizeF(usual.pointSizeF() * scale)
    made.setWeight(QFont.Weight.DemiBold if bold else QFont.Weight.Normal)
    return made


def scaled(pixels: float) -> int:
    """Scale a length by the size of the application's font."""
    return round(pixels * QApplication.font().pointSizeF() / 10)


def icon(name: str, token: str = "muted") -> QIcon:
    return _icon(name, colour(token).name(), scaled(18))


@lru_cache(256)
def _icon(name: str, stroke: str, size: int) -> QIcon:
    path = table("icons")[name]
    tint = ""
    weight = 1.8
    if name.startswith("kind_"):
        tint = f'<path d="{path.partition("z")[0]}z" fill="{stroke}" fill-opacity="0.14"/>'
        weight = 1.5
    renderer = QSvgRenderer(
        f'<svg viewBox="0 0 24 24">{tint}<path d="{path}" fill="none" stroke="{stroke}" '
        f'stroke-width="{weight}" stroke-linecap="round" stroke-linejoin="round"/></svg>'.encode()
    )
    made = QIcon()
    for ratio in (1, 2, 3, 4):
        pixmap = QPixmap(size * ratio, size * ratio)
        pixmap.fill(Qt.GlobalColor.transparent)
        with QPainter(pixmap) as painter:
            renderer.render(painter)
        made.addPixmap(pixmap)
    return made


class Theme(QObject):
    """The application's look. `scheme` is light, dark or system, and `zoom` a percentage."""

    changed = Signal()

    def __init__(self, application: QApplication) -> None:
        super().__init__()
        self._application = application
        system_font = QFontDatabase.systemFont(QFontDatabase.SystemFont.GeneralFont)
        self._points = max(system_font.pointSizeF(), 10)
        self.scheme = "system"
        self.zoom = 100
        application.styleHints().colorSchemeChanged.connect(self._follow_system)

    def apply(self, scheme: str = "", zoom: int = 0) -> None:
        """Restyle every widget. An argument that is left out keeps its current value."""
        self.scheme = scheme or self.scheme
        self.zoom = zoom or self.zoom
        application = self._application
        system_is_dark = application.styleHints().colorScheme() == Qt.ColorScheme.Dark
        if self.scheme == "dark" or (self.scheme == "system" and system_is_dark):
            colours = {token: dark for token, (_, dark) in table("colours").items()}
        else:
            colours = {token: light for token, (light, _) in table("colours").items()}
        palette = QPalette(QColor(colours["raised"]), QColor(colours["page"]))
        for role, token in _ROLES.items():
            palette.setColor(QPalette.ColorRole[role], QColor(colours[token]))
        usual = application.font()
        usual.setPointSizeF(self._points * self.zoom / 100)
        sheet = Template((RESOURCES / "window.qss").read_text("utf-8"))
        application.setStyleSheet("")  # Styled widgets would keep their font and palette.
        application.setPalette(palette)
        application.setFont(usual)
        application.setStyleSheet(
            sheet.substitute(colours, title=usual.pointSizeF() * 1.6, folder=RESOURCES.as_posix())
        )
        self.changed.emit()

    def _follow_system(self) -> None:
        self.apply()
