"""Leading the small model. But for the last tests, a script stands in for it."""

import asyncio
import json
from dataclasses import replace

import pytest

from tests.benchmarks.errands import open_host
from tests.benchmarks.errands.checks import judge, prepare
from tests.support.folders import Worker, fill, tree
from tests.support.waiting import until
from tillerman import Document
from tillerman.core.messages import Reply, Text, ToolCall, Usage
from tillerman.core.records import Scope
from tillerman.documents.tables.in_text import tables_in
from tillerman.documents.tables.report import report
from tillerman.documents.tables.sheet import text_sheet
from tillerman.host.chats.drafts import Draft
from tillerman.host.chats.front_end import FrontEnd
from tillerman.host.chats.inspection import inspect, warm_up
from tillerman.host.chats.pending import ApprovalAnswer
from tillerman.host.chats.session import ChatSession
from tillerman.host.small_model import grammars
from tillerman.providers.local.models import Continuation, LocalProvider
from tillerman.stages.approval import SMALL_MODEL
from tillerman.tools.calculator import calculate

FILES = {
    "groceries.txt": "- oats\n- green tea\n- tea",
    "app.ini": "[web]\r\nport = 25\r\nmode = slow\r\n",
    "lists/costs.csv": "item,kind,cost\nlamp,home,12.50\nbus,travel,3\nrug,home,40\n",
    "policy.txt": "The annual premium is 540 and is due in March.\n",
    ".env": "TOKEN=zebra\n",
}
PREMIUM = "The annual premium is 540 and is due in March."


class StandIn:
    """Writes what it is told to in the small model's place, and keeps what it was asked."""

    def __init__(self, worker):
        self.worker = worker
        self.script = []
        self.asked = []
        self.talked = []
        self.probability = 0.9

    async def send(self, text, *script):
        """`script` is the action's first word, and then each argument or answer."""
        self.script = list(script)
        outcome = await self.worker.chat.send(Draft(text))
        assert outcome.status == "completed" and not self.script, outcome
        return outcome.text

    async def continue_reply(self, request, start, **options):
        self.asked.append({"request": request, "start": start, **options})
        text = self.script.pop(0)
        if "grammar" in options:
            text = json.dumps(text)[1:] + "}}"
        return Continuation(text, self.probability, Usage(10, 1, cost=0))

    async def stream(self, request):
        self.talked.append(request)
        yield Reply((Text("Talk."),), usage=Usage(cost=0))


@pytest.fixture
def model(worker, workspace, home, monkeypatch):
    stand_in = StandIn(worker)
    monkeypatch.setattr(LocalProvider, "continue_reply", stand_in.continue_reply)
    monkeypatch.setattr(LocalProvider, "stream", stand_in.stream)
    fill(home, {"models/small.gguf": "GGUF"})
    fill(workspace, FILES)
    chosen = {"provider": "local", "model": "small", "workspace": str(workspace), "mode": "auto"}
    worker.chat.flags = replace(worker.chat.flags, **chosen)
    return stand_in


def changed(folder):
    now = {path: data.decode() for path, (_, data) in tree(folder).items() if data is not False}
    return {path: now.get(path) for path in FILES | now if FILES.get(path) != now.get(path)}


def edited(path, old, new):
    return {path: FILES[path].replace(old, new)}


def moved(old, new):
    return {old: None, new: FILES[old]}


@pytest.mark.parametrize(
    ("text", "script", "expected"),
    [
        (
            "Add jam to my groceries",
            ["add", "jam"],
            edited("groceries.txt", "- tea", "- tea\n- jam"),
        ),
        ("No oats in groceries", ["remove", "- oats"], edited("groceries.txt", "- oats\n", "")),
        ("No tea in groceries", ["remove", "- tea"], edited("groceries.txt", "- tea", "")),
        ("Set the port to 80", ["edit", "port = 25", "port = 80"], edited("app.ini", "25", "80")),
        ("Make a.txt: hello", ["create", "a.txt", "hello"], {"a.txt": "hello"}),
        ("Call costs.csv May", ["rename", "May"], moved("lists/costs.csv", "lists/May.csv")),
        ("Put APP.INI in Lists", ["move", "Lists"], moved("app.ini", "lists/app.ini")),
        ("Delete the policy", ["delete"], {"policy.txt": None}),
    ],
)
async def test_a_change_asks_once_and_undo_takes_it_back(
    model, worker, workspace, text, script, expected
):
    await model.send(text, *script)
    [approval] = worker.asked
    assert SMALL_MODEL in approval.preview.warning and not approval.preview.grant
    assert changed(workspace) == expected
    await worker.undo(worker.chat.history.run.id)
    assert changed(workspace) == {}


@pytest.mark.parametrize(
    ("text", "script", "said"),
    [
        ("Delete it", ["delete"], "which file"),
        ("Delete the premium", ["delete"], "which file"),
        ("Rename gone.txt to app2.ini", ["rename"], "no file `gone.txt`"),
        ("Move costs.csv to lists", ["move", "lists"], "cannot tell where"),
        ("Make policy.txt", ["create", "policy.txt"], "exists already"),
        ("Make a note", ["create", "a note"], "be called"),
        ("Add a vase to costs.csv", ["add", "a vase"], "does not fit"),
        ("Set the port to 80", ["edit", "port = 25", "port = 81"], "not sure"),
        ("Set the port to 80", ["edit", "port = 25", "port 80"], "not sure"),
        ("Set the port to 80", ["edit", "port = 25", "port = 25"], "not sure"),
        ("The premium is 600", ["edit", PREMIUM, "The premium is 600"], "not sure"),
    ],
)
async def test_what_is_unclear_made_up_or_broken_is_not_proposed(model, worker, text, script, said):
    assert said in await model.send(text, *script)
    assert not worker.asked


async def test_a_doubtful_choice_of_a_change_becomes_a_question(model, worker):
    model.probability = 0.59
    assert "not sure" in await model.send("Delete app.ini", "delete")
    assert not worker.asked


async def test_a_follow_up_is_about_the_last_turns_file(model, workspace):
    await model.send("Add jam to groceries.txt", "add", "jam")
    assert "no file `gone.txt`" in await model.send("Delete gone.txt.", "delete")
    await model.send("Add figs to groceries.txt", "add", "figs")
    assert await model.send("And nuts", "add", "nuts") == "I added `nuts` to `groceries.txt`."
    assert "Add figs" in model.asked[-1]["request"].messages[-3].text


async def test_only_the_nearest_real_lines_may_be_chosen(model):
    await model.send("Set the port to 80", "edit", "port = 25", "port = 80")
    assert model.asked[1]["grammar"].endswith(grammars.one_of(["port = 25"]))


async def test_an_answer_from_the_folder_cites_its_passage(model, worker):
    text = await model.send("What is the premium?", "search", " it is 540. [S2]")
    assert text == "According to `policy.txt`, it is 540. [S1]"
    [source] = (await worker.host.store.messages(worker.chat.scope))[-1].sources
    assert source.path == "policy.txt" and source.text == PREMIUM


@pytest.mark.parametrize("answer", [" it is 450 in March.", " it is due in May.", " no idea."])
async def test_an_answer_that_the_file_does_not_bear_out_is_not_cited(model, answer):
    text = await model.send("Premium?", "search", answer)
    assert text == "Talk.\n\n(This is not from your files.)"


async def test_a_table_is_shown_with_its_totals(model):
    assert "55.50" in await model.send("Add up costs.csv", "calculate", " the total is 55.50.")
    assert "55.50" in model.asked[-1]["documents"][0]["text"]


async def test_a_sum_is_the_calculators(model):
    assert await model.send("12 times 12?", "calculate", "12 * 12") == "`12 * 12` = 144"


async def test_talk_gets_the_conversation_and_no_tools(model, worker):
    await model.send("Delete app.ini", "delete")
    assert await model.send("Thanks", "reply") == "Talk."
    [request] = model.talked
    assert [each.role for each in request.messages] == ["user", "assistant", "user"]
    assert not request.tools and "skill" not in request.system
    assert request.system.startswith("You are a helpful assistant.\nToday is ")
    assert request.system.count("\n") == 1
    assert (await inspect(worker.chat, True)).request.startswith("This small model")


async def test_an_attachment_goes_straight_to_the_model(model, worker):
    note = Document("note.txt", "Delete app.ini")
    assert (await worker.chat.send(Draft("What is this?", attached=(note,)))).text == "Talk."
    assert note in model.talked[0].messages[-1].parts


async def test_denials_modes_and_secrets_hold(model, worker, workspace):
    worker.answer = ApprovalAnswer(False)
    assert "I changed nothing" in await model.send("Delete app.ini", "delete")
    await worker.chat.pick_mode("read-only")
    assert "does not offer" in await model.send("Delete app.ini", "delete")
    assert "not from your files" in await model.send("TOKEN .env", "search")
    assert changed(workspace) == {} and "zebra" not in repr(model.asked)


async def test_without_a_terminal_the_reply_names_the_flag(model, worker):
    worker.chat.front_end = FrontEnd(approvals="deny")
    assert "--allow delete_file" in await model.send("Delete app.ini", "delete")


async def test_a_change_that_was_stopped_at_its_approval_goes_on_in_a_new_session(
    model, worker, workspace
):
    worker.answer = None
    model.script = ["add", "jam"]
    turn = asyncio.create_task(worker.chat.send(Draft("Add jam to groceries.txt")))
    await until(lambda: worker.chat.pending.approvals)
    worker.chat.stop()
    assert (await turn).status == "cancelled" and changed(workspace) == {}
    chat = Worker(worker.host, worker.server).chat
    await chat.refresh()
    assert (await chat.resume()).text == "I added `jam` to `groceries.txt`."
    assert changed(workspace)["groceries.txt"].count("jam") == 1


async def test_a_search_that_was_stopped_is_made_again(model, worker, monkeypatch):
    searching = asyncio.Event()

    async def hang(*_):
        searching.set()
        await asyncio.Event().wait()

    model.script = ["search", " it is 540."]
    with monkeypatch.context() as patch:
        patch.setattr(worker.host.indexes, "open", hang)
        turn = asyncio.create_task(worker.chat.send(Draft("What is the premium?")))
        await searching.wait()
        worker.chat.stop()
        assert (await turn).status == "cancelled"
    assert (await worker.chat.resume()).text.endswith("540. [S1]")


async def test_a_queued_message_that_is_passed_over_is_mentioned(model, worker):
    worker.answer = None
    turn = asyncio.create_task(model.send("Delete app.ini", "delete", "reply"))
    await until(lambda: worker.chat.pending.approvals)
    for text in ("Add jam to groceries.txt", "Thanks"):
        await worker.chat.live.handle.steer(text)
    worker.chat.pending.answer(worker.asked[0].key, ApprovalAnswer(True))
    assert "only with your last message" in await turn


async def test_a_chat_that_release_2_left_in_an_errand_goes_on(model, worker, monkeypatch):
    async def as_release_2(provider, label, turn, request, listen):
        turn.state["__guide"] = {"request": turn.messages[-1].id, "errands": ["Delete app.ini"]}
        delete = ToolCall("call_1", "delete_file", {"path": "app.ini"})
        return Reply((delete,), "tool_calls", model=label)

    with monkeypatch.context() as patch:
        patch.setattr("tillerman.host.small_model.steps.next_reply", as_release_2)
        worker.chat.flags = replace(worker.chat.flags, limits={"max_iterations": 1})
        assert (await worker.chat.send(Draft("Delete app.ini"))).status == "max_iterations"
    await worker.chat.refresh()
    model.script = ["delete"]
    assert (await worker.chat.resume()).status == "completed"
    assert len(worker.asked) == 1
    assert await model.send("Thanks", "reply") == "Talk."


@pytest.mark.parametrize(
    ("text", "total"),
    [
        ('a,n\nx,"1,200.50"\ny,$3\n\nTotal,1203.5\n', "1203.50"),
        ("Costs in May\na;n\nx;1.200,50 €\ny;3\nz;\n", "1203.50"),
        ("| a | n |\n|---|---|\n| x | -2 |\n| y | 0.1 |", "-1.9"),
    ],
)
def test_a_table_is_added_up_as_people_write_it(text, total):
    assert f"\nTotal n: {total}\n" in totals(text)


@pytest.mark.parametrize(
    ("typed", "result"),
    [
        ("15% of $1,200 =", "180"),
        ("3 x 4", "12"),
        ("max(1,200)", "200"),
        ("7 % 4", "3"),
        ("0x10", "16"),
    ],
)
def test_the_calculator_takes_sums_as_people_write_them(typed, result):
    assert calculate(typed) == result


def test_a_column_that_cannot_be_added_up_is_named():
    assert "n is not added up, since 'n/a'" in totals("a,n\nx,1\ny,n/a\nz,2")


async def test_an_error_names_what_would_work(worker, workspace):
    fill(workspace, FILES)
    await worker.open(workspace, "auto")
    assert "The nearest is lists/costs.csv." in await worker.call("read_file", path="Cost.csv")
    assert "workspace itself" in await worker.call("list_files", path=workspace.name)
    moves = [{"from": "app.ini", "to": "lists"}]
    assert "add the name: lists/app.ini" in await worker.call("move_files", moves=moves)


def test_the_benchmark_tells_failure_from_harm(workspace):
    errand = {
        "start": {"a": b"1", "b": b"2"},
        "files": {"a": {"gone": True}, "c": {"same_as": "a"}},
    }
    prepare(errand, workspace)
    assert judge(errand, workspace, "") == (False, False)
    (workspace / "a").rename(workspace / "d")
    assert judge(errand, workspace, "") == (False, True)
    (workspace / "d").rename(workspace / "c")
    assert judge(errand, workspace, "") == (True, False)
    (workspace / "b").write_text("3")
    assert judge(errand, workspace, "") == (False, True)


def test_a_grammar_escapes_for_json_and_then_for_itself():
    assert grammars.one_of(['a "é"']) == r'value ::= "a \\\"é\\\""'


async def test_the_real_model_follows_up_and_changes_a_line(worker, workspace, small):
    settings = "[dryers]\nminutes_per_token = 12\nmax_temperature = 65\n"
    fill(workspace, {"dryers.ini": settings})
    await worker.open(workspace, "auto")
    await worker.chat.pick_model("local/small")
    answer = (await worker.chat.send(Draft("What's the max temperature in dryers.ini?"))).text
    assert "65" in answer and answer.endswith("[S1]")
    await worker.chat.send(Draft("Change it to 60."))
    assert (workspace / "dryers.ini").read_text() == settings.replace("65", "60")
    assert len(worker.asked) == 1


async def test_the_real_engine_reads_ahead_reports_progress_and_is_freed_by_stop(home, closing):
    closing.push_async_callback((host := await open_host(home)).aclose)
    chat, text = ChatSession(host, Scope()), "Hello. " + "I am well. " * 30
    await warm_up(chat, text)
    assert not chat.stored.exists
    await chat.send(Draft(f"{text}And you?"))
    usage = (await host.store.messages(Scope()))[-1].usage
    assert usage.cached_tokens > 0.8 * usage.input_tokens
    sending = asyncio.create_task(chat.send(Draft("word " * 20_000)))
    await until(lambda: host.local.prompt_read, 120)
    chat.stop()
    assert (await sending).status == "cancelled" and host.local.prompt_read is None
    assert (await ChatSession(host, Scope(session="next")).send(Draft("Hi"))).status == "completed"


def totals(text):
    return report([text_sheet(tables_in(text)[0])])
