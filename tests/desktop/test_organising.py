"""Several chats at once, projects that fold, keys between chats, and marks that last."""

import asyncio

from PySide6.QtCore import QPoint, Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QWidget

from tests.desktop.test_sidebar import held_run, line_of, spoken
from tests.support import samples
from tests.support.waiting import until
from tillerman.store.projects import Project
from tillerman_desktop.sidebar.entries import controls

LEFT = Qt.MouseButton.LeftButton
PLAIN = Qt.KeyboardModifier.NoModifier
CTRL = Qt.KeyboardModifier.ControlModifier
SHIFT = Qt.KeyboardModifier.ShiftModifier


async def fill(ui, *titles):
    await ui.host.store.save_project("tillerman", "default", Project("Flat"))
    for title in reversed(titles):
        await samples.put(ui.host.store, title, [title, "Fine."])
    await ui.wiring.refresh()
    await until(lambda: ui.listed == list(titles))


def in_project(ui):
    return [each.title for each in ui.window.sidebar.list.entries if each.within and each.session]


async def place_of(ui, title):
    return ui.window.sidebar.list.visualRect(await line_of(ui, title)).center()


async def open_chat(ui, title):
    await ui.open_listed(title)
    await until(lambda: any(each.is_open for each in ui.window.sidebar.list.entries))


async def click(ui, title, keys):
    QTest.mouseClick(ui.window.sidebar.list.viewport(), LEFT, keys, await place_of(ui, title))


async def drag(ui, title, target):
    """Returns the function that drops it."""
    area = ui.window.sidebar.list.viewport()
    end = target if isinstance(target, QPoint) else await place_of(ui, target)
    QTest.mousePress(area, LEFT, PLAIN, await place_of(ui, title))
    QTest.mouseMove(area, end)
    return lambda: QTest.mouseRelease(area, LEFT, PLAIN, end)


async def test_selected_chats_are_dragged_into_a_project_and_out_again(ui):
    await fill(ui, "Rent", "Trip", "Boiler", "Keys")
    await open_chat(ui, "Rent")
    await click(ui, "Boiler", CTRL)
    drop = await drag(ui, "Boiler", "Flat")
    await ui.sees("2 chats")
    await ui.shot("chats-dragged")
    drop()
    await until(lambda: in_project(ui) == ["Rent", "Boiler"])
    assert ui.chat.scope.session == "Rent"

    drop = await drag(ui, "Keys", "Flat")
    QTest.keyClick(ui.window.windowHandle(), Qt.Key.Key_Escape)
    assert QWidget.keyboardGrabber() is None
    drop()
    drop = await drag(ui, "Boiler", "Trip")
    await ui.sees("Take out of the project")
    drop()
    await until(lambda: in_project(ui) == ["Rent"])


async def test_a_drag_scrolls_to_a_project_that_is_out_of_sight(ui):
    await fill(ui, *(f"Chat {number}" for number in range(30)))
    chats = ui.window.sidebar.list
    chats.scrollToBottom()
    drop = await drag(ui, "Chat 29", QPoint(50, -30))
    await until(lambda: chats.verticalScrollBar().value() == 0)
    QTest.mouseMove(chats.viewport(), await place_of(ui, "Flat"))
    drop()
    await until(lambda: in_project(ui) == ["Chat 29"])
    assert ui.field.hasFocus()


async def test_several_chats_are_moved_and_deleted_by_keys_and_come_back_together(ui):
    await fill(ui, "Rent", "Trip", "Boiler", "Keys")
    await open_chat(ui, "Trip")
    await click(ui, "Keys", SHIFT)
    await ui.press("Delete")
    await ui.sees("Deleted 3 chats.")
    await until(lambda: ui.listed == ["Rent"])
    await ui.click("Undo")
    await until(lambda: len(ui.listed) == 4 and ui.chat.scope.session == "Trip")
    chats = ui.window.sidebar.list
    await until(lambda: any(each.is_open for each in chats.entries))
    chats.setFocus()
    await ui.press("Shift+Up")
    chats.menu_wanted.emit(chats.entries[chats.currentIndex().row()], QPoint(50, 50))
    await ui.menu("Move 2 chats to a project")
    await ui.pick("Flat")
    await until(lambda: in_project(ui) == ["Rent", "Trip"])


async def test_a_chats_menu_has_one_export_and_stays_within_the_window(ui, workspace):
    await ui.ask("Rent")
    await ui.click("More for this chat")
    menu = await until(QApplication.activePopupWidget)
    assert menu.geometry().right() <= ui.window.geometry().right()
    await ui.menu("Export…")
    await ui.pick("Markdown")
    await ui.choose(workspace / "rent.md")
    await until((workspace / "rent.md").exists)


async def test_a_project_folds_and_stays_so(ui):
    await fill(ui, "Rent", "Trip")
    (await drag(ui, "Rent", "Flat"))()
    await until(lambda: in_project(ui))
    chats = ui.window.sidebar.list
    line = await line_of(ui, "Flat")
    fold = controls(chats.entries[line.row()], chats.visualRect(line))["fold"]
    QTest.mouseClick(chats.viewport(), LEFT, PLAIN, fold.center())
    await until(lambda: ui.listed == ["Trip"])
    await ui.restart()
    line = await line_of(ui, "Flat")
    assert ui.listed == ["Trip"] and spoken(line) == "Flat · project · folded"
    ui.window.sidebar.list.focus_first()
    await ui.press("Right")
    await until(lambda: ui.listed == ["Rent", "Trip"])


async def test_keys_go_to_the_next_and_the_previous_chat(ui):
    await fill(ui, "A", "B", "C")
    steps = {"Ctrl+PgDown": "A", "Ctrl+Shift+Tab": "C", "Ctrl+PgUp": "B", "Ctrl+Tab": "C"}
    for keys, session in steps.items():
        await ui.press(keys)
        await until(lambda: ui.chat.scope.session == session)  # noqa: B023
    await asyncio.gather(ui.press("Ctrl+PgUp"), ui.press("Ctrl+PgUp"))
    await until(lambda: ui.chat.scope.session == "A")


async def test_a_chat_that_finished_unseen_is_marked_until_it_is_opened(ui, server):
    chat, held = await held_run(ui, server, "First")
    await ui.press("Ctrl+N")
    await until(lambda: ui.chat is not chat)
    held.release.set()
    await line_of(ui, "First", "unseen")
    await ui.restart()
    await line_of(ui, "First", "unseen")
    await ui.open_listed("First")
    await ui.wiring.show()
    await ui.restart()
    assert spoken(await line_of(ui, "First")) == "First"
