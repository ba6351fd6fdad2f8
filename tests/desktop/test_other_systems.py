"""What is met on Windows: open files, drives, consoles, and commands that cannot be confined."""

from pathlib import Path
from unittest.mock import Mock

from PySide6.QtGui import QDesktopServices

from tests.support.folders import fill
from tests.support.open_files import open_in_office
from tests.support.script import call
from tillerman.system import platforms
from tillerman.system.sandbox.sandbox import Sandbox
from tillerman_desktop.chat.opening import use_file
from tillerman_desktop.chat.recent_folders import menu_text
from tillerman_desktop.cli import asking
from tillerman_desktop.transcript.actions import UseFile


async def test_undo_names_an_open_file_and_works_once_it_is_closed(ui, server, workspace):
    fill(workspace, {"Budget.csv": "Rent,500\n"})
    server.script(call("edit_file", path="Budget.csv", old="500", new="600"), "Done.")
    await ui.chat.pick_workspace(str(workspace))
    await ui.send("Raise the rent")
    await ui.click("Allow")
    await ui.idle()
    with open_in_office(workspace / "Budget.csv"):
        await ui.click("Undo")
        await ui.sees("Budget.csv is open in Excel, so nothing was changed. Close it")
        await ui.shot("open-file")
    await ui.click("Dismiss")
    await ui.click("Undo")
    await ui.sees("Undone: 1 file.")
    assert (workspace / "Budget.csv").read_bytes() == b"Rent,500\n"


async def test_work_freely_says_that_commands_still_ask(ui, workspace, monkeypatch):
    monkeypatch.setattr(platforms, "CAN_CONFINE", False)
    ui.chat.host.sandbox.problem = Sandbox().problem
    await ui.chat.pick_workspace(str(workspace))
    await ui.command("Choose the mode: Look only, Ask first or Work freely")
    await ui.menu("Work freely: it changes files unasked, but each command still asks")
    await ui.sees("Each command will ask first.")
    await ui.shot("commands-ask")


async def test_files_to_mention_leave_out_what_office_and_windows_leave_behind(ui, workspace):
    fill(workspace, dict.fromkeys(("Report.docx", "~$Report.docx", "Thumbs.db"), "x"))
    await ui.chat.pick_workspace(str(workspace))
    await ui.fill("Message", "@")
    offered = await ui.find("Suggestions")
    assert [offered.item(at).text() for at in range(offered.count())] == ["Report.docx"]


async def test_a_file_that_its_program_has_locked_is_still_handed_to_it(ui, workspace, monkeypatch):
    def refuse(*_):
        raise PermissionError(13, "Permission denied")

    fill(workspace, {"Budget.xlsx": "x"})
    (workspace / "Budget.xlsx").chmod(0o755)  # To Windows, every file is executable.
    opened = []
    monkeypatch.setattr(QDesktopServices, "openUrl", lambda url: not opened.append(url.fileName()))
    monkeypatch.setattr(Path, "open", refuse)
    await use_file(ui.wiring.services, UseFile("open", str(workspace), "Budget.xlsx"))
    assert opened == ["Budget.xlsx"]


def test_a_whole_drive_is_named_by_its_path(workspace):
    assert menu_text(workspace.anchor).startswith(f"{workspace.anchor} · ")


async def test_an_answer_is_read_in_the_encoding_of_its_console(qt_loop, monkeypatch):
    monkeypatch.setattr(asking, "os", Mock(read=lambda *_: "Señor\r\n".encode("cp850")))
    asking.os.device_encoding.return_value = "cp850"
    assert await asking.read_line() == "Señor"
