import asyncio

import pytest
from PySide6.QtWidgets import QLabel

from tests.support import command
from tests.support.script import Say, call
from tests.support.waiting import until
from tillerman.store import rows


async def test_the_context_is_shown_pinned_summarised_and_edited(ui, server):
    for text in ("Keep this word: zebra", "Second " * 300, "Third " * 300):
        await ui.ask(text)
    ui.transcript.go_to(0)
    ui.all("Pin, so*")[0].click()
    await ui.press("Ctrl+I")
    await ui.sees("of a context of unknown size")
    await until(lambda: len(ui.all("Unpin")) == 2)
    server.script("They counted.")
    await ui.click("Summarise now")
    await ui.click("Edit the summary")
    await ui.fill("Sent in place of the earlier messages", "They counted to two.")
    await ui.save()
    await ui.shot("inspector-context")
    await ui.click("Show the request")
    await ui.sees("POST http")
    shown = ui.text
    await ui.shot("request")
    await ui.save("Close")
    await ui.ask("Go on")
    for text in (shown, server.requests[-1].text):
        assert "counted to two" in text and "zebra" in text and "Second" not in text


async def test_the_trace_is_live_and_stored(ui, server):
    server.script(call("calculator", expression="1"), last := Say("Done", hold_at=1))
    await ui.command("Inspector: Trace")
    await ui.send("Go")

    def spans():
        return [
            (span.kind, span.seconds is None)
            for span, _ in ui.wiring.inspector.tabs["trace"].spans.lines
            if span.kind != "stage"
        ]

    await until(
        lambda: spans() == [("run", True), ("model", False), ("tool", False), ("model", True)]
    )
    last.release.set()
    await ui.idle()
    await ui.restart()
    await ui.command("Inspector: Trace")
    await until(
        lambda: spans() == [("run", False), ("model", False), ("tool", False), ("model", False)]
    )
    await ui.shot("inspector-trace")


async def test_state_is_edited_remembered_and_rewound_with_the_files(
    driver, configured, server, workspace
):
    ui = await driver.open(workspace=str(workspace), allow=("write_file",))
    server.script(call("remember", key="town", value="Ghent"))
    await ui.send("I live in Ghent")
    await ui.click("Allow")
    await ui.idle()
    server.script(
        call("notes", action="write", text="The plan"), call("write_file", path="a", content="b")
    )
    await ui.ask("Plan")
    await ui.command("Inspector: State")
    await ui.sees('town: "Ghent"')
    await ui.click("State of the app: Edit")
    await ui.fill("As a JSON object", '{"unit": "kg"}')
    await ui.save()
    await ui.sees('unit: "kg"')
    await ui.sees("The plan")
    await ui.shot("inspector-state")
    await ui.click("Before “Plan”: Rewind")
    await ui.shot("rewind")
    await ui.save("Rewind")
    await ui.sees("has made no notes")
    await until(lambda: not (workspace / "a").exists())
    await ui.press("Ctrl+N")
    await ui.ask("Where do I live?")
    assert "Ghent" in server.requests[-1].system


async def test_a_run_of_the_command_is_left_alone_and_resumed_after_its_crash(ui, server):
    server.script(call("calculator", expression="6*7"), Say("Half of a reply", hold_at=2))
    async with command.started("ask", "Sum", "--session", "s"):
        await until(lambda: len(server.requests) == 2, 30)
        await ui.ask("Meanwhile")
        await ui.sees("Fine.")
        await asyncio.sleep(0.6)
        await ui.open_listed("Sum")
        await ui.sees("running in another window")
        await ui.ask("Me too")
        await ui.sees("is busy")
        assert ui.field.toPlainText() == "Me too" and not server.requests[1].hung_up
    await ui.click("Refresh")
    await ui.sees("interrupted")
    await ui.sees("Half of")
    await ui.shot("interrupted")
    assert len(server.requests) == 3
    await ui.click("Resume")
    await ui.sees("Fine.")
    assert server.requests[-1].results == ["42"]


@pytest.mark.parametrize("tab", ["Context", "State"])
async def test_a_tab_follows_a_run_without_reading_the_chat_again(ui, server, monkeypatch, tab):
    steps = [
        Say(calls=[("notes", {"action": "write", "text": "x" * 4000 * n})], hold_at=0)
        for n in (1, 2)
    ]
    server.script(*steps, Say(hold_at=0))
    await ui.send("Go")
    await until(lambda: server.requests)
    await ui.command(f"Inspector: {tab}")
    await ui.sees("Messages" if tab == "Context" else "Checkpoints")
    reads, load = [], rows.load
    monkeypatch.setattr(rows, "load", lambda *arguments: reads.append(1) or load(*arguments))
    for step in steps:
        before = texts(ui.wiring.inspector)
        step.release.set()
        await until(lambda before=before: texts(ui.wiring.inspector) != before)
    assert not reads


def texts(panel):
    return [label.text() for label in panel.findChildren(QLabel) if label.isVisible()]
