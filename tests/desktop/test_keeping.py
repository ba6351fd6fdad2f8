"""What the user has typed, chosen or focused stays theirs, whatever happens meanwhile."""

import asyncio
import shutil
import sqlite3
from contextlib import closing

import pytest
from PySide6.QtCore import QPoint, Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from tests.support.samples import put
from tests.support.script import Say, call, refusal
from tests.support.waiting import until
from tillerman.host.chats.drafts import Draft
from tillerman_desktop.app.application import App


async def test_a_draft_outlasts_an_edit_a_delete_and_a_restart_with_its_attachment(ui):
    await ui.ask("First")
    await ui.fill("Message", "my draft")
    QApplication.clipboard().setText("long " * 5000)
    ui.field.paste()
    await ui.sees("Pasted text")
    await ui.command("Delete")
    await ui.click("Undo")
    await ui.click("Edit")
    await ui.restart()
    assert (ui.chat.drafts.current.text, ui.chat.drafts.current.attached[0].text) == (
        "my draft",
        "long " * 5000,
    )
    await ui.press("Return")
    await ui.idle()
    await ui.restart()
    assert not ui.chat.drafts.current.parts


async def test_a_deleted_chat_cannot_be_written_over_before_its_undo(ui):
    await ui.ask("Old")
    scope = ui.chat.scope
    await ui.command("Delete")
    await until(lambda: ui.chat.scope != scope)
    await ui.wiring.show(scope.session)
    await ui.ask("New")
    await ui.click("Undo")
    await until(lambda: sorted(ui.listed) == ["New", "Old"])


@pytest.mark.parametrize("way", ["composer", "list", "palette"])
async def test_a_deleted_chat_is_taken_back_by_keys(ui, way):
    await ui.ask("Old")
    await ui.command("Delete")
    await ui.sees("Deleted “Old”.")
    (ui.window.sidebar.list if way == "list" else ui.field).setFocus()
    await (ui.command("Undo") if way == "palette" else ui.press("Ctrl+Z"))
    await until(lambda: ui.listed == ["Old"])


async def test_an_open_palette_follows_to_the_chat_that_comes_to_the_front(ui):
    await put(ui.host.store, "a", ["A"])
    await ui.ask("B")
    await ui.press("Ctrl+K")
    await ui.wiring.show("a")
    await ui.pick("Delete")
    await until(lambda: ui.listed == ["B"])


async def test_the_lists_cursor_stays_on_its_chat_when_the_order_changes(ui):
    await put(ui.host.store, "a", ["A"])
    await ui.wiring.show("a")
    await until(lambda: ui.listed)
    (chats := ui.window.sidebar.list).setCurrentIndex(chats.model().index(1))
    await put(ui.host.store, "b", ["B"])
    await ui.wiring.refresh()
    await until(lambda: ui.listed == ["B", "A"])
    assert chats.entries[chats.currentIndex().row()].title == "A"


async def test_a_message_sent_while_summarising_shows_and_comes_back_on_stop(ui, server):
    for text in ("One", "Two", "Three"):
        await ui.ask(text)
    server.script(Say(hold_at=0))
    await ui.press("Ctrl+I")
    await ui.click("Summarise now")
    await until(lambda: len(server.requests) == 4)
    await ui.send("Meanwhile")
    await until(lambda: ui.passages[-1].text.toPlainText() == "Meanwhile")
    await ui.press("Esc")
    await until(lambda: ui.field.toPlainText() == "Meanwhile")
    assert len(server.requests) == 4


async def test_what_a_rewind_left_behind_can_be_reached(ui):
    await ui.ask("One")
    await ui.host.store.rewind(ui.chat.scope, None)
    await ui.restart()
    await ui.click("Go there")
    await ui.sees("Fine.")


async def test_focus_stays_on_a_button_that_is_drawn_anew(ui):
    await ui.ask("One")
    await ui.click("Regenerate")
    await ui.sees("2 / 2")
    (await ui.find("Previous version")).setFocus()
    await ui.press("Space")
    await ui.sees("1 / 2")
    for keys in ("Ctrl+K", "Ctrl+K", "Esc"):
        await ui.press(keys)
    assert ui.window.focusWidget().accessibleName() == "Previous version"


async def test_a_reason_outlasts_scrolling_and_a_click_does_not_stop_following(ui, server):
    server.script(call("remember", key="a", value="long " * 3000))
    await ui.send("Go")
    await ui.fill("Reason for denying", "Too long")
    port = ui.transcript.viewport()
    QTest.mousePress(port, Qt.MouseButton.LeftButton, pos=QPoint(2, 50))
    QTest.mouseMove(port, QPoint(3, 50))
    QTest.mouseRelease(port, Qt.MouseButton.LeftButton, pos=QPoint(3, 50))
    assert ui.transcript.following
    ui.transcript.go_to(0)
    await ui.open_listed("Go")
    await ui.click("Go to the latest")
    await ui.click("Deny")
    await ui.idle()
    assert "Too long" in server.requests[1].last


async def test_a_question_marks_its_chat_also_after_a_restart(ui, server):
    server.script(call("ask_user", question="Which?"))
    await ui.ask("Go")
    await ui.restart()
    await until(
        lambda: (
            ui.window.sidebar.list.entries[-1:]
            and ui.window.sidebar.list.entries[-1].state == "waiting"
        )
    )
    await ui.ask("That")
    await until(lambda: not ui.window.sidebar.list.entries[-1].state)


@pytest.mark.parametrize("is_new", [True, False])
async def test_a_draft_and_its_attachment_outlast_a_crash(ui, home, tmp_path, is_new):
    if not is_new:
        await ui.ask("First")
    await ui.fill("Message", "my draft")
    QApplication.clipboard().setText("long " * 5000)
    ui.field.paste()
    file = home / ("window.json" if is_new else "conversations.db-wal")
    await until(lambda: file.exists() and b"Pasted text" in file.read_bytes())
    await ui.host.store.sessions()  # The write that was seen has been committed.
    crashed = shutil.copytree(home, tmp_path / "crashed", ignore=shutil.ignore_patterns("*.tmp"))
    await ui.close()
    ui.home = crashed
    await ui.open()
    assert ui.field.toPlainText() == "my draft" and "Pasted text" in ui.text


async def test_a_wait_for_another_programs_lock_is_shown(ui, home):
    await ui.ask("First")
    with closing(sqlite3.connect(home / "conversations.db")) as other:
        other.execute("BEGIN IMMEDIATE")
        await ui.send("Second")
        await ui.sees("Waiting for another program to release the database")
    await ui.idle()
    assert (await ui.stored())[-2:] == [("user", "Second"), ("assistant", "Fine.")]


async def test_a_refused_message_is_marked_and_not_sent_again(ui, server):
    server.script(refusal(413, "Too large"))
    await ui.ask("Huge")
    await ui.sees("is not sent with later ones")
    await ui.shot("refused")
    await ui.ask("hi")
    assert server.requests[-1].turns == [("user", "hi")]


async def test_enter_at_launch_does_not_send_a_saved_draft(ui, server, monkeypatch):
    await ui.fill("Message", "old draft")
    await ui.close()
    load = App.load

    async def type_first(app):
        QTest.keyClicks(app.window.page.composer.field, "hi\r")
        return await load(app)

    monkeypatch.setattr(App, "load", type_first)
    await ui.open()
    assert ui.field.toPlainText() == "old draft\n\nhi" and ui.chat.is_blank


async def test_an_edit_that_is_refused_is_kept_and_so_is_the_draft(driver, configured, workspace):
    ui = await driver.open(workspace=str(workspace))
    await ui.ask("First")
    await ui.fill("Message", "my draft")
    await ui.click("Edit")
    workspace.rmdir()
    await ui.fill("Edited message", "Edited")
    await ui.press("Return")
    await ui.idle()
    assert (await ui.find("Edited message")).toPlainText() == "Edited"
    await ui.click("Edit: Cancel")
    assert ui.field.toPlainText() == "my draft"


async def test_the_drafts_of_two_new_chats_both_outlast_quitting(ui, monkeypatch):
    monkeypatch.setattr(ui.host, "wait_until_ready", lambda _: asyncio.Future())
    await ui.send("Waiting")
    await ui.press("Ctrl+N")
    await until(lambda: ui.chat.is_blank)
    await ui.fill("Message", "Typed")
    await ui.restart()
    assert ui.field.toPlainText() == "Waiting\n\nTyped"


async def test_a_message_that_is_being_checked_at_quitting_becomes_the_draft(ui):
    await ui.ask("First")
    ui.app.tasks.spawn(ui.chat.send(Draft("Unsent"), asyncio.Event().wait))
    await until(lambda: ui.chat.drafts.held)
    await ui.close()
    assert asyncio.all_tasks() == {asyncio.current_task()}
    await ui.open()
    assert ui.field.toPlainText() == "Unsent"
