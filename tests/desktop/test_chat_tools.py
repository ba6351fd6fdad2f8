"""The composer's Tools sheet, and the recent folders that a chat is offered."""

import os
import sys
import threading
import time
from pathlib import Path

from PySide6.QtWidgets import QApplication, QLabel

from tests.support.script import call
from tests.support.tool_counts import ALL, PLAIN, WORKING
from tests.support.waiting import until
from tillerman import Scope
from tillerman.host.settings import ToolSettings
from tillerman.tools.mcp.config import McpServer
from tillerman_desktop.ui.widgets import Switch

FORTY_TOOLS = """
import json, sys
from tests.support import mcp_server
mcp_server.TOOLS[:] = [f"get_record_{number}" for number in range(40)]
for line in sys.stdin:
    for answer in mcp_server.answers(json.loads(line)):
        print(json.dumps({"jsonrpc": "2.0", **answer}), flush=True)
"""


async def add_servers(ui, *names):
    command, root = (sys.executable, "-c", FORTY_TOOLS), str(Path(__file__).parents[2])
    for name in names:
        await ui.host.servers.save(McpServer(name, command, cwd=root))
    connections = ui.host.servers.connections
    await until(lambda: all(connections[name].status == "ready" for name in names), 90)


def switches(ui):
    found = ui.all("*", Switch)
    return [each for each in found if not each.accessibleName().startswith("All tools of")]


def beside(ui, title):
    (label,) = [each for each in ui.front.findChildren(QLabel) if each.text() == title]
    return [each.text() for each in label.parent().findChildren(QLabel) if each.isVisible()][1:]


async def test_the_sheet_agrees_with_its_count_and_says_why_a_tool_is_not_offered(
    ui, server, workspace
):
    await ui.host.settings.change(["tools", "fetch_url"], ToolSettings(policy="deny"))
    await ui.host.settings.change(["tools", "notes"], ToolSettings(enabled=False))
    await ui.click(f"Tools {PLAIN}")
    await ui.sees(f"{PLAIN} of {ALL} tools are offered")
    assert sum(each.isChecked() for each in switches(ui)) == PLAIN
    assert beside(ui, "Run a command") == ["Needs a folder"]
    assert beside(ui, "Read a web page") == ["Denied in the settings"]
    assert beside(ui, "Keep notes") == ["Turned off in the settings"]
    await ui.shot("tools-reasons")
    await ui.click("Calculate")
    await ui.sees(f"{PLAIN - 1} of {ALL} tools are offered")
    await ui.click("Choose a folder…")
    await ui.choose(workspace)
    offered = ALL - len(["calculator", "remember", "forget", "propose_plan"])
    await ui.sees(f"{offered} of {ALL} tools are offered")
    assert sum(each.isChecked() for each in switches(ui)) == offered
    assert "Needs a folder" not in ui.text
    await ui.save("Close")
    await ui.find(f"Tools {offered}")
    await ui.ask("Hi")
    sent = set(server.requests[0].tools) - {"read_result", "check_command"}  # They have no switch.
    assert len(sent) == offered and "calculator" not in sent


async def test_the_sheet_follows_servers_that_start_fail_or_are_turned_off(ui, tmp_path):
    waits = f"import os, time\nwhile not os.path.exists({str(tmp_path / 'go')!r}): time.sleep(0.02)"
    await ui.host.servers.save(McpServer("slow_one", (sys.executable, "-c", waits)))
    await ui.host.servers.save(McpServer("resting", ("no-such-program",), enabled=False))
    await ui.click(f"Tools {PLAIN + 2}")
    await ui.sees("This server is starting…")
    await ui.sees("This server is turned off in the settings.")
    await ui.click("Built in")
    (tmp_path / "go").touch()
    await until(lambda: "This server failed." in ui.text, 60)
    await ui.sees("Servers that failed: Slow one.")
    await ui.shot("tools-servers")
    (tmp_path / "go").unlink()
    await ui.click("Slow one: Try again")
    await ui.sees("This server is starting…")
    (tmp_path / "go").touch()


async def test_two_hundred_tools_are_grouped_filtered_and_quick_to_open(ui):
    await add_servers(ui, "calendar", "github", "mail", "notion", "time")
    began = time.thread_time()
    await ui.click(f"Tools {PLAIN + 202}")
    await ui.sees(f"{PLAIN + 202} of {ALL + 200} tools are offered")
    assert time.thread_time() - began < 0.5 and not switches(ui)
    await ui.shot("tools-folded")
    await ui.click("All tools of Mail")
    await ui.sees(f"{PLAIN + 162} of {ALL + 200}")
    for name in ("Time", "Calendar"):
        (await ui.find(name)).setFocus()
        await ui.press("Return")
    await until(lambda: len(switches(ui)) == 80)
    for name in ("All tools of Calendar", "Get record 0, from Calendar"):
        await ui.press("Tab")
        assert ui.front.focusWidget().accessibleName() == name
    await ui.press("Space")
    await ui.sees(f"{PLAIN + 161} of {ALL + 200}")
    await ui.fill("Filter the tools", "record")
    await until(lambda: len(switches(ui)) == 200)
    await ui.fill("Filter the tools", "record 39")
    await until(lambda: len(switches(ui)) == 5)
    await ui.click("Get record 39, from Mail")
    await ui.sees(f"{PLAIN + 162} of {ALL + 200}")
    await ui.shot("tools-filtered")
    await ui.fill("Filter the tools", "zebra")
    await ui.sees("No tool has that name.")
    await ui.press("Esc")
    await until(lambda: len(switches(ui)) == 80)
    await ui.save("Close")
    await ui.find(f"Tools {PLAIN + 162}")


async def test_what_is_always_allowed_has_a_plain_title_and_can_be_revoked(
    driver, configured, server, workspace
):
    ui = await driver.open(workspace=str(workspace))
    await add_servers(ui, "mail")
    for tool, arguments in (
        ("remember", {"key": "a", "value": "b"}),
        ("mail__get_record_1", {}),
        ("shell", {"command": "echo hi"}),
        ("write_file", {"path": "a.txt", "content": "b"}),
    ):
        server.script(call(tool, **arguments), "Done.")
        await ui.send("Go")
        await ui.click("Always in this chat*")
        await ui.idle()
    await ui.click(f"Tools {WORKING + 40}")
    await ui.sees("Run a command\n")
    await ui.shot("tools-grants")
    assert "__" not in ui.text and "Edits in this folder" in ui.text
    for name in (
        "Remember a fact",
        "Get record 1, from Mail",
        "echo hi",
        "edits in this folder*",
    ):
        await ui.click(name if name.endswith("*") else f"{name}: Revoke")
    await until(lambda: "Always allowed" not in ui.text)
    assert not ui.chat.settings.grants


async def chat_in(ui, folder, **scope):
    folder.mkdir(parents=True, exist_ok=True)
    scope = Scope(session=folder.name, **scope)
    await ui.host.store.change_settings(scope, {"workspace": str(folder)}, create=True)


def offered(ui):
    return [Path(each.accessibleName()).name for each in ui.all("Work in *")]


async def test_a_new_chat_offers_the_users_recent_folders_that_still_exist(
    ui, server, tmp_path, monkeypatch
):
    monkeypatch.setenv("HOME", str(tmp_path))
    for name in ("oldest", "Taxes & bills", "gone", "Photos", "Thesis", "tillerman"):
        await chat_in(ui, tmp_path / "Documents" / name)
    await chat_in(ui, tmp_path / "theirs", user="other")
    await chat_in(ui, tmp_path / "elsewhere", app="other")
    (tmp_path / "Documents" / "gone").rmdir()
    (flagged := tmp_path / "Invoices").mkdir()
    await ui.restart(workspace=str(flagged))
    await ui.ask("Hi")
    await ui.restart()
    await ui.press("Ctrl+N")
    await until(lambda: offered(ui))
    assert offered(ui) == ["Invoices", "tillerman", "Thesis", "Photos", "Taxes & bills"]
    await ui.shot("recent-folders")
    await ui.click(f"Work in {tmp_path / 'Documents' / 'Thesis'}")
    await ui.sees("This chat works in")
    assert ui.field.hasFocus()
    await ui.shot("recent-folder-picked")
    await ui.click("Workspace: Thesis")
    menu = await until(QApplication.activePopupWidget)
    assert [each.text().partition(" · ")[0] for each in menu.actions()][3:] == [
        "Recent folders",
        *("Invoices", "tillerman", "Photos", "Taxes && bills"),
    ]
    await ui.menu("Photos")
    await ui.find("Workspace: Photos")
    await ui.ask("Look")
    assert "read_file" in server.requests[-1].tools


async def test_a_folder_that_does_not_answer_holds_up_nothing(ui, tmp_path, monkeypatch):
    for name in ("unplugged", "near"):
        await chat_in(ui, tmp_path / name)
    answers, is_folder = threading.Event(), os.path.isdir

    def hanging(path):
        if str(path).endswith("unplugged"):
            assert threading.current_thread() is not threading.main_thread()
            answers.wait(30)
        return is_folder(path)

    monkeypatch.setattr("os.path.isdir", hanging)
    await ui.click("Workspace: Folder")
    await ui.menu("near")
    await ui.find("Workspace: near")
    answers.set()
