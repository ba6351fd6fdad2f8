"""Typing lands in the composer, and sent messages are edited where they stand."""

import pytest
from PySide6.QtCore import QPoint, QPointF, Qt
from PySide6.QtTest import QTest

from tests.support.script import Say, call
from tests.support.waiting import until
from tillerman_desktop.transcript.rows import TextRow

LONG = Say("\n\n".join(f"Paragraph {number}" for number in range(200)), chunk=500)


def type_text(ui, text):
    for letter in text:
        QTest.keyClicks(ui.window.focusWidget() or ui.window, letter)


@pytest.mark.parametrize("clicked", ["Always in this chat*", "Deny", "Continue", "Copy", "text"])
async def test_typing_after_a_click_lands_in_the_composer(ui, server, clicked):
    server.script(call("remember", key="a", value="b"))
    await ui.send("Hi")
    await ui.find("Allow")
    if clicked == "Continue":
        await ui.press("Esc")
    if clicked == "text":
        QTest.mouseClick(ui.passages[0], Qt.MouseButton.LeftButton)
    else:
        await ui.click(clicked)
    type_text(ui, "thank you")
    assert ui.field.toPlainText() == "thank you" and ui.field.hasFocus()


async def test_an_answer_to_a_question_shows_as_the_users_message(ui, server):
    server.script(call("ask_user", question="Which colour?"))
    await ui.ask("Paint it")
    await ui.ask("Teal")
    await ui.sees("Which colour?")
    mine = [row for row in ui.transcript.rows if isinstance(row, TextRow) and row.style == "user"]
    assert len(mine) == 2 and "Teal" in [view.text.toPlainText() for view in ui.passages]
    await ui.shot("answer")


async def test_an_edit_outlasts_escape_and_quitting_but_not_cancel(ui):
    await ui.ask("First")
    await ui.click("Edit")
    type_text(ui, " try")
    ui.app.theme.apply("dark")  # Every row is drawn again.
    assert (await ui.find("Edited message")).toPlainText() == "First try"
    await ui.press("Esc")
    assert not ui.all("Edited message") and ui.field.hasFocus() and not ui.field.toPlainText()
    await ui.click("Edit")
    assert (await ui.find("Edited message")).toPlainText() == "First try"
    await ui.click("Edit: Cancel")
    await ui.click("Edit")
    type_text(ui, " of all")
    await ui.restart()
    assert ui.field.toPlainText() == "First of all"


@pytest.mark.parametrize("button", ["Edit", "Regenerate"])
async def test_an_edit_that_loses_its_place_goes_to_the_composer(ui, button):
    await ui.ask("First")
    await ui.ask("Second")
    await ui.click("Edit")
    type_text(ui, " thoughts")
    QTest.mouseClick(ui.all(button)[0], Qt.MouseButton.LeftButton)
    await until(lambda: ui.field.toPlainText() == "Second thoughts")


async def test_a_streaming_reply_does_not_carry_the_editor_away(ui, server):
    server.script(reply := Say(LONG.text, chunk=40, hold_at=2))
    await ui.send("First")
    await ui.sees("Paragraph 1")
    await ui.click("Edit")
    type_text(ui, " one")
    reply.release.set()
    await ui.idle()
    type_text(ui, " two")
    assert (await ui.find("Edited message")).toPlainText() == "First one two"


async def test_up_recalls_the_last_message_and_the_page_keys_scroll(ui, server):
    server.script(LONG)
    await ui.ask("Tell me")
    await ui.sees("Paragraph 199")
    await ui.press("Up")
    assert ui.field.toPlainText() == "Tell me"
    for key, is_at_end in (("PgUp", False), ("PgDown", True)):
        await ui.press(key)
        await ui.press(key)
        assert ui.transcript.following == is_at_end and ui.field.hasFocus()


async def test_the_wheel_over_a_code_blocks_bar_scrolls_the_chat(ui, server):
    server.script(Say(f"{LONG.text}\n\n```\n{'wide ' * 200}\n```", chunk=500))
    await ui.ask("Code")
    bar = await ui.find("Scroll the code sideways")
    place = bar.mapTo(ui.window, bar.rect().center())
    QTest.wheelEvent(ui.window.windowHandle(), QPointF(place), QPoint(0, 120))
    await until(lambda: not ui.transcript.following)


async def test_a_limit_typed_while_a_preset_is_being_saved_stays(ui):
    await ui.command("Settings: Limits")
    async with ui.host.settings._writing:
        await ui.click("Up to 2 minutes: Use")
        await ui.fill("Model calls in a run", "2")
    await ui.sees("In use")
    timeout = await ui.find("Seconds for a run")
    await until(lambda: timeout.text() == "120")
    await ui.press("Return")
    await until(lambda: ui.host.settings.now.limits.max_iterations == 2)
