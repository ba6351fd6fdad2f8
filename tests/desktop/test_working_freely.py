"""Modes, Undo of commands, background commands and approving a whole reply, in the window."""

import os

from tests.support.folders import fill, tree
from tests.support.script import Say, call
from tests.support.waiting import until
from tillerman.system.sandbox import bubblewrap
from tillerman.undo import scan

CHART = """import pandas
sales = pandas.read_csv("sales.csv", index_col="month")
sales.plot.bar(title="Sales by month", rot=0).figure.savefig("sales.png")
"""


async def work_freely(ui, folder):
    await ui.chat.pick_workspace(str(folder))
    await ui.click("Mode: Ask first")
    await ui.menu("Work freely")
    await ui.find("Mode: Work freely")


async def test_a_chart_is_drawn_half_the_folder_goes_and_one_undo_brings_it_back(
    ui, server, workspace
):
    fill(workspace, {"sales.csv": "month,sum\nApril,120\nMay,180\nJune,150\n"})
    fill(workspace, {f"{kind}/{n}.txt": f"{n}" for kind in ("drafts", "final") for n in range(10)})
    before = tree(workspace)
    await work_freely(ui, workspace)
    done = "The chart is in sales.png, and the drafts are gone."
    server.script(call("python", code=CHART), call("shell", command="rm -r drafts"), done)
    await ui.ask("Chart the sales, and clear out the drafts")
    await ui.sees("11 files changed, of which 10 deleted")
    assert "outside the folder" not in ui.text
    await ui.find("sales.png*")
    await ui.shot("working-freely")
    after = tree(workspace)
    await ui.click("Review")
    await ui.review("Deleted · 10 files")
    await ui.sees("drafts/8.txt\ndrafts/9.txt")
    assert ui.reviewed[:2] == ["New · 1 file", "sales.png"]
    await ui.shot("working-freely-files")
    await ui.press("Ctrl+R")
    await ui.click("Undo")
    await ui.sees("Undone: 11 files.")
    assert "outside the folder" not in ui.text
    assert tree(workspace) == before
    await ui.restart()
    await ui.find("Mode: Work freely")
    await ui.click("Redo")
    await ui.sees("Redone: 11 files.")
    assert tree(workspace) == after
    await ui.press("Ctrl+N")
    await ui.find("Mode: Ask first")


async def test_what_undo_cannot_cover_is_named_beforehand_and_on_the_turn(ui, server, workspace):
    with (workspace / "video.mp4").open("wb") as file:
        file.truncate(21 * scan.LARGEST_FILE)
    await work_freely(ui, workspace)
    await ui.sees("video.mp4 (2.1 GB, over the limit of 100 MB). A command must ask before it")
    await ui.shot("gaps-before")
    command = "rm video.mp4; touch .envrc"
    server.script(call("shell", command=command, may_change=["video.mp4"]))
    await ui.send("Go")
    await ui.sees("may change or delete video.mp4 (2.1 GB), which Undo cannot bring back.")
    await ui.shot("gaps-approval")
    await ui.click("Allow")
    await ui.idle()
    await until(lambda: ui.text.count("Undo does not cover") == 1)
    await ui.restart()
    await ui.sees("Undo does not cover video.mp4 (deleted; 2.1 GB")
    await ui.sees("look at them: .envrc.")
    await ui.shot("gaps-after")


async def test_missing_confinement_is_explained(ui, server, workspace, monkeypatch):
    monkeypatch.setattr(bubblewrap, "_PLACES", [])
    await work_freely(ui, workspace)
    await ui.sees(
        "Each command will ask first. Commands cannot be confined. Install the bubblewrap"
    )
    server.script(call("shell", command="true"))
    await ui.send("Go")
    await ui.click("Deny")
    await ui.idle()


async def test_a_background_command_is_seen_read_stopped_and_undone(ui, server, workspace):
    await work_freely(ui, workspace)
    command = "echo serving; until [ -e go ]; do sleep .01; done; mv go log; sleep 300"
    server.script(call("shell", command=command, background=True), "It runs.")
    await ui.ask("Serve")
    await ui.sees("In the background: echo serving")
    await ui.sees("A command is still running")
    await ui.shot("background")
    await ui.click(f"{command}: Output")
    await ui.sees("\nserving")
    await ui.click("Close")
    (workspace / "go").touch()
    await until((workspace / "log").exists)
    await ui.click("Undo")
    await ui.sees("some of the changes may be your own")
    await ui.save("Undo")
    await until(lambda: not os.listdir(workspace) and "In the background" not in ui.text)
    server.script(call("shell", command="sleep 300", background=True))
    await ui.ask("Again")
    await ui.click("sleep 300: End")
    await until(lambda: "In the background" not in ui.text)


async def test_the_calls_of_a_reply_are_shown_and_allowed_together(ui, server, workspace):
    fill(workspace, {"a.txt": "one\n", "b.txt": "two\n"})
    await ui.chat.pick_workspace(str(workspace))
    edit = "edit_file", {"path": "a.txt", "old": "one", "new": "uno"}
    calls = [edit, ("delete_file", {"path": "b.txt"}), ("shell", {"command": "cp a.txt c.txt"})]
    server.script(Say(calls=calls))
    await ui.send("Go")
    await ui.find("Allow")
    ui.transcript.go_to_end()
    await ui.sees("cp a.txt c.txt")
    await ui.sees("It stays confined to the folder")
    await ui.shot("approve-all")
    await ui.click("Allow all 3")
    await ui.idle()
    assert sorted(tree(workspace)) == ["a.txt", "c.txt"]
    assert "outside the folder" not in ui.text
    server.script(call("shell", command="rm c.txt", unconfined=True))
    await ui.send("More")
    await ui.sees("This is not confined")
    await ui.click("Allow")
    await ui.idle()
    assert "outside the folder" not in ui.text
    await ui.click("Undo")
    await ui.sees("Undone: 1 file. Undo covers nothing outside the folder.")


async def test_undo_names_every_file_and_an_earlier_version_is_saved(ui, server, workspace):
    fill(workspace, {f"{n}.txt": "first" for n in range(7)})
    await work_freely(ui, workspace)
    server.script(call("shell", command="sed -i s/first/second/ *; echo x > new.txt"))
    await ui.ask("Go")
    fill(workspace, {f"{n}.txt": "mine" for n in range(6)})
    (workspace / "new.txt").rename(workspace / "kept.txt")
    await ui.click("Undo")
    await ui.sees("5.txt: it has been changed since.")
    await ui.sees("new.txt: it has been moved to kept.txt since.")
    await ui.shot("undo-left")
    await ui.click("Close")
    await ui.click("Review")
    await ui.sees("first\nsecond")
    await ui.click("Versions")
    await ui.find("Save a copy")
    await until(lambda: "first" in ui.text.splitlines() and "second" not in ui.text.splitlines())
    await ui.shot("versions")
    await ui.click("Save a copy")
    await ui.sees("Saved as 0 (earlier version).txt.")
    assert (workspace / "0 (earlier version).txt").read_text() == "first"


async def test_look_only_is_chosen_and_its_tools_say_so(ui, server, workspace):
    await ui.chat.pick_workspace(str(workspace))
    await ui.command("Choose the mode")
    await ui.menu("Look only")
    await ui.ask("Go")
    assert "shell" not in server.requests[0].tools
    await ui.click("Tools*")
    await ui.sees("Not in Look only")
    await ui.click("Close")


async def test_the_copies_size_is_shown_set_and_cleared(ui, server, workspace):
    fill(workspace, {"a": "x"})
    await work_freely(ui, workspace)
    server.script(call("shell", command="rm a"))
    await ui.ask("Go")
    await ui.command("Settings: Data")
    await ui.sees("10 bytes of at most 5.0 GB")
    await ui.click("Set the limit…")
    await ui.fill("Size limit in GB", "0")
    await ui.click("Save")
    await ui.sees("must be above zero")
    await ui.fill("Size limit in GB", "1.5")
    await ui.save()
    await ui.click("Copies: Delete…")
    await ui.save("Delete")
    await ui.sees("0 bytes of at most 1.5 GB")
    await ui.shot("copies")
    await ui.click("Back to the chat")
    await ui.sees("Undo has expired")
