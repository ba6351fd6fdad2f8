"""Notices, the file dialog, and the window on a small screen."""

from pathlib import Path

from PySide6.QtCore import QPoint, QSize
from PySide6.QtGui import QColor, QImage, QScreen
from PySide6.QtWidgets import QApplication, QFileDialog, QToolButton

from tests.support.waiting import until
from tillerman_desktop.chat.attachment_chip import AttachmentChip


async def test_notices_are_one_width_below_the_title_and_errors_stay_behind(ui):
    await ui.ask("Hi")
    toasts = ui.window.toasts
    toasts.say("Undone.", seconds=60)
    toasts.complain("Undo has left alone:\nexpenses-2026.xlsx: it has been changed since.")
    await ui.shot("toasts")
    header = ui.window.page.header
    assert len({(toast.x(), toast.width()) for toast in toasts.shown}) == 1
    below = header.mapTo(ui.window, QPoint(0, header.height())).y()
    assert min(toast.y() for toast in toasts.shown) >= below
    await ui.wiring.show(ui.chat.scope.session)
    assert len(toasts.shown) == 2
    await ui.wiring.show()
    assert list(toasts.shown.values()) == ["Undone."]


async def test_the_window_fits_a_screen_of_700_by_450(driver, configured, monkeypatch):
    monkeypatch.setattr(QScreen, "availableSize", lambda _: QSize(700, 450))
    ui = await driver.open()
    assert ui.window.width() <= 700 and ui.window.height() <= 420


async def test_attach_opens_where_the_users_files_are_and_its_arrows_can_be_seen(ui, workspace):
    async def opened():
        await ui.click("Attach files")
        return await until(lambda: isinstance(ui.front, QFileDialog) and ui.front)

    ui.app.theme.apply("dark")
    (workspace / "inner").mkdir()
    (workspace / "inner" / "a.txt").write_text("a")
    dialog = await opened()
    assert Path(dialog.directory().path()) != Path.cwd()
    arrow = dialog.findChild(QToolButton, "toParentButton").icon().pixmap(18).toImage()
    pixels = [arrow.pixelColor(x, y) for x in range(18) for y in range(18)]
    assert min(each.lightness() for each in pixels if each.alpha() > 128) > 200
    await ui.shot("file-dialog")
    await ui.choose(workspace / "inner" / "a.txt")
    await ui.sees("a.txt")
    dialog = await opened()
    assert Path(dialog.directory().path()) == workspace / "inner"
    dialog.reject()
    await ui.chat.pick_workspace(str(workspace))
    assert Path((await opened()).directory().path()) == workspace


async def test_a_pasted_image_has_a_thumbnail(ui):
    image = QImage(300, 200, QImage.Format.Format_RGB32)
    image.fill(QColor("#d9822b"))
    QApplication.clipboard().setImage(image)
    ui.field.paste()
    await ui.find("Remove Pasted image")
    (chip,) = [each for each in ui.window.findChildren(AttachmentChip) if each.isVisible()]
    await until(lambda: chip.sign.grab().toImage().pixelColor(20, 20).name() == "#d9822b")
    assert "tokens" in chip.toolTip()
