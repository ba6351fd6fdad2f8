"""`delegate`: helpers with a context of their own, in the chat's folder."""

import asyncio

import pytest

from tests.support.command import flags, run, started
from tests.support.folders import fill
from tests.support.script import Say, call
from tests.support.waiting import until
from tillerman import Pipeline
from tillerman.agents.helpers import DELEGATE
from tillerman.host.chats import questions
from tillerman.host.chats.drafts import Draft
from tillerman.host.chats.pending import ApprovalAnswer
from tillerman.providers.protocol import ModelInfo
from tillerman.runs.tree import MOST_HELPERS


def play(server, first=(), after=(), titles=(), **tasks):
    """The assistant delegates each task, and each helper takes the steps of its own."""
    left = {task: list(steps) for task, steps in tasks.items()}

    def reply(seen):
        if "delegate" in seen.tools:
            return "All done."
        steps = left[next(text for role, text in seen.turns if role == "user")]
        step = steps.pop(0) if steps else f"Report: {seen.last}"
        return step(seen) if callable(step) else step

    arguments = {task: {"task": task} for task in tasks}
    for task in titles:
        arguments[task]["title"] = titles[task]
    server.script(*first, Say(calls=[*(("delegate", each) for each in arguments.values()), *after]))
    server.otherwise = reply


def start(worker):
    return asyncio.create_task(worker.chat.send(Draft("Go")))


def write(path, content="new"):
    return call("write_file", path=path, content=content)


async def test_helpers_start_afresh_ask_for_approval_and_share_one_undo(worker, server, workspace):
    await worker.open(workspace)
    play(server, a=[write("a.txt")], b=[write("b.txt"), call("delegate", task="c")])
    await worker.say()
    lead, helper = server.requests[:2]
    assert len(helper.turns) == 1 and "You are a helper" in helper.system
    assert set(lead.tools) - set(helper.tools) == {"delegate", "propose_routine"}
    assert len(worker.asked) == 2
    assert any("There is no tool 'delegate'" in each for each in server.requests[-1].results)
    assert set(worker.changes.files) == {"a.txt", "b.txt"}
    await worker.undo()
    assert not list(workspace.iterdir())


async def test_in_look_only_a_helper_only_looks(worker, server, workspace):
    await worker.open(workspace, "read-only")
    play(server, a=[write("a.txt")])
    assert "There is no tool 'write_file'" in await worker.say()
    assert "propose_plan" not in server.requests[1].tools


async def test_no_helper_without_a_folder_or_for_the_small_model(provider, server, workspace):
    model = provider()
    agent = Pipeline(model, tools=[DELEGATE])
    await agent.run("Go")
    await agent.run("Go", workspace=workspace)

    async def small():
        return ModelInfo(is_small=True)

    model.describe = small
    await agent.run("Go", workspace=workspace)
    assert ["delegate" in each.tools for each in server.requests] == [False, True, False]


async def test_so_many_run_at_once_and_one_is_stopped_by_itself(worker, server, workspace):
    await worker.open(workspace)
    held = Say("Finished.", hold_at=0)
    play(server, **{f"t{n}": [held] for n in range(MOST_HELPERS + 1)})
    turn = start(worker)
    await until(lambda: len(server.requests) > MOST_HELPERS)
    runs = [each for each in worker.chat.history.conversation.runs.values() if each.parent]
    assert len(runs) == MOST_HELPERS
    worker.chat.live.handle.cancel(runs[0].key)
    await until(lambda: len(server.requests) == MOST_HELPERS + 2)
    held.release.set()
    assert (await turn).status == "completed"
    results = server.requests[-1].results
    assert results.count("Finished.") == MOST_HELPERS and "user cancelled" in "".join(results)


@pytest.mark.parametrize(
    ("steps", "told"),
    [
        ([], "changed no file in the folder."),
        ([write("a.txt"), call("ask_user", question="More?")], "they stay so: a.txt."),
        (
            [call("python", code="open('b.txt', 'w').close()")],
            "they stay so: b.txt. Its calls of python may have had other effects.",
        ),
    ],
)
async def test_the_assistant_is_told_what_a_stopped_helper_changed(
    worker, server, workspace, steps, told
):
    await worker.open(workspace)
    chat = worker.chat

    def stop(seen):
        helper = next(each for each in chat.history.conversation.runs.values() if each.parent)
        loop.call_soon_threadsafe(chat.live.handle.cancel, helper.key)
        return Say("Never.", hold_at=0)

    loop = asyncio.get_running_loop()
    play(server, a=[*steps, stop])
    if (await start(worker)).status == "needs_input":
        await chat.send(Draft("Yes"))
    (result,) = server.requests[-1].results
    assert result.endswith(told) and "some effect" not in result


async def test_a_helper_cannot_replace_what_only_the_assistant_has_read(worker, server, workspace):
    fill(workspace, {"a.txt": "mine"})
    await worker.open(workspace, "auto")
    play(server, [call("read_file", path="a.txt")], a=[write("a.txt")])
    assert "you have not read all of it" in await worker.say()
    assert (workspace / "a.txt").read_text() == "mine"


async def test_two_helpers_changes_to_one_file_are_both_kept(worker, server, workspace):
    fill(workspace, {"a.txt": "one two"})
    worker.answer = None
    await worker.open(workspace)
    edits = {word: [call("edit_file", path="a.txt", old=word, new="X")] for word in ("one", "two")}
    play(server, **edits)
    turn = start(worker)
    await until(lambda: len(worker.asked) == 2)
    worker.answer = ApprovalAnswer(True)
    for each in worker.asked[:2]:
        worker.chat.pending.answer(each.key, worker.answer)
    await turn
    assert "+X X" in worker.asked[2].preview.body
    assert (workspace / "a.txt").read_text() == "X X"


async def test_the_commands_of_helpers_take_turns(worker, server, workspace):
    await worker.open(workspace)
    script = "mkdir busy && sleep 0.2 && rmdir busy && echo {0} > {0}.txt"
    play(server, **{name: [call("shell", command=script.format(name))] for name in "ab"})
    await worker.say()
    assert set(worker.changes.files) == {"a.txt", "b.txt"}


async def test_questions_of_helpers_reach_the_user_while_others_wait(worker, server, workspace):
    await worker.open(workspace)
    busy = [call("calculator", expression=f"{n}+1") for n in range(12)]
    asks = {name: [call("ask_user", question=f"{name}?", options=["Yes"])] for name in "ab"}
    play(server, after=[("delete_file", {"path": "x"})], busy=busy, **asks)
    outcome = await start(worker)
    assert len(server.requests) < len(busy)
    for _ in asks:
        question = questions.open_question(worker.chat)
        assert (question.text, question.options) == (outcome.text, ("Yes",))
        await questions.answer(worker.chat, question.key, f"Yes to {question.text[0]}")
        outcome = await worker.chat.resume()
    assert outcome.status == "completed"
    *reports, behind = server.requests[-1].results
    assert reports[1:] == ["Report: Yes to a", "Report: Yes to b"]
    assert "came after a question" in behind


async def test_a_message_after_stop_does_not_answer_an_unseen_question(worker, server, workspace):
    await worker.open(workspace)

    def ask_once_both_work(seen):
        held.release.set()
        return Say("Never.", hold_at=0)

    held = Say(calls=[("ask_user", {"question": "Delete all?"})], hold_at=0)
    play(server, a=[held], b=[ask_once_both_work])
    turn = start(worker)
    await until(lambda: questions.open_question(worker.chat))
    worker.chat.stop()
    assert (await turn).status == "cancelled"
    await worker.chat.send(Draft("Yes, well, something else"))
    assert server.requests[-1].turns[-1] == ("user", "Yes, well, something else")


async def test_helpers_stop_at_the_cost_cap_and_go_on_from_there(worker, server, workspace):
    await worker.open(workspace, "auto")
    await worker.host.settings.change(["limits", "max_cost"], 1)
    await worker.host.settings.change(["models", "test/m"], {"input_price": 0, "output_price": 5})
    costly = Say(calls=[("append_file", {"path": "a", "content": "x"})], tokens=(10, 300_000))
    fill(workspace, {"a": ""})
    play(server, a=[costly, "Appended."])
    assert (await start(worker)).status == "cost_limit"
    assert (await worker.chat.resume()).status == "completed"
    assert server.requests[-1].results == ["Appended."]
    assert (workspace / "a").read_text().count("x") == 1


@pytest.mark.slow
async def test_after_a_crash_helpers_go_on_and_repeat_nothing(server, workspace):
    fill(workspace, {"a": "", "b": ""})
    append = {name: call("append_file", path=name, content="x") for name in "ab"}
    held = Say("Never.", hold_at=0)
    play(server, a=[append["a"], held, "A."], b=[append["b"], held, "B."])
    options = [*flags(server), "--workspace", workspace, "--mode", "auto"]
    async with started("ask", "Go", *options) as process:
        await until(lambda: len(server.requests) == 5)
        process.kill()
    assert (await asyncio.to_thread(run, "resume", *options)).out == "All done.\n"
    assert server.requests[-1].results == ["A.", "B."]
    assert [(workspace / name).read_text().count("x") for name in "ab"] == [1, 1]
