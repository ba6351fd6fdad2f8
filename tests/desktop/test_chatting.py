import asyncio

import pytest
from PySide6.QtGui import QInputMethodEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from tests.support.script import Say, call, refusal
from tests.support.waiting import until

SLEEP = "echo started; sleep 60"


async def test_a_three_step_calculation_ends_with_the_right_answer(ui, server):
    await ui.shot("empty")
    server.script(
        Say(reasoning="Multiply first.", calls=[("calculator", {"expression": "17 * 23"})]),
        lambda seen: call("calculator", expression=f"{seen.last} + 9"),
        lambda seen: call("calculator", expression=f"sqrt({seen.last})"),
        lambda seen: f"The answer is **{seen.last}**.",
    )
    QTest.keyClicks(ui.window.focusWidget(), "What is the root of 17 * 23 + 9?")
    await ui.press("Return")
    await ui.sees("The answer is 20")
    await ui.idle()
    await ui.click("Did 3 sums*")
    await ui.click("Calculate · 391 + 9*")
    await ui.sees("expression: 391 + 9")
    assert "Multiply first." not in ui.text
    await ui.click("Thought*")
    await ui.sees("Multiply first.")
    assert ui.listed == ["What is the root of 17 * 23 + 9?"]
    await ui.shot("tools")


@pytest.mark.parametrize("how", ["button", "escape", "close"])
@pytest.mark.parametrize("events", [0, 3])
async def test_stop_closes_the_socket_and_keeps_the_text(ui, server, how, events):
    server.script(Say("Once upon a time there was", hold_at=events))
    await ui.send("A story")
    await until(lambda: server.requests)
    await ui.sees("Once upon a ti" if events else "Waiting for the model")
    await {
        "button": lambda: ui.click("Stop"),
        "escape": lambda: ui.press("Esc"),
        "close": ui.restart,
    }[how]()
    await until(lambda: server.requests[0].hung_up)
    await ui.sees("Stopped.")
    assert await ui.stored() == [
        ("user", "A story"),
        *[("assistant", "Once upon a ti")] * bool(events),
    ]
    await ui.ask("Again")
    await ui.sees("Fine.")


@pytest.mark.parametrize("how", ["button", "close"])
async def test_stop_in_a_tool_leaves_a_history_that_is_accepted(
    driver, configured, server, workspace, how
):
    ui = await driver.open(workspace=str(workspace), allow=("shell",))
    server.script(call("shell", command=SLEEP))
    await ui.send("Work")
    await until(lambda: any(view.text.toPlainText() == "started" for view in ui.passages))
    await (ui.click("Stop") if how == "button" else ui.restart())
    await ui.sees("Stopped.")
    await ui.ask("Next")
    assert "started" in server.requests[-1].results[0]
    await ui.sees("Fine.")


async def test_one_tool_is_cancelled_and_the_run_goes_on(driver, configured, server, workspace):
    ui = await driver.open(workspace=str(workspace), allow=("shell",))
    server.script(call("shell", command=SLEEP))
    await ui.send("Work")
    await ui.find("Cancel Run a command")
    await ui.shot("running")
    await ui.click("Cancel Run a command")
    await ui.sees("Fine.")
    assert "The user cancelled this." in server.requests[1].last


async def test_a_pause_survives_a_restart(ui, server):
    server.script(first := Say(calls=[("calculator", {"expression": "1+1"})], hold_at=1))
    await ui.send("Add")
    await until(lambda: server.requests)
    await ui.click("Pause")
    await ui.sees("Pausing")
    first.release.set()
    await ui.sees("Paused.")
    await ui.restart()
    await ui.shot("paused")
    assert len(server.requests) == 1
    await ui.click("Resume")
    await ui.sees("Fine.")
    assert server.requests[1].results == ["2"]


async def test_a_message_during_a_run_is_queued_and_steers_it(ui, server):
    server.script(first := Say(calls=[("calculator", {"expression": "1+1"})], hold_at=1))
    await ui.send("Add")
    await until(lambda: server.requests)
    await ui.send("Never mind")
    await ui.click("Take it back")
    await until(lambda: ui.field.toPlainText() == "Never mind")
    await ui.send("In words, please")
    await ui.sees("Queued for the next step")
    await ui.shot("queued")
    first.release.set()
    await ui.sees("Fine.")
    assert server.requests[1].turns[-2:] == [("tool", "2"), ("user", "In words, please")]
    assert "Queued" not in ui.text and "Never mind" not in server.requests[1].text


async def test_a_retry_counts_down_and_can_be_stopped(ui, server):
    server.script(refusal(429, "Slow down", {"retry-after": 50}))
    await ui.send("Hi")
    await ui.sees("Retry 1 of 3 in 49 s")
    await ui.shot("retrying")
    await ui.click("Stop")
    await ui.click("Continue")
    await ui.sees("Fine.")


async def test_a_retry_does_not_double_the_text(ui, server):
    server.script(Say("Hello there, again", break_at=3, pace=0.03), "Hello there, again")
    await ui.ask("Hi")
    assert ui.text.count("Hello") == 1


async def test_a_cut_reply_offers_continue(ui, server):
    server.script(Say("The first half", stop="length"), " and the second.")
    await ui.ask("Hi")
    await ui.sees("cut off")
    await ui.click("Continue")
    await ui.sees("and the second.")
    await ui.idle()
    await ui.click("Copy")
    assert QApplication.clipboard().text() == "The first half and the second."


async def test_a_question_waits_for_its_answer(ui, server):
    server.script(call("ask_user", question="Which **colour**?"), lambda seen: f"So {seen.last}.")
    await ui.ask("Paint it")
    await ui.sees("waiting for your answer")
    await ui.shot("question")
    await ui.ask("blue")
    await ui.sees("So blue.")


async def test_a_wrong_key_is_put_right_from_the_error(ui, server, home):
    server.key = "sk-the-right-one"
    await ui.ask("Hi")
    await ui.shot("failed")
    await ui.click("Add key")
    await ui.fill("API key", server.key)
    await ui.save()
    await ui.sees("Fine.")
    await ui.sees("No keyring is available")
    assert not [
        path
        for path in home.rglob("*")
        if path.is_file() and server.key.encode() in path.read_bytes()
    ]


async def test_enter_waits_for_an_input_method_and_shift_breaks_the_line(ui, server):
    await ui.fill("Message", "one")
    await ui.press("Shift+Return")
    QApplication.sendEvent(ui.field, QInputMethodEvent("ni", []))
    await ui.press("Return")
    assert not ui.chat.live and not server.requests
    (done := QInputMethodEvent()).setCommitString("你")
    QApplication.sendEvent(ui.field, done)
    await ui.press("Return")
    await ui.sees("Fine.")
    assert server.requests[0].last == "one\n你"


async def test_runs_go_on_in_the_background_and_say_when_they_end(ui, server):
    server.script(slow := Say("Slow answer", hold_at=1))
    await ui.send("First")
    await until(lambda: server.requests)
    await ui.press("Ctrl+N")
    await ui.ask("Second")
    chats = ui.window.sidebar.list
    await until(
        lambda: [each.state for each in chats.entries if each.title == "First"] == ["running"]
    )
    slow.release.set()
    await ui.sees("A chat has finished.\nFirst")
    await until(
        lambda: [each.state for each in chats.entries if each.title == "First"] == ["unseen"]
    )
    await ui.shot("background")
    await ui.click("Open")
    await ui.sees("Slow answer")


async def test_drafts_survive_switching_and_restarts(ui):
    await ui.ask("First")
    await ui.fill("Message", "half a thought")
    await ui.press("Ctrl+N")
    await until(lambda: not ui.field.toPlainText())
    await ui.fill("Message", "a new one")
    await ui.restart()
    assert ui.field.toPlainText() == "a new one"
    await ui.open_listed("First")
    assert ui.field.toPlainText() == "half a thought"


async def test_the_model_can_be_changed_between_two_steps(ui, server):
    server.script(first := Say(calls=[("calculator", {"expression": "1"})], hold_at=1))
    await ui.send("Go")
    await until(lambda: server.requests)
    await ui.click("Model: m")
    await ui.shot("picker")
    await ui.pick("other")
    await ui.find("Model: other")
    first.release.set()
    await ui.sees("Fine.")
    assert [seen.model for seen in server.requests] == ["m", "other"]


async def test_an_async_generator_that_is_left_early_cleans_up(qt_loop):
    cleaned = []

    async def stream():
        try:
            yield 1
        finally:
            await asyncio.sleep(0)
            cleaned.append(True)

    await anext(stream())
    await until(lambda: cleaned)


async def test_a_launch_gives_its_attachment_and_options_to_a_new_chat(ui, server, workspace):
    await ui.ask("Earlier")
    (workspace / "a.txt").write_text("Otters")
    await ui.restart(attach=(str(workspace / "a.txt"),), system="Be brief.", temperature=0.5)
    await ui.find("Remove a.txt")
    await ui.ask("Read it")
    seen = server.requests[-1]
    assert seen.system.startswith("Be brief.") and seen.body["temperature"] == 0.5
    assert "Otters" in seen.last and "Earlier" not in seen.text
