"""A very small model, guided through errands. But for the last tests, a script stands in for it."""

import asyncio
from dataclasses import replace

import pytest

from tests.benchmarks.errands import attempt, open_host
from tests.benchmarks.errands.checks import judge, load, prepare
from tests.support.folders import fill, tree
from tests.support.script import call
from tests.support.waiting import until
from tillerman.host.chats.drafts import Draft
from tillerman.host.chats.inspection import inspect, warm_up
from tillerman.host.chats.pending import ApprovalAnswer
from tillerman.host.chats.session import ChatSession
from tillerman.host.providers import LiveProvider
from tillerman.records import Scope
from tillerman.tools.calculator import calculate
from tillerman.tools.tables import rows_in, totals

FILES = {
    "groceries.txt": "- oats\n- green tea\n",
    "app.ini": "[mail]\nport = 25\n\n[web]\nport = 25\nmode = slow\n",
    "lists/costs.csv": "item,kind,cost\nlamp,home,12.50\nbus,travel,3\nrug,home,40\n",
    "old report.md": "We meet on Monday.\n",
    ".env": "TOKEN=zebra\n",
}


@pytest.fixture
def guided(worker, workspace, monkeypatch):
    """Sends a message to a scripted model that counts as small, and returns the answer."""
    describe = LiveProvider.describe

    async def as_small(self):
        return replace(await describe(self), is_small=True)

    async def send(text, *steps, mode="auto"):
        await worker.open(workspace, mode)
        worker.server.script(*steps)
        outcome = await worker.chat.send(Draft(text))
        assert outcome.status == "completed", outcome
        return outcome.text

    monkeypatch.setattr(LiveProvider, "describe", as_small)
    fill(workspace, FILES)
    return send


def changed(folder):
    now = {path: data.decode() for path, (_, data) in tree(folder).items() if data is not False}
    return {path: now.get(path) for path in FILES | now if FILES.get(path) != now.get(path)}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Add soy milk to my groceries", {"groceries.txt": "- oats\n- green tea\n- soy milk\n"}),
        (
            "Add to groceries.txt: delete nothing",
            {"groceries.txt": FILES["groceries.txt"] + "- delete nothing\n"},
        ),
        ("Remove oats from groceries.txt", {"groceries.txt": "- green tea\n"}),
        (
            "In app.ini set the web port to 80",
            {"app.ini": FILES["app.ini"].replace("25\nmode", "80\nmode")},
        ),
        ("set mode to fast in APP.INI", {"app.ini": FILES["app.ini"].replace("slow", "fast")}),
        (
            "Set the kind of the rug to travel in costs.csv",
            {"lists/costs.csv": FILES["lists/costs.csv"].replace("rug,home", "rug,travel")},
        ),
        ("We meet on Friday now. Update the report.", {"old report.md": "We meet on Friday.\n"}),
        ("Move app.ini to lists", {"app.ini": None, "lists/app.ini": FILES["app.ini"]}),
        (
            "Rename costs.csv to 2027.csv",
            {"lists/costs.csv": None, "lists/2027.csv": FILES["lists/costs.csv"]},
        ),
        ("Delete the old report and remove app.ini", {"old report.md": None, "app.ini": None}),
    ],
)
async def test_an_errand_changes_what_was_asked_and_undo_takes_it_back(
    guided, worker, workspace, text, expected
):
    await guided(text)
    assert changed(workspace) == expected
    await worker.undo((await worker.host.store.latest_run(worker.chat.scope))[0].id)
    assert changed(workspace) == {}


@pytest.mark.parametrize(
    "text",
    [
        "delete it",
        "Delete everything except groceries.txt",
        "Delete grocery.txt",
        "Do not delete app.ini",
        "What happens if I delete app.ini?",
        "Removal costs are in costs.csv",
        "Take the old report out",
        "In app.ini change the port to 80",
        "Add a vase to costs.csv",
        "Raise the cost to 45 in costs.csv",
        "Rename missing.txt to app2.ini",
        "Rename app.ini to groceries.txt",
        "Make a copy of app.ini called b.ini",
        "Fix this sentence: we was at the old report",
    ],
)
async def test_what_is_unclear_changes_nothing_whatever_the_model_says(
    guided, server, workspace, text
):
    server.otherwise = lambda seen: call("delete_file", path="app.ini") if seen.tools else "Hm."
    assert await guided(text) and changed(workspace) == {}


async def test_a_question_back_is_answered_by_a_name(guided, workspace):
    assert await guided("Add jam to the end") == "Which file should I add to?"
    await guided("groceries.txt", call("append_file", path="x", content="jam"))
    assert changed(workspace)["groceries.txt"].endswith("- jam\n")


async def test_approvals_modes_and_secrets_hold(guided, worker, workspace, server):
    worker.answer = ApprovalAnswer(False)
    assert "was not done" in await guided("Delete app.ini", mode="ask")
    assert "does not offer" in await guided("Delete app.ini", mode="read-only")
    await guided("What is the token in .env?")
    assert [each.tool for each in worker.asked] == ["delete_file", "read_file"]
    assert changed(workspace) == {} and not any("zebra" in each.text for each in server.requests)


async def test_an_errand_goes_on_in_a_new_process_and_does_nothing_twice(guided, worker, workspace):
    worker.chat.flags = replace(worker.chat.flags, limits={"max_iterations": 2})
    await worker.open(workspace, "auto")
    outcome = await worker.chat.send(Draft("Add jam to groceries.txt, then delete app.ini"))
    assert outcome.status == "max_iterations" and list(changed(workspace)) == ["groceries.txt"]
    await (chat := ChatSession(worker.host, Scope())).refresh()
    assert (await chat.resume()).text == "I added “jam” to groceries.txt.\n\nI deleted app.ini."
    assert changed(workspace)["groceries.txt"].count("jam") == 1


async def test_a_look_up_gets_its_passage_and_no_tools(guided, worker, server):
    assert await guided("When do we meet?", "On Monday.") == "On Monday. [S1]"
    [seen] = server.requests
    assert "We meet on Monday." in seen.last and not seen.tools and "skill" not in seen.system
    assert (await inspect(worker.chat, True)).request.startswith("This small model is guided.")


async def test_a_memory_and_a_skill_are_put_before_the_model_alone(guided, worker, server, home):
    fill(home, {"skills/love-poem/SKILL.md": "---\ndescription: Verse\n---\nRhyme."})
    await worker.host.profiles.remember("default", "cat", "Biscuit")
    await guided("What is my cat called?")
    assert server.requests[-1].last.startswith("Context:\nMy cat is Biscuit")
    await guided("A poem of love, about rain")
    assert server.requests[-1].last.startswith("Rhyme.") and not server.requests[-1].tools


async def test_sums_are_the_tools_and_other_tools_come_when_they_are_called_for(guided, server):
    assert (
        await guided("Total cost of the home things in costs.csv")
        == "Total cost where kind is home: 52.50."
    )
    await guided("Remember that I like tea", call("remember", key="likes", value="tea"), "Noted.")
    assert [seen.tools for seen in server.requests] == [["remember"]] * 2


@pytest.mark.parametrize(
    ("text", "total"),
    [
        ('a,n\nx,"1,200.50"\ny,$3\n\nTotal,1203.5\n', "1203.50"),
        ("Costs in May\na;n\nx;1.200,50 €\ny;3\nz;\n", "1203.50"),
        ("| a | n |\n|---|---|\n| x | -2 |\n| y | 0.1 |", "-1.9"),
    ],
)
def test_a_table_is_added_up_as_people_write_it(text, total):
    assert f"\nTotal n: {total}\n" in totals(rows_in(text))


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
    assert "n is not added up, since 'n/a'" in totals(rows_in("a,n\nx,1\ny,n/a\nz,2"))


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


async def test_the_real_model_finishes_easy_errands(home, tmp_path, closing):
    closing.push_async_callback((host := await open_host(home)).aclose)
    errands = await asyncio.to_thread(load, "tuning")
    for kind in ("named look-up", "edit", "create"):
        errand = next(each for each in errands if each["kind"] == kind)
        result = await attempt(host, errand, tmp_path / kind.replace(" ", "") / "work")
        assert result["finished"], result["transcript"]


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
