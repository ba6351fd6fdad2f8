"""A very small model, guided through errands. But for the last tests, a script stands in for it."""

import asyncio
from dataclasses import replace

import pytest
from tillerman.guide.figures import CANNOT_FILTER
from tillerman.guide.lines import change_in_words

from tests.benchmarks.errands import attempt, open_host
from tests.benchmarks.errands.checks import judge, load, prepare
from tests.support.folders import Worker, fill, tree
from tests.support.script import call
from tests.support.waiting import until
from tillerman import Document
from tillerman.core.records import Scope
from tillerman.host.chats.drafts import Draft
from tillerman.host.chats.inspection import inspect, warm_up
from tillerman.host.chats.pending import ApprovalAnswer
from tillerman.host.chats.session import ChatSession
from tillerman.host.providers import LiveProvider
from tillerman.tools.calculator import calculate
from tillerman.tools.files.tables import rows_in, totals

OF_ALL_ROWS = f"{CANNOT_FILTER}  \nTotal cost: 55.50."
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
        ("Remove the tea groceries from groceries.txt", {"groceries.txt": "- oats\n"}),
        (
            "Move costs.csv back out of lists",
            {"lists/costs.csv": None, "costs.csv": FILES["lists/costs.csv"]},
        ),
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
        (
            "In app.ini set the mail port to 26 and the mode to fast",
            {"app.ini": FILES["app.ini"].replace("25", "26", 1).replace("slow", "fast")},
        ),
        (
            "Mark the lamp as travel in costs.csv",
            {"lists/costs.csv": FILES["lists/costs.csv"].replace("lamp,home", "lamp,travel")},
        ),
        (
            "Move app.ini to lists, renaming it b.ini",
            {"app.ini": None, "lists/b.ini": FILES["app.ini"]},
        ),
        (
            "Move app.ini to lists, and delete the old report while you're there",
            {"app.ini": None, "lists/app.ini": FILES["app.ini"], "old report.md": None},
        ),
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
        "Delete the meeting from old report.md",
        "Rename missing.txt to app.ini",
        "groceries.txt: remove the green tea",
        "Delete the green tea groceries",
        "Increase the cost of the rug by 10 in costs.csv",
        "Raise the cost of the lamp by 10% in costs.csv",
        "In costs.csv, update the rug to be 5 more",
        "Change the bus in costs.csv, it went up 2",
        "Undo that",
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
        "Put a copy of app.ini in the lists folder",
        "In app.ini set the web port to 80 and the colour to blue",
        "Set the web in app.ini to open at 21:35",
        "Whichever item costs most, add it to the end of groceries.txt",
        "They are updating their records and want the mode in app.ini",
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


@pytest.mark.parametrize(
    "claim",
    ["I put the lamp up by 50p.", "The lamp has been increased to 13.", "I'll update the lamp."],
)
async def test_a_claim_of_work_that_no_call_did_is_not_shown(guided, server, workspace, claim):
    server.otherwise = lambda seen: "No call." if seen.tools else claim
    assert (await guided("Put the lamp up by 50p")).startswith("I changed nothing.")
    assert await guided("Rephrase this sentence: lamp dearer") == claim and not changed(workspace)


async def test_a_plain_fact_is_remembered_without_the_model(guided, host, server):
    assert await guided("Remember that my dentist is in Leeds.") == "I will remember that."
    assert (await host.profiles.load("default")).memories == {"dentist": "in Leeds"}
    assert "Press Undo" in await guided("Undo that") and not server.requests


async def test_a_change_to_a_workbook_is_refused_in_words_for_the_user(guided, workspace):
    fill(workspace, {"wages.xlsx": b"PK"})
    assert "only plain text" in await guided("Change the hours to 24 in wages.xlsx")


async def test_an_attached_table_is_added_up_by_the_app(guided, worker):
    await guided("Hello")
    await worker.chat.pick_workspace(None)
    table = Document("costs.csv", FILES["lists/costs.csv"])
    outcome = await worker.chat.send(Draft("What is the total cost?", attached=(table,)))
    assert outcome.text == "Total cost: 55.50."
    assert "Highest cost: 40" in (await worker.chat.send(Draft("And the highest cost?"))).text
    assert "Choose its folder" in (await worker.chat.send(Draft("Change the rug to 41"))).text
    assert (await worker.chat.send(Draft("How many legs has an ant?"))).text == "Fine."


@pytest.mark.parametrize(
    ("question", "answer"),
    [
        ("What is the total cost in costs.csv without travel?", OF_ALL_ROWS),
        ("How many items in costs.csv are over 10?", f"{CANNOT_FILTER}  \nNumber of rows: 3."),
        ("What is the total cost in costs.csv that is not travel?", OF_ALL_ROWS),
        ("Total cost for November in costs.csv?", OF_ALL_ROWS),
        ("What is the total cost of home in costs.csv?", "Total cost where kind is home: 52.50."),
    ],
)
async def test_a_condition_on_a_sum_is_applied_or_said_to_be_left_out(guided, question, answer):
    assert await guided(question) == answer


@pytest.mark.parametrize(
    ("messages", "name"),
    [
        (["Rename groceries.txt to Weekly groceries.txt"], "Weekly groceries.txt"),
        (["Rename groceries.txt to Food list", "Food list.txt"], "Food list.txt"),
        (["Rename groceries.txt to just food.txt"], "food.txt"),
    ],
)
async def test_a_new_name_keeps_its_spaces(guided, workspace, messages, name):
    for text in messages:
        await guided(text)
    assert changed(workspace) == {"groceries.txt": None, name: FILES["groceries.txt"]}


async def test_a_change_that_was_stopped_at_its_approval_is_made_on_continuing(
    guided, worker, workspace
):
    await guided("Hello", mode="ask")
    worker.answer = None
    turn = asyncio.create_task(worker.chat.send(Draft("Delete app.ini")))
    await until(lambda: worker.chat.pending.approvals)
    worker.chat.stop()
    await turn
    worker.answer = ApprovalAnswer(True)
    assert (await worker.chat.resume()).text == "I deleted app.ini."


async def test_always_allows_no_later_change(guided, worker):
    worker.answer = ApprovalAnswer(True, always=True)
    for text in ("Add jam to groceries.txt", "Add figs to groceries.txt", "Delete app.ini"):
        await guided(text, mode="ask")
    assert [each.tool for each in worker.asked] == ["append_file", "append_file", "delete_file"]


async def test_a_sum_asks_for_its_table_and_says_that_it_cannot_combine(guided, workspace):
    assert "Which table" in await guided("How much have we spent altogether?")
    assert await guided("costs.csv") == "Total cost: 55.50."
    fill(workspace, {"club.csv": "name,team,paid\nA,red,yes\nB,red,no\nC,blue,yes\n"})
    assert "cannot combine" in await guided("How many in red have paid, in club.csv?")


CLUB = {
    "club.csv": "name,age,paid\nTom Ash,14,yes\nTom Oak,41,no\nMeg Elm,12,no\n",
    "spent.csv": 'date,item,amount\n2026-10-02,"Tea, milk and buns",18.20\n2026-10-21,Net,89.99\n',
    "fees.csv": "name,age,fee\nMeg,12,45\nLucy,13,45\n",
    "codes.txt": "Locker code: 1177\nGuest fee: 5\n",
    "minutes.md": "Present: Ann, Bo\n\n## Decisions\n- Navy shirts\n\n## Jobs\n- [ ] Book hall\n",
}


@pytest.mark.parametrize(
    ("messages", "old", "new"),
    [
        (["Change the tea and buns amount to 21.40 in spent.csv"], "18.20", "21.40"),
        (["Remove Tom from club.csv", "Tom Ash"], "Tom Ash,14,yes\n", ""),
        (["Tick off book hall in minutes.md"], "[ ]", "[x]"),
        (["Add a decision to minutes.md: fees go up"], "shirts\n", "shirts\n- fees go up\n"),
        (["Remove everyone who hasn't paid from club.csv"], "", ""),
        (["Remove the paid name from club.csv"], "", ""),
        (["Set Meg's fee to 30 and Lucy's to 35 in fees.csv"], "", ""),
        (["Change the wifi code to 5566 in codes.txt"], "", ""),
        (["Change the code to 5566 in codes.txt"], "1177", "5566"),
        (["Remove navy socks from minutes.md"], "", ""),
        (["Change Meg's surname to Smith in club.csv"], "", ""),
        (["Remove Bo from minutes.md"], "", ""),
        (['Add "Cy" to the top of minutes.md'], "", ""),
        (['Add "Cy" to the present in minutes.md'], "", ""),
        (["Remove Tom from club.csv", "In spent.csv the net was for Ann, who is Tom's"], "", ""),
    ],
)
async def test_only_the_place_that_is_meant_is_changed(
    guided, workspace, server, messages, old, new
):
    fill(workspace, CLUB)
    server.otherwise = lambda _: "Lucy,35,45"
    for text in messages:
        await guided(text)
    assert changed(workspace) == {path: text.replace(old, new) for path, text in CLUB.items()}


@pytest.mark.parametrize(
    ("question", "answer"),
    [
        ("Has Meg paid?", "paid: no"),
        ("Who hasn't paid?", "Tom Oak, Meg Elm"),
        ("Who is the youngest in the club?", "Lowest age: 12 (Meg Elm"),
    ],
)
async def test_a_table_answers_for_itself(guided, workspace, server, question, answer):
    fill(workspace, CLUB)
    assert answer in await guided(question) and not server.requests


async def test_a_passage_is_put_to_the_model_without_its_earlier_answers(guided, server):
    await guided("Hello")
    await guided("When do we meet?", "On Monday.")
    assert len(server.requests[-1].turns) == 1


async def test_a_question_gets_no_invented_report(guided):
    report = await guided("Delete app.ini")
    assert await guided("What did you just do?", report) == report
    assert "nothing" in await guided("Should I tidy up?", "I deleted groceries.txt.")


async def test_unrelated_numbers_in_notes_are_not_added_up(guided, workspace):
    fill(workspace, {"notes.txt": "Door code: 4821\nLocker code: 1177\nGuest fee: 5\n"})
    assert "6003" not in await guided("What do the guest fees add up to?")


async def test_an_answer_without_a_source_says_so(guided, workspace):
    assert (await guided("Which is the red planet?", "Mars.")).endswith("not from your files.)")
    fill(workspace, {"phones.txt": "Phone number of Jo: 555 0100\n"})
    assert "found nothing" in await guided("What is Sue's phone number?", "555 0100")


async def test_each_queued_message_is_carried_out(guided, worker, workspace):
    await guided("Hello", mode="ask")
    worker.answer = None
    turn = asyncio.create_task(worker.chat.send(Draft("Delete app.ini")))
    await until(lambda: worker.chat.pending.approvals)
    for item in ("jam", "figs"):
        await worker.chat.live.handle.steer(f"Add {item} to groceries.txt")
    worker.answer = ApprovalAnswer(True)
    worker.chat.pending.answer(worker.asked[0].key, worker.answer)
    await turn
    assert changed(workspace)["groceries.txt"].endswith("- jam\n- figs\n")


async def test_approvals_modes_and_secrets_hold(guided, worker, workspace, server):
    worker.answer = ApprovalAnswer(False)
    assert "You denied that" in await guided("Delete app.ini", mode="ask")
    assert "does not offer" in await guided("Delete app.ini", mode="read-only")
    await guided("What is the token in .env?")
    assert [each.tool for each in worker.asked] == ["delete_file", "read_file"]
    assert changed(workspace) == {} and not any("zebra" in each.text for each in server.requests)


async def test_an_errand_goes_on_in_a_new_process_and_does_nothing_twice(guided, worker, workspace):
    worker.chat.flags = replace(worker.chat.flags, limits={"max_iterations": 2})
    await worker.open(workspace, "auto")
    outcome = await worker.chat.send(Draft("Add jam to groceries.txt, then delete app.ini"))
    assert outcome.status == "max_iterations" and list(changed(workspace)) == ["groceries.txt"]
    await (chat := Worker(worker.host, worker.server).chat).refresh()
    assert (
        await chat.resume()
    ).text == "I added “jam” to the end of groceries.txt.\n\nI deleted app.ini."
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


@pytest.mark.parametrize("reply", ["We meet on the 14th.", "You want to know when we meet."])
async def test_an_answer_that_is_not_from_the_file_gives_way_to_its_line(guided, reply):
    assert "> We meet on Monday." in await guided("When do we meet, by old report.md?", reply)


def test_a_change_in_a_long_line_is_reported_by_the_words_around_it():
    line = "Butter: Green Dairy, ask at the yard, phone 555 0{}. Delivers on Fridays only."
    told = change_in_words(line.format(100), line.format(199))
    assert told == "“yard, phone 555 0100. Delivers” to “yard, phone 555 0199. Delivers”"
