"""Routines: their times, their runs as chats, and their receipts."""

import asyncio
import sys
import time
from dataclasses import replace

import pytest

from tests.support.routines import DAY, HOUR, MINUTE, Bench, at
from tests.support.script import Say, call, refusal
from tests.support.waiting import until
from tillerman.core.errors import ConfigError
from tillerman.core.records import FileChange, Scope, Verdict
from tillerman.host.app_paths import AppPaths
from tillerman.host.chats.drafts import Draft
from tillerman.host.chats.front_end import WINDOW, FrontEnd
from tillerman.host.chats.manager import ChatManager
from tillerman.host.host import Host
from tillerman.host.import_export.backup import restore
from tillerman.host.launch import Launch
from tillerman.host.routines import schedule
from tillerman.host.routines.schedule import next_times
from tillerman.store import routines as stored
from tillerman.store.ledger import KEPT_APART

WAITS = FrontEnd(approvals="wait", keeps_working_freely=False, follows_last_turn=False)
WRITE = call("write_file", path="report.txt", content="Done.")


@pytest.fixture
def bench(host, server, workspace):
    return Bench(host, server, workspace)


@pytest.fixture
def other_host(closing):
    def make(folder, **flags):
        made = Host(AppPaths(folder, folder), Launch(**flags))
        closing.push_async_callback(made.aclose)
        return made

    return make


async def allow(bench, receipt):
    """Answer as the command line does, in a chat that knows nothing of routines."""
    (wait,) = await bench.host.store.open_waits("tillerman", "default")
    await bench.host.store.answer(wait, Verdict(True))
    return await (await bench.chat(receipt, front_end=WAITS)).resume()


@pytest.mark.parametrize(
    ("cron", "after", "expected"),
    [
        ("30 2 * * *", "2027-03-27T12:00", ["03-28T03:00+02:00", "03-29T02:30+02:00"]),
        ("15,45 2 * * *", "2027-03-27T12:00", ["03-28T03:00+02:00", "03-29T02:15+02:00"]),
        ("30 2 * * *", "2027-10-30T12:00", ["10-31T02:30+02:00", "11-01T02:30+01:00"]),
        ("30 2 * * *", "2027-10-31T02:10+01:00", ["11-01T02:30+01:00", "11-02T02:30+01:00"]),
        ("0 * * * *", "2027-10-31T01:30+02:00", ["10-31T02:00+02:00", "10-31T02:00+01:00"]),
    ],
)
def test_an_hour_that_does_not_exist_or_comes_twice_gives_one_time(cron, after, expected):
    times = next_times(cron, "Europe/Berlin", at(after), 2)
    assert [time.isoformat(timespec="minutes")[5:] for time in times] == expected


async def test_a_due_time_runs_once_as_a_chat_and_gets_its_receipt(bench, workspace):
    await bench.open()
    await bench.add(mode="auto", zone="Europe/Berlin", at="0 10 * * *")
    assert await bench.tick("2027-01-04T08:59:59") == []
    (receipt,) = await bench.tick("2027-01-04T09:00:20", WRITE, "Written.")
    assert (receipt.status, receipt.changed) == ("completed", ["report.txt"])
    assert (receipt.due, receipt.started) == (at("2027-01-04T09:00"), bench.now)
    assert (workspace / "report.txt").exists()
    assert await bench.tick("2027-01-04T09:05") == []
    assert await bench.log() == bench.reported == [receipt]
    chat = await bench.chat(receipt)
    assert chat.settings.routine == bench.routine.id
    assert chat.stored.title == "Daily, 2027-01-04 10:00"
    assert await bench.host.store.latest_session("tillerman", "default") is None


async def test_after_sleep_it_catches_up_once_and_only_within_the_lateness(bench):
    await bench.open()
    await bench.add(lateness=2 * HOUR)
    await bench.tick("2027-01-06T10:30", "Done.")
    assert await bench.statuses() == ["missed", "missed", "completed"]
    (missed,) = await bench.tick("2027-01-07T11:01")
    assert (missed.status, missed.cause, missed.session) == ("missed", "away", None)
    assert len(bench.server.requests) == 1


async def test_a_year_asleep_on_a_one_minute_routine_is_little_work(bench, monkeypatch):
    await bench.open()
    await bench.add(at="* * * * *")
    steps = []
    step = schedule.CronSim.__next__
    monkeypatch.setattr(schedule.CronSim, "__next__", lambda self: steps.append(1) or step(self))
    await bench.tick("2028-01-04T08:00:30", "Done.")
    span, *single, ran = await bench.log()
    assert len(steps) < 5000
    assert (span.status, span.due) == ("missed", at("2027-01-04T08:01"))
    last_in_span = int(span.through)
    assert [each.due for each in single] == list(range(last_in_span + 60, int(ran.due), 60))
    assert (ran.status, ran.due) == ("completed", at("2028-01-04T08:00"))


async def test_a_clock_that_is_set_back_repeats_no_run_and_takes_back_false_misses(bench):
    await bench.open()
    await bench.add()
    await bench.tick("2027-01-04T09:00", "Done.")
    assert await bench.tick("2027-01-04T08:30") == await bench.tick("2027-01-04T09:10") == []
    await bench.tick("2031-01-01T23:00")
    assert await bench.tick("2027-01-05T08:00") == []
    await bench.tick("2027-01-05T09:00", "Done.")
    assert await bench.statuses() == ["completed", "completed"]
    assert await bench.tick("2001-01-01T09:00") == []
    assert (await bench.routines.upcoming(bench.routine))[0].year == 2027
    assert await bench.tick("2027-01-05T10:00") == []


async def test_editing_pausing_and_resuming_make_no_backlog(bench):
    await bench.open()
    routine = await bench.add()
    await bench.routines.pause(routine)
    assert (await bench.routines.save(replace(routine, prompt="Other."))).paused == "user"
    assert await bench.tick("2027-02-01T09:30") == []
    await bench.routines.resume(routine)
    assert await bench.tick("2027-02-01T09:31") == []
    bench.now = at("2027-02-02T09:30")
    await bench.routines.save(replace(routine, at="15 * * * *"))
    assert await bench.tick("2027-02-02T09:31") == []
    assert [(each.due, each.cause) for each in await bench.log()] == [
        (at("2027-02-02T09:00"), "edited")
    ]


async def test_a_miss_behind_a_waiting_run_is_not_blamed_on_the_pause(bench, workspace):
    await bench.open()
    routine = await bench.add(folder=str(workspace))
    await bench.tick("2027-01-04T09:00", call("write_file", path="a.txt", content="x"))
    await bench.tick("2027-01-05T09:00")
    await bench.routines.pause(routine)
    assert [each.cause for each in await bench.log()] == [None, "waiting"]


async def test_a_long_run_holds_up_only_its_own_routine(bench):
    await bench.open()
    slow = await bench.add("Slow", at="* * * * *")
    held = Say("A long reply.", hold_at=2)
    first = asyncio.create_task(bench.tick("2027-01-04T08:01", held))
    await until(lambda: bench.server.requests)
    await bench.add("Quick", at="3 8 * * *")
    await bench.tick("2027-01-04T08:03", "Done.")
    assert await bench.statuses() == ["completed"]
    with pytest.raises(ConfigError, match="running already"):
        await bench.routines.run_now(slow)
    held.release.set()
    await first
    await bench.tick("2027-01-04T08:03:30", "Done.")
    log = [(each.status, each.cause) for each in await bench.routines.receipts(slow)]
    assert log == [("completed", None), ("missed", "busy"), ("completed", None)]


async def test_nothing_is_granted_by_waiting_and_the_receipt_follows_the_answer(bench, workspace):
    await bench.open()
    await bench.add()
    (waiting,) = await bench.tick("2027-01-04T09:00", WRITE)
    assert (waiting.status, waiting.ended) == ("needs_approval", None)
    await bench.routines.mark_seen([waiting])
    (missed,) = await bench.tick("2027-01-06T09:00")
    assert missed.cause == "waiting"
    assert await bench.tick("2027-01-07T09:30") == [], "The user has been told."
    assert not (workspace / "report.txt").exists()
    bench.server.script("Written.")
    await allow(bench, waiting)
    answered, ran = await bench.tick("2027-01-07T09:31", "Done.")
    assert (answered.id, answered.status) == (waiting.id, "completed")
    assert (answered.changed, answered.seen) == (["report.txt"], False)
    assert (ran.status, ran.due) == ("completed", at("2027-01-07T09:00"))


@pytest.mark.parametrize("step", [WRITE, call("ask_user", question="Which?")])
async def test_a_kill_just_after_an_answer_does_not_block_the_routine(bench, step):
    await bench.open()
    await bench.add()
    (receipt,) = await bench.tick("2027-01-04T09:00", step)
    (wait,) = await bench.host.store.open_waits("tillerman", "default")
    answered = time.time()
    await bench.host.store.answer(wait, Verdict(True, "The first."))
    assert (await bench.host.store.describe(wait.scope))[0].updated >= answered
    bench.now = answered + MINUTE
    assert await bench.statuses() == [receipt.status], "Its process may be about to go on."
    bench.now = answered + HOUR
    assert await bench.statuses() == ["interrupted"]
    await bench.tick("2027-01-05T09:00", "Done.")
    assert await bench.statuses() == ["interrupted", "completed"]
    await (await bench.chat(receipt, front_end=WAITS)).resume()
    assert await bench.statuses() == ["completed", "completed"]


async def test_a_killed_runs_receipt_lists_only_the_changes_that_were_made(bench, workspace):
    await bench.open()
    await bench.add()
    (receipt,) = await bench.tick("2027-01-04T09:00", WRITE)
    chat = await bench.chat(receipt)
    run = replace(chat.history.conversation.current_run(), status="running")
    made, unmade = (
        FileChange(str(workspace), name, None, b"new", run=run.id, made=None) for name in "ab"
    )
    await bench.host.store.commit(chat.scope, [run, made, unmade])
    (workspace / "a").write_bytes(b"new")
    (workspace / f".tillerman-{unmade.id}.tmp").write_bytes(b"n")
    (killed,) = await bench.log()
    assert (killed.status, killed.changed) == ("interrupted", ["a"])
    assert [each.name for each in workspace.iterdir()] == ["a"]


async def test_misses_behind_a_waiting_run_do_not_pile_up(bench):
    await bench.open()
    await bench.add(at="* * * * *")
    await bench.tick("2027-01-04T08:01", WRITE)
    for minute in range(0, 60, 20):
        await bench.tick(f"2027-01-04T10:{minute:02}")
    _, span, *single = await bench.log()
    assert len(single) == KEPT_APART
    assert (span.due, span.through + 60) == (at("2027-01-04T08:02"), single[0].due)


async def test_a_run_has_the_routines_place_and_allowances_and_not_the_processs(
    bench, home, other_host, tmp_path
):
    await bench.open()
    await bench.add(allow=["write_file"], options={"system": "Be brief."})
    await bench.host.settings.change(["model"], "test/newer")
    flags = {"model": "flagged", "workspace": str(tmp_path), "mode": "auto", "allow": ("*",)}
    host = other_host(home, **flags)
    await host.open()
    chats = ChatManager(host, {}, lambda: None)
    bench.routines = bench.of(host, open_chat=chats.open)
    edit = call("edit_file", path="report.txt", old="Done", new="Over")
    (receipt,) = await bench.tick("2027-01-04T09:00", WRITE, edit)
    assert (receipt.status, receipt.changed) == ("needs_approval", ["report.txt"])
    assert {seen.model for seen in bench.server.requests} == {"m"}
    assert "Be brief." in bench.server.requests[0].system
    assert chats.sessions[Scope(session=receipt.session)].front_end is WINDOW
    await chats.aclose()

    bench.server.script(call("write_file", path="second.txt", content="2"), "Done.", WRITE)
    assert (await allow(bench, receipt)).status == "completed"
    chat = await bench.chat(receipt, front_end=WAITS)
    assert (await chat.send(Draft("And again."))).status == "needs_approval"
    assert await bench.statuses() == ["completed"]


async def test_a_question_that_is_answered_elsewhere_goes_on_working_freely(bench):
    await bench.open()
    await bench.add(mode="auto")
    (receipt,) = await bench.tick("2027-01-04T09:00", call("ask_user", question="Which?"))
    assert receipt.status == "needs_input"
    bench.server.script(WRITE, "Done.")
    await (await bench.chat(receipt, front_end=WAITS)).send(Draft("The first."))
    assert await bench.statuses() == ["completed"]


async def test_a_stopped_run_and_its_continuing_are_in_the_receipt(bench):
    await bench.open()
    await bench.add()
    chats = ChatManager(bench.host, {}, lambda: None)
    bench.routines = bench.of(bench.host, open_chat=chats.open)
    running = asyncio.create_task(bench.tick("2027-01-04T09:00", Say("Long reply.", hold_at=2)))
    await until(lambda: bench.server.requests)
    assert await bench.statuses() == ["running"]
    (chat,) = chats.sessions.values()
    chat.stop()
    assert [each.status for each in await running] == ["cancelled"]
    bench.server.script("The rest.")
    await chat.resume()
    assert await bench.statuses() == ["completed"]
    await chats.aclose()


async def test_an_old_run_cannot_be_continued_beside_a_newer_one(bench):
    await bench.open()
    await bench.add()
    (failed,) = await bench.tick("2027-01-04T09:00", refusal(401))
    held = Say("A long reply.", hold_at=2)
    newer = asyncio.create_task(bench.tick("2027-01-05T09:00", held, "Done."))
    await until(lambda: len(bench.server.requests) == 2)
    chat = await bench.chat(failed)
    with pytest.raises(ConfigError, match="Another run of this routine"):
        await chat.resume()
    held.release.set()
    await newer
    await chat.resume()
    assert await bench.statuses() == ["completed", "completed"]


@pytest.mark.parametrize("way", ["message", "deletion"])
async def test_a_wait_that_can_no_longer_be_answered_frees_the_routine(bench, way):
    await bench.open()
    await bench.add()
    (receipt,) = await bench.tick("2027-01-04T09:00", WRITE)
    if way == "message":
        bench.server.script("As you wish.")
        await (await bench.chat(receipt)).send(Draft("Leave it."))
    else:
        await bench.host.store.delete(Scope(session=receipt.session))
    await bench.tick("2027-01-05T09:00", "Done.")
    assert await bench.statuses() == ["cancelled", "completed"]


@pytest.mark.parametrize(("expect", "status"), [("*.txt", "completed"), ("*.docx", "failed")])
async def test_a_receipt_outlives_its_chat_with_what_happened_last(bench, expect, status):
    await bench.open()
    await bench.set_price()
    await bench.add(expect=[expect])
    (receipt,) = await bench.tick("2027-01-04T09:00", WRITE)
    bench.server.script("Written.")
    await allow(bench, receipt)
    await bench.host.store.delete(Scope(session=receipt.session))
    await bench.host.store.purge()
    (kept,) = await bench.log()
    assert (kept.status, kept.changed) == (status, ["report.txt"])
    assert kept.ended and kept.cost


@pytest.mark.parametrize("lack", ["folder", "provider", "address", "keyring"])
async def test_what_a_run_lacks_is_a_failed_run_with_its_reason(bench, workspace, vault, lack):
    await bench.open()
    host = bench.host
    await host.providers.save(host.settings.now.providers["test"], "a-secret-key")
    await bench.add()
    if lack == "folder":
        workspace.rmdir()
    elif lack == "keyring":
        host.secrets.forget(next(iter(vault)))
        vault.locked = True
    else:
        await host.settings.change(["providers", "test"], None)
    if lack == "address":
        elsewhere = {"kind": "vllm", "base_url": f"{bench.server.url}/other"}
        await host.settings.change(["providers", "test"], elsewhere)
    (receipt,) = await bench.tick("2027-01-04T09:00")
    assert receipt.status == "failed"
    words = {"folder": "is missing", "keyring": "keyring"}
    assert words.get(lack, "test/m, cannot be used") in receipt.reason
    assert not bench.server.requests
    chats = [each.session for each in await host.store.sessions()]
    assert chats == list(filter(None, [receipt.session]))


async def test_three_failures_in_a_row_pause_it_and_resuming_forgives_them(bench):
    await bench.open()
    await bench.add()
    no = refusal(401)
    for day, step in enumerate([no, no, "Done.", no, no], 4):
        await bench.tick(f"2027-01-{day:02}T09:00", step)
    assert (await bench.stored()).paused is None
    (third,) = await bench.tick("2027-01-09T09:00", no)
    assert third.paused == (await bench.stored()).paused == "failures"
    assert await bench.tick("2027-01-10T09:00") == []
    await bench.routines.resume(bench.routine)
    await bench.tick("2027-01-11T09:00", no)
    assert (await bench.stored()).paused is None


@pytest.mark.parametrize("is_priced", [True, False])
async def test_the_caps_end_a_run_and_pause_the_month_even_without_a_price(bench, is_priced):
    await bench.open()
    if is_priced:
        await bench.set_price()
    else:  # A model on the user's own server is free, and one that a vendor does not list is not.
        await bench.host.settings.change(["providers", "test", "kind"], "openai")
    await bench.add(run_cap=0.25, month_cap=0.35)

    def step(n):
        return Say(calls=[("list_files", {"pattern": f"*.{n}"})], tokens=(19_000, 1_000))

    (first,) = await bench.tick("2027-01-04T09:00", *map(step, range(3)))
    assert (first.status, first.paused) == ("cost_limit", None)
    assert (first.spent, first.unpriced) == (pytest.approx(0.3), not is_priced)
    (second,) = await bench.tick("2027-01-05T09:00", step(0))
    assert (second.status, second.paused) == ("cost_limit", "month_cap")
    assert len(bench.server.requests) == 4
    bench.now += HOUR
    for refused in (bench.routines.resume, bench.routines.run_now):
        with pytest.raises(ConfigError, match=r"cap of \$0.35"):
            await refused(bench.routine)
    bench.now += 27 * DAY
    assert (await bench.routines.resume(bench.routine)).paused is None


async def test_a_run_keeps_its_cap_when_it_is_answered_elsewhere(bench):
    await bench.open()
    await bench.set_price()
    await bench.add(run_cap=0.15)
    (receipt,) = await bench.tick("2027-01-04T09:00", replace(WRITE, tokens=(20_000, 10)))
    bench.server.script(Say(calls=[("list_files", {})], tokens=(20_000, 10)))
    await allow(bench, receipt)
    assert await bench.statuses() == ["cost_limit"]


async def test_a_routines_agent_has_its_cap_too(bench, tmp_path):
    await bench.open()
    await bench.set_price()
    spec = tmp_path / "agent.yaml"
    spec.write_text(
        "agents:\n  - id: clerk\n    system_prompt: File it.\n    tools: [list_files]\n"
    )
    await bench.add(run_cap=0.05, options={"spec": str(spec)})
    step = Say(calls=[("list_files", {})], tokens=(20_000, 10))
    (receipt,) = await bench.tick("2027-01-04T09:00", step)
    assert receipt.status == "cost_limit", receipt.reason
    assert "File it." in bench.server.requests[0].system


async def test_a_cap_that_is_lowered_below_the_months_cost_calls_no_model(bench):
    await bench.open()
    await bench.set_price()
    await bench.add()
    await bench.tick("2027-01-04T09:00", Say("Done.", tokens=(20_000, 10)))
    await bench.routines.save(replace(bench.routine, month_cap=0.01))
    (receipt,) = await bench.tick("2027-01-05T09:00")
    assert (receipt.status, receipt.session, receipt.paused) == ("cost_limit", None, "month_cap")


async def test_the_limits_have_a_message(bench, monkeypatch):
    await bench.open()
    await bench.routines.pause(await bench.add())
    bench.server.script("Done.")
    assert (await bench.routines.run_now(bench.routine)).status == "completed"
    bench.now += 59
    with pytest.raises(ConfigError, match="once a minute"):
        await bench.routines.run_now(bench.routine)
    assert stored.MAX_ROUTINES == 200
    monkeypatch.setattr(stored, "MAX_ROUTINES", 1)
    await bench.routines.save(replace(bench.routine, prompt="Other."))
    with pytest.raises(ConfigError, match="routines at most"):
        await bench.add("Second")


async def test_a_routine_that_could_not_run_is_refused(bench, tmp_path):
    await bench.open()
    await bench.add()
    refused = {
        "named daily already": {"name": "daily"},
        "needs a name": {"name": " "},
        "needs a request": {"prompt": " "},
        "once a minute": {"at": "* * * * * *"},
        "Bad hour": {"at": "0 25 * * *"},
        "no time zone": {"zone": "../Berlin"},
        "either at a time or on files": {"on_files": "*.pdf"},
        "no folder": {"folder": str(tmp_path / "missing")},
        "above zero": {"month_cap": float("nan")},
        "names no tool": {"allow": ["nothing"]},
        "may hold a secret": {"options": {"base_url": f"{bench.server.url}?key=abc"}},
        "cannot keep the option --mcp-config": {"options": {"mcp_config": "servers.json"}},
    }
    for words, fields in refused.items():
        with pytest.raises(ConfigError, match=words):
            await bench.add(**{"name": "Other"} | fields)
    assert len(await bench.routines.listing()) == 1


async def test_routines_belong_to_one_app_and_user(bench, home, other_host):
    await bench.open()
    routine = await bench.add()
    bench.now = at("2027-01-04T09:00")
    for others in (bench.of(bench.host, "ann"), bench.of(other_host(home, app="other"))):
        assert await others.listing() == await others.run_due() == []
        await others.remove(routine)
    assert await bench.host.store.users("tillerman") == ["default"]
    (receipt,) = await bench.tick("2027-01-04T09:00", "Done.")
    assert await bench.of(bench.host, "ann").receipts() == []
    await bench.routines.remove(routine)
    assert await bench.routines.receipts() == []
    assert (await bench.chat(receipt)).settings.routine == ""


async def test_a_restored_routine_arrives_paused_with_its_receipts(bench, tmp_path, other_host):
    await bench.open()
    await bench.add()
    receipts = await bench.tick("2027-01-04T09:00", "Done.")
    await bench.host.store.back_up(tmp_path / "backup.db")
    assert (await bench.stored()).paused is None
    other = await Bench(other_host(tmp_path / "other"), bench.server).open()
    await other.routines.pause(await other.add())
    for _ in range(2):
        await restore(other.host.store, tmp_path / "backup.db")
    _, restored = await other.routines.listing()
    assert (restored.name, restored.paused) == ("Daily 2", "restored")
    assert await other.routines.receipts(restored) == receipts
    assert await other.tick("2027-01-05T09:00") == []


async def test_with_nothing_due_no_chat_or_server_is_loaded(bench, home):
    await bench.open()
    await bench.add()
    await bench.tick("2027-01-04T09:00", refusal(401))
    program = f"""
import asyncio, sys, types
from tillerman.host.launch import Launch
from tillerman.host.routines.routines import Routines
from tillerman.store.app_store import AppStore
host = types.SimpleNamespace(launch=Launch(), store=AppStore({str(bench.host.store.path)!r}))
assert asyncio.run(Routines(host, "default", clock=lambda: {bench.now + HOUR}).run_due()) == []
print(*sys.modules)
"""
    child = await asyncio.create_subprocess_exec(sys.executable, "-c", program, stdout=-1)
    loaded = set((await child.communicate())[0].decode().split())
    assert "tillerman.host.routines.engine" in loaded
    heavy = {"tillerman.host.chats", "tillerman.providers", "tillerman.pipeline", "httpx2", "mcp"}
    assert not loaded & {*heavy, "PySide6", "keyring", "filelock"}
