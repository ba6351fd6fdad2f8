import asyncio
import os
import random
import socket
import sys

import pytest
from PySide6.QtCore import QPoint, QPointF, Qt
from PySide6.QtGui import QWheelEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QCheckBox, QComboBox, QPushButton

from tests.desktop.test_access import unnamed
from tests.support import many_tools
from tests.support.script import Raw
from tests.support.waiting import until
from tillerman.host.settings import Limits, ProviderSettings
from tillerman.system.files import write_atomically
from tillerman.tools.mcp.config import McpServer
from tillerman_desktop.settings.tool_row import ToolRow

ARROWS = ["Down", "Up", "Left", "Right"]
STRAY = [*ARROWS, "PgDown", "PgUp", "Home", "End", "A", "D", "L", "1", "+", "-"]


def shown(ui, kind):
    return [widget for widget in ui.front.findChildren(kind) if widget.isVisible()]


def values(ui):
    boxes = [box.currentText() for box in shown(ui, QComboBox)]
    return boxes + [switch.isChecked() for switch in shown(ui, QCheckBox)]


def turn_wheel(widget):
    middle, none = QPointF(widget.rect().center()), Qt.KeyboardModifier.NoModifier
    motion = QPoint(), QPoint(0, -120), Qt.MouseButton.NoButton, none, Qt.ScrollPhase.NoScrollPhase
    QApplication.sendEvent(widget, QWheelEvent(middle, widget.mapToGlobal(middle), *motion, False))


async def add_servers(ui, *names, tools=40):
    for name in names:
        command = sys.executable, many_tools.__file__, str(tools)
        await ui.host.servers.save(McpServer(name, command))
    await ui.host.servers.settled(60)


async def policy(ui, name):
    return (await ui.find(f"Policy of {name}")).currentText()


@pytest.mark.parametrize(
    ("page", "opener"),
    [
        ("Tools", "Filter tools"),
        ("Tools", "Web: Set up"),
        ("Models", "test/m: Options"),
        ("Providers", "Add a provider"),
        ("Appearance", "Appearance"),
    ],
)
async def test_stray_keys_and_the_wheel_change_no_box_or_switch(ui, home, page, opener):
    await ui.command(f"Settings: {page}")
    await ui.click(opener)
    await until(lambda: shown(ui, QComboBox))
    if opener == "Filter tools":
        await ui.find("Remember a fact")
    await asyncio.sleep(0.1)
    ui.front.activateWindow()
    await until(ui.front.isActiveWindow)
    before, written = values(ui), (home / "settings.toml").read_text()
    for control in [*shown(ui, QComboBox), *shown(ui, QCheckBox)]:
        is_typed_in = isinstance(control, QComboBox) and control.isEditable()
        if is_typed_in:
            control.addItems(["one", "two"])
            control.setEditText("")
        control.setFocus()
        for key in STRAY[:8] if is_typed_in else STRAY:
            await ui.press(key)
            assert values(ui) == before and ui.front.focusWidget() is control, key
        turn_wheel(control)
        assert values(ui) == before
    for button in shown(ui, QPushButton):
        if not button.autoExclusive():
            button.setFocus()
            for key in ARROWS:
                await ui.press(key)
                assert not isinstance(ui.front.focusWidget(), QComboBox | QCheckBox)
    assert (home / "settings.toml").read_text() == written


async def test_a_walk_through_the_tools_changes_nothing_and_the_keyboard_can(ui):
    await ui.command("Settings: Tools")
    await ui.find("Remember a fact")
    chance = random.Random(12)
    (await ui.find("Tools: Built in")).setFocus()
    for _ in range(150):
        await ui.press(chance.choice([*STRAY, "Tab", "Tab", "Shift+Backtab"]))
    assert not ui.host.settings.now.tools
    await ui.command("Settings: Limits")
    await ui.command("Settings: Tools")
    await ui.fill("Filter tools", "run a command")
    await ui.find("Details of Run a command")
    for key in ("Down", "Right"):
        await ui.press(key)
    while ui.window.focusWidget().accessibleName() != "Details of Run a command":
        await ui.press("Down")
    await ui.press("Tab")
    await ui.press("Space")
    box = await ui.find("Policy of Run a command")
    await until(box.view().isVisible)
    for key in (Qt.Key.Key_Down, Qt.Key.Key_Return):
        QTest.keyClick(box.view(), key)
    await until(lambda: ui.host.settings.now.tools)
    assert ui.host.settings.now.tools["shell"].policy == "allow"
    assert ui.window.focusWidget() is box


async def test_two_hundred_tools_fold_filter_and_change_by_the_group(ui, server, monkeypatch):
    await add_servers(ui, "github", "linear", "notion", "slack", "team-wiki")
    await ui.command("Settings: Tools")
    await ui.find("Tools: Team wiki")
    assert ui.text.count("40 tools") == 5 and not ui.window.findChildren(ToolRow)
    assert await policy(ui, "All tools: Built in") == "Mixed"
    await ui.shot("tools-folded")
    await ui.click("Tools: Linear")
    await ui.find("Delete team, from Linear")
    assert len(ui.window.findChildren(ToolRow)) == 40 and "__" not in ui.text
    writes = []
    monkeypatch.setattr(
        "tillerman.host.settings.write_atomically",
        lambda *given: writes.append(write_atomically(*given)),
    )
    await ui.fill("Policy of All tools: Linear", "Deny")
    await until(lambda: len(ui.host.settings.now.tools) == 40)
    await ui.click("All tools: Slack")
    await ui.sees("40 tools · all off")
    assert len(writes) == 2 and await policy(ui, "Get page, from Linear") == "Deny"
    await ui.fill("Policy of Get page, from Linear", "Ask")
    group = await ui.find("Policy of All tools: Linear")
    await until(lambda: group.currentText() == "Mixed")
    await ui.shot("tools-open")

    await ui.fill("Filter tools", "e")
    assert len(ui.window.findChildren(ToolRow)) == 40  # The key returns before any row is built.
    await ui.fill("Filter tools", "delete COMMENT")
    await until(lambda: len(shown(ui, ToolRow)) == 5)
    assert not ui.all("Tools: Built in")
    await ui.click("All tools: Notion")
    await ui.sees("1 of 40 tools · all off")
    await ui.shot("tools-filtered")
    await ui.fill("Filter tools", "nonesuch")
    await ui.sees("No tool matches “nonesuch”.")
    await ui.press("Esc")
    await ui.sees("40 tools · 1 off")
    assert len(shown(ui, ToolRow)) == 40 and not unnamed(ui.window)
    offered = {tool.name for tool in ui.host.toolbox.enabled() if tool.policy != "deny"}
    assert {name for name in offered if name.startswith(("linear", "slack"))} == {
        "linear__get_page"
    }
    assert "notion__delete_comment" not in offered and "notion__delete_page" in offered


async def test_allowing_a_group_names_its_tools_first_and_the_defaults_come_back(ui):
    await ui.command("Settings: Tools")
    await ui.fill("Policy of All tools: Built in", "Allow")
    await ui.sees("Run a command")
    await ui.shot("tools-allow")
    await ui.save("Cancel")
    box = await ui.find("Policy of All tools: Built in")
    await until(lambda: box.currentText() == "Mixed")
    assert not ui.host.settings.now.tools
    await ui.fill("Policy of All tools: Built in", "Allow")
    await ui.save("Allow")
    await until(lambda: box.findText("Mixed") < 0)
    assert {tool.policy for tool in ui.host.toolbox.enabled()} == {"allow"}
    await ui.fill("Policy of All tools: Built in", "Defaults")
    await until(lambda: box.currentText() == "Mixed")
    assert not ui.host.settings.now.tools


async def test_a_cancelled_choice_is_not_highlighted_when_the_list_opens_again(ui):
    await ui.command("Settings: Tools")
    box = await ui.find("Policy of Run a command")
    for keys in ((Qt.Key.Key_Down, Qt.Key.Key_Escape), (Qt.Key.Key_Return,)):
        box.showPopup()
        for key in keys:
            QTest.keyClick(box.view(), key)
        await until(lambda: not box.view().isVisible())
    assert box.currentText() == "Ask" and not ui.host.settings.now.tools


async def test_a_group_turned_off_and_on_leaves_off_what_was_off(ui):
    await ui.host.settings.amend_tools(["shell"], enabled=False)
    await ui.command("Settings: Tools")
    for count in (len(ui.host.toolbox.everything()), 1):
        await ui.click("All tools: Built in")
        tools = lambda: ui.host.settings.now.tools.values()  # noqa: E731
        await until(lambda: sum(not each.enabled for each in tools()) == count)  # noqa: B023
    assert not ui.host.settings.now.tools["shell"].enabled


async def test_typing_on_the_tools_page_filters_and_a_trial_names_its_folder(ui, workspace):
    await ui.chat.pick_workspace(str(workspace))
    await ui.press("Ctrl+,")
    await ui.click("Tools")
    field = await ui.find("Filter tools")
    for letter in "write a":
        QTest.keyClicks(ui.window.focusWidget(), letter)
    assert field.text() == "write a"
    await ui.click("Details of Write a file")
    await ui.click("Write a file: Try it")
    await ui.sees(f"the open chat's folder, {workspace}")


async def test_the_tools_page_names_what_was_allowed_at_launch(driver, configured):
    ui = await driver.open(allow=("shell",))
    await ui.command("Settings: Tools")
    await ui.sees("run without asking until you quit: Run a command")
    await ui.find("Details of Read a file")
    await ui.shot("tools-built-in")


async def test_a_change_that_cannot_be_saved_is_taken_back(ui, home):
    await ui.command("Settings: Tools")
    switch = await ui.find("All tools: Built in")
    (home / "settings.toml").write_text("[broken")
    await ui.click("All tools: Built in")
    await ui.sees("Correct the file")
    assert switch.isChecked()


async def test_a_tool_opens_to_its_details_and_a_failed_server_says_so(ui):
    await ui.command("Settings: Tools")
    await add_servers(ui, "tracker", tools=3)
    await ui.host.servers.save(McpServer("dead", ("no-such-program",)))
    await ui.host.servers.save(McpServer("idle", ("no-such-program",), enabled=False))
    for text in ("Failed", "'no-such-program' was not found", "Turned off"):
        await ui.sees(text)
    assert not ui.all("All tools: Dead")
    await ui.click("Tools: Tracker")
    await ui.click("Details of Get issue, from Tracker")
    await ui.sees("The model knows it as tracker__get_issue. Its inputs: id.")
    await ui.sees("<b>issue</b>")
    await ui.shot("tools-details")
    await ui.fill("Timeout of Get issue, from Tracker", "-1")
    await ui.press("Return")
    await ui.sees("must be a number above zero")
    await ui.fill("Timeout of Get issue, from Tracker", "7")
    await ui.press("Return")
    await until(lambda: ui.host.settings.now.tools)
    assert ui.host.settings.now.tools["tracker__get_issue"].timeout == 7
    await ui.click("Get issue, from Tracker: Try it")
    await ui.sees("Try “Get issue”")
    await ui.click("Run")
    await ui.sees("Ran get_issue")
    await ui.save("Close")
    await ui.click("Tools: Idle")
    await ui.sees("Turn the server on")
    await ui.click("Dead: Server settings")
    await ui.sees("List issue, Get issue, Create issue")


@pytest.mark.skipif(os.name == "nt", reason="The stand-in for uvx is a shell script.")
async def test_a_well_known_server_shows_its_command_and_is_added_by_one_click(
    ui, tmp_path, monkeypatch
):
    script = f'#!/bin/sh\n[ "$1" = mcp-server-time ] && exec "{sys.executable}" -m mcp_server_time'
    (tmp_path / "uvx").write_text(f"{script} --local-timezone UTC\n")
    (tmp_path / "uvx").chmod(0o755)
    monkeypatch.setattr("tillerman.system.spawn.search_path", lambda: str(tmp_path))
    await ui.command("Settings: Connectors (MCP)")
    await ui.sees("uvx mcp-server-time")
    assert "Install Node.js first." in ui.text and "Install uv" not in ui.text
    assert not ui.host.servers.connections
    await ui.shot("mcp-offers")
    await ui.click("Time: Add")
    await until(lambda: "Get current time" in ui.text, 60)
    assert not ui.all("Time: Add") and ui.all("Git: Add")
    await ui.shot("mcp-added")


async def test_providers_start_as_vendors_with_links_to_their_keys(
    driver, server, vault, monkeypatch
):
    opened = []
    monkeypatch.setattr("PySide6.QtGui.QDesktopServices.openUrl", opened.append)
    ui = await driver.open()
    await ui.command("Settings: Providers")
    await ui.find("Ollama: Add")
    await ui.shot("providers-vendors")
    await ui.click("Anthropic: Get a key")
    await ui.click("Groq: Add")
    key = await ui.find("API key")
    assert (await ui.find("Kind")).currentText() == "Groq" and ui.front.focusWidget() is key
    await ui.shot("providers-form")
    await ui.click("Get a key")
    assert [url.host() for url in opened] == ["console.anthropic.com", "console.groq.com"]
    await ui.fill("Address", server.url)
    await ui.fill("API key", "gsk-secret")
    await ui.fill("Model", "m")
    await ui.save()
    await ui.sees(f"{server.url}/openai/v1 · Key saved")
    await ui.restart()
    await ui.command("Settings: Providers")
    await ui.sees("Key saved")
    await ui.shot("providers-added")
    vault.locked = True
    await ui.restart()
    await ui.command("Settings: Providers")
    await ui.sees("The keyring is locked")


async def test_without_a_keyring_a_key_is_never_called_saved(ui, server):
    server.key = "sk-for-now"
    await ui.command("Settings: Providers")
    await ui.click("test: Edit")
    await ui.fill("API key", server.key)
    await ui.save()
    await ui.sees("Key kept until you quit")
    await ui.click("test: Edit")
    key = await ui.find("API key")
    await until(lambda: key.placeholderText().startswith("Kept until you quit"))
    await ui.save()
    await ui.click("Back to the chat")
    await ui.ask("Hi")
    await ui.sees("Fine.")
    assert not ui.host.settings.now.providers["test"].key_in_keyring
    old = ProviderSettings("old", "vllm", key_in_keyring=True)  # As release 1 wrote it.
    await ui.host.settings.change(["providers", "old"], old)
    await ui.restart()
    await ui.command("Settings: Providers")
    await until(lambda: ui.text.count("· No key") == 2)
    await ui.click("old: Edit")
    assert not (await ui.find("API key")).placeholderText()


async def test_errors_name_a_provider_as_the_user_does(ui, server):
    server.script(Raw(400, {"error": {"message": "Not today"}}))
    await ui.ask("Hi")
    await ui.sees("test refused the request")
    await ui.command("Settings: Providers")
    await ui.click("Anthropic: Add")
    await ui.click("Test the connection")
    await ui.sees("Anthropic needs an API key")
    await ui.fill("Name", "Work")
    await ui.click("Test the connection")
    await ui.sees("Work needs an API key")


async def test_a_provider_that_cannot_be_reached_is_named_with_its_address(ui):
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{silent.getsockname()[1]}"
        await ui.host.providers.save(ProviderSettings("Attic", "vllm", f"http://{address}/v1"))
        await ui.chat.pick_model("Attic/m")
        await ui.ask("Hi")
        await ui.sees(f"Cannot reach Attic at {address}.")


async def test_presets_show_their_numbers_and_which_is_in_use(ui):
    await ui.command("Settings: Limits")
    await ui.find("Standard (the default): In use")
    await ui.sees("200 model calls · no time limit · summary above 150,000 tokens")
    await ui.sees("100 model calls · 60 min · summary above 40 messages")
    await ui.shot("limits")
    await ui.click("Up to 10 minutes: Use")
    await ui.find("Up to 10 minutes: In use")
    assert (await ui.find("Model calls in a run")).text() == "25"
    assert ui.host.settings.now.limits.retry_delay == 0.01
    await ui.fill("Model calls in a run", "0")
    await ui.press("Return")
    await ui.sees("Model calls in a run must be a number above zero")
    await ui.fill("Model calls in a run", "30")
    await ui.press("Return")
    await ui.sees("In use: your own. 30 model calls · 10 min")
    assert ui.all("Up to 10 minutes: Use") and "must be a number" not in ui.text
    await ui.shot("limits-own")
    await ui.click("Restore all defaults")
    await ui.save("Restore")
    await ui.find("Standard (the default): In use")
    assert ui.host.settings.now.limits == Limits()
