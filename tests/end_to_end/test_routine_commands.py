"""`tillerman routines`, as real processes. None of them reaches the system's scheduler."""

import asyncio
import os
import signal
import subprocess
import sys
import threading
import time
from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

from tests.support.command import run, started
from tests.support.script import Say, call, refusal
from tests.support.waiting import PATIENCE, until
from tillerman.host.app_paths import AppPaths
from tillerman.host.host import Host
from tillerman.host.launch import Launch
from tillerman.host.routines.routines import Routines
from tillerman.store.routines import Routine
from tillerman_desktop.when_closed import due_command

posix_only = pytest.mark.skipif(os.name == "nt", reason="needs signals or a shell script")


def model(server, provider="vllm"):
    return ["--provider", provider, "--base-url", server.url, "--model", "m"]


async def stored(home, server, name, overdue=False, user="default", **fields):
    """Store a routine. An overdue one was added two hours ago, and has been due once since."""
    host = Host(AppPaths(home, home), Launch(user=user))
    await host.open()
    hour = time.gmtime(time.time() + (-3600 if overdue else 6 * 3600))
    fields = {"at": f"{hour.tm_min} {hour.tm_hour} * * *", "zone": "UTC"} | fields
    routine = Routine(
        name, "Secret plans", model="vllm/m", options={"base_url": server.url}, **fields
    )
    await Routines(host, user, clock=lambda: time.time() - 7200).add(routine)
    await host.aclose()


def test_a_routine_is_added_run_paused_and_removed(server, workspace, tmp_path):
    options = ["--zone", "Asia/Kolkata", "--workspace", ".", "--mode", "auto", "--system", "Terse."]
    adding = ["routines", "add", "Weekly", "Sum up", "--at", "0 9 * * MON", "--expect", "*.md"]
    [added] = run(*adding, *options, *model(server), "--json", cwd=workspace).lines
    due = datetime.fromisoformat(added["next"])
    assert added["next"].endswith("T09:00:00+05:30") and due.weekday() == 0
    assert due > datetime.now(ZoneInfo("UTC"))

    server.script(call("write_file", path="week.md", content="Quiet."), "Done.")
    done = run("routines", "run", "weekly", "--json", cwd=tmp_path)
    assert (done.returncode, done.lines[0]["changed"]) == (0, ["week.md"])
    assert (workspace / "week.md").exists() and "Terse." in str(server.requests[0].body)
    done = run("routines", "run", "Weekly")
    assert done.returncode == 2 and "once a minute" in done.err
    receipts = run("routines", "log", "Weekly", "--json").lines
    assert [each["status"] for each in receipts] == ["completed"]
    assert run("undo", "--session", receipts[0]["session"]).returncode == 0
    assert not (workspace / "week.md").exists()

    assert "paused" in run("routines", "pause", "Weekly").out
    [listed] = run("--json", "routines").lines
    assert (listed["name"], listed["next"]) == ("Weekly", None)
    assert run("routines", "resume", "Weekly", "--json").lines[0]["next"] == added["next"]
    assert run("routines", "remove", "Weekly").returncode == 0
    done = run("routines", "log", "Weekly")
    assert done.returncode == 2 and "no routine 'Weekly'" in done.err


@pytest.mark.parametrize(
    ("words", "told"),
    [
        ([], "--at --on-files is required"),
        (["--on-files", "*.pdf"], "need --workspace"),
        (["--on-files", "*", "--workspace", ".", "--lateness", "5"], "go with --at"),
        (["--at", "every Monday"], "five fields"),
        (["--at", "0 9 * * *", "--session", "s"], "new chat"),
        (["--at", "0 9 * * *", "--base-url", "http://me:hush@127.0.0.1/v1"], "may hold a secret"),
    ],
)
def test_what_could_not_run_is_refused_when_it_is_added(server, home, words, told):
    done = run("routines", "add", "r", "Go", *model(server), *words)
    assert done.returncode == 2 and told in done.err
    assert not any(b"hush" in each.read_bytes() for each in home.glob("*.db*"))


def test_adding_says_that_the_key_is_only_in_the_environment(server, home, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-hush-hush")
    caps = ["--max-cost", "0.25", "--month-cap", "3"]
    done = run("routines", "add", "r", "Go", "--at", "0 9 * * *", *caps, *model(server, "openai"))
    assert done.returncode == 0 and "only in this shell's environment" in done.err
    assert "$0.25 a run and $3 a month" in done.err
    assert not any(b"hush" in each.read_bytes() for each in home.glob("*.db*"))


def test_a_run_without_its_expected_file_exits_as_failed(server, workspace):
    where = ["--workspace", workspace, "--on-files", "*.pdf", "--expect", workspace / "Week.md"]
    assert run("routines", "add", "r", "-", *where, *model(server), input=b"Go").returncode == 0
    done = run("routines", "run", "r")
    assert done.returncode == 1 and "Week.md" in done.out and str(workspace) not in done.out


async def test_rival_processes_run_a_due_routine_once(server, home):
    await stored(home, server, "due", overdue=True)
    await stored(home, server, "later")
    rivals = [asyncio.to_thread(run, "routines", "run-due", "--json") for _ in range(3)]
    done = await asyncio.gather(*rivals)
    assert [each.returncode for each in done] == [0, 0, 0]
    printed = [(line["name"], line["status"]) for each in done for line in each.lines]
    assert printed == [("due", "completed")]
    assert len(server.requests) == 1


async def test_with_nothing_due_neither_qt_nor_a_provider_is_loaded(server, home, workspace):
    (workspace / "old.pdf").write_bytes(b"%PDF")
    await stored(home, server, "later")
    await stored(home, server, "paused", overdue=True, paused="user")
    await stored(home, server, "files", at="", on_files="*.pdf", folder=str(workspace))
    code = "import sys; from tillerman_desktop.main import main; print(main(), *sys.modules)"
    for more in ([], ["--scheduled", home, home]):
        done = run("-c", code, "routines", "run-due", *more, program=sys.executable)
        status, *loaded = done.out.split()
        assert status == "0" and "tillerman.store.routines" in loaded
        heavy = ("PySide6", "tillerman.providers", "tillerman.host.host", "httpx2", "keyring")
        assert [each for each in loaded if each.startswith(heavy)] == []
    assert not server.requests


def test_run_due_makes_no_data_folder(tmp_path):
    gone = tmp_path / "gone"
    assert run("routines", "run-due", "--scheduled", gone, gone).returncode == 0
    assert not gone.exists()


@posix_only
async def test_the_schedulers_command_detaches_serves_every_user_and_notifies(
    server, home, tmp_path
):
    told = tmp_path / "told"
    for name in ("notify-send", "osascript"):
        (tmp_path / name).write_text(f'#!/bin/sh\necho "$@" >> "{told}"\n')
        (tmp_path / name).chmod(0o755)
    await stored(home, server, "Secret name", overdue=True, user="-ada")
    has_ended = threading.Event()

    def refuse_later(_):
        has_ended.wait()
        return refusal(400, "Secret error")

    server.script(refuse_later)
    environment = os.environ | {"PATH": str(tmp_path), "TILLERMAN_HOME": str(tmp_path / "other")}
    command = [*due_command(AppPaths(home, home)), "--detach"]
    try:
        subprocess.run(command, env=environment, check=True, capture_output=True, timeout=PATIENCE)
    finally:
        has_ended.set()
    await until(lambda: told.exists() and "A routine has failed." in told.read_text())
    assert "Secret" not in told.read_text()
    assert len(server.requests) == 1


@posix_only
async def test_a_run_that_is_told_to_end_leaves_a_true_receipt(server, home):
    await stored(home, server, "due", overdue=True)
    server.script(Say("Some text", hold_at=2))
    async with started("routines", "run-due") as process:
        await until(lambda: server.requests)
        process.send_signal(signal.SIGTERM)
        assert await asyncio.to_thread(process.wait) == 130
    [receipt] = run("routines", "log", "due", "--json").lines
    assert receipt["status"] == "cancelled"
