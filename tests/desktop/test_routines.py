"""Routines in the window: the page, the form, receipts, and starting what is due."""

import asyncio
import shutil
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path

import openpyxl
import pytest

from tests.support import pdfs
from tests.support.command import run
from tests.support.script import Say, call, refusal
from tests.support.waiting import PATIENCE, until
from tillerman.core.errors import ConfigError
from tillerman.host.app_paths import AppPaths
from tillerman.host.host import Host
from tillerman.host.launch import Launch
from tillerman.host.routines.attendance import is_attended
from tillerman.host.routines.routines import Routines
from tillerman.host.routines.schedule import next_times
from tillerman.store.routines import Routine
from tillerman_desktop import when_closed
from tillerman_desktop.dialogs.modes import mode_choices
from tillerman_desktop.routine_words import wording
from tillerman_desktop.routine_words.file_kinds import SUFFIXES, FileChoice, choice_of
from tillerman_desktop.routine_words.timing import timing_of, typed_time
from tillerman_desktop.routines import starter, watched_folders
from tillerman_desktop.transcript.actions import Repeat

YEARLY = "0 9 1 1 *"


@pytest.fixture(autouse=True)
def quick_ticks(monkeypatch):
    monkeypatch.setattr(starter, "TICK_SECONDS", 0.05)
    monkeypatch.setattr(starter, "LOOK_SECONDS", 0.1)


def routines_of(ui):
    return Routines(ui.host, "default")


def lines(ui, kind="text"):
    return [each for each in ui.window.sidebar.list.entries if each.routine and each.kind == kind]


async def test_a_routine_is_made_paused_changed_and_removed(ui, workspace):
    await ui.click("Routines")
    await ui.sees("Let regular work do itself")
    await ui.shot("routines-empty")
    await ui.click("New routine")
    await ui.click("Create")
    await ui.sees("Give the routine a name.")
    await ui.fill("Name", "Weekly report")
    await ui.fill("Request", "Sum up the week.")
    await ui.fill("Folder", str(workspace))
    await ui.fill("How often", "On chosen days")
    await ui.click("Monday")
    await ui.sees("Choose at least one day.")
    await ui.click("Tuesday")
    await ui.click("Sunday")
    await ui.shot("routine-form")
    await ui.click("More settings")
    await ui.fill("Time zone", "Pacific/Auckland")
    await ui.fill("Most for one run, in $", "0.5")
    await ui.fill("Files that it must produce", "Report *.docx\n")
    await ui.click("Read a web page")
    coming = next_times("0 9 * * 2,0", "Pacific/Auckland", time.time(), 3)
    await ui.sees("Auckland time:\n" + " · ".join(map(wording.time_in_words, coming)))
    await ui.shot("routine-form-more")
    await ui.save("Create")
    [made] = await routines_of(ui).listing()
    assert (made.at, made.zone, made.model) == ("0 9 * * 2,0", "Pacific/Auckland", "test/m")
    assert (made.run_cap, made.expect, made.allow) == (0.5, ["Report *.docx"], ["fetch_url"])
    await ui.sees("Every Tuesday and Sunday at")
    await ui.sees(f"Next run: {wording.time_in_words(coming[0])}, Auckland time")
    await ui.click("Weekly report: Pause")
    await ui.sees("Paused by you.")
    assert "Next run" not in ui.text
    await ui.click("Weekly report: Resume")
    await ui.sees("Next run")
    await ui.click("Weekly report: Edit")
    await ui.fill("How often", "Every so many minutes")
    await ui.fill("Minutes between runs", "Every 30 minutes")
    await ui.save()
    assert await routines_of(ui).listing() == [replace(made, at="*/30 * * * *")]
    await ui.click("Weekly report: Remove")
    await ui.save("Remove")
    await ui.sees("Let regular work do itself")
    await ui.press("Esc")
    assert ui.field.hasFocus()


@pytest.mark.parametrize(
    ("given", "said"),
    [
        ({"at": "10 9,17 * 1-6 *", "if_changed": "inv-*.xml"}, "At 09:10 and 17:10"),
        ({"at": "7 8 * * MON", "lateness": 90.0, "allow": ["shell"]}, "Run a command"),
        ({"on_files": "scans/2*.png"}, "files named like scans/2*.png"),
    ],
)
async def test_the_form_keeps_what_it_cannot_express(ui, workspace, given, said):
    (workspace / "scans").mkdir()
    made = await routines_of(ui).add(Routine("Odd", "Do it.", str(workspace), **given))
    await ui.command("Routines")
    await ui.click("Odd: Edit")
    await ui.fill("Name", "Renamed")
    await ui.click("More settings")
    await ui.sees(said)
    await ui.save()
    assert await routines_of(ui).listing() == [replace(made, name="Renamed")]


def test_a_time_is_put_in_words_only_if_those_fire_at_the_same_times():
    plain = ["* * * * *", "*/15 * * * *", "0 */6 * * *", "5 7 * * *", "0 9 L * *", "0 9 28 * *"]
    plain += ["0 9 * * mon-fri", "0 9 * * 7", "0 9 * * 5-7", "0 9 * * SUN-TUE,4", "0 9 * * 0-6"]
    for cron in plain:
        again = timing_of(cron).cron
        assert next_times(again, "UTC", 0, 40) == next_times(cron, "UTC", 0, 40)
    others = ["*/7 * * * *", "0 */5 * * *", "5 * * * *", "0 9 31 * *", "0 9 1 * 1", "0 9 * * 1#2"]
    assert [cron for cron in others if timing_of(cron)] == []


def test_each_choice_of_files_is_read_back_from_its_glob():
    for kinds in ((), ("pdf",), ("word", "excel"), tuple(SUFFIXES)):
        for subfolder in ("", "Post/Neu 2"):
            assert choice_of(FileChoice(subfolder, kinds).glob) == FileChoice(subfolder, kinds)
    assert choice_of("*.jpg") is None


async def test_a_turn_that_went_well_can_be_repeated(ui, server, workspace):
    await ui.chat.pick_workspace(str(workspace))
    await ui.chat.pick_mode("read-only")
    server.script(refusal(400))
    await ui.ask("Count the invoices")
    assert not ui.all("Repeat this…")
    server.script("There are none.")
    await ui.click("Retry")
    await ui.idle()
    await ui.click("Repeat this…")
    await ui.fill("How often", "Every weekday")
    await ui.save("Create")
    [made] = await routines_of(ui).listing()
    assert (made.prompt, made.folder) == ("Count the invoices", str(workspace))
    assert (made.model, made.mode, made.at) == ("test/m", "read-only", "0 9 * * 1-5")


async def test_a_repeated_turn_brings_what_led_to_it(ui, server, workspace):
    await ui.chat.pick_workspace(str(workspace))
    await ui.chat.pick_mode("auto")
    server.script("In euros?", call("write_file", path="Total 2027-01.txt", content="1"), "Done.")
    await ui.ask("Write down my total")
    await ui.ask("Yes please")
    await ui.chat.pick_mode("read-only")
    reply = ui.chat.history.conversation.branch()[-1]
    request = ui.chat.history.run.request
    ui.wiring.view.transcript.acted.emit(Repeat(request, reply.id))
    await ui.sees("A run sees only this request")
    await ui.sees("A run has failed unless it writes Total *.txt.")
    await ui.fill("Time of day", "soon")
    await ui.sees("Write the time of day like")
    await ui.fill("Time of day", "6:52")
    await ui.shot("routine-repeat")
    await ui.save("Create")
    [made] = await routines_of(ui).listing()
    assert made.prompt == "Write down my total\n\nYes please"
    assert (made.mode, made.expect, made.at) == ("auto", ["Total *.txt"], "52 6 * * *")


def test_a_time_of_day_is_read_as_people_type_it():
    typed = {"6:52": (6, 52), "18.30": (18, 30), "7": (7, 0), "6 pm": (18, 0), "12:05AM": (0, 5)}
    typed |= {"06:52 PM": (18, 52), "25:00": None, "6:5": None, "": None}
    assert {text: typed_time(text) for text in typed} == typed


async def test_look_in_takes_a_whole_path_and_says_when_it_is_missing(ui, workspace):
    (workspace / "Receipts").mkdir()
    await ui.click("Routines")
    await ui.click("Put receipts into a workbook: Set up…")
    await ui.fill("Folder", str(workspace))
    for typed, said in (("Reciepts", "Reciepts is missing"), (workspace.parent, "must be inside")):
        await ui.fill("Look in", str(typed))
        await ui.click("Create")
        await ui.sees(said)
    await ui.fill("Look in", str(workspace / "Receipts"))
    await ui.save("Create")
    await ui.sees(f"Watching the folder {Path(workspace.name, 'Receipts')}")
    (workspace / "Receipts").rmdir()
    await ui.sees("It cannot look for files. The folder Receipts is missing")
    assert "Watching" not in ui.text
    await ui.shot("routine-missing")


async def test_files_that_came_to_nothing_can_be_sent_again(ui, server, workspace):
    earlier = Routines(ui.host, "default", clock=lambda: time.time() - 600, sleep=no_wait)
    made = Routine("Bills", "Enter them.", str(workspace), mode="auto", on_files="*.txt")
    made = await earlier.add(replace(made, paused="user"))
    (workspace / "a.txt").write_text("a", "utf-8")
    server.script("I could not read a.txt.", call("write_file", path="b.csv", content="1"), "Done.")
    first = await earlier.run_now(made)
    await ui.sees("“Bills” was given new files, and has changed nothing.")
    await ui.wiring.open_routines(made.id)
    await ui.sees("Ended, nothing changed")
    await ui.shot("routine-fruitless")
    again = f"{wording.local_time(first.due)}: Send again"
    await ui.click(again)
    await ui.sees("Started by a.txt · Changed b.csv")
    assert not ui.all(again)
    chats = ui.wiring.chats
    runs = [chat for chat in chats.sessions.values() if chat.settings.routine]
    runs[-1].drafts.set(runs[-1].drafts.current)
    chats.unload_idle()
    assert runs[-1].scope in chats.sessions, "a chat that is still saving must keep its owner"
    await until(lambda: not any(chat.drafts.is_saving for chat in runs))
    chats.unload_idle()
    assert not any(chat.settings.routine for chat in ui.wiring.chats.sessions.values())


async def no_wait(seconds):
    pass


async def test_on_waking_it_catches_up_once_and_its_runs_stay_in_one_line(ui, server):
    start = (time.time() // 3600 + 2.5) * 3600  # So that no real hour can begin meanwhile.
    made = await Routines(ui.host, "default", clock=lambda: start).add(
        Routine("Hourly", "Say hello.", at="0 * * * *", zone="UTC")
    )
    await until(lambda: ui.wiring.routines._is_loaded)
    server.script("Hello.", refusal(400, "Not today."))
    ui.wiring.routines.starter.clock = lambda: start + 3 * 3600
    await ui.click("Routines")
    await ui.sees("Done · ")
    ui.wiring.routines.starter.clock = lambda: start + 4 * 3600
    await ui.sees("Failed · ")
    await ui.shot("routines-list")
    statuses = [each.status for each in await routines_of(ui).receipts(made)]
    assert (statuses, len(server.requests)) == (["failed", "completed", "missed", "missed"], 2)
    await until(lambda: lines(ui, "routine") and not ui.listed)
    await until(lambda: lines(ui, "routine")[0].state == "failed")
    chats = ui.window.sidebar.list
    chats.focus_first()
    await ui.press("Right")
    await until(lambda: [each.state for each in lines(ui)] == ["failed", ""])
    await ui.press("Return")
    await ui.sees("Missed")
    await ui.sees("Not today.")
    await ui.shot("routine-receipts")
    [failed] = await routines_of(ui).receipts(made, 1)
    await ui.click(f"{wording.local_time(failed.due)}: Open")
    await ui.sees("Failed · Hourly")
    assert not ui.all("Repeat this…")
    await ui.click("All its runs")
    await ui.click("Hourly: Remove")
    await ui.save("Remove")
    await until(lambda: not (lines(ui, "routine") or ui.listed))
    await ui.click("Archive")
    await until(lambda: len(ui.listed) == 2)


async def test_run_now_asks_before_a_change_and_goes_on_with_the_answer(ui, server, workspace):
    made = Routine("Notes", "Write it down.", str(workspace), at=YEARLY)
    await routines_of(ui).add(made)
    server.script(call("write_file", path="notes.txt", content="Hello"), "Written.")
    await ui.command("Routines")
    await ui.click("Notes: Run now")
    await ui.sees("Waiting for your approval")
    await until(lambda: [each.state for each in lines(ui)] == ["waiting"])
    assert not (workspace / "notes.txt").exists()
    await ui.open_listed(lines(ui)[0].title)
    await ui.click("Show it")
    await ui.click("Allow")
    await ui.sees("Done · Notes")
    await ui.sees("Changed notes.txt")


async def test_a_run_of_another_process_shows_as_running(ui, server, home, closing, workspace):
    other = Host(AppPaths(home, home), Launch())
    closing.push_async_callback(other.aclose)
    await other.open()
    theirs = Routines(other, "default")
    made = await theirs.add(Routine("Elsewhere", "Say hello.", at=YEARLY))
    server.script(Say("Hello there.", hold_at=2))
    running = asyncio.create_task(theirs.run_now(made))
    try:
        await until(lambda: [each.state for each in lines(ui)] == ["running"])
        await ui.open_listed(lines(ui)[0].title)
        await ui.sees("Running · Elsewhere")
    finally:
        running.cancel()
        await asyncio.wait([running])
    await ui.sees("Stopped · Elsewhere")
    await until(lambda: [each.state for each in lines(ui)] == [""])


async def test_the_systems_scheduler_leaves_the_runs_to_an_open_window(ui, home, monkeypatch):
    monkeypatch.setattr(starter.Starter, "_tick", lambda _: asyncio.Event().wait())
    an_hour_ago = Routines(ui.host, "default", clock=lambda: time.time() - 3600)
    routine = await an_hour_ago.add(Routine("Hourly", "Go", at="0 * * * *"))
    async with asyncio.timeout(PATIENCE):
        while not await is_attended(ui.host.store, "tillerman", "default"):
            await asyncio.sleep(0.05)
    done = await asyncio.to_thread(run, "routines", "run-due", "--scheduled", home, home)
    assert done.returncode == 0 and not await an_hour_ago.receipts(routine)


async def test_a_quiet_folder_is_left_alone_until_a_file_arrives(ui, workspace, monkeypatch):
    monkeypatch.setattr(watched_folders, "ALERT_SECONDS", 0)
    inbox = workspace / "Inbox"
    inbox.mkdir()
    folders = watched_folders.WatchedFolders()
    folders.follow([Routine("Receipts", "File it.", str(workspace), on_files="Inbox/*.pdf")])

    async def until_quiet():
        async with asyncio.timeout(PATIENCE):
            while True:
                waiting = asyncio.create_task(folders.until_worth_a_look())
                await asyncio.wait([waiting], timeout=0.3)
                if not waiting.done():
                    return waiting

    waiting = await until_quiet()
    (inbox / "a.pdf").write_bytes(b"%PDF")
    await until(waiting.done)
    waiting = await until_quiet()
    shutil.rmtree(inbox)
    await until(waiting.done)
    inbox.mkdir()
    waiting = await until_quiet()
    (inbox / "b.pdf").write_bytes(b"%PDF")
    await until(waiting.done)


async def test_a_dropped_file_starts_a_run_without_waiting_for_the_minute(ui, server, workspace):
    now = time.time()
    ui.wiring.routines.starter.clock = lambda: now
    made = Routine("Receipts", "File it.", str(workspace), on_files="*.txt")
    await routines_of(ui).add(made)
    await until(lambda: ui.wiring.routines.starter._costs)
    server.script("Filed.")
    (workspace / "receipt.txt").write_text("12.50", "utf-8")
    await until(lambda: server.requests)
    assert "receipt.txt" in server.requests[0].last


async def test_a_window_in_the_background_leaves_the_runs_to_the_scheduler(ui):
    async def until_attended(expected):
        async with asyncio.timeout(PATIENCE):
            while await is_attended(ui.host.store, "tillerman", "default") != expected:
                await asyncio.sleep(0.05)

    await routines_of(ui).add(Routine("Yearly", "Say hello.", at=YEARLY))
    await until_attended(True)
    ui.window.is_in_background = True
    ui.wiring.routines._attend()
    await until_attended(False)
    ui.window.bring_back()
    await until_attended(True)


async def test_the_switch_shows_what_the_system_has_done(ui, monkeypatch):
    class Scheduler:
        now = "off"
        refuses = True

        async def state(self):
            return self.now

        mend = state

        async def turn_on(self):
            if self.refuses:
                raise ConfigError("The system's scheduler refused.")
            self.now = "on"

    scheduler = Scheduler()
    monkeypatch.setattr(when_closed, "scheduler_for", lambda _: scheduler)
    await routines_of(ui).add(Routine("Yearly", "Say hello.", at=YEARLY))
    await ui.click("Routines")
    switch = await ui.find("Also when Tillerman is closed")
    await ui.click("Also when Tillerman is closed")
    await ui.sees("The system's scheduler refused.")
    assert not switch.isChecked()
    scheduler.refuses = False
    await ui.click("Also when Tillerman is closed")
    await ui.sees("whenever this computer is awake")
    assert switch.isChecked()


def test_the_window_loads_no_code_of_routines_until_there_is_one():
    code = "import sys, tillerman_desktop.app.wiring; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    unwanted = ("tillerman.host.routines", "tillerman_desktop.routine", "cronsim", "tzlocal")
    assert [name for name in loaded if name.startswith(unwanted)] == []


async def test_a_dropped_receipt_becomes_a_row_and_is_reviewed_and_undone(ui, server, workspace):
    book = openpyxl.Workbook()
    book.active.title = "Expenses"
    book.active.append(["Date", "Shop", "Amount"])
    book.active.append(["2026-10-15", "Adobe", 59.99])
    path = workspace / "Expenses.xlsx"
    book.save(path)
    before = path.read_bytes()
    (workspace / "Receipts").mkdir()
    (workspace / "Receipts/old.pdf").write_bytes(pdfs.pdf(pdfs.text(72, 700, "Adobe 59.99")))
    await ui.click("Routines")
    await ui.click("Put receipts into a workbook: Set up…")
    await ui.click("Create")
    await ui.sees("Choose the folder that the files are in.")
    await ui.click("Folder: Choose…")
    await ui.choose(workspace)
    await until((await ui.find("Folder")).text)
    await ui.click("Look in: Choose…")
    await ui.choose(workspace / "Receipts")
    await until((await ui.find("Look in")).text)
    await ui.fill("Mode", mode_choices()["auto"])
    await ui.shot("routine-form-files")
    await ui.save("Create")
    await ui.sees("When PDFs and photos in Receipts arrive or change")

    def enter(seen):
        assert "Staples 84.20" in seen.results[-1]
        edit = {"sheet": "Expenses", "append": [["2026-11-03", "Staples", 84.2]]}
        return call("edit_workbook", path="Expenses.xlsx", edits=[edit])

    answer = Say("I have added the receipt from Staples.", hold_at=2)
    server.script(call("read_file", path="Receipts/staples.pdf"), enter, answer)
    (workspace / "Receipts/staples.pdf").write_bytes(pdfs.pdf(pdfs.text(72, 700, "Staples 84.20")))
    await until(lambda: [each.can_stop for each in lines(ui)] == [True])
    await ui.open_listed(lines(ui)[0].title)
    await until(lambda: len(server.requests) == 3)
    await ui.sees("Running · Put receipts into a workbook")
    await ui.shot("routine-running")
    answer.release.set()
    await ui.sees("Started by Receipts/staples.pdf · Changed Expenses.xlsx")
    await ui.shot("routine-chat")
    rows = list(openpyxl.load_workbook(path).active.values)
    assert rows[2:] == [("2026-11-03", "Staples", 84.2)]
    await ui.click("All its runs")
    [receipt] = await routines_of(ui).receipts()
    await ui.find(f"{wording.local_time(receipt.due)}: Review")
    await ui.shot("routine-done")
    await ui.click(f"{wording.local_time(receipt.due)}: Review")
    await ui.sees("1 row added")
    await ui.shot("routine-review")
    await ui.click("Undo all")
    await until(lambda: path.read_bytes() == before)
    await ui.wiring.open_routines(receipt.routine)
    await ui.sees("You undid its changes to Expenses.xlsx")
    await ui.find(f"{wording.local_time(receipt.due)}: Send again")
    await ui.shot("routine-undone")
    assert await routines_of(ui).run_due() == []
    assert len(server.requests) == 3
