import ast
import re
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtGui import QAccessible
from PySide6.QtWidgets import QApplication, QWidget

import tillerman_desktop
from tests.support.script import call
from tests.support.waiting import until
from tillerman_desktop.settings.panel import page_titles
from tillerman_desktop.ui import theme


def unnamed(window):
    focusable = (
        w
        for w in window.findChildren(QWidget)
        if w.isVisible() and w.focusPolicy() & Qt.FocusPolicy.TabFocus
    )
    return [widget for widget in focusable if not widget.accessibleName()]


async def test_every_control_has_a_name(ui, server):
    server.script(call("calculator", expression="1"), "```\ncode\n```")
    await ui.ask("Hi")
    for tab in ("Context", "Trace", "State"):
        await ui.command(f"Inspector: {tab}")
        await ui.stored()
        assert not unnamed(ui.window)
    for title in page_titles().values():
        await ui.command(f"Settings: {title}")
        await until(lambda: ui.text.count(title) > 1)  # noqa: B023
        assert not unnamed(ui.window)


async def test_tab_goes_round_in_reading_order_and_approves(ui, server):
    server.script(call("remember", key="a", value="b"))
    await ui.send("Hi")
    await ui.find("Allow")
    names = []
    while not names or names[-1] != "Message":
        await ui.press("Tab")
        names.append(ui.window.focusWidget().accessibleName())
        assert len(names) < 60
    wanted = [
        "Attach files",
        "Stop",
        "New chat",
        "Chats",
        "Settings",
        "Conversation",
        "Edit",
        "Allow",
        "Deny",
        "Pause",
        "Message",
    ]
    assert [name for name in names if name in wanted] == wanted
    while ui.window.focusWidget().accessibleName() != "Allow":
        await ui.press("Shift+Backtab")
    await ui.press("Return")
    await ui.sees("Fine.")


async def test_a_reply_is_exposed_and_announced(ui, monkeypatch):
    said = []
    monkeypatch.setattr(
        "tillerman_desktop.app.notifications.announce", lambda _, text: said.append(text)
    )
    await ui.ask("Hi")
    faces = [QAccessible.queryAccessibleInterface(view.text) for view in ui.passages]
    assert [
        (each.text(QAccessible.Text.Name), each.text(QAccessible.Text.Value)) for each in faces
    ] == [("You", "Hi"), ("Assistant", "Fine.")]
    stacked = [each for each in ui.transcript.viewport().children() if each.isVisible()]
    assert stacked == list(ui.transcript.views.values())
    assert said == ["Fine."]


async def test_zoom_theme_and_geometry_last(ui):
    await ui.ask("Hi")
    height = ui.passages[-1].height()
    for _ in range(3):
        await ui.press("Ctrl++")
    await ui.shot("zoomed")
    await ui.command("Settings: Appearance")
    await ui.shot("settings-appearance")
    await ui.fill("Theme", "Dark")
    ui.window.resize(900, 640)
    await ui.restart()
    assert ui.passages[-1].height() > 1.3 * height and theme.colour("page").lightness() < 60
    assert ui.window.size().toTuple() == (900, 640)
    await ui.press("Ctrl+K")
    await ui.shot("palette")
    await ui.pick("Actual size")
    assert QApplication.font().pointSizeF() < 12


def test_visible_strings_go_through_translation():
    shown = {
        "Button",
        "Label",
        "Elided",
        "Option",
        "Sheet",
        "hint",
        "heading",
        "entry",
        "setText",
        "say",
        "complain",
    }
    for path in Path(tillerman_desktop.__file__).parent.rglob("*.py"):
        for node in (
            ast.walk(ast.parse(path.read_text("utf-8")))
            if "cli" not in path.parts and path.name != "application.py"
            else ()
        ):
            if (
                isinstance(node, ast.Call)
                and ast.unparse(node.func).rpartition(".")[2] in shown
                and node.args
            ):
                assert not (
                    isinstance(first := node.args[0], ast.Constant)
                    and re.search(r"\w", first.value)
                ), (path, first.value)
