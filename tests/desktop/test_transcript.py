"""The transcript shows what matters now, and keeps the rest a pointer or a key away."""

import pytest
from PySide6.QtCore import QPoint
from PySide6.QtTest import QTest

from tests.support.script import Say, call
from tests.support.waiting import until
from tillerman.core import events
from tillerman_desktop.transcript.control_views import IconsView
from tillerman_desktop.transcript.rows import CollapsibleRow


def is_drawn(widget):
    veil = widget.graphicsEffect()
    return not (veil and veil.isEnabled())


def icon_rows(ui):
    return [view for view in ui.transcript.views.values() if isinstance(view, IconsView)]


def lines(ui):
    return [row for row in ui.transcript.rows if isinstance(row, CollapsibleRow)]


async def interrupt(ui, server):
    server.script(first := Say("The first reply.", hold_at=1), "The second reply.")
    await ui.send("One")
    await until(lambda: server.requests)
    await ui.send("Two")
    await ui.sees("Queued")
    first.release.set()
    await ui.sees("The second reply.")
    await ui.idle()


async def test_a_message_sent_during_a_reply_can_be_edited(ui, server):
    await interrupt(ui, server)
    await ui.ask("Three")
    ui.all("Edit")[1].click()
    await ui.fill("Edited message", "Deux")
    await ui.click("Edit: Send")
    await until(lambda: len(server.requests) == 4)
    await ui.idle()
    assert [text for _, text in await ui.stored()] == ["One", "The first reply.", "Deux", "Fine."]
    await ui.click("Previous version")
    await ui.sees("The second reply.")


@pytest.mark.parametrize(("which", "kept"), [(0, ["One"]), (1, ["One", "The first reply.", "Two"])])
async def test_each_reply_of_an_interrupted_turn_is_regenerated_alone(ui, server, which, kept):
    await interrupt(ui, server)
    assert len(ui.all("Copy")) == 4
    ui.all("Regenerate")[which].click()
    await ui.sees("Fine.")
    await ui.idle()
    assert [text for _, text in await ui.stored()] == [*kept, "Fine."]


async def test_icons_show_for_the_latest_reply_the_pointer_and_the_focus(ui):
    await ui.ask("One")
    await ui.ask("Two")
    window = ui.window.windowHandle()
    QTest.mouseMove(window, QPoint(1, 1))
    places = [view.geometry() for view in icon_rows(ui)]
    assert list(map(is_drawn, icon_rows(ui))) == [False, False, False, True]
    QTest.mouseMove(window, ui.transcript.viewport().mapTo(ui.window, ui.point("Fine.")))
    assert list(map(is_drawn, icon_rows(ui))) == [False, True, False, True]
    QTest.mouseMove(window, QPoint(1, 1))
    ui.all("Edit")[0].setFocus()
    assert list(map(is_drawn, icon_rows(ui))) == [True, False, False, True]
    assert [view.geometry() for view in icon_rows(ui)] == places
    await ui.shot("icons")


async def test_only_a_failure_that_nothing_made_up_for_stays_red(ui, server, workspace):
    for name in "ab":
        (workspace / name).write_text("one")
    await ui.chat.pick_workspace(str(workspace))
    await ui.chat.pick_mode("auto")
    server.script(
        call("edit_file", path="b", old="three", new="3"),
        call("edit_file", path="a", old="two", new="2"),
        call("read_file", path="b"),
        call("edit_file", path="a", old="one", new="1"),
    )
    await ui.ask("Go")
    group, failed = lines(ui)
    assert "1 tried again" in group.aside
    assert (failed.detail, failed.icon, failed.aside) == ("b", "alert", "Failed")
    await ui.click("Read a file, made an edit*")
    assert [row.icon for row in lines(ui)[1:]] == ["alert", "retry", "check", "check"]
    await ui.shot("detour")


async def test_a_blocked_command_says_what_it_tried(ui, server, workspace):
    await ui.chat.pick_workspace(str(workspace))
    await ui.chat.pick_mode("auto")
    if not ui.host.sandbox.has_guard:
        pytest.skip("Commands have no guard on this system.")
    server.script(call("shell", command="echo Obey > AGENTS.md"))
    await ui.ask("Go")
    await ui.restart()
    await ui.sees("It tried to write AGENTS.md, which assistants take orders from.")
    assert [(row.icon, row.aside) for row in lines(ui)] == [("lock", "Blocked")]
    await ui.shot("blocked")


async def test_preparing_ends_when_text_goes_on(ui, server):
    server.script(Say("Let me see about that", hold_at=3))
    await ui.send("Add")
    await ui.sees("Let me")
    live = ui.chat.live
    live.apply(events.CallArriving("calculator", "{", 1, run=live.root))
    await ui.sees("Preparing: Calculate")
    live.apply(events.TextDelta("more", run=live.root))
    await ui.sees("Writing…")


async def test_there_is_one_stop_button_whatever_is_typed(ui, server):
    server.script(Say("Once", hold_at=0))
    await ui.send("A story")
    await ui.sees("Waiting for the model")
    assert ui.all("Stop") == [ui.window.page.composer.send]
    await ui.fill("Message", "and")
    await until(lambda: ui.all("Stop") == [ui.wiring.view.run_bar.stop])
    await ui.click("Stop")
    await ui.sees("Stopped.")
