"""Whatever waits for the user is a row, which any process can list and answer."""

import asyncio

import pytest

from tests.support.command import flags, run
from tests.support.folders import fill
from tests.support.script import call
from tests.support.waiting import until
from tillerman import ConfigError, Elicitation, Pipeline, Scope, ToolContext
from tillerman.core.records import Verdict
from tillerman.host.chats.drafts import Draft
from tillerman.host.chats.manager import ChatManager
from tillerman.runs import waiting
from tillerman.store.app_store import AppStore


@pytest.fixture(autouse=True)
def quick_polls(monkeypatch):
    monkeypatch.setattr(waiting, "POLL_SECONDS", 0.02)


@pytest.fixture
def elsewhere(home, closing):
    """The store as another process has it."""
    closing.push_async_callback((made := AppStore(home / "conversations.db")).aclose)
    return made


async def open_waits(store):
    return await store.open_waits("tillerman", "default")


@pytest.mark.parametrize("verdict", [Verdict(True), Verdict(False, "Keep it.")])
async def test_an_approval_on_show_is_answered_from_elsewhere(
    worker, workspace, elsewhere, verdict
):
    fill(workspace, {"a": "x"})
    worker.answer = None
    await worker.open(workspace)
    turn = asyncio.create_task(worker.call("delete_file", path="a"))
    await until(lambda: worker.asked)
    (wait,) = await open_waits(elsewhere)
    assert (wait.kind, wait.key, wait.call.name) == ("approval", worker.asked[0].key, "delete_file")
    assert not await elsewhere.open_waits("tillerman", "someone else")
    await elsewhere.answer(wait, verdict)
    with pytest.raises(ConfigError, match="no longer waits"):
        await elsewhere.answer(wait, Verdict(not verdict.allow))
    assert (await turn).endswith("Deleted a." if verdict.allow else "Keep it.")
    assert (workspace / "a").exists() != verdict.allow
    assert not worker.chat.pending.is_waiting and not await open_waits(elsewhere)


async def test_an_answer_does_not_hold_for_a_call_that_has_changed(worker, workspace, elsewhere):
    fill(workspace, {"a": "one"})
    worker.answer = None
    await worker.open(workspace)
    turn = asyncio.create_task(worker.call("append_file", path="a", content="more"))
    await until(lambda: worker.asked)
    fill(workspace, {"a": "two"})
    await elsewhere.answer(*await open_waits(elsewhere), Verdict(True))
    await until(lambda: len(worker.asked) == 2)
    assert len(await open_waits(elsewhere)) == 1 and (workspace / "a").read_text() == "two"
    worker.chat.stop()
    await turn
    assert not await open_waits(elsewhere)


async def test_a_form_is_answered_from_elsewhere(provider, server, store, elsewhere):
    async def fill_in(context: ToolContext) -> object:
        """Ask for a name."""
        return await context.elicit(Elicitation("shop", "Who?", {"type": "object"}))

    async def show(_):
        shown.set()
        await asyncio.Future()

    shown = asyncio.Event()
    server.script(call("fill_in"))
    handle = Pipeline(provider(), tools=[fill_in], store=store).start("Go", elicit=show)
    await shown.wait()
    (wait,) = await open_waits(elsewhere)
    assert (wait.kind, wait.record.form["message"]) == ("form", "Who?")
    await elsewhere.answer(wait, Verdict(True, values={"name": "Ada"}))
    await handle
    assert server.requests[-1].results == ['{"name": "Ada"}']


async def test_an_approval_outlasts_quitting(worker, workspace, host, server, elsewhere):
    await worker.open(workspace)
    chats = ChatManager(host, {}, lambda: None)
    chat = await chats.open(Scope(session="other"))
    await chat.pick_workspace(str(workspace))
    server.script(call("write_file", path="a", content="x"))
    turn = asyncio.create_task(chat.send(Draft("Go")))
    await until(lambda: chat.pending.approvals)
    await chats.aclose()
    assert (await turn).status == "needs_approval"
    assert [wait.scope.session for wait in await open_waits(elsewhere)] == ["other"]
    assert await elsewhere.asking("tillerman", "default") == {"other"}


def test_the_command_line_lists_what_waits_and_goes_on(server, workspace):
    server.script(
        call("write_file", path="a", content="x"),
        call("ask_user", question="And b?"),
        call("write_file", path="b", content="x"),
        "Done.",
    )
    done = run("ask", "Go", *flags(server), "--workspace", workspace, "--wait")
    assert done.returncode == 3 and not (workspace / "a").exists()
    for tool, answer, code in (
        ("write_file", "--yes", 3),
        ("ask_user", "Go on", 3),
        ("write_file", "--no", 0),
    ):
        (wait,) = run("inbox", "--json").lines
        assert (wait["session"], wait["tool"]) == ("s", tool)
        assert run("answer", wait["key"], answer).returncode == code
    assert server.requests[-1].results == ["Wrote a.", "Go on", "The user denied this call."]
    assert [path.name for path in workspace.iterdir()] == ["a"]
    assert run("answer", wait["key"], "--yes").returncode == 2
