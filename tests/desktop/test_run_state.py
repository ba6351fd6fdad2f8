"""What the window says of a run, and what stopping one means."""

import asyncio
import sys

import pytest
from PySide6.QtWidgets import QApplication

from tests.desktop.test_agents import start_with
from tests.support.script import Raw, Say, call
from tests.support.waiting import until
from tillerman.core.config import ModelOptions
from tillerman.core.errors import StoreError
from tillerman.stages.selection import STOPPED
from tillerman.tools.mcp.config import McpServer
from tillerman_desktop.transcript.rows import CollapsibleRow


def calls(ui):
    return [row for row in ui.transcript.rows if isinstance(row, CollapsibleRow)]


@pytest.mark.parametrize(("events", "reply"), [(0, STOPPED), (2, f"Essays \n\n{STOPPED}")])
async def test_the_model_is_told_of_a_stopped_request(ui, server, events, reply):
    server.script(Say("Essays are long", hold_at=events))
    await ui.send("write an essay")
    await until(lambda: server.requests)
    await ui.sees("Essays" if events else "Waiting for the model")
    await ui.press("Esc")
    await ui.idle()
    await ui.ask("hello")
    first, answer, second = server.requests[1].turns
    assert (first, second) == (("user", "write an essay"), ("user", "hello"))
    assert answer[0] == "assistant" and answer[1].split() == reply.split()
    assert STOPPED not in ui.text


async def test_a_stop_inside_a_sub_agent_is_told_too(ui, server):
    (folder := ui.home / "agents").mkdir(exist_ok=True)
    (folder / "t.yaml").write_text("agents:\n- {id: boss, sub_agents: [clerk]}\n- {id: clerk}")
    server.script(call("clerk", input="File it"), Say("Filing", hold_at=0))
    await start_with(ui, "boss")
    await ui.send("write an essay")
    await until(lambda: len(server.requests) == 2)
    await ui.press("Esc")
    await ui.sees("Cancelled")
    await ui.ask("hello")
    assert server.requests[2].turns[-2:] == [("assistant", STOPPED), ("user", "hello")]


async def test_a_stopped_request_that_is_continued_is_still_wanted(ui, server):
    server.script(Say("Essays", hold_at=0))
    await ui.send("write an essay")
    await until(lambda: server.requests)
    await ui.press("Esc")
    await ui.click("Continue")
    await ui.sees("Fine.")
    await ui.ask("hello")
    assert not any(STOPPED in request.text for request in server.requests)


async def test_send_is_stop_while_the_composer_is_empty(ui, server, monkeypatch):
    monkeypatch.setattr(QApplication, "doubleClickInterval", lambda: 60_000)
    server.script(Say("Once", hold_at=0))
    button = ui.window.page.composer.send
    await ui.fill("Message", "A story")
    await ui.click("Send")
    await until(lambda: button.accessibleName() == "Stop")
    button.click()
    assert not ui.chat.live.token.cancelled, "a double click on Send does not stop"
    await ui.fill("Message", "and")
    assert button.accessibleName() == "Send"
    await ui.fill("Message", "")
    monkeypatch.setattr(QApplication, "doubleClickInterval", lambda: 0)
    button.click()
    await ui.sees("Stopped.")
    assert button.accessibleName() == "Send"


async def test_cancelled_and_unrun_calls_are_no_errors(driver, configured, server, workspace):
    ui = await driver.open(workspace=str(workspace), allow=("shell",))
    server.script(Say(calls=[("shell", {"command": f"sleep {n}"}) for n in (98, 99)]))
    await ui.send("Work")
    await ui.sees("Run a command · sleep 98")
    await until(lambda: ui.chat.live.tool)
    await ui.press("Esc")
    await ui.sees("Stopped.")
    await ui.sees("Cancelled")
    await ui.sees("Not run")
    assert len(calls(ui)) == 2 and all(row.icon == "stop" for row in calls(ui))
    await ui.shot("cancelled")


async def test_a_pending_pause_is_taken_back(ui, server):
    server.script(first := Say(calls=[("calculator", {"expression": "1+1"})], hold_at=1))
    await ui.send("Add")
    await until(lambda: server.requests)
    await ui.click("Pause")
    await ui.click("Do not pause")
    first.release.set()
    await ui.sees("Fine.")


@pytest.mark.parametrize("in_text", [False, True])
async def test_a_long_write_shows_its_file_and_size(driver, configured, server, workspace, in_text):
    ui = await driver.open(workspace=str(workspace))
    text = "word " * 20_000
    reply = Say(calls=[("write_file", {"path": "essay.md", "content": text})], chunk=50, pace=0.01)
    if in_text:
        await ui.host.settings.change(("models", "test/m"), ModelOptions(tool_mode="text"))
        start = '<tool_call>{"name": "write_file", "arguments": {"path": "essay.md", "content": "'
        reply = Say(start + text, chunk=50, pace=0.01)
    server.script(reply)
    await ui.send("Write")
    await until(lambda: "Writing essay.md · " in ui.text and " kB" in ui.text)
    await ui.shot("writing")


async def test_thinking_is_not_writing_and_a_plain_reply_has_no_step(ui, server):
    server.script(Say("Hello", reasoning="Let me think about it", hold_at=2))
    await ui.send("Hi")
    await until(lambda: ui.wiring.view.run_bar.state.text() == "Thinking…")
    assert "Step" not in ui.text and "Writing" not in ui.text


async def test_regenerating_warns_of_files_and_shows_only_its_own_branch(
    driver, configured, server, workspace
):
    ui = await driver.open(workspace=str(workspace), allow=("write_file",))
    server.script(call("write_file", path="a", content="1"), "Done.", Say("Other", hold_at=2))
    await ui.ask("Write")
    await ui.sees("1 file changed")
    await ui.click("Regenerate")
    await ui.sees("stay changed: a")
    await ui.shot("regenerate")
    await ui.save("Regenerate")
    await ui.sees("Other")
    await ui.press("Esc")
    await ui.sees("Stopped.")
    assert "file changed" not in ui.text and (workspace / "a").exists()
    await ui.click("Previous version")
    await ui.sees("1 file changed")
    assert "Stopped." not in ui.text
    await ui.click("Regenerate")
    await ui.click("Undo those changes first")
    await ui.save("Regenerate")
    await ui.sees("Fine.")
    assert not (workspace / "a").exists()


async def test_a_server_that_fails_to_start_is_announced_until_it_is_mended(ui):
    await ui.host.servers.save(McpServer("time", ("no-such-program",)))
    await ui.sees("The Time server is not running")
    await ui.shot("server-failed")
    await ui.host.servers.save(McpServer("time", (sys.executable, "-m", "mcp_server_time")))
    await until(lambda: "is not running" not in ui.text)
    await ui.host.servers.save(McpServer("git", ("no-such-program",)))
    await ui.click("Git: Dismiss")
    await ui.press("Ctrl+N")
    await asyncio.sleep(0.05)
    assert "is not running" not in ui.text


async def test_an_error_can_be_closed_and_goes_when_the_model_is_changed(ui, server):
    server.script(*[Raw(401, {"error": {"message": "Bad key"}})] * 2)
    await ui.ask("Hi")
    await ui.sees("needs an API key")
    await ui.click("Dismiss")
    assert "needs an API key" not in ui.text
    await ui.click("Retry")
    await ui.sees("needs an API key")
    await ui.chat.pick_model("test/other")
    await until(lambda: "needs an API key" not in ui.text)
    await ui.click("Retry")
    await ui.sees("Fine.")


async def test_errors_in_the_window_mention_no_flag(driver):
    ui = await driver.open()
    await ui.send("Hi")
    await ui.sees("No model is chosen")
    assert "--" not in ui.text


@pytest.mark.parametrize("is_closed_first", [False, True])
async def test_the_error_of_an_earlier_turn_can_be_closed(ui, server, is_closed_first):
    server.script(Raw(400, {"error": {"message": "Not today"}}))
    await ui.ask("Hi")
    for step in [ui.ask("Again"), ui.click("Dismiss")][:: -1 if is_closed_first else 1]:
        await step
    await ui.sees("Fine.")
    assert "Not today" not in ui.text


async def test_a_run_that_completes_clears_the_stores_error_and_no_other(ui):
    ui.window.toasts.complain("The export failed.")
    ui.app.tasks.report(StoreError("The disk is full."))
    await ui.ask("Hi")
    assert list(ui.window.toasts.shown.values()) == ["The export failed."]
