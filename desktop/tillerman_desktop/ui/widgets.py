"""Small controls. Whatever text they are given is shown as text."""

from collections.abc import Callable, Iterable

from PySide6.QtCore import QEvent, QModelIndex, QPersistentModelIndex, QPoint, QRectF, QSize, Qt
from PySide6.QtGui import QKeyEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import (
    QAbstractButton,
    QApplication,
    QCheckBox,
    QLabel,
    QLineEdit,
    QMenu,
    QProgressBar,
    QPushButton,
    QSizePolicy,
    QWidget,
)

from tillerman_desktop.ui import theme
from tillerman_desktop.ui.popups import pop_up, round_edit_menu
from tillerman_desktop.ui.words import as_caption, as_tip

Slot = Callable[[], object]
Index = QModelIndex | QPersistentModelIndex


class Label(QLabel):
    def __init__(self, text: str = "", role: str = "", *, wrap: bool = False) -> None:
        super().__init__()
        self.setTextFormat(Qt.TextFormat.PlainText)
        self.setProperty("role", role)
        self.setWordWrap(wrap)
        self.setText(text)
        if wrap:
            self.setMinimumWidth(40)
            self.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)

    def show_text(self, text: str) -> None:
        """Set the text, and hide the label if that is empty."""
        self.setText(text)
        self.setVisible(bool(text))


class Elided(Label):
    """A one-line label that shortens its text when there is no room."""

    def minimumSizeHint(self) -> QSize:
        return QSize(24, super().minimumSizeHint().height())

    def paintEvent(self, event: QPaintEvent) -> None:
        metrics = self.fontMetrics()
        text = metrics.elidedText(self.text(), Qt.TextElideMode.ElideRight, self.width() + 1)
        with QPainter(self) as painter:
            painter.drawText(self.rect(), self.alignment(), text)


class Button(QPushButton):
    """A push button. With the role icon or send, the text is only its name and its tooltip."""

    icon_size = 18

    def __init__(
        self, text: str, action: Slot | None = None, role: str = "", icon: str = ""
    ) -> None:
        super().__init__()
        usual_role = "icon" if icon else "plain"
        self._role = role or usual_role
        self.setProperty("role", self._role)
        self.setAutoDefault(False)
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        self._widest = 400
        self._elision = Qt.TextElideMode.ElideMiddle
        self._icon = icon, ""
        self._caption: str | None = None
        self.set_text(text)
        self.set_icon(icon)
        if role != "nav":
            self.setSizePolicy(QSizePolicy.Policy.Fixed, QSizePolicy.Policy.Fixed)
        if action:
            self.clicked.connect(lambda: action())

    def set_text(self, text: str, purpose: str = "") -> None:
        """Set the text. `purpose` names a button whose text does not, such as a current choice."""
        self._text = text, purpose
        name = f"{purpose}: {text}" if purpose else text
        self.setAccessibleName(name)
        if self._role in ("icon", "send"):
            self.setToolTip(as_tip(name))
            return
        shown = self._caption
        if shown is None:
            shown = self.fontMetrics().elidedText(text, self._elision, self._widest)
        if shown == text:
            self.setToolTip("")
        else:
            self.setToolTip(as_tip(name))
        caption = as_caption(shown)
        if self._role == "nav" and self._icon[0]:
            caption = f" {caption}"
        self.setText(caption)

    def named(self, name: str) -> "Button":
        """Add `name` for screen readers, to tell apart buttons that have the same text."""
        self.set_text(self._text[0], name)
        return self

    def shorten(self, caption: str | None) -> None:
        """Show the caption, and move the text to the tooltip. None shows the text again."""
        self._caption = caption
        self.set_text(*self._text)

    def limit_width(self, pixels: int, is_prose: bool = False) -> None:
        """A name that is too long loses its middle, and prose its end."""
        self._elision = Qt.TextElideMode.ElideRight if is_prose else Qt.TextElideMode.ElideMiddle
        self._widest = pixels
        self.set_text(*self._text)

    def set_icon(self, name: str, token: str = "") -> None:
        usual_token = "on_accent" if self._role in ("primary", "send") else "muted"
        self._icon = name, token or usual_token
        if name:
            self.setIcon(theme.icon(*self._icon))
            self.setIconSize(QSize(1, 1) * theme.scaled(self.icon_size))

    def changeEvent(self, event: QEvent) -> None:
        if event.type() == QEvent.Type.StyleChange:
            self.set_icon(*self._icon)
        super().changeEvent(event)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if not is_enter(event):
            super().keyPressEvent(event)
        elif not event.isAutoRepeat():  # A key that is still held was meant for something else.
            self.click()


class Switch(QCheckBox):
    def __init__(
        self, name: str, on: bool, toggled: Callable[[bool], object] | None = None
    ) -> None:
        super().__init__()
        self.setAccessibleName(name)
        self.setChecked(on)
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        self.setFixedSize(38, 24)
        if toggled:
            self.clicked.connect(lambda: toggled(self.isChecked()))

    def hitButton(self, position: QPoint) -> bool:
        return self.rect().contains(position)

    def paintEvent(self, event: QPaintEvent) -> None:
        if self.isChecked():
            track = "accent"
            knob_left = 19
        else:
            track = "edge"
            knob_left = 5
        outline = "text" if self.hasFocus() else ""
        with smooth_painter(self) as painter:
            fill(painter, QRectF(2, 2, 34, 20), track, 10, outline)
            fill(painter, QRectF(knob_left, 5, 14, 14), "page", 7)


class TickBox(Switch):
    """A switch for choosing among the items of a list."""

    def paintEvent(self, event: QPaintEvent) -> None:
        on = self.isChecked()
        if on:
            ground = "accent"
            outline = ""
        else:
            ground = ""
            outline = "muted"
        if self.hasFocus():
            outline = "text"
        box = QRectF(10, 3, 18, 18)
        with smooth_painter(self) as painter:
            fill(painter, box, ground, 4, outline)
            if on:
                theme.icon("check", "page").paint(painter, box.toRect().adjusted(2, 2, -2, -2))


def line_edit(name: str, text: str = "", placeholder: str = "") -> QLineEdit:
    edit = QLineEdit(text, placeholderText=placeholder)
    edit.setAccessibleName(name)
    round_edit_menu(edit)
    return edit


def progress_bar(name: str) -> QProgressBar:
    bar = QProgressBar(maximum=1000, textVisible=False)
    bar.setAccessibleName(name)
    return bar


def show_menu(
    at: QWidget,
    entries: Iterable[tuple[str, Slot | None]],
    position: QPoint | None = None,
    current: str | None = None,
) -> None:
    """Open a menu below the widget, or at a position in it. Entries with no action are disabled.

    The entry whose text is `current` is ticked.
    """
    menu = QMenu(at.window())
    for text, action in entries:
        entry = menu.addAction(as_caption(text))
        entry.setEnabled(action is not None)
        entry.setCheckable(text == current)
        entry.setChecked(text == current)
        if action:
            entry.triggered.connect(lambda _=False, action=action: action())
    corner = at.mapToGlobal(position or QPoint(0, at.height()))
    window = at.window().geometry()
    furthest = max(window.right() - menu.sizeHint().width() - 8, window.left())
    corner.setX(min(corner.x(), furthest))
    pop_up(menu, corner)


def exclusive(buttons: Iterable[QAbstractButton]) -> None:
    for button in buttons:
        button.setCheckable(True)
        button.setAutoExclusive(True)


def smooth_painter(widget: QWidget) -> QPainter:
    painter = QPainter(widget)
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    return painter


def fill(painter: QPainter, box: QRectF, token: str, radius: float, outline: str = "") -> None:
    if outline:
        painter.setPen(theme.colour(outline))
        box = box.adjusted(0.5, 0.5, -0.5, -0.5)
    else:
        painter.setPen(Qt.PenStyle.NoPen)
    if token:
        painter.setBrush(theme.colour(token))
    else:
        painter.setBrush(Qt.BrushStyle.NoBrush)
    painter.drawRoundedRect(box, radius, radius)


def write(
    painter: QPainter, box: QRectF, text: str, token: str = "text", right: bool = False
) -> float:
    """Draw one line of text, shortened to fit, and return its width."""
    metrics = painter.fontMetrics()
    text = metrics.elidedText(text, Qt.TextElideMode.ElideRight, int(box.width()))
    side = Qt.AlignmentFlag.AlignRight if right else Qt.AlignmentFlag.AlignLeft
    painter.setPen(theme.colour(token))
    painter.drawText(box, side | Qt.AlignmentFlag.AlignVCenter, text)
    return metrics.horizontalAdvance(text)


def is_enter(event: QKeyEvent) -> bool:
    return event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter)


def copy(text: str) -> None:
    QApplication.clipboard().setText(text)
